"""The Generator's distributions: their shapes against scipy, and their arguments against numpy."""

import copy
import pickle

import numpy as np
import pytest
from library_support import assert_same, computed, epsilon, guarded, narrowed

import kompute_c.numpy as knp

stats = pytest.importorskip("scipy.stats")

COUNT = 40_000
# There are about a hundred tests of fit, and a device's rounding may move a few values.
SIGNIFICANCE = 1e-5
QUANTILES = [0.001, 0.01, *np.linspace(0.04, 0.96, 24), 0.99, 0.999]


def triangular(left, mode, right):
    return stats.triang((mode - left) / (right - left), left, right - left)


def poisson(mean):
    # scipy's own loses accuracy from about here on, where the normal distribution is as good.
    return stats.poisson(mean) if mean < 1e9 else stats.norm(mean, mean**0.5)


def binomial(n, p):
    return stats.binom(n, p) if n * p < 1e9 else stats.norm(n * p, (n * p * (1 - p)) ** 0.5)


# scipy's distribution, and the parameters to try it with.
DISTRIBUTIONS = {
    "uniform": (lambda low, high: stats.uniform(low, high - low), [(-1, 2), (1e9, 1e12)]),
    "normal": (stats.norm, [(1, 2), (-1e6, 1e-3)]),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, 0, np.exp(mean)), [(0, 1), (9, 20)]),
    "exponential": (lambda scale: stats.expon(0, scale), [1e-9, 3]),
    "gamma": (
        lambda shape, scale: stats.gamma(shape, 0, scale),
        [(0.002, 1), (0.5, 2), (1, 1), (2.5, 1e-3), (1e5, 3), (1e15, 1)],
    ),
    "chisquare": (stats.chi2, [0.1, 1, 2, 1e4]),
    "beta": (stats.beta, [(0.001, 0.002), (0.5, 0.5), (0.1, 9), (2, 0.7), (1e6, 3e6)]),
    "f": (stats.f, [(0.1, 0.2), (1, 1), (5, 2), (1e4, 1e5)]),
    "standard_t": (stats.t, [0.05, 1, 4, 1e9]),
    "standard_cauchy": (stats.cauchy, [()]),
    "laplace": (stats.laplace, [(1, 2), (-9, 1e-5)]),
    "logistic": (stats.logistic, [(1, 2), (-9, 1e5)]),
    "gumbel": (stats.gumbel_r, [(1, 2), (-9, 1e5)]),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), [1e-5, 3]),
    "weibull": (stats.weibull_min, [0.05, 1.5, 1e4]),
    "pareto": (stats.lomax, [0.05, 3, 1e12]),
    "power": (stats.powerlaw, [0.02, 3, 1e6]),
    "triangular": (triangular, [(-1, 0, 3), (0, 0, 1), (2, 5, 5), (-1e99, 1e98, 1e99)]),
    "vonmises": (lambda mu, kappa: stats.vonmises(kappa), [(0, 1e-9), (0, 0.5), (0, 9), (0, 1e9)]),
    "wald": (
        lambda mean, scale: stats.invgauss(mean / scale, 0, scale),
        [(1, 1), (3, 0.01), (2, 1e4)],
    ),
    "noncentral_chisquare": (stats.ncx2, [(0.3, 0.01), (3, 2), (1, 50), (2, 3e9)]),
    "noncentral_f": (stats.ncf, [(0.5, 1, 0.1), (5, 2, 3), (30, 1e3, 200)]),
    "logseries": (stats.logser, [0.05, 0.6, 0.9999]),
    "zipf": (stats.zipf, [1.7, 3, 9]),
    "poisson": (poisson, [0.01, 1, 9.99, 10, 12.5, 80.3, 1e5, 1e18]),
    "binomial": (
        binomial,
        [(1, 0.3), (19, 0.5), (20, 0.5), (45, 0.77), (999, 0.02), (10**12, 3e-12), (2**62, 0.6)],
    ),
    "geometric": (stats.geom, [1e-12, 0.1, 0.9]),
    "negative_binomial": (stats.nbinom, [(0.1, 0.01), (3, 0.5), (1e4, 0.2)]),
}
# Their values are too large for 32 bits, or too close together.
BEYOND_32_BITS = {
    "normal": [(-1e6, 1e-3)],
    "gamma": [(1e15, 1)],
    "laplace": [(-9, 1e-5)],
    "power": [(1e6,)],
    "triangular": [(-1e99, 1e98, 1e99)],
    "poisson": [(1e18,)],
    "binomial": [(10**12, 3e-12), (2**62, 0.6)],
    "geometric": [(1e-12,)],
}


def resolved_by_float32(edges, distribution):
    """The edges that are within its range, and across which rounding moves almost no value."""
    edges = edges[(abs(edges) > 1e-30) & (abs(edges) < 1e30)]
    reach = 4 * epsilon(np.float32) * abs(edges)
    edges = edges[distribution.cdf(edges + reach) - distribution.cdf(edges - reach) < 1e-3]
    # Where nearly all values round to 0 or to 1, those two can still be counted.
    return edges if edges.size else np.array([0.5])


def assert_fits(values, distribution, like):
    """Pearson's test, in bins between quantiles of `like`, which is another sample."""
    edges = np.unique(np.quantile(like, QUANTILES, method="lower"))
    if values.dtype.kind == "f":
        # Values that round to 0 or to 1 pile up there.
        edges = edges[(abs(edges) > 1e-290) & (abs(edges - 1) > 1e-12)]
        if computed(like.dtype) != like.dtype:
            edges = resolved_by_float32(edges, distribution)
    expected = np.diff([0, *distribution.cdf(edges), 1]) * len(values)
    observed = np.bincount(np.searchsorted(edges, values), minlength=len(expected))
    assert not np.isnan(values).any()
    assert not observed[expected == 0].any()
    assert stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue > SIGNIFICANCE


def cases_of(name):
    return [case if isinstance(case, tuple) else (case,) for case in DISTRIBUTIONS[name][1]]


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distributions_fit_scipy(mgr, name):
    cases = cases_of(name)
    if computed(float) != np.float64 or computed(int) != np.int64:
        cases = [case for case in cases if case not in BEYOND_32_BITS.get(name, ())]
    columns, shape = [np.array(column) for column in zip(*cases, strict=True)], (COUNT, len(cases))
    theirs = getattr(np.random.default_rng(1), name)(*columns, size=shape)
    ours = getattr(knp.random.default_rng(2, device=mgr), name)(*columns, size=shape).numpy()
    assert (ours.shape, ours.dtype) == (theirs.shape, computed(theirs.dtype))
    for case, values, like in zip(cases, ours.T, theirs.T, strict=True):
        assert_fits(values, DISTRIBUTIONS[name][0](*case), like)
        assert abs(stats.spearmanr(values[1:], values[:-1]).statistic) < 4.5 / COUNT**0.5


def test_angles_wrap_around_any_centre(mgr):
    angles = knp.random.default_rng(2, device=mgr).vonmises(-9.5, 2, COUNT).numpy()
    assert abs(angles).max() <= angles.dtype.type(np.pi)
    centred = (angles + 9.5 + np.pi) % (2 * np.pi) - np.pi
    assert stats.kstest(centred, stats.vonmises(2).cdf).pvalue > SIGNIFICANCE


def test_spawned_generators_have_the_seeds_children(mgr):
    rng = knp.random.default_rng(3, device=mgr)
    first, twin = rng.spawn(2), copy.copy(rng)
    children = [*first, *rng.spawn(1), *twin.spawn(1), *pickle.loads(pickle.dumps(rng)).spawn(1)]
    seeds = np.random.SeedSequence(3).spawn(4)
    for child, number in zip(children, [0, 1, 2, 2, 3], strict=True):
        assert child.random(3).tolist() == knp.random.default_rng(seeds[number]).random(3).tolist()
    with pytest.raises(ValueError, match="0 or more children"):
        rng.spawn(-1)


def test_counts_beyond_the_precision_of_floats_are_odd_as_often_as_even(mgr):
    rng = knp.random.default_rng(3, device=mgr)
    for counts in rng.poisson(4e18, 4000), rng.binomial(2**62, 0.4, 4000):
        assert 0.45 < (counts.numpy() % 2).mean() < 0.55


@pytest.mark.parametrize(
    ("name", "arguments", "distribution"),
    [
        ("uniform", (1, 3), stats.uniform(1, 2)),
        ("normal", (1, 3), stats.norm(1, 3)),
        ("standard_exponential", (), stats.expon()),
        ("standard_gamma", (0.7,), stats.gamma(0.7)),
    ],
)
def test_float32(mgr, name, arguments, distribution):
    draw = getattr(knp.random.default_rng(4, device=mgr), name)
    values = draw(*arguments, size=COUNT, dtype=np.float32).numpy()
    assert values.dtype == np.float32
    assert_fits(values, distribution, distribution.rvs(COUNT, random_state=0))


@pytest.mark.parametrize(
    ("name", "arguments"), [("standard_exponential", ()), ("standard_gamma", ([1, 2, 3],))]
)
def test_out(mgr, name, arguments):
    def draw(**options):
        return getattr(knp.random.default_rng(5, device=mgr), name)(*arguments, **options)

    out, check = guarded(mgr, (2, 3), np.float64)
    assert draw(out=out) is out
    assert_same(narrowed(out), draw(size=(2, 3)).numpy())
    check()
    # Without float64, a float32 draw is the one that fills it.
    if computed(np.float64) == np.float64:
        with pytest.raises(TypeError, match="out of dtype float32"):
            draw(out=out, dtype=np.float32)


def outcome(rng, name, arguments):
    try:
        return np.asarray(getattr(rng, name)(*arguments).tolist())
    except (ValueError, OverflowError, TypeError) as error:
        return type(error)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_parameters_at_their_limits_do_as_in_numpy(mgr, name):
    """numpy's errors, and its values wherever those do not depend on the draw."""
    ours, theirs = knp.random.default_rng(6, device=mgr), np.random.default_rng(6)
    ordinary = cases_of(name)[1 % len(cases_of(name))]
    for place in range(len(ordinary)):
        is_count = (name, place) == ("binomial", 0)
        for odd in (-1, 0) if is_count else (-1.0, -0.0, 0.0, 1.0, np.nan):
            arguments = [np.full((50, 2), value) for value in ordinary]
            arguments[place] = np.full((50, 2), odd)
            got, expected = outcome(ours, name, arguments), outcome(theirs, name, arguments)
            if isinstance(expected, type):
                assert got is expected, (place, odd)
            elif len(np.unique(expected)) == 1:
                np.testing.assert_array_equal(got, narrowed(expected), str((place, odd)))
            else:
                assert np.isfinite(got).all(), (place, odd)


def test_parameters_broadcast_from_the_host_or_the_device(mgr):
    def draw(*arguments):
        return knp.random.default_rng(7, device=mgr).gamma(*arguments)

    shapes, scales = np.array([[1], [2]], np.int32), np.array([1, 9, 2, 9, 3], np.float32)
    expected = draw(shapes, scales[::2]).numpy()
    assert expected.shape == (2, 3)
    assert_same(draw(mgr.array(shapes), mgr.array(scales)[::2]), expected)
    assert [draw(2).shape, draw([2], 1, (4, 0)).shape, draw([]).shape] == [(), (4, 0), (0,)]


def test_refused_calls_name_the_cause_and_use_up_no_draw(mgr, fresh_mgr):
    rng = knp.random.default_rng(8, device=mgr)
    for call, error, message in [
        (lambda: rng.normal([1, 2], size=(2, 1)), ValueError, r"broadcast to size \(2, 1\)"),
        (lambda: rng.beta([1, 2], [1, 2, 3]), ValueError, "broadcast"),
        (lambda: rng.poisson(size=-1), ValueError, "negative"),
        (lambda: rng.normal(0, mgr.array([1.0, -1.0])), ValueError, "scale >= 0"),
        (lambda: rng.normal(fresh_mgr.array([1.0])), ValueError, "one Manager"),
        (lambda: rng.normal(1j), TypeError, "loc .* got complex"),
        (lambda: rng.normal(None), TypeError, "loc .* got NoneType"),
        (lambda: rng.normal(dtype=int), TypeError, "float32 or float64"),
        (lambda: rng.uniform(0, np.inf), OverflowError, "finite"),
        (lambda: rng.poisson(1e19), ValueError, "lam <="),
        (lambda: rng.binomial(np.array([2.5]), 0.5), TypeError, "n .* got float64"),
        (lambda: rng.negative_binomial(1e18, 0.01), ValueError, "fit int64"),
        (lambda: rng.integers([0, 3], 3), ValueError, "low < high"),
        (lambda: rng.integers([0], 257, dtype=np.uint8), ValueError, "uint8 holds"),
        (lambda: rng.dirichlet([1, -1]), ValueError, "alpha >= 0"),
        (lambda: rng.dirichlet([[1, 2]]), ValueError, "1 dimension"),
        (lambda: rng.multinomial(3, []), ValueError, "outcomes"),
        (lambda: rng.multinomial(3, [0.5, 0.6, 0]), ValueError, r"sum\(pvals"),
        (lambda: rng.multivariate_normal([0], [[1, 0]]), ValueError, r"shape \(n, n\)"),
        (lambda: rng.multivariate_normal([0], [[1]], method="lu"), ValueError, "'lu'"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert_same(rng.random(3), knp.random.default_rng(8, device=mgr).random(3).numpy())


def test_integers_with_arrays_of_bounds(mgr):
    rng = knp.random.default_rng(9, device=mgr)
    values = rng.integers([-128, -1, 126], mgr.array([-126, 1, 128]), (200, 3), np.int8).numpy()
    assert values.dtype == np.int8
    assert [set(column) for column in values.T.tolist()] == [{-128, -127}, {-1, 0}, {126, 127}]
    low = mgr.array([0, 2**64 - 2], np.uint64)
    for high, endpoint in (2**64, False), (2**64 - 1, True):
        whole, top = rng.integers(low, high, (2000, 2), np.uint64, endpoint).numpy().T
        assert stats.kstest(whole / 2.0**64, "uniform").pvalue > SIGNIFICANCE
        assert set(top.tolist()) == {2**64 - 2, 2**64 - 1}


def test_bytes(mgr):
    rng = knp.random.default_rng(10, device=mgr)
    data = rng.bytes(10_001)
    assert (type(data), len(data), len(set(data)), rng.bytes(0)) == (bytes, 10_001, 256, b"")


@pytest.mark.parametrize("alpha", [[1, 2.5, 0, 30], [1e-4, 3e-4, 0, 1e-4]])
def test_dirichlet(mgr, alpha):
    values = knp.random.default_rng(11, device=mgr).dirichlet(alpha, COUNT).numpy()
    like = np.random.default_rng(11).dirichlet(alpha, COUNT)
    np.testing.assert_allclose(values.sum(1), 1, rtol=45 * epsilon(float))
    assert not values[:, 2].any()
    for i in (0, 1, 3):
        assert_fits(values[:, i], stats.beta(alpha[i], sum(alpha) - alpha[i]), like[:, i])


def test_multinomial(mgr):
    trials, chances = [3, 10**6], [0.2, 0.0, 0.45, 0.05, 0.3]
    rng = knp.random.default_rng(12, device=mgr)
    # The last probability is not used.
    values = rng.multinomial(trials, [*chances[:-1], 0.9], (COUNT // 4, 2)).numpy()
    like = np.random.default_rng(12).multinomial(trials, chances, (COUNT // 4, 2))
    assert (values.shape, values.dtype) == (like.shape, computed(like.dtype))
    assert (values.sum(-1) == trials).all()
    assert not values[..., 1].any()
    for row, n in enumerate(trials):
        for chosen in [0], [2], [3], [4], [0, 3]:
            ours, theirs = values[:, row, chosen].sum(1), like[:, row, chosen].sum(1)
            assert_fits(ours, stats.binom(n, np.take(chances, chosen).sum()), theirs)
    assert rng.multinomial(4, mgr.array([[1.0, 0], [0, 1]])).tolist() == [[4, 0], [0, 4]]
    assert rng.multinomial(4, [1.0]).tolist() == [4]


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("rank", [2, 4])
def test_multivariate_normal(mgr, on_device, rank):
    root = np.random.default_rng(13).standard_normal((4, rank))
    mean, cov = np.arange(4.0), root @ root.T
    place, rng = mgr.array if on_device else np.array, knp.random.default_rng(13, device=mgr)
    values = rng.multivariate_normal(place(mean), place(cov), COUNT, "raise").numpy()
    standard = np.linalg.lstsq(root, (values - mean).T, rcond=None)[0]
    np.testing.assert_allclose((root @ standard).T + mean, values, atol=1e-6)
    np.testing.assert_allclose(standard @ standard.T / COUNT, np.eye(rank), atol=0.03)
    for wrong in -cov, cov + np.eye(4, k=1):
        with pytest.raises(ValueError, match="positive-semidefinite"):
            rng.multivariate_normal(mean, place(wrong), check_valid="raise")
    with pytest.warns(RuntimeWarning, match="positive-semidefinite") as caught:
        assert rng.multivariate_normal(mean, place(-cov)).shape == (4,)
    assert caught[0].filename == __file__


def test_replays_draw_anew_with_the_parameters_of_the_time(mgr):
    eager, captured = (knp.random.default_rng(14, device=mgr) for _ in range(2))
    weights = mgr.array([0.5, 0.25, 0.25, 0.0])

    def draws(rng):
        return [
            rng.poisson(weights * 100),
            rng.normal(0, weights),
            rng.multinomial(100, weights),
            rng.choice(4, 20, p=weights),
            rng.choice(weights, 2, replace=False, p=weights),
            rng.permuted(weights),
        ]

    with mgr.capture() as sequence:
        results = draws(captured)
    for _ in range(2):
        sequence.eval()
        for result, expected in zip(results, draws(eager), strict=True):
            assert_same(result, expected.numpy())
        weights[...] = weights[::-1]


def test_a_capture_with_parameters_out_of_range_still_ends(mgr):
    rng, odd = knp.random.default_rng(15, device=mgr), mgr.array([-5, np.nan, np.inf, 1e300, 0.5])
    with mgr.capture() as sequence:
        results = rng.gamma(odd, odd), rng.poisson(odd), rng.binomial(knp.full(5, 99), odd)
    sequence.eval()
    assert all(0 <= result[-1].item() <= 99 for result in results)
