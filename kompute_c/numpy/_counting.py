"""Histograms."""

from __future__ import annotations

import math
import operator
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from .._codegen.dtypes import FLOAT64, INT64
from .._core import Array
from .._host import host_operand
from .._manager import Manager
from .._planners.widths import lacks, narrow
from . import _reductions
from ._arguments import as_arrays
from ._copying import astype
from ._estimators import estimate_bins
from ._functions import where
from ._searching import searchsorted
from ._tally import MOST_BINS, Bins, bincount, extremes, tally, with_weights

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]

# Shaders index the edges by byte in 31 bits.
_MOST_BINS_WITH_EDGES = (1 << 28) - 2


def histogram(
    a: Array | ArrayLike,
    bins: int | str | Array | ArrayLike = 10,
    range: tuple[float | Array, float | Array] | Array | None = None,
    density: bool | None = None,
    weights: Array | ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count, or the sum of weights, in each bin, and the edges of the bins.

    Equal bins without a `range` wait for the least and greatest of `a`. An estimator of their
    number, such as "auto", waits too.
    """
    a, weights = with_weights(a, weights)
    manager = a.device
    if a.dtype.kind == "b":
        warnings.warn("Converting input from bool to uint8", RuntimeWarning, stacklevel=2)
        a = astype(a, np.uint8)
    edges, equal = _edges(a, _estimated(a, bins, range, weights), range)
    marks = _comparable(a, edges)
    key = np.promote_types(a.dtype, marks.dtype)
    key = narrow(manager, key) if key.kind == "f" else key
    if key.itemsize < 4:
        key = np.dtype(np.float32 if key.kind == "f" else np.int32)
    spacing = _spacing(marks) if equal and marks.dtype.kind == edges.dtype.kind else ()
    device_bins = Bins(max(edges.size - 1, 0), manager.array(marks, key), *spacing)

    is_integral = weights is None or weights.dtype.kind != "f"
    totals = tally(a, weights, device_bins, INT64 if is_integral else FLOAT64)
    if weights is not None:
        totals = astype(totals, weights.dtype, copy=False)
    if density:
        totals = (
            totals / manager.array(np.diff(edges), narrow(manager, float)) / _reductions.sum(totals)
        )
    return totals, manager.array(_narrowed(manager, edges))


def histogram_bin_edges(
    a: Array | ArrayLike,
    bins: int | str | Array | ArrayLike = 10,
    range: tuple[float | Array, float | Array] | Array | None = None,
    weights: Array | ArrayLike | None = None,
) -> Array:
    """The edges that `histogram` would use."""
    a, weights = with_weights(a, weights)
    edges, _ = _edges(a, _estimated(a, bins, range, weights), range)
    return a.device.array(_narrowed(a.device, edges))


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Array | ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """`histogram`, in float64, of points that are an array's rows or an array for each axis."""
    if getattr(sample, "ndim", 0) == 2:
        sample = as_arrays(sample, beside=weights)[0].T
    elif getattr(sample, "ndim", 0) == 1 or not np.ndim(sample[0]):
        sample = [sample]
    axes = as_arrays(*sample, beside=weights)
    counts = [bins] * len(axes) if getattr(bins, "ndim", np.iterable(bins)) == 0 else bins
    limits = [None] * len(axes) if range is None else range
    if not len(counts) == len(limits) == len(axes) or {a.shape for a in axes} != {(axes[0].size,)}:
        raise ValueError(f"expected bins, a range and 1-D points for each of {len(axes)} axes")
    edges = [_edges(*one)[0] for one in zip(axes, counts, limits, strict=True)]
    shape, manager = [one.size - 1 for one in edges], axes[0].device
    if math.prod(shape) > MOST_BINS:
        raise ValueError(f"a histogram has at most {MOST_BINS} bins, got the shape {shape}")
    flat: Any = 0
    is_inside: Any = True
    for values, host_edges in zip(axes, edges, strict=True):
        marks = _comparable(values, host_edges)
        number = searchsorted(marks[:-1], values, "right") - 1
        is_inside = is_inside & (number >= 0) & (values <= marks[-1])
        flat = flat * (host_edges.size - 1) + number
    flat, weights = with_weights(where(is_inside, flat, math.prod(shape)), weights)
    # The points outside go to one more bin.
    totals = tally(flat, weights, Bins(math.prod(shape) + 1), INT64 if weights is None else FLOAT64)
    totals = astype(totals[:-1], narrow(manager, FLOAT64)).reshape(shape)
    if density:
        volumes = np.asarray(math.prod(np.ix_(*map(np.diff, edges))), totals.dtype)
        totals = totals / _reductions.sum(totals) / volumes
    return totals, [manager.array(_narrowed(manager, one)) for one in edges]


def histogram2d(
    x: Array | ArrayLike,
    y: Array | ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Array | ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """`histogramdd` of the points (x, y), with the edges along each axis."""
    is_edges = getattr(bins, "ndim", np.iterable(bins)) and len(bins) > 2
    totals, edges = histogramdd([x, y], [bins] * 2 if is_edges else bins, range, density, weights)
    return totals, edges[0], edges[1]


def _on_host(limits: Any) -> tuple[Any, ...] | None:
    if limits is None:
        return None
    return tuple(limit.numpy()[()] if isinstance(limit, Array) else limit for limit in limits)


def _estimated(a: Array, bins: Any, limits: Any, weights: Array | None) -> Any:
    """`bins`, with a number in place of an estimator's name."""
    if not isinstance(bins, str):
        return bins
    if weights is not None:
        raise TypeError(f"the estimator {bins!r} takes no weights: give a number of bins")
    # This refuses a range that is reversed or not finite.
    _edges(a, 1, limits)
    return estimate_bins(bins, a, _on_host(limits), lambda n: histogram(a, n, limits)[0])


def _edges(a: Array, bins: int | Array | ArrayLike, limits: Any) -> tuple[NDArray[Any], bool]:
    """The edges, from numpy so that they are numpy's to the bit, and whether bins are equal."""
    if isinstance(bins, str):
        raise TypeError(f"expected a number of bins or their edges for each axis, got {bins!r}")
    host_bins: Any = bins.numpy() if isinstance(bins, Array) else host_operand(bins)
    equal = np.ndim(host_bins) == 0
    number = operator.index(host_bins) if equal else len(host_bins) - 1
    if number > _MOST_BINS_WITH_EDGES:
        raise ValueError(f"histogram makes at most {_MOST_BINS_WITH_EDGES} bins, got {number}")
    sample = extremes(a) if equal and limits is None and a.size else np.empty(0, a.dtype)
    return np.histogram_bin_edges(sample, host_bins, _on_host(limits)), equal


def _narrowed(manager: Manager, edges: NDArray[Any]) -> NDArray[Any]:
    return edges.astype(narrow(manager, edges.dtype)) if edges.dtype.kind == "f" else edges


def _comparable(a: Array, edges: NDArray[Any]) -> NDArray[Any]:
    """Edges for the device to compare `a` with. float32 would merge neighbouring integers."""
    is_whole = a.dtype.kind in "iu" and np.can_cast(a.dtype, INT64)
    if not (is_whole and edges.dtype.kind == "f" and lacks(a.device, FLOAT64)):
        return _narrowed(a.device, edges)
    # The last bin alone includes its right edge.
    edges = edges.astype(FLOAT64).clip(-(2.0**63), 2.0**63)
    whole = np.append(np.ceil(edges[:-1]), np.floor(edges[-1:]))
    marks: NDArray[np.int64] = np.minimum(whole, np.nextafter(2.0**63, 0)).astype(INT64)
    # Beyond 2**53, an element that rounds to an outer edge is inside.
    for end, outwards in ((0, -1), (-1, 1)) if marks.size else ():
        reach = int(whole[end]) + outwards * int(math.ulp(whole[end]) / 2)
        marks[end] = max(-(2**63), min(reach, 2**63 - 1))
    return marks


def _spacing(edges: NDArray[Any]) -> tuple[float, float]:
    """Equal bins per unit, and how many bins an element's place by that measure can be off."""
    number, single = edges.size - 1, np.finfo(np.float32)
    distances = edges.astype(np.float64) - float(edges[0])
    if not number / float(single.max) < distances[-1] < float(single.max):
        return 0.0, 0.0
    per_unit = number / float(distances[-1])
    uneven = float(np.abs(distances * per_unit - np.arange(edges.size)).max())
    # The shader rounds four times, and may take subnormal numbers for zero.
    rounding = 4 * (number * float(single.eps) + per_unit * float(single.smallest_normal))
    return per_unit, uneven + rounding
