"""Matrix products with numpy's meaning."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._array import Array
from . import _functions
from ._arguments import Operand, as_arrays, deliver
from ._copying import copyto
from ._kernels import glsl_type, remember
from ._matmul_plan import Plan, plan_product
from ._matmul_problem import Layout, packed_layout, result_shape
from ._product_tiles import add_parts, parts_for
from ._views import moveaxis, reshape

if TYPE_CHECKING:
    from typing import TypeAlias

    _Call: TypeAlias = tuple[tuple[int, ...], np.dtype[Any], bool, Plan | None]

__all__ = ["dot", "matmul"]


def matmul(a: Operand, b: Operand, /, out: Array | tuple[Array] | None = None) -> Array:
    """The matrix product over the last two axes; the others broadcast, and a vector has none."""
    if not (isinstance(a, Array) and isinstance(b, Array) and a.device is b.device):
        a, b = as_arrays(a, b)
    manager = a.device
    target = _direct_target(out, a, b)
    key = ("matmul", a._layout, b._layout, None if target is None else target._layout)
    call: _Call | None = manager._library.get(key)
    if call is None:
        call = _prepare(a, b, target)
        remember(manager, key, call)
    shape, dtype, in_place, plan = call
    if plan is None:
        return deliver(manager.zeros(shape, dtype), out)

    result = target if in_place and target is not None else manager.empty(shape, dtype)
    parts = parts_for(result, plan.splits)
    a = _pack(a, plan.a, dtype) if plan.a.packed else a
    b = _pack(b, plan.b, dtype) if plan.b.packed else b
    if plan.packers is not None:
        a, b = plan.packers[0].pack(a), plan.packers[1].pack(b)
    plan.kernel(a=a, b=b, c=parts, **plan.constants)
    add_parts(result, parts)
    return deliver(result, out)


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


def _direct_target(out: object, a: Array, b: Array) -> Array | None:
    """`out`, if a kernel that reads `a` and `b` can write it."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if not isinstance(out, Array) or out.device is not a.device:
        return None
    usable = out._contiguous and out._writable and not (out._overlaps(a) or out._overlaps(b))
    return out if usable else None


def _prepare(a: Array, b: Array, target: Array | None) -> _Call:
    """(shape, dtype, whether `target` takes the result as it is, plan or None for all zeros)."""
    for operand in (a, b):
        glsl_type(a.device, operand.dtype)
    shape, dtype = result_shape(a.shape, b.shape), np.promote_types(a.dtype, b.dtype)
    if a.size == 0 or b.size == 0:
        return shape, dtype, False, None
    in_place, offset = False, 0
    if target is not None and (target.shape, target.dtype) == (shape, dtype):
        in_place = target._offset % dtype.itemsize == 0
        offset = target._offset if in_place else 0
    plan = plan_product(a.device, dtype, _layout(a, dtype), _layout(b, dtype), offset)
    return shape, dtype, in_place, plan


def _layout(array: Array, dtype: np.dtype[Any]) -> Layout:
    distances = (array._offset, *array.strides)
    if array.dtype != dtype or any(distance % dtype.itemsize for distance in distances):
        return packed_layout(array.shape, dtype.itemsize)
    return Layout(array.shape, array.strides, array._offset)


def _pack(array: Array, layout: Layout, dtype: np.dtype[Any]) -> Array:
    """A copy of `array`, cast to `dtype` and broadcast, in a packed layout."""
    manager, (*lines, length) = array.device, layout.shape
    spare = -length % (16 // dtype.itemsize)
    buffer = manager.empty((*lines, length + spare), dtype)
    copyto(buffer._view(layout.shape, layout.strides), array)
    # Only the subgroup kernel reads whole lines.
    if spare and dtype == np.float16:
        ends = buffer._view((*lines, spare), layout.strides, length * dtype.itemsize)
        copyto(ends, manager.zeros((2,), dtype)._view(()))
    return buffer
