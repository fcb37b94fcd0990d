"""Applies the library's rules and casts to terms, and writes their graphs as GLSL expressions."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._codegen import values
from .._codegen.dtypes import BOOL, FLOAT32, INT32, UINT64, DType
from .._codegen.operations import Comparison, Operation, Rule
from .._codegen.promotion import numeric
from .._codegen.values import Conversion, Number, Scalar, Value, in_order
from .body import Body, is_atom
from .intervals import bounds_of, comparison_facts, fits, hull, limits, result_bounds, within
from .literals import converted, literal, zero_literal
from .promotion import PYTHON_TYPES, common_type, type_of
from .terms import (
    Argument,
    Computed,
    Constant,
    Mistake,
    Numeric,
    Term,
    Type,
    bare,
    describe,
    expanded,
    map_numbers,
    numbers_in,
    structure,
)

# A longer expression gets a line of its own.
_LONG_CODE = 80
_DISCARDS = "this would drop an imaginary part: take .real or abs() first"
_SLOT = re.compile(r"\{(\d+)\}")
# With fastmath, these float32 functions are the device's own.
_NATIVE = {
    "kc_divide({0}, {1})": "{0} / {1}",
    "kc_negative({0})": "-{0}",
    "kc_absolute({0})": "abs({0})",
    **{f"kc_{name}({{0}})": f"{name}({{0}})" for name in ("sqrt", "sin", "cos")},
    **{f"kc_{name}({{0}})": f"{name}({{0}})" for name in ("exp", "exp2", "log", "log2")},
}
# For operands that are known to be positive, where GLSL agrees with Python.
_OF_POSITIVES = {
    "floor_divide": Operation("floor_divide", numeric, iu="{0} / {1}"),
    "remainder": Operation("remainder", numeric, iu="{0} % {1}"),
}


class _Template(NamedTuple):
    text: str  # in which slot 2k is operand k, and slot 2k + 1 the same without parentheses
    uses: tuple[int, ...]


@functools.cache
def _parsed(template: str) -> _Template:
    def slot(match: re.Match[str]) -> str:
        before, after = template[: match.start()], template[match.end() :]
        is_alone = before.endswith(("(", ", ")) and after.startswith((")", ","))
        return f"{{{2 * int(match[1]) + is_alone}}}"

    outline = template
    while (shorter := re.sub(r"\([^()]*\)", "_", outline)) != outline:
        outline = shorter
    is_primary = re.fullmatch(r"[\w.{}]+", outline) and not template.startswith("(")
    text = _SLOT.sub(slot, template)
    return _Template(text if is_primary else f"({text})", tuple(map(int, _SLOT.findall(template))))


_NATIVE_QUOTIENT = _parsed("{0} / {1}").text


def _is_native_root(code: str) -> bool:
    """Only fastmath writes GLSL's own sqrt. Any code that goes on after it has parentheses."""
    return code.startswith("sqrt(")


class _Step(NamedTuple):
    value: Value
    template: str
    is_repeated: bool


class _Graph(NamedTuple):
    """Results of the library's rules, prepared for writing. Its leaves are operands, by number."""

    results: Sequence[Value]
    steps: Sequence[_Step]
    includes: frozenset[str]


def _prepared(results: Sequence[Value], is_fast: bool) -> _Graph:
    order = in_order(results)
    includes: set[str] = set()
    uses = Counter(results)
    templates = []
    for value in order:
        if value.discards:
            raise Mistake(_DISCARDS)
        is_native = is_fast and value.dtype == FLOAT32 and value.template in _NATIVE
        includes.update(() if is_native else value.includes)
        text, slots = _parsed(_NATIVE[value.template] if is_native else value.template)
        templates.append(text)
        for earlier in [value.inputs[slot] for slot in slots]:
            # Only a floating-point variable makes the arithmetic that leads to it precise.
            uses[earlier] += 2 if earlier.dtype.kind in "fc" and value.dtype.kind not in "fc" else 1
    steps = [_Step(one, text, uses[one] > 1) for one, text in zip(order, templates, strict=True)]
    return _Graph(results, steps, frozenset(includes))


@functools.cache
def _cast_graph(source: DType, dtype: DType, from_host: bool = False) -> _Graph:
    leaf = Scalar(0, PYTHON_TYPES[source.kind]) if from_host else Value(source, operand=0)
    return _prepared([values.cast(leaf, dtype)], False)


@functools.cache
def _rule_graph(
    rule: Rule, types: tuple[tuple[Type, bool], ...], dtype: str | None, is_fast: bool
) -> _Graph:
    """`types` also says of each operand whether it is computed on the device."""
    terms = [
        Value(own, operand=number)
        if is_computed and not weak
        else Scalar(number, PYTHON_TYPES[own.kind] if weak else own)
        for number, ((own, weak), is_computed) in enumerate(types)
    ]
    try:
        if dtype is None:
            return _prepared(rule.express(terms), is_fast)
        return _prepared(rule.express_as(terms, np.dtype(dtype), "same_kind"), is_fast)
    except TypeError as error:
        raise Mistake(str(error)) from None


def _write(body: Body, graph: _Graph, operands: Sequence[Numeric]) -> list[str]:
    body.includes |= graph.includes
    codes: dict[Value, str] = {}
    for value, template, is_repeated in graph.steps:
        body.need(value.dtype)
        if value.number:
            term = operands[value.number.operand]
            code = _number(body, value.number, term)
            is_repeated = is_repeated and not isinstance(term, Constant)
        elif value.operand is not None:
            code = operands[value.operand].code  # type: ignore[union-attr]
        elif template == _NATIVE_QUOTIENT and _is_native_root(codes[value.inputs[1]]):
            # Asked to keep infinities and NaN, a driver does not merge the two slow instructions.
            code = f"({codes[value.inputs[0]]} * inverse{codes[value.inputs[1]]})"
        else:
            code = template.format(
                *[x for one in value.inputs for x in (codes[one], bare(codes[one]))]
            )
        is_long = len(code) > _LONG_CODE and not _is_native_root(code)
        if (is_repeated or is_long) and not is_atom(code):
            code = body.temporary(value.dtype, bare(code))
        codes[value] = code
    return [codes[result] for result in graph.results]


def _number(body: Body, number: Number, term: Numeric) -> str:
    """A weak operand in the dtype that a rule has chosen for it."""
    _, dtype, conversion = number
    if isinstance(term, Argument):
        return body.module.number(Number(term.position, dtype, conversion))
    if isinstance(term, Constant):
        value = _converted(body, term.value, dtype, conversion)
        return literal(value, number.carrier, not body.module.options.fastmath)
    if term.dtype == dtype == number.carrier and conversion == Conversion.CHECKED:
        return term.code
    if conversion in (Conversion.CLAMP_BELOW, Conversion.CLAMP_ABOVE) and term.dtype.kind == "i":
        side = int(conversion == Conversion.CLAMP_ABOVE)
        end = (limits(dtype).low, limits(dtype).high)[side]
        if fits(end, end, term.dtype):
            code = f"{('max', 'min')[side]}({term.bare}, {literal(end, term.dtype)})"
            term = Computed(code, term.dtype)
    return cast(body, cast(body, term, dtype), number.carrier).code


def _converted(body: Body, value: Any, dtype: DType, conversion: Conversion) -> Any:
    try:
        return converted(value, dtype, conversion)
    except (OverflowError, ValueError) as error:
        if not body.doubt:
            body.doubt = Mistake(str(error))
            body.doubt.places = body.places()
        return 0


def cast(body: Body, number: Numeric, dtype: DType, weak: bool = False) -> Computed:
    """numpy's unsafe cast, in which a Python integer must fit."""
    if isinstance(number, Computed):
        if number.dtype == dtype:
            if number.weak == weak and dtype.kind != "b":
                return number
            code, facts = number.code, number.facts
        else:
            graph = _cast_graph(number.dtype, dtype)
            code, facts = _write(body, graph, [number])[0], None
        return Computed(code, dtype, weak, number.varying, within(bounds_of(number), dtype), facts)
    if type_of(body.module, number).dtype.kind == "c" and dtype.kind not in "bc":
        raise Mistake(_DISCARDS)
    if isinstance(number, Argument):
        graph = _cast_graph(type_of(body.module, number).dtype, dtype, True)
        return Computed(_write(body, graph, [number])[0], dtype, weak)
    body.need(dtype)
    if isinstance(number.value, np.generic):
        with np.errstate(all="ignore"):
            value = number.value.astype(dtype)
    else:
        value = _converted(body, number.value, dtype, Conversion.CHECKED)
    code = literal(value, dtype, not body.module.options.fastmath)
    return Computed(code, dtype, weak, bounds=within(bounds_of(Constant(value)), dtype))


def computed(body: Body, number: Numeric) -> Computed:
    """In its own type."""
    if isinstance(number, Computed):
        return number
    return cast(body, number, *common_type(body.module, [number]))


def zero(body: Body, dtype: DType) -> str:
    body.need(dtype)
    return zero_literal(dtype, not body.module.options.fastmath)


def varies(terms: Sequence[Term | None]) -> bool:
    return any(isinstance(term, Computed) and term.varying for term in terms)


def _strong(body: Body, number: Numeric, dtype: DType) -> Computed:
    value = cast(body, number, dtype)
    # glslang would fold arithmetic on literals in double precision.
    return body.copied(value) if isinstance(number, Constant) and dtype.kind in "fc" else value


def _by_value(body: Body, operands: Sequence[Numeric], working: DType) -> list[Numeric]:
    """Integers for a comparison, in which none may wrap."""
    result: list[Numeric] = []
    for one in operands:
        own = type_of(body.module, one).dtype
        if within(bounds_of(one), working):
            one = cast(body, one, working)
        elif isinstance(one, Computed) or (isinstance(one, Argument) and working != UINT64):
            one = cast(body, one, own)
        result.append(one)
    return result


def _express(body: Body, rule: Rule, operands: Sequence[Numeric], dtype: DType | None) -> _Graph:
    types = tuple([(type_of(body.module, one), isinstance(one, Computed)) for one in operands])
    # As a str, since numpy takes None to equal float64.
    return _rule_graph(
        rule, types, None if dtype is None else dtype.str, body.module.options.fastmath
    )


def apply(
    body: Body, rule: Rule, given: Sequence[Numeric], dtype: DType | None = None
) -> list[Computed]:
    """The outputs of a ufunc. They are weak if all of its operands are."""
    module, operands = body.module, list(given)
    working, weak = common_type(module, operands)
    weak, lead = weak and dtype is None, 0
    is_integer_order = isinstance(rule, Comparison) and working.kind in "iu"
    if is_integer_order:
        operands = _by_value(body, operands, working)
    elif weak or all(isinstance(one, Constant) for one in operands):
        # One takes the type that all are to have, and the others adopt it by numpy's rules.
        types = [type_of(module, one) for one in operands]
        fit = [i for i, one in enumerate(types) if one.weak == weak]
        fit = [i for i in fit if not weak or types[i].dtype.kind == working.kind] or [0]
        lead = next((i for i in fit if not isinstance(operands[i], Constant)), fit[0])
        own = working if types[lead].weak else types[lead].dtype
        operands[lead] = _strong(body, operands[lead], own)
    if rule.name in _OF_POSITIVES and working.kind in "iu" and dtype is None:
        a, b = (within(bounds_of(one), working) for one in given)
        rule = _OF_POSITIVES[rule.name] if a and b and a.low >= 0 and b.low > 0 else rule
    graph = _express(body, rule, operands, dtype)
    if weak and working.kind in "bi" and graph.results[0].dtype.kind == "f":
        operands = [_strong(body, given[0], module.real), *given[1:]]
        graph = _express(body, rule, operands, dtype)
    codes, varying = _write(body, graph, operands), varies(given)
    facts = comparison_facts(rule.name, *given) if is_integer_order else None
    outputs = []
    for code, result in zip(codes, graph.results, strict=True):
        bounds = result_bounds(rule.name, given, result.dtype)
        output = Computed(code, result.dtype, weak, varying, bounds, facts)
        is_narrow = result.dtype.kind in "iu" and result.dtype.itemsize < INT32.itemsize
        outputs.append(cast(body, output, module.integer, True) if weak and is_narrow else output)
    return outputs


def truth(body: Body, number: Numeric) -> Computed | Constant:
    if isinstance(number, Constant):
        return Constant(bool(number.value))
    return cast(body, number, BOOL, True)


def choose(
    body: Body,
    condition: Computed,
    chosen: Term,
    otherwise: Term,
    before: tuple[list[str], list[str]] | None = None,
) -> Term:
    """`chosen if condition else otherwise`. Each needs its own lines of `before` to run first."""
    chosen, otherwise = expanded(chosen), expanded(otherwise)
    if structure(chosen) != structure(otherwise):
        raise Mistake(
            f"a condition that only the device knows cannot choose between {describe(chosen)} and "
            f"{'another' if describe(chosen) == describe(otherwise) else describe(otherwise)}"
        )
    firsts, seconds = numbers_in(chosen), numbers_in(otherwise)
    branches = before or ([], [])
    pairs: dict[Any, list[Computed]] = {}
    for path, first in firsts.items():
        kind: Type = common_type(body.module, [first, seconds[path]])
        pairs[path] = []
        for number, lines in zip((first, seconds[path]), branches, strict=True):
            with body.aside() as casting:
                pairs[path].append(cast(body, number, *kind))
            lines += casting
    is_plain = len(pairs) == 1 and not any(branches)
    results = {}
    for path, (a, b) in pairs.items():
        if is_plain:
            code = f"({condition.code} ? {a.code} : {b.code})"
        else:
            code = body.fresh_name()
            body.emit(f"{body.declarator(a.dtype, code)};")
            for number, lines in zip((a, b), branches, strict=True):
                lines.append(f"{code} = {number.bare};")
        bounds = hull(a.bounds, b.bounds)
        results[path] = Computed(code, a.dtype, a.weak, varies([condition, a, b]), bounds)
    if not is_plain:
        body.block(f"if ({condition.bare})", *branches)
    return map_numbers(chosen, lambda _, path: results[path])
