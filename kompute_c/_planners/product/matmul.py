"""The kernels that a device offers for matmul. csrc/array/product.c chooses among them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._codegen.dtypes import FLOAT16, DType
from ..._manager import Manager
from ..cost import term_cost
from ..device import LAVAPIPE, NVIDIA, check_supported, is_cpu, most_subgroups, traits, vendor_of
from ..kernels import build
from ..widths import narrow
from .complex import ComplexProduct, complex_product
from .tiles import Tile, TileRows, part_dtype, register_tiles, rows_of, type_defines

# In the order of kc_family.
FAMILIES = ("direct", "tiled", "subgroup", "fragments")

# A large group can finish a sum of thousands of terms in one dispatch. On a CPU its barriers cost
# more than that saves.
_DIRECT_THREADS = 512
_CPU_DIRECT_THREADS = 128
# Invocations for each compute unit that keep memory busy.
_RESIDENT_THREADS = 2048
# Rows of tiles that run together. Their operands must fit the cache.
_BAND = 16
# From this many rows and columns, packing fragments costs less than it saves.
_FRAGMENTS_SIDE = 1536
_FRAGMENT_LANES = 32

SUBGROUP_TILES = (
    Tile(128, 128, 32, 6.0, 2, {"TM": 64, "TN": 64}),
    Tile(64, 64, 32, 3.0, 4, {"TM": 32, "TN": 32}),
    # Memory limits thin products, so these take long steps, with many loads in flight.
    Tile(16, 64, 128, 1.1, 2, {"TM": 16, "TN": 16}),
    Tile(32, 64, 128, 2.1, 2, {"TM": 32, "TN": 16}),
    Tile(64, 16, 128, 1.1, 2, {"TM": 16, "TN": 16}),
)
# A CPU device unrolls each matrix operation into many instructions, and compiles them slowly.
_CPU_SUBGROUP_TILE = Tile(32, 32, 16, 1.0, 1, {"TM": 16, "TN": 16})
FRAGMENT_TILES = (Tile(128, 256, 16, 10.6, 1, {}), Tile(128, 128, 16, 10.0, 2, {}))


def has_fragments(manager: Manager) -> bool:
    """Whether each invocation is known to hold eight elements of a 16 x 16 cooperative matrix.

    Vulkan has no query for that. It holds on the NVIDIA devices that have the shape 16 x 8 x 16.
    """
    shapes = set(manager._properties["cooperative_matrix_shapes"])
    return vendor_of(manager) == NVIDIA and {(16, 16, 16), (16, 8, 16)} <= shapes


def _cooperative_defines(manager: Manager) -> dict[str, int]:
    """The subgroup size and matrix shape for subgroup.comp; empty if none suits."""
    properties = manager._properties
    # Of the shapes that divide the tiles, the largest; lines of 16 bytes keep every load aligned.
    shapes = [shape for shape in properties["cooperative_matrix_shapes"] if set(shape) <= {8, 16}]
    lanes = min(max(32, properties["min_subgroup_size"]), properties["max_subgroup_size"])
    if not shapes or not 4 <= lanes <= 64:
        return {}
    return dict(zip(("SUBGROUP_SIZE", "CM", "CN", "CK"), (lanes, *max(shapes)), strict=True))


def _direct_group(manager: Manager) -> Tile:
    threads = _CPU_DIRECT_THREADS if is_cpu(manager) else _DIRECT_THREADS
    while threads > traits(manager).max_invocations:
        threads //= 2
    return Tile(threads, 1, 1, 1.0, _RESIDENT_THREADS // threads, {"THREADS": threads})


def _tiles(manager: Manager, dtype: DType, family: str) -> Sequence[Tile]:
    if family == "direct":
        return (_direct_group(manager),)
    if family == "tiled":
        return register_tiles(manager, dtype, dtype.itemsize == 8)
    needed = {"cooperativeMatrix", "vulkanMemoryModel", "subgroupSizeControl"}
    if dtype != FLOAT16 or not needed <= manager._properties["features"]:
        return ()
    if family == "subgroup" and (defines := _cooperative_defines(manager)):
        most = most_subgroups(manager, defines["SUBGROUP_SIZE"])
        offered = (_CPU_SUBGROUP_TILE,) if is_cpu(manager) else SUBGROUP_TILES
        return [tile for tile in offered if tile.owners <= most]
    return FRAGMENT_TILES if family == "fragments" and has_fragments(manager) else ()


def product_choices(
    manager: Manager, a: DType, b: DType
) -> tuple[DType, DType, int, int, tuple[TileRows, ...]] | ComplexProduct:
    check_supported(manager, (a, b), takes_complex=True)
    dtype = narrow(manager, np.promote_types(a, b), a, b)
    check_supported(manager, (dtype,), takes_complex=True)
    if dtype.kind == "c":
        return complex_product(dtype)
    tiles = tuple(rows_of(_tiles(manager, dtype, family)) for family in FAMILIES)
    return dtype, part_dtype(dtype), _FRAGMENTS_SIDE, term_cost(dtype), tiles


def product_kernel(manager: Manager, dtype: DType, variant: Sequence[int]) -> object:
    """`variant` is numpy's number for the dtype, then a kc_product_variant."""
    _, number, index, widens, *along_k = variant
    family = FAMILIES[number]
    tile = _tiles(manager, dtype, family)[index]
    defines, lanes = type_defines(dtype, bool(widens)), 0
    defines |= tile.options if family == "direct" else tile.defines() | {"BAND": _BAND}
    if family == "subgroup":
        defines.update(cooperative := _cooperative_defines(manager))
        defines.update(zip(("A_ALONG_K", "B_ALONG_K"), along_k, strict=True))
        defines["SUBGROUPS_AGREE"] = int(vendor_of(manager) == LAVAPIPE)
        lanes = cooperative["SUBGROUP_SIZE"]
    elif family == "fragments":
        defines["SUBGROUPS_AGREE"] = 0
        lanes = _FRAGMENT_LANES
    return build(manager, f"product/{family}.comp", "matmul", None, defines, subgroup_size=lanes)


def packer_kernel(manager: Manager, _: None, variant: Sequence[int]) -> object:
    operand, along_k, aligned = variant
    defines = type_defines(FLOAT16, split=False)
    defines |= {"USE": f"gl_MatrixUse{'AB'[operand]}", "ALONG_K": along_k, "ALIGNED": aligned}
    return build(manager, "product/pack.comp", "matmul pack", None, defines, (), _FRAGMENT_LANES)
