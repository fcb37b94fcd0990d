"""Counts, or sums of weights, in numbered bins."""

from __future__ import annotations

import operator
import struct
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._codegen.dtypes import FLOAT64, INT64
from .._core import Array, run_plan
from .._planners.bins import plan_bins
from .._planners.device import check_supported
from .._planners.widths import narrow, narrowed
from . import _reductions
from ._arguments import as_arrays, dense
from ._copying import astype

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# Shaders number the bins in 32 bits.
MOST_BINS = (1 << 32) - 2


class Bins(NamedTuple):
    """Without edges, an element is its bin's number. `_counting._spacing` gives the rest."""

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
    if isinstance(x, (list, tuple)) and not x:
        x = np.empty(0, np.int32)
    x, weights = with_weights(x, weights)
    minlength = operator.index(minlength)
    if x.ndim != 1:
        raise ValueError(f"bincount expected a 1-D array, got shape {x.shape}")
    if x.dtype.kind not in "biu":
        raise TypeError(f"bincount expected integers, got dtype {x.dtype}")
    if minlength < 0:
        raise ValueError(f"minlength must not be negative, got {minlength}")
    least, greatest = map(int, extremes(x)) if x.size else (0, -1)
    if least < 0:
        raise ValueError(f"bincount expected no negative elements, got {least}")
    bins = Bins(max(greatest + 1, minlength))
    if bins.number > MOST_BINS:
        raise ValueError(f"bincount makes at most {MOST_BINS} bins, got {bins.number}")
    return tally(x, weights, bins, INT64 if weights is None else FLOAT64)


def with_weights(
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


def extremes(a: Array) -> NDArray[Any]:
    # With an out of their own dtype, no device narrows them.
    least, greatest = (
        f(a, out=a.device.empty((), a.dtype)) for f in (_reductions.min, _reductions.max)
    )
    return np.array([least.numpy(), greatest.numpy()])


def tally(a: Array, weights: Array | None, bins: Bins, dtype: np.dtype[Any]) -> Array:
    """The number of elements in each bin, or the sum of their weights, as int64 or float64."""
    check_supported(a.device, [dtype])
    totals = a.device.zeros(bins.number, dtype)
    if a.size and bins.number:
        spacing = struct.pack("ff", bins.per_unit, bins.margin)
        words = (2, 4) if dtype == FLOAT64 else ()
        fixed_point = [a.device.zeros((bins.number, count), np.uint32) for count in words]
        run_plan(plan_bins, (totals, a, weights, bins.edges, *fixed_point), None, spacing)
    return narrowed(totals)
