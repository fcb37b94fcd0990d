"""cumsum against numpy."""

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
from kompute_c._planners import scan


def exact(shape, dtype, seed=0):
    """Values whose sums do not depend on the order of adding."""
    if np.dtype(dtype).kind != "f":
        return sample(shape, dtype, seed)
    return np.asarray(np.random.default_rng(seed).integers(-3, 4, shape), dtype)


def check_guarded(mgr, host, axis, dtype=None):
    expected = np.cumsum(host, axis, dtype)
    out, check = guarded(mgr, expected.shape, expected.dtype)
    assert knp.cumsum(mgr.array(host), axis, dtype, out) is out
    assert_same(out, expected)
    check()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_has_numpys_result_type_and_wraps_around(mgr, dtype):
    for shape, axis in ((3, 512), 1), ((150, 3), 0), ((9, 7), 1):
        host = exact(shape, dtype)
        assert_computed(knp.cumsum(mgr.array(host), axis), np.cumsum(host, axis))


@given(data=st.data(), shape=shapes(), seed=seeds)
def test_any_view_along_any_axis(mgr, data, shape, seed):
    host = exact(shape, np.float32, seed)
    axis = data.draw(st.sampled_from([None, *range(-len(shape), len(shape))]))
    array = place(mgr, host, data.draw(layouts(len(shape))))
    assert_same(array.cumsum(axis), host.cumsum(axis))


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize(
    "length", [1, 31, 128, 129, 512, 513, 2049, 16384, 16385, 270_001, 530_000]
)
def test_rows_around_the_sizes_of_tiles_and_tree_nodes(mgr, dtype, length):
    check_guarded(mgr, exact((max(3, 5000 // length), length), dtype), 1)


@pytest.mark.parametrize("shape", [(2, 128, 5), (2, 129, 5), (3, 5001, 2), (1, 33, 1000)])
def test_columns_around_the_sizes_of_chunks(mgr, shape):
    check_guarded(mgr, exact(shape, np.float32), 1)


def test_more_tiles_than_one_grid_row(mgr):
    check_guarded(mgr, exact((66_001, 129), np.float32), 1)


def test_a_result_larger_than_one_binding(mgr):
    host = sample(2**24 + 4099, np.uint8)
    assert np.array_equal(knp.cumsum(mgr.array(host)).numpy(), np.cumsum(host))


@pytest.mark.parametrize(
    ("source", "wanted"), [("i1", "i1"), ("i2", "u4"), ("f4", "i8"), ("i8", "f4"), ("f4", "?")]
)
def test_elements_are_cast_to_dtype_before_they_are_added(mgr, source, wanted):
    host = (np.random.default_rng(1).standard_normal(100) * 30).astype(source)
    host[:3] = 0
    check_guarded(mgr, host, None, np.dtype(wanted))


def test_out_may_overlap_be_strided_or_have_another_dtype(mgr):
    host = exact(3000, np.float32)
    array = mgr.array(host)
    knp.cumsum(array[:-1], out=array[1:])
    assert_same(array[1:], np.cumsum(host[:-1]))
    knp.cumsum(mgr.array(host), out=array[::-1])
    assert_same(array, np.cumsum(host)[::-1])
    halves = host[:20] / 2
    for dtype in np.int64, np.float64:
        expected = np.cumsum(halves, out=np.empty(20, dtype))
        assert_same(knp.cumsum(halves, out=mgr.empty(20, dtype)), expected)


def test_infinity_and_nan_reach_only_later_sums(mgr):
    host = exact(20_000, np.float32)
    host[[700, 17_001]] = np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        check_guarded(mgr, host, 0)


@pytest.mark.parametrize("shape", [(2**21,), (2**19, 3)])
def test_float32_sums_stay_accurate_however_long(mgr, shape):
    host = np.random.default_rng(2).random(shape, np.float32)
    sums = knp.cumsum(mgr.array(host), 0).numpy()
    np.testing.assert_allclose(sums, np.cumsum(host, 0, np.float64), rtol=1e-6)


def test_float16_is_summed_in_float32(mgr):
    host = np.random.default_rng(3).random((9000, 2)).astype(np.float16)
    sums = knp.cumsum(mgr.array(host), 0).numpy()
    np.testing.assert_allclose(sums, np.cumsum(host, 0, np.float64), rtol=2**-10)


def test_sums_have_the_same_bits_whichever_tiles_were_postponed(mgr, replan):
    array = mgr.array(sample((2, 600_001), np.float32))
    first = knp.cumsum(array, 1).numpy()
    for spin_limit in 0, 1, 20:
        replan(scan, "_CPU_SPIN_LIMIT", spin_limit)
        replan(scan, "_GPU_SPIN_LIMIT", spin_limit)
        out = mgr.zeros(array.shape, np.float32)
        assert knp.cumsum(array, 1, out=out).numpy().tobytes() == first.tobytes()


def test_a_device_without_subgroup_operations(mgr, replan):
    replan(scan, "lanes_of", lambda manager: 1)
    check_guarded(mgr, exact((2, 70_001), np.float32), 1)


def test_a_capture_sums_the_values_of_each_replay(mgr):
    array = mgr.empty(40_000, np.float32)
    with mgr.capture() as sequence:
        sums = np.cumsum(array)
    for seed in range(3):
        array[...] = host = exact(40_000, np.float32, seed)
        sequence.eval()
        assert_same(sums, np.cumsum(host))


def test_cumulative_sum_can_start_at_zero(mgr):
    host = exact((4, 5), np.float32)
    assert_same(knp.cumulative_sum(mgr.array(host), axis=0), np.cumsum(host, 0))
    sums = knp.cumulative_sum(mgr.array(host), axis=-1, include_initial=True)
    assert_same(sums, np.pad(np.cumsum(host, 1), ((0, 0), (1, 0))))


def test_bad_arguments_are_named(mgr):
    array = mgr.array(exact((2, 3), np.float32))
    with pytest.raises(AxisError, match="axis 2"):
        knp.cumsum(array, 2)
    with pytest.raises(ValueError, match=r"shape \(6,\), got \(2, 3\)"):
        knp.cumsum(array, out=array)
    with pytest.raises(TypeError, match="out must be an Array"):
        knp.cumsum(array, out=np.empty(6))
    with pytest.raises(TypeError, match="complex dtype, got"):
        knp.cumsum(array, dtype="f4,f4")
    with pytest.raises(ValueError, match="expected an axis"):
        knp.cumulative_sum(array)
