"""Gaussian elimination with partial pivoting, and the determinants that follow from its pivots.

A pivot is negated if it came by an exchange, so the product of the pivots is the determinant.
"""

from __future__ import annotations

from ..._codegen.access import Operand
from ..._codegen.dtypes import BOOL, FLOAT32, UINT32, DType, real_dtype
from ..._codegen.parameters import Block, record
from ..._core import Array
from ..._manager import Manager
from ..cost import UNTILED, term_cost
from ..device import traits
from ..plan import Buffer, Plan, ceil_div
from .scalars import scalar_kernel
from .working import SHAPE_FIELDS, Working, padded

# The orders for which the small kernel is built.
_CAPACITIES = (8, 16, 32)
_SMALL_THREADS = 128
# Little enough for many groups to share a compute unit.
_SMALL_SHARED_BYTES = 16384
# A panel's group, for short matrices and for the rest.
_PANEL_THREADS = (128, 512)
# The registers in which an invocation holds its rows of a panel.
_PANEL_BYTES = 256

_SMALL = record(count="u8", side_count="u8", chunks="u8", order="u4")
_DETERMINANT = record(count="u8", order="u4")


def is_small(manager: Manager, order: int, dtype: DType) -> bool:
    """Whether a matrix and as many right-hand sides fit a group's shared memory."""
    fitting = manager._properties["max_shared_memory"] // (2 * dtype.itemsize)
    return any(order <= capacity and capacity**2 <= fitting for capacity in _CAPACITIES)


def plan_small(
    plan: Plan,
    matrices: Array,
    sides: Array | None,
    solutions: Array | None,
    pivots: Array | None,
    failed: Array | None,
) -> None:
    """All are contiguous stacks, and none is empty. Without `sides`, the solutions are inverses."""
    (count, order, _), dtype = matrices.shape, matrices.dtype
    capacity = next(capacity for capacity in _CAPACITIES if order <= capacity)
    fitting = _SMALL_SHARED_BYTES // (2 * capacity * dtype.itemsize)
    threads = max(capacity, min(_SMALL_THREADS, fitting))
    side_count = 0 if solutions is None else solutions.shape[-1]
    chunks = max(1, ceil_div(side_count, order))
    operands = (
        Operand("matrices", dtype),
        Operand("sides", dtype),
        Operand("solutions", dtype, True),
        Operand("pivots", dtype, True),
        Operand("failed", BOOL, True),
    )
    block, defines = Block(operands, _SMALL), {"THREADS": threads, "CAPACITY": capacity}
    plan.dispatch(
        scalar_kernel(plan.manager, "linalg/lu_small.comp", "small LU", block, dtype, **defines),
        ceil_div(count * chunks, threads // order),
        cost=count * chunks * capacity * order**2 * UNTILED * term_cost(dtype),
        matrices=0,
        sides=_buffer(1, sides),
        solutions=_buffer(2, solutions),
        pivots=_buffer(3, pivots),
        failed=_buffer(4, failed),
        count=count,
        side_count=side_count,
        chunks=chunks,
        order=order,
    )


def _buffer(number: int, operand: Array | None) -> Buffer:
    return None if operand is None else number


def plan_blocked(plan: Plan, stack: Array, pivots: Array | None, failed: Array | None) -> None:
    """Replaces the right-hand sides in the working `stack`, if it has any, with the solutions.

    They are eliminated along with the matrix, so a block's multipliers are not needed afterwards.
    """
    working = Working(plan, stack)
    order, pitch = working.order, working.pitch
    moves = plan.scratch("moves", working.count * 2 * working.strip * UINT32.itemsize)
    for block in working.blocks():
        # The last block has so few rows that all its columns may as well keep up with the panels.
        near = pitch if block.stop == order else block.stop
        start = block.start
        while start < block.stop:
            panel = _factor_panel(working, start, moves, _buffer(1, pivots), _buffer(2, failed))
            start = panel.stop
            working.substitute(panel, range(block.start, pitch), moves=moves, solved_last=near)
            working.subtract_product(range(start, order), range(start, near), panel)
        if near < pitch:
            working.solve_forward(block, range(near, pitch))
            working.subtract_product(range(near, order), range(near, pitch), block)
    if sides := range(padded(order), pitch):
        working.solve_backward(sides)


def _factor_panel(
    working: Working, start: int, moves: Buffer, pivots: Buffer, failed: Buffer
) -> range:
    """The columns that it takes, which are fewer the more rows remain."""
    manager, dtype, height = working.plan.manager, working.dtype, working.order - start
    few, many = _PANEL_THREADS
    threads = few if working.order <= few or working.device.max_invocations < many else many
    rows = 1 << (ceil_div(height, threads) - 1).bit_length()
    fitting = _PANEL_BYTES // (rows * dtype.itemsize)
    # An update takes its terms four real numbers at a time.
    width = max(2 if dtype.kind == "c" else 4, min(working.strip, fitting))
    # A wider panel begins on a multiple of its width, so that none straddles two blocks.
    while start % width:
        rows, width = 2 * rows, width // 2
    pack = 4 if dtype == FLOAT32 else 2
    operands = (
        Operand("source", dtype, False, pack),
        Operand("working", dtype, True, pack),
        Operand("moves", UINT32, True),
        Operand("pivots", dtype, True),
        Operand("failed", BOOL, True),
    )
    kernel = scalar_kernel(
        manager,
        "linalg/lu_panel.comp",
        "LU panel",
        Block(operands, record(**SHAPE_FIELDS)),
        dtype,
        THREADS=threads,
        THREAD_BITS=(threads - 1).bit_length(),
        ROWS=rows,
        WIDTH=width,
        PACK=pack,
        STRIP=working.strip,
        IN_REGISTERS=int(width <= fitting),
        SUBGROUP_MAX=int("subgroupArithmetic" in manager._properties["features"]),
    )
    working.plan.dispatch(
        kernel,
        working.count,
        cost=working.count * threads * rows * width**2 * UNTILED * term_cost(dtype),
        **working.arguments,
        source=0,
        moves=moves,
        pivots=pivots,
        failed=failed,
        start=start,
    )
    return range(start, start + min(width, height))


def plan_determinant(plan: Plan, pivots: Array, results: Array, logarithms: Array | None) -> None:
    """With `logarithms`, the `results` are signs."""
    (count, order), dtype, threads = pivots.shape, pivots.dtype, traits(plan.manager).group_size
    operands = (
        Operand("pivots", dtype),
        Operand("results", dtype, True),
        Operand("logarithms", real_dtype(dtype), True),
    )
    block = Block(operands, _DETERMINANT)
    plan.dispatch(
        scalar_kernel(
            plan.manager, "linalg/determinant.comp", "det", block, dtype, THREADS=threads
        ),
        ceil_div(count, threads),
        pivots=0,
        results=1,
        logarithms=_buffer(2, logarithms),
        count=count,
        order=order,
    )
