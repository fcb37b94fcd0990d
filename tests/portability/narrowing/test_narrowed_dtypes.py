"""Without float64 or int64, results are 32-bit, and a 64-bit operand gives one warning."""

import warnings

import numpy as np
import pytest
from narrowing_support import LONG_RUN, NARROWER, N, X, lesser_manager
from support import identical

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c import lang as kl

pytestmark = pytest.mark.filterwarnings("error")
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


def test_a_fit_knows_the_precision_and_the_range_that_it_has(lesser):
    lesser._has_warned_of_narrowing = True
    with pytest.warns(Warning, match="do not determine 3 coefficients"):
        fit = knp.polyfit([1.0, 1, 3, 3, 3], np.arange(5.0), 2)
    np.testing.assert_allclose(knp.polyval(fit, [1, 3]).numpy(), [0.5, 3], rtol=1e-5)
    x = np.linspace(2000, 2020, 20_000)
    np.testing.assert_allclose(knp.polyfit(x, 2 * x + 1, 1).numpy()[0], 2, rtol=1e-3)
    x = np.linspace(0, 1e7, 100)
    np.testing.assert_allclose(knp.polyfit(x, 4e-18 * x**3 + 1, 3).numpy()[0], 4e-18, rtol=1e-3)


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
