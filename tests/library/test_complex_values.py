"""The values of the complex elementwise functions: accuracy, branch cuts and special values."""

import numpy as np
import pytest
from isolation import WINDOWS
from library_support import computed, epsilon, narrowed

import kompute_c.numpy as knp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
inf, nan = np.inf, np.nan

EXACT = "negative positive conjugate rint isnan isinf isfinite logical_not iscomplex isreal"
INEXACT = (
    "absolute angle sign reciprocal sqrt exp exp2 log log2 log10 sin cos tan sinh cosh tanh "
    "arcsin arccos arctan arcsinh arccosh arctanh"
)
BINARY = (
    "add subtract multiply divide maximum minimum fmax fmin equal not_equal less less_equal "
    "greater greater_equal logical_xor"
)
REAL_ONLY = "floor ceil trunc fabs cbrt signbit deg2rad invert hypot arctan2 remainder divmod"
# The standard leaves the sign of a zero or an infinity beside NaN open for these.
OPEN_SIGNS = {"exp", "exp2", "sin", "cos", "tan", "sinh", "cosh", "tanh"}


@pytest.fixture(params=["c8", "c16"])
def dtype(request):
    return np.dtype(request.param)


def joined(real, imag, dtype):
    """Unlike real + 1j * imag, it keeps infinities and the signs of zeros."""
    values = np.empty(np.broadcast(real, imag).shape, dtype)
    values.real, values.imag = real, imag
    return values.ravel()


def grid(dtype, sizes=(0, 0.5, 1, 2, inf)):
    """Both sides of each branch cut, the branch points, and the special values."""
    parts = np.array([*sizes, *np.negative(np.array(sizes, float)), nan])
    return joined(parts[:, None], parts, dtype)


def spread(dtype, count=2000):
    """Of every size, and near the unit circle, the branch points and the overflow of exp."""
    rng, info = np.random.default_rng(0), np.finfo(computed(dtype))

    def sizes(least, most):
        return rng.choice([-1, 1], count) * 2.0 ** rng.uniform(least, most, count)

    circle = np.exp(1j * sizes(-2, 2)) * (1 + sizes(-20, -2))
    whole, top = (info.minexp + 1, info.maxexp - 0.1), (info.maxexp - 3, info.maxexp - 0.1)
    pairs = [
        *[(sizes(*ends), sizes(*ends)) for ends in [(-4, 4), (-30, 11), whole, top]],
        (circle.real, circle.imag),
        (1 + sizes(-40, -1), sizes(-80, 0)),
        (sizes(-80, 0), 1 + sizes(-40, -1)),
        (np.log(info.max) + sizes(-3, 2), sizes(-30, 3)),
    ]
    return np.concatenate([joined(*pair, computed(dtype)) for pair in pairs]).astype(dtype)


def assert_near(actual, exact, epsilons):
    """Relative to the magnitude, wherever that is far from overflow and underflow."""
    info = np.finfo(actual.dtype)
    size = np.abs(exact)
    fits = (size > info.tiny / info.eps) & (size < info.max / 2)
    assert fits.mean() > 0.3
    assert np.max(np.abs(actual - exact)[fits] / size[fits]) <= epsilons * info.eps


def assert_parts(actual, expected, signed=True):
    assert actual.dtype == computed(expected.dtype)
    for ours, theirs in (actual.real, expected.real), (actual.imag, expected.imag):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)
        matters = signed & ~np.isnan(theirs)
        np.testing.assert_array_equal(np.signbit(ours)[matters], np.signbit(theirs)[matters])


@pytest.mark.parametrize("name", EXACT.split())
def test_exact_functions(mgr, name, dtype):
    host = grid(dtype, (0, 0.5, 1.5, 2.7, inf))
    assert_parts(getattr(knp, name)(mgr.array(host)).numpy(), getattr(np, name)(host))


@pytest.mark.parametrize("name", INEXACT.split())
def test_inexact_functions(mgr, name, dtype):
    ours, theirs, host = getattr(knp, name), getattr(np, name), grid(dtype)
    if WINDOWS:
        # There numpy calls Microsoft's functions, whose special values are not the standard's.
        host = host[np.isfinite(host)]
    signed = np.isfinite(host) if name in OPEN_SIGNS else True
    expected = theirs(host)
    if name == "reciprocal":
        # Before 2.6, numpy's real part is NaN too.
        expected[host == 0] = complex(inf, nan)
    assert_parts(ours(mgr.array(host)).numpy(), expected, signed)
    host = spread(dtype)
    if name == "exp2":
        host = host[np.abs(host.imag) < 2]
    if dtype == np.clongdouble:
        pytest.skip("Windows has no long double wider than double, to be the reference")
    assert_near(ours(mgr.array(host)).numpy(), theirs(host.astype(np.clongdouble)), 8)


def test_expm1_and_log1p_are_accurate_near_zero(mgr, dtype):
    host = grid(dtype, (1e-20, 3e-10, 1e-6))
    host = host[np.isfinite(host)]
    z, array = host.astype(np.clongdouble), mgr.array(host)
    assert_near(knp.expm1(array).numpy(), z + z**2 / 2 + z**3 / 6, 8)
    assert_near(knp.log1p(array).numpy(), z - z**2 / 2 + z**3 / 3, 8)
    host = grid(dtype, (0, 0.5, 1, 3))
    host = host[np.isfinite(host)]
    for name in "expm1", "log1p":
        assert_parts(getattr(knp, name)(mgr.array(host)).numpy(), getattr(np, name)(host), False)


def test_expm1_has_the_special_values_of_the_standard(mgr, dtype):
    host = joined([inf, -inf, -inf, nan, inf, 1], [0, 1, inf, 0, nan, inf], dtype)
    expected = joined([inf, -1, -1, nan, inf, nan], [0, 0, 0, 0, nan, nan], dtype)
    assert_parts(knp.expm1(mgr.array(host)).numpy(), expected, False)


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_functions_on_special_values(mgr, name, dtype):
    values = grid(dtype, (0, 1, 2, inf))
    a, b = values[:, None], values
    actual = getattr(knp, name)(mgr.array(a), mgr.array(b)).numpy()
    assert_parts(actual, getattr(np, name)(a, b), name in ("add", "subtract", "divide"))


def test_division_is_accurate_at_every_size(mgr, dtype):
    a = spread(dtype)
    b = np.roll(a, 1)
    exact = a.astype(np.clongdouble) / b
    assert_near((mgr.array(a) / mgr.array(b)).numpy(), exact, 8)


def test_power(mgr, dtype):
    bases = np.array([0, 1, -1, 1j, 1 + 1j, -2 + 0.5j, complex(-2, -0.0), 0.3 - 0.9j], dtype)
    exponents = np.array([0, 1, 2, 3, 6, 64, 99, -1, -6, 0.5, -2.5, 1j, 1 - 2j, 100], dtype)
    actual = knp.power(mgr.array(bases[:, None]), mgr.array(exponents)).numpy()
    expected = narrowed(np.power(bases[:, None], exponents))
    np.testing.assert_allclose(actual, expected, rtol=1000 * epsilon(dtype))
    np.testing.assert_array_equal(actual[:5, :9], expected[:5, :9])
    for exponent in 2, 0.5:
        assert_parts((mgr.array(bases) ** exponent).numpy(), bases**exponent, False)


@pytest.mark.parametrize("name", REAL_ONLY.split())
def test_functions_of_real_numbers_refuse(mgr, name):
    function = getattr(knp, name)
    with pytest.raises(TypeError, match="not defined for dtype complex64"):
        function(*[mgr.zeros(2, "c8")] * function.nin)
