"""Ctrl-C ends any wait, and the work can still be awaited."""

import os
import signal
import threading

import glsl
import numpy as np
import pytest
from isolation import isolated
from scene import VALUES
from support import Gate, assert_usable, recorded, same

import kompute_c as kc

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


def interrupt(wait, *arguments):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        wait(*arguments)
        signal.pause()


@isolated
def test_every_wait_ends_while_the_work_runs_on(mgr):
    for name, wait in WAITS.items():
        with Gate(mgr) as gate:
            sequence = recorded(mgr, gate.op, total_timestamps=1).eval_async()
            interrupt(wait, mgr, sequence, gate.result)
            assert sequence.is_running(), name
        sequence.eval_await()
        same(gate.result.as_array(), [Gate.MARK])
    assert_usable(mgr)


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

    signal.signal(signal.SIGALRM, give_up)
    with Gate(mgr) as gate:
        sequence = mgr.sequence().eval_async(gate.op)
        with pytest.raises(TimeoutError):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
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

        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            sequence.eval()
        except kc.Error as error:
            assert "destroyed" in str(error)
    assert not mgr.is_init()
    same(result, [Gate.MARK])
