"""The rarer elementwise functions, and the comparisons of whole arrays."""

import itertools

import numpy as np
import pytest
from expression_checks import assert_agrees, assert_both_raise, needs_numpy_2_1
from library_support import (
    DTYPES,
    FLOAT_DTYPES,
    assert_computed,
    assert_same,
    computed,
    epsilon,
    sample,
)

import kompute_c as kc
import kompute_c.numpy as knp

pytestmark = [needs_numpy_2_1, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

UNARY = ["bitwise_count", "frexp", "modf", "spacing", "isposinf", "isneginf", "sinc", "i0"]
BINARY = ["float_power", "ldexp", "gcd", "lcm", "heaviside", "logaddexp2", "isclose"]
HOSTS = {
    "x": np.float32([0, -0.0, 1, -2.5, 1e30, np.inf, -np.inf, np.nan]),
    "y": np.float32([1e-9, 0.5, 1.000001, -2.6, 1e30, np.inf, np.inf, np.nan]),
    "k": np.int32([[12, -18, 0], [-(2**31), 6, 35]]),
    "u": np.uint8([1, 2, 255]),
}


def dtypes_given(function, operands, convert=np.dtype):
    try:
        results = function(*operands)
    except TypeError:
        return TypeError
    return [convert(one.dtype) for one in (results if isinstance(results, tuple) else [results])]


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_result_types_are_numpys(mgr, name):
    """Arrays are empty, so that no pipeline is built."""
    kinds = [np.empty(0, dtype) for dtype in DTYPES] + [3, 1.5] * (name in BINARY)
    for case in itertools.product(kinds, repeat=1 + (name in BINARY)):
        if any(isinstance(one, np.ndarray) for one in case):
            ours = dtypes_given(getattr(knp, name), case)
            assert ours == dtypes_given(getattr(np, name), case, computed), case


@pytest.mark.parametrize("dtype", FLOAT_DTYPES, ids=str)
def test_parts_of_floats_are_exact(mgr, dtype):
    stored, dtype = dtype, computed(dtype)
    info, bits = np.finfo(dtype), sample(4000, f"u{dtype.itemsize}")
    marks = [0, 1, 2, 2.5, info.tiny, info.smallest_subnormal, info.max, np.inf, np.nan]
    x = np.concatenate([np.array([*marks, *np.negative(marks)], dtype), bits.view(dtype)])
    doublings = np.random.default_rng(0).integers(-2 * info.maxexp, 2 * info.maxexp, x.size)
    doublings[1:3] = 2**40, -(2**40)

    def parts(x, doublings):
        return *np.frexp(x), np.spacing(x), np.ldexp(x, doublings), *np.modf(x)

    results = kc.fuse(parts)(mgr.array(x.astype(stored)), mgr.array(doublings))
    references = parts(x, doublings)
    # C leaves these exponents open, and Windows gives -1.
    references[1][~np.isfinite(x)] = 0
    for place, (result, expected) in enumerate(zip(results, references, strict=True)):
        # frexp and spacing work on the bits, but the others may flush subnormal results.
        kept = ~np.isnan(expected) & ((place < 3) | (abs(expected) >= info.tiny) | (expected == 0))
        assert result.numpy()[kept].tobytes() == expected[kept].tobytes(), place
        np.testing.assert_array_equal(np.isnan(result.numpy()), np.isnan(expected))


@pytest.mark.parametrize("dtype", ["i1", "i4", "i8", "u8"])
def test_integer_functions_are_exact(mgr, dtype):
    info = np.iinfo(dtype)
    marks = np.array([0, 1, 6, info.max, info.min, info.min + 1], dtype)
    grids = enumerate(np.meshgrid(marks, marks))
    x, y = [np.append(grid, sample(500, dtype, seed) // 6 * 6) for seed, grid in grids]

    def functions(x, y):
        return np.gcd(x, y), np.lcm(x, y), np.bitwise_count(x)

    results = kc.fuse(functions)(mgr.array(x), mgr.array(y))
    for result, expected in zip(results, functions(x, y), strict=True):
        # A fused result that ends in a cast keeps its 64 bits.
        compare = assert_same if result.dtype == expected.dtype else assert_computed
        compare(result, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_i0_on_both_sides_of_its_switch(mgr, dtype):
    largest = 91 if computed(dtype) == np.float32 else 709
    x = np.append(np.linspace(-30, 30, 601), largest).astype(computed(dtype)).astype(dtype)
    np.testing.assert_allclose(
        knp.i0(x).numpy(), np.i0(x.astype(np.float64)), rtol=20 * epsilon(dtype)
    )


@pytest.mark.parametrize(
    "expression",
    [
        "np.heaviside(x, y)",
        "np.float_power(k[0], -2)",
        "np.logaddexp2(x[:4], y[:4]), np.logaddexp2(x[4:], y[4:])",
        "np.logaddexp2.reduce(y[:4])",
        "np.gcd.reduce(k, axis=None)",
        "np.fix(x[:4]), np.isposinf(x), np.isneginf(x)",
        "np.sinc(y[:4]), np.sinc(x[:4])",
        "np.nan_to_num(x) == np.finfo(x.dtype).min, np.nan_to_num(k)",
        "np.nan_to_num(x[5:], False, 1, 2, 3), x[5:]",
        "np.isclose(x, y), np.isclose(x, y, 0.1, 0, equal_nan=True)",
        "np.isclose(u, 2, atol=1)",
        "np.allclose(x[:1], y[:1]), np.allclose(x, y), np.allclose(x[:0], 1)",
        "np.array_equal(x, x), np.array_equal(x, x, equal_nan=True), np.array_equal(k, k[0])",
        "np.array_equal(u, [[1], [2, 3]]), np.array_equal(u[0], None), np.array_equal(u[0], 'a')",
        "np.array_equiv(u, u[None]), np.array_equiv(u, u[:2]), np.array_equiv(u, u[:1])",
    ],
)
def test_values_are_numpys(mgr, expression):
    assert_agrees(mgr, expression, HOSTS)


@pytest.mark.parametrize(
    ("expression", "error", "words"),
    [
        ("np.float_power(x, 2, dtype='f4')", TypeError, "double precision"),
        ("np.bitwise_count(k, dtype='i4')", TypeError, "gives uint8"),
        ("np.ldexp(x, y)", TypeError, "exponents"),
        ("np.nan_to_num(x, nan=y[:, None])", ValueError, "broadcast"),
    ],
)
def test_bad_arguments(mgr, expression, error, words):
    assert_both_raise(mgr, expression, HOSTS, error, words)
