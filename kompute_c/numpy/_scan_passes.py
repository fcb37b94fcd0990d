"""The dispatches that make up a running sum."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._copying import copy
from ._kernels import glsl_type, grid, remember
from ._lanes import is_cpu, lanes_kernel, lanes_of

if TYPE_CHECKING:
    from .._array import Array
    from .._kernel import Kernel
    from .._manager import Manager

# Rows up to this long get an invocation each; a subgroup would mostly idle.
_LONGEST_SHORT_ROW = 128
_SHORT_THREADS = 128
# What each invocation loads. A group's share must fit the least shared memory, 16 KiB.
_SHORT_BYTES = 64
# An invocation moves a pack of neighbouring elements at a time: the widest access of a GPU.
_PACK_BYTES = 16
# (subgroups, packs an invocation) of the tiles on offer. A row takes the first that holds it.
_TILE_SHAPES = ((1, 2), (4, 4), (8, 8), (16, 8))
# A CPU has no latency to hide, and its driver takes seconds to compile a large tile.
_CPU_TILE_SHAPES = ((8, 2),)
# Each node of the tree of tile sums has 2**_FAN_BITS children.
_FAN_BITS = 5
# Looks at a missing sum before a tile is postponed: some hundred microseconds on a GPU. The
# groups of a CPU device run far apart, so waiting there is wasted.
_GPU_PATIENCE = 1000
_CPU_PATIENCE = 1
# Usually nothing is postponed, so few groups are started for it: enough to fill a device, and to
# keep each one's loop short.
_RESUMING_GROUPS = 1024
_TILES_PER_RESUMING_GROUP = 32

_COLUMN_THREADS = 128
# Columns are cut into chunks: long ones if that still leaves enough invocations to fill a device.
_LONG_CHUNK = 128
_SHORT_CHUNK = 32
_ENOUGH_WALKERS = 2**17
# Shaders number their invocations and tiles in 32 bits.
_MAX_WALKERS = 2**32 - 2**24

# A pass over more than this is worth starting while the passes after it are recorded.
_BRIEF_BYTES = 2**22

_VECTOR_PREFIXES = {"f": "f", "i": "i", "u": "u", "b": "u"}


def scan(source: Array, result: Array, length: int, columns: int) -> None:
    """Sums contiguous `source`, seen as (any, length, columns), along its middle axis.

    `result` is contiguous, aligned, apart from `source` and not empty.
    """
    if source._offset % source.itemsize:
        source = copy(source)
    if columns > 1:
        scan_columns(source, result, length, columns, followed=False)
    elif length > _LONGEST_SHORT_ROW:
        _scan_rows(source, result, length)
    else:
        _scan_short_rows(source, result, length)


def is_brief(source: Array) -> bool:
    """Whether a pass over `source` had better wait to share a submit with the next one."""
    return source.nbytes <= _BRIEF_BYTES


def _scan_short_rows(source: Array, result: Array, length: int) -> None:
    items = _SHORT_BYTES // max(result.itemsize, 4)
    group_length = _SHORT_THREADS * items // length * length
    shape = {"THREADS": _SHORT_THREADS, "ITEMS": items}
    _kernel(
        source.device, "scan_short.comp", 1, source.dtype, result.dtype, followed=False, **shape
    )(
        source=source,
        result=result,
        size=source.size,
        row_length=length,
        group_length=group_length,
        groups=grid(-(-source.size // group_length)),
    )


def _scan_rows(source: Array, result: Array, length: int) -> None:
    manager = source.device
    lanes = lanes_of(manager)
    pack = _pack_length(result.dtype)
    threads, rounds = _tile_shape(manager, lanes, -(-length // pack))
    rows, row_tiles = source.size // length, -(-length // (threads * rounds * pack))
    tiles = rows * row_tiles
    _check_count(tiles, source)
    levels = -(-(row_tiles - 1).bit_length() // _FAN_BITS)
    widths = [row_tiles >> (level * _FAN_BITS) for level in range(levels)]

    def kernel(file: str, followed: bool, **defines: int) -> Kernel:
        shape = {"THREADS": threads, "ROUNDS": rounds, "FAN_BITS": _FAN_BITS}
        return _kernel(
            manager, file, lanes, source.dtype, result.dtype, followed, **shape, **defines
        )

    trees = postponed = None
    if levels:
        trees = manager.zeros((rows, sum(widths), 2), _total_dtype(result.dtype))
        postponed = manager.zeros(1 + tiles, np.uint32)
    tree = {
        "trees": trees,
        "postponed": postponed,
        "row_tiles": row_tiles,
        "row_nodes": sum(widths),
    }
    work = {"source": source, "result": result, "row_length": length, "tiles": tiles, **tree}
    patience = _CPU_PATIENCE if is_cpu(manager) else _GPU_PATIENCE
    kernel(
        "scan_rows.comp",
        followed=levels > 0 and is_brief(source),
        CHAINED=min(levels, 1),
        RESUMING=0,
    )(**work, levels=levels, patience=patience, groups=grid(tiles))
    if not levels:
        return
    for level in range(1, levels):
        groups = -(-rows * widths[level] * lanes // threads)
        kernel("scan_tree_level.comp", followed=True)(
            **tree, rows=rows, level=level, groups=grid(groups)
        )
    groups = max(min(tiles, _RESUMING_GROUPS), tiles // _TILES_PER_RESUMING_GROUP)
    kernel("scan_rows.comp", followed=False, CHAINED=1, RESUMING=1)(
        **work, levels=levels, patience=1, groups=grid(groups)
    )


def _tile_shape(manager: Manager, lanes: int, row_packs: int) -> tuple[int, int]:
    """(invocations, packs for each)."""
    for subgroups, rounds in _CPU_TILE_SHAPES if is_cpu(manager) else _TILE_SHAPES:
        threads = min(subgroups * lanes, manager._properties["max_work_group_invocations"])
        if threads * rounds >= row_packs:
            break
    return threads, rounds


def scan_columns(source: Array, result: Array, length: int, columns: int, followed: bool) -> None:
    """`scan` for an aligned `source`. If `followed`, the caller has more to dispatch."""
    manager = source.device
    is_ample = length <= _LONG_CHUNK or source.size >= _LONG_CHUNK * _ENOUGH_WALKERS
    chunk_length = _LONG_CHUNK if is_ample else _SHORT_CHUNK
    chunks = -(-length // chunk_length)
    walkers = source.size // length * chunks
    _check_count(walkers, source)

    def walk(target: Array, carries: Array | None, summing: int) -> None:
        file, dtypes = "scan_columns.comp", (source.dtype, target.dtype)
        more = (followed or summing == 1) and is_brief(source)
        _kernel(manager, file, 1, *dtypes, more, THREADS=_COLUMN_THREADS, SUMMING=summing)(
            source=source,
            result=target,
            carries=carries,
            column_length=length,
            columns=columns,
            chunks=chunks,
            chunk_length=chunk_length,
            walkers=walkers,
            groups=grid(-(-walkers // _COLUMN_THREADS)),
        )

    carries = None
    if chunks > 1:
        sums = manager.empty(walkers, _total_dtype(result.dtype))
        carries = manager.empty(walkers, sums.dtype)
        walk(sums, None, summing=1)
        scan_columns(sums, carries, chunks, columns, followed=True)
    walk(result, carries, summing=0)


def _check_count(count: int, source: Array) -> None:
    if count > _MAX_WALKERS:
        raise ValueError(
            f"expected at most {_MAX_WALKERS} pieces to sum, got {count} for shape {source.shape}"
        )


def _total_dtype(result: np.dtype[Any]) -> np.dtype[Any]:
    """What sums are formed in. Unsigned sums wrap around to the same bits as signed ones."""
    return np.dtype(f"{'f' if result.kind == 'f' else 'u'}{max(result.itemsize, 4)}")


def _pack_length(result: np.dtype[Any]) -> int:
    return _PACK_BYTES // max(result.itemsize, 4)


def _kernel(
    manager: Manager,
    file: str,
    lanes: int,
    source: np.dtype[Any],
    result: np.dtype[Any],
    followed: bool,
    **defines: int,
) -> Kernel:
    # Remembered here too, because naming a dtype takes numpy longer than a dispatch takes us.
    key = (file, lanes, source, result, followed, *defines.values())
    kernel: Kernel | None = manager._library.get(key)
    if kernel is None:
        pack = _pack_length(result)
        types: dict[str, str | int] = {"FLOATING": int(result.kind == "f"), "PACK": pack}
        for role, dtype in ("SOURCE", source), ("RESULT", result), ("TOTAL", _total_dtype(result)):
            types[role] = glsl_type(manager, dtype)
            types[f"{role}_BYTES"] = dtype.itemsize
            types[f"{role}_PACK"] = f"{_VECTOR_PREFIXES[dtype.kind]}{8 * dtype.itemsize}vec{pack}"
            types[f"{role}_PACK_ALIGNMENT"] = min(pack * dtype.itemsize, _PACK_BYTES)
        kernel = lanes_kernel(manager, file, lanes, followed, **types, **defines)
        remember(manager, key, kernel)
    return kernel
