"""Kernels that reduce short rows and use the results. csrc/array/rows.c has their geometry."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._codegen.access import loads, operands_of, stores
from .._codegen.dtypes import DType, value_type
from .._codegen.parameters import Block, Walk, record_of
from .._codegen.program import Function, Leaves, Program, write_program
from .._codegen.values import Value
from .._manager import Manager
from .device import traits
from .kernels import build
from .loops import Body, Loop
from .reduce import ReduceProgram, reduce_program

# As in csrc/array/reduce.c.
_GROUP, _BATCH = 256, 4
_FIELDS = 2
# What a reduction, or a set of outputs, declares. Each gets these names with a suffix of its own.
_FOLD_NAMES = (
    "State Element combine empty single merge answer beats evaluate finish lanes state_of "
    "read_one read gather merge_lanes reduce_row"
)
_OUTPUT_NAMES = "Outputs evaluate store store_pack"


class _Program(NamedTuple):
    name: str
    leaves: Leaves
    reductions: Sequence[ReduceProgram]
    outputs: Sequence[tuple[DType, bool]]  # and whether each has only one value for each row
    evaluations: Mapping[bool, Program]  # of the outputs of either kind


def answer(index: int, result: Value) -> Value:
    """What the reduction with that index has found for the row at hand."""
    return Value(result.dtype, f"kc_row{index}")


def rows_loop(
    manager: Manager,
    name: str,
    leaves: Leaves,
    reductions: Sequence[Body],
    outputs: Sequence[tuple[Value, bool]],
) -> Loop | None:
    """None if the reductions do not fit a group's shared memory together."""
    programs = [reduce_program(body._replace(leaves=leaves)) for body in reductions]
    if _GROUP * sum(one.fold.state_bytes for one in programs) > traits(manager).shared_bytes:
        return None
    evaluations = {
        kind: write_program(name, results, leaves=leaves)
        for kind in (False, True)
        if (results := [value for value, per_row in outputs if per_row == kind])
    }
    kinds = [(value.dtype, per_row) for value, per_row in outputs]
    return Loop(
        _Program(name, leaves, programs, kinds, evaluations),
        tuple(range(len(leaves.arrays))),
        tuple(dtype for dtype, _ in kinds),
        leaves.parameters,
    )


def _scoped(
    names: str, suffix: object, defines: Mapping[str, object], *parts: Function | str
) -> list[Function | str]:
    macros = {f"kc_{name}": f"kc_{name}_{suffix}" for name in names.split()} | dict(defines)
    return [
        "\n".join(f"#define {name} {value}" for name, value in macros.items()),
        *parts,
        "\n".join(f"#undef {name}" for name in macros),
    ]


def rows_kernel(manager: Manager, program: _Program, variant: Sequence[int]) -> object:
    """`variant` is a kc_rows_variant."""
    rank, wide, width, packed = variant
    count = len(program.leaves.arrays)
    dtypes = [leaf.dtype for leaf in program.leaves.arrays] + [one for one, _ in program.outputs]
    operands = operands_of(dtypes, count, width, packed)
    parts: list[Function | str] = [loads(operands[:count], width)]
    calls = []
    for index, one in enumerate(program.reductions):
        parts.append(f"{value_type(one.result)} kc_row{index};")
        parts += _scoped(
            _FOLD_NAMES,
            index,
            one.fold.defines | {"ANSWER": f"kc_row{index}"},
            one.fold.combine,
            '#include "reduce/states.glsl"',
            one.elements.evaluate,
            one.finish,
            '#include "reduce/row.glsl"',
        )
        calls.append(f"kc_reduce_row_{index}(place, has_row);")
    parts.append(f"void kc_reduce_rows(kc_Place place, bool has_row) {{ {' '.join(calls)} }}")
    for per_row, evaluation in program.evaluations.items():
        tracks = [count + i for i, (_, kind) in enumerate(program.outputs) if kind == per_row]
        written = stores({track: operands[track] for track in tracks}, width)
        suffix = "row" if per_row else "element"
        parts += _scoped(_OUTPUT_NAMES, suffix, {}, evaluation.evaluate, written)
    defines = {
        "GROUP": _GROUP,
        "BATCH": _BATCH,
        "WIDTH": width,
        "ELEMENT_OUTPUTS": int(False in program.evaluations),
        "ROW_OUTPUTS": int(True in program.evaluations),
    }
    walk = Walk(rank, len(operands), _FIELDS, bool(wide), inner_rank=1)
    block = Block(operands, record_of(program.leaves.parameters), walk)
    parts.insert(0, '#include "reduce/rows.glsl"')
    return build(manager, "reduce/rows.comp", program.name, block, defines, parts)
