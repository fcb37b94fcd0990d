"""Writes graphs as GLSL functions of single elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .dtypes import DType, value_type
from .snippets import Snippet
from .values import Number, Value, in_order


class Function(NamedTuple):
    """GLSL text, and what it needs around it."""

    source: str
    dtypes: frozenset[DType]
    includes: tuple[str, ...]
    snippets: tuple[Snippet, ...]
    loops: bool


class Leaves:
    """What one kernel's functions read: members of kc_Inputs, and numbers in its parameters."""

    def __init__(self) -> None:
        self.arrays: list[tuple[int, DType]] = []
        self.numbers: list[Number] = []

    def name(self, value: Value) -> str | None:
        if value.number is not None:
            self.numbers.append(value.number)
            return f"P.s{len(self.numbers) - 1}"
        if value.operand is not None:
            self.arrays.append((value.operand, value.dtype))
            return f"inputs.v{len(self.arrays) - 1}"
        return None


def struct(name: str, dtypes: Sequence[DType]) -> str:
    members = "".join(f"{value_type(dtype)} v{i}; " for i, dtype in enumerate(dtypes))
    return f"struct {name} {{ {members or 'bool unused; '}}};"


def write_function(
    declarator: str, results: Sequence[Value], leaves: Leaves | None = None, bundle: str = ""
) -> Function:
    """A function that returns its one result, or all of them in a new struct named `bundle`."""
    names: dict[Value, str] = {}
    body: list[str] = []
    for value in in_order(results):
        if name := leaves and leaves.name(value):
            names[value] = name
            continue
        names[value] = f"v{len(body)}"
        declared = value_type(value.dtype)
        if value.snippet:
            declared = f"{value.snippet.function}_results"
        elif value.dtype.kind == "f":
            # Without it, compilers rewrite x - x or (x + y) - y, and lose NaN or rounding.
            declared = f"precise {declared}"
        code = value.template.format(*[names[earlier] for earlier in value.inputs])
        body.append(f"    {declared} {names[value]} = {code};")
    returned = bundle or value_type(results[0].dtype)
    snippets = tuple(dict.fromkeys(value.snippet for value in names if value.snippet))
    lines = [
        *[snippet.declarations() for snippet in snippets],
        *[struct(bundle, [result.dtype for result in results])] * bool(bundle),
        f"{returned} {declarator} {{",
        *body,
        f"    return {bundle}({', '.join(names[result] for result in results)});",
        "}",
    ]
    return Function(
        "\n".join(lines),
        frozenset(value.dtype for value in names),
        tuple(dict.fromkeys(file for value in names for file in value.includes)),
        snippets,
        any(value.loops for value in names),
    )


class Program(NamedTuple):
    """`evaluate` is kc_evaluate, from one element of each array to one of each output."""

    name: str
    evaluate: Function
    arrays: tuple[tuple[int, DType], ...]
    numbers: tuple[Number, ...]
    outputs: tuple[DType, ...]


def write_program(name: str, results: Sequence[Value], bundle: str = "kc_Outputs") -> Program:
    leaves = Leaves()
    evaluate = write_function("kc_evaluate(kc_Inputs inputs)", results, leaves, bundle)
    outputs = tuple(result.dtype for result in results)
    return Program(name, evaluate, tuple(leaves.arrays), tuple(leaves.numbers), outputs)
