"""Many threads on one Manager: no crash, deadlock or lost update."""

import contextlib
import gc
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import glsl
import numpy as np
import pytest
from isolation import isolated
from scene import DEVICE_CALLS, VALUES, Scene
from support import (
    MIB,
    Gate,
    assert_usable,
    distinct,
    on_device,
    recorded,
    run,
    same,
    step_op,
    stepped,
)

import kompute_c as kc
from kompute_c._shader.glslang import compile_glsl

ROUNDS = 40


def together(*jobs):
    """Runs the jobs at once, beside a thread that collects garbage, and returns their results."""
    sys.setswitchinterval(1e-5)
    gc.freeze()
    start, finished = threading.Barrier(len(jobs)), threading.Event()

    def collect():
        while not finished.wait(0.001):
            gc.collect()

    with ThreadPoolExecutor(len(jobs) + 1) as pool:
        pool.submit(collect)
        futures = [pool.submit(lambda job=job: (start.wait(), job())[1]) for job in jobs]
        try:
            return [future.result() for future in futures]
        finally:
            finished.set()


@pytest.mark.parametrize("disabled", ["", "unified_memory,push_descriptor,robustness2"])
@isolated
def test_eight_threads_lose_no_update(disabled):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOMPUTE_C_DISABLE", disabled)
        mgr = kc.Manager()
    total = on_device(mgr, VALUES)

    def through_sequences(k):
        for n in range(ROUNDS):
            tensor = mgr.tensor_t(VALUES + n)
            tensor_ops = (
                kc.OpSyncDevice([tensor]),
                step_op(mgr, tensor, k),
                kc.OpSyncLocal([tensor]),
            )
            count = kc.OpAlgoDispatch(mgr.algorithm([total], glsl.INCREMENT, (1, 1, 1)))
            recorded(mgr, *tensor_ops, count).eval_async()
            same(tensor, stepped(VALUES + n, k))

    def through_kernels(k):
        step, increment = mgr.kernel(glsl.STEP), mgr.kernel(glsl.INCREMENT)
        for n in range(ROUNDS):
            values = distinct(MIB // 4 if n % 16 == k else 12, start=n)
            array = mgr.array(values)
            cycle = [array]
            cycle.append(cycle)
            step(array, k=k, over=array.size)
            increment(total, over=12)
            if n % 10 == k:
                mgr.purge()
            same(array, stepped(values, k))

    together(*(lambda k=k: (through_sequences, through_kernels)[k % 2](k) for k in range(8)))
    same(total.as_array(), VALUES + 8 * ROUNDS)


@isolated
def test_two_threads_on_one_sequence(mgr):
    total = on_device(mgr, VALUES)
    op = kc.OpAlgoDispatch(mgr.algorithm([total], glsl.INCREMENT, (1, 1, 1)))
    sequence = recorded(mgr, op)

    def repeat(call):
        return lambda: [call() for _ in range(100)]

    together(repeat(sequence.eval), repeat(sequence.eval_async), repeat(sequence.eval_await))
    together(repeat(lambda: sequence.eval(op)), repeat(lambda: sequence.eval_async(op)))
    together(repeat(sequence.eval), repeat(sequence.rerecord))
    sequence.clear()
    together(repeat(lambda: sequence.record(op)), repeat(lambda: sequence.record(op)))
    sequence.eval()
    same(total.as_array(), VALUES + 700)
    together(
        repeat(sequence.eval_async), repeat(sequence.clear), repeat(lambda: sequence.record(op))
    )
    assert_usable(mgr)


@isolated
def test_threads_that_want_one_new_shader_share_one_pipeline(mgr):
    def use():
        array = mgr.array(VALUES)
        kernel = mgr.kernel(glsl.storing(31_337))
        kernel(array, over=1)
        return kernel, array.numpy()[0]

    assert [value for _, value in together(*[use] * 8)] == [31_337] * 8
    assert mgr.stats()["pipelines"] == 1


@isolated
def test_one_thread_destroys_what_others_use():
    def use(scene):
        for call in list(DEVICE_CALLS.values()) * 2:
            with contextlib.suppress(kc.Error, ValueError):
                call(scene)

    def destroy(scene, victim, delay):
        time.sleep(delay)
        getattr(scene, victim).destroy()

    shared = kc.Manager()
    for n, victim in enumerate(["tensor", "other", "algorithm", "sequence", "mgr"] * 4):
        scene = Scene(kc.Manager() if victim == "mgr" else shared)
        users = [lambda scene=scene: use(scene)] * 3
        together(*users, *[lambda s=scene, v=victim, n=n: destroy(s, v, n / 2000)] * 2)
        assert not getattr(scene, victim).is_init()
    assert_usable(shared)


@isolated
def test_a_waiting_thread_holds_no_lock(mgr):
    scene = Scene(mgr)
    scene.mapping.unmap()
    mgr.synchronize()
    with Gate(mgr) as gate, ThreadPoolExecutor(5) as pool:
        sequence = recorded(mgr, gate.op)
        waits = [pool.submit(sequence.eval)]
        while not sequence.is_running():
            time.sleep(0.001)
        waits += map(pool.submit, (mgr.synchronize, gate.result.data, sequence.event().wait))
        scene.kernel(scene.array, k=1, over=12)
        waits.append(pool.submit(scene.array.numpy))
        time.sleep(0.03)
        scene.sequence.eval_async()
        scene.kernel(scene.other, k=1, over=12)
        same(mgr.tensor_t(VALUES), VALUES)
        assert mgr.stats()["submits"] > 0
        assert not mgr.flush().done()
        assert sequence.is_running()
        assert not any(wait.done() for wait in waits)
        gate.open()
    same(waits[-1].result(), stepped(VALUES, 1))
    same(waits[2].result(), [Gate.MARK])


def another_thread_runs(call):
    """Whether another thread runs during the call, when Python itself never switches."""
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    thread.start()
    go.set()
    call()
    during = bool(ran)
    thread.join()
    return during


def releases_the_gil(call):
    # On busy cores, the other thread may get no turn within one short call.
    return any(another_thread_runs(call) for _ in range(20))


@isolated(KOMPUTE_C_CACHE_DIR="")
def test_the_gil_is_released_for_compiles_builds_and_large_copies(mgr):
    large = np.arange(16 * MIB, dtype=np.uint32)
    array = mgr.array(large)
    run(mgr, step_op(mgr, mgr.tensor_t(VALUES), 1))
    sys.setswitchinterval(100)
    assert not releases_the_gil(lambda: sum(range(2_000_000)))
    long_shader = glsl.shader("layout(binding = 0) buffer V { uint v; };", "v += v * v;" * 5000)
    assert releases_the_gil(lambda: compile_glsl(b"", long_shader.encode(), []))
    long_module = kc.compile(long_shader.replace("v += v * v;" * 4700, ""))
    kc.reflect(long_module)
    assert releases_the_gil(lambda: mgr.kernel(long_module))
    assert releases_the_gil(lambda: mgr.tensor_t(large))
    assert releases_the_gil(lambda: mgr.array(large))
    assert releases_the_gil(lambda: array.numpy(out=large))
