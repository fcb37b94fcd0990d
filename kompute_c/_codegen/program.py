"""Writes graphs as GLSL functions of single elements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .dtypes import FLOAT32, FLOAT64, DType, real_dtype, value_type
from .snippets import Snippet
from .values import Number, Value, in_order


class Function(NamedTuple):
    """GLSL text, and what it needs around it."""

    source: str
    dtypes: frozenset[DType]  # with those of complex values' parts
    includes: tuple[str, ...]
    snippets: tuple[Snippet, ...]
    loops: bool
    discards: bool


class Leaves:
    """What one kernel's functions read: members of kc_Inputs, and numbers in its parameters."""

    def __init__(self, arrays: Iterable[Value] = (), numbers: Iterable[Value] = ()) -> None:
        self.arrays, self.numbers = list(arrays), list(numbers)

    def name(self, value: Value) -> str | None:
        if value.number is None and value.operand is None:
            return None
        known, prefix = (self.numbers, "P.s") if value.number else (self.arrays, "inputs.v")
        if value not in known:
            known.append(value)
        return f"{prefix}{known.index(value)}"

    @property
    def operands(self) -> tuple[tuple[int, DType], ...]:
        return tuple((leaf.operand, leaf.dtype) for leaf in self.arrays if leaf.operand is not None)

    @property
    def parameters(self) -> tuple[Number, ...]:
        return tuple(leaf.number for leaf in self.numbers if leaf.number)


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
        elif value.dtype.kind in "fc":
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
        frozenset(dtype for value in names for dtype in (value.dtype, real_dtype(value.dtype))),
        tuple(dict.fromkeys(file for value in names for file in value.includes)),
        snippets,
        any(value.loops for value in names),
        any(value.discards for value in names),
    )


class Program(NamedTuple):
    """`evaluate` is kc_evaluate, from one element of each array to one of each output."""

    name: str
    evaluate: Function
    arrays: tuple[tuple[int, DType], ...]
    numbers: tuple[Number, ...]
    outputs: tuple[DType, ...]


def write_program(
    name: str, results: Sequence[Value], bundle: str = "kc_Outputs", leaves: Leaves | None = None
) -> Program:
    """What it reads is added to `leaves`."""
    leaves = leaves or Leaves()
    evaluate = write_function("kc_evaluate(kc_Inputs inputs)", results, leaves, bundle)
    outputs = tuple(result.dtype for result in results)
    return Program(name, evaluate, leaves.operands, leaves.parameters, outputs)


def float_bits(functions: Iterable[Function]) -> int:
    """The widest float that `functions` compute in, or 0. Steps fuse only if theirs agree."""
    dtypes = {dtype for function in functions for dtype in function.dtypes}
    return 64 if FLOAT64 in dtypes else 32 if FLOAT32 in dtypes else 0
