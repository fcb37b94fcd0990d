"""Triangles, diagonals and other matrices of a fixed pattern."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np

from .._core import Array
from .._planners.widths import narrow
from ._arguments import Operand, as_arrays, check_writable, manager_of
from ._conversion import asarray, manager_for
from ._copying import astype, copy, copyto
from ._creation import full, writable_diagonal, zeros
from ._functions import multiply, where
from ._joining import resize
from ._ranges import arange
from ._views import check_ndim, diagonal, reshape, view

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

__all__ = ["diag", "diagflat", "fill_diagonal", "tri", "tril", "triu", "vander"]


def _on_or_below(manager: Manager, rows: int, columns: int, k: int) -> Array:
    """The mask of a lower triangle, which fuses into whatever uses it."""
    k = max(-rows, min(k, columns))
    return arange(k, k + rows, device=manager)[:, None] >= arange(columns, device=manager)


def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
    like: object = None,
) -> Array:
    """N rows of M values: ones on and below the diagonal `k`, and zeros above it."""
    rows, columns = [max(operator.index(length), 0) for length in (N, N if M is None else M)]
    mask = _on_or_below(manager_for(device, like), rows, columns, operator.index(k))
    return astype(mask, np.dtype(dtype), copy=False)


def _triangle(m: Operand, k: int, is_lower: bool) -> Array:
    (array,) = as_arrays(m)
    if array.ndim == 0:
        raise TypeError("expected an array of 1 or more dimensions, got one of 0")
    mask = _on_or_below(array.device, array.shape[-2:][0], array.shape[-1], k)
    zero = array.dtype.type(0)
    return where(mask, array, zero) if is_lower else where(mask, zero, array)


def tril(m: Operand, k: SupportsIndex = 0) -> Array:
    """A copy with zeros above the diagonal `k` of the last two axes."""
    return _triangle(m, operator.index(k), is_lower=True)


def triu(m: Operand, k: SupportsIndex = 0) -> Array:
    """A copy with zeros below the diagonal `k` of the last two axes."""
    return _triangle(m, operator.index(k) - 1, is_lower=False)


def diag(v: Operand, k: SupportsIndex = 0) -> Array:
    """A read-only view of a matrix's diagonal `k`, or a matrix with a vector on that diagonal."""
    (array,) = as_arrays(v)
    if array.ndim not in (1, 2):
        raise ValueError(f"expected an array of 1 or 2 dimensions, got {array.ndim}")
    return diagflat(array, k) if array.ndim == 1 else diagonal(array, k)


def diagflat(v: Operand, k: SupportsIndex = 0) -> Array:
    """A square matrix with the flattened `v` on the diagonal `k`, and zeros elsewhere."""
    values = reshape(v, -1)
    side = values.size + abs(operator.index(k))
    result = zeros((side, side), values.dtype, like=values)
    copyto(writable_diagonal(result, k), values)
    return result


def fill_diagonal(a: Array, val: Operand, wrap: bool = False) -> None:
    """Writes `val`, flattened and repeated, along the main diagonal of `a`.

    With `wrap`, the diagonal of a tall matrix skips a row and begins again.
    """
    check_ndim(check_writable(a, "a"), 2, "fill_diagonal")
    if a.ndim > 2 and len(set(a.shape)) > 1:
        raise ValueError(f"expected axes of one length in over 2 dimensions, got shape {a.shape}")
    values = asarray(val, a.dtype, device=manager_of(a, val))
    if not values.size:
        return
    rows, columns, step = a.shape[0], a.shape[1], sum(a.strides)
    turns = rows // (columns + 1) if wrap else 0
    turn = (columns + 1) * a.strides[0]
    whole = view(a, (turns, columns), (turn, step))
    rest = view(a, (min(rows - turns * (columns + 1), columns),), (step,), turns * turn)
    values = resize(values, whole.size + rest.size)
    copyto(whole, reshape(values[: whole.size], whole.shape))
    copyto(rest, values[whole.size :])


def vander(x: Operand, N: SupportsIndex | None = None, increasing: bool = False) -> Array:
    """The matrix whose columns are `N` powers of the vector `x`, by default the highest first."""
    (array,) = as_arrays(x)
    if array.ndim != 1:
        raise ValueError(f"expected an array of 1 dimension, got {array.ndim}")
    dtype = narrow(array.device, np.promote_types(array.dtype, np.int64), array.dtype)
    factors = full((len(array), len(array) if N is None else N), array[:, None], dtype)
    factors[:, :1] = 1
    powers = multiply.accumulate(factors, 1)
    return powers if increasing else copy(powers[:, ::-1])
