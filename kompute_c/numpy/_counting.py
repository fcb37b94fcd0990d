"""bincount and histogram."""

from __future__ import annotations

import operator
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._array import Array
from . import _reductions
from ._arguments import as_arrays
from ._copying import astype, copy
from ._kernels import glsl_type, grid, library_kernel

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["bincount", "histogram"]

_GROUP = 256
# Loads that an invocation has in flight.
_BATCH = 4
# About as many groups as the largest GPUs hold at once.
_GROUPS_WANTED = 1024
# Elements for one group. The upper bound keeps an invocation's loops, searches included, short of
# the 65,535 turns that some drivers allow.
_LEAST_SHARE = 4096
_MOST_SHARE = 1 << 18
# A group's own tally has one of these sizes. The small one lets more groups run at once.
_SHARED_BYTES = (8192, 32768)
# The bytes of a bin in a group's own tally, for each TALLY of bin_tally.comp.
_BIN_BYTES = {"COUNTS": 4, "INTEGERS": 8, "SCALES": 8, "FIXED_POINT": 16}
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
    return _count(x, None, bins) if weights is None else _sum_weights(x, weights, bins)


def histogram(
    a: Array | ArrayLike,
    bins: int | Array | ArrayLike = 10,
    range: tuple[float, float] | None = None,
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
    key = np.promote_types(a.dtype, edges.dtype)
    if key.itemsize < 4:
        key = np.dtype(np.float32 if key.kind == "f" else np.int32)
    spacing = _spacing(edges) if equal else ()
    device_bins = _Bins(max(edges.size - 1, 0), manager.array(edges, key), *spacing)

    if weights is None or weights.dtype.kind != "f":
        totals = _count(a, weights, device_bins)
    else:
        totals = _sum_weights(a, weights, device_bins)
    if weights is not None:
        totals = astype(totals, weights.dtype, copy=False)
    if density:
        totals = totals / manager.array(np.diff(edges), np.float64) / _reductions.sum(totals)
    return totals, manager.array(edges)


def _with_weights(
    a: Array | ArrayLike, weights: Array | ArrayLike | None
) -> tuple[Array, Array | None]:
    """Both as Arrays that the shader can walk from end to end."""
    arrays = as_arrays(a) if weights is None else as_arrays(a, weights)
    if arrays[-1].shape != arrays[0].shape:
        raise ValueError(f"expected weights of shape {arrays[0].shape}, got {arrays[-1].shape}")
    for array in arrays:
        glsl_type(array.device, array.dtype)
    dense = [x if x._contiguous and x._offset % x.itemsize == 0 else copy(x) for x in arrays]
    return dense[0], None if weights is None else dense[1]


def _extremes(a: Array) -> NDArray[Any]:
    least, greatest = _reductions.min(a), _reductions.max(a)
    return np.array([least.numpy(), greatest.numpy()])


def _edges(
    a: Array, bins: int | Array | ArrayLike, limits: tuple[float, float] | None
) -> tuple[NDArray[Any], bool]:
    """The edges, from numpy so that they are numpy's to the bit, and whether bins are equal."""
    if isinstance(bins, str):
        raise TypeError(f"histogram expected a number of bins or their edges, got {bins!r}")
    host_bins: Any = bins.numpy() if isinstance(bins, Array) else bins
    equal = np.ndim(host_bins) == 0
    number = operator.index(host_bins) if equal else len(host_bins) - 1
    if number > _MOST_BINS_WITH_EDGES:
        raise ValueError(f"histogram makes at most {_MOST_BINS_WITH_EDGES} bins, got {number}")
    sample = _extremes(a) if equal and limits is None and a.size else np.empty(0, a.dtype)
    return np.histogram_bin_edges(sample, host_bins, limits), equal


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


def _count(a: Array, weights: Array | None, bins: _Bins) -> Array:
    """The number of elements in each bin, or the sum of their integer weights, as int64."""
    totals = a.device.zeros(bins.number, np.int64)
    _tally("COUNTS" if weights is None else "INTEGERS", totals, a, weights, bins)
    return totals


def _sum_weights(a: Array, weights: Array, bins: _Bins) -> Array:
    """The float64 sum of the weights in each bin; see fixed_point.glsl."""
    manager = a.device
    glsl_type(manager, np.dtype(np.float64))
    scales = manager.zeros((bins.number, 2), np.uint32)
    sums = manager.zeros((bins.number, 4), np.uint32)
    result = manager.empty(bins.number, np.float64)
    _tally("SCALES", scales, a, weights, bins)
    _tally("FIXED_POINT", sums, a, weights, bins, scales)
    if bins.number:
        kernel = library_kernel(manager, "bin_round.comp", GROUP=_GROUP)
        groups = grid(-(-bins.number // _GROUP))
        kernel(sums=sums, scales=scales, result=result, bins=bins.number, groups=groups)
    return result


def _tally(
    kind: str,
    tally: Array,
    a: Array,
    weights: Array | None,
    bins: _Bins,
    scales: Array | None = None,
) -> None:
    if a.size == 0 or bins.number == 0:
        return
    manager = a.device
    room = bins.number * _BIN_BYTES[kind]
    most = manager._properties["max_shared_memory"]
    shared_bytes = next((size for size in _SHARED_BYTES if room <= size <= most), 0)
    # A group should have more elements than bins of its own to clear and hand in.
    share = max(a.size // _GROUPS_WANTED, _LEAST_SHARE, 4 * bins.number if shared_bytes else 0)
    share = -(-min(share, _MOST_SHARE) // (_GROUP * _BATCH)) * _GROUP * _BATCH
    types: dict[str, Any] = {}
    for name, array in (("T", a), ("WEIGHT", weights), ("KEY", bins.edges)):
        dtype = np.dtype(np.uint32) if array is None else array.dtype
        types |= {name: glsl_type(manager, dtype), f"{name}_BYTES": dtype.itemsize}
    kernel = library_kernel(
        manager,
        "bin_tally.comp",
        followed=kind in ("SCALES", "FIXED_POINT"),
        TALLY=kind,
        EDGES=int(bins.edges is not None),
        KEY_FLOATING=int(bins.edges is not None and bins.edges.dtype.kind == "f"),
        SHARED_BINS=shared_bytes // _BIN_BYTES[kind],
        GROUP=_GROUP,
        BATCH=_BATCH,
        **types,
    )
    kernel(
        elements=a,
        weights=weights,
        edges=bins.edges,
        scales=scales,
        tally=tally,
        size=a.size,
        share=share,
        bins=bins.number,
        bins_per_unit=bins.per_unit,
        margin=bins.margin,
        groups=grid(-(-a.size // share)),
    )
