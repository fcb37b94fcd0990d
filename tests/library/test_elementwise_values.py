"""What each function gives, for every dtype, at awkward values and across the whole range.

Many functions share one fused kernel here, because each new pipeline is slow on a CPU device.
"""

import numpy as np
import pytest
from library_support import (
    DTYPES,
    FLOAT_DTYPES,
    INTEGER_DTYPES,
    assert_computed,
    assert_same,
    computed,
    epsilon,
    narrowed,
    sample,
)

import kompute_c as kc
import kompute_c.numpy as knp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COMPARISONS = "equal not_equal less less_equal greater greater_equal"
EXACT = {
    "biuf": f"add multiply maximum minimum fmax fmin absolute isnan isinf isfinite signbit"
    f" logical_and logical_or logical_xor logical_not {COMPARISONS}",
    "iuf": "subtract floor_divide remainder fmod positive negative sign square conjugate",
    "biu": "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift",
    "f": "floor ceil trunc rint fabs copysign nextafter",
}
# The manual's tolerances, in units in the last place.
ULPS = {
    "divide reciprocal sqrt": 1,
    "exp exp2 log log2 log10 log1p cbrt hypot power sin cos deg2rad rad2deg": 2,
    "expm1 sinh cosh tanh arcsinh arccosh arctanh tan arcsin arccos arctan arctan2": 4,
}
# Either zero is right for these, and numpy's choice depends on the processor.
ANY_ZERO = {"maximum", "minimum", "fmax", "fmin"}


def without_subnormals(values):
    return np.where(abs(values) < np.finfo(values.dtype).tiny, 0, values).astype(values.dtype)


def landmarks(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        large = [1 / info.eps + 1, info.max, np.log(info.max) + 0.5, np.inf]
        sizes = [
            0,
            info.tiny,
            info.eps,
            0.1,
            0.5,
            1 - info.epsneg,
            1,
            1.5,
            2,
            2.5,
            3,
            7,
            21,
            *large,
        ]
        return np.array([*sizes, *np.negative(sizes), np.nan], dtype)
    info = np.iinfo(dtype)
    near = [0, 1, 2, 3, 7, 31, 32, 63, 64, info.bits - 1, info.bits, info.max - 1, info.max]
    return np.array(near + [-1, -2, -7, info.min + 1, info.min] * (dtype.kind == "i"), dtype)


def spread(dtype, seed, count=3000):
    """Values of every magnitude, and as many again of ordinary sizes."""
    if dtype.kind != "f":
        values = sample(count, dtype, seed)
        return values if dtype.kind == "b" else values >> (sample(count, dtype, seed + 9) & 63)
    anything = sample(count, f"u{dtype.itemsize}", seed).view(dtype)
    ordinary = [sample(count, dtype, seed + scale) * scale for scale in (1, 30)]
    values = np.concatenate([np.where(np.isnan(anything), 1, anything), *ordinary])
    return values if dtype == np.float16 else without_subnormals(values)


def pairs(dtype):
    if dtype.kind == "f" and computed(dtype) != dtype:
        # Others would be rounded before the function sees them.
        return [side.astype(dtype) for side in pairs(computed(dtype))]
    grid = np.meshgrid(landmarks(dtype), landmarks(dtype))
    return [np.concatenate([side.ravel(), spread(dtype, seed)]) for seed, side in enumerate(grid)]


def evaluate(mgr, names, x, y):
    """{name: the device's result}, from as few kernels as the push constants allow."""
    operands, results = (mgr.array(x), mgr.array(y)), {}
    for start in range(0, len(names), 12):
        some = names[start : start + 12]
        fused = kc.fuse(lambda *xy, some=some: [call(knp, name, *xy) for name in some])
        results |= zip(some, [result.numpy() for result in fused(*operands)], strict=True)
    return results


def call(module, name, x, y):
    return getattr(module, name)(*(x, y)[: getattr(np, name).nin])


def assert_none(wrong, name, x, y, actual, expected):
    rows = list(zip(x[wrong], y[wrong], actual[wrong], expected[wrong], strict=True))
    assert not rows, f"{name}: {len(rows)} wrong; (x, y, got, expected) = {rows[:4]}"


def differs(actual, expected, signed_zeros=True):
    if expected.dtype.kind != "f":
        return actual != expected
    same = (actual == expected) & (
        (np.signbit(actual) == np.signbit(expected)) | (not signed_zeros)
    )
    flushed = (actual == 0) & (abs(expected) <= np.finfo(expected.dtype).tiny)
    flushed &= (expected != 0) & (expected.dtype != np.float16)
    return ~(same | flushed | (np.isnan(actual) & np.isnan(expected)))


def ulps(actual, exact):
    """The error of `actual`; 0 where it equals the rounded value, and inf for a wrong special."""
    rounded, info = exact.astype(actual.dtype), np.finfo(actual.dtype)
    unit = np.spacing(np.minimum(abs(rounded), info.max / 2)).astype(exact.dtype)
    error = np.nan_to_num(abs(actual - exact) / unit, nan=np.inf)
    return np.where(differs(actual, rounded), np.where(exact == 0, np.inf, error), 0)


def precisely(values):
    wide = np.longdouble if values.dtype == np.float64 else np.float64
    if np.finfo(wide).eps >= np.finfo(values.dtype).eps:
        pytest.skip("needs a long double wider than float64")
    return values.astype(wide)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_exact_functions_equal_numpy(mgr, dtype):
    names = [name for kinds in EXACT if dtype.kind in kinds for name in EXACT[kinds].split()]
    x, y = pairs(dtype)
    for name, actual in evaluate(mgr, names, x, y).items():
        # Integers are exact until the result is narrowed.
        operands = map(narrowed, (x, y)) if dtype.kind == "f" else (x, y)
        expected = call(np, name, *operands)
        if name == "nextafter":
            expected = np.where(x == y, y, expected)  # as C has it; numpy's float16 gives x
        expected = narrowed(expected)
        assert actual.dtype == expected.dtype, name
        assert_none(differs(actual, expected, name not in ANY_ZERO), name, x, y, actual, expected)


@pytest.mark.parametrize("dtype", FLOAT_DTYPES, ids=str)
@pytest.mark.parametrize("group", ULPS)
def test_rounded_functions_are_within_their_tolerance(mgr, dtype, group):
    x, y = pairs(dtype)
    limit = 1 if dtype == np.float16 else ULPS[group]
    for name, actual in evaluate(mgr, group.split(), x, y).items():
        exact = call(np, name, precisely(x), precisely(y))
        assert actual.dtype == computed(dtype)
        assert_none(ulps(actual, exact) > limit, name, x, y, actual, exact)


@pytest.mark.parametrize("dtype", FLOAT_DTYPES[1:], ids=str)
def test_hard_arguments(mgr, dtype):
    """Multiples of pi/2, bases near 1 with huge exponents, and results that should be exact."""
    info, rng = np.finfo(dtype), np.random.default_rng(5)
    turns = np.concatenate([np.arange(1, 2000), np.rint(10 ** rng.uniform(3, 15, 2000))])
    angles = np.append(turns * (np.pi / 2), 6381956970095103 * 2.0**797).astype(dtype)
    for name, actual in evaluate(mgr, ["sin", "cos"], angles, angles).items():
        exact = getattr(np, name)(precisely(angles))
        assert_none(ulps(actual, exact) > 2, name, angles, angles, actual, exact)

    near_one = 1 + rng.uniform(-0.5, 0.5, 4000) * 10 ** rng.uniform(-5, 0, 4000)
    # The logarithm's series is least accurate at the ends of its range.
    near_ends = 2 ** rng.choice([-0.5, 0.5], 4000) * rng.uniform(0.97, 1.03, 4000)
    bases = np.concatenate([near_one, near_ends]).astype(dtype)
    exponents = (rng.uniform(-0.95, 0.95, 8000) * np.log(info.max) / np.log(bases)).astype(dtype)
    actual = knp.power(mgr.array(bases), mgr.array(exponents)).numpy()
    exact = precisely(bases) ** precisely(exponents)
    assert_none(ulps(actual, exact) > 2, "power", bases, exponents, actual, exact)

    bases, exponents = (side.ravel() for side in np.meshgrid(np.arange(-15, 16), np.arange(7)))
    powers = knp.power(mgr.array(bases, dtype), mgr.array(exponents, dtype))
    assert_same(powers, (bases**exponents).astype(dtype))
    steps = np.arange(11)
    assert_same(knp.log10(mgr.array(10**steps, dtype)), steps.astype(dtype))
    whole = np.arange(1, 4000).astype(dtype)
    assert_same(mgr.array(whole * whole[::-1]) / mgr.array(whole), whole[::-1])
    assert_same(knp.sqrt(mgr.array(whole * whole)), whole)


@pytest.mark.parametrize("dtype", FLOAT_DTYPES[1:], ids=str)
def test_logaddexp_is_accurate_beside_its_larger_term(mgr, dtype):
    x, y = pairs(dtype)
    actual = knp.logaddexp(mgr.array(x), mgr.array(y)).numpy()
    exact = np.logaddexp(precisely(x), precisely(y))
    close = abs(actual - exact) <= 2 * epsilon(dtype) * np.maximum(abs(exact), 1)
    assert_none(
        ~close & differs(actual, exact.astype(computed(dtype))), "logaddexp", x, y, actual, exact
    )


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
def test_integer_powers_wrap_and_reciprocals_truncate(mgr, dtype):
    x, y = pairs(dtype)
    y &= np.iinfo(dtype).max
    results = evaluate(mgr, ["power", "reciprocal", "floor", "ceil", "trunc"], x, y)
    np.testing.assert_array_equal(results.pop("power"), narrowed(x**y), strict=True)
    np.testing.assert_array_equal(
        results.pop("reciprocal")[x != 0], narrowed(np.reciprocal(x[x != 0]))
    )
    for rounded in results.values():
        np.testing.assert_array_equal(rounded, narrowed(x), strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_casts_equal_numpy(mgr, dtype):
    values = np.concatenate([landmarks(dtype), spread(dtype, 3)])
    if dtype == np.float64:
        # Just above a tie between two float16 values, which rounding twice would miss.
        values = np.append(values, [1 + 2.0**-11 + 2.0**-40, 2.0**-25 + 2.0**-60])
    results = kc.fuse(lambda x: [x.astype(target) for target in DTYPES])(mgr.array(values))
    for target, result in zip(DTYPES, results, strict=True):
        actual, expected = result.numpy(), values.astype(target)
        wrong = differs(actual, expected)
        if dtype.kind == "f" and target.kind in "iu":
            # numpy's own result for a value out of range depends on the processor.
            info, whole = np.iinfo(target), np.trunc(values.astype(np.float64))
            wrong &= (whole >= info.min) & (whole < float(info.max + 1))
        assert actual.dtype == target
        assert_none(wrong, f"to {target}", values, values, actual, expected)


def test_signed_and_unsigned_64_bit_integers_compare_exactly(mgr):
    signed = np.array([-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1], np.int64)
    unsigned = np.array([0, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1], np.uint64)[:, None]
    for x, y in ((signed, unsigned), (unsigned, signed)):
        for name, actual in evaluate(mgr, COMPARISONS.split(), x, y).items():
            expected = getattr(np, name)(x.astype(object), y.astype(object))
            np.testing.assert_array_equal(actual, expected, name)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4"])
def test_round_to_decimals(mgr, dtype):
    values = (sample(500, "f8") * 50).astype(dtype)
    values[:4] = np.array([0.5, 1.5, 25, 35]).astype(dtype)
    results = kc.fuse(lambda x: [knp.round(x, places) for places in (0, 2, -1)])(mgr.array(values))
    for places, result in zip((0, 2, -1), results, strict=True):
        assert_computed(result, np.round(values, places))
