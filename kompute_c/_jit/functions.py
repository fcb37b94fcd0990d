"""The functions that the language knows: Python's, those of `math` and numpy, and `lang`'s."""

from __future__ import annotations

import ast
import builtins
import cmath
import functools
import inspect
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import lang
from .. import numpy as knp
from .._codegen.dtypes import FLOAT32, INT64, UINT32, UINT64, DType, complex_dtype, value_type
from .._codegen.values import Conversion, Number
from .._core import Ufunc
from . import atomics, cells, grids, images
from .arithmetic import apply, cast, choose, computed, varies
from .body import Body
from .memory import integer, number_of
from .operators import (
    OPERATORS,
    Range,
    all_of,
    any_of,
    compare,
    condition_of,
    direction_of,
    elementwise,
    on_host,
    operate,
    part_of,
    range_parts,
)
from .printing import print_values
from .promotion import as_weak, check_computable, common_type, type_of
from .subscripts import Method, attribute, unpack
from .terms import (
    Argument,
    Computed,
    Constant,
    Mistake,
    Numeric,
    Term,
    Type,
    View,
    describe,
    integer_of,
    is_known,
    items_of,
)

Handler: TypeAlias = Callable[..., Term]

_ZERO, _ONE, _RELATIVE_TOLERANCE = Constant(0), Constant(1), Constant(1e-9)
# Beside the ufuncs, these take stand-ins for their operands.
_ELEMENTWISE = ["clip", "round", "around", "isclose", "angle", "iscomplex", "isreal"]
# With constant arguments these run on the host, as all of math and Python's own do.
_ON_DTYPES = ["dtype", "finfo", "iinfo", "result_type", "promote_types", "issubdtype", "can_cast"]
# The functions of math that numpy has under the same name, or else under the second.
_MATH = """acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh degrees exp exp2 expm1 fabs
    fmod isfinite isinf isnan log10 log1p log2 modf nextafter radians sin sinh sqrt tan tanh"""
_SPECIAL_MATH = {"erf": knp.special.erf, "erfc": knp.special.erfc, "lgamma": knp.special.gammaln}
_CMATH = "acos acosh asin asinh atan atanh cos cosh exp log log10 sin sinh sqrt tan tanh"


def _as_python(body: Body, term: Term, kind: type) -> Computed:
    """`kind(term)`, which is weak."""
    number = number_of(body, term)
    return cast(body, number, as_weak(body.module, type_of(body.module, number).dtype, kind), True)


def _converter(kind: type) -> Handler:
    return lambda body, x, /: _as_python(body, x, kind)


def _astype(body: Body, x: Term, dtype: Term) -> Term:
    number, wanted = number_of(body, x), check_computable(cells.dtype_of(dtype))
    if isinstance(number, Constant):
        return on_host(wanted.type, number)
    return cast(body, number, wanted)


def _cast(body: Body, dtype: Term, x: Term, /) -> Term:
    return _astype(body, x, dtype)


def _conjugate(body: Body, x: Term, /) -> Term:
    return elementwise(body, knp.conjugate, x)


def _complex(body: Body, real: Term, imag: Term | None = None) -> Term:
    if imag is None:
        return _as_python(body, real, complex)
    parts = [_as_python(body, part, float) for part in (real, imag)]
    dtype = common_type(body.module, parts).dtype
    codes = ", ".join(cast(body, part, dtype).bare for part in parts)
    whole = complex_dtype(dtype)
    body.need(whole)
    return Computed(f"{value_type(whole)}({codes})", whole, True, varies(parts))


def _of_python_numbers(ufunc: Any, kind: type = float) -> Handler:
    def handle(body: Body, *terms: Term) -> Term:
        return elementwise(body, ufunc, *[_as_python(body, term, kind) for term in terms])

    def unary(body: Body, x: Term, /) -> Term:
        return handle(body, x)

    def binary(body: Body, x: Term, y: Term, /) -> Term:
        return handle(body, x, y)

    return binary if getattr(ufunc, "nin", 1) == 2 else unary


def _to_integer(ufunc: Any) -> Handler:
    def handle(body: Body, x: Term, /) -> Term:
        number = number_of(body, x)
        is_whole = type_of(body.module, number).dtype.kind in "biu"
        return _as_python(body, number if is_whole else elementwise(body, ufunc, number), int)

    return handle


def _round(body: Body, number: Term, ndigits: Term | None = None) -> Term:
    if ndigits is None:
        return _to_integer(knp.rint)(body, number)
    return elementwise(body, knp.round, number, ndigits)


def _log(body: Body, x: Term, base: Term | None = None, /) -> Term:
    natural = _of_python_numbers(knp.log)
    if base is None:
        return natural(body, x)
    divisor = on_host(math.log, base) if is_known(base) else natural(body, base)
    return operate(body, ast.Div, natural(body, x), divisor)


def _hypot(body: Body, first: Term, /, *others: Term) -> Term:
    result = _of_python_numbers(knp.fabs)(body, first)
    for other in others:
        result = _of_python_numbers(knp.hypot)(body, result, other)
    return result


def _dist(body: Body, p: Term, q: Term, /) -> Term:
    ours, theirs = unpack(body, p), unpack(body, q)
    if len(ours) != len(theirs) or not ours:
        raise Mistake("dist() takes two points of one length")
    pairs = [[_as_python(body, x, float) for x in pair] for pair in zip(ours, theirs, strict=True)]
    return _hypot(body, *[operate(body, ast.Sub, *pair) for pair in pairs])


def _frexp(body: Body, x: Term, /) -> Term:
    mantissa, exponent = apply(body, knp.frexp._rule, [_as_python(body, x, float)])  # type: ignore[attr-defined]
    return mantissa, _as_python(body, exponent, int)


def _ldexp(body: Body, x: Term, i: Term, /) -> Term:
    exponent = _as_python(body, integer(body, i, "an exponent"), int)
    return elementwise(body, knp.ldexp, _as_python(body, x, float), exponent)


def _of_integers(ufunc: Any) -> Handler:
    def handle(body: Body, *terms: Term) -> Term:
        result: Term = Constant(ufunc is knp.lcm)
        for term in terms:
            number = _as_python(body, integer(body, term, "an operand"), int)
            result = elementwise(body, ufunc, number, result)
        return result

    return handle


def _isclose(
    body: Body, a: Term, b: Term, *, rel_tol: Term = _RELATIVE_TOLERANCE, abs_tol: Term = _ZERO
) -> Term:
    x, y = (body.held(_as_python(body, term, float)) for term in (a, b))
    sizes = [elementwise(body, knp.fabs, one) for one in (x, y, operate(body, ast.Sub, x, y))]
    relative = operate(body, ast.Mult, rel_tol, elementwise(body, knp.maximum, *sizes[:2]))
    is_near = compare(body, ast.LtE, sizes[2], elementwise(body, knp.maximum, relative, abs_tol))
    finite = [elementwise(body, knp.isfinite, one) for one in (x, y)]
    return any_of(body, [compare(body, ast.Eq, x, y), all_of(body, [is_near, *finite])])


def _extreme(kind: type, ufunc: Any) -> Handler:
    """Python's min or max: the first stays unless another is beyond it, so NaN does not spread."""

    def of_integers(body: Body, numbers: Sequence[Numeric], common: Type) -> Term:
        # A weak one that the others' dtype cannot hold must lose before it could wrap.
        strong = [one for one in numbers if not type_of(body.module, one).weak] or numbers[:1]
        result: Term = cast(body, strong[0], *common)
        for one in [one for one in numbers if one is not strong[0]]:
            if common.weak or one in strong:
                result = elementwise(body, ufunc, result, cast(body, one, *common))
            else:
                result = elementwise(
                    body, knp.clip, result, **{"max" if kind is ast.Lt else "min": one}
                )
        return result

    def handle(body: Body, first: Term, /, *others: Term) -> Term:
        terms = (first, *others) if others else unpack(body, first)
        if not terms:
            raise Mistake("min() and max() need at least one number")
        numbers = [number_of(body, term) for term in terms]
        common = common_type(body.module, numbers)
        if common.dtype.kind in "iu":
            return of_integers(body, numbers, common)
        result: Any = numbers[0]
        for number in numbers[1:]:
            old, new = (body.held(cast(body, one, *common)) for one in (result, number))
            result = choose(body, apply(body, OPERATORS[kind][1]._rule, [new, old])[0], new, old)
        return result  # type: ignore[no-any-return]

    return handle


def _total(kind: type, identity: Constant) -> Handler:
    def handle(body: Body, iterable: Term, /, start: Term = identity) -> Term:
        for term in unpack(body, iterable):
            start = operate(body, kind, start, term)
        return start

    return handle


def _len(body: Body, obj: Term, /) -> Term:
    if isinstance(obj, View) or images.texture_of(obj):
        shape = items_of(attribute(body, obj, "shape"))
        if shape:
            return shape[0]
    elif (items := items_of(obj)) is not None:
        return Constant(len(items))
    raise Mistake(f"{describe(obj)} has no len()")


def _where(body: Body, condition: Term, x: Term, y: Term, /) -> Term:
    chosen, otherwise = number_of(body, x), number_of(body, y)
    return choose(body, computed(body, condition_of(body, condition)), chosen, otherwise)


def _nan_to_num(
    body: Body, x: Term, nan: Term = _ZERO, posinf: Term | None = None, neginf: Term | None = None
) -> Term:
    number = body.held(computed(body, number_of(body, x)))
    if number.dtype.kind == "c":
        parts = [part_of(body, number, name) for name in ("real", "imag")]
        whole = _complex(body, *[_nan_to_num(body, part, nan, posinf, neginf) for part in parts])
        return cast(body, number_of(body, whole), number.dtype, number.weak)
    if number.dtype.kind != "f":
        return number
    most = float(np.finfo(number.dtype).max)
    result: Term = number
    for test, value in (
        (knp.isnan, nan),
        (knp.isposinf, Constant(most) if posinf is None else posinf),
        (knp.isneginf, Constant(-most) if neginf is None else neginf),
    ):
        replacement = cast(body, number_of(body, value), number.dtype, number.weak)
        result = choose(body, apply(body, test._rule, [number])[0], replacement, result)
    return result


def _word(body: Body, term: Term, dtype: DType, what: str) -> Computed:
    """The low bits of an integer, whatever its sign."""
    number: Numeric = integer(body, term, what)
    if isinstance(number, Constant):
        return cast(body, Constant(int(number.value) % 2 ** (8 * dtype.itemsize)), dtype)
    if isinstance(number, Argument):
        # Between them, these two take every integer of 64 bits, signed or not.
        negative = body.module.number(Number(number.position, INT64, Conversion.CLAMP_ABOVE))
        positive = body.module.number(Number(number.position, UINT64, Conversion.CLAMP_BELOW))
        number = Computed(f"({positive} | uint64_t(min({negative}, 0l)))", UINT64)
    return cast(body, number, dtype)


def _random(body: Body, seed: Term, counter: Term) -> Term:
    items = items_of(counter)
    if items is not None and not 1 <= len(items) <= 4:
        raise Mistake(f"a counter has 1 to 4 integers, got {len(items)}")
    key = _word(body, seed, UINT64, "a seed")
    words = [
        _word(body, item, UINT32 if items else UINT64, "a counter") for item in items or [counter]
    ]
    codes = [word.bare if items else f"unpack32({word.bare})" for word in words]
    codes += ["0u"] * (4 - len(items) if items else 2)
    body.includes.add("jit/random.glsl")
    dtype = FLOAT32 if body.module.lacks_doubles else body.module.real
    bits = f"kc_philox(uvec4({', '.join(codes)}), unpack32({key.bare}))"
    body.need(dtype)
    code = f"{'UNIT_FLOAT' if dtype == FLOAT32 else 'UNIT_DOUBLE'}({bits})"
    return Computed(body.temporary(dtype, code), dtype, varying=varies([key, *words]))


def _range(body: Body, *terms: Term) -> Term:
    if not 1 <= len(terms) <= 3:
        raise Mistake(f"range() takes 1 to 3 integers, got {len(terms)}")
    start, stop, step = (*[_ZERO] * (len(terms) == 1), *terms, _ONE)[:3]
    if integer_of(step) == 0:
        raise Mistake("the step of range() must not be zero")
    parts = [integer(body, part, "a bound of range()") for part in (start, stop, step)]
    if all(map(is_known, parts)):
        return on_host(range, *parts)
    return Constant(Range((parts[0], parts[1], parts[2])))


def _reversed(body: Body, sequence: Term, /) -> Term:
    parts = range_parts(sequence)
    if parts is None:
        return unpack(body, sequence)[::-1]
    start, stop, step = (x if is_known(x) else _as_python(body, x, int) for x in parts)
    direction = direction_of(step)
    last = operate(body, ast.Sub, stop, direction)
    if integer_of(step) not in (1, -1):
        excess = operate(body, ast.Mod, operate(body, ast.Sub, last, start), step)
        last = operate(body, ast.Sub, last, excess)
    return _range(
        body, last, operate(body, ast.Sub, start, direction), operate(body, ast.USub, step)
    )


_PYTHON: dict[Any, Handler] = {
    **{kind: _converter(kind) for kind in (int, float)},
    bool: lambda body, x, /: condition_of(body, x),
    complex: _complex,
    abs: lambda body, x, /: elementwise(body, knp.absolute, x),
    min: _extreme(ast.Lt, knp.minimum),
    max: _extreme(ast.Gt, knp.maximum),
    round: _round,
    pow: lambda body, base, exp: operate(body, ast.Pow, base, exp),
    divmod: lambda body, a, b, /: tuple(operate(body, op, a, b) for op in (ast.FloorDiv, ast.Mod)),
    len: _len,
    sum: _total(ast.Add, _ZERO),
    all: lambda body, iterable, /: all_of(body, unpack(body, iterable)),
    any: lambda body, iterable, /: any_of(body, unpack(body, iterable)),
    tuple: lambda body, iterable, /: unpack(body, iterable),
    **{getattr(math, name): _of_python_numbers(getattr(knp, name)) for name in _MATH.split()},
    **{getattr(math, name): _of_python_numbers(ufunc) for name, ufunc in _SPECIAL_MATH.items()},
    **{getattr(math, name): _to_integer(getattr(knp, name)) for name in ("floor", "ceil", "trunc")},
    **{
        getattr(cmath, name): _of_python_numbers(getattr(knp, name), complex)
        for name in _CMATH.split()
    },
    cmath.phase: _of_python_numbers(knp.angle, complex),
    math.pow: _of_python_numbers(knp.power),
    math.log: _log,
    math.hypot: _hypot,
    math.isclose: _isclose,
    math.dist: _dist,
    math.frexp: _frexp,
    math.ldexp: _ldexp,
    math.gcd: _of_integers(knp.gcd),
    math.lcm: _of_integers(knp.lcm),
    math.prod: _total(ast.Mult, _ONE),
}
_HANDLERS: dict[Any, Handler] = {
    **_PYTHON,
    builtins.print: print_values,
    range: _range,
    reversed: _reversed,
    **{module.where: _where for module in (np, knp)},
    **{module.nan_to_num: _nan_to_num for module in (np, knp)},
    **{module.real: lambda body, val: part_of(body, val, "real") for module in (np, knp)},
    **{module.imag: lambda body, val: part_of(body, val, "imag") for module in (np, knp)},
    lang.index: grids.index,
    lang.grid: grids.grid,
    lang.local_index: grids.local_index,
    lang.group_index: grids.group_index,
    lang.barrier: grids.barrier,
    lang.group_sum: grids.group_sum,
    lang.group_min: grids.group_min,
    lang.group_max: grids.group_max,
    lang.local: cells.local,
    lang.shared: cells.shared,
    lang.atomic_add: atomics.atomic_add,
    lang.atomic_min: atomics.atomic_min,
    lang.atomic_max: atomics.atomic_max,
    lang.atomic_exchange: atomics.atomic_exchange,
    lang.atomic_compare_exchange: atomics.atomic_compare_exchange,
    lang.sample: images.sample,
    lang.random: _random,
}
_LIBRARY: dict[Any, Any] = {
    function: getattr(knp, name)
    for name in knp.__all__
    if isinstance(getattr(knp, name), Ufunc) or name in _ELEMENTWISE
    for function in (getattr(knp, name), getattr(np, name, None))
    if function is not None
}
_CONSTANT_ONLY = {getattr(module, name) for module in (np, knp) for name in _ON_DTYPES}
_signature = functools.cache(inspect.signature)


def _library_function(function: Any) -> Any:
    name = getattr(function, "__name__", "")
    if name in knp.special.__all__:
        ours = getattr(knp.special, name)
        if function in (ours, getattr(sys.modules.get("scipy.special"), name, None)):
            return ours
    return _LIBRARY.get(function)


def call(body: Body, function: Any, terms: Sequence[Term], named: Mapping[str, Term]) -> Term:
    """A call of anything but a function that is compiled from its source."""
    name = describe(Constant(function))
    if isinstance(function, Method):
        name, terms = function.name, [function.number, *terms]
        handler: Handler | None = _astype if name == "astype" else _conjugate
    elif isinstance(function, np.dtype) or (
        isinstance(function, type) and issubclass(function, np.generic)
    ):
        handler, terms = _cast, [Constant(function), *terms]
    elif not callable(function) or type(function).__hash__ is None:
        raise Mistake(f"{name} cannot be called")
    else:
        handler = _HANDLERS.get(function)
        is_pure = function in _PYTHON or function in _CONSTANT_ONLY
        is_pure = is_pure or getattr(function, "__module__", None) in ("math", "cmath")
        known = [*terms, *named.values()]
        if is_pure and all(is_known(one) and not images.texture_of(one) for one in known):
            return on_host(function, *terms, **named)
        if handler is None and (ours := _library_function(function)):
            if not terms:
                raise Mistake(f"{name}() takes its first operand by position")
            return elementwise(body, ours, *terms, **named)
    if handler is None:
        raise Mistake(
            f"{name}() is not supported in a kernel, which calls numpy's elementwise functions, "
            "most of math's, those of kompute_c.lang, and your own Python functions"
        )
    try:
        _signature(handler).bind(body, *terms, **named)
    except TypeError as error:
        raise Mistake(f"{name}(): {error}") from None
    return handler(body, *terms, **named)
