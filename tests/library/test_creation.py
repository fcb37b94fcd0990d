"""The functions that make arrays, against numpy."""

import pickle

import numpy as np
import pytest
from expression_checks import check, check_error, lines
from hypothesis import given
from hypothesis import strategies as st
from library_support import DTYPES, assert_computed, assert_same, computed, epsilon, sample

import kompute_c as kc
import kompute_c.numpy as knp


@pytest.mark.parametrize("dtype", [*DTYPES, np.complex64, None])
@pytest.mark.parametrize("shape", [(), 0, (3, 5)])
def test_constant_arrays(mgr, shape, dtype):
    assert_same(knp.zeros(shape, dtype, device=mgr), np.zeros(shape, dtype))
    assert_same(knp.ones(shape, dtype, device=mgr), np.ones(shape, dtype))
    assert_same(knp.full(shape, 7.25, dtype, device=mgr), np.full(shape, 7.25, dtype))
    made, expected = knp.empty(shape, dtype, device=mgr), np.empty(shape, dtype)
    assert (made.shape, made.dtype) == (expected.shape, expected.dtype)


def test_full_broadcasts_its_value_and_keeps_its_bits(mgr):
    row = sample(3, "i4")
    assert_same(knp.full((2, 3), row, device=mgr), np.full((2, 3), row))
    assert_same(knp.full((2, 3), mgr.array(row)), np.full((2, 3), row))
    assert np.signbit(knp.full(5000, -0.0, device=mgr).numpy()).all()


def test_like_forms_follow_their_model(mgr):
    host = sample((2, 3), "i2")
    a = mgr.array(host)
    assert_same(knp.zeros_like(a), np.zeros_like(host))
    assert_same(knp.ones_like(a, "f4"), np.ones_like(host, "f4"))
    assert_same(knp.full_like(a, 2.9, shape=4), np.full_like(host, 2.9, shape=4))
    assert_same(knp.ones_like(host, device=mgr), np.ones_like(host))
    assert knp.empty_like(a).device is mgr


def test_asarray_copies_only_when_it_must(mgr, fresh_mgr):
    host = sample(5, "f4")
    a = knp.asarray(host, device=mgr)
    assert knp.asarray(a) is a
    assert not knp.array(a)._overlaps(a)
    assert_same(knp.asarray(a, "f8"), host.astype("f8"))
    moved = knp.asarray(a, device=fresh_mgr)
    assert moved.device is fresh_mgr
    assert_same(moved, host)
    for value, dtype in ((host, None), (a, "f8")):
        with pytest.raises(ValueError, match="needs a copy"):
            knp.asarray(value, dtype, device=mgr, copy=False)


def test_the_default_device():
    assert knp.zeros(1).device is knp.asarray([1]).device is kc.default_manager()


@pytest.mark.parametrize(
    "arguments",
    [(4,), (3, 5, 1), (5, 3, -4), (2, 2, 7), (0,), (1, 9, 8), (2, 3, 2**63), (2, 3, -(2**64))],
)
def test_eye(mgr, arguments):
    assert_same(knp.eye(*arguments, device=mgr), np.eye(*arguments))
    assert_same(knp.identity(arguments[0], bool, device=mgr), np.identity(arguments[0], bool))


@pytest.mark.parametrize(
    ("arguments", "dtype"),
    [
        ((10_001,), None),
        ((0,), None),
        ((5, 2), None),
        ((7, -20, -3), None),
        ((2**62, 2**62 + 9, 2), None),
        ((2**64 - 5, 2**64 - 1), "u8"),
        ((300,), "u1"),
        ((9, 0, -1), "u2"),
        ((255, 256), "u1"),
        ((-3, 3, 0.5), "i4"),
        ((0, 1, 0.1), None),
        ((0, 1, np.inf), None),
        ((-805 / 997, 3, 1.0), "f4"),
        ((1, 900, 0.3), "f2"),
        ((np.int8(-100), np.int8(100), np.int8(7)), None),
        ((np.float32(0.5), 4), None),
    ],
)
def test_arange(mgr, arguments, dtype):
    plain = [value.item() if isinstance(value, np.generic) else value for value in arguments]
    # A range that 32 bits cannot hold is not wrapped.
    compare = assert_same if dtype or max(plain[:2]) >= 2**31 else assert_computed
    compare(knp.arange(*arguments, dtype=dtype, device=mgr), np.arange(*plain, dtype=dtype))


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_arange_in_a_complex_dtype(mgr, dtype):
    assert_same(knp.arange(-1, 3, 0.5, dtype, device=mgr), np.arange(-1, 3, 0.5, dtype))


bounds = st.integers(-(10**6), 10**6).map(lambda n: n / 997)


@given(bounds, bounds, st.floats(0.1, 50), st.sampled_from(["f4", "f8"]))
def test_arange_of_floats_rounds_as_numpy_does(mgr, start, stop, step, dtype):
    step = step if stop > start else -step
    assert_same(
        knp.arange(start, stop, step, dtype, device=mgr), np.arange(start, stop, step, dtype)
    )


@given(bounds, bounds, st.integers(0, 70), st.booleans(), st.sampled_from([None, "f4", "i4"]))
def test_linspace(mgr, start, stop, num, endpoint, dtype):
    result, step = knp.linspace(start, stop, num, endpoint, True, dtype, device=mgr)
    expected, expected_step = np.linspace(start, stop, num, endpoint, True, dtype)
    if computed(float) == np.float64:
        assert_same(result, expected)
        np.testing.assert_equal(step, expected_step)
    else:
        # The steps are float32 for every dtype, so an integer may be off by one.
        assert (result.shape, result.dtype) == (expected.shape, computed(expected.dtype))
        rounding = 4 * epsilon(float) * max(abs(start), abs(stop))
        allowed = 1 if dtype == "i4" else rounding
        np.testing.assert_allclose(result.numpy(), expected, rtol=0, atol=allowed)
        np.testing.assert_allclose(step, expected_step, rtol=0, atol=rounding)


def test_linspace_takes_its_dtype_from_numpy_scalars(mgr):
    assert_same(knp.linspace(np.float32(1), 2, 5, device=mgr), np.float32([1, 1.25, 1.5, 1.75, 2]))


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("arange", (0, 5, 0), ZeroDivisionError, "step"),
        ("arange", (np.nan,), ValueError, "finite"),
        ("arange", ("5",), TypeError, "real scalar, got str"),
        ("arange", (0, 3, 1, bool), TypeError, "bool"),
        ("linspace", (0, 1, -1), ValueError, "got -1"),
        ("linspace", ([0, 1], [2, 3, 4]), ValueError, "broadcast"),
        ("geomspace", (0, 2), ValueError, "other than zero"),
        ("indices", ((2, -1),), ValueError, "0 or more"),
        ("zeros", (3, None, "X"), ValueError, "got 'X'"),
        ("zeros", (3, None, 1), TypeError, "got int"),
        ("full", (3, 256, "u1"), OverflowError, "256"),
        ("full", (3, [1, 2]), ValueError, "broadcast"),
    ],
)
def test_bad_arguments(mgr, name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(knp, name)(*arguments, device=mgr)


def test_device_must_be_a_manager():
    with pytest.raises(TypeError, match="must be a Manager, got str"):
        knp.zeros(3, device="gpu")


@lines("""
    xp.arange(stop=4), xp.linspace([0, 1], [[2], [3]], 3)
    xp.linspace(d, 9, 4), xp.linspace(s, d, 3, False, True, axis=-1)
    xp.linspace(1, d, 0), xp.linspace(d, 7, 1, retstep=True)[0]
    xp.linspace(v, 4, 50, dtype=int), xp.linspace(v, 40, 50, dtype=int)
    xp.logspace(0, 3, 4), xp.logspace(0, 1, 3, False, 2)
    xp.logspace(0, 1, 4, base=d, axis=-1), xp.logspace(d[:, None], 2, 2, base=d)
    xp.geomspace(-1000, -1, 4), xp.geomspace(np.float32(1), [2, 4], 3, False, axis=1)
    xp.array([v, v[::-1]]), xp.array([(s, 1), [2.5, s]]), xp.array([s, 2.5], "i4", ndmin=3)
    xp.zeros(2, like=v), xp.ones(2, like=v), xp.eye(2, like=v), xp.arange(3, like=v)
    xp.asarray([1], like=v), xp.asanyarray(m), xp.full_like(m, s, None, "C", True, (2, 1))
    xp.indices((2, 3)), xp.indices(()), xp.indices((0, 2), float, sparse=True)
    xp.fromfunction(lambda i, j, k: i * k + j, (2, 3), k=10)
    xp.meshgrid(v, d, m), xp.meshgrid(v, [1, 2], indexing="ij", sparse=True), xp.meshgrid(s)
    xp.ix_(v, [1, 2], [], [True, False, True])
    xp.mgrid[1:5], xp.mgrid[:1:5j], xp.mgrid[:3, 1:2:0.25], xp.mgrid[:2, -1:1:1j], xp.mgrid[:3,]
    xp.ogrid[:3, 5:0:-2], xp.ogrid[3:0, :1:3j]
    xp.r_[v, 7, 0:3, 0:1:3j], xp.r_[u, 1], xp.r_[u, np.int32(1)], xp.r_[[s, s], s]
    xp.r_["0,2", v, v], xp.r_["1,3,0", v, v], xp.r_["0,3,-2", v], xp.r_["-1", m, m]
    xp.c_[v, 1:6], xp.c_[m, m[:, 0]], xp.c_[s, 1]
    xp.tri(3), xp.tri(2, 4, 1, bool), xp.tri(-1)
    xp.tril(t), xp.triu(t, 1), xp.tril(m.T, -(10**12)), xp.triu(v, -1), xp.tril(b), xp.tril(e)
    xp.diag(v, -2), xp.diag(m, 1), xp.diagflat(m.T, 1), xp.diagflat(e, 2)
    xp.vander(v), xp.vander(v, 3, True), xp.vander(v, 0), xp.vander(v[:0], 2)
""")
def test_patterns(mgr, expression):
    check(mgr, expression)


@lines("""
    xp.geomspace(d, 100, 4), xp.arange(s), xp.mgrid[:s, :2], xp.ix_(b, v)
    xp.asarray_chkfinite(d), xp.asarray_chkfinite(v)
""")
def test_patterns_that_read_values(mgr, expression):
    check(mgr, expression, waits=True)


@lines("""
    xp.geomspace(v, 2) # other than zero
    xp.asarray_chkfinite(d * np.inf) # infs or NaNs
    xp.array([v, v[1:]]) # one shape
    xp.asarray(m.T, order="C", copy=False) # needs a copy
    xp.require(m, requirements="CF") # got both
    xp.meshgrid(v, indexing="ji") # got 'ji'
    xp.ix_(m) # 1 dimension
    xp.mgrid[3:0, :2] # leads away
    xp.r_["x", 1] # got 'x'
    xp.r_[1, "0"] # first item
    xp.r_[u, 300] # 300
    xp.tril(s) # 1 or more dimensions
    xp.diag(t) # 1 or 2 dimensions
    xp.vander(m) # 1 dimension
    xp.fill_diagonal(v, 1) # 2 or more dimensions
    xp.fill_diagonal(t, 1) # one length
    xp.fill_diagonal(xp.broadcast_to(v, (5, 5)), 1) # read-only
""")
def test_bad_patterns(mgr, expression):
    check_error(mgr, expression)


@pytest.mark.parametrize("shape", [(3, 3), (2, 5), (6, 2), (7, 2), (8, 2), (2, 0), (3, 3, 3)])
@pytest.mark.parametrize("wrap", [False, True])
def test_fill_diagonal(mgr, shape, wrap):
    host = sample(shape[::-1], "i4")
    a = mgr.array(host)
    for value in (2.7, [[1, 2], [3, 4]], []):
        knp.fill_diagonal(a.T, value, wrap)
        np.fill_diagonal(host.T, value, wrap)
        assert_same(a, host)


def test_require_copies_for_what_an_array_lacks(mgr):
    a = mgr.zeros((2, 3), "i4")
    assert knp.require(a, "i4", ["C_CONTIGUOUS", "w", "A"]) is a
    assert knp.isfortran(knp.require(a, None, "F"))
    for source, flags in [(a, "O"), (knp.broadcast_to(a, a.shape), "W")]:
        assert not knp.shares_memory(knp.require(source, None, flags), a)


def test_from_dlpack_shares_only_within_a_manager(mgr, fresh_mgr):
    a = fresh_mgr.array([1, 2])
    assert knp.shares_memory(knp.from_dlpack(a), a)
    assert not knp.shares_memory(knp.from_dlpack(a, copy=True), a)
    assert_same(knp.from_dlpack(a, device=mgr), np.array([1, 2]))
    for x, device in [(np.ones(2), None), (a, mgr)]:
        with pytest.raises(BufferError, match="needs a copy"):
            knp.from_dlpack(x, device=device, copy=False)


def test_lists_that_are_not_joined_on_the_device(mgr):
    records = knp.array([(mgr.array(1), 2.5)], "i4,f4")
    assert_same(records, np.array([(1, 2.5)], "i4,f4"))
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="dimension"):
        knp.array(endless)


def test_index_tricks_pickle_by_name_and_give_no_matrix(mgr):
    for trick in (knp.mgrid, knp.ogrid, knp.r_, knp.c_):
        assert pickle.loads(pickle.dumps(trick)) is trick
    assert_same(knp.r_["r", 1, 2], np.array([[1, 2]]))
    assert_same(knp.r_["c", 1, 2], np.array([[1], [2]]))
