"""Elementwise loops and kernels. csrc/array/map.c works out each call's geometry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, get_args

from .. import _core
from .._codegen.access import loads, operands_of, stores
from .._codegen.dtypes import DType, check_features
from .._codegen.operations import Cast, Rule, Traced
from .._codegen.parameters import Block, Walk, record_of
from .._codegen.program import Leaves, Program, float_bits, write_program
from .._codegen.promotion import Casting, strong_dtypes
from .._codegen.values import Kinds, Value, in_order, terms_of
from .._manager import Manager
from .device import traits
from .kernels import build
from .loops import Body, Loop, may_fuse, weight_of
from .widths import asked, for_device, with_checked_integers, with_leaves

CAST = _core.Ufunc(Cast(), 1, 1)

# In a request's options, above the casting rule.
_MASKED = 8
# Each pack repeats the program, so a long one, which memory does not limit, is not unrolled.
_LONG_SOURCE = 4000
_HEAVY_WEIGHT = 32
# So many loads are in flight without unrolling, and more would not fit the registers.
_MANY_ARRAYS = 5
# A step must leave room for others in a graph of pending results.
_HEAVIEST_STEP = 64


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
    dtype: DType | type | None,
    options: int,
) -> Loop:
    """`kinds` describes the inputs, then the mask, and if there is one, the outs that are given."""
    masked, terms = bool(options & _MASKED), terms_of(kinds)
    count = len(terms) - 1 - masked * sum(out is not None for out in outs)
    inputs, mask, kept = terms[:count], terms[count] if masked else None, terms[count + 1 :]
    dtype = None if dtype is None else asked(manager, dtype, *strong_dtypes(inputs))
    results = rule.apply(inputs, outs, dtype, get_args(Casting)[options % _MASKED], mask, kept)
    keeps = [out is not None or rule.keeps_width for out in outs]
    if isinstance(rule, Traced):
        keeps = [one or _keeps_dtype(result) for one, result in zip(keeps, results, strict=True)]
        results = with_leaves(results, kinds)
    elif not any(keeps):
        results = [with_checked_integers(manager, result, kinds) for result in results]
    results, dtypes = for_device(manager, results, keeps, rule.keeps_width)
    leaves = Leaves()
    program = write_program(rule.name, results, leaves=leaves)
    check_features(program.evaluate.dtypes, manager._properties["features"])
    weight = max(weight_of(results), 1)
    if isinstance(rule, Traced):
        weight += sum(bool(value.inputs) for value in in_order(results))
    is_step = len(results) == 1 and weight <= _HEAVIEST_STEP
    return loop_of(program, results)._replace(
        outputs=tuple(dtypes),
        exponents=rule.exponents(inputs, dtype),
        body=Body(rule.name, results, leaves),
        weight=weight if is_step and may_fuse(manager, program.evaluate) else 0,
        float_bits=float_bits([program.evaluate]),
        waits=not isinstance(rule, Traced) or rule.waits,
        is_urgent=isinstance(rule, Traced),
        discards=program.evaluate.discards,
    )


def _keeps_dtype(value: Value) -> bool:
    """Whether it updates an argument, is stored on the way to a result, or `astype` gave it."""
    # A complex part is a cast too.
    is_astype = value.role == "cast" and value.inputs[0].dtype.kind != "c"
    return value.role in ("update", "step") or is_astype


def loop_of(program: Program, results: Sequence[Value]) -> Loop:
    evaluate = program.evaluate
    length = len(evaluate.source) + sum(len(one.code + one.preamble) for one in evaluate.snippets)
    is_long = length > _LONG_SOURCE or weight_of(results) > _HEAVY_WEIGHT
    return Loop(
        program,
        tuple(operand for operand, _ in program.arrays),
        program.outputs,
        program.numbers,
        heavy=is_long or len(program.arrays) > _MANY_ARRAYS,
        loops=evaluate.loops,
    )


def map_kernel(manager: Manager, program: Program, variant: Sequence[int]) -> object:
    rank, wide, width, unroll, packed = Variant._make(variant)
    count = len(program.arrays)
    dtypes = [dtype for _, dtype in program.arrays] + list(program.outputs)
    operands = operands_of(dtypes, count, width, packed)
    block = Block(operands, record_of(program.numbers), Walk(rank, len(operands), 1, wide))
    defines = {"GROUP": traits(manager).group_size, "WIDTH": width, "UNROLL": unroll}
    parts = (
        loads(operands[:count], width),
        program.evaluate,
        stores(dict(enumerate(operands[count:], count)), width),
    )
    return build(manager, "map/map.comp", program.name, block, defines, parts)
