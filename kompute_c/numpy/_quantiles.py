"""Medians and quantiles: one sort, and then a few elements of each sorted row.

Places in a row are worked out with numpy's functions. They stay on the host while `q` and the
count are there, and reach the device's kernels as soon as either is an Array.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._codegen.dtypes import widened
from .._codegen.formulas import Formula, constant, step
from .._codegen.promotion import quotient
from .._codegen.values import Term, Value, cast, select
from .._core import Array, Ufunc, deliver
from .._host import host_operand
from .._planners.widths import narrow
from . import _reductions
from ._arguments import Ints, Operand, as_arrays, is_found, manager_of, normalize_axes
from ._copying import astype, copy
from ._functions import add, equal, isfinite, isnan, less, maximum, minimum, multiply, subtract
from ._functions import where as choose
from ._ordering import as_rows, take_in_rows
from ._scan import cumsum
from ._sorting import argsort, sort
from ._statistics import count_nonzero, spread_weights
from ._views import broadcast_to, reshape

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]


def _plotting_position(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    """Hyndman and Fan's continuous methods."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _halfway_at_steps(n: Any, q: Any) -> Any:
    return (np.ceil(n * q) + np.floor(n * q) - 1) / 2


# The place of the quantile q among n sorted elements, counted from 0. These give whole numbers.
_SELECTING: dict[str, Callable[[Any, Any], Any]] = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
_INTERPOLATING: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": _halfway_at_steps,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}


def _middle(low: Value, high: Value) -> Value:
    dtype = quotient([low])
    low, high = cast(low, widened(dtype)), cast(high, widened(dtype))
    mean = step(multiply, step(add, low, high), constant(0.5, low.dtype))
    return cast(select(step(equal, low, high), low, mean), dtype)


def _between(low: Value, high: Value, fraction: Term) -> Value:
    """It starts from the nearer end, so that both ends are exact."""
    dtype = quotient([low, fraction])
    low, high, share = [cast(term, widened(dtype)) for term in (low, high, fraction)]
    is_low = step(less, share, constant(0.5, share.dtype))
    share = select(is_low, share, step(subtract, share, constant(1, share.dtype)))
    offset = step(multiply, step(subtract, high, low), share)
    return cast(step(add, select(is_low, low, high), offset), dtype)


def _unless_nan(result: Value, last: Value) -> Value:
    return select(step(isnan, last), cast(last, result.dtype), result)


_MIDDLE = Ufunc(Formula("median", _middle), 2, 1)
_BETWEEN = Ufunc(Formula("quantile", _between), 3, 1)
_UNLESS_NAN = Ufunc(Formula("keep_nan", _unless_nan), 2, 1)


class _Sorted:
    """The slices of an array as sorted rows, of which the first `count` elements are looked at."""

    def __init__(self, rows: Array, skips_nan: bool) -> None:
        self.rows, self._skips_nan = rows, skips_nan and rows.dtype.kind in "fc"
        self.count: Any = rows.shape[1]
        if self._skips_nan:
            self.count = count_nonzero(equal(rows, rows), 1, keepdims=True)

    def at(self, places: Any) -> Array:
        """A column for each of `places`. Those out of range take the nearest end."""
        places = np.maximum(np.minimum(places, self.count - 1), 0)
        if isinstance(places, Array) or places.size != 1:
            return take_in_rows(self.rows, places)
        return self.rows[:, places.item(), None]

    def finish(self, columns: Array) -> Array:
        """A new array. NaN is sorted last, so that is where it shows."""
        if self.rows.dtype.kind in "fc" and not self._skips_nan:
            return _UNLESS_NAN(columns, self.rows[:, -1:])
        return copy(columns) if columns._overlaps(self.rows) else columns


def _result_shape(array: Array, axes: tuple[int, ...], keepdims: bool) -> list[int]:
    return [1 if i in axes else n for i, n in enumerate(array.shape) if keepdims or i not in axes]


def _median(
    a: Operand, axis: Ints | None, out: Array | None, keepdims: bool, skips_nan: bool
) -> Array:
    (array,) = as_arrays(a, beside=out)
    axes = normalize_axes(axis, array.ndim)
    if not array.size:
        return _reductions.mean(array, axes, out=out, keepdims=keepdims)
    ordered = _Sorted(sort(as_rows(array, axes)), skips_nan)
    middles = _MIDDLE(ordered.at((ordered.count - 1) // 2), ordered.at(ordered.count // 2))
    result = reshape(ordered.finish(middles), _result_shape(array, axes, keepdims))
    return deliver(result, out, "unsafe")


def median(
    a: Operand,
    axis: Ints | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle element over `axis`, or the mean of the middle two; NaN if there is one."""
    return _median(a, axis, out, keepdims, skips_nan=False)


def nanmedian(
    a: Operand,
    axis: Ints | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The median of the elements over `axis` that are not NaN."""
    return _median(a, axis, out, keepdims, skips_nan=True)


def _fractions(q: Operand, whole: int) -> Any:
    """`q` as parts of 1, where it was: on the host or on the device."""
    given: Any = q if isinstance(q, Array) else host_operand(q)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers as q, got dtype {given.dtype}")
    if given.ndim > 2:
        raise ValueError(f"expected q of at most 2 dimensions, got {given.ndim}")
    fractions = given if whole == 1 else given / whole
    if is_found(~((fractions >= 0) & (fractions <= 1))):
        raise ValueError(f"expected q in the range [0, {whole}], got {given}")
    return fractions


def _unweighted(ordered: _Sorted, q: Any, method: str, is_weak: bool) -> Array:
    """`q` is one row. If it came as a Python number it `is_weak`, and leaves floats their dtype."""
    source = ordered.rows.dtype
    if method == "linear" and q.dtype.kind != "f":
        return ordered.at((ordered.count - 1) * q.astype(narrow(ordered.rows.device, int)))
    own = q.dtype if q.dtype.kind == "f" else np.dtype(np.float64)
    working, count = np.promote_types(own, np.float32), ordered.count
    if isinstance(count, Array) or isinstance(q, Array):
        working = narrow(ordered.rows.device, working)
    n = astype(count, working) if isinstance(count, Array) else count
    places = (_SELECTING | _INTERPOLATING)[method](n, q.astype(working))
    below = np.floor(places)
    index = below.astype(narrow(ordered.rows.device, int))
    if method in _SELECTING:
        return ordered.at(index)
    if source.kind == "b":
        raise TypeError(f"the method {method!r} interpolates, so it is not defined for dtype bool")
    dtype = source if is_weak and source.kind in "fc" else np.result_type(source, own)
    dtype = narrow(ordered.rows.device, dtype)
    fraction = (places - below).astype(np.finfo(widened(dtype)).dtype)
    if not isinstance(fraction, Array) and fraction.size == 1:
        fraction = fraction.flat[0]  # a number needs no upload
    between = _BETWEEN(ordered.at(index), ordered.at(index + 1), fraction)
    return astype(between, dtype, copy=False)


def _weighted(rows: Array, weights: Array, q: Any, skips_nan: bool) -> Array:
    """The first element of each row at which the running share of the weight reaches `q`."""
    if is_found(weights < 0):
        raise ValueError("expected weights of at least 0, got a negative one")
    order = argsort(rows)
    ordered = _Sorted(take_in_rows(rows, order), skips_nan)
    weights = take_in_rows(weights, order)
    if skips_nan:
        weights = choose(isnan(ordered.rows), False, weights)
    # Parallel sums may step down in their last bits, or up at an element of no weight.
    sums = maximum.accumulate(
        choose(weights != 0, cumsum(weights, 1, narrow(rows.device, float)), -1.0), 1
    )
    totals = sums[:, -1:]
    if is_found((~isfinite(totals) | (totals < 0)) & (ordered.count > 0)) or is_found(
        isnan(weights)
    ):
        raise ValueError("expected finite weights that are not all zero")
    own = narrow(rows.device, q.dtype if q.dtype.kind == "f" else float)
    shares = astype(sums / abs(totals), own, copy=False)

    (wanted,), last = as_arrays(q.astype(own), beside=rows), rows.shape[1] - 1
    index = rows.device.zeros((len(rows), q.size), narrow(rows.device, int))
    for bit in reversed(range(last.bit_length())):
        probe = minimum(index + (1 << bit), last)
        index = choose(take_in_rows(shares, probe - 1) < wanted, probe, index)
    return ordered.finish(ordered.at(index))


def _quantile_function(name: str, whole: int, skips_nan: bool, doc: str) -> Callable[..., Array]:
    def function(
        a: Operand,
        q: Operand,
        axis: Ints | None = None,
        out: Array | None = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Operand | None = None,
    ) -> Array:
        if method not in _SELECTING and method not in _INTERPOLATING:
            methods = ", ".join([*_INTERPOLATING, *_SELECTING])
            raise ValueError(f"expected a method among {methods}, got {method!r}")
        if weights is not None and method != "inverted_cdf":
            raise ValueError(f"only the method 'inverted_cdf' takes weights, got {method!r}")
        manager = manager_of(a, q, out, weights)
        array = a if isinstance(a, Array) else manager.array(host_operand(a))
        if array.dtype.kind == "c":
            raise TypeError(f"{name} expected real numbers, got dtype {array.dtype}")
        axes, fractions = normalize_axes(axis, array.ndim), _fractions(q, whole)
        if skips_nan and not array.size:
            return _reductions.mean(array, axes, out=out, keepdims=keepdims)
        rows, wanted = as_rows(array, axes), fractions.reshape(1, -1)
        if not rows.shape[1]:
            raise IndexError(f"cannot take a {name} of no elements")
        if weights is None:
            ordered = _Sorted(sort(rows), skips_nan)
            columns = ordered.finish(_unweighted(ordered, wanted, method, type(q) in (int, float)))
        else:
            spread = spread_weights(as_arrays(weights, beside=array)[0], array.shape, axis)
            spread = as_rows(broadcast_to(spread, array.shape), axes)
            columns = _weighted(rows, spread, wanted, skips_nan)
        shape = (*fractions.shape, *_result_shape(array, axes, keepdims))
        return deliver(reshape(columns.T if wanted.size == 1 else copy(columns.T), shape), out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


quantile = _quantile_function(
    "quantile", 1, False, "The values below which the fractions `q` of the elements lie."
)
percentile = _quantile_function("percentile", 100, False, "`quantile`, with `q` from 0 to 100.")
nanquantile = _quantile_function(
    "nanquantile", 1, True, "`quantile` of the elements that are not NaN."
)
nanpercentile = _quantile_function(
    "nanpercentile", 100, True, "`percentile` of the elements that are not NaN."
)
