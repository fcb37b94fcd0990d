"""Every runtime call of release 0.1.0 still works, by keyword and by position."""

import numpy as np
import pytest
from specimens import AFFINE
from spelling import call_both_ways

import kompute_c as kc

VALUES = [3, 1, 2, 5]
HOST = kc.MemoryTypes.host


def methods(owner, name, /, **arguments):
    path = f"kompute_c:{type(owner).__name__}.{name}"
    return call_both_ways(path, getattr(owner, name), **arguments)


def instances(name, /, **arguments):
    return call_both_ways(f"kompute_c:{name}.__new__", getattr(kc, name), **arguments)


def uploaded(mgr, values):
    tensor = mgr.tensor(values)
    mgr.sequence().eval(kc.OpSyncDevice([tensor]))
    return tensor


def on_device(tensor):
    return tensor.as_array().tolist()


def test_manager():
    queues = {"family_queue_indices": [0, 0], "desired_extensions": []}
    options = {"validation": False, "printf": False, "memory_limit": 2**24}
    path = "kompute_c:Manager.__init__"
    for mgr in call_both_ways(path, kc.Manager, device=0, **queues, **options):
        with mgr:
            for sequence in methods(mgr, "sequence", queue_index=1, total_timestamps=1):
                assert len(sequence.eval(kc.OpSyncDevice([mgr.tensor([1])])).get_timestamps()) == 2
            with pytest.raises(kc.OutOfMemoryError):
                mgr.empty(2**25, np.uint8)


def test_default_manager(mgr, fresh_mgr):
    path = "kompute_c:set_default_manager"
    assert call_both_ways(path, kc.set_default_manager, manager=fresh_mgr) == [mgr, fresh_mgr]


@pytest.mark.parametrize(("suffix", "dtype"), [("", np.float32), ("_t", np.int32)])
def test_tensors_and_images(mgr, suffix, dtype):
    data = np.int32(VALUES)
    tensor, image = getattr(mgr, f"tensor{suffix}"), f"image{suffix}"
    for made in (
        tensor(data, HOST),
        tensor(data=data, memory_type=HOST),
        tensor(data=data, tensor_type=HOST),
        *methods(mgr, image, data=data, width=2, height=1, num_channels=2, memory_type=HOST),
    ):
        assert (made.data().tolist(), made.data().dtype) == (VALUES, dtype)
        assert made.memory_type() == HOST
    for made in methods(mgr, "empty_tensor", size=3, dtype=dtype, memory_type=HOST):
        assert (made.size(), made.data().dtype, made.memory_type()) == (3, dtype, HOST)


def test_views_of_a_tensor(mgr):
    tensor = uploaded(mgr, VALUES)
    for array in methods(tensor, "as_array", shape=(2, 2)):
        assert array.tolist() == [VALUES[:2], VALUES[2:]]
    for host in methods(tensor, "__array__", dtype=np.int8, copy=True):
        assert (host.tolist(), host.dtype) == (VALUES, np.int8)

    def read(*args, **kwargs):
        with tensor.map(*args, **kwargs) as host:
            return host.tolist(), host.flags.writeable

    mapped = call_both_ways("kompute_c:Tensor.map", read, mode="read", after=[mgr.flush()])
    assert mapped == [(VALUES, False)] * 2


def test_algorithm_and_sequence(mgr):
    tensor, sequence = uploaded(mgr, [1]), mgr.sequence()
    shader = {"spirv": kc.compile(AFFINE.replace("_id = 0", " = 1")), "entry_point": "main"}
    constants = {"workgroup": (1, 1, 1), "spec_consts": [0, 1], "push_consts": [2]}
    algorithms = methods(mgr, "algorithm", tensors=[tensor], **shader, **constants)
    for algorithm in algorithms:
        sequence.eval(kc.OpAlgoDispatch(algorithm))
    assert on_device(tensor) == [7]
    # Each of these adds 1.
    first, second = instances("OpAlgoDispatch", algorithm=algorithms[0], push_consts=[1])
    methods(sequence, "eval", op=first)

    def run(*args, **kwargs):
        sequence.eval_async(*args, **kwargs)
        methods(sequence, "eval_await", nanoseconds=60 * 10**9)

    call_both_ways("kompute_c:Sequence.eval_async", run, op=second, after=[mgr.flush()])
    for recorded in methods(mgr.sequence(), "record", op=first):
        recorded.eval()
    assert methods(mgr.flush(), "wait", timeout=60) == [True, True]
    assert on_device(tensor) == [7 + 2 + 2 + 4]


@pytest.mark.parametrize("spelling", range(2))
def test_ops(mgr, spelling):
    def run(name, **arguments):
        mgr.sequence().eval(instances(name, **arguments)[spelling])

    def regions(tensor):
        return [
            instances("TensorRegion", tensor=tensor, src_index=0, dst_index=2, count=1)[spelling]
        ]

    a, b, product = mgr.tensor(VALUES), mgr.tensor([0] * 4), mgr.tensor([0] * 4)
    run("OpSyncDevice", tensors=[a])
    run("OpCopy", tensors=[a, b])
    run("OpMemoryBarrier", tensors=[b])
    run("OpMult", tensors=[a, b, product], algorithm=mgr.algorithm([a], AFFINE, (1, 1, 1), [], [1]))
    run("OpSyncLocal", tensors=[product])
    assert product.data().tolist() == [9, 1, 4, 25]
    run("OpTensorCopyRegion", source=product, regions=regions(b))
    run("OpTensorSyncRegionDevice", regions=regions(a))
    run("OpTensorSyncRegionLocal", regions=regions(product))
    assert (on_device(b), on_device(a)) == ([3, 1, 9, 5], [3, 1, 3, 5])
    assert product.data().tolist() == [9, 1, 9, 25]
