"""The elementwise functions, under numpy's names and those of the array API standard.

Templates are GLSL: {0} and {1} are the operands, T is their type, and kc_ functions are in
shaders/math.
"""

from __future__ import annotations

import builtins
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsIndex, cast

from .._codegen.dtypes import check_dtype
from .._codegen.monoids import sum_dtype
from .._codegen.operations import (
    ADD,
    Clip,
    Comparison,
    NextAfter,
    Operation,
    Power,
    RealValued,
    Round,
    Several,
    Where,
    complex_comparison,
)
from .._codegen.promotion import common, logical, numeric, quotient
from .._codegen.promotion import floating as floating_rule
from .._core import Array, Symbolic, Ufunc
from ._arguments import Operand, Out, as_arrays
from ._callables import other_ufunc, ufunc

_PRODUCT = "T({0}.x * {1}.x - {0}.y * {1}.y, {0}.x * {1}.y + {0}.y * {1}.x)"
_SQUARE = _PRODUCT.replace("{1}", "{0}")


def _unary_float(name: str, c: str | None = None) -> Ufunc:
    """`c` is its template for complex numbers, if it takes them."""
    f = f"kc_{name}({{0}})"
    return ufunc(
        Operation(name, floating_rule, f=f, c=c) if c else Operation(name, floating_rule, f=f)
    )


def _analytic(name: str) -> Ufunc:
    return _unary_float(name, c=f"kc_complex_{name}({{0}})")


def _mirrored(name: str, twin: str) -> Ufunc:
    """It is `twin` with the parts exchanged before and after, as sin is to sinh."""
    return _unary_float(name, c=f"kc_complex_{twin}({{0}}.yx).yx")


def _binary_float(name: str, identity: float | None = None) -> Ufunc:
    return ufunc(Operation(name, floating_rule, identity=identity, f=f"kc_{name}({{0}}, {{1}})"))


def _extreme(name: str, symbol: str, identity: float) -> Operation:
    """Takes the first operand where it is `symbol` the second. NaN loses if it is the identity."""
    choice, unordered = f"{{0}} {symbol} {{1}}", f"isnan({{{int(math.isnan(identity))}}})"
    return Operation(
        name,
        common,
        identity=identity,
        b="{0} || {1}" if symbol == ">" else "{0} && {1}",
        iu=f"{choice} ? {{0}} : {{1}}",
        f=f"{choice} || {unordered} ? {{0}} : {{1}}",
        c=f"{complex_comparison(symbol + '=')} || any({unordered}) ? {{0}} : {{1}}",
    )


add = ufunc(ADD, sum_dtype)
subtract = ufunc(Operation("subtract", common, iufc="{0} - {1}"))
multiply = ufunc(
    Operation("multiply", common, identity=1, b="{0} && {1}", iuf="{0} * {1}", c=_PRODUCT),
    sum_dtype,
)
divide = true_divide = ufunc(
    Operation("divide", quotient, f="kc_divide({0}, {1})", c="kc_complex_divide({0}, {1})")
)
floor_divide = ufunc(Operation("floor_divide", numeric, loops="f", iuf="kc_floor_divide({0}, {1})"))
remainder = mod = ufunc(Operation("remainder", numeric, loops="f", iuf="kc_remainder({0}, {1})"))
fmod = ufunc(Operation("fmod", numeric, loops="f", iuf="kc_fmod({0}, {1})"))
power = pow = ufunc(
    Power("power", numeric, loops="iu", iuf="kc_power({0}, {1})", c="kc_complex_power({0}, {1})"),
    # numpy has the same two.
    shortcuts={
        2: Operation("power", numeric, iuf="{0} * {0}", c=_SQUARE),
        0.5: Operation("power", numeric, f="kc_sqrt({0})", c="kc_complex_sqrt({0})"),
    },
)
maximum = ufunc(_extreme("maximum", ">", -math.inf))
minimum = ufunc(_extreme("minimum", "<", math.inf))
fmax = ufunc(_extreme("fmax", ">", -math.nan))
fmin = ufunc(_extreme("fmin", "<", math.nan))

positive = ufunc(Operation("positive", common, biufc="{0}"))
negative = ufunc(
    Operation(
        "negative",
        common,
        iu="T(0) - {0}",
        f="kc_negative({0})",
        c="T(kc_negative({0}.x), kc_negative({0}.y))",
    )
)
absolute = abs = ufunc(
    RealValued(
        "absolute", common, bu="{0}", i="abs({0})", f="kc_absolute({0})", c="kc_hypot({0}.x, {0}.y)"
    )
)
fabs = ufunc(Operation("fabs", floating_rule, f="kc_absolute({0})"))
sign = ufunc(
    Operation(
        "sign",
        common,
        iu="T({0} > T(0)) - T({0} < T(0))",
        f="isnan({0}) ? {0} : T({0} > T(0)) - T({0} < T(0))",
        c="kc_complex_sign({0})",
    )
)
square = ufunc(Operation("square", numeric, iuf="{0} * {0}", c=_SQUARE))
reciprocal = ufunc(
    Operation(
        "reciprocal",
        numeric,
        i="{0} == T(1) || {0} == T(-1) ? {0} : T(0)",
        u="T({0} == T(1))",
        f="kc_divide(T(1), {0})",
        c="kc_complex_reciprocal({0})",
    )
)
conjugate = conj = ufunc(
    Operation("conjugate", numeric, iuf="{0}", c="T({0}.x, kc_negative({0}.y))")
)

floor = ufunc(Operation("floor", common, biu="{0}", f="floor({0})"))
ceil = ufunc(Operation("ceil", common, biu="{0}", f="kc_ceil({0})"))
trunc = ufunc(Operation("trunc", common, biu="{0}", f="kc_trunc({0})"))
rint = _unary_float("rint", c="T(kc_rint({0}.x), kc_rint({0}.y))")

sqrt = _analytic("sqrt")
cbrt = _unary_float("cbrt")
exp = _analytic("exp")
exp2 = _analytic("exp2")
expm1 = _analytic("expm1")
log = _analytic("log")
log2 = _unary_float("log2", c=f"kc_complex_log({{0}}) * T({math.log2(math.e)}LF)")
log10 = _unary_float("log10", c=f"kc_complex_log({{0}}) * T({math.log10(math.e)}LF)")
log1p = _analytic("log1p")
sin = _mirrored("sin", "sinh")
cos = _unary_float("cos", c="kc_complex_cosh(T(kc_negative({0}.y), {0}.x))")
tan = _mirrored("tan", "tanh")
arcsin = asin = _analytic("arcsin")
arccos = acos = _analytic("arccos")
arctan = atan = _mirrored("arctan", "arctanh")
sinh = _analytic("sinh")
cosh = _analytic("cosh")
tanh = _analytic("tanh")
arcsinh = asinh = _mirrored("arcsinh", "arcsin")
arccosh = acosh = _analytic("arccosh")
arctanh = atanh = _analytic("arctanh")
deg2rad = radians = ufunc(Operation("deg2rad", floating_rule, f=f"{{0}} * T({math.pi / 180}LF)"))
rad2deg = degrees = ufunc(Operation("rad2deg", floating_rule, f=f"{{0}} * T({180 / math.pi}LF)"))
arctan2 = atan2 = _binary_float("arctan2")
hypot = _binary_float("hypot", identity=0)
logaddexp = _binary_float("logaddexp", identity=-math.inf)
copysign = _binary_float("copysign")
nextafter = ufunc(NextAfter("nextafter", floating_rule, f="kc_nextafter({0}, {1})"))

equal = ufunc(Comparison("equal", "=="))
not_equal = ufunc(Comparison("not_equal", "!="))
less = ufunc(Comparison("less", "<"))
less_equal = ufunc(Comparison("less_equal", "<="))
greater = ufunc(Comparison("greater", ">"))
greater_equal = ufunc(Comparison("greater_equal", ">="))
isnan = ufunc(Operation("isnan", common, True, biu="false", f="isnan({0})", c="any(isnan({0}))"))
isinf = ufunc(Operation("isinf", common, True, biu="false", f="isinf({0})", c="any(isinf({0}))"))
isfinite = ufunc(
    Operation(
        "isfinite",
        common,
        True,
        biu="true",
        f="kc_isfinite({0})",
        c="kc_isfinite({0}.x) && kc_isfinite({0}.y)",
    )
)
signbit = ufunc(Operation("signbit", common, True, bu="false", i="{0} < T(0)", f="kc_signbit({0})"))

logical_and = ufunc(Operation("logical_and", logical, True, identity=1, b="{0} && {1}"))
logical_or = ufunc(Operation("logical_or", logical, True, identity=0, b="{0} || {1}"))
logical_xor = ufunc(Operation("logical_xor", logical, True, identity=0, b="{0} != {1}"))
logical_not = ufunc(Operation("logical_not", logical, True, b="!{0}"))
bitwise_and = ufunc(Operation("bitwise_and", common, identity=-1, b="{0} && {1}", iu="{0} & {1}"))
bitwise_or = ufunc(Operation("bitwise_or", common, identity=0, b="{0} || {1}", iu="{0} | {1}"))
bitwise_xor = ufunc(Operation("bitwise_xor", common, identity=0, b="{0} != {1}", iu="{0} ^ {1}"))
invert = bitwise_invert = bitwise_not = ufunc(Operation("invert", common, b="!{0}", iu="~{0}"))
left_shift = bitwise_left_shift = ufunc(
    Operation("left_shift", numeric, iu="kc_left_shift({0}, {1})")
)
right_shift = bitwise_right_shift = ufunc(
    Operation("right_shift", numeric, iu="kc_right_shift({0}, {1})")
)

divmod: Callable[..., tuple[Array, Array]] = other_ufunc(  # type: ignore[assignment]
    Several("divmod", (floor_divide._rule, remainder._rule)),
    "x1 x2 / * out where dtype casting",
    2,
    "(x1 // x2, x1 % x2), from one kernel.",
)
where = other_ufunc(Where(), "condition x y /", 1, "`x` where `condition` holds, else `y`.")

# By whether there is a lower and an upper bound.
_CLIPS = {
    (lower, upper): Ufunc(
        Clip("clip", (maximum._rule,) * lower + (minimum._rule,) * upper), 1 + lower + upper, 1
    )
    for lower in (False, True)
    for upper in (False, True)
}
_ROUNDS = {direction: Ufunc(Round("round", direction), 2, 1) for direction in (-1, 0, 1)}
_ZEROS = Ufunc(Operation("imag", common, biuf="T(KC_ZERO)"), 1, 1)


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
    lower, upper = a_min if min is None else min, a_max if max is None else max
    bounds = [bound for bound in (lower, upper) if bound is not None]
    return _CLIPS[lower is not None, upper is not None](a, *bounds, out=out)


def round(a: Operand, decimals: SupportsIndex = 0, out: Out = None) -> Array:
    """Rounds to `decimals` places, halves to even."""
    places = operator.index(decimals)
    scale = 10.0 ** builtins.abs(places) if builtins.abs(places) <= 308 else math.inf
    return _ROUNDS[(places > 0) - (places < 0)](a, scale, out=out)


around = round


def real(val: Operand) -> Array:
    """A view of the real parts; `val` itself if its dtype is real."""
    array = _array_or_stand_in(val)
    return _part(array, 0) if check_dtype(array.dtype).kind == "c" else array


def imag(val: Operand) -> Array:
    """A view of the imaginary parts; new zeros if the dtype of `val` is real."""
    array = _array_or_stand_in(val)
    return _part(array, 1) if check_dtype(array.dtype).kind == "c" else _ZEROS(array)


def _array_or_stand_in(value: Any) -> Array:
    return cast(Array, value) if isinstance(value, Symbolic) else as_arrays(value)[0]


def _part(array: Array, index: int) -> Array:
    if isinstance(array, Symbolic):
        return cast(Array, cast(Any, array)._part(index))
    return array.imag if index else array.real


if not TYPE_CHECKING:
    __all__ = [name for name, row in globals().items() if type(row) is Ufunc and name[0] != "_"]
    __all__ += ["around", "clip", "imag", "real", "round"]
