"""The dispatches of Householder's QR: all of it for a small matrix, or a panel of a large one."""

from __future__ import annotations

from ..._codegen.access import Operand
from ..._codegen.dtypes import DType
from ..._codegen.parameters import Block, record
from ..._core import Array
from ..._manager import Manager
from ..cost import UNTILED, term_cost
from ..device import is_cpu, traits
from ..plan import Plan, ceil_div
from .scalars import scalar_kernel
from .teams import TEAM_VALUES, dispatch_teams, pool_size, team_defines

# One invocation walks each column of a small matrix, which is slow for a long one.
_SMALL_ROWS = 256
# Beside the matrix and Q, small.comp keeps so many numbers for each column.
_NOTES = 4

_PANEL_WIDTH = 32
# A row of a narrow panel still takes this many invocations, which bounds the rows in hand.
_MIN_LANES = 4
# Rows for each invocation whose loads are in flight together. A CPU only compiles more slowly.
_UNROLL = 8
_UNROLL_ON_CPU = 2
# One group makes a pass over so many elements in about the time that a dispatch costs.
_ONE_GROUP_ELEMENTS = 8192
# Every group adds up the products of all, so a panel should have no more than fill the device.
_GROUPS_PER_UNIT = 2
_LEAST_PART_ELEMENTS = 2048
# An invocation handles at most so many elements in a dispatch, for lavapipe's limit on loops.
_MOST_TURNS = 4096

_SMALL_VALUES = record(**TEAM_VALUES, rows="u4", columns="u4", q_columns="u4", r_rows="u4")
_PANEL_VALUES = record(
    matrix_stride="u8",
    row_stride="u8",
    **dict.fromkeys(("matrices", "rows", "width", "lanes", "parts", "part_rows"), "u4"),
    first_pass="u4",
    end_pass="u4",
)


def _room(rows: int, columns: int, q_columns: int) -> int:
    return rows * (columns + q_columns) + _NOTES * columns


def is_small(stack: Array, q_columns: int) -> bool:
    """Whether `plan_small_qr` can take it."""
    _, rows, columns = stack.shape
    fits = _room(rows, columns, q_columns) <= pool_size(stack.device, stack.dtype)
    return fits and rows <= _SMALL_ROWS


def plan_small_qr(plan: Plan, a: Array, r: Array, q: Array | None, tau: Array | None) -> None:
    """All are contiguous stacks. With `tau`, `r` also gets the reflectors below its diagonal."""
    (matrices, rows, columns), dtype = a.shape, a.dtype
    q_columns = 0 if q is None else q.shape[2]
    results = [Operand(name, dtype, True) for name in ("r", "q", "tau")]
    block = Block((Operand("a", dtype), *results), _SMALL_VALUES)
    defines = team_defines(plan.manager, dtype)
    dispatch_teams(
        plan,
        scalar_kernel(plan.manager, "linalg/householder/small.comp", "qr", block, dtype, **defines),
        dtype,
        matrices,
        _room(rows, columns, q_columns),
        max(columns, q_columns),
        2 * rows * columns * (columns + q_columns),
        a=0,
        r=1,
        q=None if q is None else 2,
        tau=None if tau is None else 3,
        rows=rows,
        columns=columns,
        q_columns=q_columns,
        r_rows=r.shape[1],
    )


def _unroll(manager: Manager, dtype: DType) -> int:
    return _UNROLL_ON_CPU if is_cpu(manager) else min(_UNROLL, _UNROLL * 8 // dtype.itemsize)


def panel_width(manager: Manager, dtype: DType) -> int:
    """Two squares of this side exceed all that panel.comp keeps in shared memory."""
    fits = 2 * _PANEL_WIDTH * (_PANEL_WIDTH + 1) * dtype.itemsize <= traits(manager).shared_bytes
    return _PANEL_WIDTH if fits else _PANEL_WIDTH // 2


def plan_panel(plan: Plan, panel: Array, v: Array, t: Array) -> None:
    """`panel` is a stack of views with dense rows, no wider than high. The rest are contiguous."""
    (matrices, rows, width), dtype = panel.shape, panel.dtype
    device, widest = traits(plan.manager), panel_width(plan.manager, dtype)
    unroll, group = _unroll(plan.manager, dtype), 1 << device.group_size.bit_length() - 1
    lanes = max(_MIN_LANES, 1 << (width - 1).bit_length())
    levels = group // lanes

    parts = ceil_div(_GROUPS_PER_UNIT * device.compute_units, matrices)
    if rows * lanes <= _ONE_GROUP_ELEMENTS:
        parts = 1
    part_rows = max(ceil_div(rows, parts), _LEAST_PART_ELEMENTS // lanes, widest)
    part_rows = min(ceil_div(part_rows, unroll * levels) * unroll * levels, _MOST_TURNS * levels)
    parts = ceil_div(rows, part_rows)
    passes_at_once = _MOST_TURNS * levels // part_rows if parts == 1 else 1

    written = [Operand(name, dtype, True) for name in ("panel", "v", "t", "sent")]
    kernel = scalar_kernel(
        plan.manager,
        "linalg/householder/panel.comp",
        "qr panel",
        Block((*written, Operand("received", dtype)), _PANEL_VALUES),
        dtype,
        GROUP=group,
        WIDTH=widest,
        MIN_LANES=_MIN_LANES,
        UNROLL=unroll,
    )
    size = matrices * (parts + 1) * width * dtype.itemsize
    sent, received = plan.scratch("even", size), plan.scratch("odd", size)
    for first in range(0, width + 1, passes_at_once):
        end = min(first + passes_at_once, width + 1)
        plan.dispatch(
            kernel,
            matrices * parts,
            cost=2 * matrices * rows * lanes * (end - first) * UNTILED * term_cost(dtype),
            panel=0,
            v=1,
            t=2,
            sent=sent,
            received=received,
            matrix_stride=panel.strides[0],
            row_stride=panel.strides[1],
            matrices=matrices,
            rows=rows,
            width=width,
            lanes=lanes,
            parts=parts,
            part_rows=part_rows,
            first_pass=first,
            end_pass=end,
        )
        sent, received = received, sent
