"""Norms and condition numbers, against numpy's."""

import os

import numpy as np
import pytest
from library_support import computed
from matrices import DTYPES, gaussian, general, wide

from kompute_c.numpy import linalg

LONG = os.environ.get("HYPOTHESIS_PROFILE") == "long"
VECTOR_ORDERS = [None, 0, 1, 2, -1, 2.5, np.inf, -np.inf]
MATRIX_ORDERS = [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]
each_dtype = pytest.mark.parametrize("dtype", DTYPES if LONG else [np.float32])

pytestmark = pytest.mark.usefixtures("mgr")


def compare(name, x, *arguments, **options):
    with np.errstate(all="ignore"):
        expected = np.asarray(getattr(np.linalg, name)(x, *arguments, **options))
    result = getattr(linalg, name)(x, *arguments, **options).numpy()
    assert (result.shape, result.dtype) == (expected.shape, computed(expected.dtype))
    np.testing.assert_allclose(result, expected, 200 * np.finfo(result.dtype).eps)


@each_dtype
@pytest.mark.parametrize("order", VECTOR_ORDERS)
def test_vector_norms(dtype, order):
    x = gaussian((3, 5), dtype)
    x[1, 2] = 0
    compare("norm", x[1], order)
    compare("norm", x, order, axis=-1, keepdims=True)
    if order is not None:
        compare("vector_norm", x, ord=order)


@each_dtype
@pytest.mark.parametrize("order", MATRIX_ORDERS)
def test_matrix_norms(dtype, order):
    x = general("random", (2, 5, 3), dtype)
    compare("matrix_norm", x, ord=order)
    compare("norm", x, order, axis=(2, 1), keepdims=True)


def test_axes_and_dtypes():
    x = gaussian((2, 3, 4), np.float32)
    compare("norm", x)
    compare("norm", x, keepdims=True)
    compare("norm", x[0], 1)
    compare("norm", np.float32(-2))
    compare("vector_norm", x, axis=(2, 0), keepdims=True)
    compare("norm", np.int8([100, -128]))
    compare("norm", np.complex64([3 + 4j, 12j]))
    if LONG:
        compare("norm", np.float16([3, 4]))


@pytest.mark.parametrize("order", [None, 1, 2, np.inf])
def test_empty_arrays_have_the_norm_zero(order):
    for shape in ((0,), (0, 3), (3, 0)):
        assert linalg.norm(np.zeros(shape, np.float32), order) == 0


@pytest.mark.parametrize("kind", ["huge", "tiny"])
@pytest.mark.parametrize("order", ["nuc", 1, 2, -2, np.inf])
def test_norms_without_squares_keep_their_range(kind, order):
    compare("matrix_norm", general(kind, (2, 5, 3), np.float32), ord=order)


def test_special_values_reach_the_norm():
    for value in (np.nan, np.inf):
        for order in (1, 2, np.inf):
            compare("norm", np.float32([1, value, 2]), order)


@each_dtype
@pytest.mark.parametrize("order", MATRIX_ORDERS)
def test_condition_numbers_ignore_the_scale(dtype, order):
    x = np.stack([general(kind, (3, 3), dtype) for kind in ("random", "huge", "tiny")])
    result = linalg.cond(x, order)
    assert (result.shape, result.dtype) == ((3,), x.real.dtype)
    expected = np.linalg.cond(wide(x[0]), order).real
    np.testing.assert_allclose(result.numpy(), expected, 200 * np.finfo(dtype).eps)


@pytest.mark.parametrize("order", [None, -2, 1, "fro", "nuc"])
def test_singular_matrices_are_infinitely_ill_conditioned(order):
    x = np.float32([np.diag([1, 0, 2]), np.zeros((3, 3)), np.eye(3)])
    result = linalg.cond(x, order).numpy()
    assert list(result[:2]) == [0 if order == -2 else np.inf, np.inf]
    assert np.isfinite(result[2])


def test_cond_keeps_nan_and_takes_other_shapes():
    x = np.float32([np.eye(3), np.eye(3)])
    x[0, 1, 1] = np.nan
    compare("cond", x, 1)
    compare("cond", general("random", (2, 5, 3), np.float32))
    compare("cond", x[:0], 1)


def test_norms_can_be_captured(mgr):
    x = mgr.zeros((2, 3, 3), np.float32)
    with mgr.capture() as sequence:
        results = linalg.matrix_norm(x), linalg.cond(x, 1)
    x[...] = host = general("random", x.shape, np.float32)
    sequence.eval()
    np.testing.assert_allclose(results[0].numpy(), np.linalg.norm(host, axis=(1, 2)), 1e-5)
    np.testing.assert_allclose(results[1].numpy(), np.linalg.cond(host, 1), 1e-5)


@pytest.mark.parametrize(
    ("name", "shape", "arguments", "error", "cause"),
    [
        ("norm", (3,), ["fro"], ValueError, "vector norm"),
        ("norm", (3, 3), [3], ValueError, "matrix norm"),
        ("norm", (3, 3, 3), [1], ValueError, "one or two axes"),
        ("norm", (3, 3), [None, (0, -2)], ValueError, "distinct"),
        ("norm", (3, 3), [None, 2], np.exceptions.AxisError, "out of bounds"),
        ("norm", (0,), [-np.inf], ValueError, "min"),
        ("cond", (0, 0), [], np.linalg.LinAlgError, "empty"),
        ("cond", (2, 3), [1], np.linalg.LinAlgError, "square"),
    ],
)
def test_bad_arguments(name, shape, arguments, error, cause):
    x = np.ones(shape, np.float32)
    with pytest.raises(error):
        getattr(np.linalg, name)(x, *arguments)
    with pytest.raises(error, match=cause):
        getattr(linalg, name)(x, *arguments)
