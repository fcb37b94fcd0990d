"""The stack that blocked factorizations work in, and the dispatches that they share.

Its matrices have their rows padded with zeros, and any right-hand sides follow the padding. So
every block begins on a vector, and the last vector of a row needs no care.
"""

from __future__ import annotations

from typing import Any

from ..._codegen.access import Operand
from ..._codegen.dtypes import UINT32, DType, real_dtype
from ..._codegen.parameters import Address, Block, record
from ..._core import Array
from ..cost import UNTILED, term_cost
from ..device import traits
from ..kernels import kernel
from ..plan import Buffer, Plan, ceil_div
from ..product.tiles import Tile, register_tiles, type_defines
from .scalars import scalar_kernel

# The rest of a matrix is updated once for so many columns, which gives that product its depth.
_BLOCK = 256
# Rows are padded to a multiple of so many elements.
_PADDING = 8
# A strip is the rows that one invocation solves for, in its registers.
_STRIP = 32
_STRIP_BYTES = 256
_SUBSTITUTION_THREADS = 128

SHAPE_FIELDS = dict.fromkeys(("count", "order", "pitch", "start"), "u4")
_UPDATE = Block(
    (Address("working", True),),
    record(**SHAPE_FIELDS, terms="u4", upper="u4", first="2u4", last="2u4", tiles="2u4"),
)
_SUBSTITUTION = record(
    **SHAPE_FIELDS,
    **dict.fromkeys(("height", "backward", "first", "last", "solved_last", "chunks"), "u4"),
)


def padded(columns: int) -> int:
    return ceil_div(columns, _PADDING) * _PADDING


def strip_of(dtype: DType) -> int:
    return min(_STRIP, _STRIP_BYTES // dtype.itemsize)


def pieces(span: range, size: int) -> list[range]:
    return [span[start : start + size] for start in range(0, len(span), size)]


class Working:
    """Adds dispatches on `stack`, which is operand 0, to `plan`."""

    def __init__(self, plan: Plan, stack: Array) -> None:
        self.plan, self.dtype = plan, stack.dtype
        self.count, self.order, self.pitch = stack.shape
        self.strip = strip_of(self.dtype)
        self.device = traits(plan.manager)
        tiles = register_tiles(plan.manager, real_dtype(self.dtype), True)
        self.tiles = [tile for tile in tiles if tile.rows == tile.columns]

    @property
    def arguments(self) -> dict[str, Any]:
        return {"working": 0, "count": self.count, "order": self.order, "pitch": self.pitch}

    def subtract_product(
        self, rows: range, columns: range, terms: range, upper: bool = False
    ) -> None:
        """Subtracts [rows, terms] @ [terms, columns] from [rows, columns]."""
        if not rows or not columns:
            return
        real = real_dtype(self.dtype)
        parts = self.dtype.itemsize // real.itemsize
        tile = self._tile_for(len(rows), parts * len(columns))
        across, down = ceil_div(parts * len(columns), tile.columns), ceil_div(len(rows), tile.rows)
        arguments: dict[str, Any] = self.arguments | {"pitch": parts * self.pitch}
        defines = type_defines(real, split=False) | tile.defines() | {"PARTS": parts}
        self.plan.dispatch(
            kernel(self.plan.manager, "linalg/update.comp", "block update", _UPDATE, 0, **defines),
            self.count * across * down,
            cost=self.count * across * down * tile.cost(real, parts * len(terms)),
            **arguments,
            start=terms.start,
            terms=len(terms),
            upper=upper,
            first=(columns.start, rows.start),
            last=(columns.stop, rows.stop),
            tiles=(across, down),
        )

    def _tile_for(self, rows: int, columns: int) -> Tile:
        """The largest that the block fills and that keeps the device busy, or else the smallest."""
        suited = [
            tile
            for tile in self.tiles
            if tile.rows <= min(rows, columns)
            and self.count * rows * columns
            >= tile.rows * tile.columns * tile.residents * self.device.compute_units
        ]
        if suited:
            return max(suited, key=lambda tile: tile.rows)
        return min(self.tiles, key=lambda tile: tile.rows)

    def substitute(
        self,
        rows: range,
        columns: range,
        backward: bool = False,
        moves: Buffer = None,
        solved_last: int | None = None,
    ) -> None:
        """Solves with the triangle of at most a strip's `rows`; see substitute.comp."""
        operands = Operand("working", self.dtype, True), Operand("moves", UINT32)
        chunks = ceil_div(len(columns), _SUBSTITUTION_THREADS)
        self.plan.dispatch(
            scalar_kernel(
                self.plan.manager,
                "linalg/substitute.comp",
                "substitution",
                Block(operands, _SUBSTITUTION),
                self.dtype,
                THREADS=_SUBSTITUTION_THREADS,
                STRIP=self.strip,
            ),
            self.count * chunks,
            cost=self.count * len(columns) * self.strip**2 * UNTILED * term_cost(self.dtype),
            **self.arguments,
            moves=moves,
            start=rows.start,
            height=len(rows),
            backward=backward,
            first=columns.start,
            last=columns.stop,
            solved_last=columns.stop if solved_last is None else solved_last,
            chunks=chunks,
        )

    def solve_forward(self, rows: range, columns: range) -> None:
        """Solves for `columns` with the unit lower triangle of one block's `rows`."""
        for strip in pieces(rows, self.strip):
            self.substitute(strip, columns)
            self.subtract_product(range(strip.stop, rows.stop), columns, strip)

    def solve_backward(self, columns: range) -> None:
        """Solves for `columns` with the whole upper triangle."""
        for block in reversed(self.blocks()):
            for strip in reversed(pieces(block, self.strip)):
                self.substitute(strip, columns, backward=True)
                self.subtract_product(range(block.start, strip.start), columns, strip)
            self.subtract_product(range(block.start), columns, block)

    def blocks(self) -> list[range]:
        return pieces(range(self.order), _BLOCK)
