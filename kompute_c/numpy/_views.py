"""Functions that give another view of an array's memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import SupportsIndex

import numpy as np

from .._array import Array
from . import _copying
from ._arguments import (
    Ints,
    Operand,
    as_arrays,
    as_ints,
    broadcast_strides,
    collapse,
    normalize_axes,
    normalize_axis,
)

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


def reshape(a: Operand, /, shape: Ints, order: str = "C", *, copy: bool | None = None) -> Array:
    """`a` with a new shape: a view where its strides allow one, else a copy."""
    (array,) = as_arrays(a)
    lengths = _complete_shape(as_ints(shape), array.size)
    if order == "F":
        return transpose(reshape(transpose(array), lengths[::-1], copy=copy))
    if order != "C":
        raise TypeError(f"expected order 'C' or 'F', got {order!r}")
    if not copy:
        if array._contiguous or array.size == 0:
            return view(array, lengths)
        if (strides := _reshaped_strides(array, lengths)) is not None:
            return view(array, lengths, strides)
        if copy is not None:
            raise ValueError(f"reshaping strides {array.strides} to shape {lengths} needs a copy")
    return view(_copying.copy(array), lengths)


def _complete_shape(lengths: tuple[int, ...], count: int) -> tuple[int, ...]:
    known = math.prod([length for length in lengths if length >= 0])
    unknown = [length for length in lengths if length < 0]
    if not unknown and known == count:
        return lengths
    if unknown == [-1] and known and count % known == 0:
        return tuple([count // known if length < 0 else length for length in lengths])
    raise ValueError(f"cannot reshape an array of size {count} into shape {lengths}")


def _reshaped_strides(array: Array, lengths: tuple[int, ...]) -> list[int] | None:
    """Strides for `lengths`, if they only subdivide the evenly spaced runs of `array`."""
    runs, (steps,) = collapse(array.shape, array.strides)
    unused = list(zip(runs, steps, strict=True))
    strides = []
    left, step = 1, array.itemsize
    for length in reversed(lengths):
        if left == 1 and length != 1:
            left, step = unused.pop()
        if left % length:
            return None
        strides.append(step)
        left, step = left // length, step * length
    return strides[::-1]


def ravel(a: Operand, order: str = "C") -> Array:
    """The elements in one contiguous dimension, copied only if need be."""
    return _copying.ascontiguousarray(reshape(a, -1, order))


def transpose(a: Operand, axes: Ints | None = None) -> Array:
    """A view with the axes in the order given, by default reversed."""
    (array,) = as_arrays(a)
    if axes is None:
        return view(array, array.shape[::-1], array.strides[::-1])
    order = as_ints(axes)
    if len(order) != array.ndim:
        raise ValueError(f"expected {array.ndim} axes, got {order}")
    return _with_axes(array, normalize_axes(order, array.ndim))


permute_dims = transpose


def _with_axes(array: Array, axes: Sequence[int]) -> Array:
    lengths, strides = array.shape, array.strides
    return view(array, [lengths[axis] for axis in axes], [strides[axis] for axis in axes])


def swapaxes(a: Operand, axis1: SupportsIndex, axis2: SupportsIndex) -> Array:
    """A view with two axes exchanged."""
    (array,) = as_arrays(a)
    first, second = normalize_axis(axis1, array.ndim), normalize_axis(axis2, array.ndim)
    order = list(range(array.ndim))
    order[first], order[second] = second, first
    return _with_axes(array, order)


def matrix_transpose(x: Operand, /) -> Array:
    """A view with the last two axes exchanged."""
    return swapaxes(x, -2, -1)


def moveaxis(a: Operand, source: Ints, destination: Ints) -> Array:
    """A view with the `source` axes at `destination`, and the others in their order."""
    (array,) = as_arrays(a)
    moved, places = normalize_axes(source, array.ndim), normalize_axes(destination, array.ndim)
    if len(moved) != len(places):
        raise ValueError(f"expected {len(moved)} destinations, got {len(places)}")
    placed = dict(zip(places, moved, strict=True))
    others = (axis for axis in range(array.ndim) if axis not in moved)
    return _with_axes(
        array, [placed[i] if i in placed else next(others) for i in range(array.ndim)]
    )


def squeeze(a: Operand, axis: Ints | None = None) -> Array:
    """A view without the given axes of length 1, by default all of them."""
    (array,) = as_arrays(a)
    named = normalize_axes(axis, array.ndim)
    dropped = [one for one in named if array.shape[one] == 1]
    if axis is not None and len(dropped) != len(named):
        raise ValueError(f"can only squeeze axes of length 1, got {axis} of shape {array.shape}")
    return _with_axes(array, [one for one in range(array.ndim) if one not in dropped])


def expand_dims(a: Operand, axis: Ints = 0) -> Array:
    """A view with axes of length 1 at the given places of the result."""
    (array,) = as_arrays(a)
    added = as_ints(axis)
    lengths = list(array.shape)
    for place in sorted(normalize_axes(added, array.ndim + len(added))):
        lengths.insert(place, 1)
    return reshape(array, lengths)


def flip(m: Operand, axis: Ints | None = None) -> Array:
    """A view reversed along the given axes, by default all."""
    (array,) = as_arrays(m)
    strides, offset = list(array.strides), 0
    for one in normalize_axes(axis, array.ndim):
        offset += (array.shape[one] - 1) * strides[one]
        strides[one] = -strides[one]
    return view(array, array.shape, strides, offset)


def broadcast_to(array: Operand, shape: Ints) -> Array:
    """A read-only view that repeats `array` to `shape`."""
    (source,) = as_arrays(array)
    lengths = as_ints(shape)
    return source._view(lengths, broadcast_strides(source, lengths), writable=False)


def broadcast_arrays(*args: Operand) -> tuple[Array, ...]:
    """The arguments at their common shape; those that are repeated are read-only."""
    arrays = as_arrays(*args) if args else ()
    common = np.broadcast_shapes(*[array.shape for array in arrays])
    return tuple(a if a.shape == common else broadcast_to(a, common) for a in arrays)


def diagonal(
    a: Operand, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> Array:
    """A read-only view of a diagonal, which becomes the last axis."""
    result = writable_diagonal(moveaxis(a, (axis1, axis2), (-2, -1)), operator.index(offset))
    return result._view(result.shape, result.strides, writable=False)


def writable_diagonal(array: Array, offset: int) -> Array:
    """The diagonal of the last two axes that lies `offset` above the main one."""
    (rows, columns), (down, across) = array.shape[-2:], array.strides[-2:]
    top, left = max(-offset, 0), max(offset, 0)
    lengths = (*array.shape[:-2], max(0, min(rows - top, columns - left)))
    return view(array, lengths, (*array.strides[:-2], down + across), top * down + left * across)


def unstack(x: Operand, /, *, axis: SupportsIndex = 0) -> tuple[Array, ...]:
    """A view of each position along `axis`."""
    array = moveaxis(x, axis, 0)
    (count, *lengths), (step, *strides) = array.shape, array.strides
    return tuple(view(array, lengths, strides, i * step) for i in range(count))
