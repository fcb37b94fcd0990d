"""Copies, casts and assignment."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._core import Array, astype, copy, copyto
from ._arguments import Operand, as_arrays

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["ascontiguousarray", "astype", "copy", "copyto"]


def ascontiguousarray(a: Operand, dtype: DTypeLike | None = None) -> Array:
    """`a` in C order and with at least one dimension, copied only if need be."""
    (array,) = as_arrays(a)
    if array.ndim == 0:
        array = array.reshape(1)
    return astype(array, array.dtype if dtype is None else dtype, copy=not array._contiguous)
