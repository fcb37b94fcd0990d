"""Python's operators, and the library's elementwise functions, on terms."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import numpy as knp
from .._codegen.dtypes import BOOL, FLOAT32, DType, real_dtype
from .._codegen.operations import Rule
from .._core import Symbolic
from .arithmetic import apply, cast, choose, computed, truth, varies
from .body import Body
from .intervals import bounds_of, joined_facts
from .memory import number_of
from .promotion import common_type, type_of
from .terms import (
    Computed,
    Constant,
    Fleeting,
    Mistake,
    Numeric,
    Term,
    constant,
    describe,
    integer_of,
    is_known,
    is_number,
    items_of,
    known_value,
)

# Each has its function on constants, and its ufunc.
OPERATORS: dict[type, tuple[Callable[..., Any], Any]] = {
    ast.Add: (operator.add, knp.add),
    ast.Sub: (operator.sub, knp.subtract),
    ast.Mult: (operator.mul, knp.multiply),
    ast.Div: (operator.truediv, knp.divide),
    ast.FloorDiv: (operator.floordiv, knp.floor_divide),
    ast.Mod: (operator.mod, knp.remainder),
    ast.Pow: (operator.pow, knp.power),
    ast.LShift: (operator.lshift, knp.left_shift),
    ast.RShift: (operator.rshift, knp.right_shift),
    ast.BitAnd: (operator.and_, knp.bitwise_and),
    ast.BitOr: (operator.or_, knp.bitwise_or),
    ast.BitXor: (operator.xor, knp.bitwise_xor),
    ast.USub: (operator.neg, knp.negative),
    ast.UAdd: (operator.pos, knp.positive),
    ast.Invert: (operator.invert, knp.invert),
    ast.Eq: (operator.eq, knp.equal),
    ast.NotEq: (operator.ne, knp.not_equal),
    ast.Lt: (operator.lt, knp.less),
    ast.LtE: (operator.le, knp.less_equal),
    ast.Gt: (operator.gt, knp.greater),
    ast.GtE: (operator.ge, knp.greater_equal),
}
# Two of Python's bools give a bool under these, and are integers to the others.
_KEEP_BOOLS = (ast.BitAnd, ast.BitOr, ast.BitXor)
# Far beyond any dtype, and still quick for Python to compute.
_MOST_BITS = 1 << 16


def on_host(function: Callable[..., Any], *terms: Term, **named: Term) -> Constant:
    """A call whose arguments are all constant."""
    keywords = {name: known_value(term) for name, term in named.items()}
    try:
        with np.errstate(all="ignore"):
            return constant(function(*map(known_value, terms), **keywords))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Mistake(f"{type(error).__name__}: {error}") from None


class _Operand(Symbolic):
    """Takes over a call of the library, which so applies its own rules to its arguments."""

    def __init__(self, body: Body, number: Numeric) -> None:
        self.body, self.number = body, number

    def _record(
        self,
        rule: Rule,
        inputs: Sequence[Any],
        outs: Sequence[Any],
        dtype: DType | None,
        casting: str,
        mask: Any,
    ) -> Any:
        if mask is not None or any(out is not None for out in outs):
            raise Mistake(f"{rule.name} takes no out or where in a kernel")
        given = [one.number if isinstance(one, _Operand) else constant(one) for one in inputs]
        results = apply(self.body, rule, [number_of(self.body, one) for one in given], dtype)
        wrapped = tuple([_Operand(self.body, result) for result in results])
        return wrapped if len(wrapped) > 1 else wrapped[0]


def elementwise(body: Body, function: Callable[..., Any], *terms: Term, **named: Term) -> Term:
    def wrapped(term: Term, is_first: bool = False) -> Any:
        is_plain = isinstance(term, Constant) and not is_first
        return known_value(term) if is_plain else _Operand(body, number_of(body, term))

    operands = [wrapped(term, not number) for number, term in enumerate(terms)]
    try:
        result = function(*operands, **{name: wrapped(term) for name, term in named.items()})
    except (TypeError, ValueError) as error:
        raise Mistake(str(error).replace("_Operand", "a number that is not constant")) from None
    results: list[Term] = [one.number for one in (result if type(result) is tuple else [result])]
    return tuple(results) if len(results) > 1 else results[0]


def _power(body: Body, base: Numeric, exponent: Numeric) -> Term:
    kind = common_type(body.module, [base, exponent])
    value, bounds = exponent.value if isinstance(exponent, Constant) else None, bounds_of(exponent)
    if kind.weak and kind.dtype.kind == "i" and bounds and bounds.low < 0 >= bounds.high:
        kind = kind._replace(dtype=body.module.real)
    if value not in (2, 0.5, -0.5) or kind.dtype.kind == "b":
        base = cast(body, base, *kind) if kind.weak else base
        return apply(body, knp.power._rule, [base, exponent])[0]
    number = cast(body, base, *kind)
    if value == -0.5 and body.module.options.fastmath and kind.dtype == FLOAT32:
        return number.named(f"inversesqrt({number.bare})")
    return elementwise(body, knp.power, number, Constant(float(value) if value != 2 else 2))


def operate(body: Body, kind: type, *terms: Term) -> Term:
    if kind not in OPERATORS:
        raise Mistake("@ is not supported in a kernel: write the loop, or use it on whole Arrays")
    on_constants, ufunc = OPERATORS[kind]
    if all(map(is_known, terms)):
        base, count = (integer_of(term) or 0 for term in (terms[0], terms[-1]))
        if kind in (ast.Pow, ast.LShift) and count > _MOST_BITS and abs(base) > (kind is ast.Pow):
            raise Mistake("this constant is too large for any dtype")
        return on_host(on_constants, *terms)
    sequences = [items_of(term) for term in terms]
    if kind is ast.Add and sequences[0] is not None and sequences[1] is not None:
        return sequences[0] + sequences[1]
    if (
        kind is ast.Mult
        and sequences[0] is not None
        and (times := integer_of(terms[1])) is not None
    ):
        return sequences[0] * times
    numbers = [number_of(body, term) for term in terms]
    if kind not in _KEEP_BOOLS and common_type(body.module, numbers) == (BOOL, True):
        numbers = [cast(body, one, body.module.integer, True) for one in numbers]
    if kind is ast.Pow:
        return _power(body, *numbers)
    return apply(body, ufunc._rule, numbers)[0]


def condition_of(body: Body, term: Term) -> Computed | Constant:
    if isinstance(term, tuple):
        return Constant(bool(term))
    if isinstance(term, Constant) and not is_number(term):
        return on_host(bool, term)
    return truth(body, number_of(body, term, "a condition"))


def negation(condition: Computed | Constant) -> Computed | Constant:
    if isinstance(condition, Constant):
        return Constant(not condition.value)
    facts = condition.facts and (condition.facts[1], condition.facts[0])
    return Computed(f"(!{condition.code})", BOOL, True, condition.varying, None, facts)


def connect(body: Body, left: Term, right: Term, is_and: bool, before: list[str]) -> Term:
    """`left and right`, or `or`. The lines `before` run only where `right` is needed."""
    first = computed(body, number_of(body, left))
    second = computed(body, right) if is_number(right) else None  # type: ignore[arg-type]
    if not (second and first.dtype == second.dtype == BOOL):
        first = body.held(first)
        condition = cast(body, first, BOOL)
        if is_and:
            return choose(body, condition, right, first, (before, []))
        return choose(body, condition, first, right, ([], before))
    code = f"({first.code} {'&&' if is_and else '||'} {second.code})"
    if before:
        code = body.temporary(BOOL, first.bare)
        body.block(f"if ({'' if is_and else '!'}{code})", [*before, f"{code} = {second.bare};"])
    facts = joined_facts(first.facts, second.facts, is_and)
    return Computed(code, BOOL, first.weak and second.weak, varies([first, second]), None, facts)


def _fold_truths(body: Body, terms: Sequence[Term], is_and: bool) -> Computed | Constant:
    result: Term = Constant(is_and)
    for term in terms:
        condition = condition_of(body, term)
        if isinstance(condition, Computed):
            is_first = isinstance(result, Constant)
            result = condition if is_first else connect(body, result, condition, is_and, [])
        elif condition.value != is_and:
            return condition
    return condition_of(body, result)


def all_of(body: Body, terms: Sequence[Term]) -> Computed | Constant:
    return _fold_truths(body, terms, True)


def any_of(body: Body, terms: Sequence[Term]) -> Computed | Constant:
    return _fold_truths(body, terms, False)


@dataclass(frozen=True)
class Range(Fleeting):
    parts: tuple[Term, Term, Term]
    misuse = "a range that is not constant can only follow `in`"


def range_parts(term: Term) -> tuple[Term, Term, Term] | None:
    """Its start, stop and step, if it is a range."""
    value = term.value if isinstance(term, Constant) else None
    if isinstance(value, range):
        return Constant(value.start), Constant(value.stop), Constant(value.step)
    return value.parts if isinstance(value, Range) else None


def direction_of(step: Term) -> Constant:
    """1 or -1."""
    if (value := integer_of(step)) is None:
        raise Mistake("the step of this range must be constant")
    return Constant(1 if value > 0 else -1)


def _in_range(body: Body, term: Term, start: Term, stop: Term, step: Term) -> Computed | Constant:
    number = body.held(computed(body, number_of(body, term)))
    first, last = (ast.GtE, ast.Lt) if direction_of(step).value > 0 else (ast.LtE, ast.Gt)
    tests = [compare(body, first, number, start), compare(body, last, number, stop)]
    if number.dtype.kind == "f" or integer_of(step) not in (1, -1):
        size = on_host(abs, step)
        rests = [operate(body, ast.Mod, one, size) for one in (number, start)]
        tests.append(compare(body, ast.Eq, *rests))
    return all_of(body, tests)


def compare(body: Body, kind: type, left: Term, right: Term) -> Term:
    if kind in (ast.Is, ast.IsNot):
        if not any(isinstance(one, Constant) and not is_number(one) for one in (left, right)):
            raise Mistake("`is` compares only with None or a like constant here: use ==")
        is_same = is_known(left) and is_known(right) and known_value(left) is known_value(right)
        return Constant(is_same == (kind is ast.Is))
    if kind in (ast.In, ast.NotIn):
        if parts := range_parts(right):
            found: Any = _in_range(body, left, *parts)
        elif is_known(left) and is_known(right):
            found = on_host(operator.contains, right, left)
        elif (items := items_of(right)) is not None:
            found = any_of(body, [compare(body, ast.Eq, left, item) for item in items])
        else:
            raise Mistake(f"`in` takes a tuple or a range, got {describe(right)}")
        return found if kind is ast.In else negation(found)
    if is_known(left) and is_known(right):
        return on_host(OPERATORS[kind][0], left, right)
    ours, theirs = items_of(left), items_of(right)
    if ours is not None and theirs is not None and kind in (ast.Eq, ast.NotEq):
        pairs = [compare(body, ast.Eq, a, b) for a, b in zip(ours, theirs, strict=False)]
        equal = all_of(body, [Constant(len(ours) == len(theirs)), *pairs])
        return equal if kind is ast.Eq else negation(equal)
    numbers = [number_of(body, left), number_of(body, right)]
    return apply(body, OPERATORS[kind][1]._rule, numbers)[0]


def part_of(body: Body, term: Term, name: str) -> Term:
    """`.real` or `.imag`."""
    number = number_of(body, term)
    if isinstance(number, Constant):
        return on_host(operator.attrgetter(name), number)
    dtype, weak = type_of(body.module, number)
    if dtype.kind != "c":
        return number if name == "real" else cast(body, Constant(False), dtype, weak)
    whole = body.held(computed(body, number))
    code = f"{whole.code}.{'x' if name == 'real' else 'y'}"
    return Computed(code, real_dtype(dtype), weak, whole.varying)
