"""Running products."""

from __future__ import annotations

from typing import TYPE_CHECKING, SupportsIndex

from .._core import Array
from ._arguments import Operand, Out, as_arrays, normalize_axis, one_out
from ._functions import multiply
from ._joining import concatenate
from ._views import ravel

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["cumprod", "cumulative_prod"]


def cumprod(
    a: Operand,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """The running products along `axis`, or of the flattened array."""
    (array,) = as_arrays(a, beside=out)
    values = ravel(array) if axis is None or not array.ndim else array
    along = normalize_axis(0 if axis is None else axis, values.ndim)
    return multiply.accumulate(values, along, dtype, out)


def cumulative_prod(
    x: Operand,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Array:
    """The array API's `cumprod`; `include_initial` puts a one before the products."""
    (array,) = as_arrays(x, beside=one_out(out))
    if axis is None and array.ndim > 1:
        raise ValueError(f"cumulative_prod needs an axis for an array of shape {array.shape}")
    if include_initial:
        array = array if array.ndim else ravel(array)
        along = normalize_axis(0 if axis is None else axis, array.ndim)
        shape = (*array.shape[:along], 1, *array.shape[along + 1 :])
        array = concatenate([array.device.full(shape, 1, array.dtype), array], along)
    return cumprod(array, axis, dtype, one_out(out))
