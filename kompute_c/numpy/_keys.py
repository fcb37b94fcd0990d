"""Reads any key that holds arrays, by numpy's rules."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from .._core import Array
from ._nonzero import coordinates_of, positions_of
from ._selection import Choice, Indices, Selection, as_indices, select
from ._views import view


class Part(NamedTuple):
    """An array within a key: of integers, for one axis, or a mask, for as many as it has."""

    indices: Indices
    axis: int  # in the view
    given_axis: int  # in the array that was indexed

    @property
    def is_mask(self) -> bool:
        return bool(self.indices.dtype.kind == "b")


class Key(NamedTuple):
    """`base` is the view that the key gives with whole slices in place of its arrays."""

    base: Array
    parts: tuple[Part, ...]
    place: int  # the axis of the result at which the arrays' shape goes


def items_of(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def is_array(item: object) -> bool:
    return isinstance(item, (Array, np.ndarray, list, tuple, range, bool, np.bool_))


def read_key(a: Array, key: Any) -> Key:
    items = [_checked(as_indices(item)) if is_array(item) else item for item in items_of(key)]
    skipped = a.ndim - sum(map(_axes_taken, items))
    basic: list[Any] = []
    parts, axis, given_axis = [], 0, 0
    for item in items:
        taken = skipped if item is Ellipsis else _axes_taken(item)
        if is_array(item):
            # A 0-d mask is one of length 1 for a new axis.
            parts.append(Part(item if taken else item.reshape(1), axis, given_axis))
            basic += [slice(None)] * taken or [None]
        else:
            basic.append(item)
        if item is Ellipsis:
            axis += taken
        elif is_array(item) or item is None or isinstance(item, slice):
            axis += taken or 1
        given_axis += taken
    # With an ellipsis, even a single element is a view.
    base = a[tuple(basic) if any(item is Ellipsis for item in basic) else (*basic, ...)]
    for part in parts:
        lengths = base.shape[part.axis : part.axis + part.indices.ndim]
        if part.is_mask and part.indices.shape != lengths:
            # An empty axis of a mask matches any length.
            if any(own not in (0, n) for own, n in zip(part.indices.shape, lengths, strict=True)):
                raise IndexError(
                    f"a mask of shape {part.indices.shape} does not match shape {lengths}, which "
                    f"the array has from axis {part.given_axis} on"
                )
            base = base[(*[slice(None)] * part.axis, *map(slice, part.indices.shape))]
    return Key(base, tuple(parts), parts[0].axis if parts and _adjoin(items) else 0)


def selection_of(key: Key) -> Selection:
    """A mask on the device makes it wait for the count."""
    base, lost = key.base, 0
    axes: list[int] = []
    choices: list[Choice] = []
    trusted = 0
    for part in key.parts:
        axis = part.axis - lost
        if part.is_mask:
            merged = _merged(base, axis, part.indices.ndim)
            base, lost = merged, lost + base.ndim - merged.ndim
            arrays = _positions(part.indices, is_flat=lost + axis > part.axis)
        else:
            arrays = (part.indices,)
        for step, indices in enumerate(arrays):
            trusted |= part.is_mask << len(axes)
            axes.append(axis + step)
            choices.append(Choice(indices, part.given_axis, base.shape[axis + step]))
    selection = select(base, axes, choices, key.place, trusted)
    return selection._replace(is_distinct=len(key.parts) == 1 and key.parts[0].is_mask)


def _checked(indices: Indices) -> Indices:
    if indices.dtype.kind not in "biu":
        raise IndexError(f"expected an index array of integers or bools, got {indices.dtype}")
    return indices


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if is_array(item) and item.dtype.kind == "b" else 1


def _adjoin(items: list[Any]) -> bool:
    """numpy counts integers beside an index array as arrays, and puts separated ones first."""
    places = [
        place
        for place, item in enumerate(items)
        if not (item is None or item is Ellipsis or isinstance(item, slice))
    ]
    return places[-1] - places[0] < len(places)


def _merged(base: Array, axis: int, count: int) -> Array:
    """`base` with `count` axes as one, if they are evenly spaced."""
    end = axis + count
    steps = list(zip(base.shape[axis:end], base.strides[axis:end], strict=True))
    if count == 1 or any(a != length * b for (_, a), (length, b) in itertools.pairwise(steps)):
        return base
    lengths = (*base.shape[:axis], math.prod(base.shape[axis:end]), *base.shape[end:])
    return view(base, lengths, base.strides[:axis] + base.strides[end - 1 :])


def _positions(mask: Indices, is_flat: bool) -> tuple[Indices, ...]:
    shape = (mask.size,) if is_flat else mask.shape
    if isinstance(mask, Array):
        return coordinates_of(positions_of(mask), shape)
    return np.nonzero(mask.reshape(shape))
