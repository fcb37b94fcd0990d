"""Norms of vectors and matrices, and condition numbers."""

from __future__ import annotations

import math
from typing import TypeAlias

from numpy.linalg import LinAlgError

from ..._codegen.dtypes import real_dtype
from ..._core import Array
from ..._planners.widths import narrow
from .. import _reductions as reduce
from .._arguments import Ints, Operand, normalize_axes
from .._copying import inexact
from .._functions import absolute, isnan, sqrt, where
from .._views import expand_dims, moveaxis
from ._elimination import solve_unchecked
from ._operands import as_matrices, check_stacked
from ._scaling import scaled
from ._svd import svdvals

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]

Order: TypeAlias = float | str | None

_MATRIX_AXES = (-2, -1)


def _vector_norm(x: Array, order: Order, axes: tuple[int, ...], keeps: bool) -> Array:
    """The reduction itself `keeps` the axes, so that the norms of rows fuse with their users."""
    if isinstance(order, str):
        raise ValueError(f"expected a number as the order of a vector norm, got {order!r}")
    if order is None or order == 2:
        squares = x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x
        return sqrt(reduce.sum(squares, axes, keepdims=keeps))
    if order == 0:
        return reduce.sum(
            x != 0, axes, narrow(x.device, real_dtype(x.dtype), x.dtype), keepdims=keeps
        )
    if order == 1:
        return reduce.sum(absolute(x), axes, keepdims=keeps)
    if math.isinf(order):
        return _extreme(absolute(x), order, axes, keeps)
    # A numpy scalar would promote the result.
    power = float(order)
    return reduce.sum(absolute(x) ** power, axes, keepdims=keeps) ** (1 / power)


def _extreme(sizes: Array, order: float, axes: Ints, keeps: bool = False) -> Array:
    """The largest for a positive `order`, and else the smallest."""
    if order > 0:
        return reduce.max(sizes, axes, keepdims=keeps, initial=0)
    return reduce.min(sizes, axes, keepdims=keeps)


def _matrix_norm(x: Array, order: Order) -> Array:
    if order in (None, "fro", "f"):
        return _vector_norm(x, 2, _MATRIX_AXES, False)
    if order == "nuc":
        return reduce.sum(svdvals(x), -1)
    if isinstance(order, str) or order is None or abs(order) not in (1, 2, math.inf):
        raise ValueError(
            f"expected 'fro', 'nuc', or 1, 2 or inf of either sign as the order of a matrix norm, "
            f"got {order!r}"
        )
    if abs(order) == 2:
        return _extreme(svdvals(x), order, -1)
    return _extreme(reduce.sum(absolute(x), -2 if abs(order) == 1 else -1), order, -1)


def norm(x: Operand, ord: Order = None, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """A vector norm along one axis, or a matrix norm over two. By default, the 2-norm of all."""
    array = inexact(x)
    axes = normalize_axes(axis, array.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return _vector_norm(array, ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError(f"norm expected one or two axes, got {len(axes)} of shape {array.shape}")
    result = _matrix_norm(moveaxis(array, axes, _MATRIX_AXES), ord)
    return expand_dims(result, axes) if keepdims else result


def vector_norm(
    x: Operand, /, *, axis: Ints | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """The norm of the elements along `axis`, which may be several, taken as one vector."""
    array = inexact(x)
    return _vector_norm(array, ord, normalize_axes(axis, array.ndim), keepdims)


def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: Order = "fro") -> Array:
    """The norm of each matrix in the last two axes."""
    return norm(x, ord, _MATRIX_AXES, keepdims)


def cond(x: Operand, p: Order = None) -> Array:
    """The condition number of each matrix in the norm `p`. A singular one gives infinity."""
    matrices = as_matrices(x)
    if 0 in matrices.shape[-2:]:
        raise LinAlgError(f"cond is not defined on empty matrices, got shape {matrices.shape}")
    if p is None or p in (2, -2):
        values = svdvals(matrices)
        largest, smallest = values[..., 0], values[..., -1]
        ratios = smallest / largest if p == -2 else largest / smallest
    else:
        check_stacked(matrices, square=True)
        # Scaling changes no condition number, and keeps both norms in range.
        near_one = scaled(matrices, _MATRIX_AXES)[0]
        inverses, failed = solve_unchecked(near_one)
        # Singular values cannot be found for what is left of a singular matrix.
        inverses = where(expand_dims(failed, _MATRIX_AXES), 0, inverses)
        ratios = where(failed, math.nan, _matrix_norm(near_one, p) * _matrix_norm(inverses, p))
    return where(isnan(ratios) & ~reduce.any(isnan(matrices), _MATRIX_AXES), math.inf, ratios)
