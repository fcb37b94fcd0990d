"""What each elementwise function computes, and in which type: numpy 2's rules, as Recipes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ._elementwise import Recipe
from ._program import (
    BOOL,
    FLOAT16,
    FLOAT64,
    INT32,
    INT64,
    UINT64,
    Converter,
    DType,
    Scalar,
    Term,
    Value,
    cast,
    converter,
    scalar_value,
    value_type,
    widened,
)

TypeRule: TypeAlias = Callable[[Sequence[Term]], DType]

FLOAT_FUNCTIONS = '#include "math_float.glsl"'
INTEGER_FUNCTIONS = '#include "math_integer.glsl"'


def _strong_dtypes(terms: Sequence[Term]) -> list[DType]:
    kinds = [term.dtype if isinstance(term, Value) else term.kind for term in terms]
    return [kind for kind in kinds if isinstance(kind, np.dtype)]


def _is_weak(term: Term, kind: type) -> bool:
    return isinstance(term, Scalar) and term.kind is kind


def common(terms: Sequence[Term]) -> DType:
    """NEP 50: a Python number takes the others' type, unless it is of a higher kind."""
    dtype = np.result_type(BOOL, *_strong_dtypes(terms))
    if dtype.kind != "f" and any(_is_weak(term, float) for term in terms):
        return FLOAT64
    if dtype == BOOL and any(_is_weak(term, int) for term in terms):
        return INT64
    return dtype


def numeric(terms: Sequence[Term]) -> DType:
    dtype = common(terms)
    return np.dtype(np.int8) if dtype == BOOL else dtype


def floating(terms: Sequence[Term]) -> DType:
    """The narrowest float that holds each operand."""
    dtypes = _strong_dtypes(terms)
    if len(dtypes) < len(terms):
        dtypes = [common(terms)]
    return np.result_type(*[np.promote_types(dtype, FLOAT16) for dtype in dtypes])


def quotient(terms: Sequence[Term]) -> DType:
    dtype = common(terms)
    return dtype if dtype.kind == "f" else FLOAT64


def logical(terms: Sequence[Term]) -> DType:
    return BOOL


def _compute(template: str, inputs: Sequence[Value], predicate: bool = False) -> Value:
    """`template` on inputs of one dtype, widened; T is the type, as in T(1)."""
    dtype = inputs[0].dtype
    wide = widened(dtype)
    library = FLOAT_FUNCTIONS if dtype.kind == "f" else INTEGER_FUNCTIONS
    result = Value(
        BOOL if predicate else wide,
        template.replace("T(", f"{value_type(wide)}("),
        tuple([cast(value, wide) for value in inputs]),
        definitions=(library,) if "kc_" in template else (),
    )
    return result if predicate else cast(result, dtype)


class Operation(Recipe):
    """A function with one template for each kind of dtype: `b`, `i`, `u`, `f`, or several."""

    def __init__(
        self, name: str, rule: TypeRule, predicate: bool = False, **templates: str
    ) -> None:
        self.name, self.rule, self.predicate = name, rule, predicate
        self.templates = {kind: text for kinds, text in templates.items() for kind in kinds}

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        return [self.express_in(self.rule(terms), terms)]

    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        if dtype.kind not in self.templates:
            raise TypeError(f"{self.name} is not defined for dtype {dtype}")
        inputs = [cast(term, dtype) for term in terms]
        return _compute(self.templates[dtype.kind], inputs, self.predicate)


@dataclass(frozen=True)
class Typed(Recipe):
    """An Operation with numpy's `dtype=`: the type to compute in."""

    name: str
    operation: Operation
    dtype: DType

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        if self.operation.predicate:
            if self.dtype != BOOL:
                raise TypeError(f"{self.name} gives bool, got dtype={self.dtype}")
            return self.operation.express(terms)
        for term in terms:
            check_same_kind(term, self.dtype, f"an operand of {self.name}")
        return [self.operation.express_in(self.dtype, terms)]


def check_same_kind(term: Term, dtype: DType, what: str) -> None:
    source = common([term])
    if not (np.can_cast(source, dtype, "same_kind") or (_is_weak(term, int) and dtype.kind == "u")):
        raise TypeError(f"cannot cast {what} from {source} to {dtype}")


@functools.cache
def _saturating(dtype: DType, below: bool, above: bool) -> Converter:
    """Like converter(), but an integer beyond the chosen ends of the range becomes that end."""
    least = np.iinfo(dtype).min if below else -math.inf
    greatest = np.iinfo(dtype).max if above else math.inf
    return lambda number: converter(dtype)(min(max(number, least), greatest))


@functools.cache
def _excess(dtype: DType) -> Converter:
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return lambda number: (number > greatest) - (number < least)


class Comparison(Operation):
    """Integers compare by value, even where no type holds both."""

    def __init__(self, name: str, symbol: str) -> None:
        super().__init__(
            name, common, True, iuf=f"{{0}} {symbol} {{1}}", b=f"int({{0}}) {symbol} int({{1}})"
        )
        self.symbol = symbol

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        dtype, strong = common(terms), _strong_dtypes(terms)
        for side, term in enumerate(terms):
            if isinstance(term, Scalar) and term.kind is int and strong and dtype.kind in "iu":
                beyond = scalar_value(term, INT32, _excess(dtype))
                inside = scalar_value(term, dtype, _saturating(dtype, True, True))
                return [self._compare(side, beyond, inside, terms[1 - side])]
        if dtype.kind == "f" and sorted(one.kind for one in strong) == ["i", "u"]:
            side = int(strong[1].kind == "i")
            signed = cast(terms[side], INT64)
            beyond = Value(INT32, "-int({0} < 0l)", (signed,))
            return [self._compare(side, beyond, cast(signed, UINT64), terms[1 - side])]
        return super().express(terms)

    def _compare(self, side: int, beyond: Value, inside: Value, other: Term) -> Value:
        """`beyond` is -1 or 1 where operand `side` is below or above the range of the other."""
        ordinary = self.express_in(inside.dtype, (other, inside) if side else (inside, other))
        decided = f"0 {self.symbol} {{0}}" if side else f"{{0}} {self.symbol} 0"
        return Value(BOOL, f"{{0}} != 0 ? {decided} : {{1}}", (beyond, ordinary))


@functools.cache
def _exponent(dtype: DType) -> Converter:
    def convert(number: Any) -> int | float:
        value = converter(dtype)(number)
        if value < 0:
            raise ValueError(f"expected an integer exponent of at least 0, got {value}")
        return value

    return convert


class Power(Operation):
    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        base, exponent = terms
        if dtype.kind == "i" and isinstance(exponent, Scalar):
            exponent = scalar_value(exponent, dtype, _exponent(dtype))
        return super().express_in(dtype, (base, exponent))


class NextAfter(Operation):
    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        if dtype != FLOAT16:
            return super().express_in(dtype, terms)
        # The neighbour among floats would round back to where it came from.
        bits = "uint64_t(float16BitsToUint16({0})), uint64_t(float16BitsToUint16({1})), 0x8000ul"
        step = f"uint16BitsToFloat16(uint16_t(kc_step_bits({bits})))"
        template = f"isnan(float({{0}})) ? {{0}} : isnan(float({{1}})) ? {{1}} : {step}"
        inputs = tuple([cast(term, dtype) for term in terms])
        return Value(dtype, template, inputs, definitions=(FLOAT_FUNCTIONS,))


class Where(Recipe):
    name = "where"

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        dtype = common(terms[1:])
        inputs = (cast(terms[0], BOOL), cast(terms[1], dtype), cast(terms[2], dtype))
        return [Value(dtype, "{0} ? {1} : {2}", inputs)]


@dataclass(frozen=True)
class Clip(Recipe):
    """`steps` holds maximum, minimum, both or neither, and the operands a bound for each."""

    name: str
    steps: tuple[Operation, ...]

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        dtype = common(terms)
        value = cast(terms[0], dtype)
        for step, bound in zip(self.steps, terms[1:], strict=True):
            if isinstance(bound, Scalar) and bound.kind is int and dtype.kind in "iu":
                # A bound outside the type's range, on the side where it has no effect, is allowed.
                lower = step.name == "maximum"
                bound = scalar_value(bound, dtype, _saturating(dtype, lower, not lower))
            value = step.express_in(dtype, (value, bound))
        return [value]


@dataclass(frozen=True)
class Round(Recipe):
    """numpy's method: scale by the second operand, a power of ten, round, and scale back."""

    name: str
    direction: int  # the sign of `decimals`

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        dtype = common(terms[:1])
        if dtype.kind in "iu" and self.direction >= 0:
            return [cast(terms[0], dtype)]
        if dtype == BOOL and self.direction:
            raise TypeError("round with decimals is not defined for dtype bool")
        working = FLOAT64 if dtype.kind in "iu" else floating(terms[:1])
        value = cast(terms[0], working)
        if not self.direction:
            return [_compute("kc_rint({0})", [value])]
        scale = cast(terms[1], working)
        there, back = ("{0} * {1}", "kc_divide({0}, {1})")[:: self.direction]
        value = _compute("kc_rint({0})", [_compute(there, [value, scale])])
        return [cast(_compute(back, [value, scale]), dtype)]


@dataclass(frozen=True)
class Several(Recipe):
    """One output for each of `operations`, all on the same operands."""

    name: str
    operations: tuple[Operation, ...]

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        return [operation.express(terms)[0] for operation in self.operations]
