"""Partitions and sorts by several keys, from the one stable sort."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

from .._core import Array
from .._planners.widths import narrow
from ._arguments import Operand, as_arrays, normalize_axis
from ._copying import ascontiguousarray
from ._creation import arange
from ._gathering import take
from ._sorting import argsort, sort
from ._views import moveaxis, ravel, reshape, unstack

__all__ = ["argpartition", "lexsort", "partition", "top_k"]


def as_rows(array: Array, axes: Sequence[int]) -> Array:
    """A matrix with one row for each position along the axes other than `axes`."""
    kept = array.ndim - len(axes)
    moved = moveaxis(array, sorted(axes), range(kept, array.ndim))
    return reshape(moved, (math.prod(moved.shape[:kept]), math.prod(moved.shape[kept:])))


def _from_rows(rows: Array, array: Array, axis: int) -> Array:
    """Undoes `as_rows(array, [axis])`, for rows of any length."""
    shape = *array.shape[:axis], *array.shape[axis + 1 :], rows.shape[1]
    return moveaxis(reshape(rows, shape), -1, axis)


def take_in_rows(rows: Array, columns: Any) -> Array:
    """`take_along_axis` on a matrix, without the wait that checks the indices."""
    count, length = rows.shape
    (places,) = as_arrays(columns, beside=rows)
    if count != 1:
        places = places + (arange(count, device=rows.device) * length)[:, None]
    return take(ravel(rows), places, mode="clip")


def _check_partition(array: Array, kth: Operand, axis: SupportsIndex | None, kind: str) -> None:
    if kind != "introselect":
        raise ValueError(f"expected the kind 'introselect', got {kind!r}")
    length = array.size if axis is None else array.shape[normalize_axis(axis, array.ndim)]
    is_unseen = isinstance(kth, Array) and kth.device._is_capturing()
    places = kth if isinstance(kth, Array) else np.asarray(kth)
    if places.dtype.kind not in "iu":
        error = ValueError if places.dtype.kind == "b" else TypeError
        raise error(f"expected kth of an integer dtype, got {places.dtype}")
    if places.ndim > 1:
        raise ValueError(f"expected kth of at most 1 dimension, got {places.ndim}")
    for place in np.ravel(np.asarray(places)).tolist() if array.size and not is_unseen else ():
        if not -length <= place < length:
            raise ValueError(f"kth {place} is out of bounds for an axis of size {length}")


def partition(
    a: Operand,
    kth: Operand,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
    descending: bool = False,
) -> Array:
    """A copy with the elements `kth` in their sorted places. In fact all are: it costs a sort."""
    (array,) = as_arrays(a, beside=kth)
    _check_partition(array, kth, axis, kind)
    return sort(array, axis, order=order, descending=descending)


def argpartition(
    a: Operand,
    kth: Operand,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
    descending: bool = False,
) -> Array:
    """The indices that partition `a`, which are those of `argsort`."""
    (array,) = as_arrays(a, beside=kth)
    _check_partition(array if array.ndim else ravel(array), kth, axis, kind)
    return argsort(array, axis, order=order, descending=descending)


def top_k(
    a: Operand,
    k: SupportsIndex,
    /,
    *,
    axis: SupportsIndex | None = -1,
    mode: str = "largest",
    sorted: bool = True,
) -> tuple[Array, Array]:
    """The `k` largest or smallest values along `axis`, in order, and their indices."""
    if mode not in ("largest", "smallest"):
        raise ValueError(f"expected the mode 'largest' or 'smallest', got {mode!r}")
    (array,), count = as_arrays(a), operator.index(k)
    array = ravel(array) if axis is None else array
    along = normalize_axis(0 if axis is None else axis, array.ndim)
    if not 0 <= count <= array.shape[along]:
        raise ValueError(f"expected k from 0 to {array.shape[along]}, got {count}")
    rows = as_rows(array, [along])
    order = argsort(rows, descending=mode == "largest")[:, :count]
    values = take_in_rows(rows, order)
    # Copies, so that the whole order is not kept for a few of its columns.
    return _from_rows(values, array, along).copy(), _from_rows(order, array, along).copy()


def lexsort(keys: Operand | Sequence[Operand], axis: SupportsIndex = -1) -> Array:
    """The indices that sort by the last key, then break ties by the one before, and so on."""
    if isinstance(keys, (tuple, list)):
        arrays = as_arrays(*keys)
    else:
        (stacked,) = as_arrays(keys)
        arrays = unstack(stacked) if stacked.ndim else ()
    if not arrays:
        raise TypeError("lexsort expected a sequence of at least one key, got none")
    first = arrays[0]
    for key in arrays:
        if key.shape != first.shape:
            raise ValueError(f"expected keys of one shape, got {first.shape} and {key.shape}")
    along = normalize_axis(axis, max(first.ndim, 1))
    if first.size <= 1:
        return first.device.zeros(first.shape, narrow(first.device, int))
    order = argsort(as_rows(first, [along]))
    for key in arrays[1:]:
        order = take_in_rows(order, argsort(take_in_rows(as_rows(key, [along]), order)))
    return ascontiguousarray(_from_rows(order, first, along))
