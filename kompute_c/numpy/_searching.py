"""Searches of sorted arrays, and the functions that place values between edges."""

from __future__ import annotations

import numpy as np

from .._codegen.operations import Operation
from .._codegen.promotion import common
from .._core import Array, output, run_plan
from .._planners.device import check_supported
from .._planners.search import plan_search
from ._arguments import Operand, as_arrays, dense
from ._copying import astype
from ._functions import isnan, where
from ._gathering import take
from ._joining import concatenate
from ._sorting import argsort

__all__ = ["digitize", "interp", "searchsorted"]

# The order of sort, in which NaN comes last.
_PRECEDES = Operation(
    "searchsorted",
    common,
    True,
    b="!{0} && {1}",
    iu="{0} < {1}",
    f="{0} < {1} || (isnan({1}) && !isnan({0}))",
)


def searchsorted(
    a: Operand, v: Operand, side: str = "left", sorter: Operand | None = None
) -> Array:
    """Where each of `v` would go in the sorted `a`: before its equals, or on their "right"."""
    if side not in ("left", "right"):
        raise ValueError(f"expected the side 'left' or 'right', got {side!r}")
    elements, values = as_arrays(a, v, beside=sorter)
    if elements.ndim != 1:
        raise ValueError(f"searchsorted expected a 1-D array, got shape {elements.shape}")
    if sorter is not None:
        if np.shape(sorter) != elements.shape:
            raise ValueError(f"expected a sorter of shape {elements.shape}, got {np.shape(sorter)}")
        elements = take(elements, sorter)
    dtype = np.promote_types(elements.dtype, values.dtype)
    check_supported(values.device, [dtype])
    result = output(values.device, values.shape, np.int64)
    if values.size:
        operands = [dense(astype(array, dtype, copy=False)) for array in (elements, values)]
        run_plan(plan_search, (*operands, result), (_PRECEDES, side == "right"))
    return result


def digitize(x: Operand, bins: Operand, right: bool = False) -> Array:
    """The bin of each value. With an Array of `bins`, it waits to learn if they rise or fall."""
    values, edges = as_arrays(x, bins)
    if values.dtype.kind == "c":
        raise TypeError(f"digitize expected real values, got dtype {values.dtype}")
    if edges.ndim != 1:
        raise ValueError(f"expected 1-D bins, got shape {edges.shape}")
    given, side = (
        edges if isinstance(bins, Array) else np.asarray(bins),
        "left" if right else "right",
    )
    if not (given[1:] < given[:-1]).any():
        return searchsorted(edges, values, side)
    if (given[1:] > given[:-1]).any():
        raise ValueError("expected bins that only rise or only fall, got bins that do both")
    return edges.size - searchsorted(edges[::-1], values, side)


def interp(
    x: Operand,
    xp: Operand,
    fp: Operand,
    left: Operand | None = None,
    right: Operand | None = None,
    period: float | None = None,
) -> Array:
    """The values at `x` of the line through the points (xp, fp), in double precision."""
    at, knots, heights = (
        astype(one, np.promote_types(one.dtype, np.float64), copy=False)
        for one in as_arrays(x, xp, fp)
    )
    if knots.ndim != 1 or knots.shape != heights.shape or not knots.size:
        raise ValueError(
            f"expected xp and fp of one 1-D shape, not empty, got {knots.shape} and {heights.shape}"
        )
    if period is not None:
        if period == 0:
            raise ValueError("expected a period other than 0")
        turn, left, right = abs(period), None, None
        at, knots = at % turn, knots % turn
        order = argsort(knots)
        knots, heights = take(knots, order, mode="clip"), take(heights, order, mode="clip")
        knots = concatenate([knots[-1:] - turn, knots, knots[:1] + turn])
        heights = concatenate([heights[-1:], heights, heights[:1]])
    upper = searchsorted(knots, at, "right")
    x0, x1, y0, y1 = (
        take(table, index, mode="clip")
        for table in (knots, heights)
        for index in (upper - 1, upper)
    )
    slope = (y1 - y0) / (x1 - x0)
    # From an infinite end the line is NaN, so the other end is tried, as numpy does.
    line = slope * (at - x0) + y0
    line = where(isnan(line), slope * (at - x1) + y1, line)
    line = where((at == x0) | (isnan(line) & (y0 == y1)), y0, line)
    line = where(at > knots[-1, ...], heights[-1, ...] if right is None else right, line)
    line = where(at < knots[0, ...], heights[0, ...] if left is None else left, line)
    return where(isnan(at), at, line) if knots.size > 1 else line
