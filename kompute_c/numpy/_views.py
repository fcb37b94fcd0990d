"""Functions that give another view of an array's memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import SupportsIndex

import numpy as np

from .._core import (
    Array,
    broadcast_to,
    diagonal,
    expand_dims,
    flip,
    matrix_transpose,
    moveaxis,
    ravel,
    reshape,
    squeeze,
    swapaxes,
    transpose,
)
from ._arguments import Ints, Operand, as_arrays, normalize_axes

__all__ = [
    "broadcast_arrays",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "reshape",
    "shape",
    "size",
    "squeeze",
    "swapaxes",
    "transpose",
    "unstack",
]

permute_dims = transpose


def view(
    array: Array, shape: Sequence[int], strides: Sequence[int] | None = None, offset: int = 0
) -> Array:
    """A view that is writable if `array` is. An empty one ignores `offset`, which may be beyond."""
    return array._view(shape, strides, 0 if 0 in shape else offset, None, array._writable)


def section(array: Array, axis: int, start: int, length: int) -> Array:
    """The view of `length` positions along `axis`, from `start`."""
    lengths = (*array.shape[:axis], length, *array.shape[axis + 1 :])
    return view(array, lengths, array.strides, start * array.strides[axis])


def shape(a: Operand) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if isinstance(a, Array) else np.shape(a)


def ndim(a: Operand) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Operand, axis: Ints | None = None) -> int:
    """The number of elements, in all or along `axis`."""
    lengths = shape(a)
    return math.prod([lengths[one] for one in normalize_axes(axis, len(lengths))])


def broadcast_arrays(*args: Operand) -> tuple[Array, ...]:
    """The arguments at their common shape; those that are repeated are read-only."""
    arrays = as_arrays(*args) if args else ()
    common = np.broadcast_shapes(*[array.shape for array in arrays])
    return tuple(a if a.shape == common else broadcast_to(a, common) for a in arrays)


def unstack(x: Operand, /, *, axis: SupportsIndex = 0) -> tuple[Array, ...]:
    """A view of each position along `axis`."""
    array = moveaxis(x, axis, 0)
    (count, *lengths), (step, *strides) = array.shape, array.strides
    return tuple(view(array, lengths, strides, i * step) for i in range(count))
