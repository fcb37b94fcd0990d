"""Copies, casts and assignment."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._codegen.promotion import Casting
from .._core import Array, Symbolic, copyto
from .._host import host_operand
from ._arguments import Operand, manager_of
from ._orders import has_order, rebuilt

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

__all__ = ["ascontiguousarray", "asfortranarray", "astype", "copy", "copyto"]


def copy(a: Operand, order: str | None = "C", subok: bool = False) -> Array:
    """A new array with the values of `a`."""
    if order == "C" or isinstance(a, Symbolic):
        return _core.copy(a)
    return rebuilt(_core.copy, a if isinstance(a, Array) else host_operand(a), order)


def astype(
    x: Operand,
    dtype: DTypeLike,
    copy: bool = True,
    *,
    casting: Casting = "unsafe",
    order: str | None = None,
    subok: bool = True,
    device: Manager | None = None,
) -> Array:
    """`x` cast to `dtype`; `x` itself if `copy` is false and nothing needs to change."""
    if (order is None and device is None) or isinstance(x, Symbolic):
        return _core.astype(x, dtype, copy, casting=casting)
    manager = manager_of(x) if device is None else manager_of(device=device)
    source = x if isinstance(x, Array) else host_operand(x)
    if isinstance(source, Array) and source.device is manager:
        if not copy and source.dtype == np.dtype(dtype) and has_order(source, order):
            return source
        return rebuilt(lambda one: _core.astype(one, dtype, casting=casting), source, order)
    return rebuilt(
        lambda one: _core.astype(manager.array(np.asarray(one)), dtype, False, casting=casting),
        source,
        order,
    )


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
