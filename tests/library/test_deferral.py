"""Results wait and fuse, which shows only in stats(). The same bits are checked throughout."""

import gc
import threading
import weakref

import numpy as np
import pytest
from support import MIB, identical, raises, same

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c._planners import map as map_planner
from kompute_c._planners import requests

pytestmark = pytest.mark.usefixtures("_all_compile")


@pytest.fixture
def _all_compile(request, caplog):
    yield
    failures = [one for one in caplog.get_records("call") if "failed to compile" in one.message]
    assert len(failures) == ("fails_to_compile" in request.node.name)


def floats(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).uniform(0.5, 2, shape).astype(dtype)


def growth(mgr, function, key="dispatches"):
    """What `function` returns, and what it adds to one of the stats."""
    mgr.synchronize()
    before = mgr.stats()[key]
    result = function()
    mgr.synchronize()
    return result, mgr.stats()[key] - before


def softmax(x, y):
    e = knp.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def softmax_by_new_axes(x, y):
    e = knp.exp(x - x.max(-1)[..., None])
    return e / knp.expand_dims(e.sum(-1), -1)


def layernorm(x, y):
    mean, variance = x.mean(-1, keepdims=True), x.var(-1, keepdims=True)
    return (x - mean) / knp.sqrt(variance + 1e-5) * y[0] + y[1]


def unit_rows(x, y):
    return x / knp.linalg.norm(x, axis=-1, keepdims=True)


def log_softmax(x, y):
    shifted = x * y - (x * y).max(-1, keepdims=True)
    return shifted - knp.log(knp.exp(shifted).sum(-1, keepdims=True))


def stencil(x, y):
    y[1:-1, 1:-1] = 0.25 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:])
    return y


def decay(x, y):
    x -= 0.125 * x
    return x


def updates(x, y):
    z = x * y
    z += 1
    z *= y
    return z


def two_results(x, y):
    shared = knp.sqrt(x + y)
    return shared + 1, shared * x


def row_and_its_total(x, y):
    total = (x * y).sum(-1, keepdims=True)
    return total, x / total


ONE_KERNEL = {
    "chain": lambda x, y: knp.where(x > y, 2 * x, y - 1) / 3,
    "casts": lambda x, y: ((x * 50).astype(np.uint8) + 200).astype(np.float16) / 7,
    "broadcast": lambda x, y: x * y[0] + y[:, :1],
    "out": lambda x, y: knp.add(x * x, 1, out=y),
    "masked": lambda x, y: knp.add(x * x, 1, out=y, where=x > 1),
    "sum": lambda x, y: ((x - y) ** 2).sum(),
    "sum of shifted views": lambda x, y: abs(x[:, 1:] - y[:, :-1]).sum(),
    "columns": lambda x, y: (x * y[0]).mean(0),
    "reshaped": lambda x, y: (x * y[0]).reshape(-1, 4).var(1),
    "transposed": lambda x, y: (x - y).T.argmax(1),
    "short scan": lambda x, y: (x * y[0] + 1).cumsum(1),
    "scan of columns": lambda x, y: (x > y).cumsum(0),
    "long scan": lambda x, y: knp.maximum.accumulate((x[1:] - y[:-1] * 0.5).ravel()),
    "count": lambda x, y: (x > y).sum(1),
    **{f.__name__: f for f in (stencil, decay, updates, two_results, row_and_its_total)},
}


def compare(fusing, plain, function, *hosts):
    """Runs `function` until it is fused, and returns how many dispatches it then takes."""

    def run(mgr):
        arrays = [mgr.array(host) for host in hosts]
        results, dispatches = growth(mgr, lambda: function(*arrays))
        results = results if isinstance(results, tuple) else (results,)
        return [(one.dtype, one.shape, one.numpy().tobytes()) for one in results], dispatches

    expected, _ = run(plain)
    # Other tests' long expressions would make this one wait for more sightings.
    fusing._forget()
    for _ in range(3):
        results, dispatches = run(fusing)
        assert results == expected
    return dispatches


@pytest.mark.parametrize("name", ONE_KERNEL)
@pytest.mark.parametrize("shape", [(12, 20), (8, 37)], ids=str)
def test_a_repeated_expression_is_one_kernel(mgr, unfused_mgr, name, shape):
    hosts = floats(*shape), floats(*shape, seed=1)
    assert compare(mgr, unfused_mgr, ONE_KERNEL[name], *hosts) == 1


@pytest.mark.parametrize("name", ["chain", "stencil", "sum", "sum of shifted views", "columns"])
def test_large_arrays_get_the_same_bits(mgr, unfused_mgr, name):
    hosts = floats(520, 516), floats(520, 516, seed=1)
    # A reduction may take a second pass.
    assert compare(mgr, unfused_mgr, ONE_KERNEL[name], *hosts) <= 1 + ("stencil" != name != "chain")


@pytest.mark.parametrize("shape", [(260, 516), (259, 515)], ids=str)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_scan_takes_no_more_dispatches_for_an_expression(mgr, unfused_mgr, shape, axis):
    hosts = floats(*shape), floats(*shape, seed=1)
    alone = compare(mgr, unfused_mgr, lambda x, y: x.cumsum(axis), *hosts)
    assert compare(mgr, unfused_mgr, lambda x, y: (x * 3 - y[0]).cumsum(axis), *hosts) == alone


@pytest.mark.parametrize(
    "function", [softmax, softmax_by_new_axes, layernorm, log_softmax, unit_rows]
)
@pytest.mark.parametrize("shape", [(512, 4096), (513, 1001), (2, 3, 5)], ids=str)
def test_row_reductions_fuse_with_their_consumers(mgr, unfused_mgr, function, shape):
    assert compare(mgr, unfused_mgr, function, floats(*shape), floats(*shape, seed=1)) == 1


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_rows_of_other_widths(mgr, unfused_mgr, dtype):
    hosts = floats(9, 30, dtype=dtype), floats(9, 30, seed=1, dtype=dtype)
    assert compare(mgr, unfused_mgr, layernorm, *hosts) == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: softmax(x[:, 1:-3], y),
        lambda x, y: softmax(x.T, y),
        lambda x, y: x[:, :8] * y.sum(-1, keepdims=True),
        lambda x, y: softmax(x, y).sum(),
        lambda x, y: knp.exp(y[0]) * x,
        lambda x, y: (x * 2)[1:] + (y * 3).view(np.int32)[1:],
        lambda x, y: (x.astype(np.float64) * y + 1).astype(np.float32) * 3,
    ],
)
def test_what_cannot_be_one_kernel_is_still_right(mgr, unfused_mgr, function):
    assert compare(mgr, unfused_mgr, function, floats(12, 20), floats(12, 20, seed=1)) > 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x - y.sum(1),
        lambda x, y: x - (x * y).sum(1)[::-1, None],
        lambda x, y: x / knp.sqrt((y * y).sum(1))[:, None],
        lambda x, y: knp.add(total := (x * y).sum(1), 1, out=total),
    ],
)
def test_row_totals_of_a_square_are_not_taken_for_its_column(mgr, unfused_mgr, function):
    assert compare(mgr, unfused_mgr, function, floats(12, 12), floats(12, 12, seed=1)) > 1


def heat_steps(x, y):
    for _ in range(3):
        before = x * 1
        x[1:-1] += 0.25 * (x[2:] - 2 * x[1:-1] + x[:-2])
        x[0] = 0.5
        y = y + before
    return y


def updated_then_sliced(x, y):
    old = x.copy()
    x *= y
    y -= 1
    edge = x[:, 0]
    x[1:] = x[:-1]
    x += 1
    return old, edge, y.T[2] * x.sum()


def sliced_result(x, y):
    z = x + y
    total = z.sum(0)
    z[::2] *= 3
    total += 1
    return z, z[1], total, total.max() - z.argmax()


@pytest.mark.parametrize(
    ("function", "dispatches"),
    [(softmax, 1), (layernorm, 1), (log_softmax, 1), (stencil, 1), (row_and_its_total, 2)]
    + [(lambda x, y: x - x.mean(), 2)]
    + [(function, None) for function in (heat_steps, updated_then_sliced, sliced_result)],
)
def test_kc_fuse_takes_slices_and_work_after_a_reduction(
    fresh_mgr, unfused_mgr, function, dispatches
):
    def run(mgr, function):
        arrays = [mgr.array(floats(12, 20, seed=seed)) for seed in range(2)]
        results, count = growth(mgr, lambda: function(*arrays))
        results = results if isinstance(results, tuple) else (results,)
        return [(one.shape, one.numpy().tobytes()) for one in (*results, *arrays)], count

    expected, _ = run(unfused_mgr, function)
    fused = kc.fuse(function)
    for _ in range(2):
        results, count = run(fresh_mgr, fused)
        assert results == expected
        assert dispatches in (None, count)


@pytest.mark.parametrize(
    "function",
    [
        lambda i, y: knp.sign(i.astype("i8")),
        lambda i, y: knp.log(i.astype("i8")),
        lambda i, y: i < knp.abs(i).astype("u8"),
        lambda i, y: y * knp.isnan(i),
        lambda i, y: 1 / (i ^ i),
        lambda i, y: y * y.imag,
    ],
)
def test_a_compiler_that_knows_more_finds_the_same(mgr, unfused_mgr, function):
    hosts = np.int32([-1, -100, 5, 0] * 64), np.array([-0.0, np.inf, np.nan, -5] * 64)
    expected = function(*map(unfused_mgr.array, hosts)).numpy()
    for _ in range(3):
        np.testing.assert_array_equal(function(*map(mgr.array, hosts)).numpy(), expected)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4"])
def test_a_widened_integer_keeps_its_sign(mgr, dtype):
    x = mgr.array(np.array([-1, 5], dtype))
    same(knp.sign(x, dtype="i8"), [-1, 1])
    same(x < mgr.array(np.uint64([3, 3])), [True, False])


def test_kc_fuse_cuts_what_lavapipe_would_compile_slowly(mgr):
    def sines(x, y):
        for _ in range(40):
            x, y = np.sin(y), x + y
        return x, y

    hosts = floats(8), floats(8, seed=1) / 100
    results, dispatches = growth(mgr, lambda: kc.fuse(sines)(*map(mgr.array, hosts)))
    assert dispatches == 1 + (mgr.get_device_properties()["device_type"] == "cpu")
    for ours, plain in zip(results, sines(*map(mgr.array, hosts)), strict=True):
        identical(ours.numpy(), plain.numpy())


def test_kc_fuse_stores_what_lavapipe_would_fold_slowly(mgr):
    def taps(x):
        return sum(x[j : j + 8] * (j + 0.5) for j in range(30)).max()

    x = mgr.array(floats(40))
    result, dispatches = growth(mgr, lambda: kc.fuse(taps)(x))
    assert dispatches == 1 + (mgr.get_device_properties()["device_type"] == "cpu")
    identical(result.numpy(), taps(x).numpy())


def test_kc_fuse_writes_a_slice_of_an_ndarray_back(mgr):
    x, y = floats(6, 7), floats(6, 7, seed=1)
    expected = stencil(x, y.copy())
    kc.fuse(stencil)(x, y)
    identical(y, expected)


def test_a_line_run_once_builds_what_it_does_without_fusion(fresh_mgr, unfused_mgr):
    def built(mgr):
        x, y = mgr.array(floats(12, 20)), mgr.array(floats(12, 20))
        return growth(mgr, lambda: (layernorm(x, y) * 2).sum(), "pipelines")[1]

    assert built(fresh_mgr) == built(unfused_mgr) > 0


def test_loop_counters_and_new_shapes_build_nothing(mgr):
    x = mgr.array(floats(40, 64))

    def run(steps):
        return [
            float(softmax(x[i : 2 * i, : 4 * i] * i + 1 / i, None).sum()) for i in range(*steps)
        ]

    run((2, 7))
    totals, built = growth(mgr, lambda: run((7, 16)), "pipelines")
    assert built == 0
    np.testing.assert_allclose(totals, range(7, 16), rtol=1e-5)


def test_the_offsets_of_many_large_slices_build_few_kernels(fresh_mgr):
    host, length = floats(2**18 + 8), 2**18
    x = fresh_mgr.array(host)
    for offsets in np.random.default_rng(0).choice([0, 1, 4], (40, 6)):
        same(*[sum(a[k : k + length] for k in offsets) for a in (x, host)])
    assert fresh_mgr.stats()["pipelines"] < 16


def test_a_result_that_is_dropped_is_never_computed(mgr):
    x = mgr.array(floats(100))
    assert growth(mgr, lambda: (x * 2 + 1).shape)[1] == 0


def test_a_profile_computes_dropped_results_and_names_fused_kernels(mgr):
    x = mgr.array(floats(100))
    for _ in range(3):
        earlier = x / 3
        with mgr.profile() as profile:
            knp.sqrt(x * 2 + 1)
    assert [row.name for row in profile.records] == ["multiply+add+sqrt"]
    same(earlier, floats(100) / 3)


WRITES = {
    "fill": lambda mgr, x: x.fill(7),
    "upload": lambda mgr, x: knp.copyto(x, floats(64, seed=5)),
    "in place": lambda mgr, x: knp.negative(x, out=x),
    "one element": lambda mgr, x: x.__setitem__(63, 0),
    "an inner part": lambda mgr, x: x[9:20].fill(7),
    "sort": lambda mgr, x: x.sort(),
    "reduction": lambda mgr, x: knp.ones((2, 64), np.float32).sum(0, out=x),
    "matmul": lambda mgr, x: knp.matmul(x, knp.ones((64, 64), np.float32), out=x),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_pending_result_does_not_see_a_later_write(mgr, name):
    x = mgr.array(floats(64))
    y = (x + 1) * 2
    WRITES[name](mgr, x)
    same(y, (floats(64) + 1) * 2)
    assert not np.array_equal(x.numpy(), floats(64))


def test_nor_a_replay(mgr):
    x = mgr.array(floats(64))
    with mgr.capture() as sequence:
        x *= 4
    y = x + 1
    sequence.eval()
    same(y, floats(64) + 1)
    same(x, floats(64) * 4)


def test_memory_with_unseen_writers_is_read_at_the_call(mgr):
    taken = mgr.array(floats(64))
    assert taken.device_address
    for exposed in (taken, mgr.tensor(floats(64)).as_array()):
        assert growth(mgr, lambda x=exposed: (x * 2).shape)[1] == 1


def test_taking_an_address_computes_the_array_and_its_readers(mgr):
    x = mgr.array(floats(64))
    assert growth(mgr, lambda: (x * 2).device_address)[1] == 1
    assert growth(mgr, lambda: ((x * 2), x.device_address)[1])[1] == 1


def test_errors_stay_at_the_call(mgr, fresh_mgr):
    x = mgr.array(np.arange(6, dtype=np.int8))
    pending = x + 1
    with raises(OverflowError, 1000):
        pending + 1000
    with raises(ValueError, "broadcast"):
        pending + x[:4]
    with raises(ValueError, "Manager"):
        pending + fresh_mgr.array(np.int8([1]))
    with x.map("read"), raises(kc.Error, "mapped"):
        x * 2
    with fresh_mgr.capture(), raises(ValueError, "another Manager"):
        x * 2
    same(pending, np.arange(1, 7))


@pytest.mark.parametrize("reads", [False, True])
def test_a_long_loop_repeats_a_few_kernels_in_constant_memory(fresh_mgr, reads):
    mgr, steps = fresh_mgr, 1000 if reads else 10_000
    x, v, most = mgr.zeros(256, np.float32), mgr.array(np.ones(256, np.float32)), 0
    for step in range(steps):
        x = x + 0.5 * v
        if reads:
            assert float(x.max()) == 0.5 * (step + 1)
        most = max(most, mgr.stats()["bytes_in_use"])
    same(x, np.full(256, steps / 2))
    stats = mgr.stats()
    assert stats["pipelines"] < 12 and most < 64 * 1024
    assert stats["dispatches"] < steps * (2 if reads else 0.1)


def test_a_loop_whose_path_varies_stops_compiling(fresh_mgr):
    x, expected = fresh_mgr.zeros(16, np.int32), 0
    for path in np.random.default_rng(0).integers(2, size=(600, 7)):
        for turn in path:
            x, expected = (x + 3, expected + 3) if turn else (x ^ 5, expected ^ 5)
        same(x, np.full(16, expected))
    assert 16 < fresh_mgr.stats()["pipelines"] < 30


def test_a_capture_reuses_memory_for_steps_that_run_one_by_one(fresh_mgr, monkeypatch):
    monkeypatch.setattr(requests, "fused_loop", lambda *_: None)
    x, before = fresh_mgr.zeros(MIB // 4, np.float32), fresh_mgr.stats()["bytes_in_use"]
    with fresh_mgr.capture() as sequence:
        for _ in range(300):
            x = (x + 3) * 1 - 2
    assert fresh_mgr.stats()["bytes_in_use"] - before < 10 * MIB
    sequence.eval()
    same(x, np.full(MIB // 4, 300))


def test_a_reduction_does_not_take_in_a_wide_stencil(mgr, unfused_mgr):
    def box(x):
        return sum(x[i : i + 8, j : j + 8] for i in range(4) for j in range(5)).sum()

    assert compare(mgr, unfused_mgr, box, floats(12, 13)) == 2


@pytest.mark.parametrize(("length", "steps"), [(16, 10_000), (MIB // 4, 100)])
def test_a_running_total_does_not_keep_its_chunks(fresh_mgr, length, steps):
    mgr, chunk = fresh_mgr, np.ones(length, np.float32)
    total, most = mgr.zeros(length, np.float32), 0
    for _ in range(steps):
        total = total + mgr.array(chunk)
        most = max(most, mgr.stats()["bytes_in_use"])
    same(total, chunk * steps)
    assert most < min(12 * MIB, 256 * 1024 + 40 * chunk.nbytes)


def test_pending_results_let_go_of_their_inputs_when_memory_runs_out():
    with kc.Manager(memory_limit=64 * MIB) as mgr:
        chunk = np.ones(4 * MIB, np.float32)
        total = mgr.zeros(chunk.shape, np.float32)
        for _ in range(8):
            total = total + mgr.array(chunk)
        assert float(total.min()) == float(total.max()) == 8


def test_no_kernel_grows_with_its_expression(mgr, monkeypatch):
    sines = []

    def build(manager, program, variant):
        sines.append(program.evaluate.source.count("kc_sin("))
        return map_planner.map_kernel(manager, program, variant)

    monkeypatch.setattr(requests, "map_kernel", build)
    x, expected = mgr.array(floats(8)), floats(8).astype(np.float64)
    for _ in range(200):
        x, expected = knp.sin(x), np.sin(expected)
    np.testing.assert_allclose(x.numpy(), expected, rtol=1e-4)
    assert 1 < max(sines) <= 12


def test_many_arrays_in_one_expression(mgr):
    hosts = floats(200, 16)
    rows = [mgr.array(host) for host in hosts]
    for _ in range(3):
        identical(sum(rows).numpy(), sum(hosts))


def test_a_kernel_that_fails_to_compile_runs_step_by_step(fresh_mgr, monkeypatch):
    def build(manager, program, variant):
        if "+" in program.name:
            raise kc.CompileError("too large for this driver")
        return map_planner.map_kernel(manager, program, variant)

    monkeypatch.setattr(requests, "map_kernel", build)
    x = fresh_mgr.array(floats(8))
    for _ in range(5):
        same(x * 2 + 1, floats(8) * 2 + 1)


def test_an_interrupted_compile_loses_nothing(fresh_mgr, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    y = fresh_mgr.array(floats(8)) * 2 + 1
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(requests, "map_kernel", interrupt)
        y.numpy()
    same(y, floats(8) * 2 + 1)


@pytest.mark.parametrize("sightings", [0, 2])
def test_a_write_by_another_thread_during_a_compile(fresh_mgr, monkeypatch, sightings):
    x, writers = fresh_mgr.array(floats(8)), []
    for _ in range(sightings):
        (x * 2 + 1).numpy()

    def build(*request):
        if not writers:
            writers.append(threading.Thread(target=x.fill, args=(0,)))
            writers[0].start()
            writers[0].join()
        return map_planner.map_kernel(*request)

    monkeypatch.setattr(requests, "map_kernel", build)
    same(x * 2 + 1, floats(8) * 2 + 1)
    same(x, np.zeros(8))


def test_a_manager_destroyed_during_a_compile(monkeypatch):
    mgr = kc.Manager()
    y = mgr.array(floats(8)) * 2 + 1

    def build(*request):
        kernel = map_planner.map_kernel(*request)
        mgr.destroy()
        return kernel

    monkeypatch.setattr(requests, "map_kernel", build)
    with raises(kc.Error, "destroyed"):
        y.numpy()


def test_a_capture_fuses_at_once_and_replays_on_new_values(fresh_mgr):
    x = fresh_mgr.array(floats(6, 8))
    with fresh_mgr.capture() as sequence:
        y = x * 3 + 1
    x[...] = 2
    assert growth(fresh_mgr, sequence.eval)[1] == 1
    same(y, np.full((6, 8), 7))


def test_a_capture_reads_another_threads_pending_result_after_it_is_dropped(mgr):
    x, made = mgr.array(floats(8)), []
    with mgr.capture() as sequence:
        thread = threading.Thread(target=lambda: made.append(x * 2))
        thread.start()
        thread.join()
        y = made.pop() + 1
    sequence.eval()
    same(y, floats(8) * 2 + 1)


def test_pending_results_do_not_keep_a_manager():
    gc.disable()
    try:
        mgr = kc.Manager()
        y, gone = mgr.array(floats(8)) * 2 + 1, weakref.ref(mgr)
        del mgr, y
        assert gone() is None
    finally:
        gc.enable()
