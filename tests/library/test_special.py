"""kompute_c.special against scipy."""

import math
import pickle

import numpy as np
import pytest
from library_support import DTYPES, assert_same, computed

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c import special

scipy_special = pytest.importorskip("scipy.special")

# The bound in ULP that the manual gives, and ranges that cover each of the function's methods.
FUNCTIONS = {
    "erf": (3, [(-1.5, 1.5), (-7, 7)]),
    "erfc": (5, [(-1, 1), (-7, 10), (0, 27)]),
    "erfinv": (5, [(-1, 1), (0.98, 1)]),
    "expit": (4, [(-3, 3), (-90, 40), (-710, 0)]),
    "gammaln": (5, [(0, 3), (0, 12), (-20, 0), (0, 1e30)]),
    "logit": (4, [(0, 1), (0.49, 0.51)]),
    "ndtr": (5, [(-1, 1), (-14, 9), (-38, 0)]),
}


def arguments(name, dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    small = np.geomspace(float(info.tiny) * 4, 1, 500)
    near_one = 1 - np.geomspace(float(info.epsneg), 1, 500)
    ranges = [rng.uniform(*ends, 3000) for ends in FUNCTIONS[name][1]]
    edges = [0, 0.25, 0.5, 1, 2, 3, 8, 1 + info.eps, 1e10, info.max, np.inf, np.nan]
    positive = np.concatenate([small, near_one, edges])
    return np.concatenate([*ranges, positive, -positive]).astype(dtype)


def reference(name, x):
    """The values in float64, and the error in its ULP that they may have themselves."""
    exact = getattr(scipy_special, name)(x)
    if name == "erfc":
        return np.vectorize(math.erfc)(x), 3
    if name == "ndtr":
        # scipy rounds x / sqrt(2), and then its square.
        return exact, 6 + 3 * np.clip(x, -40, 0) ** 2
    if name == "logit":
        return np.where(abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), exact), 3
    return exact, 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_values(mgr, name, dtype):
    stored, dtype = dtype, computed(dtype)
    x, info = arguments(name, dtype), np.finfo(dtype)
    got = getattr(special, name)(mgr.array(x.astype(stored))).numpy()
    with np.errstate(all="ignore"):
        exact, slack = reference(name, x.astype(np.float64))
        rounded, scale = exact.astype(dtype), abs(exact)
        if name == "gammaln":
            # Its zeros below 0 are differences of larger terms. In scipy, so are those above.
            larger = np.maximum(abs(scipy_special.gammaln(abs(x))), 1)
            scale = np.where((x < 0) | (dtype == np.float64), np.maximum(scale, larger), scale)
        bound = FUNCTIONS[name][0] + slack * (dtype == np.float64)
        # Subnormal results may be flushed.
        allowed = np.where(scale < info.tiny, info.tiny, bound * np.spacing(scale.astype(dtype)))
        wrong = np.isfinite(rounded) & ~(abs(got - exact) <= allowed)
    assert got.dtype == dtype
    assert not wrong.any(), (x[wrong], got[wrong], exact[wrong])
    np.testing.assert_array_equal(got[~np.isfinite(rounded)], rounded[~np.isfinite(rounded)])


def test_exact_values(mgr):
    for name, x, expected in [
        ("erf", [0.0, -0.0, np.inf, -np.inf], [0.0, -0.0, 1, -1]),
        ("erfc", [0, np.inf, -np.inf], [1, 0, 2]),
        ("expit", [0, np.inf, -np.inf], [0.5, 1, 0]),
        ("ndtr", [0, np.inf, -np.inf], [0.5, 1, 0]),
        ("gammaln", [1, 2], [0, 0]),
        ("logit", [0.5, 0, 1], [0, -np.inf, np.inf]),
    ]:
        got = getattr(special, name)(mgr.array(x, np.float32)).numpy()
        assert got.tobytes() == np.array(expected, np.float32).tobytes(), name


@pytest.mark.parametrize("name", FUNCTIONS)
def test_dtypes(mgr, name):
    """As in scipy 1.17. Its versions differ on the dtypes that are narrower than float32."""
    ours = getattr(special, name)
    for dtype in map(np.dtype, DTYPES):
        is_single = dtype == np.float32 or (name == "erfinv" and dtype.itemsize <= 2)
        assert ours(mgr.zeros(0, dtype)).dtype == computed("f4" if is_single else "f8"), dtype
    with pytest.raises(TypeError, match=f"{name} is not defined for dtype int32"):
        ours(mgr.zeros(1, np.int32), dtype=np.int32)
    assert pickle.loads(pickle.dumps(ours)) is ours


def test_they_are_ufuncs_that_fuse(mgr):
    def gelu(x):
        return 0.5 * x * (1 + special.erf(x * 0.5**0.5))

    host = np.linspace(-4, 4, 33, dtype=np.float32)
    x = mgr.array(host)
    assert_same(kc.fuse(gelu)(x), gelu(x).numpy())
    np.testing.assert_allclose(gelu(x).numpy(), host * scipy_special.ndtr(host), atol=1e-6)
    out = knp.full_like(x, 9)
    assert special.expit(x, out=out, where=x > 0) is out
    np.testing.assert_allclose(out.numpy(), np.where(host > 0, 1 / (1 + np.exp(-host)), 9), 1e-6)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_scipy_reaches_them(mgr, name):
    x = mgr.array([0.25, 0.5], np.float32)
    assert_same(getattr(scipy_special, name)(x), getattr(special, name)(x).numpy())


def test_other_functions_of_scipy_are_refused(mgr):
    with pytest.raises(TypeError, match="j0 is not implemented"):
        scipy_special.j0(mgr.zeros(2))
