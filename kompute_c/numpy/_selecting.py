"""Choosing elements, and storing them, by conditions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from .._core import Array, deliver
from .._host import host_operand
from ._arguments import Operand, as_arrays, check_writable, manager_of, normalize_axis
from ._copying import astype, copyto
from ._creation import zeros_like
from ._functions import where
from ._gathering import take, take_along_axis
from ._joining import stack
from ._nonzero import positions_of
from ._queries import result_type
from ._scan import cumsum
from ._scattering import as_values, cycled
from ._selection import as_indices, as_positions, check_mode
from ._views import broadcast_arrays, broadcast_to, ravel

__all__ = ["choose", "compress", "extract", "piecewise", "place", "putmask", "select"]


def compress(
    condition: Operand, a: Operand, axis: SupportsIndex | None = None, out: Array | None = None
) -> Array:
    """The positions along `axis` where the 1-D `condition` holds. It waits if that is an Array."""
    mask = condition if isinstance(condition, Array) else host_operand(condition)
    (array,) = as_arrays(a, beside=mask if out is None else out)
    if mask.ndim != 1:
        raise ValueError(f"expected a 1-D condition, got shape {mask.shape}")
    if axis is None or not array.ndim:
        array, axis = ravel(array), axis or 0
    is_short = mask.size <= array.shape[normalize_axis(axis, array.ndim)]
    positions = positions_of(mask) if isinstance(mask, Array) else np.flatnonzero(mask)
    return take(array, positions, axis, out, "clip" if is_short else "raise")


def extract(condition: Operand, arr: Operand) -> Array:
    """`compress`, of the flattened arguments."""
    return compress(*map(ravel, as_arrays(condition, arr)))


def putmask(a: Array, /, mask: Operand, values: Operand) -> None:
    """Where `mask` holds, stores the value at that flat position in `values`, which repeat."""
    chosen, given = _mask_and_values(a, mask, values)
    if given.size:
        copyto(a, broadcast_to(cycled(given, a.size), a.size).reshape(a.shape), where=chosen)


def place(arr: Array, mask: Operand, vals: Operand) -> None:
    """Stores `vals`, which repeat, one after another at the positions where `mask` holds."""
    chosen, given = _mask_and_values(arr, mask, vals)
    if given.size:
        ranks = cumsum(chosen).reshape(arr.shape) - 1
        copyto(arr, take(given, ranks, mode="wrap"), where=chosen)
    elif chosen.any():
        raise ValueError("expected values to place, got none")


def _mask_and_values(array: Array, mask: Operand, values: Operand) -> tuple[Array, Array]:
    (chosen,) = as_arrays(mask, beside=check_writable(array, "the destination"))
    if chosen.size != array.size:
        raise ValueError(f"expected a mask of {array.size} elements, got {chosen.size}")
    if isinstance(values, (Array, np.ndarray)) and not np.can_cast(values.dtype, array.dtype):
        raise TypeError(f"cannot safely cast values from {values.dtype} to {array.dtype}")
    return astype(chosen, bool, copy=False).reshape(array.shape), ravel(as_values(array, values))


def choose(a: Operand, choices: Any, out: Array | None = None, mode: str = "raise") -> Array:
    """For each element of `a`, that of the array in `choices` which it names.

    With `mode="raise"` the call waits to check `a`, except in a capture; see `take`.
    """
    options = list(choices)
    if not options:
        raise ValueError("expected at least one array to choose from")
    manager, dtype = manager_of(a, out, *options), _common_dtype(options)
    indices = as_indices(a)
    if indices.dtype.kind not in "biu":
        raise TypeError(f"expected indices of an integer dtype, got {indices.dtype}")
    beside = manager.empty(0)
    picks, *arrays = broadcast_arrays(*as_arrays(indices, *options, beside=beside))
    count, wraps = len(arrays), check_mode(mode) == "wrap"
    picks = as_positions(picks, manager, count * wraps)
    if not wraps:
        picks = picks.clip(0, count - 1) if mode == "clip" else where(picks < 0, count, picks)
    try:
        chosen = take_along_axis(stack(arrays, dtype=dtype, casting="unsafe"), picks[None], 0)
    except IndexError:
        raise ValueError(f"expected only indices from 0 to {count - 1} to choose by") from None
    return deliver(chosen[0, ...], out, "unsafe")


def select(
    condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0
) -> Array:
    """For each element, the choice of the first condition that holds, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(
            f"expected a choice for each of one or more conditions, got {len(choicelist)} for "
            f"{len(condlist)}"
        )
    manager = manager_of(*condlist, *choicelist, default)
    result = manager.full(np.shape(default), default, _common_dtype([*choicelist, default]))
    conditions = as_arrays(*condlist, beside=result)
    for condition, choice in reversed(list(zip(conditions, choicelist, strict=True))):
        if condition.dtype != bool:
            raise TypeError(f"expected conditions of dtype bool, got {condition.dtype}")
        result = where(condition, choice, result)
    return result


def piecewise(
    x: Operand,
    condlist: Any,
    funclist: Sequence[Callable[..., Operand] | Operand],
    *args: Any,
    **kw: Any,
) -> Array:
    """Each function, or constant, on the elements where its condition holds.

    One more of them is for all other elements. A function makes the call wait for a count.
    """
    (array,) = as_arrays(x)
    is_lone = np.isscalar(condlist) or getattr(condlist, "ndim", None) == 0
    if is_lone or (array.ndim and not np.ndim(condlist[0])):
        condlist = [condlist]
    masks = [astype(mask, bool, copy=False) for mask in as_arrays(*condlist, beside=array)]
    if len(funclist) == len(masks) + 1:
        masks.append(~stack(masks).any(0))
    if len(funclist) != len(masks):
        raise ValueError(f"expected {len(masks)} functions or one more, got {len(funclist)}")
    result = zeros_like(array)
    for mask, function in zip(masks, funclist, strict=True):
        if not callable(function):
            result[mask] = function
        elif (chosen := array[mask]).size:
            result[mask] = function(chosen, *args, **kw)
    return result


def _common_dtype(values: Sequence[Any]) -> np.dtype[Any]:
    """Python's numbers stay weak."""
    return result_type(*[np.asarray(v) if isinstance(v, (list, tuple)) else v for v in values])
