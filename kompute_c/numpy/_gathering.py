"""Selection by arrays of indices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._core import Array, deliver, output, run_plan
from .._host import host_operand
from .._planners.gather import MODES, plan_gather
from ._arguments import Operand, as_arrays, manager_of, normalize_axis
from ._copying import copy
from ._views import broadcast_to, reshape

if TYPE_CHECKING:
    from numpy.typing import NDArray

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
    if mode not in MODES:
        raise ValueError(f"expected a mode among {MODES}, got {mode!r}")
    source, chosen, along = _source_and_indices(a, indices, axis)
    before, after = source.shape[:along], source.shape[along + 1 :]
    shape = (*before, *chosen.shape, *after)
    strides = (*source.strides[:along], *(0,) * chosen.ndim, *source.strides[along + 1 :])
    return deliver(_gather(source, strides, along, chosen, len(after), shape, mode), out)


def take_along_axis(arr: Operand, indices: Operand, axis: SupportsIndex | None = -1) -> Array:
    """For each line of `arr` along `axis`, the elements at that line's `indices`; see `take`."""
    source, chosen, along = _source_and_indices(arr, indices, axis)
    if chosen.ndim != source.ndim:
        raise ValueError(f"expected indices of {source.ndim} dimensions, got {chosen.ndim}")
    others = (*source.shape[:along], 1, *source.shape[along + 1 :])
    try:
        shape = np.broadcast_shapes(others, chosen.shape)
    except ValueError:
        raise IndexError(
            f"indices of shape {chosen.shape} do not broadcast with shape {source.shape}"
        ) from None
    strides = tuple(0 if n == 1 else step for n, step in zip(others, source.strides, strict=True))
    return _gather(source, strides, along, chosen, 0, shape, "raise")


def _source_and_indices(
    a: Operand, indices: Operand, axis: SupportsIndex | None
) -> tuple[Array, Array | NDArray[Any], int]:
    source = a if isinstance(a, Array) else as_arrays(a, indices)[0]
    manager_of(source, indices)
    if axis is None or source.ndim == 0:
        source = reshape(source, -1)
    chosen = indices if isinstance(indices, Array) else host_operand(indices)
    if isinstance(indices, (list, tuple)) and chosen.size == 0:
        chosen = chosen.astype(np.int32)
    if chosen.dtype.kind not in "iu":
        raise TypeError(f"expected indices of an integer dtype, got {chosen.dtype}")
    return source, chosen, normalize_axis(0 if axis is None else axis, source.ndim)


def _check_range(indices: NDArray[Any], axis: int, length: int) -> None:
    for index in (int(indices.max()), int(indices.min())) if indices.size else ():
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def _gather(
    source: Array,
    strides: tuple[int, ...],
    axis: int,
    indices: Array | NDArray[Any],
    trailing: int,
    shape: tuple[int, ...],
    mode: str,
) -> Array:
    """A new array of `shape`. The indices broadcast to all but its `trailing` last axes."""
    manager, choices = source.device, source.shape[axis]
    unchecked = mode == "raise" and isinstance(indices, Array)
    if not isinstance(indices, Array):
        if mode == "raise":
            _check_range(indices, axis, choices)
        indices = manager.array(indices)
    result = output(manager, shape, source.dtype)
    if result.nbytes == 0:
        return result
    if choices == 0:
        raise IndexError(f"cannot take from axis {axis}, which is empty")
    if not indices._aligned:
        indices = copy(indices)
    index_strides = broadcast_to(indices, shape[: len(shape) - trailing]).strides + (0,) * trailing
    flag = manager.zeros((), np.uint32) if unchecked and not manager._is_capturing() else None
    run_plan(plan_gather, (source, indices, result, flag), (axis, strides, index_strides, mode))
    if flag is not None and flag.numpy():
        _check_range(indices.numpy(), axis, choices)
    return result
