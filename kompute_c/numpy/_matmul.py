"""Matrix products with numpy's meaning."""

from __future__ import annotations

import math

from .._core import Array, dot, matmul
from ._views import moveaxis, reshape

__all__ = ["dot", "matmul"]


def dot_with_stack(a: Array, b: Array) -> Array:
    """`dot` where it differs from `matmul`: each row of `a` meets each matrix of `b`."""
    kept = (*b.shape[:-2], b.shape[-1])
    columns = reshape(moveaxis(b, -2, 0), (b.shape[-2], math.prod(kept)))
    return reshape(matmul(a, columns), (*a.shape[:-1], *kept))
