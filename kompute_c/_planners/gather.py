"""The dispatch that copies with one axis chosen by an array of indices."""

from __future__ import annotations

import math

from .. import _core
from .._codegen.access import VECTOR_BYTES, Operand
from .._codegen.dtypes import BOOL, UINT32, unit, value_type
from .._codegen.parameters import Block, Walk, record
from .._core import Array
from .cost import RANDOM_ACCESS
from .device import check_supported, traits
from .kernels import kernel
from .plan import Plan, ceil_div

# In the order of gather.comp.
MODES = ("raise", "wrap", "clip")
_TRACKS = 3
# Memory reaches its speed only with several loads in flight, and narrow ones must be more.
_WIDE_UNROLL, _NARROW_UNROLL = 4, 8
# `marker` is repeated over an element whose index is out of range.
_VALUES = record(choices="u8", choice_stride="i8", marker="u4")


def plan_gather(
    plan: Plan,
    source: Array,
    indices: Array,
    target: Array,
    out_of_range: Array | None,
    axis: int,
    mode: str,
    by_lines: bool,
) -> None:
    """`indices` is aligned, and nothing is empty.

    Their axes take the place of `axis`, or if `by_lines`, they broadcast with the other axes.
    """
    manager, choice_stride = plan.manager, source.strides[axis]
    check_supported(manager, [indices.dtype])
    added, trailing = (1, 0) if by_lines else (indices.ndim, source.ndim - axis - 1)
    first = source[(*[slice(None)] * axis, 0, *[None] * added, ...)]
    views = first, indices[(..., *[None] * trailing)]
    strides = (*[_core.broadcast_to(view, target.shape).strides for view in views], target.strides)
    alignment = (source._offset | target._offset | choice_stride) % VECTOR_BYTES
    words, size, wide = _core.walk(manager, target.shape, strides, target.itemsize, alignment)
    count, moved = math.prod(words[:: 1 + _TRACKS]), unit(size)
    pointers = (
        Operand("source", moved),
        Operand("indices", indices.dtype),
        Operand("target", moved, writes=True),
        Operand("out_of_range", UINT32, writes=True),
    )
    group = traits(manager).group_size
    unroll = _WIDE_UNROLL if size == VECTOR_BYTES else _NARROW_UNROLL
    plan.dispatch(
        kernel(
            manager,
            "gather/gather.comp",
            "take",
            Block(pointers, _VALUES, Walk(len(words) // (1 + _TRACKS), _TRACKS, 1, wide)),
            GROUP=group,
            UNROLL=unroll,
            UNIT=value_type(moved),
            CHOICE=value_type(indices.dtype),
            MODE=MODES.index(mode),
        ),
        ceil_div(count, unroll * group),
        cost=indices.size * RANDOM_ACCESS,
        walk=(*words, count),
        source=0,
        indices=1,
        target=2,
        out_of_range=None if out_of_range is None else 3,
        choices=source.shape[axis],
        choice_stride=choice_stride,
        marker=0x01010101 if source.dtype == BOOL else 0xFFFFFFFF,
    )
