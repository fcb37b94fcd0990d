"""Stable sorting along an axis."""

from __future__ import annotations

from typing import SupportsIndex

import numpy as np

from .._codegen.dtypes import COMPLEX64, COMPLEX128, real_dtype
from .._core import Array, output, run_plan
from .._planners.device import check_supported
from .._planners.sort import COMPLEX_KEYS, LONGEST_ROW, plan_sort
from .._planners.widths import narrow, narrowed
from ._arguments import Operand, as_arrays, dense, normalize_axis
from ._copying import ascontiguousarray, astype
from ._creation import arange
from ._functions import bitwise_xor, invert, logical_and
from ._gathering import take
from ._views import ravel, swapaxes

__all__ = ["argsort", "sort", "sort_complex"]

_KINDS = ("quicksort", "mergesort", "heapsort", "stable")


def sort(
    a: Operand,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """A sorted copy, in which NaN comes last. Every `kind` is stable."""
    _check_options(kind, order, stable)
    return _sort_along(as_arrays(a)[0], axis, False, descending)


def argsort(
    a: Operand,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """The int64 indices that sort `a`. Equal elements, such as 0.0 and -0.0, keep their order."""
    _check_options(kind, order, stable)
    (array,) = as_arrays(a)
    return _sort_along(array if array.ndim else ravel(array), axis, True, descending)


def sort_complex(a: Operand) -> Array:
    """`sort` along the last axis, as complex numbers."""
    result = sort(a)
    if result.dtype.kind == "c":
        return result
    is_narrow = result.dtype.kind in "iu" and result.itemsize <= 2
    return astype(result, narrow(result.device, COMPLEX64 if is_narrow else COMPLEX128))


def _check_options(kind: str | None, order: object, stable: bool | None) -> None:
    if not isinstance(kind, str | None):
        raise TypeError(f"kind must be a str, got {type(kind).__name__}")
    # numpy takes them shortened too, as in "merge".
    if kind is not None and not any(kind and one.startswith(kind.lower()) for one in _KINDS):
        raise ValueError(f"expected a kind among {', '.join(_KINDS)}, got {kind!r}")
    if kind is not None and stable is not None:
        raise ValueError("expected one of kind and stable, got both")
    if order is not None:
        raise TypeError(f"sorting by fields is not implemented, got order={order!r}")


def _sort_along(array: Array, axis: SupportsIndex | None, indexed: bool, descending: bool) -> Array:
    manager = array.device
    check_supported(manager, [array.dtype], takes_complex=True)
    if axis is None:
        array, axis = ravel(array), 0
    along = normalize_axis(axis, array.ndim)
    length = array.shape[along]
    if length > LONGEST_ROW:
        raise ValueError(f"expected at most {LONGEST_ROW} elements along the axis, got {length}")
    is_last = along == array.ndim - 1
    rows = array if is_last else swapaxes(array, along, -1)
    sort_rows = _sort_by_keys if rows.dtype.kind == "c" and rows.size else _sort_rows
    result = sort_rows(_mirrored(rows) if descending else rows, indexed)
    result = _mirrored(result) if descending and not indexed else result
    return result if is_last else ascontiguousarray(swapaxes(result, along, -1))


def _mirrored(rows: Array) -> Array:
    """Values in the opposite order, but for NaN. It works on bits, which no device narrows."""
    result = output(rows.device, rows.shape, rows.dtype)
    if rows.dtype.kind not in "fc":
        invert(rows, out=result)
    elif rows.size:
        word = np.dtype(f"u{real_dtype(rows.dtype).itemsize}")
        sign = word.type(1 << 8 * word.itemsize - 1)
        bitwise_xor(dense(rows).view(word), sign, out=result.view(word))
    return result


def _sort_rows(rows: Array, indexed: bool) -> Array:
    # The kernels compare bits, and True may be stored as any byte but 0.
    rows = logical_and(rows, True) if rows.dtype.kind == "b" else dense(rows)
    result = output(rows.device, rows.shape, np.int64 if indexed else rows.dtype)
    if rows.size:
        run_plan(plan_sort, (rows, result), (indexed,))
    return narrowed(result) if indexed else result


def _sort_by_keys(rows: Array, indexed: bool) -> Array:
    rows = dense(rows)
    starts = arange(0, rows.size, rows.shape[-1], device=rows.device).reshape(*rows.shape[:-1], 1)

    def reordered(values: Array, order: Array) -> Array:
        # take_along_axis would wait for the device, to check the indices.
        return take(values, order + starts, mode="clip")

    first, *others = COMPLEX_KEYS[narrow(rows.device, rows.dtype, rows.dtype)]
    order = _sort_rows(first(rows), indexed=True)
    for key in others:
        order = reordered(order, _sort_rows(reordered(key(rows), order), indexed=True))
    return order if indexed else reordered(rows, order)
