"""Coordinate grids, and the objects that build arrays from slices."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import index_exp, s_

from .._core import Array, output
from .._host import host_operand, unmasked
from .._planners.widths import narrow
from .._publish import publish
from ._arguments import Ints, Operand, as_arrays, as_ints, manager_of
from ._conversion import asarray, first_array, manager_for
from ._copying import astype, copyto
from ._joining import concatenate
from ._nonzero import flatnonzero
from ._ranges import arange, linspace
from ._views import at_least, broadcast_arrays, moveaxis, reshape

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

__all__ = [
    "c_",
    "fromfunction",
    "index_exp",
    "indices",
    "ix_",
    "meshgrid",
    "mgrid",
    "ogrid",
    "r_",
    "s_",
]


def _open_grid(lines: Iterable[Array], places: Iterable[int] | None = None) -> tuple[Array, ...]:
    """Each of `lines` along an axis of its own, so that they broadcast into a grid."""
    lines = list(lines)
    axes = range(len(lines))
    return tuple(
        reshape(line, [line.size if axis == place else 1 for axis in axes])
        for line, place in zip(lines, axes if places is None else places, strict=False)
    )


def _dense_grid(manager: Manager, grid: tuple[Array, ...], dtype: DTypeLike) -> Array:
    result = output(manager, (len(grid), *[line.size for line in grid]), dtype)
    for place, line in enumerate(grid):
        copyto(result[place], line)
    return result


def meshgrid(
    *xi: Operand, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """Each vector's coordinate at every point of their grid. "xy" exchanges the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"expected indexing 'xy' or 'ij', got {indexing!r}")
    is_swapped = indexing == "xy" and len(xi) > 1
    grid = _open_grid(as_arrays(*xi), (1, 0, *range(2, len(xi))) if is_swapped else None)
    grid = grid if sparse else broadcast_arrays(*grid)
    return tuple(line.copy() for line in grid) if copy else grid


def indices(
    dimensions: Ints,
    dtype: DTypeLike | None = int,
    sparse: bool = False,
    *,
    device: Manager | None = None,
) -> Any:
    """The index along each axis at every point: one array, or with `sparse` a tuple of lines."""
    manager, lengths, wanted = manager_of(device=device), as_ints(dimensions), np.dtype(dtype)
    wanted = narrow(manager, wanted) if dtype is int or dtype is float else wanted
    if any(length < 0 for length in lengths):
        raise ValueError(f"expected lengths of 0 or more, got {lengths}")
    grid = _open_grid(astype(arange(n, device=manager), wanted, copy=False) for n in lengths)
    return grid if sparse else _dense_grid(manager, grid, wanted)


def fromfunction(
    function: Callable[..., Any],
    shape: Ints,
    *,
    dtype: DTypeLike | None = float,
    like: object = None,
    device: Manager | None = None,
    **kwargs: Any,
) -> Any:
    """`function`, called once with an Array of indices for each axis."""
    return function(*indices(shape, dtype, device=manager_for(device, like)), **kwargs)


def ix_(*args: Operand) -> tuple[Array, ...]:
    """An open grid of indices, which selects the cross product. A mask stands for its positions."""
    manager = manager_of(*args)
    return _open_grid(_positions(one, manager) for one in args)


def _positions(given: Operand, manager: Manager) -> Array:
    line = given if isinstance(given, Array) else host_operand(given)
    if line.ndim != 1:
        raise ValueError(f"expected indices of 1 dimension, got {line.ndim}")
    if line.dtype.kind == "b":
        return flatnonzero(line) if isinstance(line, Array) else manager.array(np.flatnonzero(line))
    return asarray(line, np.intp if not line.size and line is not given else None, device=manager)


def _slice_numbers(key: object) -> tuple[Any, Any, Any]:
    """(start, stop, step), where a complex step stands for a number of points."""
    if not isinstance(key, slice) or key.stop is None:
        raise TypeError(f"expected a slice with a stop, got {key!r}")
    numbers = 0 if key.start is None else key.start, key.stop, 1 if key.step is None else key.step
    start, stop, step = [n.numpy()[()] if isinstance(n, Array) else n for n in numbers]
    return start, stop, step


def _is_count(step: object) -> bool:
    return isinstance(step, (complex, np.complexfloating))


def _manager_of_keys(keys: tuple[Any, ...]) -> Manager:
    parts = [(key.start, key.stop, key.step) if isinstance(key, slice) else key for key in keys]
    return manager_of(first_array(parts))


class Grid:
    """Indexed by slices, it gives their grid. A step such as `5j` asks for 5 points to the stop."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        manager, slices = _manager_of_keys(keys), [_slice_numbers(one) for one in keys]
        if isinstance(key, slice) and not _is_count(slices[0][2]):
            start, stop, step = slices[0]
            return arange(start, stop, step, device=manager)
        numbers = [abs(n) if _is_count(n) else n for one in slices for n in one]
        dtype = narrow(manager, np.result_type(0, *numbers))
        grid = _open_grid(self._line(manager, dtype, *one) for one in slices)
        if isinstance(key, slice):
            return grid[0]
        return grid if self._sparse else _dense_grid(manager, grid, dtype)

    def _line(
        self, manager: Manager, dtype: np.dtype[Any], start: Any, stop: Any, step: Any
    ) -> Array:
        if _is_count(step):
            count = int(abs(step))
            step = (stop - start) / max(count - 1, 1)
        else:
            count = math.ceil((stop - start) / step)
        if count < 0 and not self._sparse:
            raise ValueError(f"a step of {step} leads away from the stop {stop}")
        line = arange(count, dtype=dtype, device=manager) * step + start
        return astype(line, dtype, copy=False)

    def __reduce__(self) -> str:
        return "ogrid" if self._sparse else "mgrid"


class Joiner:
    """Indexed by arrays, numbers and slices, it joins them.

    A first string "axis,ndmin,place" gives the axis to join along, the least number of dimensions,
    and where the axes of an item that has fewer are put. "r" and "c" give a row or a column.
    """

    def __init__(self, name: str, axis: int, ndmin: int, place: int) -> None:
        self._name, self._defaults = name, (axis, ndmin, place)

    def __getitem__(self, key: Any) -> Array:
        items = key if isinstance(key, tuple) else (key,)
        directive = ""
        if items and isinstance(items[0], str):
            directive, items = items[0], items[1:]
        if any(isinstance(item, str) for item in items):
            raise ValueError("expected a string only as the first item")
        axis, ndmin, place = self._options(directive)
        manager = _manager_of_keys(items)
        values = [self._value(item, manager) for item in items]
        # Python's numbers are weak here, as they are in arithmetic.
        dtype = np.result_type(*[v.dtype if isinstance(v, Array) else v for v in values])
        parts = [self._raised(asarray(v, dtype, device=manager), ndmin, place) for v in values]
        result = concatenate(parts, axis)
        if directive in ("r", "c") and result.ndim == 1:
            return result[None] if directive == "r" else result[:, None]
        return result

    def _options(self, directive: str) -> tuple[int, ...]:
        try:
            given = [] if directive in ("", "r", "c") else list(map(int, directive.split(",", 2)))
        except ValueError:
            raise ValueError(
                f"expected 'r', 'c' or up to three integers with commas, got {directive!r}"
            ) from None
        return (*given, *self._defaults[len(given) :])

    @staticmethod
    def _value(item: Any, manager: Manager) -> Any:
        if not isinstance(item, slice):
            is_number = isinstance(item, (int, float, complex))
            return item if is_number else asarray(unmasked(item), device=manager)
        start, stop, step = _slice_numbers(item)
        if _is_count(step):
            return linspace(start, stop, int(abs(step)), device=manager)
        return arange(start, stop, step, device=manager)

    @staticmethod
    def _raised(array: Array, ndmin: int, place: int) -> Array:
        raised, added = at_least(array, max(ndmin, 1)), ndmin - array.ndim
        if added <= 0 or not array.ndim:
            return raised
        first = place + added + 1 if place < 0 else place
        return moveaxis(raised, range(added, ndmin), range(first, first + array.ndim))

    def __reduce__(self) -> str:
        return self._name


mgrid, ogrid = Grid(sparse=False), Grid(sparse=True)
r_, c_ = Joiner("r_", 0, 1, -1), Joiner("c_", -1, 2, 0)
publish("kompute_c.numpy", mgrid, ogrid, r_, c_)
