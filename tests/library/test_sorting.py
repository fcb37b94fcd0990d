"""sort and argsort against numpy's stable sort."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from library_support import (
    DTYPES,
    assert_computed,
    assert_same,
    guarded,
    layouts,
    place,
    sample,
    seeds,
    shapes,
)
from numpy.exceptions import AxisError

import kompute_c.numpy as knp
from kompute_c._core import run_plan
from kompute_c._planners import sort


def awkward(shape, dtype, seed=0):
    """Random bit patterns, half of them replaced by repeats of the dtype's edge values."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return sample(shape, dtype, seed)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = np.array([0, info.smallest_subnormal, 1, info.max, np.inf, np.nan], dtype)
        edges = np.concatenate([edges, -edges])
    else:
        edges = np.array([np.iinfo(dtype).min, 0, 1, np.iinfo(dtype).max], dtype)
    rng = np.random.default_rng(seed)
    patterns = sample(shape, f"u{dtype.itemsize}", seed).view(dtype)
    return np.where(rng.random(shape) < 0.5, patterns, rng.choice(edges, shape))


def assert_sorted(array, host, axis=-1):
    """Bit for bit, so the order of zeros and of NaNs counts."""
    expected = np.sort(host, axis, kind="stable")
    assert array.dtype == expected.dtype
    bits = f"u{host.itemsize}"
    assert_same(array.view(bits), expected.view(bits))


def check_guarded(mgr, host):
    for indexed in False, True:
        result, check = guarded(mgr, host.shape, np.int64 if indexed else host.dtype)
        run_plan(sort.plan_sort, (mgr.array(host), result), (indexed,))
        if indexed:
            assert_same(result, np.argsort(host, kind="stable"))
        else:
            assert_sorted(result, host)
        check()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_short_rows_of_every_dtype(mgr, dtype):
    check_guarded(mgr, awkward((11, 300), dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_long_rows_of_every_dtype(gpu_mgr, dtype):
    check_guarded(gpu_mgr, awkward((2, 9001), dtype))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.uint32, np.int64])
def test_long_rows_of_every_width(mgr, dtype):
    host = awkward((2, 9001), dtype)
    assert_sorted(knp.sort(mgr.array(host)), host)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_long_argsort_in_one_pass_and_in_eight(mgr, dtype):
    check_guarded(mgr, awkward((2, 9001), dtype))


@pytest.mark.parametrize("length", [1, 2, 3, 33, 513, 1024, 1025, 2048, 3584, 7169, 70_001])
def test_rows_around_the_sizes_of_tiles(mgr, length):
    check_guarded(mgr, awkward((max(2, 3000 // length), length), np.float32))


@given(data=st.data(), shape=shapes(min_dims=1), seed=seeds)
def test_any_view_along_any_axis(mgr, data, shape, seed):
    host = awkward(shape, np.float32, seed)
    axis = data.draw(st.sampled_from([None, *range(-len(shape), len(shape))]))
    array = place(mgr, host, data.draw(layouts(len(shape))))
    assert_sorted(np.sort(array, axis), host, axis)
    assert_computed(array.argsort(axis), host.argsort(axis, kind="stable"))
    assert array.numpy().tobytes() == host.tobytes()


def test_ordered_reversed_and_equal_rows(mgr):
    ramp = np.arange(10_000, dtype=np.float32)
    check_guarded(mgr, np.stack([ramp, -ramp, ramp // 5000, ramp * np.nan]))


def test_more_groups_than_one_grid_row(gpu_mgr):
    host = sample((66_001, 1025), np.uint8)
    for rows in host, host[:, :1000]:
        assert np.array_equal(knp.sort(gpu_mgr.array(rows)).numpy(), np.sort(rows, kind="stable"))


def test_an_order_larger_than_one_binding(gpu_mgr):
    host = sample(2**24 + 4099, np.uint8)
    assert np.array_equal(knp.argsort(gpu_mgr.array(host)).numpy(), np.argsort(host, kind="stable"))


@pytest.mark.parametrize("few_tiles", [1, 2**20], ids=["scanned", "added"])
def test_both_ways_of_summing_the_tallies(mgr, replan, few_tiles):
    replan(sort, "_FEW_TILES", few_tiles)
    check_guarded(mgr, awkward((2, 70_001), np.int16))


def test_a_device_without_subgroup_operations(mgr, replan):
    replan(sort, "lanes_of", lambda manager: 1)
    host = awkward(3001, np.int16)
    assert_computed(knp.argsort(mgr.array(host)), np.argsort(host, kind="stable"))


def test_a_capture_sorts_the_values_of_each_replay(mgr):
    array = mgr.empty(9001, np.float32)
    with mgr.capture() as sequence:
        array.sort()
    for seed in range(3):
        array[...] = host = awkward(9001, np.float32, seed)
        sequence.eval()
        assert_sorted(array, host)


def test_a_scalar_is_treated_as_in_numpy(mgr):
    scalar = mgr.array(np.float32(2))
    assert_computed(knp.argsort(scalar), [0])
    assert_same(knp.sort(scalar, None), np.float32([2]))
    with pytest.raises(AxisError):
        knp.sort(scalar)


@pytest.mark.parametrize("function", [knp.sort, knp.argsort])
def test_bad_arguments_are_named(mgr, function):
    array = mgr.array(np.float32([3, 1, 2]))
    with pytest.raises(AxisError, match="axis 1"):
        function(array, 1)
    with pytest.raises(ValueError, match="got 'bubble'"):
        function(array, kind="bubble")
    with pytest.raises(TypeError, match="kind must be a str"):
        function(array, kind=3)
    with pytest.raises(ValueError, match="kind and stable"):
        function(array, kind="stable", stable=True)
    assert function(array, kind="merge").tolist() == function(array).tolist()
    with pytest.raises(TypeError, match="order='x'"):
        function(array, order="x")
    with pytest.raises(TypeError, match="complex dtype, got"):
        function(mgr.zeros(2, "f4,f4"))
    with pytest.raises(ValueError, match="at most 2147483648 elements"):
        function(knp.broadcast_to(array[0], 2**31 + 1))


@pytest.mark.parametrize("dtype", ["bool", "u1", "i4", "i8", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("axis", [0, 1])
def test_descending_is_stable_too_and_leaves_nan_last(mgr, axis, dtype):
    host = awkward((9, 140), "f4").view(dtype) if dtype == "c8" else awkward((9, 70), dtype)
    order = np.argsort(-host if host.dtype.kind in "fc" else ~host, axis, kind="stable")
    a = mgr.array(host)
    assert_same(knp.sort(a, axis, descending=True), np.take_along_axis(host, order, axis))
    assert_computed(knp.argsort(a, axis, descending=True), order)
    assert knp.sort(a[:0, :0], axis, descending=True).shape == (0, 0)


@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize(("axis", "k"), [(-1, 3), (0, 4), (1, 0), (None, 11)])
def test_top_k_is_the_start_of_a_sort(mgr, axis, k, mode):
    host = awkward((4, 5, 9), "f4")
    order = np.argsort(-host if mode == "largest" else host, axis, kind="stable")
    order = order.take(range(k), axis)
    values, indices = knp.top_k(mgr.array(host), k, axis=axis, mode=mode)
    assert_same(values, np.take_along_axis(host, order, axis))
    assert_computed(indices, order)


def test_a_partition_can_descend(mgr):
    a = mgr.array(np.float32([3, np.nan, 1, 5]))
    assert knp.partition(a, 1, descending=True)[1] == 3
    assert knp.argpartition(a, 2, descending=True)[2] == 2


@pytest.mark.parametrize(
    ("k", "mode", "cause"),
    [(-1, "largest", "from 0 to 3, got -1"), (4, "largest", "got 4"), (1, "first", "'first'")],
)
def test_top_k_refuses(mgr, k, mode, cause):
    with pytest.raises(ValueError, match=cause):
        knp.top_k(mgr.zeros(3), k, mode=mode)
