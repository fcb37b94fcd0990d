"""How one Program runs on operands of one layout: the kernel, its grid and its parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arguments import broadcast_strides, collapse
from ._kernel_text import POINTER_BYTES, Variant, kernel_text, number_fields, preamble
from ._kernels import grid, library_kernel
from ._program import INT32, INT64, Program

if TYPE_CHECKING:
    from .._array import Array
    from .._manager import Manager

# The widest load that devices have. An Array's _layout tells its alignment up to this.
_VECTOR_BYTES = 16
_GROUP_SIZE = 256
# Smaller arrays cannot fill a GPU, so they get the plain kernel, which compiles fastest.
_LARGE = 1 << 18
# Packs per invocation. Memory reaches its speed only with several loads in flight.
_UNROLL = 4
# A CPU device gains nothing from that, and takes longer to compile it.
_UNROLL_ON_CPU = 1
# Each pack repeats the program, so a long one, which memory does not limit, is not unrolled.
_LONG_SOURCE = 4000
# The lines that shorter rows touch stay in the cache for the rows that follow.
_LONG_ROW = 32
# Leaves room for a grid's surplus groups to count past the end.
_MAX_32_BIT_COUNT = 1 << 30


class Plan:
    """Holds no arrays: it serves every call whose operands have the same layouts."""

    def __init__(
        self, manager: Manager, program: Program, operands: Sequence[Any], outputs: Sequence[Array]
    ) -> None:
        self.manager = manager
        self.shape = outputs[0].shape
        self.dtypes = program.outputs
        self._arrays = [(f"x{i}", array[0]) for i, array in enumerate(program.arrays)]
        self._arrays += [(f"y{i}", i - len(outputs)) for i in range(len(outputs))]
        self._scalars = [(f"s{i}", s[0], s[2]) for i, s in enumerate(program.scalars)]
        self._table: np.dtype[Any] | None = None

        header = preamble(manager, program)
        count = math.prod(self.shape)
        if count == 0:
            self._kernel = None
            return
        arrays = [operands[index] for index, _ in program.arrays] + list(outputs)
        extents, strides = _walk(self.shape, arrays)
        self._geometry = (count, *extents[1:], *[step for steps in strides for step in steps])

        reach = max(
            sum(abs(s) * n for s, n in zip(steps, extents, strict=True)) for steps in strides
        )
        index = INT32 if count <= _MAX_32_BIT_COUNT and reach < 1 << 31 else INT64
        fields = np.dtype(number_fields(program, len(extents), index))
        room = manager._properties["max_push_constants"] - POINTER_BYTES * len(arrays)
        if fields.itemsize > room:
            if room < POINTER_BYTES:
                limit = len(arrays) + room // POINTER_BYTES - 1
                raise ValueError(
                    f"one kernel takes at most {limit} arrays on this device, inputs and outputs "
                    f"together, got {len(arrays)}"
                )
            self._table = fields

        width, unroll = _tile(manager, program, arrays, extents)
        packed = [
            width > 1 and _is_packed(array, steps, width)
            for array, steps in zip(arrays, strides, strict=True)
        ]
        spilled = self._table is not None
        variant = Variant(len(extents), _GROUP_SIZE, width, unroll, tuple(packed), index, spilled)
        self._groups = grid(-(-count // (_GROUP_SIZE * width * unroll)))
        text = header + kernel_text(program, variant)
        self._kernel = library_kernel(manager, "elementwise.comp", generated=text)

    def run(self, operands: Sequence[Any]) -> None:
        """`operands` are the call's own, followed by the outputs."""
        push: dict[str, Any] = {}
        for name, index, convert in self._scalars:
            push[name] = convert(operands[index])
        if self._kernel is None:
            return
        push["geometry"] = self._geometry
        if self._table is not None:
            row = tuple([push[name] for name in self._table.names or ()])
            push = {"table": self.manager.array(np.array([row], self._table).view(np.uint8))}
        for name, index in self._arrays:
            push[name] = operands[index]
        self._kernel(push=push, groups=self._groups)


def is_crosswise(array: Array) -> bool:
    """Whether reading `array` in C order wastes most of each cache line, as for a transpose.

    A copy, which goes through tiles, and a second pass then cost far less.
    """
    if array.size < _LARGE:
        return False
    *outer, (length, step) = [
        (length, abs(step))
        for length, step in zip(array.shape, array.strides, strict=True)
        if length > 1
    ]
    return length >= _LONG_ROW and any(0 < other < step for _, other in outer)


def _walk(
    shape: tuple[int, ...], arrays: Sequence[Array]
) -> tuple[tuple[int, ...], tuple[tuple[int, ...], ...]]:
    """(extents, each array's strides) in the memory order of the last array, an output."""
    strides = [broadcast_strides(array, shape) for array in arrays]
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[-1][axis]))
    extents, steps = collapse(*[[along[axis] for axis in order] for along in (shape, *strides)])
    return (extents, steps) if extents else ((1,), ((0,),) * len(arrays))


def _tile(
    manager: Manager, program: Program, arrays: Sequence[Array], extents: tuple[int, ...]
) -> tuple[int, int]:
    """(elements in a pack, packs per invocation)"""
    if math.prod(extents) < _LARGE:
        return 1, 1
    width = min(4, _VECTOR_BYTES // max(array.itemsize for array in arrays))
    # A pack must not straddle two rows. With one row, the kernel handles the leftover elements.
    while len(extents) > 1 and extents[-1] % width:
        width //= 2
    if manager._properties["device_type"] == "cpu":
        return width, _UNROLL_ON_CPU
    return width, 1 if len(program.source) > _LONG_SOURCE else _UNROLL


def _is_packed(array: Array, strides: tuple[int, ...], width: int) -> bool:
    size = array.itemsize * width
    aligned = all(distance % size == 0 for distance in (array._offset, *strides[:-1]))
    return aligned and strides[-1] == array.itemsize
