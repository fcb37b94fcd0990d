"""The dispatches that make up a scan, such as a running sum."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .. import _core
from .._codegen.access import VECTOR_BYTES, Operand
from .._codegen.dtypes import DType, value_type
from .._codegen.monoids import Monoid
from .._codegen.parameters import Address, Block, Walk, record
from .._codegen.program import Function, write_function
from .._codegen.values import Value, cast
from .._core import Array
from .._manager import Manager
from .device import is_cpu, lanes_of, most_subgroups
from .kernels import Kernel, build, per_manager
from .plan import Buffer, Inlined, Plan, ceil_div

# Rows up to this long get an invocation each; a subgroup would mostly idle.
_LONGEST_SHORT_ROW = 128
_SHORT_THREADS = 128
# What each invocation loads. A group's share must fit the least shared memory, 16 KiB.
_SHORT_BYTES = 64
# (subgroups, packs an invocation) of the tiles on offer. A row takes the first that holds it.
_TILE_SHAPES = ((1, 2), (4, 4), (8, 8), (16, 8))
# A CPU has no latency to hide, and any driver takes seconds over a large tile of heavy arithmetic.
_SMALL_TILE_SHAPES = ((8, 2),)
# Operand access has no packs of one element.
_NARROWEST_PACK = 2
# Each node of the tree of tile totals has 2**_FAN_BITS children.
_FAN_BITS = 5
# Looks at a missing total before a tile is postponed: some hundred microseconds on a GPU. The
# groups of a CPU device run far apart, so waiting there is wasted.
_GPU_SPIN_LIMIT = 1000
_CPU_SPIN_LIMIT = 1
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
BRIEF_BYTES = 2**22

_VALUES = {
    "short": record(size="u8", row_length="u4", group_length="u4"),
    "rows": record(
        row_length="u8", tiles="u4", row_tiles="u4", row_nodes="u4", levels="u4", spin_limit="u4"
    ),
    "tree_level": record(rows="u4", row_tiles="u4", row_nodes="u4", level="u4"),
    "columns": record(
        column_length="u8", columns="u4", chunks="u4", chunk_length="u4", walkers="u4"
    ),
}


class Scan(NamedTuple):
    """What a scan's kernels are compiled for, besides their geometry."""

    label: str
    monoid: Monoid
    source: DType
    result: DType
    walk: Walk | None = None  # over a source that is not contiguous
    inlined: Inlined | None = None


class Elements(NamedTuple):
    source: Buffer
    result: Buffer
    size: int
    walk: tuple[int, ...] = ()


def plan_scan(
    plan: Plan, source: Array, result: Array, label: str, monoid: Monoid, axis: int
) -> None:
    """Both are aligned, apart and not empty, and `result` is contiguous."""
    words: tuple[int, ...] = ()
    walk = None
    if not source._contiguous:
        words, _, wide = _core.walk(plan.manager, source.shape, (source.strides,), 0, 0)
        walk = Walk(len(words) // 2, 1, 0, wide)
    scan = Scan(label, monoid, source.dtype, result.dtype, walk, plan.inlined)
    elements = Elements(0, 1, source.size, words)
    length, columns = source.shape[axis], math.prod(source.shape[axis + 1 :])
    if columns > 1:
        scan_columns(plan, scan, elements, length, columns, defers_submit=False)
    elif length > _LONGEST_SHORT_ROW:
        _scan_rows(plan, scan, elements, length)
    else:
        _scan_short_rows(plan, scan, elements, length)


def _scan_short_rows(plan: Plan, scan: Scan, elements: Elements, length: int) -> None:
    items = _SHORT_BYTES // scan.monoid.total.itemsize
    group_length = _SHORT_THREADS * items // length * length
    plan.dispatch(
        _kernel(plan.manager, scan, "short", THREADS=_SHORT_THREADS, ITEMS=items),
        ceil_div(elements.size, group_length),
        **elements._asdict(),
        row_length=length,
        group_length=group_length,
    )


def _scan_rows(plan: Plan, scan: Scan, elements: Elements, length: int) -> None:
    manager, total_bytes = plan.manager, scan.monoid.total.itemsize
    lanes, pack = lanes_of(manager), max(VECTOR_BYTES // total_bytes, _NARROWEST_PACK)
    threads, rounds = _tile_shape(manager, scan, lanes, ceil_div(length, pack))
    rows, row_tiles = elements.size // length, ceil_div(length, threads * rounds * pack)
    tiles = _checked(rows * row_tiles)
    levels = ceil_div((row_tiles - 1).bit_length(), _FAN_BITS)
    widths = [row_tiles >> (level * _FAN_BITS) for level in range(levels)]

    def kernel(name: str, **defines: int) -> Kernel:
        shape = {"THREADS": threads, "ROUNDS": rounds, "PACK": pack, "FAN_BITS": _FAN_BITS}
        reading = scan if name == "rows" else scan._replace(inlined=None)
        return _kernel(manager, reading, name, LANES=lanes, **shape, **defines)

    tree: dict[str, Any] = {
        "trees": plan.zeros("trees", rows * sum(widths) * 2 * total_bytes) if levels else None,
        "postponed": plan.zeros("postponed", 4 * (1 + tiles)) if levels else None,
        "row_tiles": row_tiles,
        "row_nodes": sum(widths),
    }
    work = {"source": elements.source, "result": elements.result, "walk": elements.walk, **tree}
    work |= {"row_length": length, "tiles": tiles, "levels": levels}
    plan.dispatch(
        kernel("rows", CHAINED=min(levels, 1), RESUMING=0),
        tiles,
        levels > 0 and _is_brief(scan, elements),
        spin_limit=_CPU_SPIN_LIMIT if is_cpu(manager) else _GPU_SPIN_LIMIT,
        **work,
    )
    for level in range(1, levels):
        groups = ceil_div(rows * widths[level] * lanes, threads)
        unused: dict[str, Any] = {"source": None, "result": None}
        plan.dispatch(kernel("tree_level"), groups, True, rows=rows, level=level, **tree, **unused)
    if levels:
        groups = max(min(tiles, _RESUMING_GROUPS), tiles // _TILES_PER_RESUMING_GROUP)
        # Its groups stride through the list by their own number.
        resuming = kernel("rows", CHAINED=1, RESUMING=1)
        plan.dispatch(resuming, groups, whole=True, spin_limit=1, **work)


def _tile_shape(manager: Manager, scan: Scan, lanes: int, row_packs: int) -> tuple[int, int]:
    """(invocations, packs for each)."""
    monoid = scan.monoid
    is_heavy = "kc_" in monoid.operation.templates.get(monoid.dtype.kind, "")
    # Packs of complex128 are twice as long as others, and a large tile would not fit the registers.
    is_heavy |= monoid.total.itemsize == VECTOR_BYTES
    for subgroups, rounds in _SMALL_TILE_SHAPES if is_heavy or is_cpu(manager) else _TILE_SHAPES:
        threads = min(subgroups, most_subgroups(manager, lanes)) * lanes
        if threads * rounds >= row_packs:
            break
    return threads, rounds


def scan_columns(
    plan: Plan,
    scan: Scan,
    elements: Elements,
    length: int,
    columns: int,
    defers_submit: bool,
    depth: int = 0,
) -> None:
    """Scans (any, length, columns) along its middle axis."""
    is_ample = length <= _LONG_CHUNK or elements.size >= _LONG_CHUNK * _ENOUGH_WALKERS
    chunk_length = _LONG_CHUNK if is_ample else _SHORT_CHUNK
    chunks = ceil_div(length, chunk_length)
    walkers = _checked(elements.size // length * chunks)

    def dispatch(result: Buffer, carries: Buffer, reducing: bool) -> None:
        plan.dispatch(
            _kernel(plan.manager, scan, "columns", THREADS=_COLUMN_THREADS, REDUCING=int(reducing)),
            ceil_div(walkers, _COLUMN_THREADS),
            (defers_submit or reducing) and _is_brief(scan, elements),
            walk=elements.walk,
            source=elements.source,
            result=result,
            carries=carries,
            column_length=length,
            columns=columns,
            chunks=chunks,
            chunk_length=chunk_length,
            walkers=walkers,
        )

    carries = None
    if chunks > 1:
        total = scan.monoid.total
        totals = plan.scratch(f"totals {depth}", walkers * total.itemsize)
        carries = plan.scratch(f"carries {depth}", walkers * total.itemsize)
        dispatch(None, totals, reducing=True)
        of_totals = Scan(scan.label, scan.monoid.of_totals(), total, total)
        inner = Elements(totals, carries, walkers)
        scan_columns(plan, of_totals, inner, chunks, columns, True, depth + 1)
    dispatch(elements.result, carries, reducing=False)


def _is_brief(scan: Scan, elements: Elements) -> bool:
    return elements.size * scan.source.itemsize <= BRIEF_BYTES


def _checked(count: int) -> int:
    if count > _MAX_WALKERS:
        raise ValueError(f"expected at most {_MAX_WALKERS} pieces to scan, got {count}")
    return count


@per_manager
def _kernel(manager: Manager, /, scan: Scan, name: str, **geometry: int) -> Kernel:
    monoid, total, width = scan.monoid, scan.monoid.total, geometry.get("PACK", 1)
    pointers: list[Operand | Address] = [
        Operand("source", scan.source, width=width),
        Operand("result", scan.result, True, width),
    ]
    if name == "columns":
        pointers.append(Operand("carries", total, writes=bool(geometry["REDUCING"])))
    elif name != "short":
        pointers += [Address("trees", True), Address("postponed", name == "rows")]
    block = Block(tuple(pointers), _VALUES[name], scan.walk)
    defines = monoid.defines(signed_zero=True) | geometry | {"DENSE": int(scan.walk is None)}
    for role, dtype in ("SOURCE", scan.source), ("RESULT", scan.result):
        defines |= {role: value_type(dtype), f"{role}_BYTES": dtype.itemsize}
    functions: list[Function | str] = [
        monoid.combine(),
        write_function("kc_total_of(SOURCE value)", [monoid.enter(Value(scan.source, "value"))]),
        write_function("kc_result_of(TOTAL total)", [cast(Value(total, "total"), scan.result)]),
    ]
    file, lanes = f"scan/{name}.comp", geometry.get("LANES", 0)
    if not scan.inlined:
        return Kernel(build(manager, file, scan.label, block, defines, functions, lanes), block)
    expanded, parts = scan.inlined.expand(block, width)
    defines |= {"INLINED": 1, "DENSE": int(scan.inlined.packed != 0)}
    label = f"{scan.inlined.program.name}+{scan.label}"
    return Kernel(build(manager, file, label, expanded, defines, functions + parts, lanes), block)
