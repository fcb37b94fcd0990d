"""Distinct values and set operations, by sorting. All but `isin` wait for the result's length."""

from __future__ import annotations

from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from .._core import Array
from .._planners.widths import narrow
from ._arguments import Operand, as_arrays, is_found, normalize_axis
from ._copying import astype
from ._creation import arange
from ._functions import isnan, not_equal
from ._gathering import gather, take
from ._joining import concatenate
from ._nonzero import positions_of
from ._ordering import lexsort
from ._scan import cumsum
from ._scattering import scatter
from ._searching import searchsorted
from ._selection import Selection
from ._sorting import argsort, sort
from ._views import moveaxis, ravel

__all__ = [
    "intersect1d",
    "isin",
    "setdiff1d",
    "setxor1d",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

# With fewer integers, the wait to learn their range costs more than a shorter sort saves.
_FEWEST_NARROWED = 1 << 16


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique(
    ar: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct values, or with `axis` the distinct slices along it, always sorted."""
    (array,) = as_arrays(ar)
    along = 0 if axis is None else normalize_axis(axis, array.ndim)
    items = _narrowed(ravel(array) if axis is None else moveaxis(array, along, 0))
    order = _order(items) if return_index or return_inverse or items.ndim > 1 else None
    ordered = sort(items) if order is None else _at(items, order)
    is_first = _is_first(ordered, equal_nan and items.ndim == 1)
    starts = positions_of(is_first)
    results = [moveaxis(astype(_at(ordered, starts), array.dtype, copy=False), 0, along)]
    if order is not None and return_index:
        results.append(_at(order, starts))
    if order is not None and return_inverse:
        inverse = array.device.empty(len(items), narrow(array.device, int))
        scatter(Selection(inverse, 0, order, is_distinct=True), cumsum(is_first) - 1)
        results.append(inverse.reshape(array.shape) if axis is None else inverse)
    if return_counts:
        bounds = concatenate([starts, array.device.full(1, len(items), narrow(array.device, int))])
        results.append(bounds[1:] - bounds[:-1])
    return tuple(results) if len(results) > 1 else results[0]


def _narrowed(items: Array) -> Array:
    """Labels and identifiers are mostly small, and half the bits sort in a third of the time."""
    if items.dtype.kind not in "iu" or items.itemsize < 8 or items.size < _FEWEST_NARROWED:
        return items
    half = np.dtype(f"{items.dtype.kind}4")
    return items if is_found(astype(items, half) != items) else astype(items, half)


def _at(array: Array, positions: Array) -> Array:
    """`array[positions]`, unchecked."""
    return gather(Selection(array, 0, positions))


def _order(items: Array) -> Array:
    """Sorts along the first axis, comparing the slices element by element."""
    if items.ndim == 1:
        return argsort(items)
    if not items.size:
        return arange(len(items), device=items.device)
    return lexsort(items.reshape(len(items), -1).T[::-1])


def _is_first(ordered: Array, equal_nan: bool) -> Array:
    is_first = ordered.device.empty(len(ordered), bool)
    is_first[:1] = True
    later, earlier = ordered[1:], ordered[:-1]
    if ordered.ndim > 1:
        (later != earlier).any(tuple(range(1, ordered.ndim)), out=is_first[1:])
    elif equal_nan and ordered.dtype.kind in "fc":
        # NaN is sorted last, so whatever follows one is another.
        is_first[1:] = (later != earlier) & ~isnan(earlier)
    else:
        not_equal(later, earlier, out=is_first[1:])
    return is_first


def unique_values(x: Operand, /) -> Array:
    """The array API's `unique`, in which each NaN is distinct."""
    values: Array = unique(x, equal_nan=False)
    return values


def unique_counts(x: Operand, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Operand, /) -> UniqueInverseResult:
    """`unique_values`, and the indices into them that give `x`."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: Operand, /) -> UniqueAllResult:
    """`unique_values`, with each one's first position, the inverse indices and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def isin(
    element: Operand,
    test_elements: Operand,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each of `element` is among `test_elements`. Every `kind` sorts those."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"expected the kind None, 'sort' or 'table', got {kind!r}")
    values, tests = as_arrays(element, test_elements)
    if not tests.size:
        return values.device.full(values.shape, bool(invert))
    ordered, sought = sort(tests, None), values
    if {values.dtype.kind, tests.dtype.kind} == {"i", "u"}:
        # No float holds both. A value that wraps finds a neighbour, which then does not equal it.
        sought = astype(values, tests.dtype)
    nearest = take(ordered, searchsorted(ordered, sought), mode="clip")
    return nearest != values if invert else nearest == values


def union1d(ar1: Operand, ar2: Operand) -> Array:
    """The sorted values that are in either array."""
    values: Array = unique(concatenate(as_arrays(ar1, ar2), axis=None))
    return values


def setdiff1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The distinct values of `ar1` that are not in `ar2`."""
    first, second = _as_sets(ar1, ar2, assume_unique)
    return first[isin(first, second, invert=True)]


def setxor1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The sorted values that are in just one of the arrays."""
    both = sort(concatenate(_as_sets(ar1, ar2, assume_unique)))
    is_alone = _is_first(both, False)
    is_alone[:-1] &= is_alone[1:]
    return both[is_alone]


def intersect1d(
    ar1: Operand, ar2: Operand, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The sorted values that are in both arrays, and on request their first position in each."""
    (first, first_at), (second, second_at) = (unique(one, True) for one in as_arrays(ar1, ar2))
    common = astype(first, np.promote_types(first.dtype, second.dtype), copy=False)
    found = positions_of(isin(common, second))
    values = _at(common, found)
    if not return_indices:
        return values
    return values, _at(first_at, found), _at(second_at, searchsorted(second, values))


def _as_sets(ar1: Operand, ar2: Operand, assume_unique: bool) -> list[Array]:
    return [ravel(one) if assume_unique else unique(one) for one in as_arrays(ar1, ar2)]
