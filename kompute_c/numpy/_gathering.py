"""Reading through arrays of indices."""

from __future__ import annotations

from typing import SupportsIndex

import numpy as np

from .. import _core
from .._core import Array, deliver, output
from ._arguments import Operand, as_arrays, normalize_axis
from ._selection import Indices, Selection, integer_indices, select_along
from ._views import reshape

__all__ = ["take", "take_along_axis"]


def take(
    a: Operand,
    indices: Operand,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    mode: str = "raise",
) -> Array:
    """The elements of `a` at `indices` along `axis`, by default of the flattened array.

    With `mode="raise"` and indices on the device, the call waits to check them. A capture cannot
    wait: there, an index out of range gives NaN, -1, the largest unsigned value or True.
    """
    return deliver(gather(select_along(*_source_and_indices(a, indices, axis), mode)), out)


def take_along_axis(arr: Operand, indices: Operand, axis: SupportsIndex | None = -1) -> Array:
    """For each line of `arr` along `axis`, the elements at that line's `indices`; see `take`."""
    source, along, chosen = _source_and_indices(arr, indices, axis)
    shape = shape_along_axis(source, chosen, along)
    return _run(select_along(source, along, chosen), shape, by_lines=True)


def shape_along_axis(array: Array, indices: Indices, axis: int) -> tuple[int, ...]:
    """The shape of what indices for each line choose."""
    if indices.ndim != array.ndim:
        raise ValueError(f"expected indices of {array.ndim} dimensions, got {indices.ndim}")
    try:
        return np.broadcast_shapes(
            (*array.shape[:axis], 1, *array.shape[axis + 1 :]), indices.shape
        )
    except ValueError:
        raise IndexError(
            f"indices of shape {indices.shape} do not broadcast with shape {array.shape}"
        ) from None


def gather(selection: Selection) -> Array:
    """A copy of the chosen elements."""
    return _run(selection, selection.shape, by_lines=False)


def _source_and_indices(
    a: Operand, indices: Operand, axis: SupportsIndex | None
) -> tuple[Array, int, Indices]:
    source = as_arrays(a, beside=indices)[0]
    if axis is None or source.ndim == 0:
        source = reshape(source, -1)
    chosen = integer_indices(indices)
    return source, normalize_axis(0 if axis is None else axis, source.ndim), chosen


def _run(selection: Selection, shape: tuple[int, ...], by_lines: bool) -> Array:
    source, axis, indices = selection[:3]
    if 0 in shape:
        selection.verify()
        return output(source.device, shape, source.dtype)
    if source.shape[axis] == 0:
        raise IndexError(f"cannot take from axis {axis}, which is empty")
    result = _core.gather(source, axis, indices, shape, selection.mode, by_lines, selection.checks)
    if result is None:
        selection.refuse()
    return result
