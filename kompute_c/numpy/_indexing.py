"""`a[key]` and `a[key] = value` for keys that hold an array. The extension does the others."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .._core import Array
from .._host import host_operand
from ._arguments import Operand, as_arrays
from ._copying import copyto
from ._gathering import take
from ._views import moveaxis, ndim, shape, view


def getitem(a: Array, key: Any) -> Array:
    """A copy of what one index array selects, with any basic indices beside it."""
    parts = _parts(key)
    place, indices = _only_array(parts)
    basic = _view(a, (*parts[:place], slice(None), *parts[place + 1 :]))
    before = parts[:place]
    if any(part is Ellipsis for part in before):
        axis = basic.ndim - sum(map(_makes_axis, parts[place + 1 :])) - 1
    else:
        axis = sum(map(_makes_axis, before))
    if not _advanced_parts_adjoin(parts):
        basic, axis = moveaxis(basic, axis, 0), 0
    result = take(basic, indices, axis)
    # numpy's argmax gives an integer, and so there the same line gives a view.
    is_one = isinstance(indices, Array) and indices.ndim == 0
    return result._mark_selection() if is_one and (result.ndim or result.dtype.names) else result


def setitem(a: Array, key: Any, value: Operand) -> None:
    """Assigns one value where a mask is true, or through a key whose arrays are single indices."""
    mask = host_operand(key) if isinstance(key, (list, bool, np.bool_)) else key
    if isinstance(mask, (Array, np.ndarray)) and mask.dtype.kind == "b":
        _assign_masked(a, mask, value)
        return
    parts = tuple([operator.index(part) if _is_one_index(part) else part for part in _parts(key)])
    if any(map(_is_array, parts)):
        _only_array(parts)
        raise TypeError("assignment through an array of indices is not implemented")
    a[parts] = value


def _assign_masked(a: Array, mask: Operand, value: Operand) -> None:
    (mask,) = as_arrays(mask, beside=a)
    if mask.shape != a.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not match shape {a.shape}")
    if ndim(value) != 0:
        raise TypeError(f"a mask can only be assigned one value, got shape {shape(value)}")
    added = a.ndim - mask.ndim
    copyto(a, value, "unsafe", view(mask, mask.shape + (1,) * added, mask.strides + (0,) * added))


def _parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _view(a: Array, parts: tuple[Any, ...]) -> Array:
    """With an ellipsis, even a single element is a view."""
    return a[parts if any(part is Ellipsis for part in parts) else (*parts, ...)]


def _makes_axis(part: object) -> bool:
    return part is None or isinstance(part, slice)


def _is_one_index(part: object) -> bool:
    return isinstance(part, (Array, np.ndarray)) and part.ndim == 0 and part.dtype.kind in "iu"


def _is_array(part: object) -> bool:
    return isinstance(part, (Array, np.ndarray, list, tuple, range, bool, np.bool_))


def _only_array(parts: tuple[Any, ...]) -> tuple[int, Any]:
    """The place of the key's index array, and that array."""
    arrays = [(place, _index_array(part)) for place, part in enumerate(parts) if _is_array(part)]
    if len(arrays) > 1:
        raise TypeError("indexing by several arrays is not implemented; see take_along_axis")
    return arrays[0]


def _index_array(part: Any) -> Any:
    indices = part if isinstance(part, Array) else host_operand(part)
    if indices.size == 0 and isinstance(part, (list, tuple, range)):
        return indices.astype(np.int32)
    if indices.dtype.kind == "b":
        raise TypeError(
            "selection by a boolean mask is not implemented; see where, or copyto with where="
        )
    if indices.dtype.kind not in "iu":
        raise IndexError(f"expected an index array of integers, got {indices.dtype}")
    return indices


def _advanced_parts_adjoin(parts: tuple[Any, ...]) -> bool:
    """numpy counts integers beside an index array as arrays, and puts separated ones first."""
    places = [i for i, part in enumerate(parts) if not (part is Ellipsis or _makes_axis(part))]
    return places[-1] - places[0] < len(places)
