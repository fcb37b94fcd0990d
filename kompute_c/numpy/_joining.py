"""Functions that assemble a new array from copies of others."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np

from .._codegen.promotion import Casting
from .._core import Array, deliver, output
from ._arguments import Ints, Operand, as_arrays, as_ints, normalize_axis
from ._copying import copy, copyto
from ._views import broadcast_to, expand_dims, reshape, section

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["concat", "concatenate", "hstack", "repeat", "roll", "stack", "tile", "vstack"]


def concatenate(
    arrays: Iterable[Operand],
    /,
    axis: SupportsIndex | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """The arrays one after another along `axis`; None flattens them first."""
    parts = _parts(arrays)
    if axis is None:
        parts, axis = tuple(reshape(part, -1) for part in parts), 0
    first = parts[0]
    if first.ndim == 0:
        raise ValueError("expected arrays of at least 1 dimension, got one of 0")
    along = normalize_axis(axis, first.ndim)
    before, after = first.shape[:along], first.shape[along + 1 :]
    for part in parts:
        if part.ndim != first.ndim or part.shape != (*before, part.shape[along], *after):
            raise ValueError(
                f"expected shapes that differ only along axis {along}, "
                f"got {first.shape} and {part.shape}"
            )
    if out is not None and dtype is not None:
        raise TypeError("expected either out or dtype, got both")
    if dtype is None:
        dtype = out.dtype if isinstance(out, Array) else np.result_type(*{p.dtype for p in parts})

    # Never straight into `out`, which may overlap a part and must survive a refused cast.
    result = output(first.device, (*before, sum(p.shape[along] for p in parts), *after), dtype)
    start = 0
    for part in parts:
        copyto(section(result, along, start, part.shape[along]), part, casting)
        start += part.shape[along]
    return deliver(result, out)


concat = concatenate


def _parts(arrays: Iterable[Operand]) -> tuple[Array, ...]:
    parts = tuple(arrays)
    if not parts:
        raise ValueError("expected at least one array to join, got none")
    return as_arrays(*parts)


def stack(
    arrays: Iterable[Operand],
    axis: SupportsIndex = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Arrays of one shape, side by side along a new axis."""
    parts = _parts(arrays)
    for part in parts:
        if part.shape != parts[0].shape:
            raise ValueError(f"expected arrays of one shape, got {parts[0].shape} and {part.shape}")
    expanded = [expand_dims(part, operator.index(axis)) for part in parts]
    return concatenate(expanded, axis, out, dtype=dtype, casting=casting)


def _at_least(array: Array, ndim: int) -> Array:
    return reshape(array, (1,) * (ndim - array.ndim) + array.shape)


def vstack(
    tup: Iterable[Operand], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind"
) -> Array:
    """Joins along the first axis, taking vectors as rows."""
    return concatenate([_at_least(part, 2) for part in _parts(tup)], dtype=dtype, casting=casting)


def hstack(
    tup: Iterable[Operand], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind"
) -> Array:
    """Joins along the second axis, or vectors end to end."""
    parts = [_at_least(part, 1) for part in _parts(tup)]
    return concatenate(parts, min(1, parts[0].ndim - 1), dtype=dtype, casting=casting)


def _repetitions(counts: Ints) -> tuple[int, ...]:
    numbers = as_ints(counts)
    if any(number < 0 for number in numbers):
        raise ValueError(f"expected repetitions of 0 or more, got {counts}")
    return numbers


def tile(A: Operand, reps: Ints) -> Array:
    """`A` repeated whole, `reps` times along each axis."""
    counts = _repetitions(reps)
    array = _at_least(as_arrays(A)[0], len(counts))
    pairs = list(zip((1,) * (array.ndim - len(counts)) + counts, array.shape, strict=True))
    spread = expand_dims(array, range(0, 2 * array.ndim, 2))
    repeated = broadcast_to(spread, [length for pair in pairs for length in pair])
    return reshape(repeated, [count * length for count, length in pairs], copy=True)


def repeat(a: Operand, repeats: Ints, axis: SupportsIndex | None = None) -> Array:
    """Each element `repeats` times along `axis`, by default of the flattened array."""
    counts = _repetitions(repeats)
    if len(counts) != 1:
        raise TypeError(
            "repeat with a count for each element is not implemented; "
            "use take(a, np.repeat(np.arange(len(repeats)), repeats), axis)"
        )
    (count,) = counts
    array = reshape(a, -1) if axis is None else _at_least(as_arrays(a)[0], 1)
    along = normalize_axis(0 if axis is None else axis, array.ndim)
    before, length, after = array.shape[:along], array.shape[along], array.shape[along + 1 :]
    repeated = broadcast_to(expand_dims(array, along + 1), (*before, length, count, *after))
    return reshape(repeated, (*before, length * count, *after), copy=True)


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
