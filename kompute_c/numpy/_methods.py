"""The methods of the extension's types that are written in Python; see upcalls.c."""

from __future__ import annotations

import builtins
import math
import operator
from typing import Any

import numpy as np

from .._core import Array
from .._futures import ArrayFuture as numpy_async
from .._manager import Manager
from . import _creation, _sorting
from ._functions import clip, round
from ._gathering import take
from ._indexing import getitem, setitem
from ._matmul import dot
from ._scan import cumsum
from ._sorting import argsort
from ._ufunc_methods import accumulate as ufunc_accumulate
from ._ufunc_methods import outer as ufunc_outer
from ._ufunc_methods import reduce as ufunc_reduce
from ._ufunc_methods import refuse_count as ufunc_refuse_count

__all__ = [
    "argsort",
    "ceil_scalar",
    "clip",
    "contains",
    "cumsum",
    "dot",
    "floor_scalar",
    "format_array",
    "full",
    "getitem",
    "item",
    "numpy_async",
    "reduce_array",
    "round",
    "round_scalar",
    "setitem",
    "sort",
    "take",
    "to_complex",
    "truncate",
    "ufunc_accumulate",
    "ufunc_outer",
    "ufunc_reduce",
    "ufunc_refuse_count",
]


def full(manager: Manager, shape: Any, fill_value: Any, dtype: Any) -> Array:
    return _creation.full(shape, fill_value, dtype, device=manager)


def sort(array: Array, axis: int = -1, **options: Any) -> None:
    array[...] = _sorting.sort(array, operator.index(axis), **options)


def item(array: Array, *index: Any) -> Any:
    key = index[0] if len(index) == 1 else index
    if not isinstance(key, tuple):
        if not -array.size <= key < array.size:
            raise IndexError(f"index {key} is out of bounds for size {array.size}")
        key = np.unravel_index(operator.index(key) % array.size, array.shape)
    return array[key].item()


def _scalar(array: Array, function: str) -> Array:
    if array.ndim:
        raise TypeError(
            f"Python's {function}() needs a 0-d Array, got shape {array.shape}; use knp.{function}"
        )
    return array


def round_scalar(array: Array, ndigits: int | None = None, /) -> int | Array:
    scalar = _scalar(array, "round")
    return builtins.round(scalar.item()) if ndigits is None else round(scalar, ndigits)


def truncate(array: Array) -> int:
    return int(_scalar(array, "trunc"))


def floor_scalar(array: Array) -> int:
    """Without it Python goes through a float, which a large integer does not fit."""
    value: float = array.item()
    return math.floor(value)


def ceil_scalar(array: Array) -> int:
    value: float = array.item()
    return math.ceil(value)


def to_complex(array: Array) -> complex:
    return complex(array.item())


def contains(array: Array, value: object) -> bool:
    return bool(np.any(array == value))


def format_array(array: Array, spec: str) -> str:
    return format(array.item(), spec) if spec and not array.ndim else object.__format__(array, spec)


def reduce_array(array: Array) -> tuple[Any, ...]:
    return _creation.asarray, (array.numpy(),)
