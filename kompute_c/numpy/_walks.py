"""Plans the walks of the kernels that move data (shaders/include/walk.glsl).

Operand 0 is the target, operand 1 the source, and any further one holds indices.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ._arguments import collapse
from ._kernels import glsl_type, grid, library_kernel

if TYPE_CHECKING:
    from .._manager import Manager

# A length, then each operand's stride in bytes.
Axis: TypeAlias = tuple[int, ...]

WIDEST_UNIT = 16
GROUP_SIZE = 256
# Shaders compute offsets in 32 bits, so a walk that reaches further is done in pieces.
_MAX_REACH = 2**31 - WIDEST_UNIT
# What every device allows.
_PUSH_BYTES = 128


class Walk(NamedTuple):
    starts: tuple[int, ...]
    axes: tuple[Axis, ...]


class Launch(NamedTuple):
    """One dispatch, all but its arrays."""

    file: str
    defines: dict[str, Any]
    groups: tuple[int, int]
    constants: dict[str, Any]

    def run(self, manager: Manager, **arguments: object) -> None:
        defines, constants = self.defines, self.constants
        if defines["UNIT"] < 4:
            glsl_type(manager, np.dtype(f"u{defines['UNIT']}"))
        if defines["AXES_IN_TABLE"]:
            constants = constants | {"axes": manager.array(constants["axes"], np.int32)}
        kernel = library_kernel(manager, self.file, **defines)
        kernel(groups=self.groups, **constants, **arguments)


def in_units(
    shape: Sequence[int], itemsize: int, alignment: int, *strides: Sequence[int]
) -> tuple[int, tuple[Axis, ...]]:
    """The widest unit that a move can use, and its axes in the target's memory order.

    An element is one more axis, of bytes, so a unit may be several elements or part of one.
    `alignment` divides whatever else is added to the addresses of target and source.
    """
    byte_strides = (1, 1) + (0,) * (len(strides) - 2)
    ordered = sorted(zip(shape, *strides, strict=True), key=lambda axis: -abs(axis[1]))
    lengths, steps = collapse(*zip(*ordered, (itemsize, *byte_strides), strict=True))
    axes = list(zip(lengths, *steps, strict=True))
    run = axes.pop()[0] if axes and axes[-1][1:] == byte_strides else 1
    unit = math.gcd(WIDEST_UNIT, alignment, run, *[step for axis in axes for step in axis[1:3]])
    if run > unit or not axes:
        axes.append((run // unit, *[unit * step for step in byte_strides]))
    return unit, tuple(axes)


def pieces(axes: tuple[Axis, ...], starts: tuple[int, ...]) -> Iterator[Walk]:
    """Walks that together cover `axes`, each within a shader's reach."""
    for operand in range(1, len(starts) + 1):
        reaches = [(axis[0] - 1) * abs(axis[operand]) for axis in axes]
        if sum(reaches) > _MAX_REACH:
            longest = reaches.index(max(reaches))
            length, *steps = axes[longest]
            half = length // 2
            for skipped, part in ((0, half), (half, length - half)):
                # The stride of an axis of 1 is unused, and may itself be out of reach.
                axis = (part, *[step if part > 1 else 0 for step in steps])
                yield from pieces(
                    (*axes[:longest], axis, *axes[longest + 1 :]),
                    tuple(at + skipped * step for at, step in zip(starts, steps, strict=True)),
                )
            return
    yield Walk(starts, axes)


def walk_launch(
    file: str,
    walk: Walk,
    groups: int,
    other_push_bytes: int,
    defines: dict[str, Any],
    constants: dict[str, Any],
) -> Launch:
    """A dispatch over `walk`, for a shader whose push constants before the axes take so much."""
    words = tuple([word for axis in walk.axes for word in axis])
    layout = {
        "RANK": len(walk.axes),
        "OPERANDS": len(walk.starts),
        "AXES_IN_TABLE": int(other_push_bytes + 4 * len(words) > _PUSH_BYTES),
        "GROUP_SIZE": GROUP_SIZE,
    }
    return Launch(
        file, layout | defines, grid(groups), constants | {"starts": walk.starts, "axes": words}
    )


def unit_launch(file: str, walk: Walk, unit: int, other_push_bytes: int, **defines: Any) -> Launch:
    """A dispatch that visits every unit of `walk`."""
    count = math.prod([axis[0] for axis in walk.axes])
    # Memory is busy only with several loads in flight for each invocation.
    items = 4 if unit == WIDEST_UNIT else 8
    groups = -(-count // (items * GROUP_SIZE))
    defines |= {"UNIT": unit, "ITEMS": items}
    return walk_launch(file, walk, groups, other_push_bytes, defines, {"count": count})
