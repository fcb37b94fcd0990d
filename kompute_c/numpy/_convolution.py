"""Two-dimensional convolution with PyTorch's layout and meaning."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._arguments import Ints, Operand, as_arrays, as_ints
from ._copying import copyto
from ._kernels import glsl_type, library_kernel, remember
from ._product_tiles import (
    INDEX_LIMIT,
    add_parts,
    ceil_div,
    checked_grid,
    choose_tiling,
    parts_for,
    quads_aligned,
    register_tiles,
    type_defines,
)

if TYPE_CHECKING:
    from typing import TypeAlias

    from .._array import Array
    from .._kernel import Kernel
    from .._manager import Manager

    _Shape: TypeAlias = tuple[int, ...]
    _Plan: TypeAlias = tuple[Kernel, dict[str, object], int]

__all__: list[str] = []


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
    for array in arrays:
        glsl_type(manager, array.dtype)
    dtype = functools.reduce(np.promote_types, [array.dtype for array in arrays])
    if dtype.kind == "b":
        raise TypeError("conv2d expected numbers, got dtype bool")
    _check_shapes(*[array.shape for array in arrays])
    steps = _pair(stride, "stride", 1)
    before, added = _padding(padding, weight.shape[2:], steps)
    size = _result_size(x.shape[-2:], weight.shape[2:], steps, added)

    result = manager.empty((*x.shape[:-3], weight.shape[0], *size), dtype)
    if result.size == 0:
        return result
    if x.size == 0:
        offsets = arrays[2] if bias is not None else manager.zeros(weight.shape[:1], dtype)
        copyto(result, offsets._view((offsets.size, 1, 1), (*offsets.strides, 0, 0)))
        return result

    x, weight, *biases = [_dense(array, dtype) for array in arrays]
    geometry = (x.shape, weight.shape, weight._offset % 16, steps, before, size)
    key = ("conv2d", dtype, geometry)
    plan: _Plan | None = manager._library.get(key)
    if plan is None:
        plan = _plan(manager, dtype, *geometry)
        remember(manager, key, plan)
    kernel, constants, splits = plan
    parts = parts_for(result, splits)
    kernel(image=x, weight=weight, bias=biases[0] if biases else None, result=parts, **constants)
    add_parts(result, parts)
    return result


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


def _dense(array: Array, dtype: np.dtype[Any]) -> Array:
    """`array`, or a copy: contiguous, aligned and of `dtype`."""
    if array._contiguous and array.dtype == dtype and array._offset % dtype.itemsize == 0:
        return array
    copy = array.device.empty(array.shape, dtype)
    copyto(copy, array)
    return copy


def _plan(
    manager: Manager,
    dtype: np.dtype[Any],
    x: _Shape,
    weight: _Shape,
    weight_offset: int,
    steps: _Shape,
    before: _Shape,
    size: _Shape,
) -> _Plan:
    images, channels, height, width = (1, *x)[-4:]
    filters, _, window_height, window_width = weight
    k = channels * window_height * window_width
    columns = images * size[0] * ceil_div(size[1], 4) * 4
    counts = {
        "elements in an image": channels * height * width,
        "weights in a filter": k,
        "filters": filters,
        "output pixels": columns,
    }
    for what, count in counts.items():
        if count > INDEX_LIMIT:
            raise ValueError(f"conv2d expected at most {INDEX_LIMIT} {what}, got {count}")
    tiles = register_tiles(manager, dtype)
    tile, chunk, splits, groups = choose_tiling(manager, tiles, 1, filters, columns, k)
    kernel = library_kernel(
        manager,
        "conv2d.comp",
        generated=None,
        subgroup_size=0,
        followed=splits > 1,
        KH=window_height,
        KW=window_width,
        STRIDE_X=f"{steps[1]}u",
        A_ALIGNED=quads_aligned(dtype.itemsize, weight_offset, k * dtype.itemsize),
        C_ALIGNED=int(size[1] % 4 == 0),
        **type_defines(manager, dtype, splits),
        **tile.defines(),
    )
    constants: dict[str, object] = {
        "images": images,
        "filters": filters,
        "k": k,
        "chunk": chunk,
        "splits": splits,
        "stride_y": steps[0],
        "size": (width, height),
        "result_size": size[::-1],
        "padding": before[::-1],
        "groups": checked_grid(groups),
    }
    return kernel, constants, splits
