"""The named rules that choose a histogram's number of bins from statistics of its data."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Array
from .._host import warn_caller
from ._arguments import is_integer
from ._copying import astype
from ._quantiles import percentile
from ._tally import extremes


def _span(least: Any, greatest: Any) -> Any:
    """Floats keep their precision, which decides how a whole number of bins is rounded."""
    is_whole = is_integer(least) and is_integer(greatest)
    return int(greatest) - int(least) if is_whole else greatest - least


class _Widths:
    """Each method is a rule for the width of a bin. Zero means that the data have no spread."""

    def __init__(self, data: Array, counts: Callable[[int], Array]) -> None:
        self._data, self._size, self._counts = data, data.size, counts
        self.span = _span(*extremes(data))

    def sqrt(self) -> Any:
        return self.span / np.sqrt(self._size)

    def sturges(self) -> Any:
        return self.span / (np.log2(self._size) + 1)

    def rice(self) -> Any:
        return self.span / (2 * self._size ** (1 / 3))

    def scott(self) -> Any:
        return (24 * math.sqrt(math.pi) / self._size) ** (1 / 3) * self._data.std().numpy()

    def fd(self) -> Any:
        lower, upper = percentile(self._data, [25, 75]).numpy()
        return 2 * (upper - lower) * self._size ** (-1 / 3)

    def auto(self) -> Any:
        return min(self.sturges(), max(self.fd(), self.sqrt() / 2))

    def doane(self) -> Any:
        size, deviation = self._size, self._data.std()
        if size < 3 or not deviation > 0:
            return 0
        skewness = float((((self._data - self._data.mean()) / deviation) ** 3).mean())
        by_chance = math.sqrt(6 * (size - 2) / ((size + 1) * (size + 3)))
        return self.span / (1 + np.log2(size) + np.log2(1 + abs(skewness) / by_chance))

    def stone(self) -> Any:
        def risk(bins: int) -> float:
            shares = self._counts(bins).numpy() / self._size
            return float((2 - (self._size + 1) * (shares @ shares)) * bins)

        most = max(100, math.isqrt(self._size))
        best = min(range(1, most + 1), key=risk)
        if best == most:
            warn_caller(
                f"'stone' tries at most {most} bins, and more may be better", RuntimeWarning
            )
        return self.span / best


_NAMES = sorted(name for name in vars(_Widths) if name[0] != "_")


def estimate_bins(
    name: str, data: Array, limits: tuple[Any, ...] | None, counts: Callable[[int], Array]
) -> int:
    """`counts` gives the histogram for a number of bins."""
    if name not in _NAMES:
        raise ValueError(f"expected an estimator among {_NAMES}, got {name!r}")
    data = astype(data, np.uint8) if data.dtype.kind == "b" else data
    if limits is not None:
        limits = limits if limits[0] != limits[1] else (limits[0] - 0.5, limits[1] + 0.5)
        data = data[(data >= limits[0]) & (data <= limits[1])]
    if not data.size:
        return 1
    widths = _Widths(data, counts)
    width = getattr(widths, name)() if widths.span else 0
    if not width:
        return 1
    # Narrower bins between whole numbers would stay empty.
    width = width if data.dtype.kind == "f" else max(width, 1)
    return int(np.ceil((widths.span if limits is None else _span(*limits)) / width))
