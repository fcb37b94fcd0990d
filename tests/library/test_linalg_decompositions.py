"""qr, eigh, svd and least squares, judged as LAPACK's tests judge them."""

import os
import pickle

import numpy as np
import pytest
from library_support import assert_same, computed, epsilon
from matrices import (
    DTYPES,
    KINDS,
    THRESHOLD,
    adjoint,
    factorization_ratio,
    gaussian,
    general,
    hermitian,
    orthogonality_ratio,
    wide,
)

import kompute_c as kc
from kompute_c._planners.linalg import householder
from kompute_c.numpy import linalg

LONG = os.environ.get("HYPOTHESIS_PROFILE") == "long"
ALL_KINDS = [*KINDS, "repeated"]
# Sizes on both sides of each change of kernel. A quick run compiles only some of the kernels.
if LONG:
    SHAPES = [(1, 1), (2, 2), (5, 3), (3, 5), (16, 17), (32, 32), (33, 33), (300, 7), (70, 131)]
    RECTANGLES = [(dtype, shape) for dtype in DTYPES for shape in [*SHAPES, (2000, 40)]]
    SQUARES = [(dtype, n) for dtype in DTYPES for n in (1, 2, 3, 16, 17, 32, 33, 64, 131)]
else:
    RECTANGLES = [(np.float32, shape) for shape in [(1, 1), (5, 3), (3, 5), (300, 7), (40, 130)]]
    RECTANGLES += [(np.complex128, (6, 4)), (np.complex128, (50, 35))]
    SQUARES = [(np.float32, n) for n in (1, 2, 3, 32, 40)] + [(np.complex128, n) for n in (5, 35)]
each_rectangle = pytest.mark.parametrize(("dtype", "shape"), RECTANGLES)
small_and_blocked = pytest.mark.parametrize("n", [4, 70 if LONG else 35])

pytestmark = pytest.mark.usefixtures("mgr")


def each_kind(make, shape, dtype):
    return np.stack([make(kind, shape, dtype, seed) for seed, kind in enumerate(ALL_KINDS)])


def assert_values_close(values, expected, dtype):
    """Relative to each matrix's largest, which is all that a stable method promises."""
    assert (values.shape, values.dtype) == (expected.shape, np.finfo(computed(dtype)).dtype)
    unit = np.abs(expected).max(-1, keepdims=True) * expected.shape[-1] * epsilon(dtype)
    assert (np.abs(wide(values) - expected) <= THRESHOLD * unit).all()


def check_qr(a, mode="reduced"):
    (q, r), expected = linalg.qr(a, mode), np.linalg.qr(a, mode)
    assert [(x.shape, x.dtype) for x in (q, r)] == [(x.shape, computed(x.dtype)) for x in expected]
    assert not np.tril(r.numpy(), -1).any()
    assert factorization_ratio(a, wide(q) @ wide(r)) < THRESHOLD
    assert orthogonality_ratio(q) < THRESHOLD


def check_eigh(a):
    values, vectors = linalg.eigh(a)
    assert (vectors.shape, vectors.dtype) == (a.shape, computed(a.dtype))
    product = wide(vectors) * wide(values)[..., None, :] @ adjoint(wide(vectors))
    assert factorization_ratio(a, product) < THRESHOLD
    assert orthogonality_ratio(vectors) < THRESHOLD
    assert (np.diff(values.numpy()) >= 0).all()
    assert_values_close(linalg.eigvalsh(a), np.linalg.eigvalsh(wide(a)), a.dtype)


def check_svd(a, **options):
    (u, s, vh), expected = linalg.svd(a, **options), np.linalg.svd(a, **options)
    assert [(x.shape, x.dtype) for x in (u, s, vh)] == [
        (x.shape, computed(x.dtype)) for x in expected
    ]
    k = s.shape[-1]
    product = wide(u)[..., :k] * wide(s)[..., None, :] @ wide(vh)[..., :k, :]
    assert factorization_ratio(a, product) < THRESHOLD
    assert orthogonality_ratio(u) < THRESHOLD
    assert orthogonality_ratio(adjoint(vh.numpy())) < THRESHOLD
    assert (np.diff(s.numpy()) <= 0).all()
    assert (s.numpy() >= 0).all()


@each_rectangle
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(dtype, shape, mode):
    check_qr(
        each_kind(general, shape if mode == "reduced" else np.minimum(shape, 300), dtype), mode
    )


@each_rectangle
def test_qr_has_lapacks_signs_and_reflectors(dtype, shape):
    a = general("random", shape, dtype)
    close = {"rtol": 0, "atol": 1000 * epsilon(dtype)}
    np.testing.assert_allclose(linalg.qr(a, "r").numpy(), np.linalg.qr(a, "r"), **close)
    for result, expected in zip(linalg.qr(a, "raw"), np.linalg.qr(a, "raw"), strict=True):
        np.testing.assert_allclose(result.numpy(), expected, **close)


@pytest.mark.parametrize(("dtype", "n"), SQUARES)
def test_eigh(dtype, n):
    check_eigh(each_kind(hermitian, (n, n), dtype))


@each_rectangle
def test_svd(dtype, shape):
    a = each_kind(general, shape, dtype)
    check_svd(a, full_matrices=False)
    check_svd(a[0, :300])
    assert_values_close(linalg.svdvals(a), np.linalg.svd(wide(a), compute_uv=False), dtype)


@small_and_blocked
def test_matrices_with_structure(n):
    """They have exact zeros and ties, which random ones never have."""
    ramp = np.arange(n)
    a = np.float32(
        [
            np.zeros((n, n)),
            np.ones((n, n)),
            np.eye(n),
            np.eye(n)[::-1],
            np.diag(ramp % 3 - 1),
            np.outer(ramp, ramp),
            1 / (1 + ramp + ramp[:, None]),
            np.diag(np.abs(ramp - n // 2)) + np.eye(n, k=1) + np.eye(n, k=-1),
        ]
    )
    check_qr(a)
    check_eigh(a)
    check_svd(a)
    check_svd(a, hermitian=True)


def test_a_stack_of_many_groups():
    shape = (3, 701, 3, 3)
    check_qr(general("random", shape, np.float32))
    check_eigh(hermitian("random", shape, np.float32))
    check_svd(general("random", shape, np.float32))


@small_and_blocked
def test_eigh_reads_one_triangle(n):
    a = hermitian("random", (n, n), np.float32)
    spoiled = np.where(np.tri(n, dtype=bool), a, np.float32(np.nan))
    assert_same(linalg.eigvalsh(spoiled), linalg.eigvalsh(a).numpy())
    assert_same(linalg.eigvalsh(spoiled.T, "U"), linalg.eigvalsh(a).numpy())


@small_and_blocked
def test_strided_inputs_are_left_as_they_were(mgr, n):
    host = hermitian("random", (n, n), np.float32).repeat(2, 0).repeat(2, 1)
    whole = mgr.array(host)
    for function in (linalg.qr, linalg.eigh, linalg.svd):
        pairs = zip(function(whole[::-2, ::-2].T), function(host[::-2, ::-2]), strict=True)
        for result, expected in pairs:
            assert_same(result, expected.numpy())
    assert_same(whole, host)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (0, 2, 2), (2, 0, 3)])
def test_empty_matrices(shape):
    a = np.zeros(shape, np.float32)
    names = ["qr", "svd", "pinv"] + ["eigh"] * (shape[-1] == shape[-2])
    for name in names:
        results, expected = getattr(linalg, name)(a), getattr(np.linalg, name)(a)
        pairs = [(results, expected)] if name == "pinv" else zip(results, expected, strict=True)
        for result, wanted in pairs:
            assert_same(result, wanted)


@small_and_blocked
@pytest.mark.parametrize("function", [linalg.eigh, linalg.svd])
def test_nan_raises_and_a_capture_gives_nan_for_that_matrix(mgr, n, function):
    host = hermitian("random", (3, n, n), np.float32)
    a = mgr.array(host)
    with mgr.capture() as sequence:
        results = function(a)
    expected = function(a)
    a[1, 2, 2] = np.nan
    with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
        function(a)
    sequence.eval()
    for result, wanted in zip(results, expected, strict=True):
        assert np.isnan(result.numpy()[1]).all()
        assert_same(result[::2], wanted.numpy()[::2])


@small_and_blocked
def test_infinity_ends_the_iteration(n):
    a = hermitian("random", (n, n), np.float32)
    a[2, 2] = np.inf
    assert np.isnan(linalg.svdvals(a).numpy()).all()
    assert not np.isfinite(linalg.qr(a, "r").numpy()).all()
    with pytest.raises(np.linalg.LinAlgError, match="infinity"):
        linalg.eigh(a)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("shape", [(9, 6), (6, 9), (6, 6)])
@pytest.mark.parametrize("kind", ["random", "rank-deficient"])
def test_least_squares_pseudoinverses_and_ranks(dtype, shape, kind):
    a, close = general(kind, shape, dtype), {"rtol": 0, "atol": 2000 * epsilon(dtype)}
    for b in gaussian(shape[:1], dtype), gaussian((shape[0], 2), dtype):
        results, expected = linalg.lstsq(a, b), np.linalg.lstsq(a, b, 1e-5)
        for result, wanted in zip(results, expected, strict=True):
            assert (result.shape, result.dtype) == (wanted.shape, computed(wanted.dtype))
            np.testing.assert_allclose(result.numpy(), wanted, **close)
    np.testing.assert_allclose(linalg.pinv(a).numpy(), np.linalg.pinv(a, 1e-5), **close)
    assert linalg.matrix_rank(a) == (6 if kind == "random" else 3)


@pytest.mark.parametrize(("dtype", "span"), [(np.float32, 1e5), (np.complex128, 1e12)])
@pytest.mark.parametrize("columns", [3, 35])
def test_least_squares_keeps_the_digits_of_small_columns(dtype, span, columns):
    scales = np.geomspace(1, span, columns)
    a = (gaussian((100, columns), dtype) * scales).astype(dtype)
    x = linalg.lstsq(a, (a @ (1 / scales)).astype(dtype))[0]
    np.testing.assert_allclose(x.numpy() * scales, 1, 1000 * epsilon(dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_hard_matrices_converge(gpu_mgr, dtype):
    n = 500
    scales = np.geomspace(1e-14, 1, n).astype(dtype)
    noise = gaussian((n, n), dtype)
    graded = [noise * scales, noise * scales[:, None], np.triu(noise), np.ones_like(noise)]
    check_svd(np.concatenate([each_kind(general, (n, n), dtype), graded]))
    symmetric = [matrix @ matrix.T for matrix in graded]
    check_eigh(np.concatenate([each_kind(hermitian, (n, n), dtype), symmetric]))


def test_single_precision_has_its_own_default_limit():
    a = np.diag(np.float32([1, 2**-20, 2**-22]))
    assert np.diag(linalg.pinv(a).numpy()).tolist() == [1, 2**20, 0]
    assert np.diag(linalg.pinv(a, 1e-15).numpy()).tolist() == [1, 2**20, 2**22]


def test_each_matrix_may_have_its_own_limit():
    a = np.float32([np.diag([4, 2, 1])] * 2)
    assert linalg.matrix_rank(a, [0.5, 3]).tolist() == [3, 1]
    assert linalg.matrix_rank(a, rtol=[0.3, 0.1], hermitian=True).tolist() == [2, 3]
    assert_same(linalg.pinv(a, [0.6, 0.3]), np.linalg.pinv(a, [0.6, 0.3]))


def test_eig_runs_on_the_host_and_says_so(mgr):
    host = np.float32([[0, -1], [1, 0]])
    a = mgr.array(host)
    for result, expected in zip(np.linalg.eig(a), np.linalg.eig(host), strict=True):
        assert_same(result, expected)
    assert_same(linalg.eigvals(a), np.linalg.eigvals(host))
    with pytest.raises(kc.Error, match="on the host"), mgr.capture():
        linalg.eigvals(a)


@pytest.mark.parametrize("name", ["qr", "eigh", "svd", "eig"])
def test_results_are_numpys_named_tuples(name):
    a = np.eye(2, dtype=np.float32)
    result = pickle.loads(pickle.dumps(getattr(linalg, name)(a)))
    assert result._fields == getattr(np.linalg, name)(a)._fields


@pytest.mark.parametrize(
    ("name", "arguments", "error", "cause"),
    [
        ("qr", (np.ones(3),), np.linalg.LinAlgError, "two dimensions"),
        ("qr", (np.eye(3), "half"), ValueError, "'half'"),
        ("eigh", (np.ones((2, 3)),), np.linalg.LinAlgError, "square"),
        ("eigh", (np.eye(3), "X"), ValueError, "UPLO"),
        ("svd", (np.eye(3, dtype=np.float16),), TypeError, "float16"),
        ("lstsq", (np.eye(3), np.ones(2), 0.1), np.linalg.LinAlgError, r"\(2,\)"),
    ],
)
def test_bad_arguments(name, arguments, error, cause):
    with pytest.raises(error):
        getattr(np.linalg, name)(*arguments)
    with pytest.raises(error, match=cause):
        getattr(linalg, name)(*arguments)


# This comes last, because `replan` makes the Manager forget its kernels.
def test_groups_share_a_tall_panel(replan):
    replan(householder, "_MOST_TURNS", 16)
    check_qr(general("random", (2, 700, 37), np.float32))
