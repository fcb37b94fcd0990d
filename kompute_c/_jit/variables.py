"""A function's variables: what each holds at a place in the code, and its one type throughout."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from .._codegen.dtypes import DType
from .arithmetic import cast
from .body import Body
from .intervals import hull
from .module import Names
from .promotion import common_type, promote
from .terms import (
    Computed,
    Interval,
    Mistake,
    Numeric,
    Path,
    Term,
    Type,
    View,
    describe,
    expanded,
    map_numbers,
    numbers_in,
    structure,
)


@dataclass(frozen=True)
class Conflict:
    """A variable to which two paths have given things of different kinds."""

    first: str
    second: str
    are_arrays: bool

    @classmethod
    def of(cls, first: Term, second: Term) -> Conflict:
        return cls(describe(first), describe(second), type(first) is type(second) is View)

    def mistake(self, subject: str, where: str = "", verb: str = "be") -> Mistake:
        second = "another" if self.first == self.second else self.second
        advice = "; to alternate, index one array with an axis of 2" if self.are_arrays else ""
        return Mistake(
            f"{subject} may {verb} {self.first} or {second}{where}, and must {verb} one kind of "
            f"thing{advice}"
        )


# A variable that is missing may be unset.
Scope: TypeAlias = "dict[str, Term | Conflict]"


@dataclass
class Findings:
    """What a pass over a function leaves for the next. The last pass finds nothing new."""

    types: dict[tuple[str, Path], frozenset[Type]] = field(default_factory=dict)
    # Loops that a part of a group may leave early, and variables that vary on a loop's next turn.
    varying: set[Hashable] = field(default_factory=set)
    results: dict[Hashable, Type] = field(default_factory=dict)
    stale: set[DType] = field(default_factory=set)
    is_new: bool = False

    def note_varying(self, what: Hashable) -> None:
        self.is_new |= what not in self.varying
        self.varying.add(what)

    def varying_in(self, loop: Hashable, name: str) -> list[Path]:
        return [
            one[2] for one in self.varying if isinstance(one, tuple) and one[:2] == (loop, name)
        ]

    def note_result(self, node: Hashable, result: Type) -> None:
        """A wider operand can narrow a result: `int8 / 2` is float64, but `float32 / 2` is not."""
        old = self.results.get(node, result)
        self.results[node] = result
        if old != result and not old.weak and promote(frozenset([old, result])) != result:
            self.stale.add(old.dtype)

    def begin_pass(self) -> None:
        """Forgets the types that a pass guessed too wide, which would sustain themselves."""
        if self.stale:
            for key, types in self.types.items():
                self.types[key] = frozenset(one for one in types if one.dtype not in self.stale)
            self.results.clear()
            self.stale.clear()
        self.is_new = False


class Variables:
    def __init__(self, body: Body, findings: Findings) -> None:
        self.body, self.findings = body, findings
        self.declared: dict[str, DType] = {}
        self.guards: dict[str, None] = {}  # the variables that say whether a view is in range
        self.names = Names()
        self._codes: dict[tuple[str, Path], str] = {}
        self._used: set[tuple[str, Path]] = set()

    def code(self, name: str, path: Path) -> str:
        if (name, path) not in self._codes:
            self._codes[name, path] = self.names.new("_".join(map(str, (name, *path))))
        return self._codes[name, path]

    def _type(self, key: tuple[str, Path], assigned: Type) -> Type:
        old = self.findings.types.get(key, frozenset())
        self.findings.types[key] = new = old | {assigned}
        self.findings.is_new |= key in self._used and promote(old) != promote(new)
        self._used.add(key)
        return promote(new)

    def assigned(self, name: str, term: Term, is_single: bool) -> Term:
        """Writes the assignment, and gives what `name` then holds. A single one keeps constants."""
        body = self.body

        def assign(number: Numeric, path: Path) -> Numeric:
            if is_single and not isinstance(number, Computed):
                return number
            kind = common_type(body.module, [number])
            kind = kind if is_single else self._type((name, path), kind)
            value, code = cast(body, number, *kind), self.code(name, path)
            self.declared[code] = kind.dtype
            if path[-1:] == ("inside",):
                self.guards[code] = None
            body.emit(f"{code} = {value.bare};")
            return Computed(code, *kind, value.varying or body.diverges, value.bounds)

        return map_numbers(term if is_single else expanded(term), assign)


def _join(first: Term | Conflict, second: Term | Conflict) -> Term | Conflict:
    if first is second or isinstance(first, Conflict):
        return first
    if isinstance(second, Conflict):
        return second
    if structure(first) != structure(second):
        return Conflict.of(first, second)
    others = numbers_in(second)

    def join(ours: Numeric, path: Path) -> Numeric:
        theirs = others[path]
        if not (isinstance(ours, Computed) and isinstance(theirs, Computed)):
            return ours
        varying, bounds = ours.varying or theirs.varying, hull(ours.bounds, theirs.bounds)
        return Computed(ours.code, ours.dtype, ours.weak, varying, bounds)

    return map_numbers(first, join)


def joined(scopes: Iterable[Scope | None]) -> Scope | None:
    """Where paths meet. None stands for a path that never gets here."""
    result: Scope | None = None
    for scope in scopes:
        if result is None:
            result = None if scope is None else dict(scope)
        elif scope is not None:
            result = {
                name: _join(one, scope[name]) for name, one in result.items() if name in scope
            }
    return result


def narrowed(scope: Scope, facts: Mapping[str, Interval]) -> Scope:
    """A copy, for where a condition has shown `facts`."""
    result = dict(scope)
    for name, one in scope.items() if facts else ():
        if isinstance(one, Computed) and one.code in facts:
            result[name] = Computed(one.code, one.dtype, one.weak, one.varying, facts[one.code])
    return result


def forgotten(term: Term | Conflict, varying: Container[Path] = ()) -> Term | Conflict:
    """Without the ranges of its numbers, of which those at the paths `varying` now vary."""

    def forget(number: Numeric, path: Path) -> Numeric:
        if not isinstance(number, Computed):
            return number
        return Computed(number.code, number.dtype, number.weak, number.varying or path in varying)

    return term if isinstance(term, Conflict) else map_numbers(term, forget)
