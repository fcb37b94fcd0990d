"""Two-dimensional convolution with PyTorch's layout and meaning."""

from __future__ import annotations

import functools
from typing import Literal, TypeAlias

import numpy as np

from .._core import Array, output, run_plan
from .._planners.device import check_supported
from .._planners.product.convolution import Geometry, plan_convolution, tiling_of
from .._planners.product.tiles import INDEX_LIMIT, part_dtype
from .._planners.widths import narrow
from .._publish import publish
from . import _reductions
from ._arguments import Ints, Operand, as_arrays, as_ints, dense
from ._copying import astype, copyto

_Shape: TypeAlias = tuple[int, ...]


def conv2d(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    stride: Ints = 1,
    padding: Ints | Literal["valid", "same"] = 0,
) -> Array:
    """Cross-correlates `x` (NCHW or CHW) with `weight` (OIHW), then adds `bias` (O).

    `stride` and `padding` are an integer or (height, width); the padding is zeros.
    """
    arrays = as_arrays(x, weight) if bias is None else as_arrays(x, weight, bias)
    x, weight = arrays[:2]
    manager = x.device
    check_supported(manager, [array.dtype for array in arrays])
    dtype = functools.reduce(np.promote_types, [array.dtype for array in arrays])
    dtype = narrow(manager, dtype, *[array.dtype for array in arrays])
    if dtype.kind == "b":
        raise TypeError("conv2d expected numbers, got dtype bool")
    _check_shapes(*[array.shape for array in arrays])
    steps = _pair(stride, "stride", 1)
    before, added = _padding(padding, weight.shape[2:], steps)
    size = _result_size(x.shape[-2:], weight.shape[2:], steps, added)

    result = output(manager, (*x.shape[:-3], weight.shape[0], *size), dtype)
    if result.size == 0:
        return result
    if x.size == 0:
        offsets = arrays[2] if bias is not None else manager.zeros(weight.shape[:1], dtype)
        copyto(result, offsets._view((offsets.size, 1, 1), (*offsets.strides, 0, 0)))
        return result

    x, weight, *biases = [dense(astype(array, dtype, copy=False)) for array in arrays]
    geometry = Geometry((1, *x.shape)[-4:], weight.shape, steps, before, size)
    splits = tiling_of(manager, dtype, geometry).splits
    parts = output(manager, (splits, *result.shape), part_dtype(dtype)) if splits > 1 else result
    run_plan(plan_convolution, (x, weight, biases[0] if biases else None, parts), (geometry,))
    return _reductions.sum(parts, 0, parts.dtype, result) if splits > 1 else result


def _check_shapes(x: _Shape, weight: _Shape, bias: _Shape | None = None) -> None:
    if len(x) not in (3, 4):
        raise ValueError(f"conv2d expected x of shape (N, C, H, W) or (C, H, W), got {x}")
    if len(weight) != 4 or 0 in weight[2:]:
        raise ValueError(f"conv2d expected weight of shape (O, I, H >= 1, W >= 1), got {weight}")
    if x[-3] != weight[1]:
        raise ValueError(f"conv2d expected x with the weight's {weight[1]} channels, got {x[-3]}")
    if bias is not None and bias != weight[:1]:
        raise ValueError(f"conv2d expected bias of shape {weight[:1]}, got {bias}")


def _pair(value: Ints, name: str, least: int) -> _Shape:
    try:
        values = as_ints(value)
    except TypeError:
        raise TypeError(f"conv2d expected one or two integers for {name}, got {value!r}") from None
    if len(values) not in (1, 2) or not all(least <= one <= INDEX_LIMIT for one in values):
        raise ValueError(
            f"conv2d expected one or two integers from {least} to {INDEX_LIMIT} for {name},"
            f" got {value!r}"
        )
    return values[0], values[-1]


def _padding(padding: Ints | str, window: _Shape, steps: _Shape) -> tuple[_Shape, _Shape]:
    """(zeros before, zeros in all) along each axis."""
    if not isinstance(padding, str):
        before = _pair(padding, "padding", 0)
        return before, (2 * before[0], 2 * before[1])
    if padding == "valid":
        return (0, 0), (0, 0)
    if padding != "same":
        raise ValueError(f'conv2d expected padding "valid", "same" or integers, got {padding!r}')
    if steps != (1, 1):
        raise ValueError(f'conv2d expected stride 1 with padding "same", got {steps}')
    added = (window[0] - 1, window[1] - 1)
    return (added[0] // 2, added[1] // 2), added


def _result_size(size: _Shape, window: _Shape, steps: _Shape, added: _Shape) -> _Shape:
    height, width = size[0] + added[0], size[1] + added[1]
    if height < window[0] or width < window[1]:
        raise ValueError(
            f"conv2d expected a padded image of at least the window's {window},"
            f" got {(height, width)}"
        )
    if max(height, width) > INDEX_LIMIT:
        raise ValueError(
            f"conv2d expected padded sides within {INDEX_LIMIT}, got {(height, width)}"
        )
    return (height - window[0]) // steps[0] + 1, (width - window[1]) // steps[1] + 1


publish("kompute_c", conv2d)
