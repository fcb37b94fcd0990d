"""Rules for the functions of shaders/math/extra.glsl, most of which take a float apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .dtypes import FLOAT16, FLOAT32, INT32, INT64, DType, widened
from .operations import Operation, Rule
from .promotion import Casting, check_cast, common, floating, is_weak, strong_dtypes
from .values import Term, Value, cast

_EXTRA_MATH = ("math/extra.glsl",)


class Extra(Operation):
    """Its template calls into extra.glsl."""

    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        result = super().express_in(dtype, terms)
        return replace(result, includes=result.includes + _EXTRA_MATH)


class Spacing(Extra):
    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        if dtype != FLOAT16:
            return super().express_in(dtype, terms)
        # For float16 alone, numpy steps upwards from negative numbers too.
        x = cast(cast(terms[0], dtype), FLOAT32)
        above = Value(FLOAT32, "kc_nextafter({0}, 65536.0)", (x,), includes=_EXTRA_MATH)
        gap = f"max(abs(kc_spacing({{1}})) * {2.0**13}, {2.0**-24})"
        template = f"isnan({{0}}) || isinf({{0}}) ? {{0}} - {{0}} : {{0}} == 65504.0 ? 1e9 : {gap}"
        return cast(Value(FLOAT32, template, (x, above), includes=_EXTRA_MATH), dtype)


def _real(name: str, term: Term, dtype: DType) -> Value:
    """`term` rounded to `dtype`, in the type that is computed with."""
    if dtype.kind != "f":
        raise TypeError(f"{name} is not defined for dtype {dtype}")
    return cast(cast(term, dtype), widened(dtype))


class Frexp(Rule):
    name = "frexp"

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        dtype = floating(terms)
        x = _real(self.name, terms[0], dtype)
        mantissa = Value(x.dtype, "kc_mantissa({0})", (x,), includes=_EXTRA_MATH)
        return [cast(mantissa, dtype), Value(INT32, "kc_exponent({0})", (x,), includes=_EXTRA_MATH)]

    def express_as(
        self, terms: Sequence[Term], dtype: DType | None, casting: Casting
    ) -> Sequence[Value]:
        check_cast(terms[0], floating(terms), casting, "the operand of frexp")
        return super().express_as(terms, dtype, casting)


class Ldexp(Operation):
    """The exponent stays an integer, and has no say in the result's dtype."""

    def __init__(self) -> None:
        super().__init__("ldexp", self._result_dtype, f="kc_ldexp({0}, {1})")

    @staticmethod
    def _result_dtype(terms: Sequence[Term]) -> DType:
        # Beside an array of integers, numpy gives a Python int the first loop that it has.
        is_free = is_weak(terms[0], int) and any(one.kind != "b" for one in strong_dtypes(terms))
        return FLOAT16 if is_free else floating(terms[:1])

    def express_as(
        self, terms: Sequence[Term], dtype: DType | None, casting: Casting
    ) -> Sequence[Value]:
        working = self.promote(terms) if dtype is None else dtype
        check_cast(terms[0], working, casting, "an operand of ldexp")
        return [self.express_in(working, terms)]

    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        x, exponent = _real(self.name, terms[0], dtype), terms[1]
        given = INT32 if is_weak(exponent, int) else common([exponent])
        if not np.can_cast(given, INT64):
            raise TypeError(f"ldexp expected exponents that int64 holds, got dtype {given}")
        if not np.can_cast(given, INT32):
            exponent = Value(INT64, "clamp({0}, -65536l, 65536l)", (cast(exponent, INT64),))
        inputs = (x, cast(exponent, INT32))
        return cast(Value(x.dtype, self.templates["f"], inputs, includes=_EXTRA_MATH), dtype)
