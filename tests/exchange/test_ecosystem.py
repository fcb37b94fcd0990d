"""Other libraries, given Arrays, keep them on the device and find numpy's answers."""

import numpy as np
import pytest

import kompute_c as kc
import kompute_c.numpy as knp

HOST = np.random.default_rng(0).normal(size=(6, 8))
GAPS = np.where(HOST > 1.2, np.nan, HOST)


def assert_on_device_and_close(result, expected):
    assert type(result) is kc.Array and result.dtype == expected.dtype
    np.testing.assert_allclose(result.numpy(), expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    "expression",
    [
        "x.sum()",
        "x.mean('time')",
        "x.std('place', ddof=1)",
        "x.var()",
        "x.min('time')",
        "x.max()",
        "x.prod('time')",
        "x.median('time')",
        "x.quantile(0.3, 'time')",
        "x.count('time')",
        "x.argmax('time')",
        "x.cumsum('time')",
        "(x > 0).any('time')",
        "x.groupby('season').mean()",
        "x.groupby('season').sum()",
        "x.groupby('season') - x.groupby('season').max()",
        "x.rolling(time=3).mean()",
        "x.rolling(time=3, center=True, min_periods=1).max()",
        "x.rolling(time=2).std()",
        "x.coarsen(time=2).mean()",
        "x.fillna(0).dot(x.fillna(1), dim='time')",
        "x.weighted(abs(x).fillna(0)).mean('time')",
        "x.where(x > 0, -1).isel(time=[4, 1]).T",
        "x.shift(time=1).diff('place')",
        "xr.concat([x, x * 2], 'time')",
    ],
)
def test_xarray(mgr, expression):
    xr = pytest.importorskip("xarray")
    labels = {"dims": ("place", "time"), "coords": {"season": ("time", np.arange(8) % 3)}}
    result, expected = (
        eval(expression, {"xr": xr, "x": xr.DataArray(data, **labels)})
        for data in (mgr.array(GAPS), GAPS)
    )
    assert result.dims == expected.dims
    assert_on_device_and_close(result.data, expected.values)


@pytest.mark.parametrize(
    "expression",
    [
        "einops.rearrange(x, '(a b) (c d) -> c a (d b)', a=2, c=4)",
        "einops.rearrange([x, x], 'n a b -> b (n a)')",
        "einops.reduce(x, '(a 2) b -> b a', 'mean')",
        "einops.reduce(x, 'a b -> a ()', 'max')",
        "einops.repeat(x, 'a b -> a (n b)', n=2)",
        "einops.unpack(*einops.pack([x, x[:, 0]], 'a *'), 'a *')[1]",
    ],
)
def test_einops(mgr, expression):
    einops = pytest.importorskip("einops.array_api")
    result, expected = (
        eval(expression, {"einops": einops, "x": x}) for x in (mgr.array(HOST), HOST)
    )
    assert_on_device_and_close(result, expected)


DASK_EXPRESSIONS = [
    "(x * x.T[:, :1].T + 1).sum(axis=0)",
    "x.mean()",
    "x.std(axis=1)",
    "da.nanmax(x, axis=0)",
    "x.argmin(axis=1)",
    "x @ x.T",
    "da.einsum('ij,kj->ik', x, x)",
    "da.dot(x.T, x) + da.tensordot(x, x, 2)",
    "da.corrcoef(x)",
    "x.cumsum(axis=1)",
    "da.where(x > 0, x, 0)[1:, ::2].rechunk((2, 2))",
    "x[[4, 0, 3]]",
    "x[x > 0]",
    "da.concatenate([x, da.exp(x)]).reshape(-1)",
    "x.map_overlap(lambda block: block + np.roll(block, 1, 0), depth=1, boundary='reflect')",
]


def chunked(da, expression, data):
    x = da.from_array(HOST, chunks=(3, 4)).map_blocks(data, meta=data(HOST[:0, :0]))
    return eval(expression, {"da": da, "np": np, "x": x})


@pytest.mark.parametrize("expression", DASK_EXPRESSIONS)
def test_dask_with_device_chunks(mgr, expression):
    da = pytest.importorskip("dask.array")
    result, expected = (chunked(da, expression, f).compute() for f in (knp.asarray, np.asarray))
    assert_on_device_and_close(result, expected)


def test_dask_with_device_chunks_on_a_cluster_of_processes(mgr, tmp_path):
    da, distributed = pytest.importorskip("dask.array"), pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with distributed.Client(n_workers=2, threads_per_worker=1, **options) as client:
        futures = client.compute([chunked(da, one, knp.asarray) for one in DASK_EXPRESSIONS])
        results = client.gather(futures)
    for expression, result in zip(DASK_EXPRESSIONS, results, strict=True):
        assert_on_device_and_close(result, chunked(da, expression, np.asarray).compute())


def test_matplotlib_plots_arrays(mgr):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    a = mgr.array(HOST)
    (line,) = axes.plot(a[0], a[1])
    points, image = axes.scatter(a[2], a[3], c=a[4]), axes.imshow(a)
    counts = axes.hist(a[5], 3)[0]
    axes.contourf(a)
    axes.figure.draw_without_rendering()
    np.testing.assert_array_equal(line.get_xydata(), HOST[:2].T)
    np.testing.assert_array_equal(points.get_offsets(), HOST[2:4].T)
    np.testing.assert_array_equal(image.get_array(), HOST)
    np.testing.assert_array_equal(counts, np.histogram(HOST[5], 3)[0])


def test_cupys_ways_to_and_from_the_host(mgr):
    a, out = knp.zeros(HOST.shape), np.empty_like(HOST)
    a.set(HOST)
    assert knp.get_array_module(1, a) is knp and knp.get_array_module(HOST) is np
    assert a.get(out=out) is out and knp.asnumpy(HOST) is HOST
    for host in (out, a.get(), knp.asnumpy(a), a.T.get(order="A").T):
        assert type(host) is np.ndarray and host.flags.c_contiguous and (host == HOST).all()
    with pytest.raises(TypeError, match="dtype float64, got float32"):
        a.set(HOST.astype("f4"))
    with pytest.raises(ValueError, match=r"shape \(6, 8\), got \(8,\)"):
        a.set(HOST[0])
    with pytest.raises(ValueError, match="Manager"):
        knp.cuda.Device(1)


@pytest.mark.parametrize("waiter", [knp.cuda.get_current_stream, knp.cuda.Device])
def test_cupys_synchronize_runs_what_waits(mgr, waiter):
    a = mgr.array(HOST)
    mgr.synchronize()
    before, doubled = mgr.stats()["dispatches"], a * 2
    waiter().synchronize()
    assert mgr.stats()["dispatches"] == before + 1
    np.testing.assert_array_equal(doubled.numpy(), HOST * 2)


@pytest.mark.parametrize(
    "expression",
    [
        "scipy.stats.zscore(x)",
        "scipy.stats.ttest_ind(x[0], x[1]).pvalue",
        "scipy.stats.describe(x).kurtosis",
        "scipy.stats.rankdata(x[0])",
        "scipy.stats.norm.cdf(x)",
        "scipy.special.logsumexp(x, 0)",
        "scipy.special.softmax(x)",
        "scipy.integrate.trapezoid(x)",
        "scipy.integrate.simpson(x)",
        "scipy.cluster.vq.whiten(x)",
        "scipy.signal.convolve(x, x[:2])",
        "scipy.signal.welch(x, nperseg=4)[1]",
        "scipy.fft.rfft(x)",
        "scipy.linalg.svdvals(x)",
        "scipy.ndimage.gaussian_filter(x, 1)",
        "scipy.spatial.distance.cdist(x, x)",
    ],
)
def test_scipy_takes_arrays_without_its_array_api_mode(mgr, expression):
    scipy = pytest.importorskip("scipy")
    result, expected = (eval(expression, {"scipy": scipy, "x": x}) for x in (mgr.array(HOST), HOST))
    np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-10, atol=1e-12)
