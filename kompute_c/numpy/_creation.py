"""Functions that make arrays of one value. `device` is a Manager, or `like` an Array of one."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._core import Array, output
from ._arguments import Ints, Operand, as_ints, manager_of
from ._conversion import array, asarray, dtype_of, manager_for
from ._copying import copyto
from ._orders import isfortran, memory_axes, order_letter, restored
from ._ranges import arange, linspace
from ._views import diagonal, view

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

# Old pickles look here for arange, array, asarray and linspace.
__all__ = [
    "arange",
    "array",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "identity",
    "linspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def _allocate(
    make: Callable[[Any, Any], Array], shape: Ints, dtype: DTypeLike | None, order: str | None
) -> Array:
    if order == "C" or order_letter(order) != "F":
        return make(shape, np.dtype(dtype))
    return make(as_ints(shape)[::-1], np.dtype(dtype)).T


def empty(
    shape: Ints,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Manager | None = None,
    like: object = None,
) -> Array:
    """An array whose values are not set."""
    return _allocate(manager_for(device, like).empty, shape, dtype, order)


def zeros(
    shape: Ints,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Manager | None = None,
    like: object = None,
) -> Array:
    """An array of zeros."""
    return _allocate(manager_for(device, like).zeros, shape, dtype, order)


def ones(
    shape: Ints,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Manager | None = None,
    like: object = None,
) -> Array:
    """An array of ones."""
    return full(shape, 1, np.dtype(dtype), order, device=device, like=like)


def full(
    shape: Ints,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Manager | None = None,
    like: object = None,
) -> Array:
    """An array of `fill_value`, which is broadcast and gives the default dtype."""
    manager = manager_of(fill_value, like if device is None else None, device=device)
    dtype = dtype_of(fill_value) if dtype is None else dtype
    result = _allocate(lambda *layout: output(manager, *layout), shape, dtype, order)
    copyto(result, fill_value, "unsafe")
    return result


def _like(
    make: Callable[[Manager, Any, Any], Array],
    a: Operand,
    dtype: DTypeLike | None,
    order: str | None,
    shape: Ints | None,
    device: Manager | None,
) -> Array:
    model = a if isinstance(a, Array) else np.asarray(a)
    manager, letter = manager_for(device, a), order_letter(order)
    lengths = model.shape if shape is None else as_ints(shape)
    wanted = model.dtype if dtype is None else np.dtype(dtype)
    if letter == "K" and len(lengths) == model.ndim:
        axes = memory_axes(letter, model)
        return restored(make(manager, [lengths[axis] for axis in axes], wanted), axes)
    if letter == "F" or (letter == "A" and isfortran(model)):
        return make(manager, lengths[::-1], wanted).T
    return make(manager, lengths, wanted)


def empty_like(
    a: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    subok: bool = True,
    shape: Ints | None = None,
    *,
    device: Manager | None = None,
) -> Array:
    """`empty`, by default with the shape, dtype and Manager of `a`."""
    return _like(lambda manager, *layout: manager.empty(*layout), a, dtype, order, shape, device)


def zeros_like(
    a: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    subok: bool = True,
    shape: Ints | None = None,
    *,
    device: Manager | None = None,
) -> Array:
    """`zeros`, by default with the shape, dtype and Manager of `a`."""
    return _like(lambda manager, *layout: manager.zeros(*layout), a, dtype, order, shape, device)


def ones_like(
    a: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    subok: bool = True,
    shape: Ints | None = None,
    *,
    device: Manager | None = None,
) -> Array:
    """`ones`, by default with the shape, dtype and Manager of `a`."""
    return full_like(a, 1, dtype, order, subok, shape, device=device)


def full_like(
    a: Operand,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    subok: bool = True,
    shape: Ints | None = None,
    *,
    device: Manager | None = None,
) -> Array:
    """`full`, by default with the shape, dtype and Manager of `a`."""
    manager = manager_for(device, a, fill_value)
    result = _like(output, a, dtype, order, shape, manager)
    copyto(result, fill_value, "unsafe")
    return result


def writable_diagonal(matrix: Array, k: SupportsIndex) -> Array:
    """As `diagonal`, but writable if `matrix` is."""
    line = diagonal(matrix, k)
    return view(matrix, line.shape, line.strides, line._offset - matrix._offset)


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Manager | None = None,
    like: object = None,
) -> Array:
    """N rows of M zeros, with ones on the diagonal `k` above the main one."""
    result = zeros((N, N if M is None else M), dtype, order, device=device, like=like)
    if -result.shape[0] < operator.index(k) < result.shape[1]:
        copyto(writable_diagonal(result, k), 1, "unsafe")
    return result


def identity(
    n: SupportsIndex,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
    like: object = None,
) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype, device=device, like=like)
