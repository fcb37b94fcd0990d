"""On a device without float64 or int64, results are 32-bit, and stored values keep every bit."""

import os
import warnings

import numpy as np
import pytest
from support import identical

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c import lang as kl

NARROWER = {"float64": "float32", "complex128": "complex64", "int64": "int32", "uint64": "uint32"}
pytestmark = pytest.mark.filterwarnings("error")


def lesser_manager(hidden):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOMPUTE_C_DISABLE", f"{os.environ.get('KOMPUTE_C_DISABLE', '')},{hidden}")
        return kc.Manager()


@pytest.fixture(scope="module")
def _lesser(_private_cache):
    with lesser_manager("float64,int64") as manager:
        yield manager


@pytest.fixture
def lesser(_lesser):
    _lesser._has_warned_of_narrowing = False
    previous = kc.set_default_manager(_lesser)
    yield _lesser
    kc.set_default_manager(previous)


def doubles():
    """Special values, every scale, and numbers that lie just around a tie between two floats."""
    rng = np.random.default_rng(0)
    special = [0.0, np.nan, np.inf, 5e-324, 1e-45, 7e-46, 1.1754942e-38, 3.4028235677973366e38]
    scaled = rng.standard_normal(600) * 2.0 ** rng.integers(-160, 140, 600)
    ties = np.outer([1 + 2.0**-24, 1 + 3 * 2.0**-24, 2 - 2.0**-24, 1 + 2.0**-11], [1, 2.0**-130])
    near = np.r_[ties.ravel(), 65520, 2.0**-25, 2.0**-150]
    values = np.r_[special, scaled, near, np.nextafter(near, 0), np.nextafter(near, 9e9), 1e300]
    return np.r_[values, -values]


def same_bits(array, expected):
    actual = array.numpy()
    identical(actual, expected)
    assert (np.signbit(actual.real) == np.signbit(expected.real))[expected == expected].all()


def test_moving_keeps_every_bit(lesser):
    host = doubles()
    ints, z = host.view(np.int64), host + 1j * np.roll(np.nan_to_num(host), 1)
    for values in (host, ints, z):
        a, mask = lesser.array(values), np.arange(len(values)) % 3 == 0
        filled = knp.full(3, values[11], values.dtype)
        filled[1:2] = values[12].item()
        same_bits(filled, values[[11, 12, 11]])
        same_bits(knp.where(mask, a, a[::-1]), np.where(mask, values, values[::-1]))
        same_bits(knp.tril(a[:36].reshape(6, 6)), np.tril(values[:36].reshape(6, 6)))
        same_bits(a[mask][[3, 1, -1]], values[mask][[3, 1, -1]])
        knp.copyto(a, a[::-1], where=mask)
        same_bits(a, np.where(mask, values[::-1], values))
    same_bits(knp.sort(lesser.array(ints)), np.sort(ints))
    identical(knp.sort(lesser.array(host)).numpy(), np.sort(host))
    parts = [host, np.int32([2**31 - 1]), z]
    same_bits(knp.concatenate(list(map(lesser.array, parts))), np.concatenate(parts))


def test_casts_round_as_numpys_do(lesser):
    host = doubles()
    ints = np.r_[
        np.random.default_rng(0).integers(-(2**63), 2**63, 99) >> np.arange(99) % 63, -(2**63)
    ]
    with np.errstate(all="ignore"):
        sources = [host, host.astype("f4"), ints, ints.view("u8"), ints.astype("i4"), ints > 0]
        for dtype in (
            "f4",
            "c8",
            "?",
            *["f2"] * ("shaderFloat16" in lesser._properties["features"]),
        ):
            same_bits(lesser.array(host).astype(dtype), host.astype(dtype))
    for source in sources:
        same_bits(lesser.array(source).astype("f8"), source.astype("f8"))
    for dtype, limit in (("i8", 2.0**63), ("i4", 2.0**31)):
        small = host[abs(host) < limit]
        same_bits(lesser.array(small).astype(dtype), small.astype(dtype))


X = np.random.default_rng(1).standard_normal((6, 5)).astype(np.float32)
N = np.random.default_rng(2).integers(1, 9, (6, 5), np.int32)
QUICK = """
    np.diff(x, prepend=0); np.diff(n, append=0.5)
    (x > 0).mean(); n / 3; n + 0.5; n * x; n.sum(0); n.astype("u1").sum(); x.argmax(1)
    n.cumsum(1); np.sqrt(n); np.where(x > 0, 1.0, 0); n @ x.T; np.argsort(x[0])
    np.nonzero(x > 0)[1]; np.bincount(n[0], x[0]); x[np.int64([1, 2]), np.int64([0, -1])]
    xp.linspace(0, 1, 7); xp.arange(5); xp.linspace(0, 1, 7, dtype="f4")
    kc.fuse(lambda n: (n / 2).sum(0) + n.sum(0))(n) if xp is knp else (n / 2).sum(0) + n.sum(0)
    np.polyint(x[0]); np.poly(n[0])
"""
LONG = """
    n.var(); n.std(1); n.prod(1); np.count_nonzero(x > 0); np.median(n)
    np.quantile(n, [0.2, 0.7]); np.nanquantile(x, 0.3, axis=1); np.nanmean(n); np.nanargmax(x)
    np.nansum(n); np.average(n, weights=n)
    np.quantile(x[0], 0.4, method="inverted_cdf", weights=n[0]); np.cov(n); np.corrcoef(x)
    np.histogram(x, 4)[0]; np.histogram(n, 3, density=True)[0]; np.histogram(n, 3)[1]
    np.bincount(n[0]); np.histogram2d(x[0], x[1], 2)[0]; np.digitize(x, np.float32([0, 1]))
    np.searchsorted(np.sort(x[0]), n); np.unique(n, return_counts=True)[1]
    np.unique(n, return_inverse=True)[1]; np.unique(n, return_index=True)[1]; np.argwhere(x > 0)
    np.flatnonzero(x > 0); np.lexsort(n); np.isin(n, n[0]); np.interp(x, np.sort(x[0]), n[0])
    np.gradient(n, axis=0); np.trapezoid(n); np.diff(n); np.convolve(n[0], x[0]); np.vander(n[0])
    np.polyval(n[0], x); np.fft.fft(n); np.fft.irfft(n); xp.fft.fftfreq(6); xp.hanning(5)
    xp.kaiser(5, 3.0); xp.logspace(0, 1, 4); xp.geomspace(1, 8, 4); xp.arange(0, 1, 0.25)
    np.linalg.inv(n[:5]); np.linalg.norm(n); np.linalg.matrix_rank(n)
    np.linalg.solve(n[:5], x[0]); np.linalg.svd(n)[1]; np.linalg.det(n[:5])
    np.linalg.lstsq(n, x)[0]; np.trace(n); np.einsum("ij,ij", n, x); np.round(n, -1)
    np.float_power(x, 2); np.isclose(n, x); np.sinc(n); np.repeat(x[0], n[0])
    np.take_along_axis(x, np.argsort(x), 1); np.delete(x[0], n[0, :1] % 5)
    np.select([x > 0], [n], 0); np.pad(n, 1, "mean"); np.ravel_multi_index((n % 2, n % 3), (2, 3))
    np.unravel_index(n, (3, 3))[0]; xp.triu_indices(3)[1]; xp.indices((2, 2))
    np.add.reduceat(n[0], [0, 2]); np.multiply.accumulate(n[0]); np.argpartition(x[0], 0)[0]
    np.ptp(n); np.sort_complex(n[0]); np.pad(x, 2, "linear_ramp"); np.pad(x, 7, "reflect")
    np.roll(x, 2); np.kron(n, x); np.cross(n[:, :3], x[:, :3]); np.unwrap(n)
    np.insert(x[0], n[0, :2] % 5, 1); np.intersect1d(n, n[0], return_indices=True)[1]
    np.nanvar(n); np.packbits(x > 0); np.polyder(n[0]); np.polyfit(x[0], n[0], 1)
"""
LONG_RUN = os.environ.get("HYPOTHESIS_PROFILE") == "long"
CALLS = [
    call.strip()
    for call in f"{QUICK};{LONG * LONG_RUN}".replace("\n", ";").split(";")
    if call.strip()
]


@pytest.mark.parametrize("call", CALLS)
def test_what_numpy_would_widen_is_32_bit_with_no_warning(lesser, call):
    expected = np.asarray(eval(call, globals() | {"xp": np, "x": X, "n": N}))
    result = eval(call, globals() | {"xp": knp, "x": lesser.array(X), "n": lesser.array(N)})
    assert result.dtype == NARROWER.get(expected.dtype.name, expected.dtype.name)
    np.testing.assert_allclose(result.numpy(), expected, rtol=2e-4, atol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        "d + 1",
        "x + [1.0, 2, 3, 4, 5]",
        "k * 2",
        "np.add(k, 1, dtype=int)",
        "k.sum(dtype=int)",
        "d.cumsum(dtype=float)",
        "d.sum(0)",
        "k.max()",
        "d.cumsum()",
        "d @ d.T",
        "np.fft.fft(d)",
        "np.interp(x, np.float64([-9, 9]), x[0, :2])",
        "np.average(x, weights=np.ones(x.shape))",
        "np.gradient(d, axis=0)",
        "np.nanvar(d, 0, ddof=1)",
        "np.linalg.norm(d, 0, axis=0)",
    ]
    + ["np.linalg.inv(d[:5])", "np.histogram(d, 3)[0]", "np.median(d)", "np.sort(d + 0j)"]
    * LONG_RUN,
)
def test_a_64_bit_operand_is_narrowed_with_one_warning(lesser, call):
    hosts = {"x": X, "d": X.astype(np.float64), "k": N.astype(np.int64)}
    expected = np.asarray(eval(call, {"np": np} | hosts))
    arrays = {name: lesser.array(values) for name, values in hosts.items()}
    lesser._forget()
    with pytest.warns(RuntimeWarning, match="this device has no (float|int)64") as caught:
        result = eval(compile(call, "user.py", "eval"), {"np": np} | arrays)
        arrays["d"] * arrays["k"]
    assert [one.filename for one in caught] == ["user.py"]
    assert result.dtype == NARROWER[expected.dtype.name]
    np.testing.assert_allclose(result.numpy(), expected, rtol=2e-4, atol=1e-5)


@pytest.mark.parametrize("dtype", NARROWER)
def test_a_ramp_pads_a_64_bit_array(lesser, dtype):
    host = np.array([8, 3, 4], dtype)
    with pytest.warns(RuntimeWarning, match="this device has no"):
        identical(
            np.pad(lesser.array(host), 2, "linear_ramp").numpy(), np.pad(host, 2, "linear_ramp")
        )


@pytest.mark.parametrize("name", ["add", "maximum", "multiply"])
@pytest.mark.parametrize(("host", "number"), [(N[0], 3), (X[0], -(2**31)), (X[0], 1.5)])
def test_at_takes_a_python_number_with_no_warning(lesser, name, host, number):
    a, expected = lesser.array(host), host.copy()
    getattr(knp, name).at(a, lesser.array([1, 2, 1]), number)
    getattr(np, name).at(expected, [1, 2, 1], number)
    np.testing.assert_allclose(a.numpy(), expected, rtol=1e-6)


def test_a_choice_that_tests_float64_warns(lesser):
    with pytest.warns(RuntimeWarning, match="no float64"):
        knp.nan_to_num(lesser.array([1e300]))


def test_nan_to_num_gives_numbers_that_stay_finite(lesser):
    with pytest.warns(RuntimeWarning, match="no float64"):
        result = knp.nan_to_num(lesser.array([np.inf, -np.inf, 1e300, 1])) * 0
    assert result.tolist() == [0] * 4


@pytest.mark.parametrize(("stop", "count"), [(2**31 - 1, 2), (2**24 + 1, 5), (1000, 778)])
def test_evenly_spaced_integers_are_numpys(lesser, stop, count):
    expected = np.linspace(0, stop, count, dtype=np.int32)
    with lesser.capture() as sequence:
        result = knp.linspace(0, stop, count, dtype=int)
        result -= 1
    sequence.eval().eval()
    identical(result.numpy(), expected - 1)
    with pytest.raises(OverflowError, match="int32 cannot hold"):
        knp.linspace(0, stop + 2**31, count, dtype=int)


def test_a_fused_function_does_not_take_the_default_managers_widths(mgr, lesser):
    host = np.int32([2**24 + 1, 2**24 + 3])
    variance = kc.fuse(lambda n: knp.var(n, mean=2**24 + 2))
    if knp.__array_namespace_info__().default_dtypes(device=mgr)["real floating"] != np.float64:
        pytest.skip("needs a device with float64")
    assert variance(mgr.array(host)).item() == 1
    assert kc.fuse(knp.nan_to_num)(mgr.array([np.inf])).item() == np.finfo(float).max


def test_a_wide_array_is_updated_in_place(lesser):
    host = np.array([0.1, 0.2, 0.3, 1e300])
    a, counts = lesser.array(host), lesser.array(np.array([2**40, 1]))
    counts += 1
    assert counts.numpy().tolist() == [2**40 + 1, 2]
    with pytest.warns(RuntimeWarning, match="no float64"):
        knp.add(a, 1, out=a, where=np.array([True, False, False, False]))
    np.multiply.at(a, [1, 1], 3.0)
    single = np.float32
    identical(
        a.numpy(),
        np.array([single(0.1) + single(1), single(0.2) * single(3) * single(3), 0.3, 1e300]),
    )


@pytest.mark.parametrize(
    "call",
    [
        "k.max()",
        "k.argmin()",
        "np.nanargmax(k)",
        "k[:3].min(initial=-(2**41))",
        "np.maximum.accumulate(k)",
        "np.maximum.reduceat(k, [0, 3])",
        "np.gcd.reduce(k[3:])",
        "np.gcd.accumulate(k[3:])",
        "np.floor_divide.reduce(k[3:])",
        "np.floor_divide.accumulate(k[3:])",
        "np.subtract.reduce(k, out=k[0, ...])",
        "np.add.reduceat(k, [0, 3], out=k[:2])",
        "k.min(out=np.zeros_like(k[0], 'f4'))",
        "k[1:2].max(out=np.zeros_like(k[0], bool))",
    ],
)
def test_integers_are_folded_whole_and_narrowed_last(lesser, call):
    host = np.int64([-1, -(2**40), 5 - 2**33, -7 * (2**31 + 1), -7 * 5**13])
    with warnings.catch_warnings(action="ignore"):
        result = eval(call, {"np": np, "k": lesser.array(host)})
    expected = eval(call, {"np": np, "k": host})
    identical(result.numpy(), expected if "out=" in call else expected.astype(np.int32))


@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        ("k[1:].max(initial=2.5, out=out)", "f8"),
        ("k[1:].min(initial=np.inf, out=out)", "f8"),
        ("k.max(initial=np.nan, out=out)", "f8"),
        ("k.max(initial=2**40 + 1, out=out)", "f8"),
        ("k.sum(out=out)", "u8"),
        ("k[::2].cumsum(out=out[None])", "u8"),
        ("np.subtract.reduce(k, out=out[...])", "u8"),
        ("np.maximum.reduceat(k, [0], out=out[None])", "u8"),
        ("np.ptp(k * np.int32([127, -(2**29)]), out=out)", "i8"),
        ("np.ptp(k + np.int32([0, 2**24]), out=out)", "f8"),
        ("np.ptp(k + np.int32([0, 2**24]), out=out)", "f4"),
    ],
)
def test_a_wide_out_gets_what_numpy_gives_it(lesser, call, dtype):
    host, expected, out = np.int32([2**24 + 1, 2]), np.zeros((), dtype), lesser.zeros((), dtype)
    with warnings.catch_warnings(action="ignore"):
        eval(call, {"np": np, "k": host, "out": expected})
    eval(call, {"np": np, "k": lesser.array(host), "out": out})
    identical(out.numpy(), expected)


def test_running_sums_into_out_and_padded_extremes_keep_64_bits(lesser):
    host = np.int64([5 * 2**32 + 7, 3])
    out = knp.cumulative_sum(host, include_initial=True, out=lesser.zeros(3, np.int64))
    identical(out.numpy(), np.int64([0, *host.cumsum()]))
    identical(knp.pad(host, 1, "maximum").numpy(), np.pad(host, 1, "maximum"))


def test_a_fit_knows_the_precision_and_the_range_that_it_has(lesser):
    lesser._has_warned_of_narrowing = True
    with pytest.warns(Warning, match="do not determine 3 coefficients"):
        fit = knp.polyfit([1.0, 1, 3, 3, 3], np.arange(5.0), 2)
    np.testing.assert_allclose(knp.polyval(fit, [1, 3]).numpy(), [0.5, 3], rtol=1e-5)
    x = np.linspace(2000, 2020, 20_000)
    np.testing.assert_allclose(knp.polyfit(x, 2 * x + 1, 1).numpy()[0], 2, rtol=1e-3)
    x = np.linspace(0, 1e7, 100)
    np.testing.assert_allclose(knp.polyfit(x, 4e-18 * x**3 + 1, 3).numpy()[0], 4e-18, rtol=1e-3)


def test_zipf_ends_with_int32_and_parameters_are_checked_as_float32(lesser):
    rng = knp.random.default_rng(0)
    counts = rng.zipf(1.01, 5000).numpy()
    assert counts.dtype == np.int32 and counts.min() == 1 and counts.max() > 2**30
    for draw in lambda: rng.zipf(1 + 1e-8), lambda: rng.logseries(1 - 2e-8):
        with pytest.raises(ValueError, match="a > 1|p < 1"):
            draw()


def in_two_shapes(a, b):
    a += 1
    b += 1


def through_a_view(a, b):
    a[1:] += 1


def before_a_write(a, b):
    a += 1
    b[0] = 0


def before_a_view(a, b):
    a += 1
    a[1] = 0


def under_a_mask(a, b):
    np.add(a, 1, out=a, where=a < 2)
    b += 1


@pytest.mark.parametrize(
    "update", [in_two_shapes, through_a_view, before_a_write, before_a_view, under_a_mask]
)
def test_a_fused_update_keeps_64_bits(lesser, update):
    hosts = [np.int64([2**40, 1, -(2**50)]), np.int64([2**41, 3])]
    arrays = list(map(lesser.array, hosts))
    kc.fuse(update)(*arrays)
    update(*hosts)
    for array, host in zip(arrays, hosts, strict=True):
        identical(array.numpy(), host)


def test_a_fused_update_leaves_what_its_mask_leaves(lesser):
    a = lesser.array([1e300, 1, 2.1])
    with pytest.warns(RuntimeWarning, match="no float64"):
        kc.fuse(under_a_mask)(a, lesser.zeros(2, "f4"))
    identical(a.numpy(), np.array([1e300, 2, 2.1]))


def test_indices_narrow_in_silence_and_are_checked_whole(lesser):
    a = lesser.array(X)
    a[lesser.array(np.int64([1, -1]))] = 0
    assert not a.numpy()[[1, -1]].any()
    with pytest.raises(IndexError, match=str(2**32 + 1)):
        a[lesser.array(np.int64([2**32 + 1]))]


@pytest.mark.parametrize(
    ("dtype", "index"), [("i8", 2**32 + 1), ("i8", -(2**33)), ("u4", 2**32 - 1), ("u8", 2**32)]
)
@pytest.mark.parametrize(
    "call",
    [
        "np.choose(i[:1], n)",
        "np.choose(i[:1], n[:5], mode='wrap')",
        "np.choose(i[:1], n, mode='clip')",
        "np.add.reduceat(n[0], i)",
        "np.add.reduceat(n[0], i.tolist())",
        "np.unravel_index(i, (3, 3))[1]",
        "np.ravel_multi_index((i, i), (3, 7))",
        "np.ravel_multi_index((i, i), (3, 7), ('wrap', 'clip'))",
        "np.insert(n[0], i, 0)",
    ],
)
def test_positions_are_checked_before_they_are_narrowed(lesser, call, dtype, index):
    hosts = {"n": N, "i": np.array([index, 1], dtype)}
    arrays = {name: lesser.array(values) for name, values in hosts.items()}
    try:
        expected = eval(call, {"np": np} | hosts | {"i": hosts["i"].astype(np.int64)})
    except (ValueError, IndexError) as error:
        with pytest.raises(type(error)):
            eval(call, {"np": np} | arrays)
    else:
        assert eval(call, {"np": np} | arrays).tolist() == expected.tolist()


def test_what_32_bits_cannot_hold_is_refused(lesser):
    n, huge = lesser.array(N), lesser.array([2**32 + 1, 1])
    for error, call in [
        (ValueError, lambda: knp.ravel_multi_index((n, n), (10**5, 10**5))),
        (ValueError, lambda: knp.unravel_index(n, (10**5, 10**5))),
        (ValueError, lambda: knp.random.default_rng(0).choice(2**40, 3, replace=False)),
        (OverflowError, lambda: knp.where(n > 4, 2**40, 0)),
        (OverflowError, lambda: (n > 4) + 2**40),
    ]:
        with pytest.raises(error, match="int32"):
            call()
    with pytest.raises(ValueError, match="32 bits"):
        knp.repeat(n[0, :2], huge)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
@pytest.mark.parametrize("bins", [4, 50, [-np.inf, 1.7e9 + 2.5, 1.7e9 + 2.7, 1.7e9 + 7]])
def test_a_histogram_tells_large_integers_apart(lesser, dtype, bins):
    host = np.arange(1_700_000_000, 1_700_000_020, dtype=dtype)
    a = lesser.array(host)
    assert knp.histogram(a, bins)[0].tolist() == np.histogram(host, bins)[0].tolist()
    assert knp.histogramdd(a, [bins])[0].tolist() == np.histogramdd(host, [bins])[0].tolist()


@pytest.mark.parametrize("extreme", [2**60 + 1, 2**63 - 1])
def test_a_histogram_holds_the_integers_that_gave_its_range(lesser, extreme):
    host = np.int64([-extreme, 5, extreme])
    assert knp.histogram(lesser.array(host), 3)[0].tolist() == [1, 1, 1]


def test_wide_numbers_may_lead_to_a_result_that_fits(lesser):
    n = lesser.array(N)
    for function in [
        kc.fuse(lambda n: n.astype("i8") * 2654435761 % 1000),
        lambda n: n & np.uint32(0xFFFFFFFF),
        lambda n: np.minimum(n, np.int64(2**40)),
    ]:
        identical(function(n).numpy(), getattr(function, "__wrapped__", function)(N).astype("i4"))
    assert kc.fuse(lambda n: (n * 1j).real)(n).dtype == np.float32


@pytest.mark.parametrize(
    ("steps", "finish"),
    [(40, lambda y: y.argmax()), (40, lambda y: y.mean()), (250, lambda y: y >> 20)],
)
def test_a_fused_integer_keeps_64_bits_where_its_expression_is_cut(lesser, steps, finish):
    def function(x):
        y = x.astype(np.int64) * x
        for _ in range(steps):
            y = y + 1
        return finish(y)

    host = np.int32([3, 2**17, 100_000])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        result = kc.fuse(function)(lesser.array(host)).numpy()
    assert result.itemsize == 4
    np.testing.assert_allclose(result, function(host), 1e-6)


def test_a_fused_cast_keeps_its_dtype(lesser):
    for host, dtype in [(np.float32([3e9]), "i8"), (np.int32([2**24 + 1]), "f8")]:
        cast = kc.fuse(lambda x, dtype: x.astype(dtype))(lesser.array(host), dtype)
        identical(cast.numpy(), host.astype(dtype))


def test_a_copy_is_ordered_after_a_store_to_the_same_word():
    with lesser_manager("storage8") as manager:
        a, one = manager.zeros(1002, np.uint8), manager.full(1, 7, np.uint8)
        manager.synchronize()
        before = manager.stats()["barriers"]
        with manager.capture() as steps:
            knp.add(a[:1001], 1, out=a[:1001])
            a[1001:] = one
        steps.eval()
        assert manager.stats()["barriers"] - before == 1
        assert a[-3:].tolist() == [1, 1, 7]


def test_asking_for_64_bits_raises(lesser):
    x, n, rng = lesser.array(X), lesser.array(N), knp.random.default_rng(0)
    for call in [
        lambda: knp.add(x, x, dtype=np.float64),
        lambda: x.sum(dtype=np.float64),
        lambda: n.sum(dtype=np.int64),
        lambda: n.cumsum(dtype=np.int64),
        lambda: knp.linspace(0, 1, dtype=np.float64),
        lambda: knp.arange(3, dtype=np.float64),
        lambda: rng.random(3, np.float64),
    ]:
        with pytest.raises(TypeError, match=r"needs the device feature shader\w+64: use \w+32"):
            call()


@pytest.mark.parametrize(
    "call",
    [
        "np.add(n, n, dtype={})",
        "n.sum(0, {})",
        "n.mean(dtype={})",
        "n.cumsum(dtype={})",
        "np.trace(n, dtype={})",
        "np.subtract.reduce(n, dtype={})",
        "np.add.reduceat(n, [0, 2], dtype={})",
        "np.dot(n, n.T).sum(dtype={})",
    ],
)
@pytest.mark.parametrize("kind", ["int", "float", "complex"])
def test_pythons_types_ask_for_the_devices_defaults(lesser, call, kind):
    expected = np.asarray(eval(call.format(kind), {"np": np, "n": N}))
    names = {"np": np, "n": lesser.array(N)}
    result = eval(call.format(kind), names)
    assert result.dtype == NARROWER[expected.dtype.name]
    np.testing.assert_allclose(result.numpy(), expected, rtol=1e-6)
    # The loop that is now cached must not answer for numpy's type.
    with pytest.raises(TypeError, match="needs the device feature"):
        eval(call.format(f"np.dtype({kind})"), names)


def test_counts_and_ranges_beyond_32_bits_are_not_wrapped(lesser):
    identical(knp.arange(2**40, 2**40 + 2).numpy(), np.arange(2**40, 2**40 + 2))
    identical(knp.arange(2**31, 0, -(2**30)).numpy(), np.arange(2**31, 0, -(2**30)))
    with pytest.raises(ValueError, match="at most"):
        knp.bincount(lesser.array([2**32 + 1]))
    out = lesser.zeros(9)
    assert knp.random.default_rng(0).random(out=out) is out
    assert 0 < out.numpy().min() < out.numpy().max() < 1


def test_inspection_reports_it(lesser):
    info = knp.__array_namespace_info__()
    assert [dtype.name for dtype in info.default_dtypes().values()] == [
        "float32",
        "complex64",
        "int32",
        "int32",
    ]
    assert info.dtypes().keys().isdisjoint(NARROWER) and "float32" in info.dtypes()
    with lesser_manager("float64") as manager:
        sums = manager.array(N).sum()
        is_wide = "shaderInt64" in manager._properties["features"]
        assert (
            sums.dtype
            == info.default_dtypes(device=manager)["integral"]
            == ("i8" if is_wide else "i4")
        )


DRAWS = [("random", ()), ("integers", (9,)), ("gamma", (2.5,)), ("poisson", (30.0,))]
DRAWS += LONG_RUN * [
    *[
        (name, ())
        for name in (
            "normal",
            "uniform",
            "exponential",
            "lognormal",
            "laplace",
            "logistic",
            "gumbel",
        )
    ],
    *[
        (name, (5.0,))
        for name in ("chisquare", "standard_t", "weibull", "pareto", "power", "rayleigh", "poisson")
    ],
    ("standard_gamma", (0.3,)),
    ("poisson", (1e7,)),
    ("beta", (0.5, 2)),
    ("f", (5, 9)),
    ("triangular", (0, 1, 3)),
    ("binomial", (1000, 0.3)),
    ("binomial", (10, 0.3)),
    ("geometric", (0.1,)),
    ("negative_binomial", (5, 0.2)),
    ("choice", (9,)),
    ("dirichlet", ([1, 2.0],)),
    ("multinomial", (20, [0.3, 0.7])),
    ("multivariate_normal", ([0, 1], [[1, 0.5], [0.5, 2]])),
]


@pytest.mark.parametrize(("name", "arguments"), DRAWS)
def test_random_draws(lesser, name, arguments):
    ours = getattr(knp.random.default_rng(0), name)(*arguments, size=20000).numpy()
    theirs = getattr(np.random.default_rng(0), name)(*arguments, size=20000)
    assert ours.dtype == NARROWER[theirs.dtype.name]
    marks = np.quantile(theirs, np.linspace(0.05, 0.95, 10), method="lower")
    shares = [(sample[..., None] <= marks).reshape(-1, 10).mean(0) for sample in (ours, theirs)]
    np.testing.assert_allclose(*shares, atol=0.02)


def test_counts_that_would_wrap_are_refused(lesser):
    rng = knp.random.default_rng(0)
    for draw, *arguments in [
        (rng.poisson, 3e9),
        (rng.poisson, lesser.array(np.float32([1, 3e9]))),
        (rng.binomial, 2**40, 0.5),
        (rng.geometric, 1e-12),
        (rng.negative_binomial, 1e9, 0.01),
    ]:
        # An array of parameters is widened, which may give the device's one warning.
        with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match="fit int32"):
            draw(*arguments)
    assert abs(int(rng.poisson(2e9)) - 2e9) < 1e6


def test_kernels_in_python(lesser):
    @kc.jit(group=2)
    def f(out, n, z, scale):
        i = kl.index()
        ours = kl.shared(2, z.dtype)
        ours[i % 2] = z[i] * np.float64(0.5)
        out[i] = n[i] / 3 + scale * np.sqrt(n[i]) + ours[i % 2].imag + kl.random(0, i) // 1

    z, n, out = X[0].astype(np.complex128) * 1j, N[0], lesser.zeros(5)
    with pytest.warns(RuntimeWarning, match="no float64"):
        f(out, lesser.array(n), lesser.array(z), 0.25)
    np.testing.assert_allclose(out.numpy(), n / 3 + 0.25 * np.sqrt(n) + z.imag / 2, rtol=1e-6)
    with warnings.catch_warnings(action="error"):
        f(lesser.zeros(5, "f4"), lesser.array(n), lesser.array(X[0]), np.float64(2))
