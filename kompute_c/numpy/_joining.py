"""Functions that assemble a new array from copies of others."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._codegen.promotion import Casting
from .._core import Array, concatenate, stack
from .._host import host_operand
from ._arguments import Ints, Operand, as_arrays, as_ints, manager_of, normalize_axis
from ._copying import copy
from ._gathering import take
from ._scan import cumsum
from ._selection import as_positions
from ._tally import bincount
from ._views import at_least, atleast_3d, broadcast_to, expand_dims, reshape, section

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = [
    "append",
    "block",
    "column_stack",
    "concat",
    "concatenate",
    "dstack",
    "hstack",
    "repeat",
    "resize",
    "roll",
    "row_stack",
    "stack",
    "tile",
    "vstack",
]

concat = concatenate


def _parts(arrays: Iterable[Operand]) -> tuple[Array, ...]:
    parts = tuple(arrays)
    if not parts:
        raise ValueError("expected at least one array to join, got none")
    return as_arrays(*parts)


def vstack(
    tup: Iterable[Operand], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind"
) -> Array:
    """Joins along the first axis, taking vectors as rows."""
    return concatenate([at_least(part, 2) for part in _parts(tup)], dtype=dtype, casting=casting)


row_stack = vstack


def hstack(
    tup: Iterable[Operand], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind"
) -> Array:
    """Joins along the second axis, or vectors end to end."""
    parts = [at_least(part, 1) for part in _parts(tup)]
    return concatenate(parts, min(1, parts[0].ndim - 1), dtype=dtype, casting=casting)


def dstack(tup: Iterable[Operand]) -> Array:
    """Joins along the third axis, after `atleast_3d`."""
    return concatenate(map(atleast_3d, _parts(tup)), 2)


def column_stack(tup: Iterable[Operand]) -> Array:
    """Joins along the second axis, taking vectors as columns."""
    return concatenate([p if p.ndim > 1 else at_least(p, 2).T for p in _parts(tup)], 1)


def append(arr: Operand, values: Operand, axis: SupportsIndex | None = None) -> Array:
    """`arr` and then `values` along `axis`, by default both flattened."""
    return concatenate((arr, values), axis)


def block(arrays: Any) -> Array:
    """Joins nested lists: the innermost along the last axis, the next along the one before."""
    leaves, depth = [arrays], 0
    while any(isinstance(one, (list, tuple)) for one in leaves):
        if any(isinstance(one, tuple) for one in leaves):
            raise TypeError("expected lists to arrange the blocks, got a tuple")
        if not all(isinstance(one, list) and one for one in leaves):
            raise ValueError("expected lists that are not empty, and all nested equally deep")
        leaves, depth = [item for one in leaves for item in one], depth + 1
    parts = as_arrays(*leaves)
    ndim = max(depth, *[part.ndim for part in parts])
    dtype = np.result_type(*{part.dtype for part in parts})
    remaining = iter(parts)

    def join(nested: Any, axis: int) -> Array:
        if axis == 0:
            return at_least(next(remaining), ndim)
        return concatenate([join(one, axis + 1) for one in nested], axis, dtype=dtype)

    return join(arrays, -depth) if depth else copy(parts[0])


def _repetitions(counts: Ints) -> tuple[int, ...]:
    numbers = as_ints(counts)
    if any(number < 0 for number in numbers):
        raise ValueError(f"expected repetitions of 0 or more, got {counts}")
    return numbers


def tile(A: Operand, reps: Ints) -> Array:
    """`A` repeated whole, `reps` times along each axis."""
    counts = _repetitions(reps)
    array = at_least(as_arrays(A)[0], len(counts))
    pairs = list(zip((1,) * (array.ndim - len(counts)) + counts, array.shape, strict=True))
    spread = expand_dims(array, range(0, 2 * array.ndim, 2))
    repeated = broadcast_to(spread, [length for pair in pairs for length in pair])
    return reshape(repeated, [count * length for count, length in pairs], copy=True)


def resize(a: Operand, new_shape: Ints) -> Array:
    """A new array filled with the flattened `a` over and over, or with zeros if `a` is empty."""
    flat, lengths = reshape(a, -1), as_ints(new_shape)
    if any(length < 0 for length in lengths):
        raise ValueError(f"expected lengths of 0 or more, got {new_shape}")
    size = math.prod(lengths)
    if not flat.size or not size:
        return flat.device.zeros(lengths, flat.dtype)
    return reshape(tile(flat[:size], -(-size // flat.size))[:size], lengths)


def repeat(a: Operand, repeats: Operand, axis: SupportsIndex | None = None) -> Array:
    """Each element `repeats` times along `axis`, by default of the flattened array.

    With counts on the device, the call waits to learn the result's length.
    """
    array = a if isinstance(a, Array) else as_arrays(a, beside=repeats)[0]
    manager_of(array, repeats)
    array = reshape(array, -1) if axis is None else at_least(array, 1)
    along = normalize_axis(0 if axis is None else axis, array.ndim)
    before, length, after = array.shape[:along], array.shape[along], array.shape[along + 1 :]
    counts = repeats if isinstance(repeats, Array) else host_operand(repeats)
    if counts.size and counts.dtype.kind not in "biu":
        raise TypeError(f"expected repetitions of an integer dtype, got {counts.dtype}")
    if counts.shape not in ((), (1,), (length,)):
        raise ValueError(f"expected 1 or {length} repetitions, got shape {counts.shape}")
    if counts.size != 1:
        is_host = isinstance(counts, np.ndarray)
        whole = (
            counts.astype(np.int64, copy=False) if is_host else as_positions(counts, array.device)
        )
        return take(array, _sources(whole), along, mode="clip")
    (count,) = _repetitions(int(counts.item()))
    repeated = broadcast_to(expand_dims(array, along + 1), (*before, length, count, *after))
    return reshape(repeated, (*before, length * count, *after), copy=True)


def _sources(counts: Any) -> Operand:
    """Each position as often as its count says, worked out where the counts are."""
    if not counts.size:
        return np.empty(0, np.int64)
    _repetitions(int(counts.min()))
    if not isinstance(counts, Array):
        return np.repeat(np.arange(counts.size), counts)
    if counts.dtype == np.int32 and float(counts.sum(dtype=np.float32)) >= 2**31:
        raise ValueError("this device has no int64, so repetitions must sum to what 32 bits hold")
    # An element's source is the number of runs that have ended before it.
    return cumsum(bincount(cumsum(counts))[:-1])


def roll(a: Operand, shift: Ints, axis: Ints | None = None) -> Array:
    """The elements moved `shift` places along `axis`, those off the end coming round."""
    (array,) = as_arrays(a)
    if axis is None:
        return reshape(roll(reshape(array, -1), shift, 0), array.shape)
    result = array
    for places, one in np.broadcast(as_ints(shift), as_ints(axis)):
        along = normalize_axis(one, array.ndim)
        length = array.shape[along]
        kept = -int(places) % max(length, 1)
        ends = section(result, along, kept, length - kept), section(result, along, 0, kept)
        result = concatenate(ends, along)
    return copy(array) if result is array else result
