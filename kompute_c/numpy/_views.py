"""Functions that give another view of an array's memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.exceptions import AxisError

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
from ._arguments import Ints, Operand, as_arrays, as_ints, normalize_axes, normalize_axis

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "matrix_transpose",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "reshape",
    "rollaxis",
    "rot90",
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


def at_least(array: Array, ndim: int) -> Array:
    """`array`, with axes of length 1 in front if it has fewer than `ndim`."""
    missing = ndim - array.ndim
    return reshape(array, (1,) * missing + array.shape) if missing > 0 else array


def check_ndim(array: Array, least: int, function: str) -> Array:
    """`array`, if it has enough dimensions for `function`."""
    if array.ndim < least:
        raise ValueError(f"{function} expected {least} or more dimensions, got {array.ndim}")
    return array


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


def broadcast_arrays(*args: Operand, subok: bool = False) -> tuple[Array, ...]:
    """The arguments at their common shape; those that are repeated are read-only."""
    arrays = as_arrays(*args) if args else ()
    common = np.broadcast_shapes(*[array.shape for array in arrays])
    return tuple(a if a.shape == common else broadcast_to(a, common) for a in arrays)


def unstack(x: Operand, /, *, axis: SupportsIndex = 0) -> tuple[Array, ...]:
    """A view of each position along `axis`."""
    array = moveaxis(x, axis, 0)
    (count, *lengths), (step, *strides) = array.shape, array.strides
    return tuple(view(array, lengths, strides, i * step) for i in range(count))


def _one_or_all(arrays: list[Array]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def atleast_1d(*arys: Operand) -> Any:
    """Each argument with at least one dimension; several give a tuple."""
    return _one_or_all([at_least(array, 1) for array in as_arrays(*arys)])


def atleast_2d(*arys: Operand) -> Any:
    """Each argument with at least two dimensions, a vector as a row."""
    return _one_or_all([at_least(array, 2) for array in as_arrays(*arys)])


def atleast_3d(*arys: Operand) -> Any:
    """Each argument with at least three dimensions: `atleast_2d`, and then a last axis."""
    return _one_or_all([a if a.ndim > 2 else at_least(a, 2)[..., None] for a in as_arrays(*arys)])


def flipud(m: Operand) -> Array:
    """A view reversed along the first axis."""
    return flip(check_ndim(as_arrays(m)[0], 1, "flipud"), 0)


def fliplr(m: Operand) -> Array:
    """A view reversed along the second axis."""
    return flip(check_ndim(as_arrays(m)[0], 2, "fliplr"), 1)


def rot90(m: Operand, k: SupportsIndex = 1, axes: Ints = (0, 1)) -> Array:
    """A view turned `k` quarter turns, from the first of `axes` towards the second."""
    (array,) = as_arrays(m)
    plane = normalize_axes(as_ints(axes), array.ndim)
    if len(plane) != 2:
        raise ValueError(f"expected two axes, got {axes}")
    turns = operator.index(k) % 4
    flipped = flip(array, ((), plane[1], plane, plane[0])[turns])
    return swapaxes(flipped, plane[0], plane[1]) if turns % 2 else flipped


def rollaxis(a: Operand, axis: SupportsIndex, start: SupportsIndex = 0) -> Array:
    """A view with `axis` moved to just before the axis `start`."""
    (array,) = as_arrays(a)
    moved, before = normalize_axis(axis, array.ndim), operator.index(start)
    if abs(before) > array.ndim:
        raise AxisError(f"expected a start from {-array.ndim} to {array.ndim}, got {before}")
    before += array.ndim if before < 0 else 0
    return moveaxis(array, moved, before - (moved < before))
