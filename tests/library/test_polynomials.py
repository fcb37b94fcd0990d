"""Division, calculus, roots and fits of polynomials."""

import numpy as np
import pytest
from expression_checks import assert_agrees, check, check_error, lines

import kompute_c.numpy as knp

HOSTS = {
    "p": np.float64([0, 2, -3, 0.5, 7, 0, 0]),
    "q": np.float64([4, -1, 2]),
    "k": np.int32([1, -6, 11, -6]),
    "s": np.float32([3, 1, -2]),
    "z": np.complex128([1j, 2, 3 - 1j]),
    "x": np.linspace(-1, 1, 9),
    "y": np.float64([3, 1, 4, 1, 5, 9, 2, 6, 5]),
}


@lines("""
np.polyder(p), np.polyder(k, 2), np.polyder(q, 0), np.polyder(q, 4), np.polyder(z)
np.polyint(p), np.polyint(k, 2, 3), np.polyint(q, 2, p[1:4]), np.polyint(s), np.polyint(q, 0)
np.polyfit(x, y, 2), np.polyfit(x, y, 0), np.polyfit(x, np.stack([y, x], 1), 1, w=y)
""")
def test_a_capture_replays_them(mgr, expression):
    check(mgr, expression, **HOSTS)


@lines("""
np.polydiv(p, q) + np.polydiv(q, k) + np.polydiv(k, k[:2]) + np.polydiv(k, 2)
np.polydiv(k, [1, -1]) + np.polydiv(s, s) + np.polydiv(z, q[:2]) + np.polydiv(q * nan, q)
np.roots(p), np.roots(k), np.roots(s), np.roots(z)
np.roots(p[-3:]), np.roots(p[-2:]), xp.roots(p[:0]), np.roots(q[:1])
np.poly(np.diag(q) + 1), np.poly(k.reshape(2, 2))
np.polyfit(x, y, 2, full=True)[:4], np.polyfit(k, k * 2 + 1, 1), np.polyfit(q, z, 1)
np.polyfit(x, y, 2, cov=True) + np.polyfit(x, y, 1, w=y, cov="unscaled")
np.polyfit(x, np.stack([y, y * x], 1), 2, cov=True)
""")
def test_values_are_numpys(mgr, expression):
    assert_agrees(mgr, expression, HOSTS)


def test_a_fit_recovers_a_polynomial_of_unscaled_powers(mgr):
    x, wanted = np.linspace(0, 1000, 5000), [2e-9, -3e-6, 1e-3, 4]
    fitted = knp.polyfit(mgr.array(x), np.polyval(wanted, x), 3)
    np.testing.assert_allclose(fitted.numpy(), wanted, rtol=1e4 * np.finfo(fitted.dtype).eps)


def test_a_fit_to_too_few_distinct_points_warns(mgr):
    with pytest.warns(Warning, match="3 coefficients") as caught:
        knp.polyfit(mgr.array(np.float32([1, 1, 2, 2])), np.float32([0, 0, 1, 1]), 2)
    assert (caught[0].category.__name__, caught[0].filename) == ("RankWarning", __file__)


@lines("""
np.polyder(p, -1) # 0 or more
np.polyint(p, 3, q[:2]) # at least 3 constants
np.roots(k.reshape(2, 2)) # vector of coefficients
np.polyfit(x, y, -1) # degree of 0 or more
np.polyfit(x[:0], y[:0], 1) # not empty
np.polyfit(x, q, 1) # y of 9 values
np.polyfit(x, y, 1, w=q) # w of shape
np.polyfit(q, q, 2, cov=True) # more than 3
""")
def test_bad_arguments(mgr, expression):
    check_error(mgr, expression, HOSTS)


def test_real_roots_are_real_where_numpys_eigenvalues_are_always_complex(mgr, monkeypatch):
    eigvals = np.linalg.eigvals
    monkeypatch.setattr(np.linalg, "eigvals", lambda a: eigvals(a).astype(np.result_type(a, 1j)))
    real, imaginary = (np.roots(mgr.array(np.float32([1, 0, c]))).numpy() for c in (-4, 4))
    np.testing.assert_allclose(np.sort(real), np.float32([-2, 2]), 1e-6, strict=True)
    np.testing.assert_allclose(np.sort(imaginary.imag), np.float32([-2, 2]), 1e-6, strict=True)
