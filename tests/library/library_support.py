"""Strategies and checks that the library's tests share."""

import math

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import kompute_c as kc

INTEGER_DTYPES = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOAT_DTYPES = [np.dtype(f"f{size}") for size in (2, 4, 8)]
DTYPES = [np.dtype(bool), *INTEGER_DTYPES, *FLOAT_DTYPES]

# A multiple of every vector width, so that guarded views take the aligned paths too.
_GUARD_BYTES = 256

# Not the library's own table, so that a mistake in that one shows.
_NARROWER = {
    "float64": ("float32", "shaderFloat64"),
    "complex128": ("complex64", "shaderFloat64"),
    "int64": ("int32", "shaderInt64"),
    "uint64": ("uint32", "shaderInt64"),
}

seeds = st.integers(0, 2**32 - 1)


def shapes(min_dims=0, max_dims=4, min_side=0, max_side=6):
    return hnp.array_shapes(
        min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side
    )


def sample(shape, dtype, seed=0):
    """Seeded host values: integers over their whole range, normal floats, else random bytes."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "f":
        return np.asarray(rng.standard_normal(shape), dtype)
    count = int(np.prod(shape))
    return np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).reshape(shape).copy()


@st.composite
def layouts(draw, ndim):
    """(order of the axes in memory, step along each axis, leading elements), for `place`."""
    order = draw(st.permutations(range(ndim)))
    steps = draw(st.tuples(*[st.sampled_from([1, 1, 1, -1, 2, -3])] * ndim))
    return tuple(order), steps, draw(st.integers(0, 3))


def place(mgr, host, layout):
    """An Array equal to `host` with the strides of `layout`, built without any library kernel."""
    order, steps, lead = layout
    if host.size == 0:
        return mgr.array(host)
    strides, span, offset = [0] * host.ndim, host.itemsize, lead * host.itemsize
    for axis in reversed(order):
        strides[axis] = span * steps[axis]
        offset += max(0, -strides[axis] * (host.shape[axis] - 1))
        span *= host.shape[axis] * abs(steps[axis])
    backing = sample(lead * host.itemsize + span, np.uint8)
    np.ndarray(host.shape, host.dtype, backing, offset, strides)[...] = host
    return mgr.array(backing)._view(host.shape, strides, offset, host.dtype)


def guarded(mgr, shape, dtype):
    """(view, check): a contiguous Array between guard bytes, and a check that they are intact."""
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    before = sample(nbytes + 2 * _GUARD_BYTES, np.uint8, seed=nbytes)
    backing = mgr.array(before)

    def check():
        after = backing.numpy()
        for name, guard in (("below", np.s_[:_GUARD_BYTES]), ("above", np.s_[-_GUARD_BYTES:])):
            np.testing.assert_array_equal(after[guard], before[guard], f"wrote {name} the array")

    return backing._view(shape, None, _GUARD_BYTES, dtype), check


def assert_same(array, expected):
    """`array` has the shape, dtype and values of `expected`; NaN equals NaN."""
    actual, expected = array.numpy(), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "biuf":
        np.testing.assert_array_equal(actual, expected)
    else:
        assert actual.tobytes() == expected.tobytes()


def computed(dtype):
    """What arithmetic gives on the default device, where numpy's gives `dtype`."""
    dtype = np.dtype(dtype)
    narrower, feature = _NARROWER.get(dtype.name, (None, None))
    is_lacking = feature and feature not in kc.default_manager()._properties["features"]
    return np.dtype(narrower) if is_lacking else dtype


def narrowed(values):
    """In the dtype that the device computes in: floats are rounded, and integers wrap."""
    dtype = computed(values.dtype)
    return values if dtype == values.dtype else values.astype(dtype)


def epsilon(dtype):
    return float(np.finfo(computed(dtype)).eps)


def assert_computed(array, expected):
    """As `assert_same`, for a result of arithmetic. Only narrowed floats may be a little off."""
    expected = np.asarray(expected)
    dtype = computed(expected.dtype)
    if dtype == expected.dtype or dtype.kind in "iu":
        assert_same(array, narrowed(expected))
        return
    assert (array.shape, array.dtype) == (expected.shape, dtype)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(array.numpy(), expected, rtol=0, atol=4 * epsilon(dtype) * scale)
