"""Matrix products with numpy's meaning."""

from __future__ import annotations

import math

from .._core import Array, deliver, matmul
from . import _functions
from ._arguments import Operand, as_arrays
from ._views import moveaxis, reshape

__all__ = ["dot", "matmul"]


def dot(a: Operand, b: Operand, out: Array | None = None) -> Array:
    """Sums over the last axis of `a` and the last but one of `b`; a scalar just multiplies."""
    a, b = as_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return deliver(_functions.multiply(a, b), out)
    if a.shape[-1] != b.shape[-2:][0]:
        raise ValueError(
            f"dot expected the summed axes to match, got shapes {a.shape} and {b.shape}"
        )
    if a.ndim == 1 or b.ndim <= 2:
        return matmul(a, b, out)
    kept = (*b.shape[:-2], b.shape[-1])
    columns = reshape(moveaxis(b, -2, 0), (b.shape[-2], math.prod(kept)))
    return deliver(reshape(matmul(a, columns), (*a.shape[:-1], *kept)), out)
