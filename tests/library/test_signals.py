"""Differences, integrals, convolution, windows, polynomials and packed bits."""

import numpy as np
import pytest
from expression_checks import (
    assert_agrees,
    assert_both_raise,
    check,
    needs_numpy_2_1,
)
from hypothesis import given
from hypothesis import strategies as st
from library_support import sample, seeds

import kompute_c.numpy as knp
from kompute_c.numpy import _signals

pytestmark = needs_numpy_2_1

MODES = ["full", "same", "valid"]
HOSTS = {
    "a": 4 * sample((3, 7), "f8"),
    "t": np.float64([0, 1, 1.5, 3.5, 4, 6, 7.25]),
    "v": np.float64([0, 0, 2, -1]),
    "gap": np.float64([1, 2, np.nan, 5, 9]),
    "k": np.int64([0, 4, 9, 5, 1, 30]),
    "u": sample((2, 11), "u1"),
}


@pytest.mark.parametrize(
    "expression",
    [
        "np.diff(a), np.diff(a, 2, 0), np.diff(t, 9), np.diff(t, 0), np.diff(t > 2)",
        "np.diff(a, prepend=0.5, append=a), np.ediff1d(t, [1.0, 2.0], v), np.ediff1d(t[:0])",
        "np.gradient(a) + np.gradient(a, 2.0, t, edge_order=2)",
        "np.gradient(t[:2]), np.gradient(k, 0.5), np.gradient(a, t, axis=1)",
        "np.gradient(gap), np.gradient(gap, np.arange(5))",
        "np.trapezoid(a, t), np.trapezoid(a, dx=0.5, axis=0), np.trapezoid(a, a)",
        "np.unwrap(a), np.unwrap(a, 5.0), np.unwrap(t, period=2), np.unwrap(gap)",
        "np.unwrap(k, period=8), np.unwrap(k, period=7)",
        "np.convolve(t[0], v), np.convolve(t[::-2], k), np.convolve(t > 3, v > 0)",
        "np.convolve(t + 1, [inf, 1, 2]), np.convolve(t + 1, [1, 2, nan]), np.convolve(gap, v[2:])",
        "np.polyval(v, t), np.polyval([1.0, 2.0], a), np.polyval(v[:0], t)",
        "np.polyadd(v, t), np.polysub(t, v), np.polymul(v, t), np.polymul(v[:2], [0.0, 1.0, 2.0])",
        "np.poly(t), np.poly(k)",
        "np.packbits(u & 2), np.packbits(u & 2, 0, bitorder='little'), np.packbits(u[:0], 1)",
        "np.unpackbits(u), np.unpackbits(u, 0, -3, 'little'), np.unpackbits(u[0], count=90)",
    ],
)
def test_values_are_numpys(mgr, expression):
    assert_agrees(mgr, expression, HOSTS)


@given(st.integers(1, 12), st.integers(1, 12), st.sampled_from(MODES), seeds)
def test_any_lengths_in_any_mode(mgr, length, other, mode, seed):
    hosts = {"a": sample(length, "f8", seed), "v": sample(other, "f8", seed + 1)}
    assert_agrees(mgr, f"np.convolve(a, v, '{mode}'), np.correlate(a, v, '{mode}')", hosts)


@pytest.mark.parametrize("mode", MODES)
def test_a_long_convolution_is_cut_into_runs(mgr, monkeypatch, mode):
    monkeypatch.setattr(_signals, "_MOST_PRODUCTS", 100)
    hosts = {"a": sample(45, "f8"), "v": sample(14, "f8", 1)}
    assert_agrees(mgr, f"np.convolve(a, v, '{mode}')", hosts)


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hanning", "kaiser"])
def test_windows(mgr, name):
    beta = [8.6] * (name == "kaiser")
    for count in (-1, 0, 1, 5, 12):
        window = getattr(knp, name)(count, *beta)
        check(mgr, f"xp.{name}({count}, *{beta})")
        assert window.tolist() == window.tolist()[::-1]


def test_results_stay_on_the_operands_manager(mgr, fresh_mgr):
    array = fresh_mgr.array([0.0, 0.0])
    assert knp.kaiser(3, 2.0, device=fresh_mgr).device is fresh_mgr
    assert knp.polymul(array, [0.0]).device is fresh_mgr


def test_a_capture_replays_them(mgr):
    expression = "np.convolve(t, v), np.gradient(a, t, axis=1), np.unwrap(a), np.packbits(u & 2)"
    check(mgr, expression, **HOSTS)


@pytest.mark.parametrize(
    ("expression", "error", "words"),
    [
        ("np.diff(t, -1)", ValueError, "0 or more"),
        ("np.diff(t[0])", ValueError, "at least 1 dimension"),
        ("np.ediff1d(k, to_end=0.5)", TypeError, "same_kind"),
        ("np.gradient(t, v)", ValueError, "7 coordinates"),
        ("np.gradient(t, 1, 2)", TypeError, "one spacing"),
        ("np.gradient(t[:2], edge_order=2)", ValueError, "at least 3 elements"),
        ("np.gradient(t, edge_order=3)", ValueError, "edge_order"),
        ("np.convolve(t, v[:0])", ValueError, "v to be a vector"),
        ("np.correlate(a, v)", ValueError, "a to be a vector"),
        ("np.convolve(t, v, 'wrap')", ValueError, "a mode among"),
        ("np.polymul(a, v)", ValueError, "vector of coefficients"),
        ("np.poly(a)", ValueError, "vector of roots"),
        ("np.packbits(t)", TypeError, "integers or bools"),
        ("np.packbits(u, bitorder='middle')", ValueError, "bitorder"),
        ("np.unpackbits(k)", TypeError, "uint8"),
        ("np.unpackbits(u, 0, -17)", ValueError, "at least -16"),
    ],
)
def test_bad_arguments(mgr, expression, error, words):
    assert_both_raise(mgr, expression, HOSTS, error, words)
