"""The dispatches that sort rows: merging for short ones, a radix sort for long ones."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from .._shader.scalars import GLSL_NAMES
from ._kernels import grid, library_kernel
from ._lanes import is_cpu, lanes_kernel, lanes_of
from ._scan_passes import is_brief, scan_columns

if TYPE_CHECKING:
    from .._array import Array
    from .._manager import Manager

# A group merges this many elements an invocation, and so rows of up to the product.
_MERGE_THREADS = 256
_MERGE_ITEMS = 4

_DIGITS = 256
# A radix tile. Each subgroup needs a tally of the digits in shared memory.
_SUBGROUPS = 8
# Measured best between 12 and 20.
_ITEMS = 14
# A CPU's driver takes seconds to compile a larger tile.
_CPU_ITEMS = 8
# Shared memory that a radix group needs beside its tile.
_SPARE_BYTES = 2048
# Places in a row are 32-bit, and so are byte offsets into a row's counts.
LONGEST_ROW = 2**31


def sort_rows(rows: Array, result: Array, indexed: bool) -> None:
    """Fills `result` with the sorted rows, or with their order if `indexed`.

    Both are contiguous, aligned and not empty.
    """
    length = rows.shape[-1]
    threads = min(_MERGE_THREADS, rows.device._properties["max_work_group_invocations"])
    if length <= threads * _MERGE_ITEMS:
        _merge(rows, result, indexed, threads)
    else:
        _radix_sort(rows, result, indexed)


def _merge(rows: Array, result: Array, indexed: bool, threads: int) -> None:
    length = rows.shape[-1]
    group_length = threads * _MERGE_ITEMS // length * length
    keys = _key_defines(rows.dtype)
    library_kernel(rows.device, "sort_short.comp", THREADS=threads, ITEMS=_MERGE_ITEMS, **keys)(
        source=rows,
        result=None if indexed else result,
        order=result if indexed else None,
        size=rows.size,
        row_length=length,
        group_length=group_length,
        groups=grid(-(-rows.size // group_length)),
    )


def _radix_sort(rows: Array, result: Array, indexed: bool) -> None:
    manager, length, passes = rows.device, rows.shape[-1], rows.itemsize
    lanes = lanes_of(manager)
    threads, items = _tile_shape(manager, lanes, rows.itemsize)
    defines = {"THREADS": threads, "ITEMS": items, **_key_defines(rows.dtype)}
    row_tiles = -(-length // (threads * items))
    tiles = rows.size // length * row_tiles
    layout = {"tiles": tiles, "row_tiles": row_tiles, "row_length": length, "groups": grid(tiles)}

    source: Array | None = rows
    origins = None
    for digit in range(passes):
        counts = None
        if row_tiles > 1:
            tallies = manager.empty((tiles, _DIGITS), np.uint32)
            counts = manager.empty((tiles, _DIGITS), np.uint32)
            count = library_kernel(manager, "sort_count.comp", followed=is_brief(rows), **defines)
            count(source=source, counts=tallies, shift=8 * digit, **layout)
            scan_columns(tallies, counts, row_tiles, _DIGITS, followed=True)
        remaining = passes - 1 - digit
        target = new_origins = None
        if not indexed:
            # The passes alternate between the result and a temporary.
            target = manager.empty(rows.shape, rows.dtype) if remaining % 2 else result
        elif remaining:
            target = manager.empty(rows.shape, rows.dtype)
            new_origins = manager.empty(rows.shape, np.uint32)
        file, followed = "sort_scatter.comp", remaining > 0 and is_brief(rows)
        lanes_kernel(manager, file, lanes, followed, INDEXED=int(indexed), **defines)(
            source=source,
            result=target,
            counts=counts,
            origins=origins,
            new_origins=new_origins,
            order=result if target is None else None,
            shift=8 * digit,
            **layout,
        )
        source, origins = target, new_origins


def _tile_shape(manager: Manager, lanes: int, itemsize: int) -> tuple[int, int]:
    """(invocations, elements for each)."""
    properties = manager._properties
    threads = min(_SUBGROUPS * lanes, properties["max_work_group_invocations"])
    room = (properties["max_shared_memory"] - _SPARE_BYTES) // (threads * max(itemsize, 4))
    return threads, min(_CPU_ITEMS if is_cpu(manager) else _ITEMS, room)


@functools.cache
def _key_defines(dtype: np.dtype[Any]) -> dict[str, Any]:
    return {
        "STORED": GLSL_NAMES[f"uint{8 * dtype.itemsize}"],
        "BYTES": dtype.itemsize,
        "SIGNED": int(dtype.kind in "if"),
        "FRACTION_BITS": np.finfo(dtype).nmant if dtype.kind == "f" else 0,
    }
