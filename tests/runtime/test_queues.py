"""Several queues and families. These need a GPU: lavapipe has one queue."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import glsl
import numpy as np
import pytest
from support import (
    MIB,
    REFUSAL,
    Gate,
    distinct,
    on_device,
    raises,
    recorded,
    same,
    step_op,
    stepped,
)

import kompute_c as kc

VALUES = distinct(MIB)


@pytest.fixture
def queues(gpu_mgr):
    """A Manager with two queues of each family that can copy, and each queue's family."""
    families = gpu_mgr.get_device_properties()["queue_families"]
    indices = [
        index
        for index, family in enumerate(families)
        if family["compute"] or (family["transfer"] and index < 3)
        for _ in range(min(2, family["count"]))
    ]
    if len(indices) < 2:
        pytest.skip("the device has one queue")
    with kc.Manager(family_queue_indices=indices) as mgr:
        yield mgr, [families[index] for index in indices]


def computing(families):
    return [queue for queue, family in enumerate(families) if family["compute"]]


def test_sequences_that_share_memory_are_ordered_on_every_pair_of_queues(queues):
    mgr, families = queues
    for first, second in itertools.permutations(range(len(families)), 2):
        tensor, copy, compute = mgr.tensor_t(VALUES), mgr.tensor_t(VALUES * 0), computing(families)
        for queue, op in (
            (first, kc.OpSyncDevice([tensor])),
            (compute[second % len(compute)], step_op(mgr, tensor, 1)),
            (second, kc.OpTensorCopyRegion(tensor, [kc.TensorRegion(copy, 0, 0, MIB)])),
            (compute[first % len(compute)], step_op(mgr, tensor, 2)),
            (first, kc.OpSyncLocal([tensor, copy])),
        ):
            mgr.sequence(queue).eval_async(op)
        assert np.array_equal(copy, stepped(VALUES, 1)), (first, second)
        assert np.array_equal(tensor, stepped(VALUES, 1, 2)), (first, second)


@pytest.mark.parametrize("link", ["read after write", "write after read", "event", "nothing"])
def test_only_linked_work_waits_for_another_queue(queues, link):
    mgr, families = queues
    for queue in range(1, len(families)):
        # Queues of one family may share an engine, and then take turns whatever the order asked.
        if link == "nothing" and families[queue] == families[0]:
            continue
        tensor, other = on_device(mgr, distinct(9)), on_device(mgr, distinct(9))
        held = kc.OpSyncLocal([tensor]) if link == "write after read" else step_op(mgr, tensor, 1)
        op = {
            "read after write": kc.OpSyncLocal([tensor]),
            "write after read": kc.OpTensorCopyRegion(other, [kc.TensorRegion(tensor, 0, 1, 8)]),
        }.get(link, kc.OpSyncLocal([other]))
        sequence = recorded(mgr, op, queue_index=queue)
        with Gate(mgr) as gate:
            first = recorded(mgr, gate.op, held).eval_async().event()
            event = sequence.eval_async(after=[first] if link == "event" else []).event()
            if link == "nothing":
                assert event.wait()
            else:
                assert not event.wait(0.02), queue
            assert not first.done(), queue
        mgr.synchronize()
        assert event.done()


def test_eager_calls_are_ordered_with_every_queue(queues):
    mgr, families = queues
    tensor, step, order = on_device(mgr, VALUES), mgr.kernel(glsl.STEP), []
    for queue in computing(families) * 3:
        step(tensor, k=100, over=MIB)
        mgr.sequence(queue).eval_async(step_op(mgr, tensor, queue))
        order += [100, queue]
    same(tensor.as_array(), stepped(VALUES, *order))


def test_a_thread_for_each_queue_loses_no_update(queues):
    mgr, families = queues
    total = on_device(mgr, VALUES)
    op = kc.OpAlgoDispatch(mgr.algorithm([total], glsl.INCREMENT, (MIB // 64, 1, 1)))

    def count(queue):
        sequence = recorded(mgr, op, queue_index=queue)
        for _ in range(50):
            sequence.eval_async()

    with ThreadPoolExecutor(8) as pool:
        threads = len(list(pool.map(count, computing(families))))
    same(total.as_array(), VALUES + 50 * threads)


def test_every_queue_moves_odd_sizes_and_images(queues):
    mgr, families = queues
    values = distinct(1001 * 7, np.uint8)
    for queue in range(len(families)):
        source, target = mgr.tensor_t(values), mgr.tensor_t(values * 0)
        image = mgr.image_t(values * 0, 1001, 7, 1, kc.storage)
        ops = kc.OpSyncDevice([source]), kc.OpCopy([source, image]), kc.OpCopy([image, target])
        recorded(mgr, *ops, kc.OpSyncLocal([target]), queue_index=queue).eval()
        same(target, values)


def test_a_transfer_queue_refuses_a_dispatch(queues):
    mgr, families = queues
    copying = set(range(len(families))) - set(computing(families))
    if not copying:
        pytest.skip("the device has no transfer-only family")
    with raises(REFUSAL, "queue", "compute|dispatch"):
        mgr.sequence(min(copying)).eval(step_op(mgr, mgr.tensor_t(distinct(3)), 1))
