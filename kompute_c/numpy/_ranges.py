"""Evenly spaced values."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._codegen.dtypes import real_dtype
from .._core import Array, output, run_plan
from .._host import unmasked
from .._planners.device import check_supported
from .._planners.generate import plan_ramp
from .._planners.widths import asked, lacks, narrow
from . import _reductions
from ._arguments import Operand, normalize_axis
from ._conversion import asarray, dtype_of, manager_for
from ._copying import astype, copyto
from ._functions import floor, log10, power, sign, where
from ._views import expand_dims, moveaxis, ndim, reshape, section

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

__all__ = ["arange", "geomspace", "linspace", "logspace"]

_REAL_SCALARS = (int, float, np.integer, np.floating)


def _fits_32_bits(start: int, stop: int, step: int) -> bool:
    return min(start, stop, step) >= -(2**31) and max(start, stop - 1, step) < 2**31


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
    like: object = None,
) -> Array:
    """The values from `start` up to `stop`, `step` apart; with one argument, from 0 up to it."""
    manager = manager_for(device, start, stop, step, like)
    if stop is None:
        start, stop = None, start
    start = 0 if start is None else start
    bounds = [_real_scalar(value) for value in (start, stop, 1 if step is None else step)]
    natural = np.result_type(np.int64, *map(dtype_of, bounds))
    is_huge = natural.kind in "iu" and lacks(manager, natural) and not _fits_32_bits(*bounds)
    wanted = (
        np.dtype(dtype) if dtype is not None else natural if is_huge else narrow(manager, natural)
    )
    if dtype is not None and wanted.kind in "fc":
        wanted = asked(manager, dtype)
    if wanted.kind == "c":
        return astype(arange(start, stop, step, real_dtype(wanted), device=manager), wanted)
    if wanted.kind not in "iuf":
        raise TypeError(f"expected a numeric dtype for arange, got {wanted}")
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
    if wanted.kind != "f":
        return _ramp(manager, count, wanted, int(first) % 2**64, (int(second) - int(first)) % 2**64)
    wide = np.promote_types(wanted, np.float32)
    difference = wide.type(second) - wide.type(first)
    result = _ramp(manager, count, wide, float(first), float(difference))
    if count > 1 and wide.type(first) + difference != second:
        copyto(section(result, 0, 1, 1), second)
    return astype(result, wanted, copy=False)


def linspace(
    start: Operand,
    stop: Operand,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: Manager | None = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`; with `retstep`, also their spacing.

    Bounds that are arrays broadcast, and the values lie along the new `axis`.
    """
    count = operator.index(num)
    if count < 0:
        raise ValueError(f"expected 0 or more samples, got {count}")
    manager = manager_for(device, start, stop)
    bounds: list[Any] = [_number_or_array(bound, manager) for bound in (start, stop)]
    natural = narrow(
        manager, _inexact_dtype(bounds), *[x.dtype for x in bounds if isinstance(x, Array)]
    )
    wanted = natural if dtype is None else asked(manager, dtype)
    are_numbers = all(isinstance(bound, _REAL_SCALARS) for bound in bounds)
    if are_numbers and wanted.kind in "iu" and lacks(manager, _inexact_dtype(bounds)):
        # These are mostly indices, and in float32 some would fall on the wrong integer.
        low, high = bounds
        if dtype is int and wanted.itemsize == 4 and not _fits_32_bits(low, high + 1, 0):
            raise OverflowError(f"this device has no int64, and int32 cannot hold {low} to {high}")
        values, spacing = np.linspace(low, high, count, endpoint, retstep=True, dtype=wanted)
        # A capture replays the copy, but not the upload.
        result = _finish(manager.array(values).copy(), axis, wanted)
        return (result, spacing) if retstep else result
    wide = np.promote_types(natural, np.float32)
    intervals = count - 1 if endpoint else count
    if are_numbers:
        first, last = map(wide.type, bounds)
        step = (last - first) / wide.type(max(intervals, 1))
        result = _ramp(manager, count, wide, float(first), float(step))
    else:
        first, last = [asarray(bound, wide, device=manager) for bound in bounds]
        result, step = _ramps(first, last, count, max(intervals, 1))
    if endpoint and count > 1:
        copyto(section(result, 0, count - 1, 1), last)
    result = _finish(floor(result) if wanted.kind in "iu" else result, axis, wanted)
    return (result, step if intervals > 0 else math.nan) if retstep else result


def logspace(
    start: Operand,
    stop: Operand,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: Manager | None = None,
) -> Array:
    """`base` to the powers that `linspace` gives."""
    manager = manager_for(device, start, stop, base)
    exponents = linspace(start, stop, num, endpoint, device=manager)
    # The bases broadcast with the bounds, behind the axis of the samples.
    exponents = expand_dims(exponents, range(1, ndim(base) + 2 - exponents.ndim))
    result = power(_number_or_array(base, manager), exponents)
    return _finish(result, axis, result.dtype if dtype is None else asked(manager, dtype))


def geomspace(
    start: Operand,
    stop: Operand,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: Manager | None = None,
) -> Array:
    """`num` values in a constant ratio. It waits to check that no bound on the device is zero."""
    manager = manager_for(device, start, stop)
    bounds = [_number_or_array(bound, manager) for bound in (start, stop)]
    for given in (start, stop):
        if not (given.all() if isinstance(given, Array) else np.all(given)):
            raise ValueError("expected bounds other than zero for a geometric sequence")
    natural = narrow(manager, np.result_type(*map(dtype_of, bounds), 1.0, np.dtype(dtype)))
    first, last = [asarray(bound, natural, device=manager) for bound in bounds]
    # Turned onto the positive real axis, the start has a logarithm.
    turn = sign(first)
    result = logspace(log10(first / turn), log10(last / turn), num, endpoint) * turn
    if len(result):
        result[0] = first
    if endpoint and len(result) > 1:
        result[-1] = last
    return _finish(result, axis, natural if dtype is None else asked(manager, dtype))


def _number_or_array(value: Any, manager: Manager) -> Any:
    value = unmasked(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    return value if isinstance(value, (complex, *_REAL_SCALARS)) else asarray(value, device=manager)


def _inexact_dtype(bounds: list[Any]) -> np.dtype[Any]:
    """What the bounds promote to, where Python's numbers are weak and integers become float64."""
    strong = [bound.dtype for bound in bounds if isinstance(bound, (Array, np.generic))]
    dtype = np.result_type(*strong) if strong else np.dtype(float)
    dtype = dtype if dtype.kind in "fc" else np.dtype(float)
    has_complex = any(isinstance(bound, complex) for bound in bounds)
    return np.promote_types(dtype, np.complex64) if has_complex else dtype


def _ramps(first: Array, last: Array, count: int, intervals: int) -> tuple[Array, Array]:
    """(the values along a new first axis, the steps)"""
    span = last - first
    step = span / intervals
    numbers = _ramp(span.device, count, np.finfo(span.dtype).dtype, 0, 1)
    numbers = reshape(numbers, (count, *[1] * span.ndim))
    # Any step may have underflowed to 0. numpy then divides first, which rounds differently.
    offsets = where(_reductions.all(step), numbers * step, numbers / intervals * span)
    return offsets + first, step


def _finish(samples: Array, axis: SupportsIndex, dtype: DTypeLike) -> Array:
    """`samples`, which lie along the first axis, along `axis` of an array in C order."""
    if normalize_axis(axis, samples.ndim) == 0:
        return astype(samples, dtype, copy=False)
    return astype(moveaxis(samples, 0, axis), dtype)


def _real_scalar(value: Any) -> Any:
    if isinstance(value, (Array, np.ndarray)) and value.ndim == 0:
        value = np.asarray(value)[()]
    if not isinstance(value, _REAL_SCALARS):
        raise TypeError(f"expected a real scalar, got {type(value).__name__}")
    return value


def _ramp(manager: Manager, count: int, dtype: np.dtype[Any], start: float, step: float) -> Array:
    check_supported(manager, [dtype])
    result = output(manager, count, dtype)
    if count:
        numbers = np.array([start, step], dtype if dtype.kind == "f" else np.uint64)
        run_plan(plan_ramp, (result,), None, numbers.tobytes())
    return result
