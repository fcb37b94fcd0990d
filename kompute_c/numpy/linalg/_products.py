"""Powers and chains of matrices, and the array API's products, whose conventions are stricter."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex

from numpy.linalg import LinAlgError

from ... import _core
from ..._core import Array, copy, deliver
from .. import _products, _views
from .._arguments import Operand, as_arrays, normalize_axis
from .._creation import eye
from .._matmul import dot
from ._elimination import inv
from ._operands import check_stacked

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = [
    "cross",
    "diagonal",
    "matmul",
    "matrix_power",
    "matrix_transpose",
    "multi_dot",
    "outer",
    "tensordot",
    "trace",
    "vecdot",
]


def matrix_power(a: Operand, n: SupportsIndex) -> Array:
    """Each matrix to the power `n`, by repeated squaring. A negative `n` inverts it first."""
    (square,) = as_arrays(a)
    check_stacked(square, square=True)
    try:
        exponent = operator.index(n)
    except TypeError:
        raise TypeError(f"exponent must be an integer, got {type(n).__name__}") from None
    if exponent == 0:
        identity = eye(square.shape[-1], dtype=square.dtype, device=square.device)
        return copy(_views.broadcast_to(identity, square.shape))
    if exponent == 1:
        return copy(square)
    if exponent < 0:
        square, exponent = inv(square), -exponent
    result = square
    for digit in f"{exponent:b}"[1:]:
        result = result @ result
        if digit == "1":
            result = result @ square
    return result


def multi_dot(arrays: Iterable[Operand], *, out: Array | None = None) -> Array:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors."""
    chain = as_arrays(*arrays, beside=out)
    if len(chain) < 2:
        raise ValueError(f"multi_dot expected at least two arrays, got {len(chain)}")
    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    shapes = [array.shape for array in chain]
    if any(len(s) != 2 for s in shapes[1:-1]) or not {chain[0].ndim, chain[-1].ndim} <= {1, 2}:
        raise LinAlgError(f"expected matrices, or vectors at the ends, got shapes {shapes}")
    # The sizes between neighbours. A vector's missing one is 1.
    sizes = [(1, *shapes[0])[-2], *[shape[0] for shape in shapes[1:]], (*shapes[-1], 1)[1]]
    cuts = _cheapest_cuts(tuple(sizes))

    def product(first: int, last: int) -> Array:
        if last - first == 1:
            return chain[first]
        return product(first, cuts[first, last]) @ product(cuts[first, last], last)

    return deliver(product(0, len(chain)), out)


@functools.lru_cache(maxsize=64)
def _cheapest_cuts(sizes: tuple[int, ...]) -> dict[tuple[int, int], int]:
    """For each run of the chain, where its last product should join two shorter runs."""
    costs = {(first, first + 1): 0 for first in range(len(sizes) - 1)}
    cuts = {}
    for length in range(2, len(sizes)):
        for first in range(len(sizes) - length):
            last = first + length
            costs[first, last], cuts[first, last] = min(
                (costs[first, k] + costs[k, last] + sizes[first] * sizes[k] * sizes[last], k)
                for k in range(first + 1, last)
            )
    return cuts


def cross(x1: Operand, x2: Operand, /, *, axis: SupportsIndex = -1) -> Array:
    """The cross products of the vectors along `axis`, which must have three elements."""
    a, b = as_arrays(x1, x2)
    lengths = [x.shape[normalize_axis(axis, x.ndim)] for x in (a, b)]
    if lengths != [3, 3]:
        raise ValueError(f"expected vectors of 3 elements, got {lengths[0]} and {lengths[1]}")
    return _products.cross(a, b, axis=axis)


def diagonal(x: Operand, /, *, offset: SupportsIndex = 0) -> Array:
    """A view of a diagonal of the last two axes."""
    return _views.diagonal(x, offset, -2, -1)


def trace(x: Operand, /, *, offset: SupportsIndex = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum along a diagonal of the last two axes."""
    return _products.trace(x, offset, -2, -1, dtype)


def outer(x1: Operand, x2: Operand, /) -> Array:
    """The outer product of two 1-D arrays."""
    a, b = as_arrays(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer expected 1-D arrays, got shapes {a.shape} and {b.shape}")
    return _products.outer(a, b)


def matmul(x1: Operand, x2: Operand, /) -> Array:
    """`x1 @ x2`."""
    return _core.matmul(x1, x2)


def matrix_transpose(x: Operand, /) -> Array:
    """A view with the last two axes exchanged."""
    return _views.matrix_transpose(x)


def tensordot(x1: Operand, x2: Operand, /, *, axes: Any = 2) -> Array:
    """Sums over pairs of axes: those in `axes`, or so many of `x1`'s last and `x2`'s first."""
    return _products.tensordot(x1, x2, axes)


def vecdot(x1: Operand, x2: Operand, /, *, axis: SupportsIndex = -1) -> Array:
    """The dot products of the vectors along `axis`, with `x1` conjugated."""
    return _products.vecdot(x1, x2, axis=axis)
