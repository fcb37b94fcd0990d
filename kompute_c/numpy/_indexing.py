"""`a[key]` and `a[key] = value` for keys that hold arrays, unless indexing.c has taken the call."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .._codegen.dtypes import TYPES
from .._core import Array
from ._arguments import Operand, as_arrays
from ._copying import copyto
from ._gathering import gather
from ._keys import Key, Part, is_array, items_of, read_key, selection_of
from ._scattering import as_values, scatter
from ._views import moveaxis, shape


def getitem(a: Array, key: Any) -> Array:
    """A copy of what the key's arrays select, with any basic indices beside them."""
    read = read_key(a, key)
    result = gather(selection_of(read))
    # numpy's argmax gives an integer, and so there the same line gives a view.
    given = [part.indices for part in read.parts]
    is_one = all(isinstance(indices, Array) and indices.ndim == 0 for indices in given)
    return result._mark_selection() if is_one and (result.ndim or result.dtype.names) else result


def setitem(a: Array, key: Any, value: Operand) -> None:
    # Checking one index on the device would wait as long as reading it does.
    readable = np.ndarray if a.device._is_capturing() else (Array, np.ndarray)
    items = tuple(
        operator.index(item) if isinstance(item, readable) and _is_one_index(item) else item
        for item in items_of(key)
    )
    if not any(map(is_array, items)):
        a[items] = value
        return
    read = read_key(a, items)
    several = [part for part in read.parts if part.indices.ndim]
    if _is_one_value_for_a_mask(read, value):
        _assign_masked(read, value)
    elif len(several) == 1 and several[0].is_mask and not shape(value) and a.dtype in TYPES:
        _assign_masked_beside_single_indices(read, several[0], value)
    else:
        scatter(selection_of(read), value)


def _is_one_index(item: Any) -> bool:
    return bool(item.ndim == 0 and item.dtype.kind in "iu")


def _is_one_value_for_a_mask(key: Key, value: Operand) -> bool:
    """Whether every chosen position gets the same values, so that their count does not matter."""
    part, *others = key.parts
    if others or not part.is_mask or key.base.dtype not in TYPES:
        return False
    lengths, rank = shape(value), key.base.ndim - part.indices.ndim + 1
    along = key.place - rank
    return len(lengths) <= rank and (len(lengths) < -along or lengths[along] == 1)


def _assign_masked_beside_single_indices(key: Key, mask: Part, value: Any) -> None:
    """This needs no count of the mask, so it can be captured."""
    singles = tuple(part for part in key.parts if part is not mask)
    selection = selection_of(Key(key.base, singles, 0))
    chosen, axis = gather(selection), mask.axis - sum(one.axis < mask.axis for one in singles)
    _assign_masked(Key(chosen, (mask._replace(axis=axis),), axis), value)
    scatter(selection, chosen)


def _assign_masked(key: Key, value: Any) -> None:
    (part,), place = key.parts, key.place
    count = part.indices.ndim
    target = moveaxis(key.base, range(part.axis, part.axis + count), range(place, place + count))
    after = target.ndim - place - count
    if shape(value):
        value = as_values(target, value)
        if value.ndim > after:
            value = value[(..., *[None] * (count - 1), *[slice(None)] * after)]
    (mask,) = as_arrays(part.indices, beside=target)
    copyto(target, value, "unsafe", mask[(..., *[None] * after)])
