"""bincount and histogram against numpy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from library_support import assert_computed, assert_same, computed, epsilon, guarded, sample, seeds

import kompute_c.numpy as knp


def assert_same_histogram(mgr, host, weights=None, **options):
    counts, edges = knp.histogram(mgr.array(host), weights=weights, **options)
    expected_counts, expected_edges = np.histogram(host, weights=weights, **options)
    (assert_computed if expected_edges.dtype.kind == "f" else assert_same)(edges, expected_edges)
    assert_computed(counts, expected_counts)


def exact_sums(x, weights):
    return np.array([math.fsum(weights[x == i]) for i in range(x.max() + 1)])


@given(
    size=st.sampled_from([0, 1, 255, 1025, 9001]),
    top=st.sampled_from([1, 7, 2048, 2049, 8192, 8193, 70_000]),
    minlength=st.integers(0, 20),
    seed=seeds,
)
def test_bincount(mgr, size, top, minlength, seed):
    host = np.random.default_rng(seed).integers(0, top, size, dtype="i4")
    host[:1] = top - 1
    result = knp.bincount(mgr.array(host), minlength=minlength)
    assert_computed(result, np.bincount(host, minlength=minlength))


def test_bincount_of_an_empty_list(mgr):
    assert knp.bincount([], minlength=2).tolist() == [0, 0]


@pytest.mark.parametrize("dtype", ["?", "u1", "i8"])
def test_bincount_of_other_types_and_strides(mgr, dtype):
    host = sample(3001, "u1").astype(dtype)
    assert_computed(knp.bincount(mgr.array(host)[::-2]), np.bincount(host[::-2]))


@pytest.mark.parametrize("top", [5, 5000])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_weights_are_summed_exactly_and_rounded_once(mgr, top, dtype):
    x = np.random.default_rng(0).integers(0, top, 20_000, dtype="i4")
    weights = sample(x.size, dtype)
    assert_computed(knp.bincount(mgr.array(x), weights), exact_sums(x, weights))


@given(
    st.lists(st.tuples(st.integers(-(2**53), 2**53), st.integers(0, 30)), min_size=1, max_size=9),
    st.integers(-1074, 930),
)
def test_weights_of_every_magnitude(mgr, terms, exponent):
    weights = np.array([math.ldexp(digits, exponent + shift) for digits, shift in terms])
    x = np.zeros(weights.size, "i4")
    assert_same(knp.bincount(mgr.array(x), weights), exact_sums(x, weights))


def test_each_bin_has_its_own_scale_and_its_own_nan(mgr):
    inf, nan = np.inf, np.nan
    pairs = [(1e300, 3e299), (1e-300, 7e-301), (5e-324, 1e-323), (1e308, 1.5e308), (2.5, -2.5)]
    pairs += [(inf, 1), (-inf, 1), (inf, -inf), (nan, 1), (1, 2**-53), (1 + 2**-52, 2**-53)]
    pairs += [(1e200, 1e-200), (-1e308, -1.5e308)]
    x = np.arange(len(pairs), dtype="i4").repeat(2)
    weights = np.ravel(pairs)
    assert_same(knp.bincount(mgr.array(x), weights), np.bincount(x, weights))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1", "i8"])
def test_histogram_finds_its_range(mgr, dtype):
    assert_same_histogram(mgr, sample((61, 83), dtype), bins=13)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@given(
    bins=st.sampled_from([1, 3, 10, 1000, 9000]),
    low=st.floats(-100, 100),
    width=st.floats(1, 1000),
)
def test_values_on_and_beside_every_edge(mgr, dtype, bins, low, width):
    limits = (low, low + width)
    edges = np.histogram_bin_edges(np.empty(0, dtype), bins, limits)
    beside = [np.nextafter(edges, np.array(side, dtype)) for side in (-np.inf, np.inf)]
    host = np.concatenate([edges, *beside, np.array([np.nan, np.inf, -np.inf], dtype)])
    assert_same_histogram(mgr, host, bins=bins, range=limits)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("f4", 1e6, 1e6 + 9), ("f2", -3, 5), ("f8", -1e300, 1e300), ("f8", 1e-300, 2e-300)],
)
def test_ranges_where_float32_arithmetic_misleads(mgr, dtype, low, high):
    host = np.random.default_rng(0).uniform(low, high, 5000).astype(dtype)
    assert_same_histogram(mgr, host, bins=100)


@pytest.mark.parametrize(
    "edges",
    [[-np.inf, -1, 0.1, 0.1, 0.7, np.inf], [-1, 0, 2, 2], [0.5], np.geomspace(0.01, 3, 300)],
    ids=["infinite", "integers", "no bins", "many"],
)
def test_given_edges(mgr, edges):
    host = np.concatenate([sample(5000, "f4"), np.float32([0.1, 0.7, 2, np.inf, np.nan])])
    if computed(np.asarray(edges).dtype) == np.float32:
        # The device rounds the edges before it compares.
        edges = np.float32(edges).tolist()
    assert_same_histogram(mgr, host, bins=edges)


def test_integer_edges_are_compared_as_integers(mgr):
    host = 2**60 + np.random.default_rng(0).integers(0, 12, 500)
    edges = 2**60 + np.array([1, 2, 5, 10])
    counts, _ = knp.histogram(mgr.array(host), mgr.array(edges))
    assert_computed(counts, np.histogram(host, edges)[0])


@pytest.mark.parametrize("dtype", ["i8", "i1", "?", "f4"])
def test_histogram_has_the_dtype_of_its_weights(mgr, dtype):
    # Whole numbers, so that numpy's sums are exact too; int64 ones carry between words.
    weights = (sample(5000, "i1").astype("i8") << (30 if dtype == "i8" else 0)).astype(dtype)
    assert_same_histogram(mgr, sample(5000, "f4"), weights, bins=6, range=(-2, 2))


def test_density(mgr):
    host, edges = sample(5000, "f4"), [-2, -0.5, 0, 3.5]
    density, _ = knp.histogram(mgr.array(host), edges, density=True)
    expected, _ = np.histogram(host, edges, density=True)
    np.testing.assert_allclose(density.numpy(), expected, rtol=45 * epsilon(float))


@pytest.mark.parametrize("host", [np.float32([]), np.float32([2.5])], ids=["empty", "one value"])
def test_histogram_of_too_little_for_a_range(mgr, host):
    assert_same_histogram(mgr, host, bins=4)


def test_kernels_write_only_their_bins(mgr, monkeypatch):
    checks = []

    def zeros(manager, shape, dtype):
        view, check = guarded(manager, shape, dtype)
        view[...] = np.zeros(view.shape, dtype)
        checks.append(check)
        return view

    monkeypatch.setattr(type(mgr), "zeros", zeros)
    monkeypatch.setattr(type(mgr), "empty", zeros)
    assert_same_histogram(mgr, sample(5000, "f4"), bins=7, range=(-1, 1))
    assert_same_histogram(mgr, sample(5000, "f4"), np.arange(5000, dtype="f4"), range=(-1, 1))
    assert len(checks) >= 4
    for check in checks:
        check()


def test_a_captured_histogram_starts_afresh_on_each_replay(mgr):
    array = mgr.empty(5000, "f4")
    with mgr.capture() as sequence:
        counts, _ = knp.histogram(array, 9, (-2, 2))
    for seed in (1, 2):
        array[...] = host = sample(array.shape, "f4", seed)
        sequence.eval()
        assert_computed(counts, np.histogram(host, 9, (-2, 2))[0])


def test_a_count_beyond_32_bits(gpu_mgr):
    array = gpu_mgr.zeros((1 << 32) + 77, "u1")
    array[-5] = 2
    assert_same(knp.bincount(array), np.array([array.size - 1, 0, 1]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: knp.bincount(a(np.int32([3, -2]))), ValueError, "negative elements, got -2"),
        (lambda a: knp.bincount(a([1.5])), TypeError, "integers, got dtype float64"),
        (lambda a: knp.bincount(a([[1]])), ValueError, "1-D"),
        (lambda a: knp.bincount(a([1]), minlength=-1), ValueError, "minlength"),
        (lambda a: knp.bincount(a([2**40])), ValueError, "at most"),
        (lambda a: knp.bincount(a([1, 2]), [1.0]), ValueError, r"weights of shape \(2,\)"),
        (lambda a: knp.histogram(a(np.float32([1, np.nan]))), ValueError, "not finite"),
        (lambda a: knp.histogram(a([1.0]), 0, (0, 1)), ValueError, "positive"),
        (lambda a: knp.histogram(a([1.0]), [2, 1]), ValueError, "monotonically"),
        (lambda a: knp.histogram(a([1.0]), "best"), ValueError, "'best'"),
        (lambda a: knp.histogram(a([1j])), TypeError, "complex128"),
    ],
)
def test_bad_arguments(mgr, call, error, message):
    with pytest.raises(error, match=message):
        call(mgr.array)
