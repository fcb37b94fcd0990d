"""Copies, casts and assignment."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._core import Array, astype, copy, copyto
from .._host import host_operand
from .._planners.widths import narrow
from ._arguments import Operand, as_arrays, manager_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["ascontiguousarray", "asfortranarray", "astype", "copy", "copyto"]


def inexact(x: Operand) -> Array:
    """`x` as an Array, with bools and integers cast to the device's default float."""
    (array,) = as_arrays(x)
    if array.dtype.kind in "fc":
        return array
    return astype(array, narrow(array.device, float, array.dtype))


def _contiguous(a: Operand, dtype: DTypeLike | None, order: str, like: object) -> Array:
    source = a if isinstance(a, Array) else host_operand(a)
    manager = manager_of(source, like)
    source = source if source.ndim else source.reshape(1)
    wanted = source.dtype if dtype is None else dtype
    return astype(source, wanted, copy=False, order=order, device=manager)


def ascontiguousarray(a: Operand, dtype: DTypeLike | None = None, *, like: object = None) -> Array:
    """`a` in C order and with at least one dimension, copied only if need be."""
    return _contiguous(a, dtype, "C", like)


def asfortranarray(a: Operand, dtype: DTypeLike | None = None, *, like: object = None) -> Array:
    """`a` in Fortran order and with at least one dimension, copied only if need be."""
    return _contiguous(a, dtype, "F", like)
