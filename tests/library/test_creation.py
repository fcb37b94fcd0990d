"""The functions that make arrays, against numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from library_support import DTYPES, assert_same, sample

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


@pytest.mark.parametrize("arguments", [(4,), (3, 5, 1), (5, 3, -4), (2, 2, 7), (0,), (1, 9, 8)])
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
    assert_same(knp.arange(*arguments, dtype=dtype, device=mgr), np.arange(*plain, dtype=dtype))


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
    assert_same(result, expected)
    np.testing.assert_equal(step, expected_step)


def test_linspace_takes_its_dtype_from_numpy_scalars(mgr):
    assert_same(knp.linspace(np.float32(1), 2, 5, device=mgr), np.float32([1, 1.25, 1.5, 1.75, 2]))


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("arange", (0, 5, 0), ZeroDivisionError, "step"),
        ("arange", (np.nan,), ValueError, "finite"),
        ("arange", ("5",), TypeError, "real scalar, got str"),
        ("arange", (0, 2, 1, complex), TypeError, "complex128"),
        ("linspace", (0, 1, -1), ValueError, "got -1"),
        ("linspace", ([0, 1], 2), TypeError, "real scalar, got list"),
        ("zeros", (3, None, "F"), TypeError, "C order"),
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
