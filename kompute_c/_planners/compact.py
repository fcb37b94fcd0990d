"""The dispatches that find the positions of a mask's true elements."""

from __future__ import annotations

from .._codegen.access import Operand
from .._codegen.dtypes import BOOL, value_type
from .._codegen.parameters import Block, record
from .._core import Array
from .kernels import kernel
from .plan import Plan, ceil_div

# The elements in one load.
PACK = 4
# A tile's positions must fit the least shared memory, 16 KiB, with room to spare.
_GROUP, _SHARE = 128, 16
_VALUES = record(size="u8", room="u8")


def tiles_of(mask: Array) -> int:
    return ceil_div(mask.size, _GROUP * _SHARE)


def plan_compact(plan: Plan, mask: Array, result: Array, ends: Array | None) -> None:
    """Without `ends`, the result is each tile's count. With their running sum, it is positions.

    `mask` is contiguous, not empty, and aligned to PACK.
    """
    pointers = (
        Operand("mask", BOOL, width=PACK),
        Operand("result", result.dtype, writes=True),
        Operand("ends", result.dtype),
    )
    plan.dispatch(
        kernel(
            plan.manager,
            "compact/compact.comp",
            "count nonzero" if ends is None else "nonzero",
            Block(pointers, _VALUES),
            GROUP=_GROUP,
            SHARE=_SHARE,
            COUNTING=int(ends is None),
            RESULT=value_type(result.dtype),
            RESULT_BYTES=result.itemsize,
        ),
        tiles_of(mask),
        ends is None,
        mask=0,
        result=1,
        ends=None if ends is None else 2,
        size=mask.size,
        room=result.size,
    )
