"""Translates statements other than loops, and follows which of them a whole group reaches."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import memory
from .expressions import Expressions, unsupported
from .images import texture_of
from .module import Module
from .operators import on_host, operate
from .source import Source, assignments_in, nodes_in
from .subscripts import place, unpack
from .terms import (
    NONE,
    Computed,
    Constant,
    Mistake,
    Term,
    View,
    describe,
    items_of,
    map_numbers,
    structure,
)
from .variables import Findings, Scope, Variables, forgotten, joined, narrowed

# Anything else could end a comment, continue it, or be misread by a preprocessor.
_UNSAFE_IN_COMMENTS = re.compile(r"[^ -~]|[\\\"]|\?\?")


@dataclass
class Exits:
    """The scopes with which a loop's body is left."""

    breaks: list[Scope | None] = field(default_factory=list)
    turns: list[Scope | None] = field(default_factory=list)  # by continue
    returns: bool = False


class Statements(Expressions):
    def __init__(
        self, module: Module, source: Source, calls: tuple[ast.AST, ...], findings: Findings
    ) -> None:
        super().__init__(module, source, calls, findings)
        self.variables = Variables(self, findings)
        self.returns: list[Scope | None] = []
        self.loops: list[Exits] = []
        self._targets: dict[ast.AST, str] = {}
        # The kinds of jump that only a part of the group may have taken.
        self.jumps: set[type] = set()

    @property
    def diverges(self) -> bool:
        return self.in_varying_branch or bool(self.jumps)

    def target_name(self) -> str | None:
        return self._targets.get(self.node)

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for node in statements:
            if self.scope is None:
                return
            method: Callable[[Any], None] | None = getattr(self, f"_{type(node).__name__}", None)
            self.node, start = node, len(self.lines)
            try:
                if method is None:
                    raise unsupported(node)
                method(node)
            except Mistake as mistake:
                raise self.source.place(mistake, node.lineno) from None
            if len(self.lines) > start:
                text = _UNSAFE_IN_COMMENTS.sub("'", self.source.locate(node.lineno)[1])
                self.lines.insert(start, f"// {text}")

    def bind(self, name: str, term: Term) -> None:
        assert self.scope is not None
        # A return that nothing leads around is the only one that runs.
        is_last = name == "return" and not (self.returns or self.loops or self.branches)
        is_single = is_last or self.source.assignments[name] == 1
        term = term if is_single else memory.as_number(self, term)
        self.scope[name] = self.variables.assigned(name, term, is_single)

    def snapshot(self, term: Term) -> Term:
        """A copy that later assignments leave as it is."""
        return map_numbers(term, lambda x, _: self.copied(x) if isinstance(x, Computed) else x)

    def _Assert(self, node: ast.Assert) -> None:
        condition = self.test(node.test)
        if isinstance(condition, Computed):
            raise Mistake("assert takes only what is known while compiling, such as dtype and ndim")
        if not condition.value:
            reason = f": {on_host(str, self.evaluate(node.msg)).value}" if node.msg else ""
            raise Mistake(f"the assertion fails{reason}")

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _Assign(self, node: ast.Assign) -> None:
        self._assign_all(node.targets, node.value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign_all([node.target], node.value)

    def _assign_all(self, targets: Sequence[ast.expr], node: ast.expr) -> None:
        pairs = zip(
            getattr(targets[0], "elts", targets), getattr(node, "elts", [node]), strict=False
        )
        self._targets = {value: one.id for one, value in pairs if isinstance(one, ast.Name)}
        term = self.evaluate(node)
        if len(targets) > 1 or isinstance(term, tuple | View):
            changed = assignments_in(targets)
            if changed and any(getattr(one, "id", "") in changed for one in nodes_in([node])):
                # As in `a, b = b, a`, where a later value reads what an earlier one replaces.
                term = self.snapshot(term)
        for target in targets:
            self.assign(target, term)

    def assign(self, target: ast.expr, term: Term) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, term)
        elif isinstance(target, ast.Tuple | ast.List):
            items = unpack(self, term)
            if starred := [one for one in target.elts if isinstance(one, ast.Starred)]:
                first = target.elts.index(starred[0])
                last = max(first, len(items) - (len(target.elts) - first - 1))
                items = (*items[:first], items[first:last], *items[last:])
            if len(items) != len(target.elts):
                raise Mistake(f"cannot unpack {len(items)} values into {len(target.elts)} targets")
            for one, item in zip(target.elts, items, strict=True):
                self.assign(one.value if isinstance(one, ast.Starred) else one, item)
        else:
            self._reference(target)[1](memory.contents(self, term))

    def _reference(self, target: ast.expr) -> tuple[Callable[[], Term], Callable[[Term], None]]:
        """Evaluates an element's or a field's place once, and gives a reader and a writer of it."""
        assert isinstance(target, ast.Attribute | ast.Subscript)
        base = self.evaluate(target.value)
        if isinstance(target, ast.Attribute):
            if not isinstance(base, View):
                raise Mistake(f"the attributes of {describe(base)} cannot be assigned")
            view = memory.field(base, target.attr)
        elif texture := texture_of(base):
            key = self.evaluate(target.slice)
            at = items_of(key) or (key,)
            return lambda: texture.load(self, at), lambda term: texture.store(self, at, term)
        else:
            view = place(self, base, self.evaluate(target.slice))
        return lambda: memory.read(self, view), lambda term: memory.store(self, view, term)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        target = node.target
        if isinstance(target, ast.Name):
            old = memory.as_number(self, self._Name(target))
            if isinstance(old, View):
                raise Mistake(
                    f"{target.id!r} is an array: write to an element, as in {target.id}[i]"
                )
            result = operate(self, type(node.op), old, self.evaluate(node.value))
            self.bind(target.id, self.noted(node, result))
            return
        read, write = self._reference(target)
        old = memory.contents(self, read())
        write(self._updated(type(node.op), old, memory.contents(self, self.evaluate(node.value))))

    def _updated(self, kind: type, old: Term, operand: Term) -> Term:
        """A field's own array, or a pixel, is updated number by number, as in numpy."""
        if not isinstance(old, tuple):
            return operate(self, kind, old, operand)
        operands = operand if isinstance(operand, tuple) else (self.snapshot(operand),) * len(old)
        if len(operands) != len(old):
            raise Mistake(f"expected a number or {len(old)} of them, got {describe(operand)}")
        return tuple([self._updated(kind, *pair) for pair in zip(old, operands, strict=True)])

    def _If(self, node: ast.If) -> None:
        condition = self.test(node.test)
        if isinstance(condition, Constant):
            self.run(node.body if condition.value else node.orelse)
            return
        assert self.scope is not None
        before, (if_false, if_true) = self.scope, condition.facts or ({}, {})
        ends, blocks = [], []
        for facts, statements in ((if_true, node.body), (if_false, node.orelse)):
            self.scope = narrowed(before, facts)
            with self.branch(condition) as lines:
                self.run(statements)
            ends.append(self.scope)
            blocks.append(lines)
        self.block(f"if ({condition.bare})", *blocks)
        self.scope = joined(ends)

    def _jump(self, node: ast.stmt, ends: list[Scope | None], word: str) -> None:
        if self.diverges:
            self.jumps.add(type(node))
        ends.append(self.scope)
        self.emit(f"{word};")
        self.scope = None

    def _Break(self, node: ast.Break) -> None:
        self._jump(node, self.loops[-1].breaks, "break")

    def _Continue(self, node: ast.Continue) -> None:
        self._jump(node, self.loops[-1].turns, "continue")

    def _Return(self, node: ast.Return) -> None:
        term = self.evaluate(node.value) if node.value else NONE
        if not self.calls and structure(term) != structure(NONE):
            raise Mistake("a kernel returns nothing: write the result into an array argument")
        self.bind("return", term)
        for loop in self.loops:
            assert self.scope is not None
            loop.returns, self.scope["return"] = True, forgotten(self.scope["return"])
        self._jump(node, self.returns, "return")
