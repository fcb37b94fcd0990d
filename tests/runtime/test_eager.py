"""Eager calls: batching, order among themselves and with Sequences, and temporaries."""

import glsl
import numpy as np
from support import MIB, Gate, counting, distinct, on_device, recorded, same, step_op, stepped

import kompute_c as kc

START = distinct(70)


def test_calls_return_at_once_and_share_submits(mgr):
    array, step = mgr.array(START), mgr.kernel(glsl.STEP)
    with counting(mgr) as growth, Gate(mgr) as gate:
        gate.call()
        for k in range(100):
            step(array, k=k, over=70)
        assert not mgr.flush().done()
    assert growth["submits"] <= 10
    same(array, stepped(START, *range(100)))


def test_a_long_run_of_calls_keeps_its_order(mgr):
    array, step = mgr.array(START), mgr.kernel(glsl.STEP)
    for k in range(3000):
        step(array, k=k, over=70)
    same(array, stepped(START, *range(3000)))


def test_calls_and_sequences_take_effect_in_call_order(mgr):
    tensor, step = on_device(mgr, START), mgr.kernel(glsl.STEP)
    sequence = recorded(mgr, step_op(mgr, tensor, 2))
    with Gate(mgr) as gate:
        gate.call()
        step(tensor, k=1, over=70)
        sequence.eval_async()
        step(tensor, k=3, over=70)
    mgr.sequence().eval(kc.OpSyncLocal([tensor]))
    same(tensor, stepped(START, 1, 2, 3))


def test_a_host_read_flushes_the_calls_it_needs(mgr):
    tensor, step = mgr.tensor_t(START, kc.host), mgr.kernel(glsl.STEP)
    with Gate(mgr) as gate:
        gate.call()
        step(tensor, k=1, over=70)
        gate.open_soon()
        same(tensor.data(), stepped(START, 1))


def test_synchronize_waits_for_calls_and_sequences(mgr):
    tensor, step = mgr.tensor_t(START, kc.host), mgr.kernel(glsl.STEP)
    view = tensor.data()
    with Gate(mgr) as gate:
        sequence = mgr.sequence().eval_async(gate.op)
        step(tensor, k=1, over=70)
        gate.open_soon()
        mgr.synchronize()
        same(view, stepped(START, 1))
        assert not sequence.is_running()


def test_dropped_memory_is_not_overwritten_while_calls_still_need_it(mgr):
    successor = mgr.kernel(glsl.SUCCESSOR)
    results = [mgr.empty(70, np.uint32) for _ in range(30)]
    makers = [mgr.array, lambda values: mgr.tensor_t(values, kc.deviceAndHost)]
    with Gate(mgr) as gate:
        gate.call()
        gate.open_soon()
        for n, result in enumerate(results):
            temporary = mgr.empty(70, np.uint32)
            successor(makers[n % 2](START * n), temporary, over=70)
            successor(temporary, result, over=70)
    same(results, [START * n + 2 for n in range(30)])


def test_a_loop_over_large_temporaries_runs_in_constant_memory(fresh_mgr):
    successor, array, peak = fresh_mgr.kernel(glsl.SUCCESSOR), fresh_mgr.array(START[:64]), 0
    for _ in range(1000):
        following = fresh_mgr.empty(8 * MIB, np.uint32)
        successor(array, following, over=64)
        array = following
        peak = max(peak, fresh_mgr.stats()["bytes_reserved"])
    assert peak <= 8 * array.nbytes
    same(array.numpy()[:64], START[:64] + 1000)
