"""Convolution and correlation of vectors, as sums over a view of the longer one's windows."""

from __future__ import annotations

import functools
from typing import Literal

import numpy as np

from .._codegen.dtypes import BOOL, DType, widened
from .._codegen.formulas import step
from .._codegen.monoids import Fused, Reducer
from .._codegen.values import Value, cast
from .._core import Array, Reduction, matmul, output
from .._planners.device import check_supported
from .._planners.widths import narrow
from ._arguments import Operand, as_arrays, dense
from ._callables import new_reduction
from ._copying import astype, copyto
from ._functions import add, conjugate, multiply
from ._views import flip, ravel, section, view

__all__ = ["convolve", "correlate"]

_MODES = ("valid", "same", "full")
_Mode = Literal["valid", "same", "full", 0, 1, 2]
# Products in one call of a kernel. This bounds its time, and the memory for its partial sums.
_MOST_PRODUCTS = 1 << 32
# An edge is cut into runs, so that the masked sums, which are slower, do little of its work.
_EDGE_RUNS = 16
_SHORTEST_RUN = 512


def convolve(a: Operand, v: Operand, mode: _Mode = "full") -> Array:
    """The discrete convolution of two vectors, summed directly."""
    first, second = [ravel(one) if one.ndim == 0 else one for one in as_arrays(a, v)]
    _check_vectors(first, second)
    return _convolve(first, second, mode, leans_right=False)


def correlate(a: Operand, v: Operand, mode: _Mode = "valid") -> Array:
    """The sum of a[n + k] * conj(v[n]) over n, for each shift k."""
    first, second = as_arrays(a, v)
    _check_vectors(first, second)
    mirrored = flip(conjugate(second) if second.dtype.kind == "c" else second)
    return _convolve(first, mirrored, mode, leans_right=first.size < second.size)


def _check_vectors(a: Array, v: Array) -> None:
    for name, array in (("a", a), ("v", v)):
        if array.ndim != 1 or not array.size:
            raise ValueError(
                f"expected {name} to be a vector with elements, got shape {array.shape}"
            )


def _edges(mode: object, overhang: int, leans_right: bool) -> tuple[int, int]:
    """How many results come before and after those for which the whole kernel meets the signal."""
    if not isinstance(mode, (str, int, np.integer)):
        raise TypeError(f"expected a mode among {_MODES}, got {mode!r}")
    name = dict[object, str](enumerate(_MODES)).get(mode, mode)
    if name not in _MODES:
        raise ValueError(f"expected a mode among {_MODES}, got {mode!r}")
    if name != "same":
        return (overhang, overhang) if name == "full" else (0, 0)
    before = (overhang + (not leans_right)) // 2
    return before, overhang - before


def _convolve(first: Array, second: Array, mode: object, leans_right: bool) -> Array:
    manager = first.device
    check_supported(manager, [first.dtype, second.dtype], takes_complex=True)
    dtype = narrow(manager, np.result_type(first.dtype, second.dtype), first.dtype, second.dtype)
    longer, shorter = (first, second) if first.size >= second.size else (second, first)
    signal, taps = [dense(astype(one, dtype, copy=False)) for one in (longer, flip(shorter))]
    overhang = taps.size - 1
    before, after = _edges(mode, overhang, leans_right)
    inner = signal.size - overhang
    result = output(manager, before + inner + after, dtype)

    longest = max(_MOST_PRODUCTS // taps.size, 1)
    at_edges = min(max(taps.size // _EDGE_RUNS, _SHORTEST_RUN), longest)
    parts = ((0, before, at_edges), (before, inner, longest), (before + inner, after, at_edges))
    for first_sum, count, run in parts:
        for start in range(first_sum, first_sum + count, run):
            sums = section(result, 0, start, min(run, first_sum + count - start))
            _sum_windows(sums, signal, taps, start - before)
    return result


def _windows(vector: Array, start: int, count: int, width: int) -> Array:
    return view(vector, (count, width), vector.strides * 2, start * vector.itemsize)


def _sum_windows(sums: Array, signal: Array, taps: Array, start: int) -> None:
    """The first window begins at `start` in the signal. They may overhang one of its ends."""
    count, last = sums.size, start + sums.size - 1
    # The taps that meet the signal in every window.
    low, high = max(-start, 0), min(signal.size - last, taps.size)
    matmul(_windows(signal, start + low, count, high - low), taps[low:high], sums)
    if count == 1 or high - low == taps.size:
        return
    # The others meet it in a triangle. A mask cuts that out, since padding with zeros would turn
    # a tap that is infinite or NaN into NaN where it meets nothing.
    width = count - 1
    padded, exists = [signal.device.zeros(2 * width, dtype) for dtype in (signal.dtype, BOOL)]
    half = slice(width, None) if low else slice(width)
    copyto(padded[half], signal[:width] if low else signal[-width:])
    copyto(exists[half], True)
    others = taps[low - width : low] if low else taps[high : high + width]
    windows, mask = [_windows(one, 0, count, width) for one in (padded, exists)]
    add(sums, _masked_dot(taps.dtype)((windows, others, mask), axis=1), out=sums)


@functools.cache
def _masked_dot(dtype: DType) -> Reduction:
    factors = [cast(Value(dtype, operand=operand), widened(dtype)) for operand in (0, 1)]
    rule = Fused(Reducer("convolve", add._rule), step(multiply, *factors), Value(BOOL, operand=2))
    return new_reduction(rule, "a * axis", 3)
