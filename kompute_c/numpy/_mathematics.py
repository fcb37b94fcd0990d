"""Elementwise functions on a float's parts and on integers' factors, and a few special ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._codegen.float_parts import Extra, Frexp, Ldexp, Spacing
from .._codegen.formulas import Formula, InDouble, constant, step
from .._codegen.magnitudes import BitCount, Divisors
from .._codegen.operations import Operation, Several
from .._codegen.promotion import common, floating, quotient
from .._codegen.values import Term, Value, cast, select
from .._core import Array, Symbolic, Ufunc
from .._planners.widths import narrow_for
from ._arguments import Operand, as_arrays
from ._callables import other_ufunc, ufunc
from ._functions import divide, equal, isnan, multiply, power, sin

__all__ = [
    "bitwise_count",
    "fix",
    "float_power",
    "frexp",
    "gcd",
    "heaviside",
    "i0",
    "isneginf",
    "isposinf",
    "lcm",
    "ldexp",
    "logaddexp2",
    "modf",
    "nan_to_num",
    "sinc",
    "spacing",
]

bitwise_count = ufunc(BitCount())
gcd = ufunc(Divisors("gcd", identity=0))
lcm = ufunc(Divisors("lcm"))

float_power = ufunc(InDouble("float_power", power._rule))
heaviside = ufunc(
    Operation("heaviside", floating, f="isnan({0}) ? {0} : {0} == T(0) ? {1} : T({0} > T(0))")
)
logaddexp2 = ufunc(
    Operation(
        "logaddexp2",
        floating,
        identity=-math.inf,
        f="({0} > {1} ? {0} : {1}) + ({0} == {1} ? T(1)"
        f" : kc_log1p(kc_exp2(-abs({{0}} - {{1}}))) * T({math.log2(math.e)}LF))",
    )
)
i0 = ufunc(Extra("i0", quotient, loops="f", f="kc_i0({0})"))

fix = ufunc(Operation("fix", common, biu="{0}", f="kc_trunc({0})"))
isposinf = ufunc(Operation("isposinf", common, True, biu="false", f="isinf({0}) && {0} > T(0)"))
isneginf = ufunc(Operation("isneginf", common, True, biu="false", f="isinf({0}) && {0} < T(0)"))
spacing = ufunc(Spacing("spacing", floating, f="kc_spacing({0})"))
ldexp = ufunc(Ldexp())

_TWO_RESULTS = "x / * out where dtype casting"
_FRACTION = "kc_copysign(isinf({0}) ? T(0) : {0} - kc_trunc({0}), {0})"

frexp: Callable[..., tuple[Array, Array]] = other_ufunc(  # type: ignore[assignment]
    Frexp(), _TWO_RESULTS, 2, "(m, e) such that x = m * 2**e, with abs(m) in [0.5, 1)."
)
modf: Callable[..., tuple[Array, Array]] = other_ufunc(  # type: ignore[assignment]
    Several("modf", tuple(Operation("modf", floating, f=f) for f in (_FRACTION, "kc_trunc({0})"))),
    _TWO_RESULTS,
    2,
    "The fractional and the whole part, both with the sign of `x`.",
)


def _sinc(x: Term) -> Value:
    dtype = quotient([x])
    angle = step(multiply, cast(x, dtype), constant(math.pi, dtype))
    ratio = step(divide, step(sin, angle), angle)
    return select(step(equal, angle, constant(0, dtype)), constant(1, dtype), ratio)


sinc = other_ufunc(Formula("sinc", _sinc), "x /", 1, "sin(pi * x) / (pi * x), which is 1 at 0.")


def _finite(x: Value, *substitutes: Term) -> Value:
    result = x
    for test, substitute in zip((isnan, isposinf, isneginf), substitutes, strict=True):
        result = select(step(test, x), cast(substitute, x.dtype), result)
    return result


_FINITE = Ufunc(Formula("nan_to_num", _finite), 4, 1)


def nan_to_num(
    x: Operand,
    copy: bool | None = True,
    nan: Operand = 0.0,
    posinf: Operand | None = None,
    neginf: Operand | None = None,
) -> Array:
    """`x` with numbers in place of NaN and the infinities: by default 0 and the extremes."""
    array: Any = x if isinstance(x, Symbolic) else as_arrays(x, beside=nan)[0]
    if copy is False and array is not x:
        raise ValueError("moving data to the device needs a copy, got copy=False")
    if array.dtype.kind != "f":
        result: Array = array.copy() if copy else array
        for part in (result.real, result.imag) if array.dtype.kind == "c" else ():
            nan_to_num(part, False, nan, posinf, neginf)
        return result
    largest = float(np.finfo(narrow_for(array, array.dtype)).max)
    above, below = largest if posinf is None else posinf, -largest if neginf is None else neginf
    result = _FINITE(array, nan, above, below, out=None if copy else array)
    if result.shape != array.shape:
        raise ValueError(
            f"expected substitutes that broadcast to {array.shape}, got {result.shape}"
        )
    return result
