"""Functions that make arrays. `device` is a Manager, by default `kc.default_manager()`."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._core import Array, output, run_plan
from .._planners.device import check_supported
from .._planners.generate import plan_ramp
from . import _views
from ._arguments import Ints, Operand, manager_of
from ._copying import astype, copyto
from ._functions import floor

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

__all__ = [
    "arange",
    "array",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "identity",
    "linspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def _check_c_order(order: str | None) -> None:
    """Accepts the orders that leave the layout to the implementation."""
    if order not in ("C", "K", "A", None):
        raise TypeError(f"new arrays are in C order, got order={order!r}")


def asarray(
    a: Operand,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
    copy: bool | None = None,
) -> Array:
    """`a` as an Array, copied only if it must be or `copy` says so."""
    manager = manager_of(a) if device is None else manager_of(device=device)
    if isinstance(a, Array) and a.device is manager:
        wanted = a.dtype if dtype is None else np.dtype(dtype)
        if copy is False and wanted != a.dtype:
            raise ValueError(f"casting {a.dtype} to {wanted} needs a copy, got copy=False")
        return astype(a, wanted, copy=bool(copy))
    if copy is False:
        raise ValueError("moving data to the device needs a copy, got copy=False")
    return manager.array(a.numpy() if isinstance(a, Array) else a, dtype)


def array(
    object: Operand,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
    copy: bool | None = True,
) -> Array:
    """As `asarray`, but a copy by default."""
    return asarray(object, dtype, device=device, copy=copy)


def empty(
    shape: Ints, dtype: DTypeLike | None = None, order: str = "C", *, device: Manager | None = None
) -> Array:
    """An array whose values are not set."""
    _check_c_order(order)
    return manager_of(device=device).empty(shape, np.dtype(dtype))


def zeros(
    shape: Ints, dtype: DTypeLike | None = None, order: str = "C", *, device: Manager | None = None
) -> Array:
    """An array of zeros."""
    _check_c_order(order)
    return manager_of(device=device).zeros(shape, np.dtype(dtype))


def ones(
    shape: Ints, dtype: DTypeLike | None = None, order: str = "C", *, device: Manager | None = None
) -> Array:
    """An array of ones."""
    return full(shape, 1, np.dtype(dtype), order, device=device)


def full(
    shape: Ints,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Manager | None = None,
) -> Array:
    """An array of `fill_value`, which is broadcast and gives the default dtype."""
    dtype = _dtype_of(fill_value) if dtype is None else dtype
    _check_c_order(order)
    result = output(manager_of(fill_value, device=device), shape, np.dtype(dtype))
    copyto(result, fill_value, "unsafe")
    return result


def _dtype_of(value: Operand) -> np.dtype[Any]:
    return value.dtype if isinstance(value, Array) else np.asarray(value).dtype


def _like(
    a: Operand, dtype: DTypeLike | None, shape: Ints | None, device: Manager | None
) -> dict[str, Any]:
    return {
        "shape": _views.shape(a) if shape is None else shape,
        "dtype": _dtype_of(a) if dtype is None else dtype,
        "device": manager_of(a) if device is None else device,
    }


def empty_like(
    a: Operand,
    dtype: DTypeLike | None = None,
    *,
    shape: Ints | None = None,
    device: Manager | None = None,
) -> Array:
    """`empty`, by default with the shape, dtype and Manager of `a`."""
    return empty(**_like(a, dtype, shape, device))


def zeros_like(
    a: Operand,
    dtype: DTypeLike | None = None,
    *,
    shape: Ints | None = None,
    device: Manager | None = None,
) -> Array:
    """`zeros`, by default with the shape, dtype and Manager of `a`."""
    return zeros(**_like(a, dtype, shape, device))


def ones_like(
    a: Operand,
    dtype: DTypeLike | None = None,
    *,
    shape: Ints | None = None,
    device: Manager | None = None,
) -> Array:
    """`ones`, by default with the shape, dtype and Manager of `a`."""
    return ones(**_like(a, dtype, shape, device))


def full_like(
    a: Operand,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    *,
    shape: Ints | None = None,
    device: Manager | None = None,
) -> Array:
    """`full`, by default with the shape, dtype and Manager of `a`."""
    return full(fill_value=fill_value, **_like(a, dtype, shape, device))


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
) -> Array:
    """N rows of M zeros, with ones on the diagonal `k` above the main one."""
    result = zeros((N, N if M is None else M), dtype, device=device)
    diagonal = _views.diagonal(result, k)
    if diagonal.size:
        copyto(
            result._view(diagonal.shape, diagonal.strides, diagonal._offset - result._offset),
            1,
            "unsafe",
        )
    return result


def identity(
    n: SupportsIndex, dtype: DTypeLike | None = None, *, device: Manager | None = None
) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype, device=device)


def arange(
    start: Any,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
) -> Array:
    """The values from `start` up to `stop`, `step` apart; with one argument, from 0 up to it."""
    if stop is None:
        start, stop = 0, start
    bounds = [_real_scalar(value) for value in (start, stop, 1 if step is None else step)]
    wanted = np.result_type(np.int64, *map(_dtype_of, bounds)) if dtype is None else np.dtype(dtype)
    if wanted.kind not in "iuf":
        raise TypeError(f"expected an integer or float dtype for arange, got {wanted}")
    start, stop, step = [v.item() if isinstance(v, np.integer) else v for v in bounds]
    if step == 0:
        raise ZeroDivisionError("expected a step other than 0")
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"expected a finite number of steps, got {steps}")
    # The quotient may underflow, and the start is in the range all the same.
    count = max(math.ceil(steps), 1) if (stop > start) == (step > 0) and stop != start else 0

    # As in numpy, the first two values are rounded to the dtype and their difference is the step.
    first, second = np.array([start if count else 0, start + step if count > 1 else 0], wanted)
    manager = manager_of(device=device)
    if wanted.kind != "f":
        return _ramp(manager, count, wanted, int(first) % 2**64, (int(second) - int(first)) % 2**64)
    wide = np.promote_types(wanted, np.float32)
    difference = wide.type(second) - wide.type(first)
    result = _ramp(manager, count, wide, float(first), float(difference))
    if count > 1 and wide.type(first) + difference != second:
        copyto(_views.section(result, 0, 1, 1), second)
    return astype(result, wanted, copy=False)


def linspace(
    start: Any,
    stop: Any,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`; with `retstep`, also their spacing."""
    count = operator.index(num)
    if count < 0:
        raise ValueError(f"expected 0 or more samples, got {count}")
    bounds = _real_scalar(start), _real_scalar(stop)
    strong = [bound.dtype for bound in bounds if isinstance(bound, np.generic)]
    natural = np.result_type(*strong) if strong else np.dtype(float)
    natural = natural if natural.kind == "f" else np.dtype(float)
    wide = np.promote_types(natural, np.float32)
    first, last = map(wide.type, bounds)
    intervals = count - 1 if endpoint else count
    step = (last - first) / wide.type(max(intervals, 1))

    result = _ramp(manager_of(device=device), count, wide, float(first), float(step))
    if endpoint and count > 1:
        copyto(_views.section(result, 0, count - 1, 1), last)
    wanted = natural if dtype is None else np.dtype(dtype)
    if wanted.kind in "iu":
        result = floor(result)
    result = astype(result, wanted, copy=False)
    return (result, step if intervals > 0 else math.nan) if retstep else result


def _real_scalar(value: Any) -> Any:
    if isinstance(value, (Array, np.ndarray)) and value.ndim == 0:
        value = np.asarray(value)[()]
    if not isinstance(value, (int, float, np.integer, np.floating)):
        raise TypeError(f"expected a real scalar, got {type(value).__name__}")
    return value


def _ramp(manager: Manager, count: int, dtype: np.dtype[Any], start: float, step: float) -> Array:
    check_supported(manager, [dtype])
    result = output(manager, count, dtype)
    if count:
        numbers = np.array([start, step], dtype if dtype.kind == "f" else np.uint64)
        run_plan(plan_ramp, (result,), None, numbers.tobytes())
    return result
