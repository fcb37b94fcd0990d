"""Comparisons within a tolerance, and of whole arrays."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .._codegen.formulas import Formula, step
from .._codegen.promotion import quotient, strong_dtypes
from .._codegen.values import Term, Value, cast
from .._core import Array, Ufunc
from .._host import host_operand
from . import _reductions
from ._arguments import Operand, manager_of
from ._functions import (
    absolute,
    add,
    equal,
    isfinite,
    isnan,
    less_equal,
    logical_and,
    logical_or,
    multiply,
    subtract,
)

__all__ = ["allclose", "array_equal", "array_equiv", "isclose"]


def _same(a: Term, b: Term, equal_nan: Term) -> Value:
    both_nan = step(logical_and, step(isnan, a), step(isnan, b))
    return step(logical_or, step(equal, a, b), step(logical_and, both_nan, equal_nan))


def _close(a: Term, b: Term, rtol: Term, atol: Term, equal_nan: Term) -> Value:
    # Integers would wrap around in the difference.
    b = cast(b, quotient([b] if strong_dtypes([b]) else [a, b]))
    if not strong_dtypes([a]):
        a = cast(a, quotient([a, b]))
    bound = step(add, atol, step(multiply, rtol, step(absolute, b)))
    is_near = step(less_equal, step(absolute, step(subtract, a, b)), bound)
    return step(logical_or, step(logical_and, is_near, step(isfinite, b)), _same(a, b, equal_nan))


_SAME = Ufunc(Formula("array_equal", _same), 3, 1)
_CLOSE = Ufunc(Formula("isclose", _close), 5, 1)


def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: bool = False
) -> Array:
    """Where abs(a - b) <= atol + rtol * abs(b). An infinity is close only to itself."""
    return _CLOSE(a, b, rtol, atol, bool(equal_nan))


def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: bool = False
) -> Array:
    """Whether `isclose` holds everywhere, as a 0-d Array."""
    return _reductions.all(isclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: Operand, a2: Operand, equal_nan: bool = False) -> Array:
    """Whether the shapes and all elements are equal, as a 0-d Array."""
    return _all_equal(a1, a2, lambda first, second: first == second, bool(equal_nan))


def array_equiv(a1: Operand, a2: Operand) -> Array:
    """Whether the shapes broadcast and all elements are then equal, as a 0-d Array."""
    return _all_equal(a1, a2, _can_broadcast, False)


def _can_broadcast(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return all(m == n or 1 in (m, n) for m, n in zip(first[::-1], second[::-1], strict=False))


def _all_equal(a1: Operand, a2: Operand, fit: Callable[..., bool], equal_nan: bool) -> Array:
    manager = manager_of(a1, a2)
    try:
        first, second = [a if isinstance(a, Array) else host_operand(a) for a in (a1, a2)]
    except ValueError:
        if np.ma.is_masked(a1) or np.ma.is_masked(a2):
            raise
        return manager.zeros((), bool)  # a ragged list equals no array
    is_text = any(one.dtype.kind in "SU" for one in (first, second))
    if not fit(first.shape, second.shape) or is_text or a1 is None or a2 is None:
        return manager.zeros((), bool)
    return _reductions.all(_SAME(first, second, equal_nan))
