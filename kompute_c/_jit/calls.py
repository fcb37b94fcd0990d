"""Makes a GLSL function of a Python one, for each set of arguments that it is called with."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Hashable, Mapping, Sequence
from types import MethodType
from typing import Any, NamedTuple

from .._codegen.dtypes import value_type
from .._core import JitBase
from .body import Body, indented
from .loops import Loops
from .module import Declaration, Module
from .source import Source, assignments_in, nodes_in
from .terms import (
    NONE,
    Argument,
    Computed,
    Mistake,
    Path,
    Term,
    View,
    constant,
    map_numbers,
    numbers_in,
    structure,
)
from .texts import is_translatable
from .variables import Conflict, Findings, joined


class Function(NamedTuple):
    name: str
    result: Term  # whose computed numbers are the last parameters, in order
    body: Body


def source_of(function: Any, module: Module) -> Source | None:
    if isinstance(function, JitBase):
        function = function._source  # type: ignore[attr-defined]
    if isinstance(function, Source):
        return function
    if not is_translatable(function):
        return None
    source: Source = module.once(function, lambda: Source.of(function))
    return source


def _key(term: Term) -> Hashable:
    """All that a translation may depend on."""

    def of_number(number: Any) -> Hashable:
        if isinstance(number, Computed):
            return number.dtype, number.weak, number.varying, number.bounds
        if isinstance(number, Argument):
            return number.position
        return repr(number.value), repr(type(number.value))

    return structure(term), *map(of_number, numbers_in(term).values())


def _computed(term: Term) -> list[Computed]:
    return [number for number in numbers_in(term).values() if isinstance(number, Computed)]


class Translator(Loops):
    """One pass over one function. `stack` has the functions that are being translated."""

    stack: tuple[Source, ...] = ()

    def call_source(
        self, function: Any, terms: Sequence[Term], named: Mapping[str, Term]
    ) -> Term | None:
        if isinstance(function, MethodType):
            function, terms = function.__func__, [constant(function.__self__), *terms]
        source = source_of(function, self.module)
        if source is None:
            return None
        if source in self.stack:
            raise Mistake(f"recursion is not supported in a kernel: {source.name} calls itself")
        try:
            arguments = _bind(source, terms, named)
            callee = self._specialized(source, arguments)
        except Mistake as mistake:
            mistake.is_placed = False
            raise
        if callee.body.barriers:
            self.meet(f"the barrier in {source.name}()")
        self.allocates |= callee.body.allocates
        self.has_written |= callee.body.has_written
        if callee.body.doubt and not self.doubt:
            self.doubt = Mistake(str(callee.body.doubt))
            self.doubt.places = callee.body.doubt.places + self.places()
        codes = [self.operand(one) for one in _computed(tuple(arguments.values()))]

        def receive(number: Any, _: Path) -> Any:
            if isinstance(number, Computed):
                number = number.named(self.fresh_name())
                self.emit(f"{self.declarator(number.dtype, number.code)};")
                codes.append(number.code)
            return number

        result = map_numbers(callee.result, receive)
        self.emit(f"{callee.name}({', '.join(codes)});")
        return result

    def _specialized(self, source: Source, arguments: dict[str, Term]) -> Function:
        known: dict[Hashable, tuple[Function, object]] = self.module.once(source, dict)
        # One that has arrays of its own is made anew for each place that calls it.
        anywhere = _key(tuple(arguments.values()))
        here = anywhere, self.site()
        if anywhere not in known and here not in known:
            calls = (*self.calls, self.node)
            function = define(self.module, source, arguments, calls, self.stack)
            # The key has the addresses of constants, which must outlive it.
            known[here if function.body.allocates else anywhere] = function, arguments
        return (known.get(anywhere) or known[here])[0]


def _bind(source: Source, terms: Sequence[Term], named: Mapping[str, Term]) -> dict[str, Term]:
    try:
        given = source.signature.bind(*terms, **named).arguments
    except TypeError as error:
        raise Mistake(f"{source.name}(): {error}") from None
    names = source.signature.parameters
    return {
        name: given[name] if name in given else constant(source.defaults[name]) for name in names
    }


def _refuse_updates(source: Source, name: str) -> None:
    """A 0-d array that is assigned to becomes a number, so `+=` would not reach the caller."""
    before_it_is_a_number = itertools.takewhile(
        lambda one: not (isinstance(one, ast.Assign) and name in assignments_in([one])),
        source.tree.body,
    )
    for node in nodes_in(list(before_it_is_a_number)):
        if isinstance(node, ast.AugAssign) and getattr(node.target, "id", "") == name:
            advice = f"write to {name}[()] to change it, or give a new value with {name} = ..."
            raise source.place(Mistake(f"{name!r} is a 0-d array: {advice}"), node.lineno)


def _run(body: Translator, arguments: Mapping[str, Term]) -> list[str]:
    """Gives the declarators of the parameters."""
    source, parameters = body.source, []
    assert body.scope is not None
    for name, term in arguments.items():
        is_assigned = source.assignments[name] > 1
        if is_assigned and isinstance(term, View) and not term.shape:
            _refuse_updates(source, name)

        def receive(
            number: Any, path: Path, name: str = name, is_assigned: bool = is_assigned
        ) -> Any:
            if not isinstance(number, Computed):
                return number
            code = body.variables.code(name, (*path, "given") if is_assigned else path)
            body.need(number.dtype)
            parameters.append(f"{value_type(number.dtype)} {code}")
            return number.named(code)

        received = map_numbers(term, receive) if body.calls else term
        if is_assigned:
            body.bind(name, received)
        else:
            body.scope[name] = received
    body.run(source.tree.body)
    return parameters


def translate(
    module: Module,
    source: Source,
    arguments: Mapping[str, Term],
    calls: tuple[ast.AST, ...] = (),
    stack: tuple[Source, ...] = (),
) -> tuple[Translator, list[str]]:
    """Repeats until the types of the variables have settled."""
    findings = Findings(is_new=True)
    while findings.is_new or findings.stale:
        findings.begin_pass()
        body = Translator(module, source, calls, findings)
        body.stack = (*stack, source)
        try:
            parameters = _run(body, arguments)
        except Mistake as mistake:
            raise source.place(mistake, source.tree.lineno) from None
    return body, parameters


def declarations(body: Translator, but: Sequence[str] = ()) -> list[str]:
    declared = body.variables.declared
    lines = [
        f"{body.declarator(dtype, code)};" for code, dtype in declared.items() if code not in but
    ]
    # Should lavapipe cut short the loop that assigns a view, that view is out of range.
    return lines + [f"{code} = false;" for code in body.variables.guards]


def define(
    module: Module,
    source: Source,
    arguments: Mapping[str, Term],
    calls: tuple[ast.AST, ...],
    stack: tuple[Source, ...],
) -> Function:
    body, parameters = translate(module, source, arguments, calls, stack)
    falling_off = None if body.scope is None else {**body.scope, "return": NONE}
    result = (joined([*body.returns, falling_off]) or {}).get("return", NONE)
    if isinstance(result, Conflict):
        raise source.place(result.mistake(f"{source.name}()", verb="return"), source.tree.lineno)
    outputs = _computed(result)
    parameters += [f"out {body.declarator(one.dtype, one.code)}" for one in outputs]
    name = module.names.new(source.name, "_fn")
    lines = [*declarations(body, [one.code for one in outputs]), *body.lines]
    text = "\n".join([f"void {name}({', '.join(parameters)}) {{", *indented(lines), "}"])
    module.declare([name], Declaration(text, body.includes, body.dtypes))
    return Function(name, result, body)
