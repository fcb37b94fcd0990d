"""The objects behind `a.flags` and `a.flat`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Array
from ._arguments import Operand, check_writable
from ._scattering import as_values, cycled, write_back
from ._views import ravel

_LETTERS = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned"}


class Flags:
    """How an Array's elements lie, and whether they may be written. Keys are as in numpy."""

    __slots__ = ("_array",)

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array._contiguous

    contiguous = c_contiguous

    @property
    def f_contiguous(self) -> bool:
        return self._array.T._contiguous

    fortran = f_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def aligned(self) -> bool:
        array = self._array
        steps = [step for step, n in zip(array.strides, array.shape, strict=True) if n > 1]
        return not any(one % array.dtype.alignment for one in (array._offset, *steps))

    @property
    def writeable(self) -> bool:
        return self._array._writable

    @writeable.setter
    def writeable(self, value: object) -> None:
        self._array._writable = bool(value)

    def _name(self, key: str) -> str:
        name = _LETTERS.get(key, key.lower())
        if not key.isupper() or not isinstance(getattr(Flags, name, None), property):
            raise KeyError(f"an Array has no flag {key!r}")
        return name

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, self._name(key)))

    def __setitem__(self, key: str, value: object) -> None:
        setattr(self, self._name(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {self[key]}\n" for key, name in _LETTERS.items())


def _compared(comparison: Callable[[Any, Any], Any]) -> Any:
    def method(self: Flat, other: Any) -> Any:
        return comparison(ravel(self.base), ravel(other.base) if isinstance(other, Flat) else other)

    return method


class Flat:
    """An iterator over an Array's elements in C order, which can also be indexed in that order."""

    __slots__ = ("base", "index")

    def __init__(self, array: Array) -> None:
        self.base, self.index = array, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Flat:
        return self

    def __next__(self) -> Array:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return ravel(self.base).__array__(dtype, copy)

    __eq__, __ne__ = _compared(operator.eq), _compared(operator.ne)
    __lt__, __le__ = _compared(operator.lt), _compared(operator.le)
    __gt__, __ge__ = _compared(operator.gt), _compared(operator.ge)

    @property
    def coords(self) -> tuple[int, ...]:
        """The indices of the next element."""
        past = (self.base.shape[0] + 1, *self.base.shape[1:]) if self.base.ndim else ()
        return tuple(map(int, np.unravel_index(self.index if past else 0, past)))

    def copy(self) -> Array:
        return self.base.flatten()

    def __getitem__(self, key: Any) -> Array:
        if isinstance(key, (int, np.integer)):
            return self.base[self._coordinates(key)]
        flat = ravel(self.base)
        chosen = flat[key]
        return chosen.copy() if chosen._overlaps(flat) else chosen

    def __setitem__(self, key: Any, value: Operand) -> None:
        """Values are repeated if they are too few."""
        if isinstance(key, (int, np.integer)):
            self.base[self._coordinates(key)] = value
            return
        flat = ravel(check_writable(self.base, "the array"))
        values = ravel(as_values(flat, value))
        if values.size > 1:
            chosen = flat[key]
            values = cycled(values, chosen.size).reshape(chosen.shape)
        if values.size:
            flat[key] = values if values.size > 1 else values.reshape(())
            write_back(self.base, flat)

    def _coordinates(self, key: int | np.integer[Any]) -> tuple[Any, ...]:
        index, size = operator.index(key), len(self)
        if not -size <= index < size:
            raise IndexError(f"index {index} is out of bounds for size {size}")
        return np.unravel_index(index % size, self.base.shape)
