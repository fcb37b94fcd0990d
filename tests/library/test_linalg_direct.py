"""Solutions, inverses, determinants and Cholesky factors, judged as LAPACK's tests judge them."""

import os
import pickle

import numpy as np
import pytest
from library_support import assert_computed, assert_same, computed, epsilon, place
from matrices import (
    DTYPES,
    THRESHOLD,
    adjoint,
    factorization_ratio,
    gaussian,
    general,
    hermitian,
    solution_ratio,
    wide,
)
from products import use_tile

import kompute_c.numpy as knp
from kompute_c._planners.linalg import lu, working
from kompute_c._planners.product import tiles
from kompute_c.numpy import linalg

LONG = os.environ.get("HYPOTHESIS_PROFILE") == "long"
long_only = pytest.mark.skipif(not LONG, reason="compiles many kernels")
REGULAR = ["random", "ill-conditioned", "huge", "tiny"]
# Orders on both sides of each change of kernel. A quick run compiles only some of the kernels.
CASES = (
    [(dtype, n) for dtype in DTYPES for n in (1, 2, 3, 8, 9, 16, 17, 32, 33, 64, 101, 257)]
    if LONG
    else [
        *[(np.float32, n) for n in (1, 3, 8, 32, 33, 101)],
        *[(np.complex128, n) for n in (7, 45)],
        *[(np.float64, n) for n in (5, 40)],
    ]
)
each_case = pytest.mark.parametrize(("dtype", "n"), CASES)
small_and_blocked = pytest.mark.parametrize("n", [4, 40])

pytestmark = pytest.mark.usefixtures("mgr")


def each_kind(make, n, dtype, **options):
    return np.stack([make(kind, (n, n), dtype, n, **options) for kind in REGULAR])


def check_solve(a, b):
    x = linalg.solve(a, b)
    assert (x.shape, x.dtype) == (b.shape, computed(a.dtype))
    assert solution_ratio(a, x, b) < THRESHOLD


def check_cholesky(a, upper=False):
    result = linalg.cholesky(a, upper=upper)
    lower = adjoint(wide(result)) if upper else wide(result)
    diagonal = np.diagonal(lower, 0, -2, -1)
    assert (result.shape, result.dtype) == (a.shape, computed(a.dtype))
    assert not np.triu(lower, 1).any()
    assert (diagonal.real > 0).all()
    assert not diagonal.imag.any()
    assert factorization_ratio(a, lower @ adjoint(lower)) < THRESHOLD


def check_slogdet(a):
    (sign, logarithm), expected = linalg.slogdet(a), np.linalg.slogdet(wide(a))
    tolerance = THRESHOLD * a.shape[-1] * epsilon(a.dtype)
    assert (sign.dtype, logarithm.dtype) == (computed(a.dtype), computed(a.real.dtype))
    np.testing.assert_allclose(wide(sign), expected[0], 0, tolerance)
    np.testing.assert_allclose(wide(logarithm), expected[1], 4 * epsilon(a.dtype), tolerance)


@each_case
def test_solutions_and_inverses_have_small_residuals(dtype, n):
    a = each_kind(general, n, dtype)
    for count in (1, 2 * n + 3):
        check_solve(a, a @ gaussian((n, count), dtype))
    # The inverse of the huge one would be partly subnormal.
    a[2] *= epsilon(dtype)
    inverse = linalg.inv(a)
    assert inverse.dtype == computed(dtype)
    assert solution_ratio(a, inverse, np.eye(n)) < THRESHOLD


@each_case
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_factors_give_the_matrix_back(dtype, n, upper):
    check_cholesky(each_kind(hermitian, n, dtype, definite=True), upper)


@each_case
def test_determinants(dtype, n):
    check_slogdet(each_kind(general, n, dtype)[[0, 2, 3]])
    # The singular values' geometric mean is about a half.
    a = general("random", (3, n, n), dtype) * dtype(2.05)
    result = linalg.det(a)
    assert result.dtype == computed(dtype)
    tolerance = THRESHOLD * n * epsilon(dtype)
    np.testing.assert_allclose(wide(result), np.linalg.det(wide(a)), tolerance)


@small_and_blocked
def test_a_stack_of_many_groups(n):
    shape = (3, 1500 // n**2 + 2, n, n)
    check_solve(general("random", shape, np.float32), gaussian((*shape[:-1], 2), np.float32))
    check_cholesky(hermitian("random", shape, np.float32, definite=True))
    check_slogdet(general("random", shape, np.float32))


@small_and_blocked
def test_rows_are_exchanged(n):
    orders = [np.arange(n)[::-1], np.roll(np.arange(n), 1), np.random.default_rng(0).permutation(n)]
    a = np.eye(n, dtype=np.float32)[np.stack(orders)]
    assert_same(linalg.inv(a), adjoint(a))
    assert_same(linalg.det(a), np.linalg.det(a))
    # Without exchanges, these tiny pivots would lose every digit.
    check_solve(a + np.float32(1e-12), gaussian((3, n, 1), np.float32))


@small_and_blocked
@pytest.mark.parametrize(
    "size", [*np.float32([2.0**127, 2.0**-126]), *np.float64([2.0**1023, 2.0**-1022])]
)
def test_pivots_at_the_ends_of_the_range(n, size):
    a = np.eye(n, dtype=size.dtype) * size
    a[-1, 0] = size
    assert_same(linalg.solve(a, a), np.eye(n, dtype=size.dtype))


def test_a_determinant_overflows_only_at_the_end():
    for scales in ([1e30, 1e30, 1e-30, -1e-30], [1e-30, 1e-30, 1e30, 1e30], [1e30, -1e30]):
        a = np.diag(np.float32(scales))
        with np.errstate(over="ignore"):
            np.testing.assert_allclose(linalg.det(a).numpy(), np.linalg.det(a), 1e-6)


def singular(n):
    """One matrix in three has an empty column or row."""
    a = general("random", (6, n, n), np.float32)
    a[1, :, 1] = a[4, n // 2] = 0
    return a, np.arange(6) % 3 == 1


@small_and_blocked
def test_singular_matrices(n):
    a, failed = singular(n)
    for one in (a, a[1], a[4], np.ones((n, n), np.float32) * 41):
        with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
            linalg.inv(one)
        with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
            linalg.solve(one, np.ones(n, np.float32))
    sign, logarithm = linalg.slogdet(a)
    for values, mark in ((linalg.det(a), 0), (sign, 0), (logarithm, -np.inf)):
        np.testing.assert_array_equal(values.numpy() == mark, failed)


@pytest.mark.parametrize(
    "a", [[[1, 2], [3, 6]], [[49, 1], [49, 1]], [[1, 2, 3], [2, 4, 6], [1, 0, 1]]]
)
def test_proportional_rows_of_small_integers_cancel(a):
    with pytest.raises(linalg.LinAlgError):
        linalg.inv(a)


@small_and_blocked
def test_a_nearly_deficient_rank(n):
    a = general("rank-deficient", (n, n), np.float32)
    a += np.float32(1e-6) * gaussian((n, n), np.float32)
    check_solve(a, gaussian((n, 2), np.float32))


@small_and_blocked
def test_indefinite_matrices(n):
    late, zero = np.eye(n, dtype=np.float32), np.zeros((n, n), np.float32)
    late[-1, -1] = -1
    for a in (hermitian("random", (n, n), np.float32), late, zero, np.stack([abs(late), late])):
        with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
            linalg.cholesky(a)


@pytest.mark.parametrize("n", [7, 45])
def test_cholesky_reads_one_triangle(n):
    a = hermitian("random", (n, n), np.complex128, definite=True)
    spoiled = np.where(np.tri(n), a + 1j * np.eye(n), np.nan)
    assert_same(linalg.cholesky(spoiled), linalg.cholesky(a).numpy())
    assert_same(linalg.cholesky(spoiled.T, upper=True), linalg.cholesky(a).numpy().T)


@small_and_blocked
def test_a_capture_gives_nan_for_each_failure(mgr, n):
    a, failed = singular(n)
    good = hermitian("random", a.shape, np.float32, definite=True)
    square, definite = mgr.array(good), mgr.array(good)
    with mgr.capture() as sequence:
        results = linalg.inv(square), linalg.cholesky(definite)
    square[...], definite[...] = a, np.where(failed[:, None, None], -good, good)
    sequence.eval()
    for result in results:
        assert np.isnan(result.numpy()[failed]).all()
        assert np.isfinite(result.numpy()[~failed]).all()
    square[...] = definite[...] = good
    sequence.eval()
    assert_same(results[0], linalg.inv(good).numpy())
    assert_same(results[1], linalg.cholesky(good).numpy())


@small_and_blocked
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_special_values_stay_in_their_own_matrix(n, value):
    a = hermitian("random", (3, n, n), np.float32, definite=True)
    spoiled = a.copy()
    spoiled[1, 2, 2] = value
    for function in (linalg.inv, linalg.det, linalg.cholesky):
        result = function(spoiled).numpy()
        np.testing.assert_array_equal(result[::2], function(a).numpy()[::2])
        assert np.isnan(result[1]).any() or value == np.inf


@small_and_blocked
def test_strided_inputs_are_left_as_they_were(mgr, n):
    a, b = hermitian("random", (2, n, n), np.float32, definite=True), gaussian((2, n, 3), "f4")
    for layout in (((0, 1, 2), (1, 1, 1), 1), ((2, 0, 1), (1, -1, 2), 3)):
        matrices, sides = place(mgr, a, layout), place(mgr, b, layout)
        assert_same(linalg.solve(matrices, sides), linalg.solve(a, b).numpy())
        assert_same(linalg.cholesky(matrices), linalg.cholesky(a).numpy())
        assert_same(linalg.det(matrices), linalg.det(a).numpy())
        assert_same(matrices, a)
        assert_same(sides, b)


def assert_as_numpy(name, *arguments, **options):
    expected = np.asarray(getattr(np.linalg, name)(*arguments, **options))
    result = getattr(linalg, name)(*arguments, **options).numpy()
    assert (result.shape, result.dtype) == (expected.shape, computed(expected.dtype))
    np.testing.assert_allclose(result, expected, 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((3, 3), (3,)),
        ((3, 3, 3), (3,)),
        ((3, 3, 3), (3, 3)),
        ((3, 3), (2, 4, 3, 2)),
        ((1, 1, 3, 3), (5, 3, 1)),
        ((2, 1, 3, 3), (4, 3, 2)),
        ((0, 0), (0,)),
        ((0, 0), (2, 0, 3)),
        ((0, 3, 3), (3, 2)),
        ((3, 3), (3, 0)),
        ((3, 3), (2, 3, 0)),
    ],
)
def test_solve_broadcasts(a, b):
    assert_as_numpy("solve", general("random", a, np.float32), gaussian(b, np.float32))


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3), (0, 40, 40)])
def test_empty_matrices(shape):
    a = np.zeros(shape, np.float32)
    for name in ("inv", "det", "cholesky"):
        assert_as_numpy(name, a)
    for result, expected in zip(linalg.slogdet(a), np.linalg.slogdet(a), strict=True):
        assert_same(result, expected)


def test_dtypes_are_numpys():
    a = np.array([[2, 1], [1, 1]])
    for name in ("inv", "det", "cholesky"):
        assert_as_numpy(name, a.tolist())
    assert_as_numpy("solve", a.astype(np.float32), np.int8([1, 2]))
    assert_as_numpy("solve", a, np.complex64([1, 2j]))


@pytest.mark.parametrize("power", [0, 1, 2, 5, 6, -1, -3])
def test_matrix_power(mgr, power):
    a = general("repeated", (2, 3, 3), np.float32)
    assert_as_numpy("matrix_power", a, power)
    array = mgr.array(a)
    linalg.matrix_power(array, power)[...] = 0
    assert_same(array, a)


def test_integer_powers_are_exact():
    assert_computed(linalg.matrix_power([[1, 1], [1, 0]], 90)[0, 1], 2880067194370816120)


def test_tensor_equations():
    a = general("random", (6, 6), np.float32)
    b = gaussian((2, 3), np.float32)
    assert_as_numpy("tensorsolve", a.reshape(2, 3, 3, 2), b)
    assert_as_numpy("tensorsolve", a.reshape(2, 3, 6).transpose(2, 0, 1), b, axes=(0,))
    assert_as_numpy("tensorinv", a.reshape(2, 3, 6))
    assert_as_numpy("tensorinv", a.reshape(6, 3, 2), ind=1)


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 3), (3,)],
        [(3,), (3, 4), (4,)],
        [(2, 5), (5, 1), (1, 6), (6, 3), (3,)],
        [(5,), (5, 2), (2, 0), (0, 4)],
    ],
)
def test_multi_dot(shapes):
    assert_as_numpy("multi_dot", [gaussian(shape, np.float32) for shape in shapes])


def test_multi_dot_takes_the_cheapest_order(mgr):
    # Multiplied from either end, these would make a matrix of terabytes.
    column = mgr.array(np.ones((2**20, 1), np.float32))
    out = mgr.empty((2**20, 1), np.float32)
    assert linalg.multi_dot([column, column.T, column], out=out) is out
    assert (out.numpy() == 2**20).all()
    assert (linalg.multi_dot([column.T, column, column.T]).numpy() == 2**20).all()


@pytest.mark.parametrize(
    ("name", "shapes", "options"),
    [
        ("cross", [(3, 2), (3, 1)], {"axis": 0}),
        ("diagonal", [(2, 3, 4)], {"offset": 1}),
        ("trace", [(2, 3, 4)], {"offset": -1}),
        ("outer", [(2,), (3,)], {}),
        ("matmul", [(2, 3, 4), (4,)], {}),
        ("matrix_transpose", [(2, 3, 4)], {}),
        ("tensordot", [(2, 3), (3, 4)], {"axes": 1}),
        ("vecdot", [(3, 2), (3, 1)], {"axis": 0}),
    ],
)
def test_the_array_apis_products(name, shapes, options):
    assert_as_numpy(name, *[gaussian(shape, np.float32) for shape in shapes], **options)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "cause"),
    [
        ("inv", [np.ones(3)], np.linalg.LinAlgError, "two dimensions"),
        ("det", [np.ones((2, 3))], np.linalg.LinAlgError, "square"),
        ("cholesky", [np.eye(2, dtype="f2")], TypeError, "float16"),
        ("solve", [np.eye(2), np.ones(3)], ValueError, "expected b of shape"),
        ("solve", [np.eye(2), 1.0], ValueError, "expected b of shape"),
        ("solve", [np.ones((2, 2, 2)), np.ones((3, 2, 2))], ValueError, "broadcast"),
        ("matrix_power", [np.eye(2), 0.5], TypeError, "integer"),
        ("matrix_power", [np.zeros((2, 2)), -1], np.linalg.LinAlgError, "Singular"),
        ("tensorsolve", [np.ones((2, 3)), np.ones(2)], np.linalg.LinAlgError, "unknowns"),
        ("tensorinv", [np.eye(2), 0], ValueError, "positive"),
        ("multi_dot", [[np.eye(2)]], ValueError, "at least two"),
        ("multi_dot", [[np.ones(2)] * 3], np.linalg.LinAlgError, "matrices"),
        ("cross", [np.ones(2), np.ones(2)], ValueError, "3 elements"),
        ("outer", [np.eye(2), np.ones(2)], ValueError, "1-D"),
    ],
)
def test_bad_arguments(name, arguments, error, cause):
    with pytest.raises(error):
        getattr(np.linalg, name)(*arguments)
    with pytest.raises(error, match=cause):
        getattr(linalg, name)(*arguments)


def test_the_module_has_numpys_names(mgr):
    assert set(linalg.__all__) == set(np.linalg.__all__)
    assert linalg.LinAlgError is np.linalg.LinAlgError
    result = np.linalg.slogdet(mgr.array(np.float32([[0, 1], [1, 0]])))
    assert isinstance(result.sign, knp.ndarray)
    assert (result.sign, result.logabsdet) == (-1, 0)
    assert pickle.loads(pickle.dumps(type(result))) is type(result)


# These come last, because `replan` makes the Manager forget its kernels.
def check_blocked(dtype, n):
    a = general("random", (2, n, n), dtype)
    check_solve(a, gaussian((2, n, 9), dtype))
    check_slogdet(a)
    check_cholesky(hermitian("random", (2, n, n), dtype, definite=True))


@pytest.mark.parametrize("dtype", DTYPES if LONG else [np.complex128])
def test_several_blocks(replan, dtype):
    replan(working, "_BLOCK", 64)
    for n in (65, 128):
        check_blocked(dtype, n)
    check_cholesky(hermitian("random", (250, 250), dtype, definite=True), upper=True)


@pytest.mark.parametrize("dtype", DTYPES if LONG else [np.float32])
@pytest.mark.parametrize("panel_bytes", [32, pytest.param(128, marks=long_only)])
def test_panels_widen_as_rows_run_out(replan, dtype, panel_bytes):
    replan(lu, "_PANEL_THREADS", (32, 32))
    replan(lu, "_PANEL_BYTES", panel_bytes)
    check_blocked(dtype, 75)


@long_only
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "tile", [t for t in tiles.GPU_TILES + tiles.SHALLOW_TILES if t.rows == t.columns]
)
def test_every_tile_of_the_update(mgr, replan, dtype, tile):
    use_tile(mgr, replan, working, tile, np.finfo(dtype).bits // 8)
    check_blocked(dtype, 283)


@long_only
def test_a_large_matrix_stays_within_the_loop_limit():
    a = gaussian((2100, 2100), np.float32)
    check_solve(a, gaussian((2100, 1), np.float32))
