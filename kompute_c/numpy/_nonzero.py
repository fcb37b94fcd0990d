"""The positions of nonzero elements. Each function waits for their count."""

from __future__ import annotations

from .._codegen.dtypes import BOOL, INT32, INT64, DType
from .._core import Array, output, run_plan
from .._errors import Error
from .._planners.compact import PACK, plan_compact, tiles_of
from .._planners.device import traits
from .._planners.widths import narrow
from ._arguments import Operand, as_arrays
from ._copying import astype, copy
from ._functions import divmod
from ._joining import stack
from ._scan import cumsum

__all__ = ["argwhere", "flatnonzero", "nonzero"]


def positions_of(array: Array, dtype: DType | None = None, count: int | None = None) -> Array:
    """The flat positions, by default in the narrowest dtype that indices are computed in.

    A caller that knows their `count` need not wait, and can be captured.
    """
    manager = array.device
    if dtype is None:
        dtype = INT32 if array.size < traits(manager).narrow_limit else INT64
    dtype = narrow(manager, dtype)
    if not array.size:
        return manager.empty(0, dtype)
    if count is None and manager._is_capturing():
        raise Error(
            "cannot select by a mask or find nonzero elements inside capture(): the result's "
            "length must be read from the device; use where(mask, x, y), or assign one value"
        )
    mask = astype(array, BOOL, copy=False)
    if not mask._contiguous or mask._offset % PACK:
        mask = copy(mask)
    counts = output(manager, tiles_of(mask), dtype)
    run_plan(plan_compact, (mask, counts, None))
    ends = cumsum(counts, dtype=dtype)
    positions = output(manager, ends[-1:].item() if count is None else count, dtype)
    if positions.size:
        run_plan(plan_compact, (mask, positions, ends))
    return positions


def coordinates_of(positions: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
    """For flat positions in C order, those along each axis."""
    coordinates = []
    for length in shape[:0:-1]:
        positions, along = divmod(positions, length)
        coordinates.append(along)
    return (positions, *reversed(coordinates))


def flatnonzero(a: Operand) -> Array:
    """The positions of the nonzero elements in the flattened array."""
    return positions_of(as_arrays(a)[0], INT64)


def nonzero(a: Operand) -> tuple[Array, ...]:
    """For each axis, the positions of the nonzero elements along it."""
    (array,) = as_arrays(a)
    if array.ndim == 0:
        raise ValueError("nonzero needs at least one dimension; use atleast_1d(a)")
    if array.ndim == 1:
        return (flatnonzero(array),)
    coordinates = coordinates_of(positions_of(array), array.shape)
    return tuple([astype(along, narrow(array.device, INT64), copy=False) for along in coordinates])


def argwhere(a: Operand) -> Array:
    """A row of coordinates for each nonzero element."""
    (array,) = as_arrays(a)
    if array.ndim == 0:
        return array.device.empty((positions_of(array).size, 0), narrow(array.device, INT64))
    return stack(nonzero(array), 1)
