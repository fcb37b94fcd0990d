"""Copies, casts and assignment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

import numpy as np

from .._array import Array
from ._arguments import Operand, as_arrays, broadcast_strides, check_writable, manager_of
from ._elementwise import Symbolic, cast_into
from ._moving import fill, move

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

__all__ = ["ascontiguousarray", "astype", "copy", "copyto"]

Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

# The kinds of dtype that a Python scalar takes on, having no precision of its own.
_ADOPTED_KINDS: dict[type, str] = {int: "iufc", float: "fc", complex: "c"}


def copy(a: Operand, order: str = "C") -> Array:
    """A new array in C order with the values of `a`."""
    check_c_order(order)
    if not isinstance(a, Array):
        return _traced(a).copy() if isinstance(a, Symbolic) else as_arrays(a)[0]
    result = a.device.empty(a.shape, a.dtype)
    move(result, a, a.strides)
    return result


def ascontiguousarray(a: Operand, dtype: DTypeLike | None = None) -> Array:
    """`a` in C order and with at least one dimension, copied only if need be."""
    (array,) = as_arrays(a)
    if array.ndim == 0:
        array = array._view((1,), writable=array._writable)
    return astype(array, array.dtype if dtype is None else dtype, copy=not array._contiguous)


def astype(
    x: Operand, dtype: DTypeLike, copy: bool = True, *, casting: Casting = "unsafe"
) -> Array:
    """`x` cast to `dtype`, in C order; `x` itself if `copy` is false and the dtype is its own."""
    if isinstance(x, Symbolic):
        return _traced(x).astype(dtype, copy=copy)
    (array,) = as_arrays(x)
    wanted = np.dtype(dtype)
    if not copy and wanted == array.dtype:
        return array
    result = array.device.empty(array.shape, wanted)
    copyto(result, array, casting)
    return result


def copyto(dst: Array, src: Operand, casting: Casting = "same_kind") -> None:
    """Writes `src`, broadcast and cast, into `dst`. The two may overlap."""
    check_writable(dst, "the destination")
    if not isinstance(src, Array):
        _upload(dst, _host_values(src, dst.dtype, casting))
        return
    manager_of(dst, src)
    if src.dtype != dst.dtype or casting not in ("same_kind", "unsafe"):
        _check_cast(src.dtype, dst.dtype, casting)
    surplus = src.ndim - dst.ndim
    if surplus > 0 and src.shape[:surplus] == (1,) * surplus:
        src = src._view(src.shape[surplus:], src.strides[surplus:])
    strides = broadcast_strides(src, dst.shape)
    if src._overlaps(dst):
        if (src._offset, strides, src.dtype) == (dst._offset, dst.strides, dst.dtype):
            return
        src = copy(src)
        strides = broadcast_strides(src, dst.shape)
    if src.dtype == dst.dtype:
        move(dst, src, strides)
    else:
        cast_into(dst, src)


def check_c_order(order: str | None) -> None:
    """Accepts the orders that leave the layout to the implementation."""
    if order not in ("C", "K", "A", None):
        raise TypeError(f"new arrays are in C order, got order={order!r}")


def _traced(operand: Symbolic) -> Array:
    """Inside a fused function, a stand-in with the methods of an Array."""
    return cast(Array, operand)


def _check_cast(source: np.dtype[Any], target: np.dtype[Any], casting: Casting) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"cannot cast {source} to {target} under the rule {casting!r}")


def _host_values(value: Any, dtype: np.dtype[Any], casting: Casting) -> NDArray[Any]:
    if casting != "unsafe":
        adopts = dtype.kind in _ADOPTED_KINDS.get(type(value), "")
        _check_cast(dtype if adopts else np.asarray(value).dtype, dtype, casting)
    # numpy 1 would wrap around.
    if type(value) is int and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not limits.min <= value <= limits.max:
            raise OverflowError(f"Python integer {value} out of bounds for {dtype}")
    return np.asarray(value, dtype)


def _upload(dst: Array, host: NDArray[Any]) -> None:
    if host.size == 1:
        fill(dst, host)
    elif host.shape == dst.shape and dst._contiguous:
        dst._upload(host)
    else:
        copyto(dst, dst.device.array(host))
