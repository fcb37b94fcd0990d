"""Complex arrays in casts, views, reductions, scans, sorts, products and fusion."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from library_support import computed, epsilon, layouts, place, seeds, shapes
from numpy.exceptions import ComplexWarning
from test_native_calls import python_calls

import kompute_c as kc
import kompute_c.numpy as knp

DTYPES = ["c8", "c16"]


def normal(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    return np.asarray(rng.standard_normal(shape) + 1j * rng.standard_normal(shape), dtype)


def with_ties(shape, dtype, seed=0, parts=(-np.inf, -1, -0.0, 0, 1, 2, np.inf, np.nan, -np.nan)):
    values = np.empty(shape, dtype)
    values.real, values.imag = np.random.default_rng(seed).choice(parts, (2, *values.shape))
    return values


def assert_close(array, expected, keeps_dtype=False):
    actual, expected = array.numpy(), np.asarray(expected)
    dtype = expected.dtype if keeps_dtype else computed(expected.dtype)
    assert (actual.shape, actual.dtype) == (expected.shape, dtype)
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(actual, expected)
        return
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(actual, expected, 0, 100 * epsilon(dtype) * scale)


def outcome(statements, library, convert):
    """What the last of `statements` gives or raises, and whether a ComplexWarning came."""
    z = np.complex64([[1.5 + 2j, 3.25 - 1j, 0], [0.5j, 4, 2.125 + 2j]])
    hosts = {"z": z, "w": z.astype("c16"), "x": np.float32([[1, 0, 3], [2, 5, 4]])}
    names = {name: convert(host) for name, host in hosts.items()} | {"xp": library, "np": np}
    *earlier, last = statements.split("; ")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            exec("\n".join(earlier), names)
            result = eval(last, names)
        except TypeError:
            result = TypeError
    return result, any(one.category is ComplexWarning for one in caught)


CASES = """
w.astype('c8')
w.astype('i4')
z.astype(bool)
x.astype('i2').astype('c8')
z.astype('f4', casting='same_kind')
x[...] = z; x
x[0] = 1j; x
x += 1j; x
x * 1j
x.astype('f2') + 1j
x.astype('i1') + 1j
x.astype('f8') + z
z * 2.5 + 1
z * np.float64(2)
x * np.complex64(1 + 2j)
x.astype('i4') - np.complex128(1 + 2j)
(w * 2.0 + 3j) / (1 - 1j)
z == 4
xp.logical_and(x, 1j)
xp.add(x, 1j, dtype='f4', casting='unsafe')
xp.add(z, 1, out=x, casting='unsafe')
xp.add(x, 1, dtype='c8')
xp.where(x > 1, 1j, x)
xp.where(z, x, 2)
xp.abs(z, dtype='f8')
xp.abs(w, dtype='f4')
xp.abs(z, dtype='c8')
xp.round(w, 1)
xp.clip(z, 1, 3 + 1j)
xp.angle(z, deg=True)
xp.angle(x - 2)
xp.angle(x > 2)
xp.iscomplex(x)
xp.real_if_close(x + 1e-7j)
xp.real_if_close(z, tol=0.5)
xp.sort_complex(z)
xp.sort_complex(x)
xp.sort_complex(x.astype('i2'))
z.T[::-1].imag
z[:0].imag
z.real[0] = 7; z
z.real = x[0]; z.imag = 3; z
z.real = w; z
x.real = 2; x
x.imag = 2; x
z.sum(dtype='f4')
z.sum(0, out=x[0])
x.sum(dtype='c16', initial=1j)
x.sum(initial=1j)
z.prod(1, where=x > 1, initial=2j)
w.mean(where=x > 1)
w.max(1, where=x > 1, initial=1j)
z.var(dtype='c16')
w.std(0, ddof=1)
z.var(where=x > 1)
z.any(0)
w.all(1)
z[:0].sum(0)
z[:0].prod(0)
z.cumsum(dtype='f4')
x.cumsum(1, dtype='c8')
xp.multiply.accumulate(z, 1)
xp.subtract.reduce(z)
xp.sort(z[:0])
x @ z.T
w.T @ x.astype('i4')
z[:, :0] @ w[:0]
xp.matmul(z, z.T, out=x[:, 1:])
z[:, :2] @= z[:, 1:]; z
xp.dot(z, 2j)
xp.dot(z, xp.stack([w.T, w.T]))
"""
# No device narrows these, which move values or write to a 64-bit array.
KEEPING_CASES = """
z.astype('c16')
z.astype('f8')
w[:, 1] = 2 - 1j; w
xp.multiply(z, 1j, out=w, where=x > 1)
xp.real_if_close(w)
w[0, 1, ...].real
w.imag *= 2; w
xp.matmul(z, z.T, out=w[:, 1:])
xp.full_like(w, 1 - 2j)
xp.ones_like(w)
""".strip().splitlines()


@pytest.mark.parametrize("statements", CASES.strip().splitlines() + KEEPING_CASES)
def test_results_errors_and_warnings_are_numpys(mgr, statements):
    expected, warns = outcome(statements, np, np.copy)
    # The second call finds its loop in the cache, and must warn all the same.
    for _ in range(2):
        actual, warned = outcome(statements, knp, mgr.array)
        assert (actual is TypeError, warned) == (expected is TypeError, warns)
        if expected is not TypeError:
            assert_close(actual, expected, keeps_dtype=statements in KEEPING_CASES)


def test_parts_of_a_read_only_array_are_read_only(mgr):
    repeated = knp.broadcast_to(mgr.zeros(2, "c8"), (3, 2))
    with pytest.raises(ValueError, match="read-only"):
        repeated.imag[0] = 1
    with pytest.raises(AttributeError, match="cannot be deleted"):
        del repeated.real


@pytest.mark.parametrize("dtype", DTYPES)
def test_creation(mgr, dtype):
    assert_close(knp.eye(70, k=1, dtype=dtype, device=mgr), np.eye(70, k=1, dtype=dtype), True)
    assert_close(knp.full(5000, 1 - 2j, dtype, device=mgr), np.full(5000, 1 - 2j, dtype), True)
    assert_close(knp.linspace(0, 1, dtype=dtype, device=mgr), np.linspace(0, 1, dtype=dtype))


def test_kernels_for_real_numbers_refuse(mgr):
    images = mgr.zeros((1, 1, 3, 3), "c8")
    with pytest.raises(TypeError, match="complex64"):
        kc.conv2d(images, images)


def test_a_repeated_call_enters_no_python_function(mgr):
    code = compile("(z * 2j + 1).sum(); abs(z).max(); z @ z; z[0] = 1j", "<statements>", "exec")
    names = {"z": mgr.array(normal((5, 5), "c8"))}
    for _ in range(300):
        exec(code, names)
    assert python_calls(code, names) == []


@pytest.mark.parametrize("dtype", DTYPES)
def test_large_arrays_take_vector_loads(mgr, dtype):
    host = normal(2**18 + 3, dtype)
    array = mgr.array(host)
    assert_close(array[1:] * array[:-1], host[1:] * host[:-1])
    assert_close(array.sum(), host.sum())
    assert_close(array.var(), host.var())
    assert_close(array[3:].reshape(-1, 64).mean(0), host[3:].reshape(-1, 64).mean(0))
    assert_close(array.cumsum(), host.cumsum(dtype=np.clongdouble).astype(dtype))


@settings(max_examples=12)
@given(st.data(), shapes(1, 3, 1, 40), st.sampled_from(DTYPES), seeds)
def test_sums_along_any_axis_of_any_layout(mgr, data, shape, dtype, seed):
    host, axis = normal(shape, dtype, seed), data.draw(st.integers(0, len(shape) - 1))
    array = place(mgr, host, data.draw(layouts(len(shape))))
    for name in "sum", "std", "cumsum":
        assert_close(getattr(knp, name)(array, axis), getattr(np, name)(host, axis))


@pytest.mark.parametrize("dtype", DTYPES)
def test_extremes_follow_numpys_order(mgr, dtype):
    host = with_ties((60, 9), dtype, parts=(-np.inf, -1, 0, 1, np.inf))
    host[0], host[1] = complex(-np.inf, -np.inf), complex(np.inf, np.inf)
    host[2, 4], host[3, 5] = complex(0, np.nan), complex(np.nan, 0)
    for name in "min", "max", "argmin", "argmax":
        actual = getattr(knp, name)(mgr.array(host), 1).numpy()
        np.testing.assert_array_equal(actual, getattr(np, name)(host, 1))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("shape", "axis"), [((3, 50, 2), 1), ((2, 1500), -1), ((4, 5), None)])
def test_sorts_are_stable_and_put_nan_last(mgr, dtype, shape, axis):
    host = with_ties(shape, dtype)
    array = mgr.array(host)
    assert_close(knp.argsort(array, axis), np.argsort(host, axis, kind="stable"))
    assert knp.sort(array, axis).numpy().tobytes() == np.sort(host, axis, kind="stable").tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5,), (5,)),
        ((4, 5), (5,)),
        ((5,), (2, 5, 3)),
        ((3, 1), (1, 1)),
        ((2, 1, 4, 5), (3, 5, 2)),
        ((33, 70), (70, 21)),
    ],
)
@settings(max_examples=3)
@given(data=st.data())
def test_products_of_any_layout(mgr, dtype, left, right, data):
    a, b = normal(left, dtype, 1), normal(right, dtype, 2)
    x, y = (place(mgr, host, data.draw(layouts(host.ndim))) for host in (a, b))
    assert_close(x @ y, a @ b)


def test_products_and_sorts_can_be_captured(mgr):
    array = mgr.zeros((4, 4), "c16")
    with mgr.capture() as sequence:
        result = knp.sort(array @ array + 1j)
    array[...] = host = normal((4, 4), "c16")
    sequence.eval()
    assert_close(result, np.sort(host @ host + 1j))


def chain(a, b):
    c = np.exp(a * b + 0.5j) / (b - 2.0)
    return np.sqrt(c * c.real) - np.abs(a)


def by_rows(a, b):
    c = a * b
    return c - c.mean(-1, keepdims=True) * c.var(-1, keepdims=True)


def running(a, b):
    return np.cumsum(a * b + 1j, -1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("function", [chain, by_rows, running])
def test_fusion_keeps_the_bits(fresh_mgr, dtype, function):
    hosts = normal((6, 200), dtype, 1), normal((6, 200), dtype, 2)
    arrays = [fresh_mgr.array(host) for host in hosts]
    results, dispatches = [], []
    for _ in range(4):
        before = fresh_mgr.stats()["dispatches"]
        results.append(function(*arrays).numpy().tobytes())
        dispatches.append(fresh_mgr.stats()["dispatches"] - before)
    assert dispatches[-1] < dispatches[0]
    if function is not running:
        results.append(kc.fuse(function)(*arrays).numpy().tobytes())
    assert len(set(results)) == 1
    assert_close(function(*arrays), function(*hosts))


def update_parts(z, turn):
    before = z.real * 2
    z.real += z.imag
    z.imag = before
    return z * turn


def follow_the_whole(z, turn):
    w = z * turn
    part = w.imag
    w += 1j
    first = part + 0
    part[0] = 5
    return first + w + np.angle(z.conj())


def read_a_part_after_an_update(z, turn):
    part = z.real
    z *= turn
    return part


@pytest.mark.parametrize("function", [update_parts, follow_the_whole, read_a_part_after_an_update])
def test_parts_are_views_inside_a_fused_function(mgr, function):
    host = normal(5, "c8")
    array, fused = mgr.array(host), kc.fuse(function)
    for turn in 1j, 2 - 1j:
        assert_close(fused(array, turn), function(host, turn))
        assert_close(array, host)
