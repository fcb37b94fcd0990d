"""Reductions and scans that pass over NaN. Their order statistics are in _quantiles.py."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._codegen.formulas import Formula, step
from .._codegen.monoids import Reducer
from .._codegen.values import Term, Value, cast, select
from .._core import Array, Reduction, Symbolic, Ufunc, deliver
from .._planners.widths import narrow
from . import _functions, _reductions
from ._arguments import Ints, Operand, as_arrays, is_found
from ._callables import reduction
from ._copying import astype
from ._functions import equal, fmax, fmin, isnan, sqrt
from ._running_products import cumprod
from ._scan import cumsum
from ._statistics import degrees_of_freedom

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]

_EXTREME = "a axis out keepdims initial where"

nanmin: Reduction = reduction(
    Reducer("nanmin", fmin._rule), _EXTREME, "The least element over `axis` but for NaN."
)
nanmax: Reduction = reduction(
    Reducer("nanmax", fmax._rule), _EXTREME, "The greatest element over `axis` but for NaN."
)


def _substitute(x: Value, number: Term) -> Value:
    return select(step(isnan, x), cast(number, x.dtype), x)


_SUBSTITUTE = Ufunc(Formula("replace_nan", _substitute), 2, 1)


def _array(a: Operand, out: Array | None) -> Any:
    return a if isinstance(a, Symbolic) else as_arrays(a, beside=out)[0]


def _replaced(a: Operand, number: float, out: Array | None) -> Any:
    """`a` with `number` for NaN. That result waits, so the reduction computes it as it reads."""
    array = _array(a, out)
    return _SUBSTITUTE(array, number) if array.dtype.kind in "fc" else array


def nansum(
    a: Operand,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Array:
    """`sum`, with NaN taken as 0."""
    return _reductions.sum(_replaced(a, 0, out), axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: Operand,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Array:
    """`prod`, with NaN taken as 1."""
    return _reductions.prod(_replaced(a, 1, out), axis, dtype, out, keepdims, initial, where)


def nancumsum(
    a: Operand,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """`cumsum`, with NaN taken as 0."""
    return cumsum(_replaced(a, 0, out), axis, dtype, out)


def nancumprod(
    a: Operand,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """`cumprod`, with NaN taken as 1."""
    return cumprod(_replaced(a, 1, out), axis, dtype, out)


def _searchable(a: Operand, loser: float, axis: SupportsIndex | None, out: Array | None) -> Any:
    array = _array(a, out)
    may_lack_numbers = isinstance(array, Array) and array.dtype.kind in "fc" and array.size
    if may_lack_numbers and is_found(isnan(nanmax(array, axis))):
        raise ValueError("All-NaN slice encountered")
    return _replaced(array, loser, out)


def nanargmin(
    a: Operand,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """`argmin` but for NaN. It waits, to refuse a slice that holds nothing else."""
    return _reductions.argmin(_searchable(a, math.inf, axis, out), axis, out, keepdims=keepdims)


def nanargmax(
    a: Operand,
    axis: SupportsIndex | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """`argmax` but for NaN. It waits, to refuse a slice that holds nothing else."""
    return _reductions.argmax(_searchable(a, -math.inf, axis, out), axis, out, keepdims=keepdims)


def _counted(array: Array, where: Operand, dtype: DTypeLike | None, out: Array | None) -> Any:
    """The mask of the elements that a mean takes."""
    if array.dtype.kind not in "fc":
        return where
    for name, given in (("dtype", dtype), ("out", getattr(out, "dtype", None))):
        if given is not None and np.dtype(given).kind not in "fc":
            raise TypeError(f"expected a floating {name} for {array.dtype}, got {np.dtype(given)}")
    return equal(array, array, where=where)


def _axis_of(array: Array, axis: Ints | None) -> Ints | None:
    """Unlike `mean` and `var`, these let a 0-d array have an axis, as `sum` does."""
    return None if not array.ndim and axis in (0, -1) else axis


def nanmean(
    a: Operand,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Array:
    """The mean of the elements over `axis` that are not NaN."""
    array = _array(a, out)
    mask = _counted(array, where, dtype, out)
    return _reductions.mean(array, _axis_of(array, axis), dtype, out, keepdims, where=mask)


def nanvar(
    a: Operand,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand | None = None,
    correction: float | None = None,
) -> Array:
    """The variance of the elements that are not NaN, or NaN if there are no more than `ddof`."""
    if correction is not None and ddof != 0:
        raise ValueError("expected one of ddof and correction, got both")
    array, lost = _array(a, out), ddof if correction is None else correction
    mask = _counted(array, where, dtype, out)
    axis, is_inexact = _axis_of(array, axis), array.dtype.kind in "fc"
    if mean is None and (lost <= 0 or not is_inexact):
        return _reductions.var(array, axis, dtype, out, lost, keepdims, where=mask)
    result = _reductions.var(array, axis, dtype, None, lost, keepdims, where=mask, mean=mean)
    if is_inexact and dtype is None:
        result = astype(result, narrow(array.device, array.real.dtype), copy=False)
    freedom = degrees_of_freedom(array, axis, keepdims, mask, lost)
    return deliver(_functions.where(freedom > 0, result, math.nan) if is_inexact else result, out)


def nanstd(
    a: Operand,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand | None = None,
    correction: float | None = None,
) -> Array:
    """The square root of `nanvar`."""
    options: dict[str, Any] = {"where": where, "mean": mean, "correction": correction}
    return sqrt(nanvar(a, axis, dtype, out, ddof, keepdims, **options), out=out)
