"""Running sums."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._array import Array
from ._arguments import Operand, as_arrays, check_writable, deliver, manager_of, normalize_axis
from ._copying import ascontiguousarray, astype, copyto
from ._kernels import glsl_type
from ._scan_passes import scan
from ._views import ravel, section

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["cumsum", "cumulative_sum"]


def cumsum(
    a: Operand,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """The running sums along `axis`, or of the flattened array. Every run gives the same bits."""
    manager = manager_of(a, out)
    array = a if isinstance(a, Array) else manager.array(a)
    if array.ndim == 0 or (axis is None and array.ndim > 1):
        array = ravel(array)
    along = normalize_axis(0 if axis is None else axis, array.ndim)
    shape = array.shape
    if out is not None and check_writable(out, "out").shape != shape:
        raise ValueError(f"expected out of shape {shape}, got {out.shape}")
    wanted = _sum_dtype(array.dtype, dtype, out)
    glsl_type(manager, array.dtype)
    glsl_type(manager, wanted)

    if wanted.kind == "b":
        result = astype(cumsum(astype(array, wanted, copy=False), along), wanted)
    else:
        # The kernels convert integers as they read, which wraps around as a cast would.
        converts = array.dtype.kind in "biu" and wanted.kind in "iu"
        source = ascontiguousarray(array, None if converts else wanted)
        if out is not None and out.dtype == wanted and _can_receive(out, source):
            result = out
        else:
            result = manager.empty(shape, wanted)
        if source.size:
            scan(source, result, shape[along], math.prod(shape[along + 1 :]))
    if out is None or out is result:
        return result
    copyto(out, result, casting="unsafe")
    return out


def cumulative_sum(
    x: Operand,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The array API's `cumsum`; `include_initial` puts a zero before the sums."""
    (array,) = as_arrays(x) if out is None else as_arrays(x, out)[:1]
    if axis is None and array.ndim > 1:
        raise ValueError(f"expected an axis for an array of {array.ndim} dimensions, got None")
    if not include_initial:
        return cumsum(array, axis, dtype, out)
    sums = cumsum(array, axis, _sum_dtype(array.dtype, dtype, out))
    along = normalize_axis(0 if axis is None else axis, sums.ndim)
    shape = list(sums.shape)
    shape[along] += 1
    result = sums.device.zeros(shape, sums.dtype)
    copyto(section(result, along, 1, sums.shape[along]), sums)
    return deliver(result, out)


def _sum_dtype(own: np.dtype[Any], asked: DTypeLike | None, out: Array | None) -> np.dtype[Any]:
    if asked is not None:
        return np.dtype(asked)
    if out is not None:
        return np.promote_types(own, out.dtype)
    if own.kind in "biu":
        return np.dtype(np.uint64 if own.kind == "u" else np.int64)
    return own


def _can_receive(out: Array, source: Array) -> bool:
    return out._contiguous and out._offset % out.itemsize == 0 and not out._overlaps(source)
