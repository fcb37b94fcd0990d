"""The elementwise functions, under numpy's names and those of the array API standard.

Templates are GLSL: {0} and {1} are the operands, T is their type, and kc_ functions are in
shaders/include/math.
"""

from __future__ import annotations

import builtins
import math
import operator
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeAlias

import numpy as np

from .._array import Array
from ._arguments import Operand, as_arrays
from ._elementwise import Recipe, Symbolic, launch
from ._operations import (
    Clip,
    Comparison,
    NextAfter,
    Operation,
    Power,
    Round,
    Several,
    Typed,
    Where,
    common,
    floating,
    logical,
    numeric,
    quotient,
)
from ._program import check_dtype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "around", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "cbrt", "ceil", "clip", "conj", "conjugate", "copysign", "cos", "cosh",
    "deg2rad", "degrees", "divide", "divmod", "equal", "exp", "exp2", "expm1", "fabs", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "greater", "greater_equal", "hypot", "imag", "invert",
    "isfinite", "isinf", "isnan", "left_shift", "less", "less_equal", "log", "log1p", "log2",
    "log10", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor", "maximum",
    "minimum", "mod", "multiply", "negative", "nextafter", "not_equal", "positive", "pow", "power",
    "rad2deg", "radians", "real", "reciprocal", "remainder", "right_shift", "rint", "round", "sign",
    "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc",
    "where",
]  # fmt: skip

Out: TypeAlias = Array | tuple[Array | None] | None


class Unary(Protocol):
    def __call__(
        self, x: Operand, /, out: Out = None, *, dtype: DTypeLike | None = None
    ) -> Array: ...


class Binary(Protocol):
    def __call__(
        self, x1: Operand, x2: Operand, /, out: Out = None, *, dtype: DTypeLike | None = None
    ) -> Array: ...


def _outs(out: Any, count: int = 1) -> tuple[Any, ...]:
    outs = out if isinstance(out, tuple) else (out,)
    if out is not None and len(outs) != count:
        raise ValueError(f"expected {count} arrays in out, got {len(outs)}")
    return () if all(one is None for one in outs) else outs


def _call(
    recipe: Recipe, operands: tuple[Any, ...], out: Out, dtype: DTypeLike | None = None
) -> Array:
    if dtype is not None and isinstance(recipe, Operation):
        recipe = Typed(recipe.name, recipe, check_dtype(np.dtype(dtype)))
    outs = () if out is None else (out,) if isinstance(out, Array) else _outs(out)
    result: Array = launch(recipe, operands, outs)[0]
    return result


def _describe(function: Any, name: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"numpy.{name} on the device, with its broadcasting and type promotion."


def _unary(operation: Operation) -> Unary:
    def function(x: Operand, /, out: Out = None, *, dtype: DTypeLike | None = None) -> Array:
        return _call(operation, (x,), out, dtype)

    _describe(function, operation.name)
    return function


def _binary(operation: Operation) -> Binary:
    def function(
        x1: Operand, x2: Operand, /, out: Out = None, *, dtype: DTypeLike | None = None
    ) -> Array:
        return _call(operation, (x1, x2), out, dtype)

    _describe(function, operation.name)
    return function


def _unary_float(name: str) -> Unary:
    return _unary(Operation(name, floating, f=f"kc_{name}({{0}})"))


def _binary_float(name: str) -> Binary:
    return _binary(Operation(name, floating, f=f"kc_{name}({{0}}, {{1}})"))


def _extreme(name: str, symbol: str, on_bool: str, nan_test: str) -> Operation:
    """Takes the first operand where it is `symbol` the second, or where `nan_test` holds."""
    choice = f"{{0}} {symbol} {{1}}"
    return Operation(
        name,
        common,
        b=f"{{0}} {on_bool} {{1}}",
        iu=f"{choice} ? {{0}} : {{1}}",
        f=f"{choice} || {nan_test} ? {{0}} : {{1}}",
    )


_FLOOR_DIVIDE = Operation("floor_divide", numeric, iuf="kc_floor_divide({0}, {1})")
_REMAINDER = Operation("remainder", numeric, iuf="kc_remainder({0}, {1})")
_POWER = Power("power", numeric, iuf="kc_power({0}, {1})")
# numpy has the same two short cuts.
_SIMPLE_POWERS = {
    2: Operation("power", numeric, iuf="{0} * {0}"),
    0.5: Operation("power", numeric, f="kc_sqrt({0})"),
}
_MAXIMUM = _extreme("maximum", ">", "||", "isnan({0})")
_MINIMUM = _extreme("minimum", "<", "&&", "isnan({0})")
_WHERE = Where()

add = _binary(Operation("add", common, b="{0} || {1}", iuf="{0} + {1}"))
subtract = _binary(Operation("subtract", common, iuf="{0} - {1}"))
multiply = _binary(Operation("multiply", common, b="{0} && {1}", iuf="{0} * {1}"))
divide = true_divide = _binary(Operation("divide", quotient, f="kc_divide({0}, {1})"))
floor_divide = _binary(_FLOOR_DIVIDE)
remainder = mod = _binary(_REMAINDER)
fmod = _binary(Operation("fmod", numeric, iuf="kc_fmod({0}, {1})"))
maximum = _binary(_MAXIMUM)
minimum = _binary(_MINIMUM)
fmax = _binary(_extreme("fmax", ">", "||", "isnan({1})"))
fmin = _binary(_extreme("fmin", "<", "&&", "isnan({1})"))

positive = _unary(Operation("positive", common, iuf="{0}"))
negative = _unary(Operation("negative", common, iu="T(0) - {0}", f="kc_negative({0})"))
absolute = abs = _unary(Operation("absolute", common, bu="{0}", i="abs({0})", f="kc_absolute({0})"))
fabs = _unary(Operation("fabs", floating, f="kc_absolute({0})"))
sign = _unary(
    Operation(
        "sign",
        common,
        iu="T({0} > T(0)) - T({0} < T(0))",
        f="isnan({0}) ? {0} : T({0} > T(0)) - T({0} < T(0))",
    )
)
square = _unary(Operation("square", numeric, iuf="{0} * {0}"))
reciprocal = _unary(
    Operation(
        "reciprocal",
        numeric,
        i="{0} == T(1) || {0} == T(-1) ? {0} : T(0)",
        u="T({0} == T(1))",
        f="kc_divide(T(1), {0})",
    )
)
conjugate = conj = _unary(Operation("conjugate", numeric, iuf="{0}"))

floor = _unary(Operation("floor", common, biu="{0}", f="floor({0})"))
ceil = _unary(Operation("ceil", common, biu="{0}", f="kc_ceil({0})"))
trunc = _unary(Operation("trunc", common, biu="{0}", f="kc_trunc({0})"))
rint = _unary_float("rint")

sqrt = _unary_float("sqrt")
cbrt = _unary_float("cbrt")
exp = _unary_float("exp")
exp2 = _unary_float("exp2")
expm1 = _unary_float("expm1")
log = _unary_float("log")
log2 = _unary_float("log2")
log10 = _unary_float("log10")
log1p = _unary_float("log1p")
sin = _unary_float("sin")
cos = _unary_float("cos")
tan = _unary_float("tan")
arcsin = asin = _unary_float("arcsin")
arccos = acos = _unary_float("arccos")
arctan = atan = _unary_float("arctan")
sinh = _unary_float("sinh")
cosh = _unary_float("cosh")
tanh = _unary_float("tanh")
arcsinh = asinh = _unary_float("arcsinh")
arccosh = acosh = _unary_float("arccosh")
arctanh = atanh = _unary_float("arctanh")
deg2rad = radians = _unary(Operation("deg2rad", floating, f=f"{{0}} * T({math.pi / 180}LF)"))
rad2deg = degrees = _unary(Operation("rad2deg", floating, f=f"{{0}} * T({180 / math.pi}LF)"))
arctan2 = atan2 = _binary_float("arctan2")
hypot = _binary_float("hypot")
logaddexp = _binary_float("logaddexp")
copysign = _binary_float("copysign")
nextafter = _binary(NextAfter("nextafter", floating, f="kc_nextafter({0}, {1})"))

equal = _binary(Comparison("equal", "=="))
not_equal = _binary(Comparison("not_equal", "!="))
less = _binary(Comparison("less", "<"))
less_equal = _binary(Comparison("less_equal", "<="))
greater = _binary(Comparison("greater", ">"))
greater_equal = _binary(Comparison("greater_equal", ">="))
isnan = _unary(Operation("isnan", common, True, biu="false", f="isnan({0})"))
isinf = _unary(Operation("isinf", common, True, biu="false", f="isinf({0})"))
isfinite = _unary(Operation("isfinite", common, True, biu="true", f="kc_isfinite({0})"))
signbit = _unary(
    Operation("signbit", common, True, bu="false", i="{0} < T(0)", f="kc_signbit({0})")
)

logical_and = _binary(Operation("logical_and", logical, True, b="{0} && {1}"))
logical_or = _binary(Operation("logical_or", logical, True, b="{0} || {1}"))
logical_xor = _binary(Operation("logical_xor", logical, True, b="{0} != {1}"))
logical_not = _unary(Operation("logical_not", logical, True, b="!{0}"))
bitwise_and = _binary(Operation("bitwise_and", common, b="{0} && {1}", iu="{0} & {1}"))
bitwise_or = _binary(Operation("bitwise_or", common, b="{0} || {1}", iu="{0} | {1}"))
bitwise_xor = _binary(Operation("bitwise_xor", common, b="{0} != {1}", iu="{0} ^ {1}"))
invert = bitwise_invert = bitwise_not = _unary(Operation("invert", common, b="!{0}", iu="~{0}"))
left_shift = bitwise_left_shift = _binary(
    Operation("left_shift", numeric, iu="kc_left_shift({0}, {1})")
)
right_shift = bitwise_right_shift = _binary(
    Operation("right_shift", numeric, iu="kc_right_shift({0}, {1})")
)


def power(x1: Operand, x2: Operand, /, out: Out = None, *, dtype: DTypeLike | None = None) -> Array:
    """numpy.power. An array of signed exponents for integers is checked first, which waits."""
    if isinstance(x2, (int, float)) and x2 in _SIMPLE_POWERS:
        return _call(_SIMPLE_POWERS[x2], (x1, x2), out, dtype)
    if not np.isscalar(x2) and not isinstance(x1, Symbolic) and not isinstance(x2, Symbolic):
        _check_exponents(x1, x2, dtype)
    return _call(_POWER, (x1, x2), out, dtype)


def _check_exponents(base: Any, exponents: Any, dtype: DTypeLike | None) -> None:
    if not isinstance(exponents, Array):
        exponents = np.asarray(exponents)
    elif exponents.device._is_capturing():
        return
    if exponents.dtype.kind != "i":
        return
    if dtype is None:
        own = base.dtype if isinstance(base, Array) else np.asarray(base).dtype
        dtype = np.promote_types(own, exponents.dtype)
    if np.dtype(dtype).kind == "i" and (exponents < 0).any():
        raise ValueError("expected integer exponents of at least 0, got a negative one")


pow = power


def divmod(
    x1: Operand, x2: Operand, /, *, out: tuple[Array, Array] | None = None
) -> tuple[Array, Array]:
    """(x1 // x2, x1 % x2), from one kernel."""
    whole, rest = launch(Several("divmod", (_FLOOR_DIVIDE, _REMAINDER)), (x1, x2), _outs(out, 2))
    return whole, rest


def where(condition: Operand, x: Operand, y: Operand, /) -> Array:
    """`x` where `condition` holds, else `y`."""
    return _call(_WHERE, (condition, x, y), None)


def clip(
    a: Operand,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
    out: Out = None,
    *,
    min: Operand | None = None,
    max: Operand | None = None,
) -> Array:
    """minimum(maximum(a, a_min), a_max); a bound may be None, or be given as `min` or `max`."""
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("expected each bound once, got it as both a_min and min or a_max and max")
    bounds = {_MAXIMUM: a_min if min is None else min, _MINIMUM: a_max if max is None else max}
    given = {step: bound for step, bound in bounds.items() if bound is not None}
    return _call(Clip("clip", tuple(given)), (a, *given.values()), out)


def round(a: Operand, decimals: SupportsIndex = 0, out: Out = None) -> Array:
    """Rounds to `decimals` places, halves to even."""
    places = operator.index(decimals)
    scale = 10.0 ** builtins.abs(places) if builtins.abs(places) <= 308 else math.inf
    return _call(Round("round", (places > 0) - (places < 0)), (a, scale), out)


around = round
_ZERO = Operation("imag", common, biuf="T(0)")


def real(val: Operand) -> Array:
    """`val` itself, since every supported dtype is real."""
    array: Any = val if isinstance(val, Symbolic) else as_arrays(val)[0]
    check_dtype(array.dtype)
    return array  # type: ignore[no-any-return]


def imag(val: Operand) -> Array:
    """Zeros like `val`, since every supported dtype is real."""
    return _call(_ZERO, (val,), None)
