"""Ctrl-C ends any wait, and the work can still be awaited."""

import ctypes
import functools
import inspect
import os
import signal
import sys
import threading
import time

import glsl
import numpy as np
import pytest
from isolation import WINDOWS, isolated
from scene import VALUES
from support import Gate, assert_usable, recorded, same, signal_after

import kompute_c as kc
from kompute_c._shader import glslang

WAITS = {
    "eval": lambda mgr, sequence, tensor: sequence.eval(),
    "eval of another sequence": lambda mgr, sequence, tensor: mgr.sequence().eval(
        kc.OpMemoryBarrier([tensor])
    ),
    "eval_await": lambda mgr, sequence, tensor: sequence.eval_await(),
    "eval_await with a timeout": lambda mgr, sequence, tensor: sequence.eval_await(2**50),
    "clear": lambda mgr, sequence, tensor: sequence.clear(),
    "get_timestamps": lambda mgr, sequence, tensor: sequence.get_timestamps(),
    "Event.wait": lambda mgr, sequence, tensor: sequence.event().wait(),
    "synchronize": lambda mgr, sequence, tensor: mgr.synchronize(),
    "data": lambda mgr, sequence, tensor: tensor.data(),
    "memoryview": lambda mgr, sequence, tensor: memoryview(tensor),
    "np.asarray": lambda mgr, sequence, tensor: np.asarray(tensor),
    "purge": lambda mgr, sequence, tensor: mgr.purge(),
    "destroy": lambda mgr, sequence, tensor: mgr.destroy(),
    "map": lambda mgr, sequence, tensor: tensor.map(),
    "numpy": lambda mgr, sequence, tensor: tensor.as_array().numpy(),
    "result": lambda mgr, sequence, tensor: tensor.as_array().numpy_async().result(),
}


@functools.cache
def own_terminal():
    """Takes this process away from the test run's terminal, and returns what presses Ctrl-C."""
    if not WINDOWS:
        os.setsid()
        return functools.partial(os.killpg, 0, signal.SIGINT)
    kernel32 = ctypes.windll.kernel32
    assert kernel32.FreeConsole() and kernel32.AllocConsole()
    # Ignoring Ctrl-C is inherited.
    assert kernel32.SetConsoleCtrlHandler(None, False)
    return functools.partial(kernel32.GenerateConsoleCtrlEvent, signal.CTRL_C_EVENT, 0)


def interrupt(wait, *arguments):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, own_terminal()).start()
        wait(*arguments)
        # In short naps, because a signal that comes just before a sleep does not end it.
        for _ in range(3000):
            time.sleep(0.01)
        pytest.fail(f"Ctrl-C was lost in {inspect.getsource(wait)}")


@isolated(KOMPUTE_C_CACHE_DIR="")
def test_the_idle_compiler_is_spared():
    own_terminal()
    kc.compile(glsl.storing(1))
    (worker,) = glslang._idle
    interrupt(lambda: None)
    kc.compile(glsl.storing(2))
    assert glslang._idle == [worker]


@isolated
def test_every_wait_ends_while_the_work_runs_on(mgr):
    # This imports modules, and Python drops a Ctrl-C that lands in an import's weakref callback.
    mgr.array(VALUES).numpy_async().result()
    for name, wait in WAITS.items():
        with Gate(mgr) as gate:
            sequence = recorded(mgr, gate.op, total_timestamps=1).eval_async()
            interrupt(wait, mgr, sequence, gate.result)
            assert sequence.is_running(), name
        sequence.eval_await()
        same(gate.result.as_array(), [Gate.MARK])
    assert_usable(mgr)


@isolated
def test_first_calls_import_nothing_that_swallows_ctrl_c(mgr):
    # numpy.random's compiled modules start with a bare `except`. Before 2.0, numpy imports them.
    before = set(sys.modules)
    array = mgr.array(VALUES)
    array.numpy_async().result()
    assert "kompute_c.numpy" not in sys.modules
    array.cumsum(), np.add(array, 1), np.sum(array)
    assert "numpy.random" not in sys.modules.keys() - before


@isolated
def test_calls_held_back_by_a_full_queue_can_be_interrupted(mgr):
    increment, array, calls = mgr.kernel(glsl.INCREMENT), mgr.array(VALUES), []

    def call_for_ever():
        while True:
            increment(array, over=12)
            calls.append(mgr.flush())

    with Gate(mgr) as gate:
        gate.call()
        event = mgr.flush()
        interrupt(call_for_ever)
        assert not event.done()
    assert array.numpy()[0] - VALUES[0] in (len(calls), len(calls) + 1)


@isolated
def test_numpy_does_not_swallow_a_signal_handlers_exception(mgr):
    def give_up(*_):
        raise TimeoutError

    with Gate(mgr) as gate:
        sequence = mgr.sequence().eval_async(gate.op)
        with pytest.raises(TimeoutError):
            signal_after(0.05, give_up)
            np.asarray(gate.result)
        assert sequence.is_running()
    same(gate.result, [Gate.MARK])


@isolated
def test_a_signal_handler_may_use_and_destroy_what_is_waited_for(mgr):
    with Gate(mgr) as gate:
        result, sequence = gate.result.data(), recorded(mgr, gate.op)

        def handler(*_):
            assert sequence.is_running()
            gate.open()
            sequence.destroy()
            mgr.destroy()

        signal_after(0.05, handler)
        try:
            sequence.eval()
        except kc.Error as error:
            assert "destroyed" in str(error)
    assert not mgr.is_init()
    same(result, [Gate.MARK])
