"""Translates `while` and `for`."""

from __future__ import annotations

import ast
from collections.abc import Callable

from .._codegen.dtypes import value_type
from .arithmetic import cast, varies
from .intervals import bounds_of, counter_bounds, fits, limits
from .memory import integer
from .operators import range_parts
from .promotion import as_weak, common_type, type_of
from .source import assignments_in
from .statements import Exits, Statements
from .subscripts import subscript
from .terms import (
    Computed,
    Constant,
    Mistake,
    Term,
    describe,
    integer_of,
    items_of,
    numbers_in,
    structure,
)
from .variables import Conflict, Scope, forgotten, joined, narrowed


class Loops(Statements):
    def _loop(
        self, node: ast.While | ast.For, head: str, begin_turn: Callable[[], Scope | None]
    ) -> None:
        """`begin_turn` writes what starts a turn, and gives the scope if the loop can end there."""
        assert self.scope is not None
        if node.orelse:
            raise Mistake("a loop's else is not supported in a kernel")
        findings, jumps, exits = self.findings, set(self.jumps), Exits()
        before, assigned, barriers = (
            self.scope,
            dict.fromkeys(assignments_in([node])),
            self.barriers,
        )
        top = {
            name: forgotten(before[name], findings.varying_in(node, name))
            for name in assigned
            if name in before
        }
        self.scope, outer = before | top, self.in_varying_branch
        self.in_varying_branch |= node in findings.varying
        self.loops.append(exits)
        with self.aside() as lines:
            ending = begin_turn()
            self.run(node.body)
        bottom = joined([*exits.turns, self.scope])
        self.loops.pop()
        self.node, self.in_varying_branch = node, outer
        self.block(head, lines)
        if self.barriers > barriers:
            self.publish_writes()
        if self.module.group and (self.jumps - jumps) & {ast.Break, ast.Return}:
            findings.note_varying(node)
        self.jumps = jumps | self.jumps & {ast.Return}
        for name, term in top.items() if bottom else ():
            self._check_next_turn(node, name, term, bottom[name])  # type: ignore[index]
        self.scope = joined([ending, bottom if isinstance(node, ast.For) else None, *exits.breaks])
        if self.scope is None and not exits.returns:
            raise Mistake("this loop never ends, and nothing can stop a kernel")
        # lavapipe cuts a long loop short, so no range may rest on the way in which a loop ended.
        for name, term in (self.scope or {}).items():
            self.scope[name] = forgotten(term) if name in assigned else before[name]  # type: ignore[index]

    def _check_next_turn(
        self, node: ast.stmt, name: str, first: Term | Conflict, again: Term | Conflict
    ) -> None:
        if isinstance(first, Conflict):
            return
        if isinstance(again, Conflict) or structure(first) != structure(again):
            conflict = again if isinstance(again, Conflict) else Conflict.of(first, again)
            raise conflict.mistake(f"variable {name!r}", " in this loop")
        old = numbers_in(first)
        for path, number in numbers_in(again).items() if self.module.group else ():
            if varies([number]) and not varies([old[path]]):
                self.findings.note_varying((node, name, path))

    def _While(self, node: ast.While) -> None:
        def begin_turn() -> Scope | None:
            assert self.scope is not None
            condition, ending = self.test(node.test), self.scope
            if isinstance(condition, Constant):
                if condition.value:
                    return None
                self.emit("break;")
                self.scope = None
                return ending
            if condition.varying:
                self.jumps.add(ast.Break)
            self.emit(f"if (!{condition.code}) break;")
            self.scope = narrowed(ending, condition.facts[True] if condition.facts else {})
            return ending

        self._loop(node, "while (true)", begin_turn)

    def _counting(self, parts: tuple[Term, ...]) -> list[Computed]:
        """A range's start, stop and step, in the counter's type."""
        module, numbers = self.module, [integer(self, x, "a bound of range()") for x in parts]
        weak = [
            Constant(value)
            if (value := integer_of(one)) is not None
            else cast(self, one, as_weak(module, type_of(module, one).dtype, int), True)
            for one in numbers
        ]
        kind = common_type(module, weak)
        cast_ones = [cast(self, one, *kind) for one in weak]
        # The body may assign the variables that they were computed from.
        return [
            x if isinstance(y, Constant) else self.copied(x)
            for x, y in zip(cast_ones, weak, strict=True)
        ]

    def _For(self, node: ast.For) -> None:
        iterable = self.evaluate(node.iter, is_used_at_once=True)
        parts, items = range_parts(iterable), items_of(iterable)
        if items is not None:
            items = tuple([self.snapshot(item) for item in items])
            parts = Constant(0), Constant(len(items)), Constant(1)
        if parts is None:
            raise Mistake(
                f"a for loop in a kernel runs over range(...) or a tuple, not {describe(iterable)}"
            )
        if items == ():
            return
        numbers = start, stop, step = self._counting(parts)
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
                self.jumps.add(ast.Break)
            self.assign(node.target, subscript(self, items, counter) if items else counter)
            return ending

        self._loop(node, head, begin_turn)
