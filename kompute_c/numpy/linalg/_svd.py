"""The singular value decomposition.

A = Q R, and rotations J make the rows of W = J R orthogonal. Their lengths are the singular values
and U is Q J^H. V comes from a QR of W^H, so it is orthonormal even where rows of W vanish.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..._codegen.dtypes import real_dtype
from ..._core import Array, matmul, output
from .. import _reductions
from .._arguments import Operand, dense
from .._functions import absolute, isinf, where
from .._gathering import take_along_axis
from .._joining import concatenate
from .._sorting import argsort
from .._views import diagonal, reshape
from ._eigen import eigh, eigvalsh
from ._householder import factor, identities
from ._jacobi import orthogonalize_rows
from ._operands import adjoint, as_matrices, as_stack, raise_on
from ._scaling import scaled

__all__ = ["svd", "svdvals"]


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _with_signs_of(values: Array, columns: Array) -> Array:
    return where(values[..., None, :] < 0, -columns, columns)


def _of_tall(stack: Array, u_columns: int) -> tuple[Array, ...]:
    """The singular values and then, unless `u_columns` is zero, U and V."""
    columns = stack.shape[2]
    # Large columns go first, so R's rows fall. Otherwise the rotations would mix large rows into
    # small ones, which loses their digits and takes many more sweeps.
    order = argsort(-_reductions.max(absolute(stack), 1))
    work, scales = scaled(take_along_axis(stack, order[:, None], 2), (1, 2))
    q, r = factor(work, u_columns)
    values, failed, vectors, rows = orthogonalize_rows(dense(r[:, :columns]), u_columns > 0)
    # For an infinite element, numpy gives NaN and no error.
    raise_on(failed & ~isinf(scales[:, 0, 0]), "SVD did not converge; the matrix may hold NaN")
    values = where(failed[:, None], math.nan, values * scales[:, 0])
    if vectors is None or rows is None:
        return (values,)
    u = matmul(q[:, :, :columns], vectors)
    if u_columns > columns:
        u = concatenate([u, q[:, :, columns:]], axis=2)
    v, lengths = factor(dense(adjoint(rows)), columns)
    v = _with_signs_of(diagonal(lengths.real, 0, 1, 2), v)
    v = take_along_axis(v, argsort(order)[:, :, None], 1)
    return values, *[where(failed[:, None, None], math.nan, one) for one in (u, v)]


def _of_stack(stack: Array, full_matrices: bool) -> tuple[Array, Array, Array]:
    matrices, rows, columns = stack.shape
    count = min(rows, columns)
    if not stack.size:
        u, v = (identities(stack, n, n if full_matrices else count) for n in (rows, columns))
        values = output(stack.device, (matrices, count), real_dtype(stack.dtype))
    elif rows >= columns:
        values, u, v = _of_tall(stack, rows if full_matrices else count)
    else:
        values, v, u = _of_tall(adjoint(stack), columns if full_matrices else count)
    return u, values, adjoint(v)


def _of_hermitian(a: Operand, compute_uv: bool) -> SVDResult | Array:
    values, vectors = eigh(a) if compute_uv else (eigvalsh(a), None)
    order = argsort(-absolute(values))
    values = take_along_axis(values, order, -1)
    if vectors is None:
        return absolute(values)
    u = take_along_axis(vectors, order[..., None, :], -1)
    return SVDResult(u, absolute(values), dense(adjoint(_with_signs_of(values, u))))


def svd(
    a: Operand, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """U, the falling singular values S, and Vh, such that each matrix is (U * S) @ Vh.

    Without `full_matrices`, U and Vh have one vector for each value. Without `compute_uv`, the
    result is S alone. A `hermitian` matrix goes through `eigh`, which reads its lower triangle.
    """
    if hermitian:
        return _of_hermitian(a, compute_uv)
    if not compute_uv:
        return svdvals(a)
    matrices = as_matrices(a)
    results = _of_stack(as_stack(matrices), full_matrices)
    return SVDResult(*[reshape(dense(x), matrices.shape[:-2] + x.shape[1:]) for x in results])


def svdvals(x: Operand, /) -> Array:
    """The singular values of each matrix, falling."""
    matrices = as_matrices(x)
    *batch, rows, columns = matrices.shape
    shape = *batch, min(rows, columns)
    if not matrices.size:
        return output(matrices.device, shape, real_dtype(matrices.dtype))
    stack = as_stack(matrices)
    return reshape(_of_tall(stack if rows >= columns else adjoint(stack), 0)[0], shape)
