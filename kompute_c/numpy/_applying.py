"""Functions that call a Python function on parts of an array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np

from .._core import Array, output
from ._arguments import Ints, Operand, as_arrays, as_ints, normalize_axis
from ._conversion import asarray
from ._copying import copyto
from ._views import expand_dims, moveaxis

__all__ = ["apply_along_axis", "apply_over_axes"]


def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex, arr: Operand, *args: Any, **kwargs: Any
) -> Array:
    """Calls `func1d` on each line along `axis`, whose place the results' axes take."""
    (array,) = as_arrays(arr)
    along = normalize_axis(axis, array.ndim)
    lines = moveaxis(array, along, -1)
    others = lines.shape[:-1]
    result = None
    for index in np.ndindex(others):
        value = asarray(func1d(lines[(*index, ...)], *args, **kwargs), device=array.device)
        if result is None:
            shape = (*others[:along], *value.shape, *others[along:])
            result = output(array.device, shape, value.dtype)
        copyto(result[(*index[:along], ..., *index[along:])], value, "unsafe")
    if result is None:
        raise ValueError(f"shape {array.shape} has no line along axis {along} to apply func1d to")
    return result


def apply_over_axes(func: Callable[[Array, int], Operand], a: Operand, axes: Ints) -> Array:
    """Applies `func(a, axis)` for each of `axes` in turn, keeping the number of dimensions."""
    (array,) = as_arrays(a)
    for axis in as_ints(axes):
        along = normalize_axis(axis, array.ndim)
        (result,) = as_arrays(func(array, along), beside=array)
        if result.ndim not in (array.ndim, array.ndim - 1):
            raise ValueError(
                f"expected func to give {array.ndim} dimensions or one fewer, got {result.ndim}"
            )
        array = result if result.ndim == array.ndim else expand_dims(result, along)
    return array
