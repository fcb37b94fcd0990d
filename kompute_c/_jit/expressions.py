"""Evaluates Python expressions, in Python's order, to terms."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from . import functions
from .arithmetic import choose
from .body import Body
from .memory import as_number, contents
from .module import Module
from .operators import compare, condition_of, connect, negation, on_host, operate
from .printing import Text
from .source import Source
from .subscripts import attribute, subscript, unpack
from .terms import (
    Computed,
    Constant,
    Fleeting,
    Mistake,
    Term,
    Type,
    constant,
    count_items,
    describe,
    is_known,
)
from .variables import Conflict, Findings, Scope

_MOST_ITEMS = 4096
_UNSUPPORTED = {
    "AsyncFunctionDef": "an inner function is",
    "FunctionDef": "an inner function is",
    "ClassDef": "a class is",
    "Delete": "del is",
    "Dict": "a dict is",
    "DictComp": "a comprehension is",
    "GeneratorExp": "a generator is",
    "ImportFrom": "import is",
    "Lambda": "an inner lambda is",
    "List": "a list is",
    "ListComp": "a comprehension is",
    "NamedExpr": ":= is",
    "Set": "a set is",
    "SetComp": "a comprehension is",
    "Starred": "* here is",
    "TryStar": "try is",
    "YieldFrom": "yield is",
}
_ADVICE = {
    "List": ": use a tuple, or kl.local for an array",
    "ListComp": ": write a loop over a kl.local array",
    "FunctionDef": ": define it outside, and call it here",
    "Lambda": ": define it outside, and call it here",
}


def unsupported(node: ast.AST) -> Mistake:
    kind = type(node).__name__
    what = _UNSUPPORTED.get(kind, f"{kind.lower()} is")
    return Mistake(f"{what} not supported in a kernel{_ADVICE.get(kind, '')}")


class Expressions(Body):
    """`calls` has the call expressions that led to this function."""

    def __init__(
        self, module: Module, source: Source, calls: tuple[ast.AST, ...], findings: Findings
    ) -> None:
        super().__init__(module)
        self.source, self.calls, self.findings = source, calls, findings
        self.scope: Scope | None = {}  # None after a return, a break or a continue
        self.node: ast.expr | ast.stmt = source.tree
        self.in_varying_branch, self.branches = False, 0

    def site(self) -> Hashable:
        return *self.calls, self.node

    def places(self) -> list[tuple[str, str]]:
        return [self.source.locate(self.node.lineno)]

    def call_source(
        self, function: Any, terms: Sequence[Term], named: Mapping[str, Term]
    ) -> Term | None:
        """The result of a function that is compiled from its source; None for any other."""
        raise NotImplementedError

    @contextlib.contextmanager
    def branch(self, condition: Computed | Constant) -> Iterator[list[str]]:
        """Gathers lines that run only under `condition`."""
        outer = self.in_varying_branch
        self.in_varying_branch |= isinstance(condition, Computed) and condition.varying
        self.branches += 1
        with self.aside() as lines:
            yield lines
        self.branches -= 1
        self.in_varying_branch = outer

    def evaluate(self, node: ast.expr, is_used_at_once: bool = False) -> Term:
        method: Callable[[Any], Term] | None = getattr(self, f"_{type(node).__name__}", None)
        outer, self.node = self.node, node
        try:
            if method is None:
                raise unsupported(node)
            term = method(node)
            if (
                isinstance(term, Constant)
                and isinstance(term.value, Fleeting)
                and not is_used_at_once
            ):
                raise Mistake(term.value.misuse)
        except Mistake as mistake:
            raise self.source.place(mistake, node.lineno) from None
        self.node = outer
        return term

    def evaluate_all(self, nodes: Sequence[ast.expr], is_used_at_once: bool = False) -> list[Term]:
        terms: list[Term] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                terms += unpack(self, self.evaluate(node.value))
            else:
                terms.append(self.evaluate(node, is_used_at_once))
        return terms

    def noted(self, node: ast.AST, term: Term) -> Term:
        if isinstance(term, Computed):
            self.findings.note_result(node, Type(term.dtype, term.weak))
        return term

    def _Constant(self, node: ast.Constant) -> Term:
        return Constant(node.value)

    def _Name(self, node: ast.Name) -> Term:
        assert self.scope is not None
        if node.id not in self.source.assignments:
            return constant(self.source.resolve(node.id))
        term = self.scope.get(node.id)
        if term is None:
            raise Mistake(f"variable {node.id!r} may be unset here: assign it on every path before")
        if isinstance(term, Conflict):
            raise term.mistake(f"variable {node.id!r}", " here")
        return term

    def _Tuple(self, node: ast.Tuple) -> Term:
        items = tuple(self.evaluate_all(node.elts))
        # Tuples of tuples can double with each line.
        if count_items(items) > _MOST_ITEMS:
            raise Mistake(f"a tuple must hold under {_MOST_ITEMS} items in all: use an array")
        return items

    def _Slice(self, node: ast.Slice) -> Term:
        parts = [
            self.evaluate(x) if x else Constant(None) for x in (node.lower, node.upper, node.step)
        ]
        if not all(map(is_known, parts)):
            raise Mistake("a kernel indexes single elements: slice the array before the call")
        return on_host(slice, *parts)

    def _JoinedStr(self, node: ast.JoinedStr) -> Term:
        pieces = []
        for part in node.values:
            if not isinstance(part, ast.FormattedValue):
                pieces.append((self.evaluate(part), ""))
                continue
            value = contents(self, self.evaluate(part.value))
            if isinstance(value, Computed):
                value = self.copied(value)
            form = self.evaluate(part.format_spec) if part.format_spec else Constant("")
            if not (isinstance(form, Constant) and isinstance(form.value, str)):
                raise Mistake("a format must be constant")
            pieces.append((value, form.value))
        if all(is_known(term) for term, _ in pieces):
            return Constant("".join(on_host(format, x, Constant(form)).value for x, form in pieces))
        return Constant(Text(tuple(pieces)))

    def _Attribute(self, node: ast.Attribute) -> Term:
        return attribute(self, self.evaluate(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Term:
        return subscript(self, self.evaluate(node.value), self.evaluate(node.slice))

    def _UnaryOp(self, node: ast.UnaryOp) -> Term:
        if isinstance(node.op, ast.Not):
            return negation(self.test(node.operand))
        return operate(self, type(node.op), self.evaluate(node.operand))

    def _BinOp(self, node: ast.BinOp) -> Term:
        # Not by recursion, since a long sum leans far to the left.
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        term = self.evaluate(chain[-1].left)
        for link in reversed(chain):
            term = self.noted(link, operate(self, type(link.op), term, self.evaluate(link.right)))
        return term

    def _short_circuit(self, steps: Sequence[Callable[[], Term]], is_and: bool) -> Term:
        result = steps[0]()
        for step in steps[1:]:
            if not isinstance(result, Computed):
                condition = condition_of(self, result)
                if isinstance(condition, Constant):
                    if condition.value != is_and:
                        break
                    result = step()
                    continue
            with self.branch(result if isinstance(result, Computed) else condition) as lines:
                right = as_number(self, step())
            result = connect(self, result, right, is_and, lines)
            if isinstance(right, Constant) and condition_of(self, right).value != is_and:  # type: ignore[union-attr]
                break
        return result

    def _BoolOp(self, node: ast.BoolOp) -> Term:
        steps = [functools.partial(self.evaluate, value) for value in node.values]
        return self._short_circuit(steps, isinstance(node.op, ast.And))

    def test(self, node: ast.expr) -> Computed | Constant:
        """Its truth. The operands of `and` and `or` then need no common type."""
        if not isinstance(node, ast.BoolOp):
            return condition_of(self, self.evaluate(node))
        is_and = isinstance(node.op, ast.And)
        steps = [functools.partial(self.test, value) for value in node.values]
        return condition_of(self, self._short_circuit(steps, is_and))

    def _Compare(self, node: ast.Compare) -> Term:
        return self._chain(self.evaluate(node.left), node, 0)

    def _chain(self, left: Term, node: ast.Compare, link: int) -> Term:
        is_searched = isinstance(node.ops[link], ast.In | ast.NotIn) and link + 1 == len(node.ops)
        right = self.evaluate(node.comparators[link], is_searched)
        result = compare(self, type(node.ops[link]), left, right)
        if link + 1 == len(node.ops):
            return result
        return self._short_circuit(
            [lambda: result, lambda: self._chain(right, node, link + 1)], True
        )

    def _IfExp(self, node: ast.IfExp) -> Term:
        condition = self.test(node.test)
        if isinstance(condition, Constant):
            return self.evaluate(node.body if condition.value else node.orelse)
        with self.branch(condition) as first:
            chosen = as_number(self, self.evaluate(node.body))
        with self.branch(condition) as second:
            otherwise = as_number(self, self.evaluate(node.orelse))
        return self.noted(node, choose(self, condition, chosen, otherwise, (first, second)))

    def _Call(self, node: ast.Call) -> Term:
        function = self.evaluate(node.func, is_used_at_once=True)
        if not isinstance(function, Constant):
            raise Mistake(f"{describe(function)} cannot be called")
        terms = self.evaluate_all(node.args, function.value is print or function.value is reversed)
        if any(keyword.arg is None for keyword in node.keywords):
            raise Mistake("** in a call is not supported in a kernel")
        named = {keyword.arg or "": self.evaluate(keyword.value) for keyword in node.keywords}
        result = self.call_source(function.value, terms, named)
        if result is None:
            result = functions.call(self, function.value, terms, named)
        return self.noted(node, result)
