"""pad. Each mode fills the end of an axis, and the start is the end of a reversed view."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Array, output
from .._planners.widths import narrow
from . import _reductions
from ._arguments import Operand, as_arrays, normalize_axis
from ._conversion import asarray, first_array
from ._copying import copyto
from ._functions import rint
from ._quantiles import median
from ._ranges import linspace
from ._views import broadcast_to, moveaxis

__all__ = ["pad"]


_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": _reductions.max,
    "mean": _reductions.mean,
    "median": median,
    "minimum": _reductions.min,
}
_EXTREMES = ("maximum", "minimum")
# Each mode's keyword, with its default.
_OPTIONS: dict[str, tuple[str, Any]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(["edge", "empty", "wrap"], ("", None)),
    **dict.fromkeys(["reflect", "symmetric"], ("reflect_type", "even")),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
}


def pad(
    array: Operand, pad_width: Any, mode: str | Callable[..., object] = "constant", **kwargs: Any
) -> Array:
    """`array` with `pad_width` more elements before and after it along each axis.

    Axes are padded in order, so a later axis computes the corners from an earlier one's padding.
    """
    (source,) = as_arrays(array)
    widths = _widths(pad_width, source.ndim)
    options = [] if callable(mode) else _options(mode, kwargs, source)
    shape = [n + before + after for n, (before, after) in zip(source.shape, widths, strict=True)]
    inside = [
        slice(before, before + n) for n, (before, _) in zip(source.shape, widths, strict=True)
    ]
    result = output(source.device, shape, source.dtype)
    if callable(mode):
        copyto(result, 0, "unsafe")
    copyto(result[(*inside, ...)], source)

    for axis, length in enumerate(source.shape):
        if callable(mode):
            lines = moveaxis(result, axis, -1)
            for index in np.ndindex(lines.shape[:-1]):
                mode(lines[(*index, ...)], tuple(widths[axis]), axis, kwargs)
            continue
        if not length and any(widths[axis]) and mode not in ("constant", "empty"):
            raise ValueError(f"mode {mode!r} cannot extend axis {axis}, which is empty")
        lines = moveaxis(result[(..., *inside[axis + 1 :])], axis, 0)
        before, after = widths[axis]
        for side, line in enumerate((lines[::-1][after:], lines[before:])):
            if mode != "empty" and line[length:].size:
                _extend(line, length, mode, options[axis][side])
    return result


def _pairs(values: Any, ndim: int, name: str) -> Any:
    """`values` broadcast to a (before, after) for each axis."""
    try:
        if isinstance(values, Array):
            return broadcast_to(values, (ndim, 2))
        return np.broadcast_to(values, (ndim, 2)).tolist()
    except ValueError:
        raise ValueError(
            f"expected {name} to broadcast to a pair for each of {ndim} axes, got {values}"
        ) from None


def _lengths(values: Any, ndim: int, name: str) -> Any:
    numbers = np.asarray(values)
    if numbers.dtype.kind not in "iu":
        raise TypeError(f"expected integers for {name}, got {numbers.dtype}")
    if (numbers < 0).any():
        raise ValueError(f"expected {name} of 0 or more, got {values}")
    return _pairs(numbers, ndim, name)


def _widths(pad_width: Any, ndim: int) -> Any:
    if not isinstance(pad_width, dict):
        return _lengths(pad_width, ndim, "pad_width")
    widths = [[0, 0]] * ndim
    for axis, width in pad_width.items():
        (widths[normalize_axis(axis, ndim)],) = _lengths(width, 1, "pad_width")
    return widths


def _options(mode: str, given: dict[str, Any], source: Array) -> Any:
    """The value of the mode's keyword for each side of each axis."""
    if mode not in _OPTIONS:
        raise ValueError(f"expected a function or a mode among {', '.join(_OPTIONS)}, got {mode!r}")
    name, default = _OPTIONS[mode]
    if unknown := given.keys() - {name}:
        raise ValueError(f"mode {mode!r} does not take {', '.join(sorted(unknown))}")
    value = given.get(name, default)
    if name == "reflect_type" and value not in ("even", "odd"):
        raise ValueError(f"expected reflect_type 'even' or 'odd', got {value!r}")
    if name == "stat_length" and value is not None:
        lengths = _lengths(np.rint(np.asarray(value)).astype(np.intp), source.ndim, name)
        if mode in _EXTREMES and not np.all(lengths):
            raise ValueError(f"mode {mode!r} expected a stat_length of 1 or more, got {value}")
        return lengths
    if first_array(value) is not None:
        value = asarray(value, like=source)
    return _pairs(value, source.ndim, name)


def _extend(line: Array, length: int, mode: str, option: Any) -> None:
    """Fills `line` along its first axis, from the `length` elements that it begins with."""
    known, rest = line[:length], line[length:]
    if mode == "constant":
        # As an array, a number wraps into a narrow integer type as it does in numpy's pad.
        rest[...] = np.asarray(option) if isinstance(option, int) else option
    elif mode == "edge" or (length == 1 and mode in ("reflect", "symmetric", "wrap")):
        rest[...] = known[-1:]
    elif mode == "linear_ramp":
        dtype = narrow(line.device, line.dtype, line.dtype)
        rest[::-1] = linspace(option, known[-1], len(rest), endpoint=False, dtype=dtype)
    elif mode in _STATISTICS:
        nearest = known if option is None else known[max(length - option, 0) :]
        # With an out, no device narrows an extreme.
        out = output(line.device, line.shape[1:], line.dtype) if mode in _EXTREMES else None
        value = _STATISTICS[mode](nearest, 0, out=out)
        rest[...] = rint(value) if line.dtype.kind in "iu" and value.dtype.kind == "f" else value
    else:
        _repeat(line, length, mode, is_odd=option == "odd")


def _repeat(line: Array, length: int, mode: str, is_odd: bool) -> None:
    """Each round continues all that is filled so far, so the rounds are few."""
    while length < len(line):
        known = line[:length]
        source = known if mode == "wrap" else known[::-1][int(mode == "reflect") :]
        count = min(len(source), len(line) - length)
        line[length : length + count] = (
            2 * known[-1:] - source[:count] if is_odd else source[:count]
        )
        length += count
