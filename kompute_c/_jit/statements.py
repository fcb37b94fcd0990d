"""Translates Python's statements, and follows which of them all of a group reach together."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._codegen.dtypes import value_type
from . import memory
from .arithmetic import cast, varies
from .expressions import Expressions, unsupported
from .images import texture_of
from .intervals import bounds_of, counter_bounds, fits, limits
from .module import Module
from .operators import operate
from .promotion import as_weak, common_type, type_of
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
    integer_of,
    items_of,
    map_numbers,
    numbers_in,
    structure,
)
from .variables import Conflict, Findings, Scope, Variables, forgotten, joined, narrowed

# Anything else could end a comment, continue it, or be misread by a preprocessor.
_UNSAFE_IN_COMMENTS = re.compile(r"[^ -~]|[\\\"]|\?\?")


@dataclass
class _Loop:
    breaks: list[Scope | None] = field(default_factory=list)
    turns: list[Scope | None] = field(default_factory=list)  # the ends of a turn
    returns: bool = False


class Statements(Expressions):
    def __init__(
        self, module: Module, source: Source, calls: tuple[ast.AST, ...], findings: Findings
    ) -> None:
        super().__init__(module, source, calls, findings)
        self.variables = Variables(self, source.assignments, findings)
        self.returns: list[Scope | None] = []
        self._loops: list[_Loop] = []
        self._targets: dict[ast.AST, str] = {}
        # The kinds of jump that only a part of the group may have taken.
        self._jumps: set[type] = set()

    @property
    def diverges(self) -> bool:
        return self.in_varying_branch or bool(self._jumps)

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
        self.scope[name] = self.variables.assigned(name, term)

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
                term = map_numbers(term, lambda x, _: self.copied(x) if type(x) is Computed else x)
        for target in targets:
            self._assign(target, term)

    def _assign(self, target: ast.expr, term: Term) -> None:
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
                self._assign(one.value if isinstance(one, ast.Starred) else one, item)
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
            old = self._Name(target)
            if isinstance(old, View):
                raise Mistake(
                    f"{target.id!r} is an array: write to an element, as in {target.id}[i]"
                )
            result = operate(self, type(node.op), old, self.evaluate(node.value))
            self.bind(target.id, self.noted(node, result))
            return
        read, write = self._reference(target)
        old = read()
        write(operate(self, type(node.op), old, self.evaluate(node.value)))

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
            self._jumps.add(type(node))
        ends.append(self.scope)
        self.emit(f"{word};")
        self.scope = None

    def _Break(self, node: ast.Break) -> None:
        self._jump(node, self._loops[-1].breaks, "break")

    def _Continue(self, node: ast.Continue) -> None:
        self._jump(node, self._loops[-1].turns, "continue")

    def _Return(self, node: ast.Return) -> None:
        term = self.evaluate(node.value) if node.value else NONE
        if not self.calls and structure(term) != structure(NONE):
            raise Mistake("a kernel returns nothing: write the result into an array argument")
        self.bind("return", term)
        for loop in self._loops:
            loop.returns = True
        self._jump(node, self.returns, "return")

    def _loop(
        self, node: ast.While | ast.For, head: str, begin_turn: Callable[[], Scope | None]
    ) -> tuple[Scope | None, _Loop]:
        """`begin_turn` writes what starts a turn, and gives the scope if the loop can end there."""
        assert self.scope is not None
        if node.orelse:
            raise Mistake("a loop's else is not supported in a kernel")
        findings, jumps, loop = self.findings, set(self._jumps), _Loop()
        carried = [name for name in dict.fromkeys(assignments_in([node])) if name in self.scope]
        for name in carried:
            self.scope[name] = forgotten(self.scope[name], (node, name) in findings.varying)
        top, outer = dict(self.scope), self.in_varying_branch
        self.in_varying_branch |= node in findings.varying
        self._loops.append(loop)
        with self.aside() as lines:
            ending = begin_turn()
            self.run(node.body)
        loop.turns.append(self.scope)
        self._loops.pop()
        self.node, self.in_varying_branch = node, outer
        self.block(head, lines)
        if self.module.group and (self._jumps - jumps) & {ast.Break, ast.Return}:
            findings.note_varying(node)
        self._jumps = jumps | self._jumps & {ast.Return}
        self._check_next_turn(node, {name: top[name] for name in carried}, joined(loop.turns))
        return ending, loop

    def _check_next_turn(self, node: ast.stmt, top: Scope, bottom: Scope | None) -> None:
        for name, first in top.items() if bottom is not None else ():
            assert bottom is not None
            again = bottom[name]
            if isinstance(first, Conflict):
                continue
            if isinstance(again, Conflict) or structure(first) != structure(again):
                kinds = (
                    again
                    if isinstance(again, Conflict)
                    else Conflict(describe(first), describe(again))
                )
                raise Mistake(
                    f"variable {name!r} may be {kinds} in this loop, and must be one kind of thing"
                )
            was, now = (varies(list(numbers_in(one).values())) for one in (first, again))
            if self.module.group and now and not was:
                self.findings.note_varying((node, name))

    def _While(self, node: ast.While) -> None:
        def begin_turn() -> Scope | None:
            assert self.scope is not None
            condition = self.test(node.test)
            if isinstance(condition, Constant):
                if condition.value:
                    return None
                ending, self.scope = self.scope, None
                self.emit("break;")
                return ending
            if condition.varying:
                self._jumps.add(ast.Break)
            self.emit(f"if (!{condition.code}) break;")
            if_false, if_true = condition.facts or ({}, {})
            ending, self.scope = narrowed(self.scope, if_false), narrowed(self.scope, if_true)
            return ending

        ending, loop = self._loop(node, "while (true)", begin_turn)
        self.scope = joined([ending, *loop.breaks])
        if self.scope is None and not loop.returns:
            raise Mistake("this loop never ends, and nothing can stop a kernel")

    def _range(self, node: ast.expr) -> list[Computed]:
        """Its start, stop and step, in the counter's type."""
        function = self.evaluate(node.func if isinstance(node, ast.Call) else node)
        known = function.value if isinstance(function, Constant) else None
        if isinstance(known, range) and not isinstance(node, ast.Call):
            terms: list[Term] = [Constant(known.start), Constant(known.stop), Constant(known.step)]
        elif known is range and isinstance(node, ast.Call):
            terms = self.evaluate_all(node.args)
            if node.keywords or not 1 <= len(terms) <= 3:
                raise Mistake(
                    f"range() takes 1 to 3 integers, got {len(terms) + len(node.keywords)}"
                )
        else:
            raise Mistake("a for loop in a kernel runs over range(...): count, and index with that")
        terms = [Constant(0), *terms] if len(terms) == 1 else terms
        numbers = [memory.integer(self, x, "a bound of range()") for x in [*terms, Constant(1)][:3]]
        if integer_of(numbers[2]) == 0:
            raise Mistake("the step of range() must not be zero")
        module = self.module
        weak = [
            Constant(value)
            if (value := integer_of(one)) is not None
            else cast(self, one, as_weak(module, type_of(module, one).dtype, int), True)
            for one in numbers
        ]
        kind = common_type(module, weak)
        # The body may assign the variables that they were computed from.
        return [
            cast(self, one, *kind)
            if isinstance(one, Constant)
            else self.copied(cast(self, one, *kind))
            for one in weak
        ]

    def _For(self, node: ast.For) -> None:
        numbers = start, stop, step = self._range(node.iter)
        dtype, name = start.dtype, self.fresh_name()
        first, last, stride = (bounds_of(one) or limits(dtype) for one in numbers)
        rises, falls = stride.low > 0, stride.high < 0
        bounds = counter_bounds(first, last, stride)
        beyond = bounds.low + min(stride.low, 0), bounds.high + max(stride.high, 0)
        head = f"for ({value_type(dtype)} {name} = {start.bare}"
        if (rises or falls) and fits(*beyond, dtype):
            head += f"; {name} {'<' if rises else '>'} {stop.code}; {name} += {step.bare})"
        else:
            # The counter could overflow before it passes the stop, so the turns are counted.
            turns = f"kc_turns({start.bare}, {stop.bare}, {step.bare})"
            head += f", left = {turns}; left != 0; left--, {name} += {step.bare})"
        counter = Computed(name, dtype, True, varies(numbers), bounds)
        is_never_empty = (rises and first.high < last.low) or (falls and first.low > last.high)

        def begin_turn() -> Scope | None:
            assert self.scope is not None
            ending = None if is_never_empty else dict(self.scope)
            if counter.varying:
                self._jumps.add(ast.Break)
            self._assign(node.target, counter)
            return ending

        ending, loop = self._loop(node, head, begin_turn)
        self.scope = joined([ending, *loop.turns, *loop.breaks])
