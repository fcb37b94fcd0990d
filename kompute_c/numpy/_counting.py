"""bincount and histograms."""

from __future__ import annotations

import math
import operator
import struct
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._codegen.dtypes import FLOAT64, INT64
from .._core import Array, run_plan
from .._host import host_operand
from .._manager import Manager
from .._planners.bins import plan_bins
from .._planners.device import check_supported
from .._planners.widths import lacks, narrow, narrowed
from . import _reductions
from ._arguments import as_arrays, dense
from ._copying import astype
from ._functions import where
from ._searching import searchsorted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]

# Shaders number the bins in 32 bits, and index the edges by byte in 31.
_MOST_BINS = (1 << 32) - 2
_MOST_BINS_WITH_EDGES = (1 << 28) - 2


class _Bins(NamedTuple):
    """Without edges, an element is its bin's number. See `_spacing` for the rest."""

    number: int
    edges: Array | None = None
    per_unit: float = 0.0
    margin: float = 0.0


def bincount(
    x: Array | ArrayLike, /, weights: Array | ArrayLike | None = None, minlength: int = 0
) -> Array:
    """How often each integer from 0 up occurs in `x`, or the float64 sum of its weights.

    This waits for the least and greatest of `x`, since the result's length depends on them.
    """
    x, weights = _with_weights(x, weights)
    minlength = operator.index(minlength)
    if x.ndim != 1:
        raise ValueError(f"bincount expected a 1-D array, got shape {x.shape}")
    if x.dtype.kind not in "biu":
        raise TypeError(f"bincount expected integers, got dtype {x.dtype}")
    if minlength < 0:
        raise ValueError(f"minlength must not be negative, got {minlength}")
    least, greatest = map(int, _extremes(x)) if x.size else (0, -1)
    if least < 0:
        raise ValueError(f"bincount expected no negative elements, got {least}")
    bins = _Bins(max(greatest + 1, minlength))
    if bins.number > _MOST_BINS:
        raise ValueError(f"bincount makes at most {_MOST_BINS} bins, got {bins.number}")
    return _totals(x, weights, bins, INT64 if weights is None else FLOAT64)


def histogram(
    a: Array | ArrayLike,
    bins: int | Array | ArrayLike = 10,
    range: tuple[float | Array, float | Array] | Array | None = None,
    density: bool | None = None,
    weights: Array | ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count, or the sum of weights, in each bin, and the edges of the bins.

    Equal bins without a `range` wait for the least and greatest of `a`.
    """
    a, weights = _with_weights(a, weights)
    manager = a.device
    if a.dtype.kind == "b":
        warnings.warn("Converting input from bool to uint8", RuntimeWarning, stacklevel=2)
        a = astype(a, np.uint8)
    edges, equal = _edges(a, bins, range)
    marks = _comparable(a, edges)
    key = np.promote_types(a.dtype, marks.dtype)
    key = narrow(manager, key) if key.kind == "f" else key
    if key.itemsize < 4:
        key = np.dtype(np.float32 if key.kind == "f" else np.int32)
    spacing = _spacing(marks) if equal and marks.dtype.kind == edges.dtype.kind else ()
    device_bins = _Bins(max(edges.size - 1, 0), manager.array(marks, key), *spacing)

    is_integral = weights is None or weights.dtype.kind != "f"
    totals = _totals(a, weights, device_bins, INT64 if is_integral else FLOAT64)
    if weights is not None:
        totals = astype(totals, weights.dtype, copy=False)
    if density:
        totals = (
            totals / manager.array(np.diff(edges), narrow(manager, float)) / _reductions.sum(totals)
        )
    return totals, manager.array(_narrowed(manager, edges))


def histogram_bin_edges(
    a: Array | ArrayLike,
    bins: int | Array | ArrayLike = 10,
    range: tuple[float | Array, float | Array] | Array | None = None,
    weights: Array | ArrayLike | None = None,
) -> Array:
    """The edges that `histogram` would use."""
    a, _ = _with_weights(a, weights)
    return a.device.array(_narrowed(a.device, _edges(a, bins, range)[0]))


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
    if math.prod(shape) > _MOST_BINS:
        raise ValueError(f"a histogram has at most {_MOST_BINS} bins, got the shape {shape}")
    flat: Any = 0
    is_inside: Any = True
    for values, host_edges in zip(axes, edges, strict=True):
        marks = _comparable(values, host_edges)
        number = searchsorted(marks[:-1], values, "right") - 1
        is_inside = is_inside & (number >= 0) & (values <= marks[-1])
        flat = flat * (host_edges.size - 1) + number
    flat, weights = _with_weights(where(is_inside, flat, math.prod(shape)), weights)
    # The points outside go to one more bin.
    totals = _totals(
        flat, weights, _Bins(math.prod(shape) + 1), INT64 if weights is None else FLOAT64
    )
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


def _with_weights(
    a: Array | ArrayLike, weights: Array | ArrayLike | None
) -> tuple[Array, Array | None]:
    """Both as Arrays that the shader can walk from end to end."""
    arrays = as_arrays(a) if weights is None else as_arrays(a, weights)
    if arrays[-1].shape != arrays[0].shape:
        raise ValueError(f"expected weights of shape {arrays[0].shape}, got {arrays[-1].shape}")
    check_supported(arrays[0].device, [array.dtype for array in arrays])
    arrays = tuple(
        astype(x, narrow(x.device, x.dtype, x.dtype), copy=False) if x.dtype.kind == "f" else x
        for x in arrays
    )
    return dense(arrays[0]), None if weights is None else dense(arrays[1])


def _extremes(a: Array) -> NDArray[Any]:
    # With an out of their own dtype, no device narrows them.
    least, greatest = (
        f(a, out=a.device.empty((), a.dtype)) for f in (_reductions.min, _reductions.max)
    )
    return np.array([least.numpy(), greatest.numpy()])


def _edges(a: Array, bins: int | Array | ArrayLike, limits: Any) -> tuple[NDArray[Any], bool]:
    """The edges, from numpy so that they are numpy's to the bit, and whether bins are equal."""
    if isinstance(bins, str):
        raise TypeError(f"histogram expected a number of bins or their edges, got {bins!r}")
    host_bins: Any = bins.numpy() if isinstance(bins, Array) else host_operand(bins)
    equal = np.ndim(host_bins) == 0
    number = operator.index(host_bins) if equal else len(host_bins) - 1
    if number > _MOST_BINS_WITH_EDGES:
        raise ValueError(f"histogram makes at most {_MOST_BINS_WITH_EDGES} bins, got {number}")
    sample = _extremes(a) if equal and limits is None and a.size else np.empty(0, a.dtype)
    if limits is not None:
        limits = tuple(limit.numpy()[()] if isinstance(limit, Array) else limit for limit in limits)
    return np.histogram_bin_edges(sample, host_bins, limits), equal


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


def _totals(a: Array, weights: Array | None, bins: _Bins, dtype: np.dtype[Any]) -> Array:
    """The number of elements in each bin, or the sum of their weights, as int64 or float64."""
    check_supported(a.device, [dtype])
    totals = a.device.zeros(bins.number, dtype)
    if a.size and bins.number:
        spacing = struct.pack("ff", bins.per_unit, bins.margin)
        words = (2, 4) if dtype == FLOAT64 else ()
        fixed_point = [a.device.zeros((bins.number, count), np.uint32) for count in words]
        run_plan(plan_bins, (totals, a, weights, bins.edges, *fixed_point), None, spacing)
    return narrowed(totals)
