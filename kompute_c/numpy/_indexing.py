"""`a[key]` and `a[key] = value`."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from .._array import Array
from ._arguments import Operand, as_arrays, check_writable
from ._copying import copy, copyto
from ._gathering import take
from ._views import moveaxis, ndim, shape, view


class _Selection(NamedTuple):
    """What a key's basic part selects, and the index array that is left to apply, if any."""

    basic: Array
    indices: Any = None
    axis: int = 0


def getitem(a: Array, key: Any) -> Array:
    """A view; or, as in numpy, a copy of a single element or of what an index array selects."""
    basic, indices, axis = _select(a, key)
    if indices is not None:
        return take(basic, indices, axis)
    if basic.ndim == 0 and not any(part is Ellipsis for part in _parts(key)):
        return copy(basic)
    return basic


def setitem(a: Array, key: Any, value: Operand) -> None:
    """Assigns through a basic key, or one value to the elements that a boolean mask selects."""
    check_writable(a, "the destination")
    if isinstance(key, (Array, np.ndarray)) and key.dtype.kind == "b":
        _assign_masked(a, key, value)
        return
    if not isinstance(key, str):
        key = tuple([operator.index(part) if _is_one_index(part) else part for part in _parts(key)])
    basic, indices, _ = _select(a, key)
    if indices is not None:
        raise TypeError("assignment through an array of indices is not implemented")
    copyto(basic, value, "unsafe")


def _assign_masked(a: Array, mask: Operand, value: Operand) -> None:
    from ._functions import where  # whose generator is not needed for plain indexing

    _, mask = as_arrays(a, mask)
    if mask.shape != a.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not match shape {a.shape}")
    if ndim(value) != 0:
        raise TypeError(f"a mask can only be assigned one value, got shape {shape(value)}")
    scalar = a.device.empty((), a.dtype)
    copyto(scalar, value, "unsafe")
    added = a.ndim - mask.ndim
    copyto(a, where(view(mask, mask.shape + (1,) * added, mask.strides + (0,) * added), scalar, a))


def _parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _select(a: Array, key: Any) -> _Selection:
    if isinstance(key, str):
        return _Selection(_field(a, key))
    parts = _parts(key)
    ellipses = sum([part is Ellipsis for part in parts])
    indexed = len(parts) - ellipses - sum([part is None for part in parts])
    if ellipses > 1:
        raise IndexError(f"expected at most one ellipsis in an index, got {ellipses}")
    if indexed > a.ndim:
        raise IndexError(f"too many indices: expected at most {a.ndim}, got {indexed}")

    old_lengths, old_strides = a.shape, a.strides
    lengths: list[int] = []
    strides: list[int] = []
    axis = offset = 0
    indices, indices_axis = None, 0
    for part in parts if ellipses else (*parts, Ellipsis):
        if part is None:
            lengths.append(1)
            strides.append(0)
            continue
        if part is Ellipsis:
            end = axis + a.ndim - indexed
            lengths += old_lengths[axis:end]
            strides += old_strides[axis:end]
            axis = end
            continue
        length, stride = old_lengths[axis], old_strides[axis]
        if isinstance(part, slice):
            chosen = range(*part.indices(length))
            lengths.append(len(chosen))
            strides.append(stride * chosen.step if len(chosen) > 1 else stride)
            offset += chosen.start * stride
        elif _is_array(part):
            if indices is not None:
                raise TypeError(
                    "indexing by several arrays is not implemented; see take_along_axis"
                )
            indices, indices_axis = _index_array(part), len(lengths)
            lengths.append(length)
            strides.append(stride)
        else:
            offset += _position(part, axis, length) * stride
        axis += 1

    basic = view(a, lengths, strides, offset)
    if indices is not None and not _advanced_parts_adjoin(parts):
        return _Selection(moveaxis(basic, indices_axis, 0), indices, 0)
    return _Selection(basic, indices, indices_axis)


def _is_one_index(part: object) -> bool:
    return isinstance(part, (Array, np.ndarray)) and part.ndim == 0 and part.dtype.kind in "iu"


def _is_array(part: object) -> bool:
    return isinstance(part, (Array, np.ndarray, list, tuple, range, bool, np.bool_))


def _index_array(part: Any) -> Any:
    indices = part if isinstance(part, Array) else np.asarray(part)
    if indices.size == 0 and isinstance(part, (list, tuple, range)):
        return indices.astype(np.int32)
    if indices.dtype.kind == "b":
        raise TypeError("selection by a boolean mask is not implemented; see where")
    if indices.dtype.kind not in "iu":
        raise IndexError(f"expected an index array of integers, got {indices.dtype}")
    return indices


def _advanced_parts_adjoin(parts: tuple[Any, ...]) -> bool:
    """numpy counts integers beside an index array as arrays, and puts separated ones first."""
    places = [
        place
        for place, part in enumerate(parts)
        if not (part is None or part is Ellipsis or isinstance(part, slice))
    ]
    return places[-1] - places[0] < len(places)


def _position(part: Any, axis: int, length: int) -> int:
    try:
        index = operator.index(part)
    except TypeError:
        raise IndexError(
            "expected an integer, slice, ellipsis, None or integer array as an index, "
            f"got {type(part).__name__}"
        ) from None
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return index % length


def _field(a: Array, name: str) -> Array:
    if a.dtype.fields is None:
        raise IndexError(f"expected a structured dtype for the field {name!r}, got {a.dtype}")
    if name not in a.dtype.fields:
        raise ValueError(f"expected a field among {a.dtype.names}, got {name!r}")
    dtype, offset = a.dtype.fields[name][:2]
    inner = np.empty((), dtype)
    lengths, strides = a.shape + inner.shape, a.strides + inner.strides
    return a._view(lengths, strides, offset if a.size else 0, inner.dtype, a._writable)
