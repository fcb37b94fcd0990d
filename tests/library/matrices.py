"""Matrices that try a factorization, and the ratios by which LAPACK's tests judge one.

A ratio is an error in units of the rounding that the method cannot avoid. It is computed in the
widest precision, and is the worst over a stack.
"""

import numpy as np
from library_support import computed, epsilon

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
# LAPACK's own limit for a ratio.
THRESHOLD = 30
KINDS = ["random", "ill-conditioned", "rank-deficient", "huge", "tiny"]


def gaussian(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def wide(array):
    """On the host, in double precision."""
    array = array.numpy() if hasattr(array, "numpy") else np.asarray(array)
    return array.astype(np.promote_types(array.dtype, np.float64))


def adjoint(array):
    return np.swapaxes(array, -1, -2).conj()


def orthonormal(shape, dtype, seed=0):
    """Orthonormal columns, in double precision."""
    return np.linalg.qr(wide(gaussian(shape, dtype, seed)))[0]


def spectrum(kind, count, dtype):
    """Falling singular values for one of KINDS, or for "repeated"."""
    limits = np.finfo(computed(dtype))
    eps, values = float(limits.eps), np.linspace(1, 0.1, count)
    if kind == "ill-conditioned":
        return np.geomspace(1, 100 * eps, count)
    if kind == "rank-deficient":
        return values * (np.arange(count) < count // 2)
    if kind == "repeated":
        return np.where(np.arange(count) < count // 2, 1, 0.5)
    # Squares of these overflow or vanish, but their rounding errors are still normal numbers.
    scales = {"random": 1, "huge": float(limits.max) * eps, "tiny": float(limits.tiny) / eps**2}
    return values * scales[kind]


def general(kind, shape, dtype, seed=0):
    *batch, m, n = shape
    k = min(m, n)
    left, right = (orthonormal((*batch, s, k), dtype, seed + i) for i, s in enumerate((m, n)))
    return (left * spectrum(kind, k, dtype) @ adjoint(right)).astype(dtype)


def hermitian(kind, shape, dtype, seed=0, definite=False):
    """Unless it is `definite`, every third eigenvalue is negative."""
    vectors, n = orthonormal(shape, dtype, seed), shape[-1]
    signs = 1 if definite else np.where(np.arange(n) % 3 == 2, -1, 1)
    matrix = vectors * (signs * spectrum(kind, n, dtype)) @ adjoint(vectors)
    return ((matrix + adjoint(matrix)) / 2).astype(dtype)


def norm(matrices):
    """The 1-norm of each."""
    return np.abs(wide(matrices)).sum(-2).max(-1, initial=0)


def ratio(error, scale, size, dtype):
    """|error| / (scale * size * eps). NaN gives NaN, which is below no threshold."""
    relative = norm(error) / np.maximum(scale, np.finfo(np.float64).tiny)
    return np.max(relative / (max(size, 1) * epsilon(dtype)), initial=0)


def factorization_ratio(a, product):
    """How far `product`, of the factors in double precision, is from `a`."""
    return ratio(wide(a) - product, norm(a), max(a.shape[-2:]), a.dtype)


def orthogonality_ratio(q):
    """How far the columns of `q` are from orthonormal."""
    return ratio(adjoint(wide(q)) @ wide(q) - np.eye(q.shape[-1]), 1, q.shape[-2], q.dtype)


def solution_ratio(a, x, b):
    """The backward error of `x` as a solution of a @ x = b."""
    return ratio(wide(b) - wide(a) @ wide(x), norm(a) * norm(x), max(a.shape[-2:]), x.dtype)
