"""A function's text, its syntax tree, and the names that it takes from around it."""

from __future__ import annotations

import ast
import builtins
import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from inspect import Parameter, Signature
from types import FunctionType
from typing import Any

from .._errors import CompileError
from .terms import Mistake
from .texts import text_of


def nodes_in(statements: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """All that would run, which annotations would not."""
    pending = list(statements)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.AnnAssign):
            pending += [node.target, node.value] if node.value else []
        elif not isinstance(node, ast.Name | ast.Constant):
            pending += ast.iter_child_nodes(node)


def assignments_in(nodes: Iterable[ast.AST]) -> list[str]:
    """The name that each place assigns, within statements or targets. A return assigns "return"."""
    names: list[str] = []
    for node in nodes:
        if isinstance(node, ast.Name):
            names.append(node.id)
        elif isinstance(node, ast.Return):
            names.append("return")
        elif isinstance(node, ast.Tuple | ast.List):
            names += assignments_in(node.elts)
        elif isinstance(node, ast.Starred):
            names += assignments_in([node.value])
        elif isinstance(node, ast.Assign):
            names += assignments_in(node.targets)
        elif isinstance(node, ast.AugAssign | ast.AnnAssign):
            names += assignments_in([node.target] if node.value else [])
        elif isinstance(node, ast.For | ast.While | ast.If):
            counter = [node.target] if isinstance(node, ast.For) else []
            names += assignments_in([*counter, *node.body, *node.orelse])
    return names


class Source:
    """`text` is a def or a lambda, which starts on `line`. It is empty if it cannot be had."""

    def __init__(
        self,
        name: str,
        filename: str,
        line: int,
        text: str,
        scope: Mapping[str, Any],
        defaults: Mapping[str, Any],
    ) -> None:
        self.name, self.filename, self.line, self.text = name, filename, line, text
        self.scope, self.defaults, self._lines = scope, defaults, text.split("\n")

    @classmethod
    def of(cls, function: FunctionType) -> Source:
        code = function.__code__
        text = text_of(function)
        positional = code.co_varnames[: code.co_argcount]
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        defaults |= function.__kwdefaults__ or {}
        scope = _Scope(function)
        return cls(code.co_name, code.co_filename, code.co_firstlineno, text, scope, defaults)

    @cached_property
    def tree(self) -> ast.FunctionDef:
        """Line 2 of the tree is the text's first."""
        node: ast.stmt | None = None
        with contextlib.suppress(SyntaxError, IndexError):
            if self.name == "<lambda>":
                node = ast.parse(f"(\n{self.text})").body[0]
            elif self.text[0].isspace():
                node = ast.parse(f"if True:\n{self.text}").body[0].body[0]  # type: ignore[attr-defined]
            else:
                node = ast.parse(f"\n{self.text}").body[0]
        if isinstance(node, ast.Expr) and isinstance(found := node.value, ast.Lambda):
            body: list[ast.stmt] = [ast.copy_location(ast.Return(found.body), found.body)]
            fields: dict[str, Any] = {"name": self.name, "args": found.args, "body": body}
            node = ast.copy_location(ast.FunctionDef(**fields), found)
        if isinstance(node, ast.AsyncFunctionDef):
            raise self.place(Mistake("async functions are not supported in a kernel"), node.lineno)
        if not isinstance(node, ast.FunctionDef) or node.name != self.name:
            cause = (
                "its file has changed since it ran: import it again"
                if os.path.isfile(self.filename)
                else "there is no source to read: define it in a file or a notebook cell, and not "
                "by exec or at a plain prompt"
            )
            raise Mistake(
                f"{self.filename}:{self.line}: {self.name} cannot be compiled, because {cause}"
            )
        if node.args.vararg or node.args.kwarg:
            raise self.place(
                Mistake("*args and **kwargs are not supported in a kernel"), node.lineno
            )
        return node

    @cached_property
    def signature(self) -> Signature:
        args = self.tree.args
        kinds = [
            (args.posonlyargs, Parameter.POSITIONAL_ONLY),
            (args.args, Parameter.POSITIONAL_OR_KEYWORD),
            (args.kwonlyargs, Parameter.KEYWORD_ONLY),
        ]
        return Signature(
            [
                Parameter(one.arg, kind, default=self.defaults.get(one.arg, Parameter.empty))
                for group, kind in kinds
                for one in group
            ]
        )

    @cached_property
    def assignments(self) -> Counter[str]:
        return Counter([*assignments_in(self.tree.body), *self.signature.parameters])

    def outer_names(self) -> dict[str, Any]:
        """The globals and closure variables that it reads, with their values now."""
        names = [node.id for node in nodes_in(self.tree.body) if isinstance(node, ast.Name)]
        outer = [name for name in names if name not in self.assignments]
        return {name: self.scope[name] for name in outer if name in self.scope}

    def resolve(self, name: str) -> Any:
        for names in (self.scope, vars(builtins)):
            if name in names:
                return names[name]
        raise Mistake(f"name {name!r} is not defined")

    def locate(self, line: int) -> tuple[str, str]:
        """`file:line` and the source, for a line of the tree."""
        return f"{self.filename}:{self.line + line - 2}", self._lines[line - 2].strip()

    def place(self, mistake: Mistake, line: int) -> Mistake:
        """Adds a line of this function, unless the mistake has one already."""
        if not mistake.is_placed:
            mistake.places.append(self.locate(line))
            mistake.is_placed = True
        return mistake


def explain(mistake: Mistake) -> CompileError:
    if not mistake.places:
        return CompileError(str(mistake))
    return CompileError(report(str(mistake), mistake.places))


def report(message: str, places: list[tuple[str, str]]) -> str:
    (where, text), *calls = places
    lines = [f"{where}: {message}\n    {text}"]
    return "\n".join(lines + [f"called from {where}\n    {text}" for where, text in calls])


class _Scope(Mapping[str, Any]):
    """A live function's closure and globals. A cell may be filled after the function is made."""

    def __init__(self, function: FunctionType) -> None:
        self._globals = function.__globals__
        self._cells = dict(
            zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        )

    def __getitem__(self, name: str) -> Any:
        if name not in self._cells:
            return self._globals[name]
        try:
            return self._cells[name].cell_contents
        except ValueError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._globals | self._cells)

    def __len__(self) -> int:
        return len(self._globals | self._cells)
