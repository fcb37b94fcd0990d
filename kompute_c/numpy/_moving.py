"""Moves the bytes of elements between layouts, whatever their dtype."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ._walks import WIDEST_UNIT, Launch, Walk, in_units, pieces, unit_launch, walk_launch

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .._array import Array

# A copy command needs no pipeline, but above this size a shader is faster.
_COPY_COMMAND_BYTES = 1 << 20
# Up to this size, uploading a repeated value is cheaper than building a pipeline to repeat it.
_UPLOADED_FILL_BYTES = 1 << 14
# Every device has this much shared memory, where a unit takes at least 4 bytes.
_TILE_BYTES = 1 << 14
# Reads of one cache line are long enough, so the rest of a tile goes to longer writes.
_TILE_ROW_BYTES = 128
# A plain copy does as well for smaller matrices or fewer rows, which stay in the cache.
_SMALLEST_TILE = 1024
_FEWEST_TILE_ROWS = 32
_COPY_PUSH_BYTES = 36
_TRANSPOSE_PUSH_BYTES = 52


def move(target: Array, source: Array, source_strides: tuple[int, ...]) -> None:
    """Copies from a disjoint `source` of the same dtype, read with `target`'s shape."""
    nbytes = target.nbytes
    if nbytes == 0:
        return
    if target._contiguous and source._contiguous and source.nbytes == nbytes:
        if nbytes <= _COPY_COMMAND_BYTES:
            target._copy_from(source)
            return
        if tail := nbytes % WIDEST_UNIT:
            # A few odd bytes would otherwise narrow the unit for all the others.
            bulk = nbytes - tail
            _bytes(target, bulk, tail)._copy_from(_bytes(source, bulk, tail))
            target, source, source_strides = _bytes(target, 0, bulk), _bytes(source, 0, bulk), (1,)
    alignment = (target._offset | source._offset) % WIDEST_UNIT
    for launch in _plan(target.shape, target.itemsize, alignment, target.strides, source_strides):
        launch.run(target.device, target=target, source=source)


def fill(target: Array, value: NDArray[Any]) -> None:
    """Sets every element to `value`, a single host element of the same dtype."""
    if target.nbytes == 0:
        return
    if target._contiguous:
        pattern = value.tobytes()
        word = (pattern * 4)[:4]
        repeats_by_word = pattern * 4 == word * len(pattern)
        if repeats_by_word and target._fill(int.from_bytes(word, "little")):
            return
        if target.nbytes <= _UPLOADED_FILL_BYTES:
            target._upload(np.repeat(value, target.size))
            return
        if repeats_by_word:
            _fill_unaligned(target, np.frombuffer(word * 2, np.uint8))
            return
    move(target, target.device.array(value), (0,) * target.ndim)


def _fill_unaligned(target: Array, two_words: NDArray[np.uint8]) -> None:
    head = -target._offset % 4
    tail = (target.nbytes - head) % 4
    rotated = two_words[head : head + 4]
    body = target.nbytes - head - tail
    _bytes(target, 0, head)._upload(two_words[:head])
    _bytes(target, head, body)._fill(int.from_bytes(rotated.tobytes(), "little"))
    _bytes(target, head + body, tail)._upload(rotated[:tail])


def _bytes(array: Array, start: int, count: int) -> Array:
    return array._view((count,), None, start, np.uint8)


@lru_cache(maxsize=1024)
def _plan(
    shape: tuple[int, ...],
    itemsize: int,
    alignment: int,
    target_strides: tuple[int, ...],
    source_strides: tuple[int, ...],
) -> tuple[Launch, ...]:
    unit, axes = in_units(shape, itemsize, alignment, target_strides, source_strides)
    return tuple(
        _tiled_launch(walk, unit) or unit_launch("copy.comp", walk, unit, _COPY_PUSH_BYTES)
        for walk in pieces(axes, (0, 0))
    )


def _tiled_launch(walk: Walk, unit: int) -> Launch | None:
    """The tiled transpose, if source and target are each dense along a different axis."""
    *others, (rows, target_step, row_stride) = walk.axes
    dense = [axis for axis in others if axis[2] == unit]
    if not dense or target_step != unit or abs(row_stride) <= unit:
        return None
    others.remove(dense[0])
    columns, column_stride, _ = dense[0]
    area = _TILE_BYTES // max(unit, 4)
    height, width = 1 << (rows - 1).bit_length(), 1 << (columns - 1).bit_length()
    tile_rows = min(height, area // min(width, _TILE_ROW_BYTES // unit))
    tile_columns = min(width, area // tile_rows)
    if tile_rows < _FEWEST_TILE_ROWS or tile_rows * tile_columns < _SMALLEST_TILE:
        return None
    matrix_count = math.prod([axis[0] for axis in others])
    tiles = -(-rows // tile_rows) * -(-columns // tile_columns) * matrix_count
    constants = {
        "count": tiles,
        "rows": rows,
        "columns": columns,
        "row_stride": row_stride,
        "column_stride": column_stride,
    }
    matrices = Walk(walk.starts, tuple(others) or ((1, 0, 0),))
    defines = {"UNIT": unit, "TILE_ROWS": tile_rows, "TILE_COLUMNS": tile_columns}
    return walk_launch("transpose.comp", matrices, tiles, _TRANSPOSE_PUSH_BYTES, defines, constants)
