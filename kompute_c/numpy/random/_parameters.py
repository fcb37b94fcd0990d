"""The parameters of distributions, on the host or on the device, and their checks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..._core import Array
from ..._host import host_operand
from ..._planners.widths import narrow
from .._arguments import Ints, Operand, as_ints, is_found
from .._copying import astype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# An Array, an ndarray or a numpy scalar. numpy's functions take each of them where it lies.
Parameter: TypeAlias = Any


def parameter(name: str, value: Operand, dtype: DTypeLike = np.float64) -> Parameter:
    """`value` as `dtype`. As in numpy, Python's floats may stand for integers."""
    array = value if isinstance(value, Array) else host_operand(value)
    is_typed = isinstance(value, (Array, np.ndarray))
    if value is None or array.dtype.kind == "c" or (is_typed and not _holds(dtype, array.dtype)):
        got = array.dtype if is_typed or array.ndim else type(value).__name__
        raise TypeError(f"expected {name} of a type that casts to {np.dtype(dtype)}, got {got}")
    if isinstance(array, Array):
        wanted = narrow(array.device, dtype) if np.dtype(dtype).kind == "f" else dtype
        return astype(array, wanted, copy=False)
    return np.asarray(value, dtype)[()]


def _holds(dtype: DTypeLike, source: np.dtype[Any]) -> bool:
    return bool(np.can_cast(source, dtype, "same_kind"))


def refuse(condition: Parameter, expected: str) -> None:
    if is_found(condition):
        raise ValueError(f"expected {expected}")


def positive(name: str, value: Operand) -> Parameter:
    values = parameter(name, value)
    refuse(values <= 0, f"{name} > 0")
    return values


def not_negative(name: str, value: Operand, dtype: DTypeLike = np.float64) -> Parameter:
    """numpy refuses -0.0 too, and lets NaN through."""
    values = parameter(name, value, dtype)
    refuse(np.signbit(values) & (values == values), f"{name} >= 0")
    return values


def probability(name: str, value: Operand) -> Parameter:
    values = parameter(name, value)
    refuse(~((values >= 0) & (values <= 1)), f"0 <= {name} <= 1")
    return values


def float_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    wanted = np.dtype(dtype)
    if wanted not in (np.float32, np.float64):
        raise TypeError(f"expected the dtype float32 or float64, got {wanted}")
    return wanted


def shape_of(size: Ints | None, *shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of a draw whose parameters have `shapes`."""
    wanted = None if size is None else as_ints(size)
    if wanted and min(wanted) < 0:
        raise ValueError(f"expected a size with no negative length, got {wanted}")
    shape = np.broadcast_shapes(wanted or (), *shapes) if any(shapes) else wanted or ()
    if wanted not in (None, shape):
        raise ValueError(f"parameters of shapes {list(shapes)} do not broadcast to size {wanted}")
    return shape
