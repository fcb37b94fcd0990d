"""The frequencies of a spectrum's elements, and their order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core import Array
from ..._planners.widths import asked
from .._arguments import Ints, Operand, as_arrays, as_ints, is_integer, manager_of, normalize_axis
from .._copying import astype, copy
from .._functions import where
from .._joining import roll
from .._ranges import arange

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ..._manager import Manager

__all__ = ["fftfreq", "fftshift", "ifftshift", "rfftfreq"]


def fftfreq(
    n: int, d: Any = 1.0, device: Manager | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """The frequency of each element of `fft`'s result, for `n` samples that lie `d` apart."""
    n = _count(n)
    cycles = arange(n, device=manager_of(d, device=device))
    return _frequencies(where(cycles > (n - 1) // 2, cycles - n, cycles), n * d, dtype)


def rfftfreq(
    n: int, d: Any = 1.0, device: Manager | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """The frequency of each element of `rfft`'s result, for `n` samples that lie `d` apart."""
    n = _count(n)
    cycles = arange(n // 2 + 1, device=manager_of(d, device=device))
    return _frequencies(cycles, n * d, dtype)


def _count(n: Any) -> int:
    if not is_integer(n) or int(n) < 0:
        raise ValueError(f"expected an integer n that is not negative, got {n!r}")
    return int(n)


def _frequencies(cycles: Array, duration: Any, dtype: DTypeLike | None) -> Array:
    wanted = asked(cycles.device, float if dtype is None else dtype)
    if wanted.kind != "f":
        raise ValueError(f"expected a real floating dtype, got {wanted}")
    # float16 cannot count far.
    frequencies: Array = astype(cycles, np.promote_types(wanted, np.float32)) * (1.0 / duration)
    return frequencies if dtype is None else astype(frequencies, wanted, copy=False)


def fftshift(x: Operand, axes: Ints | None = None) -> Array:
    """A spectrum with the zero frequency moved to the middle of `axes`, by default of all."""
    return _shifted(x, axes, 1)


def ifftshift(x: Operand, axes: Ints | None = None) -> Array:
    """Undoes `fftshift`, from which it differs for odd lengths."""
    return _shifted(x, axes, -1)


def _shifted(x: Operand, axes: Ints | None, direction: int) -> Array:
    (array,) = as_arrays(x)
    chosen = range(array.ndim) if axes is None else as_ints(axes)
    shifts = [direction * (array.shape[normalize_axis(axis, array.ndim)] // 2) for axis in chosen]
    return roll(array, shifts, chosen) if shifts else copy(array)
