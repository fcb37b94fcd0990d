"""Memory orders. An array in any order is a transposed view of one in C order.

The extension knows only C order, and calls the functions that end in `_in_order` for the others.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._codegen.promotion import Casting
from .._core import Array, astype, copy, transpose
from .._host import host_operand
from .._manager import Manager
from ._arguments import Operand, manager_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

__all__ = ["isfortran"]


def order_letter(order: str | None) -> str:
    """One of C, F, A and K. None is C, as new arrays are unless another order is asked for."""
    if order is None:
        return "C"
    if not isinstance(order, str):
        raise TypeError(f"order must be a str, got {type(order).__name__}")
    if order.upper() not in ("C", "F", "A", "K"):
        raise ValueError(f"expected order 'C', 'F', 'A' or 'K', got {order!r}")
    return order.upper()


def isfortran(a: Array | NDArray[Any]) -> bool:
    """Whether `a` is contiguous in Fortran order and not in C order."""
    return a.T._contiguous and not a._contiguous if isinstance(a, Array) else a.flags.fnc


def has_order(array: Array, order: str | None) -> bool:
    """Whether `array` meets `order` as it is. Only C and F ask for anything."""
    letter = "K" if order is None else order_letter(order)
    return letter in "AK" or (array if letter == "C" else array.T)._contiguous


def memory_axes(order: str | None, model: Array | NDArray[Any]) -> list[int]:
    """The axes of `model` as `order` lays them out, the slowest first."""
    letter, axes = order_letter(order), list(range(model.ndim))
    if letter == "F" or (letter != "C" and isfortran(model)):
        return axes[::-1]
    if letter != "K":
        return axes
    steps = [abs(step) * (n > 1) for step, n in zip(model.strides, model.shape, strict=True)]
    ordered: list[int] = []
    for axis in reversed(axes):
        # An axis that takes no steps is neither slower nor faster than another, as in numpy.
        slower = [place for place, other in enumerate(ordered) if steps[other] > steps[axis] > 0]
        ordered.insert(max(slower, default=-1) + 1, axis)
    return ordered


def restored(array: Array, axes: Sequence[int]) -> Array:
    """The view that undoes a transposition by `axes`."""
    return transpose(array, sorted(range(len(axes)), key=axes.__getitem__))


def rebuilt(make: Callable[[Any], Array], model: Array | NDArray[Any], order: str | None) -> Array:
    """`make(model)` in `order`, where `make` gives an array of the same shape in C order."""
    if order == "C":
        return make(model)
    axes = memory_axes(order, model)
    return restored(make(model.transpose(axes)), axes)


def copy_in_order(a: Operand, order: str) -> Array:
    return rebuilt(copy, a if isinstance(a, Array) else host_operand(a), order)


def astype_in_order(
    x: Operand,
    dtype: DTypeLike,
    copies: bool,
    casting: Casting,
    order: str | None,
    device: Manager | None,
) -> Array:
    manager = manager_of(x) if device is None else manager_of(device=device)
    source = x if isinstance(x, Array) else host_operand(x)
    if isinstance(source, Array) and source.device is manager:
        if not copies and source.dtype == np.dtype(dtype) and has_order(source, order):
            return source
        return rebuilt(lambda one: astype(one, dtype, casting=casting), source, order)
    return rebuilt(
        lambda one: astype(manager.array(np.asarray(one)), dtype, False, casting=casting),
        source,
        order,
    )


def ravel_in_order(array: Array, order: str, copies: bool = False) -> Array:
    ordered = array.transpose(memory_axes(order, array))
    return ordered.flatten() if copies else ordered.ravel()


def reshape_in_order(
    array: Array, shape: tuple[int, ...], order: str, copies: bool | None
) -> Array:
    letter = order_letter(order)
    if letter == "K":
        raise ValueError("expected order 'C', 'F' or 'A' for a new shape, got 'K'")
    if letter == "F" or (letter == "A" and isfortran(array)):
        return array.T.reshape(shape[::-1], copy=copies).T
    return array.reshape(shape, copy=copies)
