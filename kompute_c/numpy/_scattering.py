"""Writing through arrays of indices."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np

from .._core import Array, Ufunc, output, run_plan
from .._host import warn_of_lost_write
from .._planners.scatter import (
    IDEMPOTENT,
    MOST_CLAIMS,
    atomic_action,
    plan_atomic,
    plan_in_order,
    plan_store,
)
from .._planners.widths import narrow, warn_of_narrowing
from . import _reductions
from ._arguments import Operand, as_arrays, check_writable, dense, normalize_axis
from ._copying import astype, copy
from ._creation import arange
from ._functions import add, subtract
from ._gathering import gather, shape_along_axis
from ._selection import Choice, Selection, advance, integer_indices, select, select_along
from ._sorting import argsort
from ._views import broadcast_to, ravel, reshape

__all__ = ["put", "put_along_axis"]

# Of a table so many times smaller than its indices, a copy costs less than a pass that checks them.
_UNDOING = 4


def put(a: Array, ind: Operand, v: Operand, mode: str = "raise") -> None:
    """Stores `v`, repeated if it is too short, at the positions `ind` of the flattened array."""
    flat = ravel(check_writable(a, "a"))
    selection = select_along(flat, 0, integer_indices(ind).reshape(-1), mode)
    values = ravel(as_values(a, v))
    if values.size:
        scatter(selection, cycled(values, selection.indices.size))
        write_back(a, flat)


def put_along_axis(
    arr: Array, indices: Operand, values: Operand, axis: SupportsIndex | None
) -> None:
    """For each line of `arr` along `axis`, stores `values` at that line's `indices`."""
    check_writable(arr, "arr")
    target = ravel(arr) if axis is None else arr
    along, chosen = normalize_axis(axis or 0, target.ndim), integer_indices(indices)
    shape_along_axis(target, chosen, along)
    choices = [
        Choice(chosen if one == along else _line(target, one), one, length)
        for one, length in enumerate(target.shape)
    ]
    scatter(select(target, range(target.ndim), choices, 0, ~(1 << along)), values)
    write_back(arr, target)


def as_values(target: Array, value: Operand) -> Array:
    """`value` as assignment to `target` would cast it, in memory of its own if they overlap."""
    if isinstance(value, Array) and value.dtype == target.dtype and not value._overlaps(target):
        return as_arrays(value, beside=target)[0]
    is_record = target.dtype.names and not isinstance(value, Array)
    shape = np.asarray(value, target.dtype).shape if is_record else np.shape(value)
    values = output(target.device, shape, target.dtype)
    values[...] = value
    return values


def cycled(values: Array, count: int) -> Array:
    """The first `count` of 1-D `values` repeated for ever, or one that broadcasts to them."""
    if values.size == 1 or values.size >= count:
        return values[:count]
    return gather(select_along(values, 0, arange(count, device=values.device), "wrap"))


def write_back(array: Array, flat: Array) -> None:
    """Does nothing if `flat` is a view of `array`, and not a copy."""
    if not flat._overlaps(array):
        array[...] = flat.reshape(array.shape)


def scatter(selection: Selection, value: Operand) -> None:
    """Assigns to the chosen elements. One that is chosen again keeps the last value."""
    values = _spread(selection, as_values(selection.table, value))
    count = selection.indices.size
    may_repeat = count > 1 and not selection.is_distinct and values.strides[selection.axis] != 0
    if may_repeat and count > MOST_CLAIMS:
        raise ValueError(f"expected at most {MOST_CLAIMS} indices to assign through, got {count}")
    options = (selection.axis, selection.mode, may_repeat)
    _write(selection, values, lambda *operands: run_plan(plan_store, operands, options))


def apply_at(ufunc: Ufunc, selection: Selection, operand: Array | None = None) -> None:
    """Applies `ufunc` to each chosen element, as often as it is chosen."""
    target, axis, rule = selection.table, selection.axis, ufunc._rule
    given = target.device.zeros((), target.dtype) if operand is None else operand
    warn_of_narrowing(target.device, [target.dtype] * (target.dtype.kind in "fc"))
    if given.dtype.kind in "fc":
        given = astype(given, narrow(target.device, given.dtype), copy=False)
    if target.dtype.kind == "c" and ufunc in (add, subtract):
        # Atomics can add each part.
        given = astype(given, target.dtype)
        apply_at(ufunc, selection._replace(table=target.real), given.real)
        apply_at(ufunc, selection._replace(table=target.imag), given.imag)
        return
    rounds = given.dtype.kind == target.dtype.kind == "f"
    if rule.name in IDEMPOTENT and (rounds or np.can_cast(given.dtype, target.dtype)):
        # These casts keep the order of values, and atomics need one dtype.
        given = astype(given, target.dtype, copy=False)
    values = _spread(selection, copy(given) if given._overlaps(target) else given)
    action = atomic_action(target.device, rule, target.dtype, values.dtype)

    def run(
        table: Array, indices: Array, values: Array, veto: Array | None, alarm: Array | None = None
    ) -> None:
        if action:
            run_plan(plan_atomic, (table, indices, values, veto, alarm), (axis, rule, action))
            return
        positions = advance(0, indices, table.shape[axis], 1)
        order = astype(argsort(positions), np.int64, copy=False)
        operands = (table, gather(Selection(positions, 0, order)), values, veto, order)
        run_plan(plan_in_order, operands, (axis, rule, ufunc.nin))

    aligned = target if target._aligned else copy(target)
    values = values if values._aligned else copy(values)
    _write(selection._replace(table=aligned), values, run, has_alarm=bool(action))
    if aligned is not target:
        target[...] = aligned


def _line(array: Array, axis: int) -> Array:
    positions = arange(array.shape[axis], device=array.device)
    return positions.reshape(-1, *[1] * (array.ndim - axis - 1))


def _spread(selection: Selection, values: Array) -> Array:
    """`values` at the shape of the selection, with the indices' axes as one."""
    shape, lengths, axis = selection.shape, selection.table.shape, selection.axis
    extra = values.ndim - len(shape)
    if extra > 0 and math.prod(values.shape[:extra]) == 1:
        values = reshape(values, values.shape[extra:])
    flat = (*lengths[:axis], selection.indices.size, *lengths[axis + 1 :])
    return reshape(broadcast_to(values, shape), flat)


def _write(
    selection: Selection, values: Array, run: Callable[..., Any], has_alarm: bool = False
) -> None:
    """Calls run(table, indices, values, veto), and raises with no change if an index is bad."""
    table, indices = selection.table, selection.indices
    length = table.shape[selection.axis]
    if table._is_selection:
        warn_of_lost_write()
    if not values.size:
        selection.verify()
        return
    if not length:
        raise IndexError(f"cannot write to axis {selection.axis}, which is empty")
    indices = reshape(copy(indices) if indices._overlaps(table) else dense(indices), -1)
    # To restore a gap could undo what another thread has written there.
    can_undo = has_alarm and not selection.has_gaps
    if can_undo and selection.checks and _UNDOING * table.nbytes <= indices.nbytes:
        before, alarm = copy(table), table.device.zeros((), np.uint32)
        run(table, indices, values, None, alarm)
        if alarm.item():
            table[...] = before
            selection.refuse()
        return
    # The device decides, so that it need not idle while the host learns the answer.
    veto = _reductions.any((indices < -length) | (indices >= length)) if selection.checks else None
    run(table, indices, values, veto)
    if veto is not None and veto.item():
        selection.refuse()
