"""Argument handling that the library's Python functions share."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex, SupportsInt, TypeAlias, TypeGuard

import numpy as np
from numpy.exceptions import AxisError

from .._core import Array, copy
from .._core import check_writable as check_writable
from .._host import host_operand
from .._manager import Manager, default_manager

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Operand: TypeAlias = "Array | ArrayLike"
Ints: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Out: TypeAlias = Array | tuple[Array | None] | EllipsisType | None


def manager_of(*values: object, device: Manager | None = None) -> Manager:
    """The one Manager that `device` and the Arrays among `values` name, else the default one."""
    if device is not None and not isinstance(device, Manager):
        raise TypeError(f"device must be a Manager, got {type(device).__name__}")
    for value in values:
        if isinstance(value, Array):
            if device is None:
                device = value.device
            elif value.device is not device:
                raise ValueError("expected arrays of one Manager, got arrays of two")
    return default_manager() if device is None else device


def as_arrays(*values: Any, beside: object = None) -> tuple[Array, ...]:
    """`values` as Arrays; host data goes to the Manager of the Arrays among them and `beside`."""
    manager = manager_of(*values, beside)
    return tuple([v if isinstance(v, Array) else manager.array(host_operand(v)) for v in values])


def dense(array: Array) -> Array:
    """`array`, or a copy, that a shader can read from end to end."""
    return array if array._contiguous and array._aligned else copy(array)


def one_out(out: Out) -> Any:
    """numpy's ufuncs pass `out` in a tuple, and `...` asks for a new array."""
    if out is ...:
        return None
    return out[0] if isinstance(out, tuple) and len(out) == 1 else out


def is_integer(value: object) -> TypeGuard[SupportsInt]:
    """A 0-d Array counts, since it stands for numpy's scalars."""
    if isinstance(value, Array):
        return value.ndim == 0 and value.dtype.kind in "iu"
    return isinstance(value, (int, np.integer))


def as_ints(values: Ints) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    items: Any = values
    if isinstance(items, (tuple, list)) or (getattr(items, "ndim", 1) > 0 and np.iterable(items)):
        return tuple(map(operator.index, items))
    return (operator.index(items),)


def normalize_axis(axis: SupportsIndex, ndim: int) -> int:
    """`axis` counted from the front."""
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise AxisError(axis, ndim)
    return axis % ndim


def normalize_axes(axis: Ints | None, ndim: int) -> tuple[int, ...]:
    """Distinct axes counted from the front, in the order given; None means all."""
    if axis is None:
        return tuple(range(ndim))
    axes = tuple([normalize_axis(one, ndim) for one in as_ints(axis)])
    if len(set(axes)) != len(axes):
        raise ValueError(f"expected distinct axes, got {axis}")
    return axes


def is_found(fault: Any) -> bool:
    """Whether any element is true. On the device that waits, so a capture goes unchecked."""
    return not (isinstance(fault, Array) and fault.device._is_capturing()) and bool(np.any(fault))
