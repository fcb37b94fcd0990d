"""Memory stays flat over long runs, and grows linearly with a recording."""

import contextlib
import ctypes
import gc
import logging
import os
import sys

import glsl
import numpy as np
import psutil
from isolation import SANITIZED, WINDOWS, isolated
from scene import DEVICE_CALLS, VALUES, Scene
from support import MIB, REFUSAL, recorded, same, step_op

import kompute_c as kc
from kompute_c import _core

# The validation layer is slow and keeps records of its own.
unvalidated = isolated(KOMPUTE_C_VALIDATION="0", KOMPUTE_C_CACHE_DIR="")

# A sanitizer has an allocator of its own, so there only the counts are checked, on shorter runs.
SHORTENING = 10 if SANITIZED else 1


class MallocInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


class HeapEntry(ctypes.Structure):
    _fields_ = (("start", ctypes.c_void_p), ("size", ctypes.c_size_t), ("used", ctypes.c_int))


def used_msvcrt_blocks():
    """The sizes of the blocks in the heap of the module's C runtime, which is not Python's."""
    entry, heap_ok = HeapEntry(), -2
    while ctypes.cdll.msvcrt._heapwalk(ctypes.byref(entry)) == heap_ok:
        if entry.used:
            yield entry.size


def heap_bytes():
    """What malloc has handed out, on Linux with the driver's share."""
    if WINDOWS:
        return sum(used_msvcrt_blocks())
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocInfo
    counts = mallinfo2().counts
    mapped, in_arenas = counts[4], counts[7]
    return mapped + in_arenas


def open_descriptors():
    if WINDOWS:
        # Handles are small multiples of 4. Wine gives no count of them.
        ask, flags = ctypes.windll.kernel32.GetHandleInformation, ctypes.c_uint32()
        return sum(ask(handle, ctypes.byref(flags)) for handle in range(4, 8192, 4))
    return len(os.listdir("/proc/self/fd"))


def usage():
    # The interpreter's method cache keeps the names that the extension looks up, to a bound.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    gc.collect()
    return {
        "core allocations": _core.host_allocations(),
        "Python blocks": sys.getallocatedblocks(),
        "heap bytes": 0 if SANITIZED else heap_bytes(),
        "descriptors": open_descriptors(),
        "threads": psutil.Process().num_threads(),
    }


@contextlib.contextmanager
def flat(heap=MIB, objects=200):
    allowed = {"core allocations": objects, "Python blocks": objects, "heap bytes": heap}
    before = usage()
    yield
    for name, value in usage().items():
        assert value - before[name] <= allowed.get(name, 0), (name, before[name], value)


@unvalidated
def test_a_hundred_thousand_evals(mgr):
    tensor = mgr.tensor_t(VALUES, kc.host)
    op = kc.OpAlgoDispatch(mgr.algorithm([tensor], glsl.INCREMENT, (1, 1, 1)))
    sequence = recorded(mgr, op)

    def evaluate(count):
        for _ in range(count // 10):
            for _ in range(8):
                sequence.eval()
            sequence.eval(op)
            mgr.sequence().eval_async(op)
        mgr.synchronize()

    evaluate(1000)
    with flat():
        evaluate(100_000 // SHORTENING)
    same(tensor, VALUES + 1000 + 100_000 // SHORTENING)


@unvalidated
def test_a_hundred_thousand_tensors_arrays_and_calls(mgr):
    increment, values = mgr.kernel(glsl.INCREMENT), np.arange(300, dtype=np.uint32)

    def churn(count):
        for n in range(count):
            mgr.tensor_t(values[: n % 300 + 1]).data()
            increment(mgr.array(values[: n % 299 + 1]), over=n % 10 == 0)
        mgr.synchronize()
        mgr.purge()

    churn(3000)
    with flat():
        churn(100_000 // SHORTENING)
    assert mgr.stats()["bytes_in_use"] == 0


@unvalidated
def test_textures_samplers_and_uniform_values(mgr):
    shifting, out = mgr.kernel(glsl.SHIFTED_TEXELS), mgr.empty(12, np.uint32)
    record, rows = np.zeros(1, [("shift", "i2")])[0], VALUES.astype(np.uint8).reshape(3, 4)
    logging.getLogger("kompute_c").setLevel(logging.ERROR)

    def churn(count):
        for n in range(count):
            texture, sampler = mgr.texture(rows), kc.Sampler("nearest", "mirror")
            shifting(texture.sampled(sampler), out, ({"shift": n}, [n], record)[n % 3], over=12)
            texture.copy_from(texture.to_array())
            mgr.algorithm([mgr.texture(rows.astype(np.float16))], glsl.ADD_ONE_TO_IMAGE)
        mgr.synchronize()
        mgr.purge()

    churn(300)
    in_use = mgr.stats()["bytes_in_use"]
    with flat():
        churn(2000 // SHORTENING)
    assert mgr.stats()["bytes_in_use"] == in_use


@unvalidated
def test_five_thousand_distinct_shaders(mgr):
    words = np.frombuffer(kc.compile(glsl.storing(123_456)), np.uint32).copy()
    (stored,) = np.flatnonzero(words == 123_456)
    array = mgr.array(VALUES)

    def build(values):
        for value in values:
            words[stored] = value
            kernel = mgr.kernel(words.tobytes())
        kernel(array, over=1)
        assert array.numpy()[0] == values[-1]

    # Enough to fill every cache.
    warm_up, total = 1100, 1700 if SANITIZED else 5000
    build(range(warm_up))
    with flat(heap=4 * MIB, objects=1000):
        build(range(warm_up, total))
    assert mgr.stats()["pipelines"] == total


@unvalidated
def test_five_hundred_managers():
    def make(count):
        for n in range(count):
            mgr = kc.Manager()
            tensor = mgr.tensor_t(VALUES)
            mgr.sequence().eval_async(kc.OpSyncDevice([tensor]))
            if n % 2:
                mgr.destroy()

    make(20)
    with flat(heap=4 * MIB):
        make(500 // SHORTENING)


@unvalidated
def test_every_call_and_refusal_leaves_no_reference_behind(mgr):
    scene = Scene(mgr)
    refusals = [
        lambda s: s.kernel(s.image, k=1, over=1),
        lambda s: s.kernel(s.array, k=0.5, over=1),
        lambda s: kc.OpCopy([s.tensor, s.image]),
        lambda s: kc.OpTensorSyncRegionLocal([s.region, s.region]),
        lambda s: s.mgr.algorithm([s.tensor, 3], glsl.SAXPY),
        lambda s: s.mgr.image(VALUES, 5, 5, 1),
        lambda s: s.tensor.as_array((5, 5)),
        lambda s: s.mgr.texture(VALUES),
        lambda s: s.texture.copy_from(s.array),
        lambda s: s.shifting(s.sampled, s.array, {"shift": 0.5}, over=1),
        lambda s: s.shifting(s.texture.sampled(kc.Sampler()), s.array, 0, over=1),
    ]
    queries = [
        lambda s: (s.mgr.stats(), s.mgr.get_device_properties(), s.algorithm.get_tensors()),
        lambda s: (s.tensor.data(), memoryview(s.image), s.tensor.memory_type(), s.array.shape),
        lambda s: s.sequence.eval().timings(),
    ]

    def everything(count):
        for _ in range(count):
            for call in (*DEVICE_CALLS.values(), *queries):
                call(scene)
            for call in refusals:
                with contextlib.suppress(*REFUSAL):
                    call(scene)
        mgr.synchronize()

    def references():
        return np.array(
            [sys.getrefcount(x) for x in (*scene.objects(), VALUES, VALUES.dtype, kc.device)]
        )

    # On a GPU, small copies build their kernel only after some hundreds of them.
    everything(300)
    with flat():
        before = references()
        everything(500)
    assert abs(references() - before).max() < 20


@unvalidated
def test_a_recording_grows_linearly(mgr):
    tensors = [mgr.tensor_t(VALUES, kc.host) for _ in range(100)]
    ops = [step_op(mgr, tensor, 1) for tensor in tensors]
    sequences, growth = [], []
    for count in (10_000, 100_000):
        before = usage()
        sequences.append(recorded(mgr, *ops * (count // 100)).eval())
        growth.append({name: value - before[name] for name, value in usage().items()})
    for name in ("core allocations", "heap bytes"):
        assert growth[1][name] <= 20 * max(growth[0][name], 1), growth
    assert mgr.stats()["commands"] >= 110_000
