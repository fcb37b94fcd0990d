"""The methods of the extension's types that are written in Python; see upcalls.c."""

from __future__ import annotations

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

__all__ = [
    "argsort",
    "clip",
    "contains",
    "cumsum",
    "dot",
    "format_array",
    "full",
    "getitem",
    "item",
    "numpy_async",
    "reduce_array",
    "round",
    "setitem",
    "sort",
    "take",
    "ufunc_accumulate",
    "ufunc_outer",
    "ufunc_reduce",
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


def contains(array: Array, value: object) -> bool:
    return bool(np.any(array == value))


def format_array(array: Array, spec: str) -> str:
    return format(array.item(), spec) if spec and not array.ndim else object.__format__(array, spec)


def reduce_array(array: Array) -> tuple[Any, ...]:
    return _creation.asarray, (array.numpy(),)
