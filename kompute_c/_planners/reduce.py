"""Reduction loops and kernels. csrc/array/reduce.c cuts each call into passes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._codegen.access import VECTOR_BYTES, Operand, loads, operands_of
from .._codegen.dtypes import (
    BOOL,
    FLOAT64,
    INT32,
    INT64,
    DType,
    check_features,
    complex_dtype,
    literal,
    real_dtype,
    value_type,
)
from .._codegen.monoids import Fused, Monoid, Reducer, State
from .._codegen.operations import check_mask
from .._codegen.parameters import Address, Block, Walk, record_of
from .._codegen.program import Function, Leaves, Program, float_bits, write_function, write_program
from .._codegen.promotion import is_weak
from .._codegen.values import Kinds, Scalar, Term, Value, cast, terms_of
from .._manager import Manager
from .kernels import build
from .loops import Body, Fold, Loop, may_fuse
from .widths import asked, for_device, monoid_of, narrow, with_leaves

# A request's options.
_MASKED, _HAS_INITIAL, _LONG_AXES = 1, 2, 4
_FIELDS = 6
# Elements in a vector load.
_WIDTH = 4
# What a reduction costs to compile, in additions.
_WEIGHT = 16


class ReduceProgram(NamedTuple):
    """`elements` gives each element's total, then its mask if any. Its numbers include finish's."""

    elements: Program
    fold: Fold
    finish: Function
    result: DType


def reduce_loop(
    manager: Manager,
    rule: Reducer | Fused,
    kinds: Kinds,
    outs: Sequence[DType | None],
    dtype: DType | type | None,
    options: int,
) -> Loop:
    *inputs, given_mask, initial, divisor, ddof = terms_of(kinds)
    mask: Term | None = given_mask if options & _MASKED else None
    if isinstance(rule, Fused):
        reducer, (value, *masks) = rule.reducer, with_leaves([x for x in rule[1:] if x], kinds)
        mask = masks[0] if masks else mask
    else:
        assert isinstance(inputs[0], Value)
        reducer, value = rule, inputs[0]
    if not isinstance(initial, Scalar):
        raise ValueError(f"{reducer.name} expected one number as initial, got an array")
    dtype = None if dtype is None else asked(manager, dtype, value.dtype)
    monoid, state = monoid_of(manager, reducer, value, dtype, outs[0], initial.kind), reducer.state
    results = [monoid.enter(value)]
    if mask is not None:
        check_mask(mask)
        results.append(cast(mask, BOOL))
        if reducer.needs_elements and not options & _HAS_INITIAL:
            raise ValueError(f"{reducer.name} has no identity, so with where it needs initial")
        if reducer.warning and state == State.FOLD:
            state = State.COUNTED_FOLD

    counter = INT64 if options & _LONG_AXES else INT32
    answer = Value(counter if state == State.POSITION else monoid.total, "kc_answer(state)")
    if state == State.MOMENTS and answer.dtype.kind == "c":
        answer = Value(real_dtype(answer.dtype), "{0}.x + {0}.y", (answer,))
    if options & _HAS_INITIAL:
        if is_weak(initial, complex) and monoid.dtype.kind not in "bc":
            raise TypeError(
                f"{reducer.name} in {monoid.dtype} expected a real initial, got complex"
            )
        answer = monoid.combined(monoid.enter(cast(initial, monoid.dtype)), answer)
    if reducer.warning:
        answer = _divided(manager, reducer, monoid, answer, ddof if mask else divisor, bool(mask))
    wanted = reducer.result_dtype(monoid, dtype)
    is_kept = wanted == monoid.dtype and outs[0] is not None
    result = cast(answer, wanted if is_kept else narrow(manager, wanted))
    *results, result = for_device(
        manager, [*results, result], [True] * (len(results) + 1), True
    ).values

    total_bytes = monoid.total.itemsize
    sizes = {State.FOLD: total_bytes, State.MOMENTS: 4 * total_bytes}
    state_bytes = sizes.get(state, 2 * max(total_bytes, counter.itemsize))
    defines = monoid.defines(signed_zero=False) | {
        "STATE": state.name,
        "STATE_ALIGNMENT": min(state_bytes, VECTOR_BYTES),
        "MASKED": int(mask is not None),
        "COUNTER": value_type(counter),
        "LARGEST_COUNTER": literal(math.inf, counter),
        "BEATS": "<" if reducer.operation.name == "minimum" else ">",
    }
    fold = Fold(monoid.combine(), defines, state_bytes)
    body = Body(reducer.name, [*results, result], Leaves(), fold)
    program = reduce_program(body)
    evaluate = program.elements.evaluate
    dtypes = evaluate.dtypes | fold.combine.dtypes | program.finish.dtypes
    check_features(dtypes, manager._properties["features"])
    is_step = mask is None and not isinstance(rule, Fused) and may_fuse(manager, fold.combine)
    return loop_of(program)._replace(
        body=body,
        weight=_WEIGHT * is_step,
        float_bits=float_bits([fold.combine, evaluate]),
        discards=evaluate.discards or program.finish.discards,
    )


def reduce_program(body: Body) -> ReduceProgram:
    """What it reads is added to the body's leaves."""
    assert body.fold
    *element, result = body.results
    elements = write_program(body.name, element, "kc_Element", body.leaves)
    finish = write_function("kc_finish(kc_State state)", [result], body.leaves)
    elements = elements._replace(numbers=body.leaves.parameters)
    return ReduceProgram(elements, body.fold, finish, result.dtype)


def loop_of(program: ReduceProgram) -> Loop:
    return Loop(
        program,
        tuple(operand for operand, _ in program.elements.arrays),
        (program.result,),
        program.elements.numbers,
        state_bytes=program.fold.state_bytes,
    )


def _divided(
    manager: Manager, reducer: Reducer, monoid: Monoid, answer: Value, number: Term, counted: bool
) -> Value:
    """`number` is the divisor, or if the elements were `counted`, what to take from their count."""
    # A GPU's float32 quotient may be 2.5 ULP off, and the mean of equal numbers should be exact.
    wide = narrow(manager, FLOAT64)
    divisor, name = cast(number, wide), value_type(wide)
    if counted:
        divisor = Value(wide, f"max({name}(state.count) - {{0}}, {name}(0))", (divisor,))
    if monoid.dtype.kind not in "fc":
        answer = cast(answer, monoid.dtype)
    if answer.dtype.kind == "c":
        wide = complex_dtype(wide)
    return Value(wide, reducer.finish.format("{0} / {1}"), (cast(answer, wide), divisor))


class _Variant(NamedTuple):
    """As kc_reduce_variant."""

    rank: int
    wide: bool
    from_states: int
    to_states: int
    across: int
    packed: int
    batch: int
    group: int
    inner_rank: int
    inner_packed: int
    straddles: int


def reduce_kernel(manager: Manager, program: ReduceProgram, numbers: Sequence[int]) -> object:
    variant = _Variant._make(numbers)
    elements, width = program.elements, _WIDTH if variant.packed else 1
    is_inlined = variant.inner_rank > 0
    dtypes = [dtype for _, dtype in elements.arrays]
    packed = variant.inner_packed if is_inlined else variant.packed
    inputs = operands_of(dtypes, len(dtypes), width, packed)
    pointers = (
        *([Address("x0")] if variant.from_states else inputs),
        Address("target", True) if variant.to_states else Operand("target", program.result, True),
    )
    tracks = len(pointers) + 1 + is_inlined
    walk = Walk(variant.rank, tracks, _FIELDS, bool(variant.wide), 1, variant.inner_rank)
    defines = program.fold.defines | {
        "FROM_STATES": variant.from_states,
        "TO_STATES": variant.to_states,
        "ACROSS": variant.across,
        "STRADDLES": variant.straddles,
        "WIDTH": width,
        "BATCH": variant.batch,
        "GROUP": variant.group,
    }
    parts: list[Function | str] = [program.fold.combine, '#include "reduce/states.glsl"']
    if not variant.from_states:
        parts += [loads(inputs, width, others_repeat=not is_inlined), elements.evaluate]
    if not variant.to_states:
        parts.append(program.finish)
    block = Block(pointers, record_of(elements.numbers), walk)
    return build(manager, "reduce/reduce.comp", elements.name, block, defines, parts)
