"""Piecewise linear interpolation."""

from __future__ import annotations

import numpy as np

from .._core import Array
from .._planners.widths import narrow
from ._arguments import Operand, as_arrays
from ._copying import astype
from ._creation import empty_like
from ._functions import isnan, where
from ._gathering import take
from ._joining import concatenate
from ._searching import searchsorted
from ._sorting import argsort

__all__ = ["interp"]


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
        astype(one, narrow(one.device, np.promote_types(one.dtype, float), one.dtype), copy=False)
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
    if heights.dtype.kind == "c":
        # In complex arithmetic, an infinite part would make the other part NaN.
        line = empty_like(y0)
        line.real = _between(at, x0, x1, y0.real, y1.real)
        line.imag = _between(at, x0, x1, y0.imag, y1.imag)
    else:
        line = _between(at, x0, x1, y0, y1)
    line = where(at > knots[-1, ...], heights[-1, ...] if right is None else right, line)
    line = where(at < knots[0, ...], heights[0, ...] if left is None else left, line)
    return where(isnan(at), at, line) if knots.size > 1 else line


def _between(at: Array, x0: Array, x1: Array, y0: Array, y1: Array) -> Array:
    slope = (y1 - y0) / (x1 - x0)
    # From an infinite end the line is NaN, so the other end is tried, as numpy does.
    line = slope * (at - x0) + y0
    line = where(isnan(line), slope * (at - x1) + y1, line)
    return where((at == x0) | (isnan(line) & (y0 == y1)), y0, line)
