"""Questions about dtypes and memory, which need none of an array's values."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._codegen.promotion import Casting
from .._core import Array, Symbolic

__all__ = [
    "can_cast",
    "iscomplexobj",
    "isrealobj",
    "may_share_memory",
    "result_type",
    "shares_memory",
]


def _on_host(value: Any) -> Any:
    """An ndarray of its dtype in place of an Array."""
    array: Any = value
    return np.empty(0, array.dtype) if isinstance(value, (Array, Symbolic)) else value


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The dtype that promotion gives for these arrays, dtypes and numbers."""
    return np.result_type(*map(_on_host, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Casting = "safe") -> bool:
    """Whether the rule `casting` allows a cast from this array or dtype."""
    return np.can_cast(_on_host(from_), to, casting)


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex."""
    return np.iscomplexobj(_on_host(x))


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def shares_memory(a: Any, b: Any, /) -> bool:
    """Whether two arrays have a byte in common. An Array has none with an ndarray."""
    if isinstance(a, Array) and isinstance(b, Array):
        return a._shares_elements(b)
    return np.shares_memory(_on_host(a), _on_host(b))


def may_share_memory(a: Any, b: Any, /) -> bool:
    """As `shares_memory`, but it compares only the bounds of the two."""
    if isinstance(a, Array) and isinstance(b, Array):
        return a._overlaps(b)
    return np.may_share_memory(_on_host(a), _on_host(b))
