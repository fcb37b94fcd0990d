"""Cuts a reduction over any axes into passes of shaders/reduce.comp.

A pass reduces one axis, in parts, and treats the other reduced axes as outputs. What it leaves
is dense, so the next pass sees a single axis. No invocation adds more than a few batches in a
row, which keeps sums as accurate as pairwise ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from ._arguments import collapse

GROUP = 256
# Elements in a vector load.
WIDTH = 4
# Loads that an invocation has in flight.
_BATCH = 4
# About as many invocations as the largest GPUs hold at once.
_INVOCATIONS_WANTED = 1 << 18
# Loads for one invocation: enough to pay for its set-up, and few enough for accuracy.
_FEWEST_LOADS = 8
_MOST_LOADS = 64
# An invocation makes up to this many loads if that saves a pass.
_LOADS_TO_SAVE_A_PASS = 16
# Neighbouring invocations that should read neighbouring memory.
_NEIGHBOURS_ALONG = 8
_NEIGHBOURS_ACROSS = 32
# A shorter axis shrinks the data too little to be worth a pass, if a longer one is at hand.
_SHORT_AXIS = 32
# A second pass costs as much as reading tens of megabytes, so large groups take whole columns
# where there are enough of them to fill a GPU. They have few registers for each invocation.
LARGE_GROUP = 1024
_LARGE_BATCH = 8
_LARGE_MOST_LOADS = 256
_LARGE_MOST_LOAD_BYTES = 16
_LARGE_FEWEST_GROUPS = 64


class Axis(NamedTuple):
    """`strides` has each operand's, in bytes, then the target's, then that of argmax's position."""

    size: int
    strides: tuple[int, ...]


class Operand(NamedTuple):
    """`packable` says that it may be read as vectors: they exist, and its start is aligned."""

    itemsize: int
    packable: bool


class Tiling(NamedTuple):
    """`tiles` groups cover the outputs for one part, each with `lanes` invocations an output."""

    group: int
    batch: int
    lanes: int
    part_length: int
    tiles: int


class Pass(NamedTuple):
    """One dispatch. It leaves `states` partial results, or the answer if that is 0."""

    across: bool
    # For each operand, whether it is read as vectors; all False for single elements.
    packed: tuple[bool, ...]
    tiling: Tiling
    axes: int
    fields: tuple[int, ...]
    groups: int
    states: int


def plan_passes(
    kept: Sequence[Axis],
    reduced: Sequence[Axis],
    operands: Sequence[Operand],
    state: Operand,
    large_groups: bool,
) -> Iterator[Pass]:
    """The passes that reduce the non-empty `reduced` axes, through states like `state`."""
    while True:
        kept, reduced = _merged(kept, operands), _merged(reduced, operands)
        along, *postponed = _longest_first(reduced) or [Axis(1, (0,) * (len(operands) + 2))]
        outputs = sorted([*kept, *postponed], key=lambda axis: _pace(axis, operands))
        across = bool(outputs) and _pace(outputs[0], operands) < _pace(along, operands)
        packed = _packed(along, outputs, across, operands)
        if across and not state.packable:
            packed = (False,) * len(operands)
        width = WIDTH if any(packed) else 1
        tiling = _tiling(along.size, outputs, across, width)
        if large_groups and across and not postponed and along.size > tiling.part_length:
            element_bytes = max(state.itemsize, sum(operand.itemsize for operand in operands))
            tiling = _whole_columns(along.size, outputs, width, element_bytes) or tiling
        _, _, lanes, part_length, tiles = tiling
        parts = -(-along.size // part_length)

        states = 0
        if parts > 1 or postponed:
            # The order of the states lets neighbouring invocations write neighbouring ones.
            pending = [Axis(parts, along.strides), *postponed]
            dense = _stored_densely([*kept, *pending] if across else [*pending, *kept], state)
            new_kept = dense[: len(kept)] if across else dense[len(pending) :]
            new_pending = dense[len(kept) :] if across else dense[: len(pending)]
            states = prod(axis.size for axis in dense)
            along = Axis(along.size, new_pending[0].strides)
            outputs = sorted([*new_kept, *new_pending[1:]], key=lambda axis: _pace(axis, operands))

        outputs = outputs or [Axis(1, along.strides)]
        count = prod(axis.size for axis in outputs)
        fields = [along.size, part_length, count, tiles, lanes.bit_length() - 1]
        fields += [stride for axis in (along, *outputs) for stride in axis.strides]
        fields += [axis.size for axis in outputs]
        yield Pass(across, packed, tiling, len(outputs), tuple(fields), tiles * parts, states)
        if not states:
            return
        kept = [
            Axis(old.size, (new.strides[-2], old.strides[-2], 0))
            for old, new in zip(kept, new_kept, strict=True)
        ]
        reduced = [Axis(axis.size, (axis.strides[-2], 0, 0)) for axis in new_pending]
        operands = [Operand(state.itemsize, packable=False)]


def _pace(axis: Axis, operands: Sequence[Operand]) -> int:
    """How many elements a step along `axis` moves in the operand where it moves furthest."""
    return max(abs(axis.strides[i]) // operand.itemsize for i, operand in enumerate(operands))


def _merged(axes: Sequence[Axis], operands: Sequence[Operand]) -> list[Axis]:
    """The fewest axes that cover `axes`, the fastest first."""
    axes = sorted((axis for axis in axes if axis.size > 1), key=lambda axis: -_pace(axis, operands))
    if len(axes) < 2:
        return axes
    sizes, tracks = collapse(
        tuple(axis.size for axis in axes), *zip(*(axis.strides for axis in axes), strict=True)
    )
    return [Axis(*pair) for pair in zip(sizes, zip(*tracks, strict=True), strict=True)][::-1]


def _longest_first(axes: Sequence[Axis]) -> list[Axis]:
    """Puts first the fastest axis that is not short, or else the longest."""
    return sorted(axes, key=lambda axis: -min(axis.size, _SHORT_AXIS))


def _packed(
    along: Axis, outputs: Sequence[Axis], across: bool, operands: Sequence[Operand]
) -> tuple[bool, ...]:
    """Which operands are read as vectors. The rest must then be constant along the vector."""
    inner, *others = [*outputs, along] if across else [along, *outputs]
    packed = tuple(
        operand.packable
        and inner.strides[i] == operand.itemsize
        and all(axis.strides[i] % (WIDTH * operand.itemsize) == 0 for axis in others)
        for i, operand in enumerate(operands)
    )
    fits = inner.size % WIDTH == 0 or not across
    if fits and all(vector or inner.strides[i] == 0 for i, vector in enumerate(packed)):
        return packed
    return (False,) * len(operands)


def _tiling(length: int, outputs: Sequence[Axis], across: bool, width: int) -> Tiling:
    owned, run = (width, 1) if across else (1, width)
    slots = prod(axis.size for axis in outputs) // owned
    steps = -(-length // run)
    if across:
        fewest_lanes = 1
        most_lanes = GROUP // min(_NEIGHBOURS_ACROSS, _power_of_two(outputs[0].size // owned))
    else:
        fewest_lanes = min(_NEIGHBOURS_ALONG, _power_of_two(-(-steps // _BATCH)))
        most_lanes = GROUP

    loads = _power_of_two(slots * steps // _INVOCATIONS_WANTED)
    loads = min(max(loads, _FEWEST_LOADS), _MOST_LOADS)
    lanes = min(max(_power_of_two(-(-steps // loads)), fewest_lanes), most_lanes)
    if steps <= lanes * _LOADS_TO_SAVE_A_PASS:
        loads = max(loads, _LOADS_TO_SAVE_A_PASS)
    return Tiling(GROUP, _BATCH, lanes, lanes * loads * run, -(-slots // (GROUP // lanes)))


def _whole_columns(
    length: int, outputs: Sequence[Axis], width: int, element_bytes: int
) -> Tiling | None:
    """The tiling in large groups that needs one pass, where that is the faster."""
    # Vectors are aligned, so half as many of them still read whole cache lines.
    neighbours = _NEIGHBOURS_ACROSS // (2 if width > 1 else 1)
    lanes = LARGE_GROUP // neighbours
    tiles = -(-prod(axis.size for axis in outputs) // (width * neighbours))
    suits = (
        lanes * _LARGE_BATCH <= length <= lanes * _LARGE_MOST_LOADS
        and tiles >= _LARGE_FEWEST_GROUPS
        and outputs[0].size >= width * neighbours
        and width * element_bytes <= _LARGE_MOST_LOAD_BYTES
    )
    return Tiling(LARGE_GROUP, _LARGE_BATCH, lanes, length, tiles) if suits else None


def _stored_densely(axes: Sequence[Axis], state: Operand) -> list[Axis]:
    """`axes` with the target strides of an array of states in which the first is the fastest."""
    stored, stride = [], state.itemsize
    for size, strides in axes:
        stored.append(Axis(size, (*strides[:-2], stride, strides[-1])))
        stride *= size
    return stored


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()
