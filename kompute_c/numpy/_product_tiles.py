"""What matmul and conv2d share: element types, tile shapes, and sums that are cut into parts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _reductions
from ._elementwise import cast_into
from ._kernels import glsl_type, grid

if TYPE_CHECKING:
    from .._array import Array
    from .._manager import Manager

# Shaders count rows, columns and groups in 32 bits, with room for signed differences.
INDEX_LIMIT = 2**31 - 1024
# No running sum is longer. That bounds rounding errors, and stays within lavapipe's loop limit.
LONGEST_CHUNK = 16384
# Parts begin on a multiple of every tile's depth, which also keeps their loads aligned.
_CHUNK_STEP = 64
# Costs, in multiplications of one compute unit: starting and storing each result of a tile; and
# summing parts afterwards, once and for each value.
_TILE_COST = 24
_PARTS_COST, _PART_VALUE_COST = 2_000_000, 0.5
_ASSUMED_COMPUTE_UNITS = 32

_VECTORS = {"f2": "f16vec4", "f4": "vec4", "f8": "dvec4"} | {
    f"u{size}": f"u{8 * size}vec4" for size in (1, 2, 4, 8)
}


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

    def defines(self) -> dict[str, int]:
        return {"BM": self.rows, "BN": self.columns, "BK": self.depth, **self.options}


def _register_tile(
    rows: int, columns: int, depth: int, own: tuple[int, int], speed: float, residents: int
) -> Tile:
    options = {"TM": own[0], "TN": own[1], "LEAN": 0}
    return Tile(rows, columns, depth, speed, residents, options)


GPU_TILES = (
    _register_tile(128, 128, 8, (16, 8), 1.0, 2),
    _register_tile(64, 128, 8, (8, 8), 0.93, 3),
    _register_tile(32, 256, 8, (8, 8), 0.82, 3),
    _register_tile(64, 64, 16, (4, 4), 0.72, 3),
    _register_tile(32, 32, 16, (4, 4), 0.62, 8),
    _register_tile(128, 16, 16, (4, 4), 0.45, 4),
    _register_tile(16, 128, 16, (4, 4), 0.45, 4),
    _register_tile(4, 256, 4, (4, 4), 0.2, 8),
)
# A CPU device compiles slowly, and gains nothing from unrolling or from a choice of shapes.
CPU_TILE = Tile(32, 32, 8, 1.0, 1, {"TM": 4, "TN": 4, "LEAN": 1})


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def sum_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype that holds partial sums: float16 is rounded once, at the end."""
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def type_defines(manager: Manager, dtype: np.dtype[Any], splits: int) -> dict[str, str | int]:
    """The defines of product_types.glsl. Signed integers wrap around as unsigned ones do."""
    glsl_type(manager, dtype)
    kind = "f" if dtype.kind == "f" else "u"
    written = sum_dtype(dtype) if splits > 1 else dtype
    sizes = {"T": dtype.itemsize, "SUM": max(dtype.itemsize, 4), "OUT": written.itemsize}
    defines: dict[str, str | int] = {"LOGICAL": int(dtype.kind == "b")}
    for name, size in sizes.items():
        defines[name] = glsl_type(manager, np.dtype(f"{kind}{size}"))
        defines[f"{name}4"] = _VECTORS[f"{kind}{size}"]
        defines[f"{name}_BYTES"] = size
    return defines


def quads_aligned(itemsize: int, *distances: int) -> int:
    """1 if four elements that lie these many bytes into an allocation can move in one access."""
    return int(not any(distance % min(4 * itemsize, 16) for distance in distances))


def compute_units(manager: Manager) -> int:
    properties = manager._properties
    if properties["device_type"] == "cpu":
        return 1
    return int(properties["compute_units"]) or _ASSUMED_COMPUTE_UNITS


def register_tiles(manager: Manager, dtype: np.dtype[Any]) -> list[Tile]:
    """The shapes of product_tile.glsl that suit the device."""
    properties = manager._properties
    if properties["device_type"] == "cpu":
        return [CPU_TILE]
    size = max(dtype.itemsize, 4)

    def fits(tile: Tile) -> bool:
        own = tile.options["TM"] * tile.options["TN"]
        shared = 2 * tile.depth * (tile.rows + tile.columns + 4) * size
        return bool(
            shared <= properties["max_shared_memory"]
            and tile.rows * tile.columns // own <= properties["max_work_group_invocations"]
            # More sums than this would spill out of the registers.
            and own * size <= 512
        )

    return [tile for tile in GPU_TILES if fits(tile)]


class Tiling(NamedTuple):
    """A tile, and a sum cut into `splits` parts of `chunk` terms."""

    tile: Tile
    chunk: int
    splits: int
    groups: int


def cut(terms: int, parts: int, longest: int = LONGEST_CHUNK) -> tuple[int, int]:
    """(chunk, splits) for about `parts` parts."""
    parts = max(parts, ceil_div(terms, longest), 1)
    chunk = ceil_div(terms, parts * _CHUNK_STEP) * _CHUNK_STEP
    return chunk, ceil_div(terms, chunk)


def choose_tiling(
    manager: Manager, tiles: Iterable[Tile], batches: int, m: int, n: int, k: int
) -> Tiling:
    """The tiling that should finish first. A long sum is cut if there are too few tiles."""
    units = compute_units(manager)
    choices = []
    for tile in tiles:
        count = batches * ceil_div(m, tile.rows) * ceil_div(n, tile.columns)
        for parts in sorted({1, max(1, units * tile.residents // count)}):
            chunk, splits = cut(k, parts)
            choices.append(Tiling(tile, chunk, splits, count * splits))

    def cost(tiling: Tiling) -> float:
        tile, chunk, splits, groups = tiling
        area, wave = tile.rows * tile.columns, units * tile.residents
        if groups > wave:
            load: float = ceil_div(groups, wave) * tile.residents
        else:
            # A group that has its unit to itself cannot hide its waits.
            load = max(ceil_div(groups, units), (1 + tile.residents) / 2)
        parts = _PARTS_COST + _PART_VALUE_COST * groups * area if splits > 1 else 0
        return load * area * (min(chunk, k) / tile.speed + _TILE_COST) + parts

    return min(choices, key=cost)


def checked_grid(groups: int) -> tuple[int, int]:
    if groups > INDEX_LIMIT // 2:
        raise ValueError(f"expected a product of at most {INDEX_LIMIT // 2} tiles, got {groups}")
    return grid(groups)


def parts_for(result: Array, splits: int) -> Array:
    """Where a kernel writes: `result` itself, or one array for each part of the sum."""
    if splits == 1:
        return result
    return result.device.empty((splits, result.size), sum_dtype(result.dtype))


def add_parts(result: Array, parts: Array) -> None:
    """Completes `result` from what `parts_for` gave."""
    if parts is result:
        return
    flat = result._view((result.size,))
    if result.dtype.kind == "b":
        _reductions.any(parts, axis=0, out=flat)
    elif parts.dtype == result.dtype:
        _reductions.sum(parts, axis=0, dtype=parts.dtype, out=flat)
    else:
        cast_into(flat, _reductions.sum(parts, axis=0))
