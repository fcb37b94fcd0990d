"""Differences, derivatives and integrals of sampled values."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

from .._core import Array, output
from .._host import host_operand
from .._planners.widths import is_plain_number, narrow
from . import _reductions
from ._arguments import Ints, Operand, as_arrays, manager_of, normalize_axes, normalize_axis
from ._copying import astype, copyto
from ._functions import absolute, not_equal, remainder, subtract, where
from ._joining import concatenate
from ._scan import cumsum
from ._views import broadcast_to, ravel, reshape, section

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]


def _neighbours(array: Array, axis: int) -> tuple[Array, Array]:
    """All but the first element along `axis`, and all but the last."""
    length = max(array.shape[axis] - 1, 0)
    return section(array, axis, 1, length), section(array, axis, 0, length)


def _along(vector: Array, axis: int, ndim: int) -> Array:
    """`vector` as it broadcasts along `axis` of an array of `ndim` dimensions."""
    return reshape(vector, (vector.size, *(1,) * (ndim - 1 - axis)))


def diff(
    a: Operand,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> Array:
    """Each element less the one before it along `axis`, `n` times over; `!=` for bools."""
    order = operator.index(n)
    if order < 0:
        raise ValueError(f"expected an order n of 0 or more, got {order}")
    given = [part for part in (prepend, a, append) if part is not None]
    parts = as_arrays(*given)
    array = parts[prepend is not None]
    if order == 0:
        return array
    if array.ndim == 0:
        raise ValueError("diff expected an array of at least 1 dimension, got one of 0")
    along = normalize_axis(axis, array.ndim)
    if len(parts) > 1:
        edge = (*array.shape[:along], 1, *array.shape[along + 1 :])
        array = concatenate([p if p.ndim else broadcast_to(p, edge) for p in parts], along)
        read = [p.dtype for p, one in zip(parts, given, strict=True) if not is_plain_number(one)]
        array = astype(array, narrow(array.device, array.dtype, *read), copy=False)
    difference = not_equal if array.dtype.kind == "b" else subtract
    for _ in range(min(order, array.shape[along] + 1)):
        array = difference(*_neighbours(array, along))
    return array


def ediff1d(ary: Operand, to_end: Operand | None = None, to_begin: Operand | None = None) -> Array:
    """The differences of the flattened array, between `to_begin` and `to_end`."""
    given = as_arrays(*[part for part in (to_begin, ary, to_end) if part is not None])
    parts, place = [ravel(part) for part in given], int(to_begin is not None)
    parts[place] = steps = subtract(*_neighbours(parts[place], 0))
    return concatenate(parts, dtype=steps.dtype) if len(parts) > 1 else steps


def gradient(
    f: Operand, *varargs: Operand, axis: Ints | None = None, edge_order: int = 1
) -> Array | tuple[Array, ...]:
    """The derivative along each of `axis`: central differences inside, one-sided ones at the ends.

    `varargs` is one spacing for all axes, or for each axis a spacing or its coordinates.
    """
    manager = manager_of(f, *varargs)
    array = f if isinstance(f, Array) else manager.array(host_operand(f))
    axes = normalize_axes(axis, array.ndim)
    spacings: Sequence[Any] = varargs or [1.0]
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings = [spacings[0]] * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(
            f"expected one spacing, or one for each of {len(axes)} axes, got {len(varargs)}"
        )
    if edge_order > 2:
        raise ValueError(f"expected an edge_order of 1 or 2, got {edge_order}")
    dtype = narrow(array.device, float if array.dtype.kind in "iu" else array.dtype, array.dtype)
    array = astype(array, dtype, copy=False)
    results = [_derivative(array, *pair, edge_order) for pair in zip(axes, spacings, strict=True)]
    return results[0] if len(results) == 1 else tuple(results)


def _derivative(array: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    length, least = array.shape[axis], 2 if edge_order == 1 else 3
    is_even = np.ndim(spacing) == 0
    if not is_even:
        (points,) = as_arrays(spacing, beside=array)
        if points.shape != (length,):
            raise ValueError(
                f"expected a spacing or {length} coordinates, got shape {points.shape}"
            )
        spacing = diff(
            astype(points, narrow(array.device, float)) if points.dtype.kind in "iu" else points
        )
    if length < least:
        raise ValueError(f"expected at least {least} elements along axis {axis}, got {length}")

    def gaps(start: int, count: int = 1) -> Any:
        return spacing if is_even else _along(section(spacing, 0, start, count), axis, array.ndim)

    def rises(start: int, count: int = 1, reach: int = 1) -> Array:
        return section(array, axis, start + reach, count) - section(array, axis, start, count)

    result, inner = output(array.device, array.shape, array.dtype), length - 2
    if is_even:
        central = rises(0, inner, 2) / (2.0 * spacing)
    else:
        # The slope of the parabola through three points weighs each side's by the other's gap.
        before, after = gaps(0, inner), gaps(1, inner)
        blend = rises(0, inner) * (after / before) + rises(1, inner) * (before / after)
        # Between equal gaps the middle value drops out, even if it is NaN.
        central = where(before == after, rises(0, inner, 2), blend) / (before + after)
    copyto(section(result, axis, 1, inner), central)
    for place, outer, beside in ((0, 0, 1), (length - 1, inner, inner - 1)):
        slope = rises(outer) / gaps(outer)
        if edge_order != 1:
            bend = slope - rises(beside) / gaps(beside)
            slope = slope + bend * (gaps(outer) / (gaps(outer) + gaps(beside)))
        copyto(section(result, axis, place, 1), slope)
    return result


def trapezoid(
    y: Operand, x: Operand | None = None, dx: Operand = 1.0, axis: SupportsIndex = -1
) -> Array:
    """The integral along `axis` by the trapezoidal rule, at the points `x` or at steps of `dx`."""
    (values,) = as_arrays(y, beside=dx if x is None else x)
    along, widths = normalize_axis(axis, values.ndim), dx
    if x is not None:
        (points,) = as_arrays(x, beside=values)
        is_shared = points.ndim == 1
        widths = _along(diff(points), along, values.ndim) if is_shared else diff(points, 1, axis)
    right, left = _neighbours(values, along)
    return _reductions.sum((right + left) * widths / 2.0, axis)


def unwrap(
    p: Operand,
    discont: float | None = None,
    axis: SupportsIndex = -1,
    *,
    period: float = 2 * math.pi,
) -> Array:
    """`p` with multiples of `period` added, to undo each jump of more than `discont`."""
    (array,) = as_arrays(p)
    jumps = diff(array, axis=axis)
    dtype = np.result_type(jumps.dtype, period.dtype if isinstance(period, Array) else period)
    is_whole = dtype.kind in "iu"
    half = period // 2 if is_whole else period / 2
    # An unsigned dtype, whose jumps down have wrapped around, refuses the negative number.
    wrapped = remainder(jumps - (-half), period) - half
    if not is_whole or period % 2 == 0:
        # A jump of exactly half a period keeps its sign.
        wrapped = where((wrapped == -half) & (jumps > 0), half, wrapped)
    is_small = absolute(jumps) < (period / 2 if discont is None else discont)
    corrections = where(is_small, 0, wrapped - jumps)
    result, along = astype(array, narrow(array.device, dtype)), normalize_axis(axis, array.ndim)
    later, _ = _neighbours(result, along)
    copyto(later, later + cumsum(corrections, along), "unsafe")
    return result
