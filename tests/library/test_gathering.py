"""`take`, `take_along_axis` and indexing by an array."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from library_support import (
    INTEGER_DTYPES,
    assert_same,
    guarded,
    layouts,
    place,
    sample,
    seeds,
    shapes,
)

import kompute_c.numpy as knp


@given(st.data(), shapes(1, 3, min_side=1), shapes(max_dims=2, max_side=4), seeds)
def test_take(mgr, data, shape, index_shape, seed):
    host = sample(shape, "i4", seed)
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    length = host.size if axis is None else shape[axis]
    indices = np.asarray(np.random.default_rng(seed).integers(-length, length, index_shape))
    a = place(mgr, host, data.draw(layouts(len(shape))))
    chosen = place(mgr, indices, data.draw(layouts(indices.ndim)))
    assert_same(knp.take(a, chosen, axis), np.take(host, indices, axis))


@pytest.mark.parametrize("dtype", ["?", "f2", "c16", "u1,i2"])
def test_take_rows_of_any_dtype_into_out(mgr, dtype):
    host, indices = sample((50, 7), dtype), np.arange(-50, 50).repeat(7)
    out, check = guarded(mgr, (700, 7), dtype)
    assert knp.take(mgr.array(host), indices, 0, out) is out
    assert_same(out, host[indices])
    check()


@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_modes_over_the_whole_range_of_indices(mgr, dtype):
    host, limits = sample(7, "i4"), np.iinfo(dtype)
    values = [limits.min, limits.max, 0, 6, 7, *sample(20, dtype).tolist()]
    a, indices = mgr.array(host), mgr.array(values, dtype)
    assert_same(knp.take(a, indices, mode="wrap"), host[[v % 7 for v in values]])
    assert_same(knp.take(a, indices, mode="clip"), host[[min(max(v, 0), 6) for v in values]])
    with pytest.raises(IndexError, match=f"index {limits.max} is out of bounds"):
        knp.take(a, indices)


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("bad", [5, -6, -(2**63), 2**32])
def test_an_index_out_of_range_raises_and_leaves_out_alone(mgr, bad, on_device):
    indices, before = np.zeros(5000, np.int64), sample((2, 5000), "i4")
    indices[-1] = bad
    out = mgr.array(before)
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds for axis 1 with size 5"):
        knp.take(mgr.zeros((2, 5), "i4"), mgr.array(indices) if on_device else indices, 1, out)
    assert_same(out, before)


@pytest.mark.parametrize(
    ("dtype", "marker"), [("f4", np.nan), ("i8", -1), ("u1", 255), ("?", True)]
)
def test_a_capture_marks_what_is_out_of_range(mgr, dtype, marker):
    host = sample(4, dtype, seed=3)
    a, indices = mgr.array(host), mgr.array([0, 1, 2])
    with mgr.capture() as sequence:
        result = knp.take(a, indices)
        with pytest.raises(IndexError):
            knp.take(a, [4])
    sequence.eval()
    assert_same(result, host[:3])
    indices[...] = [2**40, -1, -5]
    sequence.eval()
    assert_same(result, np.array([marker, host[-1], marker], dtype))


def test_misaligned_indices(mgr):
    records = np.array([(9, 2), (9, 0), (9, -2)], "u1,i8")
    assert_same(knp.take(mgr.array([5, 6, 7], "i4"), mgr.array(records)["f1"]), np.int32([7, 5, 6]))


def test_bad_and_empty_takes(mgr):
    a = mgr.array(sample((2, 3), "i4"))
    assert knp.take(a, [], 1).shape == (2, 0)
    with pytest.raises(IndexError, match="empty"):
        knp.take(a[:0], [0], 0, mode="wrap")
    with pytest.raises(TypeError, match="got float64"):
        knp.take(a, [1.0])
    with pytest.raises(ValueError, match="got 'fill'"):
        knp.take(a, [1], mode="fill")
    with pytest.raises(ValueError, match="2 dimensions, got 1"):
        knp.take_along_axis(a, [0], 0)
    with pytest.raises(IndexError, match="do not broadcast"):
        knp.take_along_axis(a, [[0, 0]], 0)


@pytest.mark.parametrize(
    ("shape", "index_shape", "axis"),
    [((5, 6), (5, 9), 1), ((5, 6), (2, 1), 0), ((1, 6, 3), (4, 2, 3), -2), ((5, 6), (8,), None)],
)
def test_take_along_axis(mgr, shape, index_shape, axis):
    host, indices = sample(shape, "i4"), np.random.default_rng(0).integers(-5, 5, index_shape)
    result = knp.take_along_axis(mgr.array(host), mgr.array(indices), axis)
    assert_same(result, np.take_along_axis(host, indices, axis))


@pytest.mark.parametrize(
    "key",
    [
        [2, 0, -1],
        [],
        np.array(1),
        np.s_[1:, np.array([[3, 0], [1, 1]])],
        np.s_[..., [4, 0]],
        np.s_[:, 1, [4, 0]],
        np.s_[1, :, [4, 0]],
        np.s_[:, 1, ..., [4, 0]],
        np.s_[None, [1, 0], None, 2],
    ],
    ids=str,
)
def test_indexing_by_one_array(mgr, key):
    host = sample((3, 4, 5), "i4")
    assert_same(mgr.array(host)[key], host[key])
