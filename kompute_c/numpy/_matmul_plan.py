"""Chooses the kernel for a matrix product, and which operands to copy for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._kernels import library_kernel
from ._matmul_fragments import (
    FRAGMENT_TILES,
    Packer,
    has_fragments,
    plan_packer,
)
from ._matmul_problem import Factor, Layout, Problem, describe, packed_layout
from ._product_tiles import (
    INDEX_LIMIT,
    Tile,
    Tiling,
    ceil_div,
    checked_grid,
    choose_tiling,
    compute_units,
    cut,
    quads_aligned,
    register_tiles,
    type_defines,
)

if TYPE_CHECKING:
    from .._kernel import Kernel
    from .._manager import Manager

# Rows of tiles that run together. Their operands must fit the cache.
BAND = 16

_DIRECT_THREADS = 128
# Matrices of at most this many results would leave the smallest tile mostly empty.
_DIRECT_RESULTS = 64
# Terms that make an invocation worth starting, and the most that one adds up alone.
_LANE_FEWEST, _LANE_MOST = 16, 4096
# Groups for each compute unit that keep memory busy.
_DIRECT_RESIDENTS = 16

# Below these, cooperative matrices do not repay their large tiles and their copies.
_COOPERATIVE_SIDE, _COOPERATIVE_WORK = 32, 2**21
# From this many rows and columns, packing fragments costs less than it saves.
_FRAGMENTS_SIDE = 1536
SUBGROUP_TILES = (
    Tile(128, 128, 32, 6.0, 2, {"TM": 64, "TN": 64}),
    Tile(64, 64, 32, 3.0, 4, {"TM": 32, "TN": 32}),
)
# A CPU device unrolls each matrix operation into many instructions, and compiles them slowly.
_CPU_SUBGROUP_TILE = Tile(32, 32, 16, 1.0, 1, {"TM": 16, "TN": 16})


class Plan(NamedTuple):
    """One kernel call, on operands laid out as `a` and `b`."""

    kernel: Kernel
    constants: dict[str, object]
    splits: int
    a: Layout
    b: Layout
    # If given, the kernel reads each operand's fragments instead.
    packers: tuple[Packer, Packer] | None = None


def plan_product(
    manager: Manager, dtype: np.dtype[Any], a: Layout, b: Layout, result_offset: int
) -> Plan:
    """The plan for operands that are not empty."""
    problem = describe(a, b, dtype.itemsize)
    m, n, batches = problem.a.extent, problem.b.extent, problem.batches
    if max(m, n, batches) > INDEX_LIMIT:
        raise ValueError(
            f"matmul expected at most {INDEX_LIMIT} rows, columns or matrices,"
            f" got {batches} of {m} by {n}"
        )
    if (min(m, n) == 1 or m * n <= _DIRECT_RESULTS) and batches * m * n <= INDEX_LIMIT:
        return _direct(manager, dtype, problem)
    large = min(m, n) >= _COOPERATIVE_SIDE and batches * m * n * problem.k >= _COOPERATIVE_WORK
    if dtype == np.float16 and large:
        plan = _cooperative(manager, dtype, problem, result_offset)
        if plan is not None:
            return plan
    return _tiled(manager, dtype, problem, result_offset)


def _finish(kernel: Kernel, problem: Problem, chunk: int, splits: int, groups: int) -> Plan:
    constants = problem.constants()
    constants.update(chunk=chunk, splits=splits, groups=checked_grid(groups))
    return Plan(kernel, constants, splits, problem.a.layout, problem.b.layout)


def _power_of_two_within(count: int) -> int:
    return min(1 << max(count.bit_length() - 1, 0), _DIRECT_THREADS)


def _direct(manager: Manager, dtype: np.dtype[Any], problem: Problem) -> Plan:
    k, larger = problem.k, max(problem.a, problem.b, key=lambda factor: factor.extent)
    results = problem.batches * problem.a.extent * problem.b.extent
    threads = compute_units(manager) * _DIRECT_RESIDENTS * _DIRECT_THREADS
    along_k = larger.extent == 1 or abs(larger.depth) <= abs(larger.outer)
    if along_k:
        lanes = _power_of_two_within(k // _LANE_FEWEST)
    else:
        # Neighbours take neighbouring results: 32 of them, where there are so many.
        most = _DIRECT_THREADS // min(results, 32)
        lanes = _power_of_two_within(min(k // _LANE_FEWEST, threads // results, most))
    parts = min(threads // (results * lanes), k // (lanes * _LANE_FEWEST * 4))
    chunk, splits = cut(k, parts, lanes * _LANE_MOST)
    types = type_defines(manager, dtype, splits)
    kernel = library_kernel(
        manager,
        "matmul_direct.comp",
        generated=None,
        subgroup_size=0,
        followed=splits > 1,
        THREADS=_DIRECT_THREADS,
        **types,
    )
    per_group = _DIRECT_THREADS // lanes
    plan = _finish(kernel, problem, chunk, splits, ceil_div(results, per_group) * splits)
    plan.constants.update(lanes=lanes, lane_gap=1 if along_k else per_group)
    return plan


def _pack_unless(suits: Callable[[Factor], bool], problem: Problem, itemsize: int) -> Problem:
    a, b = (
        factor.layout if suits(factor) else packed_layout(factor.layout.shape, itemsize)
        for factor in (problem.a, problem.b)
    )
    if (a, b) == (problem.a.layout, problem.b.layout):
        return problem
    # A copy can change which axes merge, and with that whether the other operand suits.
    return _pack_unless(suits, describe(a, b, itemsize), itemsize)


def _with_lines(problem: Problem, itemsize: int) -> Problem:
    """The problem on operands that are contiguous along one axis."""
    return _pack_unless(
        lambda f: itemsize in (f.depth, f.outer) or f.extent == 1, problem, itemsize
    )


def _tile_plan(
    manager: Manager,
    file: str,
    dtype: np.dtype[Any],
    problem: Problem,
    tiling: Tiling,
    subgroup_size: int = 0,
    **defines: int,
) -> Plan:
    kernel = library_kernel(
        manager,
        file,
        generated=None,
        subgroup_size=subgroup_size,
        followed=tiling.splits > 1,
        BAND=BAND,
        A_ALONG_K=int(problem.a.depth == dtype.itemsize),
        B_ALONG_K=int(problem.b.depth == dtype.itemsize),
        **type_defines(manager, dtype, tiling.splits),
        **tiling.tile.defines(),
        **defines,
    )
    return _finish(kernel, problem, tiling.chunk, tiling.splits, tiling.groups)


def _tiling(manager: Manager, tiles: list[Tile], problem: Problem) -> Tiling:
    a, b, k, _ = problem
    return choose_tiling(manager, tiles, problem.batches, a.extent, b.extent, k)


def _tiled(manager: Manager, dtype: np.dtype[Any], problem: Problem, result_offset: int) -> Plan:
    size = dtype.itemsize
    problem = _with_lines(problem, size)
    return _tile_plan(
        manager,
        "matmul_tiled.comp",
        dtype,
        problem,
        _tiling(manager, register_tiles(manager, dtype), problem),
        A_ALIGNED=quads_aligned(size, *problem.a.line_starts(size)),
        B_ALIGNED=quads_aligned(size, *problem.b.line_starts(size)),
        C_ALIGNED=int(problem.b.extent % 4 == 0) & quads_aligned(size, result_offset),
    )


def _on_fragments(manager: Manager, dtype: np.dtype[Any], problem: Problem, aligned: int) -> Plan:
    problem = _with_lines(problem, 2)
    (a_packer, a), (b_packer, b) = (plan_packer(manager, problem, use) for use in "AB")
    problem = problem._replace(a=a, b=b)
    tiling = _tiling(manager, list(FRAGMENT_TILES), problem)
    file = "matmul_fragments.comp"
    plan = _tile_plan(manager, file, dtype, problem, tiling, 32, C_ALIGNED=aligned)
    return plan._replace(packers=(a_packer, b_packer))


def _cooperative(
    manager: Manager, dtype: np.dtype[Any], problem: Problem, result_offset: int
) -> Plan | None:
    """The plan for float16 on cooperative matrices, if the device has them."""
    properties = manager._properties
    features = properties["features"]
    if not {"cooperativeMatrix", "vulkanMemoryModel"} <= features:
        return None

    def suits(factor: Factor) -> bool:
        starts = factor.line_starts(2)
        length = problem.k if factor.depth == 2 else factor.extent
        return (
            2 in (factor.depth, factor.outer)
            and starts[0] >= 2 * length
            and not any(distance % 16 for distance in (2 * length, *starts))
        )

    a, b, _, _ = problem
    aligned = int(b.extent % 8 == 0 and result_offset % 16 == 0)
    ready = all(factor.layout.packed or suits(factor) for factor in (a, b))
    if has_fragments(manager) and (min(a.extent, b.extent) >= _FRAGMENTS_SIDE or not ready):
        return _on_fragments(manager, dtype, problem, aligned)

    problem = _pack_unless(suits, problem, 2)
    # Of the shapes that divide the tiles, the largest; lines of 16 bytes keep every load aligned.
    shapes = [s for s in properties["cooperative_matrix_shapes"] if set(s) <= {8, 16}]
    width = min(max(32, properties["min_subgroup_size"]), properties["max_subgroup_size"])
    if not shapes or "subgroupSizeControl" not in features or not 4 <= width <= 64:
        return None
    cm, cn, ck = max(shapes)
    tiles = [_CPU_SUBGROUP_TILE] if properties["device_type"] == "cpu" else list(SUBGROUP_TILES)
    return _tile_plan(
        manager,
        "matmul_subgroup.comp",
        dtype,
        problem,
        _tiling(manager, tiles, problem),
        width,
        SUBGROUP_SIZE=width,
        CM=cm,
        CN=cn,
        CK=ck,
        C_ALIGNED=aligned,
    )
