"""What follows from the singular values that count: least squares, pseudoinverses and ranks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..._codegen.dtypes import FLOAT64, INT32, INT64, DType, real_dtype
from ..._core import Array, matmul, output
from ..._planners.widths import narrow
from .. import _reductions
from .._arguments import Operand, as_arrays, is_found
from .._copying import astype
from .._functions import absolute, square, where
from ._operands import adjoint, as_matrices, working_dtype
from ._svd import svd

__all__ = ["lstsq", "matrix_rank", "pinv"]

_NOT_GIVEN: Any = object()
_PINV_RCOND = 1e-15


def _default_rcond(matrices: Array, for_double: float) -> float:
    """numpy's default, unless the singular values that should be zero may be larger than that.

    numpy computes in double precision whatever the dtype, so its defaults suit nothing else.
    """
    if real_dtype(matrices.dtype) == FLOAT64:
        return for_double
    return float(np.finfo(matrices.dtype).eps) * max(4, math.sqrt(min(matrices.shape[-2:])))


def _beside(values: Array, limit: Operand) -> Array | float:
    """One limit, or one for each matrix, ready to meet the singular values."""
    if isinstance(limit, (int, float)):
        return float(limit)
    if not isinstance(limit, Array) and np.asarray(limit).dtype.kind == "f":
        limit = np.asarray(limit, values.dtype)
    return as_arrays(limit, beside=values)[0][..., None]


def _is_negligible(values: Array, ratio: Operand) -> Array:
    """False for NaN, which must reach the result."""
    return values <= values[..., :1] * _beside(values, ratio)


def _divided(rows: Array, values: Array, is_negligible: Array) -> Array:
    """Each row over its singular value, or zeros."""
    return where(is_negligible[..., None], 0, rows / values[..., None])


def _count(flags: Array, dtype: DType) -> Array:
    return _reductions.sum(flags, -1, dtype)


def lstsq(a: Operand, b: Operand, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The shortest x that minimizes |b - a x|, the squared residuals, the rank and the singular
    values of `a`. Those of at most `rcond` times the largest count as zero.

    The residuals are empty unless `a` is tall and of full rank. A capture cannot know the rank, so
    there a tall matrix of lower rank has NaN for them.
    """
    matrix, targets = as_arrays(a, b)
    if matrix.ndim != 2 or targets.ndim not in (1, 2) or len(matrix) != len(targets):
        raise LinAlgError(
            "lstsq expected a of shape (M, N) and b of shape (M,) or (M, K), "
            f"got {matrix.shape} and {targets.shape}"
        )
    (rows, columns), dtype = matrix.shape, working_dtype(matrix, targets)
    matrix = astype(matrix, dtype, copy=False)
    sides = astype(targets if targets.ndim == 2 else targets[:, None], dtype, copy=False)
    if rcond is None:
        rcond = _default_rcond(matrix, float(np.finfo(FLOAT64).eps) * max(rows, columns))
    elif not 0 < rcond < 1:
        # As in LAPACK.
        rcond = float(np.finfo(dtype).eps) / 2

    u, values, vh = svd(matrix, full_matrices=False)
    is_negligible = _is_negligible(values, rcond)
    x = matmul(adjoint(vh), _divided(matmul(adjoint(u), sides), values, is_negligible))
    rank = _count(~is_negligible, INT32)
    if rows <= columns or is_found(is_negligible):
        residuals = output(matrix.device, (0,), values.dtype)
    else:
        squares = _reductions.sum(square(absolute(sides - matmul(matrix, x))), 0)
        residuals = where(rank < columns, math.nan, squares)
    return x if targets.ndim == 2 else x[:, 0], residuals, rank, values


def pinv(
    a: Operand,
    rcond: Operand | None = None,
    hermitian: bool = False,
    *,
    rtol: Operand | None = _NOT_GIVEN,
) -> Array:
    """The pseudoinverse of each matrix.

    Singular values of at most `rcond` times the largest count as zero. `rtol` is another name for
    it, where None means the longer side times the dtype's epsilon.
    """
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ValueError("expected one of rcond and rtol, got both")
    matrices = as_matrices(as_arrays(a, beside=rtol if rcond is None else rcond)[0])
    if rcond is None:
        rcond = _default_rcond(matrices, _PINV_RCOND) if rtol is _NOT_GIVEN else rtol
    u, values, vh = svd(matrices, full_matrices=False, hermitian=hermitian)
    is_negligible = _is_negligible(values, _standard_rtol(matrices) if rcond is None else rcond)
    return matmul(adjoint(vh), _divided(adjoint(u), values, is_negligible))


def _standard_rtol(matrices: Array) -> float:
    return max(matrices.shape[-2:]) * float(np.finfo(matrices.dtype).eps)


def matrix_rank(
    A: Operand, tol: Operand | None = None, hermitian: bool = False, *, rtol: Operand | None = None
) -> Array:
    """How many singular values of each matrix exceed `tol`, or `rtol` times the largest.

    By default `rtol` is the longer side times the dtype's epsilon.
    """
    if tol is not None and rtol is not None:
        raise ValueError("expected one of tol and rtol, got both")
    (array,) = as_arrays(A, beside=rtol if tol is None else tol)
    if array.ndim < 2:
        return astype(_reductions.any(array), narrow(array.device, INT64))
    matrices = as_matrices(array)
    values = svd(matrices, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return _count(values > _beside(values, tol), narrow(values.device, INT64))
    ratio = _beside(values, _standard_rtol(matrices) if rtol is None else rtol)
    return _count(values > values[..., :1] * ratio, narrow(values.device, INT64))
