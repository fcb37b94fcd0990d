"""Memory orders. An array in any order is a transposed view of one in C order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import Array, transpose

if TYPE_CHECKING:
    from numpy.typing import NDArray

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
    return a.T._contiguous and not a._contiguous if isinstance(a, Array) else np.isfortran(a)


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
