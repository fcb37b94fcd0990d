"""Typed expression graphs, and the one set of rules for casts."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from .dtypes import (
    BOOL,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT32,
    UINT64,
    DType,
    accumulator,
    check_dtype,
    real_dtype,
    value_type,
    widened,
)
from .snippets import Snippet

FLOAT_MATH, INTEGER_MATH, HALF_MATH = "math/float.glsl", "math/integer.glsl", "math/half.glsl"
COMPLEX_MATH = "math/complex.glsl"


class Conversion(enum.IntEnum):
    """What becomes of an integer that its type cannot hold; see csrc/python/array/numbers.h."""

    CHECKED = 0
    CLAMP_BELOW = 1
    CLAMP_ABOVE = 2
    CLAMP = 3
    EXCESS = 4
    EXPONENT = 5


class Number(NamedTuple):
    """A host number that the extension converts on each call, and passes as a parameter."""

    operand: int
    dtype: DType
    conversion: Conversion

    @property
    def carrier(self) -> DType:
        return INT32 if self.conversion == Conversion.EXCESS else accumulator(self.dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """One node: `template` is GLSL in which {0}, {1}, ... stand for `inputs`.

    A leaf reads the array that is the call's operand number `operand`, or a `number`.
    """

    dtype: DType
    template: str = ""
    inputs: tuple[Value, ...] = ()
    operand: int | None = None
    number: Number | None = None
    includes: tuple[str, ...] = ()
    snippet: Snippet | None = None  # the node holds all of this snippet's results
    loops: bool = False  # it may take tens of turns of a loop, or more
    discards: bool = False  # it is a cast that drops an imaginary part, of which each call warns
    # For narrowing.py. "half" rounds to float16, "update" goes to a fused function's argument,
    # and "step" to a later kernel of that function.
    role: Literal["", "cast", "half", "choice", "update", "step"] = ""


class Scalar(NamedTuple):
    """A host number among a call's operands. It gets its dtype from the operation that uses it."""

    operand: int
    kind: DType | type  # Python's type for its own numbers, which are weak (NEP 50)


Term: TypeAlias = Value | Scalar
# For each operand: whether it is an array, and its dtype or Python's type.
Kinds: TypeAlias = Sequence[tuple[bool, DType | type]]


def term_of(operand: int, is_array: bool, kind: DType | type) -> Term:
    if isinstance(kind, type):
        return Scalar(operand, kind)
    check_dtype(kind)
    return Value(kind, operand=operand) if is_array else Scalar(operand, kind)


def terms_of(kinds: Kinds) -> list[Term]:
    return [term_of(operand, *kind) for operand, kind in enumerate(kinds)]


def converted(scalar: Scalar, dtype: DType, conversion: Conversion) -> Value:
    number = Number(scalar.operand, dtype, conversion)
    leaf = Value(number.carrier, number=number)
    if conversion == Conversion.EXCESS:
        return leaf
    # The extension has rounded it already.
    return _convert(leaf, dtype)


def cast(term: Term, dtype: DType) -> Value:
    """numpy's unsafe cast."""
    if isinstance(term, Scalar):
        if dtype.kind not in "bc" and is_complex(term):
            return cast(cast(term, COMPLEX128 if isinstance(term.kind, type) else term.kind), dtype)
        return converted(term, dtype, Conversion.CHECKED)
    source = term.dtype
    if source == dtype:
        return term
    if "c" in (source.kind, dtype.kind):
        return _cast_complex(term, dtype)
    if source != widened(source):
        return cast(_convert(term, widened(source)), dtype)
    if dtype == BOOL and source.kind == "f":
        # By the bits, because devices may compare subnormal numbers as zero.
        bits = "doubleBitsToUint64" if source == FLOAT64 else "floatBitsToUint"
        return Value(BOOL, f"{bits}({{0}}) << 1 != 0", (term,), role="cast")
    if dtype == FLOAT16:
        inputs = (term if source == FLOAT64 else _convert(term, FLOAT32),)
        term = Value(FLOAT32, "kc_round_to_half({0})", inputs, includes=(HALF_MATH,), role="half")
    elif source.kind == "f" and dtype == UINT64:
        # Through a signed type, negative values wrap as they do in numpy; devices would clamp.
        return Value(
            dtype, "{0} < 0.0 ? uint64_t(int64_t({0})) : uint64_t({0})", (term,), role="cast"
        )
    elif source.kind == "f" and dtype.kind in "iu" and dtype != INT64:
        term = _convert(term, INT64 if dtype == UINT32 else INT32)
    else:
        term = _convert(term, widened(dtype))
    return _convert(term, dtype)


def _cast_complex(value: Value, dtype: DType) -> Value:
    if value.dtype.kind != "c":
        return Value(
            dtype,
            f"{value_type(dtype)}({{0}}, KC_ZERO)",
            (cast(value, real_dtype(dtype)),),
            role="cast",
        )
    if dtype.kind == "c":
        return _convert(value, dtype)
    real, imag = parts_of(value)
    if dtype == BOOL:
        return Value(BOOL, "{0} || {1}", (cast(real, BOOL), cast(imag, BOOL)))
    return cast(replace(real, discards=True), dtype)


def is_complex(term: Term) -> bool:
    kind = term.dtype if isinstance(term, Value) else term.kind
    return kind is complex if isinstance(kind, type) else kind.kind == "c"


def parts_of(value: Value) -> tuple[Value, Value]:
    """The real and the imaginary part of a complex value."""
    dtype = real_dtype(value.dtype)
    return Value(dtype, "{0}.x", (value,), role="cast"), Value(
        dtype, "{0}.y", (value,), role="cast"
    )


def _convert(value: Value, dtype: DType) -> Value:
    if value.dtype == dtype:
        return value
    source, operand = value.dtype, "{0}"
    if source.kind in "biu" and dtype.kind == "f":
        # Mesa 22.3 would fold 0 * x whatever x is, once a fused integer is known to be 0.
        word = value_type(accumulator(source))
        operand = f"{word}({{0}}) | {word}(KC_ZERO)"
    converted = f"{value_type(dtype)}({operand})"
    if source == INT32 and dtype.kind in "iu" and dtype.itemsize == 8:
        # It also compares a widened integer with a constant as if it had no sign.
        converted = f"({converted} | {value_type(dtype)}(KC_ZERO))"
    return Value(dtype, converted, (value,), role="cast")


def select(condition: Term, chosen: Value, otherwise: Value) -> Value:
    return Value(
        chosen.dtype, "{0} ? {1} : {2}", (cast(condition, BOOL), chosen, otherwise), role="choice"
    )


def in_order(results: Sequence[Value]) -> list[Value]:
    """The nodes that `results` depend on, each once and after its inputs."""
    ordered: dict[Value, None] = {}
    pending = [(result, False) for result in reversed(results)]
    while pending:  # not recursive: a traced Python loop makes long chains
        value, expanded = pending.pop()
        if expanded:
            ordered[value] = None
        elif value not in ordered:
            pending.append((value, True))
            pending += [(earlier, False) for earlier in reversed(value.inputs)]
    return list(ordered)


def substituted(results: Sequence[Value], replacements: Mapping[Value, Value]) -> list[Value]:
    """Copies of `results`, with other values in place of some of their nodes."""
    new = dict(replacements)
    for value in in_order(results):
        if value not in new:
            new[value] = replace(value, inputs=tuple([new[earlier] for earlier in value.inputs]))
    return [new[result] for result in results]
