"""Copies of an array with positions removed or added."""

from __future__ import annotations

from typing import Any, SupportsIndex

import numpy as np

from .._core import Array, output
from .._planners.widths import narrow
from ._arguments import Ints, Operand, as_arrays, normalize_axes, normalize_axis
from ._copying import astype
from ._creation import arange, ones
from ._nonzero import flatnonzero, positions_of
from ._scattering import as_values
from ._selection import as_indices, as_positions
from ._sorting import argsort
from ._views import moveaxis, ravel

__all__ = ["delete", "insert", "trim_zeros"]


def delete(arr: Operand, obj: Any, axis: SupportsIndex | None = None) -> Array:
    """A copy without the positions `obj` along `axis`. If `obj` is an Array, the call waits."""
    array, along = _along(arr, obj, axis)
    length, dropped = array.shape[along], obj if isinstance(obj, slice) else as_indices(obj)
    if not isinstance(dropped, slice) and dropped.dtype == bool and dropped.shape != (length,):
        raise ValueError(f"expected a mask of shape {(length,)}, got {dropped.shape}")
    kept: Any = (
        ones(length, bool, device=array.device) if isinstance(obj, Array) else np.ones(length, bool)
    )
    kept[dropped] = False
    return array[(*[slice(None)] * along, kept)]


def insert(arr: Operand, obj: Any, values: Operand, axis: SupportsIndex | None = None) -> Array:
    """A copy with `values` before positions `obj` along `axis`. An Array `obj` makes it wait."""
    array, along = _along(arr, obj, axis)
    manager, length, before = array.device, array.shape[along], [slice(None)] * along
    given = np.arange(*obj.indices(length)) if isinstance(obj, slice) else as_indices(obj)
    if given.ndim > 1 or (given.dtype == bool and not given.ndim):
        raise ValueError(f"expected an integer, a slice or a 1-D obj, got shape {given.shape}")
    indices: Any = np.flatnonzero(given) if given.dtype == bool else given
    if indices.dtype.kind not in "iu":
        raise TypeError(f"expected indices of an integer dtype, got {indices.dtype}")
    indices = as_positions(indices, manager) if isinstance(indices, Array) else indices
    for index in (int(indices.max()), int(indices.min())) if indices.size else ():
        if not -length <= index <= length:
            raise IndexError(f"index {index} is out of bounds for axis {along} with size {length}")
    new = as_values(array, values)
    places = ravel(astype(as_arrays(indices, beside=array)[0], narrow(array.device, int)))
    places += length * (places < 0)
    if places.size == 1:
        # All the values go in at the one place. A lone integer takes them by their first axis.
        new = new[(*[None] * (array.ndim - new.ndim), ...)]
        new = new if indices.ndim else moveaxis(new, 0, along)
        places = places + arange(new.shape[along], device=manager)
    else:
        places[argsort(places)] += arange(places.size, device=manager)
    shape = [n + places.size * (one == along) for one, n in enumerate(array.shape)]
    result = output(manager, tuple(shape), array.dtype)
    is_old = ones(shape[along], bool, device=manager)
    is_old[places] = False
    result[(*before, places)] = new
    result[(*before, positions_of(is_old, count=length))] = array
    return result


def trim_zeros(filt: Operand, trim: str = "fb", axis: Ints | None = None) -> Array:
    """A view without the zeros at the front ("f") and back ("b"). It waits to find them."""
    (array,) = as_arrays(filt)
    ends = trim.lower()
    if ends not in ("fb", "bf", "f", "b"):
        raise ValueError(f"expected trim to be 'f', 'b' or 'fb', got {trim!r}")
    key = [slice(None)] * array.ndim
    for along in normalize_axes(axis, array.ndim):
        used = flatnonzero(array.any(tuple(one for one in range(array.ndim) if one != along)))
        first, last = used[[0, -1]].tolist() if used.size else (0, -1)
        key[along] = slice(
            first * ("f" in ends), last + 1 if "b" in ends or not used.size else None
        )
    return array[(*key, ...)]


def _along(arr: Operand, obj: object, axis: SupportsIndex | None) -> tuple[Array, int]:
    (array,) = as_arrays(arr, beside=obj)
    return (ravel(array), 0) if axis is None else (array, normalize_axis(axis, array.ndim))
