"""Rules: what an elementwise function computes, for operands whose types are still open."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .dtypes import (
    BOOL,
    FLOAT16,
    FLOAT64,
    INT32,
    INT64,
    UINT64,
    DType,
    check_dtype,
    complex_dtype,
    real_dtype,
    value_type,
    widened,
)
from .promotion import Casting, TypeRule, check_cast, common, floating, logical, strong_dtypes
from .snippets import Snippet
from .values import (
    COMPLEX_MATH,
    FLOAT_MATH,
    INTEGER_MATH,
    Conversion,
    Scalar,
    Term,
    Value,
    cast,
    converted,
    is_complex,
    parts_of,
    select,
)


class Rule:
    name: str
    # Its results keep their 64 bits on every device, and its operands are narrowed in silence.
    keeps_width = False

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        raise NotImplementedError

    def express_as(
        self, terms: Sequence[Term], dtype: DType | None, casting: Casting
    ) -> Sequence[Value]:
        """`express`, under a ufunc's `dtype=` and `casting=`."""
        if dtype is not None:
            raise TypeError(f"{self.name} takes no dtype, got {dtype}")
        return self.express(terms)

    def fit(self, result: Value, dtype: DType, casting: Casting) -> Value:
        """`result` as an output of `dtype` takes it."""
        if not np.can_cast(result.dtype, dtype, casting):
            raise TypeError(
                f"cannot cast the result of {self.name} from {result.dtype} to out's {dtype} "
                f"under the rule {casting!r}"
            )
        return cast(result, dtype)

    def exponents(self, terms: Sequence[Term], dtype: DType | None) -> int:
        """The operand that must hold no negative number, or -1."""
        return -1

    def apply(
        self,
        terms: Sequence[Term],
        outs: Sequence[DType | None],
        dtype: DType | None,
        casting: Casting,
        mask: Term | None = None,
        kept: Sequence[Term] = (),
    ) -> list[Value]:
        """The results of a call. Where `mask` is false, the outs keep their values, `kept`."""
        results = [
            result if out is None else self.fit(result, check_dtype(out), casting)
            for result, out in zip(self.express_as(terms, dtype, casting), outs, strict=True)
        ]
        if mask is None:
            return results
        check_mask(mask)
        old = iter(kept)
        return [
            select(mask, new, cast(Value(BOOL, "false") if out is None else next(old), new.dtype))
            for new, out in zip(results, outs, strict=True)
        ]


def check_mask(mask: Term) -> None:
    if isinstance(mask, Value) and mask.dtype != BOOL:
        raise TypeError(f"expected where of dtype bool, got {mask.dtype}")


def _compute(
    template: str, inputs: Sequence[Value], predicate: bool = False, loops: bool = False
) -> Value:
    """`template` on inputs of one dtype, widened; T is the type, as in T(1)."""
    dtype = inputs[0].dtype
    wide = widened(dtype)
    library = FLOAT_MATH if dtype.kind in "fc" else INTEGER_MATH
    library = COMPLEX_MATH if "kc_complex_" in template else library
    result = Value(
        BOOL if predicate else wide,
        template.replace("T(", f"{value_type(wide)}("),
        tuple([cast(value, wide) for value in inputs]),
        includes=(library,) if "kc_" in template else (),
        loops=loops,
    )
    return result if predicate else cast(result, dtype)


class Operation(Rule):
    """A function with one template for each kind of dtype: `b`, `i`, `u`, `f`, `c`, or several.

    With an `identity` it is a monoid: associative and commutative, so it reduces and scans in
    parallel. `loops` lists the kinds of dtype for which it runs a loop.
    """

    def __init__(
        self,
        name: str,
        promote: TypeRule,
        predicate: bool = False,
        *,
        identity: float | None = None,
        loops: str = "",
        **templates: str,
    ) -> None:
        self.name, self.promote, self.predicate = name, promote, predicate
        self.identity, self.loops = identity, loops
        self.templates = {kind: text for kinds, text in templates.items() for kind in kinds}
        self.arity = 2 if any("{1}" in text for text in templates.values()) else 1

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        return [self.express_in(self.promote(terms), terms)]

    def express_as(
        self, terms: Sequence[Term], dtype: DType | None, casting: Casting
    ) -> Sequence[Value]:
        if self.predicate and dtype is not None and dtype != BOOL:
            raise TypeError(f"{self.name} gives bool, got dtype={dtype}")
        if self.predicate or dtype is None:
            working, results = self.promote(terms), self.express(terms)
        else:
            working, results = dtype, [self.express_in(check_dtype(dtype), terms)]
        # A logical function takes the truth of anything.
        for term in () if self.promote is logical else terms:
            check_cast(term, working, casting, f"an operand of {self.name}")
        return results

    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        if dtype.kind not in self.templates:
            raise TypeError(f"{self.name} is not defined for dtype {dtype}")
        inputs = [cast(term, dtype) for term in terms]
        return _compute(
            self.templates[dtype.kind], inputs, self.predicate, dtype.kind in self.loops
        )


# Adding a positive zero would lose the sign of a negative one.
ADD = Operation("add", common, identity=-0.0, b="{0} || {1}", iufc="{0} + {1}")


class RealValued(Operation):
    """Its template for complex operands gives a real number, as `absolute` does."""

    def express_as(
        self, terms: Sequence[Term], dtype: DType | None, casting: Casting
    ) -> Sequence[Value]:
        if dtype is not None and dtype.kind == "c":
            raise TypeError(f"{self.name} gives a real dtype, got dtype={dtype}")
        if (
            dtype is not None
            and is_complex(terms[0])
            and np.can_cast(real_dtype(common(terms)), dtype)
        ):
            dtype = complex_dtype(dtype)
        return super().express_as(terms, dtype, casting)

    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        value = super().express_in(dtype, terms)
        return replace(value, dtype=real_dtype(dtype)) if dtype.kind == "c" else value


def complex_comparison(symbol: str) -> str:
    """numpy's order: by the real parts and then the imaginary ones, and false with any NaN."""
    if symbol in ("==", "!="):
        return (
            f"{{0}}.x {symbol} {{1}}.x {'&&' if symbol == '==' else '||'} {{0}}.y {symbol} {{1}}.y"
        )
    by_real = f"{{0}}.x {symbol} {{1}}.x && !isnan({{0}}.y) && !isnan({{1}}.y)"
    return f"({{0}}.x == {{1}}.x ? {{0}}.y {symbol} {{1}}.y : {by_real})"


class Cast(Rule):
    """Gives its input as the output's dtype, whatever is lost."""

    name, keeps_width = "cast", True

    def apply(
        self,
        terms: Sequence[Term],
        outs: Sequence[DType | None],
        dtype: DType | None,
        casting: Casting,
        mask: Term | None = None,
        kept: Sequence[Term] = (),
    ) -> list[Value]:
        (out,) = outs
        if mask is not None:
            check_mask(mask)
        result = cast(terms[0], common(terms) if out is None else check_dtype(out))
        return [select(mask, result, cast(kept[0], result.dtype)) if mask and kept else result]


class Comparison(Operation):
    """Integers compare by value, even where no type holds both."""

    def __init__(self, name: str, symbol: str) -> None:
        super().__init__(
            name,
            common,
            True,
            iuf=f"{{0}} {symbol} {{1}}",
            b=f"int({{0}}) {symbol} int({{1}})",
            c=complex_comparison(symbol),
        )
        self.symbol = symbol

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        dtype, strong = common(terms), strong_dtypes(terms)
        for side, term in enumerate(terms):
            if isinstance(term, Scalar) and term.kind is int and strong and dtype.kind in "iu":
                beyond = converted(term, dtype, Conversion.EXCESS)
                inside = converted(term, dtype, Conversion.CLAMP)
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


class Power(Operation):
    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        base, exponent = terms
        if dtype.kind == "i" and isinstance(exponent, Scalar):
            exponent = converted(exponent, dtype, Conversion.EXPONENT)
        return super().express_in(dtype, (base, exponent))

    def exponents(self, terms: Sequence[Term], dtype: DType | None) -> int:
        working = self.promote(terms) if dtype is None else dtype
        signed = isinstance(terms[1], Value) and terms[1].dtype.kind == "i"
        return 1 if signed and working.kind == "i" else -1


class NextAfter(Operation):
    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        if dtype != FLOAT16:
            return super().express_in(dtype, terms)
        # The neighbour among floats would round back to where it came from.
        bits = "uint64_t(float16BitsToUint16({0})), uint64_t(float16BitsToUint16({1})), 0x8000ul"
        step = f"uint16BitsToFloat16(uint16_t(kc_step_bits({bits})))"
        template = f"isnan(float({{0}})) ? {{0}} : isnan(float({{1}})) ? {{1}} : {step}"
        inputs = tuple([cast(term, dtype) for term in terms])
        return Value(dtype, template, inputs, includes=(FLOAT_MATH,))


class Where(Rule):
    name = "where"

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        dtype = common(terms[1:])
        return [select(terms[0], cast(terms[1], dtype), cast(terms[2], dtype))]


@dataclass(frozen=True)
class Clip(Rule):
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
                clamp = Conversion.CLAMP_BELOW if lower else Conversion.CLAMP_ABOVE
                bound = converted(bound, dtype, clamp)
            value = step.express_in(dtype, (value, bound))
        return [value]


@dataclass(frozen=True)
class Round(Rule):
    """numpy's method: scale by the second operand, a power of ten, round, and scale back."""

    name: str
    direction: int  # the sign of `decimals`

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        dtype = common(terms[:1])
        if dtype.kind == "c":
            parts = [self.express([part, terms[1]])[0] for part in parts_of(cast(terms[0], dtype))]
            return [Value(dtype, f"{value_type(dtype)}({{0}}, {{1}})", tuple(parts))]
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
class Several(Rule):
    """One output for each of `operations`, all on the same operands."""

    name: str
    operations: tuple[Operation, ...]

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        return self.express_as(terms, None, "same_kind")

    def express_as(
        self, terms: Sequence[Term], dtype: DType | None, casting: Casting
    ) -> Sequence[Value]:
        return [operation.express_as(terms, dtype, casting)[0] for operation in self.operations]


@dataclass(frozen=True)
class Custom(Rule):
    """A user's snippet."""

    name: str
    snippet: Snippet

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        snippet, values = self.snippet, []
        for term, (variable, dtype) in zip(terms, snippet.inputs, strict=True):
            check_cast(term, dtype, "same_kind", f"input {variable} of {self.name}")
            values.append(cast(term, dtype))
        arguments = ", ".join(f"{{{index}}}" for index in range(len(values)))
        uses_math = any(word.startswith("kc_") for word in snippet.words)
        results = Value(
            snippet.outputs[0][1],
            f"{snippet.function}({arguments})",
            tuple(values),
            includes=(FLOAT_MATH, INTEGER_MATH) if uses_math else (),
            snippet=snippet,
            loops=snippet.loops,
        )
        return [
            Value(dtype, f"{{0}}.v{index}", (results,))
            for index, (_, dtype) in enumerate(snippet.outputs)
        ]


@dataclass(frozen=True, eq=False)
class Traced(Rule):
    """Results whose types are settled, from a fused function."""

    name: str
    results: tuple[Value, ...]
    waits: bool  # it is a stage within the function, which a later one may inline

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        return self.results
