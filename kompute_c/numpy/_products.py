"""Products of vectors and tensors. Those that sum go through `matmul`."""

from __future__ import annotations

import math
import operator
import warnings
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._codegen.promotion import Casting
from .._core import Array, deliver, matmul
from .._planners.widths import asked, narrow
from . import _reductions
from ._arguments import Operand, Out, as_arrays, as_ints, normalize_axes, normalize_axis
from ._copying import astype
from ._functions import conjugate, multiply
from ._joining import stack
from ._views import at_least, diagonal, expand_dims, moveaxis, reshape, transpose

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = [
    "cross",
    "inner",
    "kron",
    "matvec",
    "outer",
    "tensordot",
    "trace",
    "vdot",
    "vecdot",
    "vecmat",
]


def outer(a: Operand, b: Operand, out: Array | None = None) -> Array:
    """The product of each element of `a` with each of `b`, as a matrix."""
    a, b = as_arrays(a, b, beside=out)
    return multiply(reshape(a, (a.size, 1)), reshape(b, (1, b.size)), out=out)


def inner(a: Operand, b: Operand, /) -> Array:
    """Sums over the last axis of both; a scalar just multiplies."""
    a, b = as_arrays(a, b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else multiply(a, b)


def _conjugated(array: Array) -> Array:
    return conjugate(array) if array.dtype.kind == "c" else array


def vdot(a: Operand, b: Operand, /) -> Array:
    """The dot product of the flattened arrays, with `a` conjugated."""
    a, b = as_arrays(a, b)
    if a.size != b.size:
        raise ValueError(f"vdot expected arrays of one size, got shapes {a.shape} and {b.shape}")
    return matmul(_conjugated(reshape(a, -1)), reshape(b, -1))


def vecdot(
    x1: Operand,
    x2: Operand,
    /,
    out: Out = None,
    *,
    axis: SupportsIndex = -1,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """The dot products of the vectors along `axis`, with `x1` conjugated. Other axes broadcast."""
    a, b = [moveaxis(x, axis, -1) for x in as_arrays(x1, x2)]
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"expected vectors of one length, got {a.shape[-1]} and {b.shape[-1]}")
    wanted = np.promote_types(a.dtype, b.dtype) if dtype is None else asked(a.device, dtype)
    wanted = narrow(a.device, wanted, a.dtype, b.dtype)
    a, b = [astype(x, wanted, copy=False, casting=casting) for x in (a, b)]
    result = matmul(_conjugated(a)[..., None, :], b[..., None])
    result = reshape(result, result.shape[:-2])
    return deliver(expand_dims(result, axis) if keepdims else result, out, casting)


def _check_core_dimensions(matrices: Array, vectors: Array) -> None:
    if matrices.ndim < 2 or vectors.ndim < 1:
        raise ValueError(
            f"expected matrices and vectors, got shapes {matrices.shape} and {vectors.shape}"
        )


def matvec(x1: Operand, x2: Operand, /, out: Out = None) -> Array:
    """Each matrix of `x1` times its vector of `x2`. The leading axes broadcast."""
    matrices, vectors = as_arrays(x1, x2)
    _check_core_dimensions(matrices, vectors)
    return deliver(matmul(matrices, vectors[..., None])[..., 0], out)


def vecmat(x1: Operand, x2: Operand, /, out: Out = None) -> Array:
    """Each vector of `x1`, conjugated, times its matrix of `x2`. The leading axes broadcast."""
    vectors, matrices = as_arrays(x1, x2)
    _check_core_dimensions(matrices, vectors)
    return deliver(matmul(_conjugated(vectors)[..., None, :], matrices)[..., 0, :], out)


def tensordot(a: Operand, b: Operand, axes: Any = 2) -> Array:
    """Sums over pairs of axes: those in `axes`, or so many of `a`'s last and `b`'s first."""
    a, b = as_arrays(a, b)
    if not np.iterable(axes):
        axes = range(-operator.index(axes), 0), range(operator.index(axes))
    ours, theirs = axes
    ours, theirs = normalize_axes(as_ints(ours), a.ndim), normalize_axes(as_ints(theirs), b.ndim)
    summed = [a.shape[axis] for axis in ours]
    if summed != [b.shape[axis] for axis in theirs]:
        raise ValueError(
            f"expected axes {ours} of shape {a.shape} to match axes {theirs} of shape {b.shape}"
        )
    a = transpose(a, [*[axis for axis in range(a.ndim) if axis not in ours], *ours])
    b = transpose(b, [*theirs, *[axis for axis in range(b.ndim) if axis not in theirs]])
    rows, columns, depth = a.shape[: a.ndim - len(ours)], b.shape[len(ours) :], math.prod(summed)
    a, b = reshape(a, (math.prod(rows), depth)), reshape(b, (depth, math.prod(columns)))
    return reshape(matmul(a, b) if ours else multiply(a, b), rows + columns)


def kron(a: Operand, b: Operand) -> Array:
    """The Kronecker product: a block for each element of `a`, which is that element times `b`."""
    a, b = as_arrays(a, b)
    a, b = at_least(a, b.ndim), at_least(b, a.ndim)
    blocks = expand_dims(a, range(1, 2 * a.ndim, 2)) * expand_dims(b, range(0, 2 * a.ndim, 2))
    return reshape(blocks, list(map(operator.mul, a.shape, b.shape)))


def cross(
    a: Operand,
    b: Operand,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
) -> Array:
    """The cross products of the vectors along `axisa` and `axisb`. `axis` sets all three axes."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = as_arrays(a, b)
    a, b = moveaxis(a, axisa, 0), moveaxis(b, axisb, 0)
    if not {len(a), len(b)} <= {2, 3}:
        raise ValueError(f"expected vectors of 2 or 3 elements, got {len(a)} and {len(b)}")
    if 2 in (len(a), len(b)):
        warnings.warn("vectors of 2 elements are deprecated in cross", DeprecationWarning, 2)
    x, y = [[v[i, ...] for i in range(len(v))] for v in (a, b)]

    def component(i: int, j: int) -> Array:
        """x[i] * y[j] - x[j] * y[i], without the terms that a short vector lacks."""
        if i >= len(x) or j >= len(y):
            return -(x[j] * y[i])
        return x[i] * y[j] if j >= len(x) or i >= len(y) else x[i] * y[j] - x[j] * y[i]

    last = component(0, 1)
    if len(x) == len(y) == 2:
        return last
    return stack([component(1, 2), component(2, 0), last], normalize_axis(axisc, last.ndim + 1))


def trace(
    a: Operand,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """The sum along a diagonal."""
    (array,) = as_arrays(a, beside=out)
    return _reductions.sum(diagonal(array, offset, axis1, axis2), -1, dtype, out)
