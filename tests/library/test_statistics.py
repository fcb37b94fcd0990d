"""The nan family, order statistics, averages and covariances."""

import numpy as np
import pytest
from expression_checks import assert_agrees, assert_both_raise, check, needs_numpy_2_1
from hypothesis import given
from hypothesis import strategies as st
from library_support import assert_computed, sample, seeds, shapes

import kompute_c as kc
import kompute_c.numpy as knp

pytestmark = needs_numpy_2_1

METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]


def with_gaps(shape, seed):
    return np.where(sample(shape, "f8", seed + 1) > 0.7, np.nan, sample(shape, "f8", seed))


HOSTS = {
    "a": sample((3, 8), "f8"),
    "g": np.vstack([with_gaps((2, 8), 2), [np.nan] * 8, [3] + [np.nan] * 7, np.arange(8)]),
    "k": np.int64([[3, 0, 3, 1], [2, 2, 0, 2]]),
    "w": np.float64([0, 2, 1, 0, 3, 1, 1, 0]),
    "q": np.float64([0, 0.3, 0.5, 1]),
    "s": np.float32([4, 1, 2, 8]),
}


@pytest.mark.parametrize(
    "expression",
    [
        "np.nansum(g, 1), np.nansum(g, 1, initial=2, where=w > 0), np.nanprod(g, 1)",
        "np.nanmin(g, 1), np.nanmax(g, 1, keepdims=True)",
        "np.nanargmin(g[:2], 1), np.nanargmax(g[:2], 1)",
        "np.nanmean(g, 1), np.nanmean(g, 1, where=w > 0), np.nanmean(g[3, 0], 0)",
        "np.nanvar(g, 1), np.nanvar(g, 1, ddof=2), np.nanstd(g, 1, correction=1)",
        "np.nanvar(g, 1, mean=0.5, ddof=1), np.nanvar(k, 1, mean=0.5, ddof=4)",
        "np.var(a, 1, mean=a.mean(1, keepdims=True), ddof=1), k.std(mean=2), s.var(mean=1.5)",
        "np.std(a, 1, keepdims=True, where=w > 0, mean=0.5, correction=2), s.var(mean=None)",
        "np.histogram_bin_edges(a, 4), np.histogram_bin_edges(s, 3, (0, 6))",
        "np.nancumsum(g, 1), np.nancumprod(g, 1), np.cumprod(a), np.cumprod(a[0, 0])",
        "np.cumulative_prod(a, axis=1, include_initial=True)",
        "np.count_nonzero(k, 1), np.sum(k, 1), np.count_nonzero(g, 1, keepdims=True)",
        "np.ptp(a, 1)",
        "np.average(a, 1, returned=True) + np.average(a, 1, w, True, keepdims=True)",
        "np.average(a, (1, 0), a.T**2)",
        "np.median(g, 1), np.nanmedian(g, 1), np.median(a[:, :5], 1), np.median(a[:0], 0)",
        "np.median(k), np.median(a[0, 0]), np.median(a, 1, out=q[:3]), q",
        "np.percentile(a, [[10], [75]], 1, keepdims=True), np.nanpercentile(g, 40, 1)",
        "np.quantile(s, 0.4), np.quantile(s, [0.5]), np.quantile(k, 1), np.quantile(a, q, 1)",
        "np.quantile(a, q, 1, method='inverted_cdf', weights=w)",
        "np.nanquantile(g[::2], q, 1, method='inverted_cdf', weights=np.ones_like(g[::2]) * w)",
        "np.cov(a), np.cov(a[0], a[1], bias=True), np.cov(a.T, rowvar=False), np.cov(a[0])",
        "np.cov(a, fweights=2 * w, aweights=w + 1), np.cov(a, ddof=2, fweights=w), np.cov(a[:0])",
        "np.corrcoef(a), np.corrcoef(a[0])",
        "np.lexsort((s, k[0], k[1])), np.lexsort(k), np.lexsort((k[::-1], k // 2), 0)",
        "np.partition(a, [2, -1])[:, 2], np.argpartition(a, 5, None)[5]",
    ],
)
def test_values_are_numpys(mgr, expression):
    assert_agrees(mgr, expression, HOSTS)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_at_and_between_its_steps(mgr, method):
    options = f"np.arange(33) / 32, 1, method='{method}'"
    assert_agrees(mgr, f"np.quantile(g, {options}), np.nanquantile(g, {options})", HOSTS)


@given(st.data(), shapes(1, 3, 1, 5), seeds, st.booleans())
def test_any_axes(mgr, data, shape, seed, keepdims):
    axes = data.draw(st.lists(st.sampled_from(range(len(shape))), min_size=1, unique=True))
    options = f"axis={tuple(axes)}, keepdims={keepdims}"
    expression = f"np.median(g, {options}), np.quantile(g, [0.2, 0.9], {options})"
    assert_agrees(mgr, expression, {"g": with_gaps(shape, seed)})


def test_minmax_is_min_and_max(mgr, fresh_mgr):
    host = np.int32([[4, -2, 7], [0, 9, 3]])
    a, out = mgr.array(host), (mgr.empty((2, 1), np.int32), mgr.empty((2, 1), np.int32))
    assert [one.item() for one in knp.minmax(a)] == [-2, 9]
    assert [one.item() for one in knp.minmax(a, initial=(5, 6), where=a == 7)] == [5, 7]
    assert [one.item() for one in knp.minmax(a[:0], initial=1)] == [1, 1]
    least, greatest = knp.minmax(a, 1, out, True)
    assert least is out[0] and greatest is out[1]
    assert (least.tolist(), greatest.tolist()) == ([[-2], [0]], [[7], [9]])
    with pytest.raises(ValueError, match=r"shape \(3,\), got \(2, 1\)"):
        knp.minmax(a, 0, (a[0], out[1]))
    with pytest.raises(ValueError, match="one Manager"):
        knp.minmax(a, 0, (a[0], fresh_mgr.empty(3, np.int32)))
    assert a.tolist() == host.tolist()
    knp.minmax(a, 0, (a[0], a[1]))
    assert a.tolist() == [[0, -2, 3], [4, 9, 7]]
    for bad in ({"out": out[0]}, {"out": out[:1]}, {"initial": (1, 2, 3)}):
        with pytest.raises(TypeError, match=f"two .* {next(iter(bad))}"):
            knp.minmax(a, 1, keepdims=True, **bad)


def test_interpolation_does_not_wrap_integers_around(mgr):
    assert_computed(knp.quantile(np.int64([-(2**62) * 2, 2**62]), 0.5), -(2.0**61))


@pytest.mark.parametrize("function", [knp.median, lambda a: knp.quantile(a, 0.3)])
def test_an_order_statistic_adds_little_to_its_sort(unfused_mgr, function):
    array, costs = unfused_mgr.array(sample(1000, "f8")), []
    for call in (knp.sort, function):
        before = unfused_mgr.stats()
        call(array).numpy()
        after = unfused_mgr.stats()
        assert after["bytes_uploaded"] == before["bytes_uploaded"]
        costs.append(after["dispatches"] - before["dispatches"])
    assert costs[1] <= costs[0] + 2


def test_a_capture_replays_them(mgr):
    expression = (
        "np.nanmedian(g, 1), np.nanquantile(g, q, 1), np.nanargmax(g, 1), np.average(a, 1, w),"
        " np.lexsort(a), np.quantile(a, [0.1, 0.6], 1)"
    )
    check(mgr, expression, **HOSTS | {"g": with_gaps((3, 8), 7)})


@pytest.mark.parametrize(
    ("expression", "error", "words"),
    [
        ("np.nanargmin(g, 1)", ValueError, "All-NaN"),
        ("np.nanmean(g, dtype=int)", TypeError, "floating dtype"),
        ("np.nanvar(g, ddof=1, correction=1)", ValueError, "both"),
        ("np.cumulative_prod(a)", ValueError, "needs an axis"),
        ("np.average(a, 1, w * 0)", ZeroDivisionError, "sum to zero"),
        ("np.average(a, weights=w)", TypeError, "expected an axis"),
        ("np.average(a, 0, w)", ValueError, "weights of shape"),
        ("np.quantile(a, q + 1)", ValueError, r"range \[0, 1\]"),
        ("np.percentile(a, nan)", ValueError, r"range \[0, 100\]"),
        ("np.quantile(a, 0.5, method='best')", ValueError, "a method among"),
        ("np.quantile(a[:0], 0.5)", IndexError, "no elements"),
        ("np.quantile(w, 0.5, weights=w)", ValueError, "inverted_cdf"),
        ("np.quantile(w, 0.5, method='inverted_cdf', weights=w - 1)", ValueError, "negative"),
        ("np.cov(a, fweights=w / 2)", TypeError, "whole numbers"),
        ("np.cov(a, aweights=q)", RuntimeError, "aweights of shape"),
        ("np.cov(a, aweights=w - 1)", ValueError, "negative"),
        ("np.cov(a[None])", ValueError, "at most 2 dimensions"),
        ("np.partition(a, 8)", ValueError, "out of bounds"),
        ("np.argpartition(a, 1.0)", TypeError, "integer"),
        ("np.lexsort((w, q))", ValueError, "one shape"),
    ],
)
def test_bad_arguments(mgr, expression, error, words):
    assert_both_raise(mgr, expression, HOSTS, error, words)


def test_a_given_mean_inside_a_fused_function(mgr):
    spread = kc.fuse(lambda a: knp.std(a, 1, ddof=1, mean=a.mean(1, keepdims=True)))
    np.testing.assert_allclose(spread(mgr.array(HOSTS["a"])).numpy(), HOSTS["a"].std(1, ddof=1))
