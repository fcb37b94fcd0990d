"""The dispatches that sort rows: merging for short ones, a radix sort for long ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._codegen.dtypes import COMPLEX64, COMPLEX128, TYPES, UINT32, UINT64, DType
from .._codegen.monoids import Monoid
from .._codegen.operations import ADD, Rule
from .._codegen.parameters import Address, Block, record
from .._codegen.values import Term, Value
from .._core import Array, Ufunc
from .._manager import Manager
from .device import is_cpu, lanes_of, most_subgroups, traits
from .kernels import kernel
from .plan import Buffer, Plan, ceil_div
from .scan import BRIEF_BYTES, Elements, Scan, scan_columns

# A group merges this many elements an invocation, and so rows of up to the product.
_MERGE_THREADS = 256
_MERGE_ITEMS = 4

_DIGITS = 256
# A radix tile. Each subgroup needs a tally of the digits in shared memory.
_SUBGROUPS = 8
# Measured best between 12 and 20. Wide keys take more, since their passes are twice as many.
_ITEMS = 14
_WIDE_ITEMS = 18
# A CPU's driver takes seconds to compile a larger tile.
_CPU_ITEMS = 8
# Up to this many tiles a row, each adds up the tallies sooner than a scan could be dispatched.
_FEW_TILES = 128
# Shared memory that a radix group needs beside its tile.
_SPARE_BYTES = 2048
# Places in a row are 32-bit, and so are byte offsets into a row's counts.
LONGEST_ROW = 2**31

_ROWS, _RESULT = 0, 1
_SOURCE, _TARGET, _ORDER = Address("source"), Address("result", True), Address("order", True)
_MERGE = Block((_SOURCE, _TARGET, _ORDER), record(size="u8", row_length="u4", group_length="u4"))
_TILES = record(tiles="u4", row_tiles="u4", row_length="u4", shift="u4")
_COUNT = Block((_SOURCE, Address("counts", True)), _TILES)
_SCATTER = Block(
    (_SOURCE, _TARGET, _ORDER, Address("counts"), Address("origins"), Address("new_origins", True)),
    _TILES,
)
_SUM_OF_COUNTS = Scan("sort", Monoid(ADD, UINT32), UINT32, UINT32)


class _ComplexKey(Rule):
    """An integer that orders complex numbers. `template` calls shaders/sort/complex_keys.glsl."""

    name, keeps_width = "sort keys", True

    def __init__(self, template: str) -> None:
        self.template = template

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        (value,) = terms
        assert isinstance(value, Value)
        return [Value(UINT64, self.template, (value,), includes=("sort/complex_keys.glsl",))]


# Stable sorts by each of these in turn give numpy's order.
COMPLEX_KEYS = {
    COMPLEX64: [Ufunc(_ComplexKey("kc_sort_key({0})"), 1, 1)],
    COMPLEX128: [Ufunc(_ComplexKey(f"kc_sort_keys({{0}}).{part}"), 1, 1) for part in "yx"],
}


def plan_sort(plan: Plan, rows: Array, result: Array, indexed: bool) -> None:
    """Fills `result` with the sorted rows, or with their order if `indexed`.

    Both are contiguous, aligned and not empty.
    """
    length = rows.shape[-1]
    threads = min(_MERGE_THREADS, traits(plan.manager).max_invocations)
    if length > threads * _MERGE_ITEMS:
        _radix_sort(plan, rows, indexed)
        return
    group_length = threads * _MERGE_ITEMS // length * length
    defines = _defines(rows.dtype, threads, _MERGE_ITEMS)
    plan.dispatch(
        kernel(plan.manager, "sort/short.comp", "sort", _MERGE, **defines),
        ceil_div(rows.size, group_length),
        source=_ROWS,
        result=None if indexed else _RESULT,
        order=_RESULT if indexed else None,
        size=rows.size,
        row_length=length,
        group_length=group_length,
    )


def _radix_sort(plan: Plan, rows: Array, indexed: bool) -> None:
    manager, length, passes = plan.manager, rows.shape[-1], rows.itemsize
    lanes, is_brief = lanes_of(manager), rows.nbytes <= BRIEF_BYTES
    threads, items = _tile_shape(manager, lanes, rows.itemsize)
    defines = _defines(rows.dtype, threads, items)
    row_tiles = ceil_div(length, threads * items)
    tiles = rows.size // length * row_tiles
    is_scanned = row_tiles > _FEW_TILES
    options = {"INDEXED": int(indexed), "SCANNED": int(is_scanned)}
    scatter = kernel(manager, "sort/scatter.comp", "sort", _SCATTER, lanes, **options, **defines)

    source: Buffer = _ROWS
    origins = None
    for digit in range(passes):
        layout: dict[str, Any] = {"tiles": tiles, "row_tiles": row_tiles, "row_length": length}
        layout |= {"source": source, "shift": 8 * digit}
        counts = None
        if row_tiles > 1:
            counts = plan.scratch("tallies", 4 * tiles * _DIGITS)
            count = kernel(manager, "sort/count.comp", "sort", _COUNT, **defines)
            plan.dispatch(count, tiles, is_brief, counts=counts, **layout)
        if is_scanned:
            tallies, counts = counts, plan.scratch("counts", 4 * tiles * _DIGITS)
            tallied = Elements(tallies, counts, tiles * _DIGITS)
            scan_columns(plan, _SUM_OF_COUNTS, tallied, row_tiles, _DIGITS, defers_submit=True)
        # The passes alternate between two places, of which one can be the result.
        remaining = passes - 1 - digit
        target = new_origins = None
        if not indexed:
            target = plan.scratch("keys", rows.nbytes) if remaining % 2 else _RESULT
        elif remaining:
            target = plan.scratch(f"keys {digit % 2}", rows.nbytes)
            new_origins = plan.scratch(f"origins {digit % 2}", 4 * rows.size)
        plan.dispatch(
            scatter,
            tiles,
            remaining > 0 and is_brief,
            result=target,
            counts=counts,
            origins=origins,
            new_origins=new_origins,
            order=_RESULT if target is None else None,
            **layout,
        )
        source, origins = target, new_origins


def _tile_shape(manager: Manager, lanes: int, itemsize: int) -> tuple[int, int]:
    """(invocations, elements for each)."""
    threads = min(_SUBGROUPS, most_subgroups(manager, lanes)) * lanes
    room = (traits(manager).shared_bytes - _SPARE_BYTES) // (threads * max(itemsize, 4))
    items = _CPU_ITEMS if is_cpu(manager) else _WIDE_ITEMS if itemsize == 8 else _ITEMS
    return threads, min(items, room)


def _defines(dtype: DType, threads: int, items: int) -> dict[str, Any]:
    return {
        "THREADS": threads,
        "ITEMS": items,
        "STORED": TYPES[np.dtype(f"u{dtype.itemsize}")].storage,
        "BYTES": dtype.itemsize,
        "SIGNED": int(dtype.kind in "if"),
        "FRACTION_BITS": np.finfo(dtype).nmant if dtype.kind == "f" else 0,
    }
