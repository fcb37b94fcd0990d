"""Cholesky's factorization. The kernel finds the upper factor, and the lower is its transpose."""

from __future__ import annotations

from ..._codegen.access import Operand
from ..._codegen.dtypes import BOOL, DType
from ..._codegen.parameters import Block, record
from ..._core import Array
from ..cost import UNTILED, term_cost
from ..kernels import Kernel
from ..plan import Plan, ceil_div
from .scalars import scalar_kernel
from .working import Working, pieces, strip_of

_THREADS = 64
# Matrices up to this order get a kernel with fewer registers and shorter steps.
_TINY = 8

_VALUES = record(
    count="u8",
    source_strides="2u4",
    result_strides="2u4",
    **dict.fromkeys(("order", "start", "height", "team", "chunks"), "u4"),
)


def plan_small(plan: Plan, matrices: Array, result: Array, failed: Array, upper: bool) -> None:
    """The stacks are contiguous and not empty, and a matrix is at most one strip."""
    (count, order, _), dtype = matrices.shape, matrices.dtype
    plan.dispatch(
        _kernel(plan, dtype, _TINY if order <= _TINY else strip_of(dtype)),
        ceil_div(count, _THREADS // order),
        cost=count * order**3 * UNTILED * term_cost(dtype),
        source=0,
        working=None,
        result=1,
        failed=2,
        count=count,
        source_strides=_strides(order, upper),
        result_strides=_strides(order, upper),
        order=order,
        height=order,
        team=order,
        chunks=1,
    )


def plan_blocked(plan: Plan, stack: Array, result: Array, failed: Array, upper: bool) -> None:
    """The working `stack` has the given triangle as its upper one, and `result` holds zeros."""
    working = Working(plan, stack)
    order, kernel = working.order, _kernel(plan, stack.dtype, working.strip)
    term = UNTILED * term_cost(stack.dtype)
    for block in working.blocks():
        for strip in pieces(block, working.strip):
            right = range(strip.stop, order)
            chunks = max(1, ceil_div(len(right), _THREADS - len(strip)))
            plan.dispatch(
                kernel,
                working.count * chunks,
                cost=working.count * chunks * _THREADS * len(strip) ** 2 * term,
                source=0,
                working=0,
                result=1,
                failed=2,
                count=working.count,
                source_strides=(working.pitch, 1),
                result_strides=_strides(order, upper),
                order=order,
                start=strip.start,
                height=len(strip),
                team=_THREADS,
                chunks=chunks,
            )
            working.subtract_product(range(strip.stop, block.stop), right, strip, upper=True)
        rest = range(block.stop, order)
        working.subtract_product(rest, rest, block, upper=True)


def _strides(order: int, upper: bool) -> tuple[int, int]:
    return (order, 1) if upper else (1, order)


def _kernel(plan: Plan, dtype: DType, capacity: int) -> Kernel:
    operands = (
        Operand("source", dtype),
        Operand("working", dtype, True),
        Operand("result", dtype, True),
        Operand("failed", BOOL, True),
    )
    block, defines = Block(operands, _VALUES), {"THREADS": _THREADS, "CAPACITY": capacity}
    return scalar_kernel(plan.manager, "linalg/cholesky.comp", "cholesky", block, dtype, **defines)
