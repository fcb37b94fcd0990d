"""Plans: the steps of a call, for operands of one layout. csrc/python/array/plan.c runs them.

A planner is a function of a Plan, the operands and the call's options. It may look at each
operand's dtype, shape and strides, and at its offset within a vector, and at nothing else.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from .._codegen.access import loads, operands_of
from .._codegen.parameters import Block, Walk, record, record_of
from .._codegen.program import Function, Program
from .._core import Array
from .kernels import Kernel

# The number of an operand, or of scratch memory after those. None is a null pointer.
Buffer: TypeAlias = int | None


class Step(NamedTuple):
    pipeline: object  # None fills its one buffer with zeros
    groups: int
    defers_submit: bool
    slots: tuple[tuple[int, bool], ...]  # each buffer, and whether it is written
    values: bytes
    numbers_at: int
    cost: float = 0
    whole: bool = False


class Inlined(NamedTuple):
    """A pending expression that a plan's kernels compute, in place of reading operand 0."""

    program: Program
    rank: int
    packed: int  # a bit for each of its arrays that has aligned vectors of up to four

    def expand(self, block: Block, width: int) -> tuple[Block, list[Function | str]]:
        """The block that such a kernel gets, and its kc_load, kc_load_pack and kc_evaluate.

        `block` has operand 0 as its first pointer, no walk, and a first value of 8 bytes.
        """
        dtypes = [dtype for _, dtype in self.program.arrays]
        leaves = operands_of(dtypes, len(dtypes), width, self.packed)
        records = record_of(self.program.numbers), block.values
        values = record(**{name: one[name] for one in records for name in one.names or ()})
        expanded = Block(
            (*leaves, *block.pointers[1:]), values, Walk(self.rank, len(leaves), 0, False)
        )
        return expanded, [loads(leaves, width), self.program.evaluate]


class Plan:
    def __init__(self, operands: Sequence[Array | None], inlined: Inlined | None) -> None:
        self.inlined = inlined
        assert operands[0] is not None
        self.manager = operands[0].device
        self.operands = len(operands)
        self.scratch_bytes: dict[str, int] = {}
        self.steps: list[Step] = []

    def scratch(self, name: str, size: int) -> int:
        """Memory that lasts for one call. The same name gives the same memory again."""
        self.scratch_bytes[name] = max(size, self.scratch_bytes.get(name, 0))
        return self.operands + list(self.scratch_bytes).index(name)

    def zeros(self, name: str, size: int) -> int:
        buffer = self.scratch(name, size)
        self.steps.append(Step(None, 0, True, ((buffer, True),), b"", -1))
        return buffer

    def dispatch(
        self,
        kernel: Kernel,
        groups: int,
        defers_submit: bool = False,
        *,
        walk: Sequence[int] = (),
        numbers_at: str | None = None,
        cost: float = 0,
        whole: bool = False,
        **arguments: Any,
    ) -> None:
        """`arguments` are Buffers and values, by their names in the kernel's block.

        A step that `defers_submit` waits to share a submit with the next. Each call's own numbers
        overwrite the values from the one named `numbers_at` on. `cost` is that of any long loops;
        see cost.py. A dispatch that would run too long is split, unless it must stay `whole`.
        """
        block = kernel.block
        slots = tuple(
            (-1 if (buffer := arguments.pop(pointer.name)) is None else buffer, pointer.writes)
            for pointer in block.pointers
        )
        place = -1 if numbers_at is None else block.offset_of(numbers_at)
        values = block.pack(walk, arguments)
        self.steps.append(
            Step(kernel.pipeline, groups, defers_submit, slots, values, place, cost, whole)
        )


def make_plan(
    planner: Callable[..., None],
    operands: Sequence[Array | None],
    options: tuple[Any, ...] | None,
    program: Program | None,
    rank: int,
    packed: int,
) -> tuple[tuple[int, ...], tuple[Step, ...]]:
    plan = Plan(operands, Inlined(program, rank, packed) if program else None)
    planner(plan, *operands, *(options or ()))
    return tuple(plan.scratch_bytes.values()), tuple(plan.steps)


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)
