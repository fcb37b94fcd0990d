"""The dispatches that make values out of numbers: evenly spaced ones, and random ones."""

from __future__ import annotations

import enum

from .._codegen.access import Operand
from .._codegen.dtypes import TYPES, UINT64, value_type
from .._codegen.parameters import Address, Block, record
from .._core import Array
from .kernels import kernel
from .plan import Plan, ceil_div

_GROUP_SIZE = 256
# Values or blocks for each invocation: enough that starting groups does not limit the rate.
_ITEMS = 16

_RANDOM = Block(
    (Address("target", True), Address("draws")), record(count="u8", low="u8", span="u8", key="2u4")
)
_COUNT_DRAW = Block((Operand("draws", UINT64, writes=True),))


class Distribution(enum.IntEnum):
    """As in distributions.glsl."""

    UNIFORM = 0
    NORMAL = 1
    INTEGERS = 2


def plan_ramp(plan: Plan, target: Array) -> None:
    """A call's numbers are the start and the step: of the target's float dtype, or else uint64."""
    wide = target.dtype if target.dtype.kind == "f" else UINT64
    block = Block(
        (Operand("target", target.dtype, True),), record(count="u8", start=wide, step=wide)
    )
    ramp = kernel(
        plan.manager,
        "generate/ramp.comp",
        "arange",
        block,
        T=value_type(target.dtype),
        BYTES=target.itemsize,
        WIDE=value_type(wide),
        GROUP_SIZE=_GROUP_SIZE,
        ITEMS=_ITEMS,
    )
    groups = ceil_div(target.size, _ITEMS * _GROUP_SIZE)
    plan.dispatch(ramp, groups, numbers_at="start", target=0, count=target.size)


def plan_random(
    plan: Plan, target: Array, draws: Array, distribution: Distribution, lanes: int
) -> None:
    """Fills an aligned, contiguous array, `lanes` values from each block of 128 bits.

    A call's numbers are `low`, `span` and `key`.
    """
    row = TYPES[target.dtype]
    fill = kernel(
        plan.manager,
        "generate/random.comp",
        "random",
        _RANDOM,
        DISTRIBUTION=int(distribution),
        T=row.storage,
        BYTES=target.itemsize,
        LANES=lanes,
        Block=row.storage if lanes == 1 else f"{row.vector}{lanes}",
        BLOCK_BYTES=lanes * target.itemsize,
        GROUP_SIZE=_GROUP_SIZE,
        ITEMS=_ITEMS,
    )
    groups = ceil_div(target.size, lanes * _ITEMS * _GROUP_SIZE)
    plan.dispatch(fill, groups, numbers_at="low", target=0, draws=1, count=target.size)
    plan.dispatch(
        kernel(plan.manager, "generate/count_draw.comp", "random", _COUNT_DRAW), 1, draws=1
    )
