"""Views whose elements may share memory with each other."""

from __future__ import annotations

from ..._core import Array
from .._arguments import Ints, Operand, as_arrays, as_ints, normalize_axis

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: Operand,
    shape: Ints | None = None,
    strides: Ints | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    """A view from the first element of `x`, with strides in bytes. It must stay in x's memory."""
    (array,) = as_arrays(x)
    lengths = array.shape if shape is None else as_ints(shape)
    if strides is None and (shape is None or not array._contiguous):
        strides = array.strides
    if not array.size and 0 not in lengths:
        raise ValueError(f"an empty array has no first element for a view of shape {lengths}")
    return array._view(lengths, None if strides is None else as_ints(strides), 0, None, writeable)


def sliding_window_view(
    x: Operand,
    window_shape: Ints,
    axis: Ints | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """A view of every window of `window_shape` over `axis`. The windows' own axes come last."""
    (array,) = as_arrays(x)
    window = as_ints(window_shape)
    given = range(array.ndim) if axis is None else as_ints(axis)
    axes = [normalize_axis(one, array.ndim) for one in given]
    if len(window) != len(axes):
        raise ValueError(f"expected a window length for each of {len(axes)} axes, got {window}")
    places = list(array.shape)
    for one, length in zip(axes, window, strict=True):
        if not 0 <= length <= places[one]:
            raise ValueError(f"expected a window of 0 to {places[one]} on axis {one}, got {length}")
        places[one] -= length - 1
    strides = (*array.strides, *[array.strides[one] for one in axes])
    return as_strided(array, (*places, *window), strides, writeable=writeable)
