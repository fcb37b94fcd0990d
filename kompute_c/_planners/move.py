"""Kernels that copy between layouts. They see units of bytes, and no dtype."""

from __future__ import annotations

from collections.abc import Sequence

from .._codegen.access import Operand
from .._codegen.dtypes import unit, value_type
from .._codegen.parameters import Block, Walk
from .._codegen.program import write_program
from .._codegen.values import Value
from .._manager import Manager
from .device import traits
from .kernels import build
from .map import Variant, map_kernel

_TRANSPOSE_FIELDS = 5


def move_kernel(manager: Manager, _: None, variant: Sequence[int]) -> object:
    """`variant` is a kc_move_variant."""
    rank, wide, size, unroll, tile_rows, tile_columns = variant
    dtype = unit(size)
    if not tile_rows:
        program = write_program("copy", [Value(dtype, operand=0)])
        return map_kernel(manager, program, Variant(rank, bool(wide), 1, unroll, 0))
    block = Block(
        (Operand("source", dtype), Operand("target", dtype, writes=True)),
        walk=Walk(rank, 2, _TRANSPOSE_FIELDS, bool(wide)),
    )
    defines = {
        "GROUP": traits(manager).group_size,
        "UNIT": value_type(dtype),
        "UNIT_BYTES": size,
        "TILE_ROWS": tile_rows,
        "TILE_COLUMNS": tile_columns,
    }
    return build(manager, "move/transpose.comp", "transpose", block, defines)
