"""The symmetric windows of signal processing, in float64."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from .._core import Array
from .._planners.widths import narrow
from ._arguments import manager_of
from ._creation import arange, asarray, ones
from ._functions import absolute, cos, sqrt
from ._mathematics import i0

if TYPE_CHECKING:
    from .._manager import Manager

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _window(M: float, device: Manager | None, shape: Callable[[Array], Array]) -> Array:
    """`shape` at M points from -1 to 1. Opposite points are exact negatives, so it is symmetric."""
    count = float(M)
    if count <= 1:
        return ones(int(count == 1), narrow(manager_of(device=device), float), device=device)
    return shape(arange(1 - count, count, 2, float, device=device) / (count - 1))


def bartlett(M: float, *, device: Manager | None = None) -> Array:
    """A triangle of `M` points whose ends are 0."""
    return _window(M, device, lambda x: 1 - absolute(x))


def blackman(M: float, *, device: Manager | None = None) -> Array:
    """Blackman's sum of cosines, at `M` points."""
    return _window(M, device, lambda x: 0.42 + 0.5 * cos(math.pi * x) + 0.08 * cos(math.tau * x))


def hamming(M: float, *, device: Manager | None = None) -> Array:
    """A raised cosine of `M` points whose ends are 0.08."""
    return _window(M, device, lambda x: 0.54 + 0.46 * cos(math.pi * x))


def hanning(M: float, *, device: Manager | None = None) -> Array:
    """A raised cosine of `M` points whose ends are 0."""
    return _window(M, device, lambda x: 0.5 + 0.5 * cos(math.pi * x))


def kaiser(M: float, beta: float, *, device: Manager | None = None) -> Array:
    """Kaiser's window of `M` points, which narrows as `beta` grows."""

    def shape(x: Array) -> Array:
        peak = asarray(beta, x.dtype, device=x.device)
        return i0(peak * sqrt(1 - x * x)) / i0(peak)

    return _window(M, beta.device if device is None and isinstance(beta, Array) else device, shape)
