"""Random choices and orders of given elements."""

from __future__ import annotations

import math
import operator
from collections.abc import MutableSequence
from typing import Any, SupportsIndex

import numpy as np

from ..._core import Array, deliver, output
from ..._host import host_operand, unmasked
from ..._planners.widths import narrow
from .._arguments import Ints, Operand, check_writable, is_integer, manager_of, normalize_axis
from .._copying import copy, copyto
from .._creation import arange, asarray
from .._functions import log1p
from .._gathering import take
from .._scan import cumsum
from .._searching import searchsorted
from .._selection import check_countable
from .._sorting import argsort
from .._views import swapaxes
from ._parameters import Parameter, parameter, refuse, shape_of
from ._samplers import INTEGERS, PERMUTED
from ._stream import Stream

# Up to here, sorting a whole population takes no longer than a few dispatches do.
_SMALL_POPULATION = 2**16


def _on_device(stream: Stream, x: Operand) -> Array:
    return asarray(unmasked(x), device=manager_of(x, device=stream.device))


def _order(stream: Stream, shape: Ints) -> Array:
    """A permutation of the positions in each row."""
    return argsort(stream._bits(shape))


def _take(array: Array, indices: Array, axis: int | None) -> Array:
    """The indices are in range, so there is no need to wait and check them."""
    return take(array, indices, axis, mode="clip")


def permutation(stream: Stream, x: Operand, axis: SupportsIndex) -> Array:
    if is_integer(x):
        return _order(stream, max(int(x), 0))
    array = _on_device(stream, x)
    along = normalize_axis(axis, array.ndim)
    return _take(array, _order(stream, array.shape[along]), along)


def permuted(stream: Stream, x: Operand, axis: SupportsIndex | None, out: Array | None) -> Array:
    array = _on_device(stream, x)
    if out is not None:
        manager_of(check_writable(out, "out"), array)
        if out.shape != array.shape:
            raise ValueError(f"expected out of shape {array.shape}, got {out.shape}")
        if not np.can_cast(array.dtype, out.dtype):
            raise TypeError(f"cannot safely cast {array.dtype} to out's {out.dtype}")
    if axis is None:
        if array.ndim == 0:
            raise TypeError("expected x of at least 1 dimension, got 0")
        return deliver(_take(array, _order(stream, array.size).reshape(array.shape), None), out)
    along = normalize_axis(axis, array.ndim)
    rows = swapaxes(array, along, -1)
    starts = arange(math.prod(rows.shape[:-1]), device=stream.device) * rows.shape[-1]
    indices = _order(stream, rows.shape) + starts.reshape((*rows.shape[:-1], 1))
    return deliver(_take(rows, swapaxes(indices, along, -1), None), out)


def shuffle(stream: Stream, x: Any, axis: SupportsIndex) -> None:
    if not isinstance(x, (Array, np.ndarray, MutableSequence)):
        raise TypeError(f"expected an array or a mutable sequence, got {type(x).__name__}")
    if getattr(x, "ndim", 1) == 0:
        raise TypeError("expected x of at least 1 dimension, got 0")
    if isinstance(x, Array):
        copyto(check_writable(x, "x"), permutation(stream, x, axis))
    elif isinstance(x, np.ndarray):
        along = normalize_axis(axis, x.ndim)
        x[...] = x.take(_order(stream, x.shape[along]).numpy(), along)
    elif operator.index(axis) != 0:
        raise NotImplementedError(f"only an array can be shuffled along an axis, got axis={axis}")
    else:
        for place, item in enumerate([x[i] for i in _order(stream, len(x)).tolist()]):
            x[place] = item


def choice(
    stream: Stream,
    a: Operand,
    size: Ints | None,
    replace: bool,
    p: Operand | None,
    axis: SupportsIndex,
) -> Array:
    manager_of(a, p, device=stream.device)
    source = a if isinstance(a, Array) else host_operand(a)
    if source.ndim == 0 and source.dtype.kind not in "biu":
        raise ValueError(f"expected a sequence or an integer for a, got one {source.dtype}")
    along = normalize_axis(axis, source.ndim) if source.ndim else 0
    count = source.shape[along] if source.ndim else int(source.item())
    array = _on_device(stream, source) if source.ndim else None
    shape = shape_of(size)
    wanted = math.prod(shape)
    if count <= 0 and wanted:
        raise ValueError(f"expected a population of at least 1 to choose from, got {count}")
    check_countable(stream.device, count, "a population")
    if not replace and wanted > count:
        raise ValueError(f"cannot choose {wanted} of {count} without replacement")
    chances = None if p is None else _chances(p, count)
    if wanted == 0:
        indices = output(stream.device, shape, narrow(stream.device, int))
    elif not replace:
        indices = _distinct(stream, count, wanted, chances).reshape(shape)
    elif chances is None:
        indices = stream._integers(0, count, shape, int)
    else:
        # Sums of integers are exact in any order, so an element of probability 0 has no room.
        shares = _on_device(stream, (chances * 2.0**62).astype(np.int64))
        ends = cumsum(shares, out=output(stream.device, (count,), np.int64))
        zero = np.uint64(0)
        points = stream._sample(INTEGERS, shape, zero, ends[-1, ...], zero, dtype=np.int64)
        indices = searchsorted(ends, points, side="right")
    return indices if array is None else _take(array, indices, along)


def _chances(p: Operand, count: int) -> Parameter:
    chances = parameter("p", p)
    if chances.shape != (count,):
        raise ValueError(f"expected p of shape {(count,)}, got {chances.shape}")
    dtype = p.dtype if isinstance(p, (Array, np.ndarray)) and p.dtype.kind == "f" else np.float64
    dtype = min(np.dtype(dtype), chances.dtype, key=lambda one: one.itemsize)
    # One check, since each waits for an Array. NaN fails it.
    sums_to_one = abs(chances.sum() - 1) <= math.sqrt(np.finfo(dtype).eps)
    refuse(~(sums_to_one & (chances >= 0).all()), "probabilities p >= 0 that sum to 1")
    return chances


def _distinct(stream: Stream, count: int, wanted: int, chances: Parameter | None) -> Array:
    """`wanted` different numbers below `count`, in the order in which they are drawn."""
    if chances is not None:
        refuse((chances > 0).sum() < wanted, f"at least {wanted} nonzero probabilities in p")
        # Each element arrives after an exponential time, at a rate of its probability.
        order = argsort(
            -log1p(-stream.random(count))
            / abs(chances).astype(narrow(stream.device, float), copy=False)
        )
    elif count <= max(_SMALL_POPULATION, 2 * wanted):
        order = _order(stream, count)
    else:
        places = arange(wanted, device=stream.device)
        return PERMUTED(stream._bits(()), places, count, out=places)
    # A view would keep the memory of the whole order.
    return copy(order[:wanted])
