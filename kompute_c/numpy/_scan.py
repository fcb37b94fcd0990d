"""Running sums, and the scans behind any ufunc's `accumulate`."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, SupportsIndex

from numpy.exceptions import ComplexWarning

from .._codegen.monoids import Monoid, Reducer, sum_dtype
from .._codegen.narrowing import SINGLE
from .._codegen.operations import ADD
from .._core import Array, deliver, output, run_plan
from .._planners.device import check_supported
from .._planners.scan import plan_scan
from .._planners.widths import asked, monoid_of, narrow, narrowed
from ._arguments import Operand, Out, as_arrays, check_writable, normalize_axis, one_out
from ._copying import astype, copy
from ._views import at_least, ravel, section

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["cumsum", "cumulative_sum"]

_CUMSUM = Reducer("cumsum", ADD, sum_dtype)


def scan(
    reducer: Reducer, array: Array, axis: SupportsIndex, dtype: DTypeLike | None, out: Array | None
) -> Array:
    """The result of `reducer` after each element along `axis`."""
    along = normalize_axis(axis, array.ndim)
    monoid = _monoid(reducer, array, dtype, out)
    if array.dtype.kind == "c" and monoid.dtype.kind not in "bc":
        warnings.warn(
            "Casting complex values to real discards the imaginary part", ComplexWarning, 3
        )
    result = output(array.device, array.shape, monoid.dtype, out, source=array)
    if array.dtype in SINGLE:
        array = astype(array, narrow(array.device, array.dtype), copy=False)
    if array.size:
        # A copy goes through tiles, which pays unless the last axis has the shortest steps.
        steps = [abs(step) for step, n in zip(array.strides, array.shape, strict=True) if n > 1]
        is_fit = array._aligned and not any(0 < step < steps[-1] for step in steps)
        options = (reducer.name, monoid, along)
        run_plan(plan_scan, (array if is_fit else copy(array), result), options, inlines=True)
    return deliver_folded(result, out)


def deliver_folded(result: Array, out: Array | None) -> Array:
    """A fold may be wider than the device's results, and is cast to any `out`."""
    return narrowed(result) if out is None else deliver(result, out, "unsafe")


def _monoid(reducer: Reducer, array: Array, dtype: DTypeLike | None, out: Array | None) -> Monoid:
    check_supported(array.device, [array.dtype], takes_complex=True)
    wanted = None if dtype is None else asked(array.device, dtype, array.dtype)
    given = None if out is None else check_writable(out, "out").dtype
    monoid = monoid_of(array.device, reducer, array, wanted, given)
    check_supported(array.device, [monoid.dtype], takes_complex=True)
    return monoid


def cumsum(
    a: Operand,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """The running sums along `axis`, or of the flattened array. Every run gives the same bits."""
    (array,) = as_arrays(a, beside=out)
    if array.ndim == 0 or (axis is None and array.ndim > 1):
        array = ravel(array)
    return scan(_CUMSUM, array, 0 if axis is None else axis, dtype, out)


def cumulative_sum(
    x: Operand,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Array:
    """The array API's `cumsum`; `include_initial` puts a zero before the sums."""
    target = one_out(out)
    (array,) = as_arrays(x, beside=target)
    if axis is None and array.ndim > 1:
        raise ValueError(f"expected an axis for an array of {array.ndim} dimensions, got None")
    if not include_initial:
        return cumsum(array, axis, dtype, target)
    array = at_least(array, 1)
    along = normalize_axis(0 if axis is None else axis, array.ndim)
    shape = list(array.shape)
    shape[along] += 1
    working = _monoid(_CUMSUM, array, dtype, target).dtype
    wanted = narrow(array.device, working) if target is None else target.dtype
    result = array.device.zeros(shape, wanted)
    cumsum(array, along, dtype, section(result, along, 1, array.shape[along]))
    return deliver(result, target)
