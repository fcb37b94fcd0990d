"""The ranges of integers. They spare an index the checks that it cannot fail."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from .._codegen.dtypes import DType
from .terms import Computed, Facts, Interval, Numeric, integer_of


@functools.cache
def limits(dtype: DType) -> Interval:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def fits(bounds: Interval, dtype: DType) -> bool:
    low, high = limits(dtype)
    return low <= bounds[0] and bounds[1] <= high


def bounds_of(number: Numeric) -> Interval | None:
    """None unless it is an integer whose range is known."""
    if isinstance(number, Computed):
        return (number.bounds or limits(number.dtype)) if number.dtype.kind in "biu" else None
    value = integer_of(number)
    return None if value is None else (value, value)


def within(bounds: Interval | None, dtype: DType) -> Interval | None:
    """The bounds after a cast to `dtype`, which wraps whatever it cannot hold."""
    return bounds if bounds and dtype.kind in "iu" and fits(bounds, dtype) else None


def hull(first: Interval | None, second: Interval | None) -> Interval | None:
    return first and second and (min(first[0], second[0]), max(first[1], second[1]))


def _corners(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    values = [function(x, y) for x in a for y in b]
    return min(values), max(values)


def _masked(a: Interval, b: Interval) -> Interval | None:
    highs = [high for low, high in (a, b) if low >= 0]
    return (0, min(highs)) if highs else None


def _shifted(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval | None:
    return _corners(function, a, b) if b[0] >= 0 and b[1] < 64 else None


_RESULTS: dict[str, Callable[[Interval, Interval], Interval | None]] = {
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "subtract": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "multiply": lambda a, b: _corners(int.__mul__, a, b),
    "floor_divide": lambda a, b: _corners(int.__floordiv__, a, b) if b[0] > 0 else None,
    "remainder": lambda a, b: (0, max(b[1] - 1, 0)) if b[0] >= 0 else None,
    "bitwise_and": _masked,
    "left_shift": lambda a, b: _shifted(int.__lshift__, a, b),
    "right_shift": lambda a, b: _shifted(int.__rshift__, a, b),
    "maximum": lambda a, b: _corners(max, a, b),
    "minimum": lambda a, b: _corners(min, a, b),
}


def result_bounds(name: str, operands: Sequence[Numeric], dtype: DType) -> Interval | None:
    """Those of the ufunc `name`, which computes in `dtype`."""
    if name not in _RESULTS or dtype.kind not in "iu":
        return None
    a, b = (within(bounds_of(one), dtype) or limits(dtype) for one in operands)
    return within(_RESULTS[name](a, b), dtype)


def _ordered(small: Numeric, large: Numeric, gap: int) -> dict[str, Interval]:
    """What follows from `small + gap <= large`."""
    a, b = bounds_of(small), bounds_of(large)
    if not a or not b:
        return {}
    found = [(small, (a[0], min(a[1], b[1] - gap))), (large, (max(b[0], a[0] + gap), b[1]))]
    # An empty range belongs to a branch that never runs.
    return {one.code: (x, y) for one, (x, y) in found if isinstance(one, Computed) and x <= y}


def comparison_facts(name: str, left: Numeric, right: Numeric) -> Facts | None:
    if name.startswith("greater"):
        left, right = right, left
    elif not name.startswith("less"):
        return None
    gap = int(not name.endswith("equal"))
    return _ordered(right, left, 1 - gap), _ordered(left, right, gap)


def joined_facts(first: Facts | None, second: Facts | None, is_and: bool) -> Facts:
    """`and` says nothing when it is false, and `or` nothing when it is true."""
    known = dict(first[is_and]) if first else {}
    for name, (low, high) in second[is_and].items() if second else ():
        old = known.get(name, (low, high))
        if max(low, old[0]) <= min(high, old[1]):
            known[name] = max(low, old[0]), min(high, old[1])
    return ({}, known) if is_and else (known, {})
