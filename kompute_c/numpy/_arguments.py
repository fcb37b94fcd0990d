"""Argument handling that the library's functions share."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.exceptions import AxisError

from .._array import Array
from .._manager import Manager, default_manager

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Operand: TypeAlias = "Array | ArrayLike"
Ints: TypeAlias = SupportsIndex | Iterable[SupportsIndex]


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


def as_arrays(*values: Any) -> tuple[Array, ...]:
    """`values` as Arrays; host data is uploaded to the Manager of the Arrays among them."""
    manager = manager_of(*values)
    return tuple([v if isinstance(v, Array) else manager.array(v) for v in values])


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


def collapse(
    shape: Sequence[int], *strides: Sequence[int]
) -> tuple[tuple[int, ...], tuple[tuple[int, ...], ...]]:
    """The same C-order walk in the fewest dimensions: (shape, each operand's strides).

    Dimensions of 1 are dropped, so a single element has the shape ().
    """
    lengths: list[int] = []
    kept: list[int] = []
    for axis, length in enumerate(shape):
        if length == 1:
            continue
        if kept and all(steps[kept[-1]] == steps[axis] * length for steps in strides):
            lengths[-1] *= length
            kept[-1] = axis
        else:
            lengths.append(length)
            kept.append(axis)
    return tuple(lengths), tuple([tuple([steps[axis] for axis in kept]) for steps in strides])


def broadcast_strides(array: Array, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The strides that read `array` as if it had `shape`."""
    if array.shape == shape:
        return array.strides
    added = len(shape) - array.ndim
    if added < 0 or any(n not in (1, m) for n, m in zip(array.shape, shape[added:], strict=True)):
        raise ValueError(f"could not broadcast an array of shape {array.shape} to shape {shape}")
    own = zip(array.shape, array.strides, strict=True)
    return (0,) * added + tuple([0 if length == 1 else stride for length, stride in own])


def check_writable(array: object, name: str) -> Array:
    """`array`, if it is an Array that may be written."""
    if not isinstance(array, Array):
        raise TypeError(f"{name} must be an Array, got {type(array).__name__}")
    if not array._writable:
        raise ValueError(f"{name} is read-only")
    return array


def deliver(result: Array, out: Array | tuple[Array] | None) -> Array:
    """`result`, or `out` once it holds the result: of the same shape, cast within its kind."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if out is None or out is result:
        return result
    target = check_writable(out, "out")
    if target.shape != result.shape:
        raise ValueError(f"expected out of shape {result.shape}, got {target.shape}")
    from ._copying import copyto  # which imports this module

    copyto(target, result, casting="same_kind")
    return target
