"""Counts, ranges, weighted averages and covariances."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._codegen.dtypes import INT64
from .._codegen.entries import Counter
from .._codegen.monoids import widened_by
from .._core import Array, Reduction, Symbolic, deliver
from .._planners.widths import asked, lacks, narrow, narrow_for
from . import _reductions
from ._arguments import (
    Ints,
    Operand,
    as_arrays,
    check_writable,
    is_found,
    normalize_axes,
)
from ._callables import reduction
from ._copying import astype, copy
from ._functions import absolute, add, clip, conjugate, maximum, rint, sqrt, square, subtract
from ._joining import concatenate
from ._views import broadcast_to, diagonal, expand_dims, reshape, squeeze, transpose

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["average", "corrcoef", "count_nonzero", "cov", "minmax", "ptp"]

count_nonzero: Reduction = reduction(
    Counter("count_nonzero", add._rule),
    "a axis * keepdims",
    "The number of elements over `axis` that are not zero.",
)


def degrees_of_freedom(
    array: Array, axis: Ints | None, keepdims: bool, where: Operand, ddof: float
) -> Array:
    """The number of elements that `where` chooses over `axis`, less `ddof` and at least 0."""
    chosen = broadcast_to(as_arrays(where, beside=array)[0], array.shape)
    return maximum(count_nonzero(chosen, axis, keepdims=keepdims) - ddof, 0)


def spread_about_mean(function: Reduction, a: Operand, options: dict[str, Any]) -> Array:
    """`var` or `std`, for a call that brings its own mean."""
    axis, dtype, out = map(options.get, ("axis", "dtype", "out"))
    keepdims, where = options.get("keepdims", False), options.get("where", True)
    ddof, correction = options.get("ddof", 0), options.get("correction")
    if correction is not None and ddof:
        raise ValueError(f"expected ddof or correction, got both ({ddof} and {correction})")
    array: Any = a if isinstance(a, Symbolic) else as_arrays(a, beside=out)[0]
    values = array if array.dtype.kind in "fc" else astype(array, narrow_for(array, float))
    squares = square(absolute(values - options["mean"]))
    result = _reductions.sum(squares, axis, dtype, None, keepdims, where=where)
    lost = correction or ddof
    if where is True:
        count = math.prod(array.shape[one] for one in normalize_axes(axis, array.ndim))
        result = result / max(count - lost, 0)
    else:
        result /= degrees_of_freedom(array, axis, keepdims, where, lost)
    result = sqrt(result) if function is _reductions.std else result
    return result if out is None else deliver(result, out, "unsafe")


def minmax(
    a: Operand,
    axis: Ints | None = None,
    out: tuple[Array, Array] | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> tuple[Array, Array]:
    """`min` and `max`. `out` is a pair, and `initial` may be one."""
    outs = (None, None) if out is None else out
    starts = initial if isinstance(initial, tuple) else (initial, initial)
    if not isinstance(outs, tuple) or len(outs) != 2:
        raise TypeError("expected a tuple of two arrays as out, for the least and the greatest")
    if len(starts) != 2:
        raise TypeError(f"expected one number or two as initial, got {len(starts)}")
    array, *_ = as_arrays(a, *[check_writable(one, "out") for one in outs if one is not None])
    # Both come before either is written, since an `out` may overlap `a`, or be refused.
    spares = [None if one is None else array.device.empty(one.shape, one.dtype) for one in outs]
    least = _reductions.min(array, axis, spares[0], keepdims, starts[0], where)
    greatest = _reductions.max(array, axis, spares[1], keepdims, starts[1], where)
    return deliver(least, outs[0], "unsafe"), deliver(greatest, outs[1], "unsafe")


def ptp(
    a: Operand, axis: Ints | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """The greatest element over `axis` less the least."""
    (array,) = as_arrays(a, beside=out)
    greatest = _reductions.max(array, axis, keepdims=keepdims)
    if isinstance(out, Array):
        wider = widened_by("subtract", greatest.dtype, out.dtype)
        if greatest.dtype.kind in "iu" and wider.kind in "fc" and lacks(array.device, wider):
            # In float32, close integers would be rounded before they are subtracted.
            wider = widened_by("maximum", greatest.dtype, INT64)
        greatest = astype(greatest, wider, copy=False)
    return subtract(greatest, _reductions.min(array, axis, keepdims=keepdims), out=out)


def spread_weights(weights: Array, shape: tuple[int, ...], axis: Ints | None) -> Array:
    """A view that broadcasts to `shape`, of weights for each element or along `axis`."""
    if weights.shape == shape:
        return weights
    if axis is None:
        raise TypeError(f"expected an axis for weights of shape {weights.shape} beside {shape}")
    axes = normalize_axes(axis, len(shape))
    lengths = tuple([shape[one] for one in axes])
    if weights.shape != lengths:
        raise ValueError(f"expected weights of shape {shape} or {lengths}, got {weights.shape}")
    others = [one for one in range(len(shape)) if one not in axes]
    return expand_dims(transpose(weights, [axes.index(one) for one in sorted(axes)]), others)


def average(
    a: Operand,
    axis: Ints | None = None,
    weights: Operand | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean over `axis`; with `returned`, also the sum of the weights.

    With weights the call waits, to check that they do not sum to zero.
    """
    (array,) = as_arrays(a, beside=weights)
    axes = normalize_axes(axis, array.ndim)
    if weights is None:
        result = _reductions.mean(array, axes, keepdims=keepdims)
        if not returned:
            return result
        count = math.prod([array.shape[one] for one in axes])
        return result, array.device.full(result.shape, count, result.dtype)

    factors = spread_weights(as_arrays(weights, beside=array)[0], array.shape, axis)
    floor = [np.float64] if array.dtype.kind in "biu" else []
    factors = astype(
        factors,
        narrow(array.device, np.result_type(array.dtype, factors.dtype, *floor), factors.dtype),
        copy=False,
    )
    total = _reductions.sum(factors, axes, keepdims=keepdims)
    if is_found(total == 0):
        raise ZeroDivisionError("the weights sum to zero, so they cannot be normalized")
    result = _reductions.sum(array * factors, axes, keepdims=keepdims) / total
    return (result, copy(broadcast_to(total, result.shape))) if returned else result


def _as_rows(array: Array, name: str) -> Array:
    if array.ndim > 2:
        raise ValueError(f"expected {name} of at most 2 dimensions, got {array.ndim}")
    return reshape(array, (1, 1, *array.shape)[-2:])


def _observation_weights(weights: Operand, name: str, rows: Array) -> Array:
    values = astype(as_arrays(weights, beside=rows)[0], narrow(rows.device, float), copy=False)
    if name == "fweights" and is_found(values != rint(values)):
        raise TypeError("expected whole numbers as fweights, got a fraction")
    if values.shape != rows.shape[1:]:
        raise RuntimeError(f"expected {name} of shape {rows.shape[1:]}, got {values.shape}")
    if is_found(values < 0):
        raise ValueError(f"expected {name} of at least 0, got a negative one")
    return values


def cov(
    m: Operand,
    y: Operand | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: SupportsIndex | float | None = None,
    fweights: Operand | None = None,
    aweights: Operand | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariance of each pair of rows of `m` and `y`, or of columns unless `rowvar`.

    It is float64 unless `dtype` is given. With weights the call waits, to check them.
    """
    if ddof is not None and float(ddof) != int(ddof):
        raise ValueError(f"expected a whole number as ddof, got {ddof}")
    lost = int(not bias) if ddof is None else int(ddof)
    beside = fweights if isinstance(fweights, Array) else aweights
    given = as_arrays(*([m] if y is None else [m, y]), beside=beside)
    parts = [_as_rows(part, name) for part, name in zip(given, "my", strict=False)]
    if not rowvar:
        # A vector is one variable either way, and in numpy so is a `y` of one row.
        stays = (given[0].ndim == 1, len(parts[-1]) == 1)
        parts = [part if stay else part.T for part, stay in zip(parts, stays, strict=False)]
    if not len(parts[0]):
        return parts[0].device.empty((0, 0), narrow(parts[0].device, float))
    if dtype is None:
        dtypes = [part.dtype for part in parts]
        dtype = narrow(parts[0].device, np.result_type(np.float64, *dtypes), *dtypes)
    if np.dtype(dtype).kind not in "fc":
        raise TypeError(f"cov expected a floating dtype, got {np.dtype(dtype)}")
    rows = concatenate(parts, dtype=asked(parts[0].device, dtype), casting="unsafe")

    counts = None if fweights is None else _observation_weights(fweights, "fweights", rows)
    trusts = None if aweights is None else _observation_weights(aweights, "aweights", rows)
    weights = trusts if counts is None else counts if trusts is None else counts * trusts
    rows -= average(rows, 1, weights, keepdims=True)
    freedom: Any
    if weights is None:
        weighted, freedom = rows, max(rows.shape[1] - lost, 0)
        if not freedom:
            warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=2)
    else:
        total = weights.sum()
        share = 1 if trusts is None else (weights * trusts).sum() / total
        weighted, freedom = rows * weights, maximum(total - lost * share, 0)
    products = rows @ (conjugate(weighted) if rows.dtype.kind == "c" else weighted).T
    return squeeze(products / freedom)


def corrcoef(
    x: Operand, y: Operand | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """Pearson's correlation of each pair of variables, which are arranged as for `cov`."""
    covariances = cov(x, y, rowvar, dtype=dtype)
    if covariances.ndim == 0:
        return covariances / covariances
    deviations = sqrt(diagonal(covariances).real)
    result = covariances / deviations[:, None] / deviations
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        clip(part, -1, 1, out=part)
    return result
