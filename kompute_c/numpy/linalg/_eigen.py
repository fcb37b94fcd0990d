"""Eigenvalues and eigenvectors: on the device for Hermitian matrices, and else on the host."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._codegen.dtypes import real_dtype
from ..._core import Array, output
from ..._errors import Error
from .._arguments import Operand
from .._views import reshape
from ._jacobi import diagonalize
from ._operands import as_matrices, as_stack, raise_on

__all__ = ["eig", "eigh", "eigvals", "eigvalsh"]

# LAPACK has a formula for these, so numpy gives NaN for NaN and never raises.
_LARGEST_DIRECT_ORDER = 2


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _hermitian(a: Operand, triangle: str, with_vectors: bool) -> tuple[Array, Array | None]:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f"expected UPLO to be 'L' or 'U', got {triangle!r}")
    matrices = as_matrices(a, square=True)
    manager, shape, dtype = matrices.device, matrices.shape, matrices.dtype
    if not matrices.size:
        return output(manager, shape[:-1], real_dtype(dtype)), output(manager, shape, dtype)
    values, failed, vectors, _ = diagonalize(as_stack(matrices), with_vectors, triangle in "Uu")
    if shape[-1] > _LARGEST_DIRECT_ORDER:
        raise_on(failed, "Eigenvalues did not converge; the matrix may hold NaN or infinity")
    return reshape(values, shape[:-1]), None if vectors is None else reshape(vectors, shape)


def eigh(a: Operand, UPLO: str = "L") -> EighResult:
    """The rising eigenvalues of each Hermitian matrix, and its eigenvectors as columns.

    Only the lower triangle is read, or with "U" the upper one.
    """
    values, vectors = _hermitian(a, UPLO, with_vectors=True)
    assert vectors is not None
    return EighResult(values, vectors)


def eigvalsh(a: Operand, UPLO: str = "L") -> Array:
    """The eigenvalues of `eigh`, without the work for its vectors."""
    return _hermitian(a, UPLO, with_vectors=False)[0]


def _for_host(a: Operand, function: str) -> Array:
    matrices = as_matrices(a, square=True)
    if matrices.device._is_capturing():
        raise Error(f"{function} runs on the host, so it cannot be captured; eigh can")
    return matrices


def eig(a: Operand) -> EigResult:
    """The eigenvalues and right eigenvectors of each matrix.

    This runs on the host: it waits for `a`, calls numpy.linalg.eig, and uploads the results.
    """
    matrices = _for_host(a, "eig")
    return EigResult(*map(matrices.device.array, np.linalg.eig(matrices.numpy())))


def eigvals(a: Operand) -> Array:
    """The eigenvalues of each matrix.

    This runs on the host: it waits for `a`, calls numpy.linalg.eigvals, and uploads the result.
    """
    matrices = _for_host(a, "eigvals")
    return matrices.device.array(np.linalg.eigvals(matrices.numpy()))
