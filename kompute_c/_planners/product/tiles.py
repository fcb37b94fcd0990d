"""What matmul and conv2d share: element types and tile shapes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._codegen.dtypes import FLOAT16, FLOAT32, TYPES, DType
from ..._manager import Manager
from ..cost import term_cost
from ..device import AMD, traits, vendor_of

# Shaders count rows, columns and groups in 32 bits, with room for signed differences.
INDEX_LIMIT = 2**31 - 1024

# As kc_tiles, in csrc/array/tiles.h.
TileRows: TypeAlias = tuple[tuple[int, int, int, float], ...]


class Tile(NamedTuple):
    """The block of a product that one group computes."""

    rows: int
    columns: int
    depth: int
    # Relative to the largest float32 tile, on a full device.
    speed: float
    # How many groups it takes to keep one compute unit busy.
    residents: int
    options: dict[str, int]

    @property
    def owners(self) -> int:
        """The invocations, or the subgroups, that each hold TM x TN of its sums."""
        return self.rows * self.columns // (self.options["TM"] * self.options["TN"])

    def cost(self, dtype: DType, terms: int) -> float:
        """Of one group's sums."""
        return self.rows * self.columns * terms * term_cost(dtype) / self.speed

    def defines(self) -> dict[str, int]:
        return {"BM": self.rows, "BN": self.columns, "BK": self.depth, **self.options}


def _register_tile(
    rows: int, columns: int, depth: int, own: tuple[int, int], speed: float, residents: int
) -> Tile:
    options = {"TM": own[0], "TN": own[1], "LEAN": 0}
    return Tile(rows, columns, depth, speed, residents, options)


# Speeds were measured on an H200. Tiles are few, since each that a program meets is a compile.
GPU_TILES = (
    _register_tile(128, 128, 16, (8, 8), 1.0, 2),
    _register_tile(64, 64, 16, (8, 4), 0.9, 4),
    _register_tile(32, 32, 16, (4, 4), 0.72, 8),
    _register_tile(128, 16, 16, (4, 4), 0.45, 4),
    _register_tile(16, 128, 16, (4, 4), 0.45, 4),
    _register_tile(4, 256, 4, (4, 4), 0.2, 8),
)
# These pay for 8-byte sums, whose deeper steps do not fit shared memory, and for convolutions,
# whose rows are few.
SHALLOW_TILES = (
    _register_tile(128, 128, 8, (8, 8), 0.95, 2),
    _register_tile(64, 128, 8, (8, 8), 0.94, 3),
    _register_tile(32, 256, 8, (8, 8), 0.85, 3),
)
# 8-byte sums take more registers, so only this share of the groups fit a compute unit.
_WIDE_RESIDENTS = 0.7
# On AMD, 8-byte sums in the tiles above take most of the registers, and RADV spills them on RDNA 3.
# Arithmetic limits those products there, so small tiles should lose little. The speeds are guesses.
AMD_WIDE_TILES = (
    _register_tile(64, 64, 8, (4, 4), 0.9, 3),
    _register_tile(32, 32, 8, (4, 4), 0.72, 8),
    _register_tile(128, 16, 8, (4, 4), 0.45, 4),
    _register_tile(16, 128, 8, (4, 4), 0.45, 4),
    _register_tile(8, 128, 4, (4, 4), 0.3, 8),
)
# A CPU device compiles slowly, and gains nothing from unrolling or from a choice of shapes. This
# one also fits the least shared memory.
CPU_TILE = Tile(32, 32, 8, 1.0, 1, {"TM": 4, "TN": 4, "LEAN": 1})


def rows_of(tiles: Iterable[Tile]) -> TileRows:
    return tuple((tile.rows, tile.columns, tile.residents, tile.speed) for tile in tiles)


def part_dtype(dtype: DType) -> DType:
    """What holds the parts of a sum that is cut: float16 is rounded once, at the end."""
    return FLOAT32 if dtype == FLOAT16 else dtype


def type_defines(dtype: DType, split: bool) -> dict[str, str | int]:
    """The defines of types.glsl. Signed integers wrap around as unsigned ones do."""
    kind = "f" if dtype.kind == "f" else "u"
    written = part_dtype(dtype) if split else dtype
    sizes = {"T": dtype.itemsize, "SUM": max(dtype.itemsize, 4), "OUT": written.itemsize}
    sizes["PART"] = part_dtype(dtype).itemsize
    defines: dict[str, str | int] = {"LOGICAL": int(dtype.kind == "b")}
    for name, size in sizes.items():
        row = TYPES[np.dtype(f"{kind}{size}")]
        defines |= {name: row.storage, f"{name}_BYTES": size}
        defines |= {f"{name}{width}": f"{row.vector}{width}" for width in (2, 4)}
    return defines


def register_tiles(manager: Manager, dtype: DType, shallow: bool) -> list[Tile]:
    """The shapes of tile.glsl that suit the device, with SHALLOW_TILES if `shallow`."""
    limits, size = traits(manager), max(dtype.itemsize, 4)
    if limits.is_cpu:
        return [CPU_TILE]

    def fits(tile: Tile) -> bool:
        return (
            2 * tile.depth * (tile.rows + tile.columns + 8) * size <= limits.shared_bytes
            and tile.owners <= limits.max_invocations
        )

    share = _WIDE_RESIDENTS if size == 8 else 1
    offered: tuple[Tile, ...] = GPU_TILES + SHALLOW_TILES if shallow else GPU_TILES
    if size == 8 and vendor_of(manager) == AMD:
        offered = AMD_WIDE_TILES
    tiles = [one._replace(residents=round(share * one.residents)) for one in filter(fits, offered)]
    return tiles or [CPU_TILE]
