"""Functions that make arrays of indices."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._core import Array
from .._manager import Manager
from ._arguments import Ints, Operand, as_arrays, as_ints, is_found
from ._creation import arange, ones
from ._nonzero import coordinates_of, nonzero, positions_of
from ._selection import as_positions, check_countable, check_mode

__all__ = [
    "diag_indices",
    "diag_indices_from",
    "mask_indices",
    "ndenumerate",
    "ravel_multi_index",
    "tril_indices",
    "tril_indices_from",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]


def ravel_multi_index(
    multi_index: Any, dims: Ints, mode: str | Sequence[str] = "raise", order: str = "C"
) -> Array:
    """The flat positions of these coordinates. With `mode="raise"` it waits to check them."""
    lengths, coordinates = as_ints(dims), as_arrays(*multi_index)
    modes = [mode] * len(lengths) if isinstance(mode, str) else mode
    if not len(coordinates) == len(modes) == len(lengths):
        raise ValueError(f"expected coordinates and a mode for each of {len(lengths)} dimensions")
    if 0 in lengths and all(one.size for one in coordinates):
        raise ValueError(f"an array of shape {lengths} has no flat positions")
    flat: Any = 0
    for given, length, how in list(zip(coordinates, lengths, modes, strict=True))[:: _step(order)]:
        along = _as_positions(given, lengths, length * (check_mode(how) == "wrap"))
        if how == "raise":
            _check_within(along, length)
        elif how == "clip":
            along = along.clip(0, length - 1)
        flat = flat * length + along
    return as_arrays(flat)[0]


def unravel_index(indices: Operand, shape: Ints, order: str = "C") -> tuple[Array, ...]:
    """The coordinates of these flat positions. It waits to check them."""
    lengths, step = as_ints(shape), _step(order)
    flat = _as_positions(as_arrays(indices)[0], lengths)
    _check_within(flat, math.prod(lengths))
    if len(lengths) == 1:
        return (flat.copy(),)
    return coordinates_of(flat, lengths[::step])[::step] if lengths else ()


def _step(order: str) -> int:
    if order not in ("C", "F"):
        raise ValueError(f"expected the order 'C' or 'F', got {order!r}")
    return 1 if order == "C" else -1


def _as_positions(indices: Array, shape: Sequence[int], period: int = 0) -> Array:
    if indices.dtype.kind not in "biu":
        raise TypeError(f"expected indices of an integer dtype, got {indices.dtype}")
    # The extreme must be out of range too.
    what = f"positions of the shape {shape}, and the one after them,"
    check_countable(indices.device, math.prod(shape) + 1, what)
    positions: Array = as_positions(indices, indices.device, period)
    return positions


def _check_within(indices: Array, length: int) -> None:
    if is_found((indices < 0) | (indices >= length)):
        least, greatest = int(indices.min()), int(indices.max())
        raise ValueError(f"index {least if least < 0 else greatest} is not in range({length})")


def diag_indices(n: int, ndim: int = 2, *, device: Manager | None = None) -> tuple[Array, ...]:
    """The key that selects the main diagonal."""
    return (arange(n, device=device),) * ndim


def diag_indices_from(arr: Operand) -> tuple[Array, ...]:
    """`diag_indices` for the shape of `arr`."""
    (array,) = as_arrays(arr)
    if array.ndim < 2 or len(set(array.shape)) > 1:
        raise ValueError(f"expected two or more axes of one length, got shape {array.shape}")
    return diag_indices(len(array), array.ndim, device=array.device)


def mask_indices(
    n: int, mask_func: Callable[[Array, Any], Operand], k: Any = 0, *, device: Manager | None = None
) -> tuple[Array, ...]:
    """The positions that `mask_func`, such as `triu`, keeps of a square. It waits for the count."""
    return nonzero(mask_func(ones((n, n), np.int64, device=device), k))


def ndenumerate(arr: Operand) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each element with its indices, in C order."""
    (array,) = as_arrays(arr)
    return ((index, array[index]) for index in np.ndindex(array.shape))


def _triangle(
    n: int, k: int, m: int | None, device: Manager | None, lower: bool
) -> tuple[Array, ...]:
    k = operator.index(k)
    diagonals = arange(n if m is None else m, device=device) - arange(n, device=device)[:, None]
    rows, columns = diagonals.shape
    to_the_left = int(np.clip(np.arange(rows) + k + lower, 0, columns).sum())
    mask = diagonals <= k if lower else diagonals >= k
    count = to_the_left if lower else mask.size - to_the_left
    return coordinates_of(positions_of(mask, np.dtype(np.int64), count), mask.shape)


def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: Manager | None = None
) -> tuple[Array, ...]:
    """The positions on and below diagonal `k` of an `n` by `m` matrix."""
    return _triangle(n, k, m, device, lower=True)


def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: Manager | None = None
) -> tuple[Array, ...]:
    """The positions on and above diagonal `k` of an `n` by `m` matrix."""
    return _triangle(n, k, m, device, lower=False)


def _matrix(arr: Operand) -> Array:
    (array,) = as_arrays(arr)
    if array.ndim != 2:
        raise ValueError(f"expected a 2-D array, got shape {array.shape}")
    return array


def tril_indices_from(arr: Operand, k: int = 0) -> tuple[Array, ...]:
    """`tril_indices` for the shape of `arr`."""
    matrix = _matrix(arr)
    return tril_indices(matrix.shape[0], k, matrix.shape[1], device=matrix.device)


def triu_indices_from(arr: Operand, k: int = 0) -> tuple[Array, ...]:
    """`triu_indices` for the shape of `arr`."""
    matrix = _matrix(arr)
    return triu_indices(matrix.shape[0], k, matrix.shape[1], device=matrix.device)
