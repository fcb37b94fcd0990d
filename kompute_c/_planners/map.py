"""Elementwise loops and kernels. csrc/array/map.c works out each call's geometry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, get_args

from .. import _core
from .._codegen.access import Operand, loads, stores
from .._codegen.dtypes import DType
from .._codegen.operations import Cast, Rule
from .._codegen.parameters import Block, Walk, record_of
from .._codegen.program import Program, write_program
from .._codegen.promotion import Casting
from .._codegen.values import Kinds, terms_of
from .._manager import Manager
from .device import check_supported, traits
from .kernels import build
from .loops import Loop

CAST = _core.Ufunc(Cast(), 1, 1)

# In a request's options, above the casting rule.
_MASKED = 8
# Each pack repeats the program, so a long one, which memory does not limit, is not unrolled.
_LONG_SOURCE = 4000


class Variant(NamedTuple):
    """As kc_map_variant."""

    rank: int
    wide: bool
    width: int
    unroll: int
    packed: int


def map_loop(
    manager: Manager,
    rule: Rule,
    kinds: Kinds,
    outs: Sequence[DType | None],
    dtype: DType | None,
    options: int,
) -> Loop:
    """`kinds` describes the inputs, then the mask, and if there is one, the outs that are given."""
    masked, terms = bool(options & _MASKED), terms_of(kinds)
    count = len(terms) - 1 - masked * sum(out is not None for out in outs)
    inputs, mask, kept = terms[:count], terms[count] if masked else None, terms[count + 1 :]
    results = rule.apply(inputs, outs, dtype, get_args(Casting)[options % _MASKED], mask, kept)
    program = write_program(rule.name, results)
    evaluate = program.evaluate
    check_supported(manager, evaluate.dtypes)
    length = len(evaluate.source) + sum(len(one.code + one.preamble) for one in evaluate.snippets)
    return Loop(
        program,
        tuple(operand for operand, _ in program.arrays),
        program.outputs,
        program.numbers,
        heavy=length > _LONG_SOURCE,
        loops=evaluate.loops,
        exponents=rule.exponents(inputs, dtype),
    )


def map_kernel(manager: Manager, program: Program, variant: Sequence[int]) -> object:
    rank, wide, width, unroll, packed = Variant._make(variant)
    count = len(program.arrays)
    dtypes = [dtype for _, dtype in program.arrays] + list(program.outputs)
    operands = tuple(
        Operand(f"x{track}", dtype, track >= count, width if packed >> track & 1 else 1)
        for track, dtype in enumerate(dtypes)
    )
    block = Block(operands, record_of(program.numbers), Walk(rank, len(operands), 1, wide))
    defines = {"GROUP": traits(manager).group_size, "WIDTH": width, "UNROLL": unroll}
    parts = (
        loads(operands[:count], width),
        program.evaluate,
        stores(operands[count:], count, width),
    )
    return build(manager, "map/map.comp", program.name, block, defines, parts)
