"""Data, checks and device work that the tests of the runtime share."""

import contextlib
import ctypes
import gc
import itertools
import math
import os
import re
import signal
import sys
import threading

import glsl
import numpy as np
import pytest
from isolation import WINDOWS

import kompute_c as kc

BAD_ARGUMENT = (TypeError, ValueError)
REFUSAL = (TypeError, ValueError, kc.Error)
HOST_VISIBLE = ("device", "host", "deviceAndHost")
MEMORY_TYPES = (*HOST_VISIBLE, "storage")
MEMORY_TYPE_PAIRS = list(itertools.product(MEMORY_TYPES, repeat=2))
PARTICLE = np.dtype([("position", "f4", 3), ("mass", "f4"), ("id", "u4", 4)])
MIB = 1 << 20


def distinct(count, dtype=np.uint32, start=1):
    """Values that differ from their neighbours, and from all others where the dtype has room."""
    dtype = np.dtype(dtype)
    ramp = np.arange(start, start + count)
    if dtype.names:
        return (np.arange(count * dtype.itemsize) % 61 + start).astype(np.uint8).view(dtype)
    if dtype.kind == "b":
        return ramp % 3 == 0
    if dtype.itemsize == 1:
        # A prime period does not line up with rows or words.
        ramp %= 251
    return ramp.astype(dtype)


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected)


def identical(actual, expected):
    """As `same`, for shape and dtype too."""
    np.testing.assert_array_equal(actual, expected, strict=True)


def stepped(values, *constants):
    """What glsl.STEP makes of the values, run once for each constant."""
    for k in constants:
        values = values * np.uint32(3) + np.uint32(k)
    return values


@contextlib.contextmanager
def raises(kind, *patterns):
    """Expects an exception whose first line matches every pattern, in any case."""
    with pytest.raises(kind) as caught:
        yield caught
    first_line = str(caught.value).partition("\n")[0]
    assert first_line, f"{caught.value!r} has no message"
    for pattern in patterns:
        found = re.search(str(pattern), re.sub(r"(?<=\d),(?=\d{3})", "", first_line), re.IGNORECASE)
        assert found, f"{pattern!r} is not in {first_line!r}"


@contextlib.contextmanager
def raises_as_kp_does(*patterns):
    """Expects a bad-argument error that `except RuntimeError` catches too."""
    with raises(BAD_ARGUMENT, *patterns) as caught:
        yield
    assert isinstance(caught.value, RuntimeError)


def signal_after(seconds, handler=signal.default_int_handler):
    """Has a signal run `handler`, which by default raises KeyboardInterrupt."""
    number = signal.SIGINT if WINDOWS else signal.SIGALRM
    signal.signal(number, handler)
    if WINDOWS:
        # The timer calls C's raise, so that the signal needs no turn at the GIL.
        callback, timer = getattr(ctypes.cdll.ucrtbase, "raise"), ctypes.byref(ctypes.c_void_p())
        assert ctypes.windll.kernel32.CreateTimerQueueTimer(
            timer, None, callback, ctypes.c_void_p(number), math.ceil(1000 * seconds), 0, 0
        )
    else:
        signal.setitimer(signal.ITIMER_REAL, seconds)


def recorded(mgr, *ops, **options):
    sequence = mgr.sequence(**options)
    for op in ops:
        sequence.record(op)
    return sequence


def run(mgr, *ops):
    return recorded(mgr, *ops).eval()


def on_device(mgr, values, memory_type=kc.device):
    """A tensor whose device copy holds the values, whatever its memory type."""
    tensor = mgr.tensor_t(values, memory_type)
    if memory_type == kc.storage:
        run(mgr, kc.OpCopy([on_device(mgr, values), tensor]))
    else:
        run(mgr, kc.OpSyncDevice([tensor]))
    return tensor


def device_values(tensor):
    """The device copy, read without touching the host copy."""
    return tensor.as_array().numpy()


def dispatch(mgr, memories, source, workgroup=(1, 1, 1), **options):
    """Uploads, runs the shader once and downloads."""
    algorithm = mgr.algorithm(memories, source, workgroup, **options)
    bound = [memory for memory in memories if memory is not None]
    run(mgr, kc.OpSyncDevice(bound), kc.OpAlgoDispatch(algorithm), kc.OpSyncLocal(bound))
    return algorithm


def step_op(mgr, tensor, k):
    groups = (-(-tensor.nbytes // 256), 1, 1)
    return kc.OpAlgoDispatch(mgr.algorithm([tensor], glsl.STEP, groups, push_consts=[k]))


def assert_usable(mgr):
    tensor = mgr.tensor_t(distinct(5))
    dispatch(mgr, [tensor], glsl.STEP, push_consts=[2])
    same(tensor, stepped(distinct(5), 2))


@contextlib.contextmanager
def counting(mgr):
    """Gives a dict that, after the block, holds how much each of `stats()` grew in it."""
    mgr.synchronize()
    before, growth = mgr.stats(), {}
    yield growth
    mgr.synchronize()
    growth.update({name: value - before[name] for name, value in mgr.stats().items()})


def python_calls(code, names):
    """The Python functions that running `code` enters."""
    entered = []

    def note(frame, event, argument):
        if event == "call" and frame.f_code is not code:
            entered.append(f"{frame.f_code.co_filename}: {frame.f_code.co_name}")

    # A collection could run anyone's finalizers.
    gc.disable()
    sys.setprofile(note)
    try:
        exec(code, names)
    finally:
        sys.setprofile(None)
        gc.enable()
    return entered


def require_features(mgr, *names):
    missing = set(names) - mgr.get_device_properties()["features"]
    if missing:
        pytest.skip(f"the device lacks {', '.join(sorted(missing))}")


class Gate:
    """Device work that lasts until the host opens it, so that no test depends on its speed.

    It gives up after some seconds. Having run, it has set `result` to MARK on the device.
    """

    MARK = 77
    _SOURCE = glsl.shader(
        """layout(binding = 0) readonly volatile coherent buffer F { uint opened; };
        layout(binding = 1) buffer R { uint result; };
        layout(push_constant) uniform P { uint spins; uint mark; };""",
        """uint noise = i;
        for (uint n = 0; n < spins && opened == 0u; n++) noise = (noise * noise + n) | 1u;
        if (gl_GlobalInvocationID == uvec3(0) || noise == spins * 2u) result = mark;""",
        # Whole vectors of lanes: lavapipe keeps looping for the idle ones.
        "local_size_x = 16",
    )

    def __init__(self, mgr, result_type=kc.host):
        flag = mgr.tensor_t(np.zeros(1, np.uint32), kc.host)
        self._opened = flag.data()
        self.result = mgr.tensor_t(np.zeros(1, np.uint32), result_type)
        if mgr.get_device_properties()["device_type"] == "cpu":
            # lavapipe cuts loops short at 65,535 iterations, so the length comes from groups.
            self.groups, spins = (4096, min(os.cpu_count(), 32), 1), 60_000
        else:
            self.groups, spins = (1, 1, 1), 3_000_000
        self._arguments = {"opened": flag, "result": self.result, "spins": spins, "mark": self.MARK}
        self._kernel = mgr.kernel(self._SOURCE)
        self.algorithm = mgr.algorithm(
            [flag, self.result], self._SOURCE, self.groups, push_consts=[spins, self.MARK]
        )
        self.op = kc.OpAlgoDispatch(self.algorithm)

    def call(self):
        """Issues the same work as an eager call."""
        self._kernel(groups=self.groups, **self._arguments)

    def open(self):
        self._opened[0] = 1

    def open_soon(self):
        """Opens from another thread, once this one has had time to start waiting."""
        threading.Timer(0.03, self.open).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.open()
