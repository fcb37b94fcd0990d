"""The ranges of integers. They spare an index the checks that it cannot fail."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from .._codegen.dtypes import DType
from .terms import Computed, Constant, Facts, Interval, Numeric, integer_of


@functools.cache
def limits(dtype: DType) -> Interval:
    return (
        Interval(0, 1) if dtype.kind == "b" else Interval(np.iinfo(dtype).min, np.iinfo(dtype).max)
    )


def fits(low: int, high: int, dtype: DType) -> bool:
    least, greatest, _ = limits(dtype)
    return least <= low and high <= greatest


def bounds_of(number: Numeric) -> Interval | None:
    """None unless it is an integer whose range is known."""
    if isinstance(number, Computed):
        return (number.bounds or limits(number.dtype)) if number.dtype.kind in "biu" else None
    value = integer_of(number)
    return None if value is None else Interval(value, value)


def within(bounds: Interval | None, dtype: DType) -> Interval | None:
    """The bounds after a cast to `dtype`, which wraps whatever it cannot hold."""
    return (
        bounds if bounds and dtype.kind in "iu" and fits(bounds.low, bounds.high, dtype) else None
    )


def is_below(bounds: Interval, extent: Numeric) -> bool:
    name = extent.code if isinstance(extent, Computed) else ""
    return bounds.high < (integer_of(extent) or 0) or dict(bounds.gaps).get(name, 0) > 0


def lowered(bounds: Interval, by: int) -> frozenset[tuple[str, int]]:
    """The gaps of a number that is at least so much less."""
    return frozenset([(name, gap + by) for name, gap in bounds.gaps])


def _best(*gaps: frozenset[tuple[str, int]]) -> frozenset[tuple[str, int]]:
    return frozenset(dict(sorted(frozenset().union(*gaps))).items())


def _shared(a: Interval, b: Interval) -> frozenset[tuple[str, int]]:
    others = dict(b.gaps)
    return frozenset([(name, min(gap, others[name])) for name, gap in a.gaps if name in others])


def hull(a: Interval | None, b: Interval | None) -> Interval | None:
    return a and b and Interval(min(a.low, b.low), max(a.high, b.high), _shared(a, b))


def _both(a: Interval, b: Interval) -> Interval:
    both = Interval(max(a.low, b.low), min(a.high, b.high), _best(a.gaps, b.gaps))
    # An empty range belongs to a branch that never runs.
    return both if both.low <= both.high else a


def _corners(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    values = [function(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    return Interval(min(values), max(values))


def _masked(a: Interval, b: Interval) -> Interval | None:
    highs = [one.high for one in (a, b) if one.low >= 0]
    return Interval(0, min(highs)) if highs else None


def _shifted(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval | None:
    return _corners(function, a, b) if b.low >= 0 and b.high < 64 else None


_RESULTS: dict[str, Callable[[Interval, Interval], Interval | None]] = {
    "add": lambda a, b: Interval(
        a.low + b.low, a.high + b.high, _best(lowered(a, -b.high), lowered(b, -a.high))
    ),
    "subtract": lambda a, b: Interval(a.low - b.high, a.high - b.low, lowered(a, b.low)),
    "multiply": lambda a, b: _corners(int.__mul__, a, b),
    "floor_divide": lambda a, b: _corners(int.__floordiv__, a, b) if b.low > 0 else None,
    "remainder": lambda a, b: Interval(0, max(b.high - 1, 0)) if b.low >= 0 else None,
    "bitwise_and": _masked,
    "left_shift": lambda a, b: _shifted(int.__lshift__, a, b),
    "right_shift": lambda a, b: _shifted(int.__rshift__, a, b),
    "maximum": lambda a, b: _corners(max, a, b)._replace(gaps=_shared(a, b)),
    "minimum": lambda a, b: _corners(min, a, b)._replace(gaps=_best(a.gaps, b.gaps)),
}


def result_bounds(name: str, operands: Sequence[Numeric], dtype: DType) -> Interval | None:
    """Those of the ufunc `name`, which computes in `dtype`."""
    if name == "negative":
        name, operands = "subtract", [Constant(0), *operands]
    if name not in _RESULTS or dtype.kind not in "iu":
        return None
    a, b = (within(bounds_of(one), dtype) or limits(dtype) for one in operands)
    return within(_RESULTS[name](a, b), dtype)


def counter_bounds(start: Interval, stop: Interval, step: Interval) -> Interval:
    """Those of the numbers of a range, which mean nothing if it is empty."""
    if step.low > 0:
        return Interval(start.low, max(start.low, stop.high - 1), lowered(stop, 1))
    if step.high < 0:
        return Interval(min(stop.low + 1, start.high), start.high, start.gaps)
    return Interval(min(start.low, stop.low), max(start.high, stop.high))


def _ordered(small: Numeric, large: Numeric, gap: int) -> dict[str, Interval]:
    """What follows from `small + gap <= large`."""
    a, b = bounds_of(small), bounds_of(large)
    if not a or not b:
        return {}
    found = [
        (small, _both(a, Interval(a.low, b.high - gap, lowered(b, gap)))),
        (large, _both(b, Interval(a.low + gap, b.high))),
    ]
    return {one.code: bounds for one, bounds in found if isinstance(one, Computed)}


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
    for name, bounds in second[is_and].items() if second else ():
        known[name] = _both(known.get(name, bounds), bounds)
    return ({}, known) if is_and else (known, {})
