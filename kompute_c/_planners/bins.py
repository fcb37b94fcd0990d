"""The dispatches that count elements into bins, or sum their weights there."""

from __future__ import annotations

from typing import Any

from .._codegen.access import Operand
from .._codegen.dtypes import FLOAT64, UINT32, value_type
from .._codegen.parameters import Address, Block, record
from .._core import Array
from .cost import RANDOM_ACCESS
from .device import traits
from .kernels import kernel
from .plan import Buffer, Plan, ceil_div
from .widths import lacks

_GROUP = 256
# Loads that an invocation has in flight.
_BATCH = 4
# About as many groups as the largest GPUs hold at once.
_GROUPS_WANTED = 1024
# Elements for one group. The upper bound keeps an invocation's loops, searches included, short of
# the 65,535 turns that some drivers allow.
_LEAST_SHARE = 4096
_MOST_SHARE = 1 << 18
# No count of fewer elements needs a second word.
_WORD_COUNT = 1 << 32
# A group's own tally has one of these sizes. The small one lets more groups run at once.
_SHARED_BYTES = (8192, 32768)
# The bytes of a bin in a group's own tally, for each TALLY of tally.comp.
_BIN_BYTES = {"COUNTS": 4, "INTEGERS": 8, "SCALES": 8, "FIXED_POINT": 16}

_TOTALS, _ELEMENTS, _WEIGHTS, _EDGES, _SCALES, _SUMS = range(6)
# The last two are each call's own numbers.
_VALUES = record(size="u8", share="u4", bins="u4", bins_per_unit="f4", margin="f4")
_ROUND = Block((Address("sums"), Address("scales"), Address("result", True)), record(bins="u4"))


def plan_bins(
    plan: Plan,
    totals: Array,
    elements: Array,
    weights: Array | None,
    edges: Array | None,
    *fixed_point: Array,
) -> None:
    """All are contiguous, aligned and not empty. Without edges, an element is its bin's number.

    `totals` holds zeros: int64 for counts and integer weights. For float64, `fixed_point` is the
    scales and the sums of fixed_point.glsl, also zeros.
    """
    manager, bins = plan.manager, totals.size
    arrays = {"elements": elements, "weights": weights, "edges": edges}
    operands = [Operand(name, UINT32 if a is None else a.dtype) for name, a in arrays.items()]
    block = Block((*operands, Address("scales"), Address("tally", True)), _VALUES)
    types: dict[str, Any] = {}
    for name, operand in zip(("T", "WEIGHT", "KEY"), operands, strict=True):
        types |= {name: value_type(operand.dtype), f"{name}_BYTES": operand.dtype.itemsize}

    def tally(kind: str, target: Buffer, scales: Buffer = None) -> None:
        room, most = bins * _BIN_BYTES[kind], traits(manager).shared_bytes
        shared_bytes = next((size for size in _SHARED_BYTES if room <= size <= most), 0)
        # A group should have more elements than bins of its own to clear and hand in.
        share = max(elements.size // _GROUPS_WANTED, _LEAST_SHARE, 4 * bins if shared_bytes else 0)
        share = ceil_div(min(share, _MOST_SHARE), _GROUP * _BATCH) * _GROUP * _BATCH
        plan.dispatch(
            kernel(
                manager,
                "bins/tally.comp",
                "bincount" if edges is None else "histogram",
                block,
                TALLY=kind,
                HAS_DOUBLES=int(not lacks(manager, FLOAT64)),
                NARROW=int(elements.size < _WORD_COUNT),
                EDGES=int(edges is not None),
                KEY_FLOATING=int(edges is not None and edges.dtype.kind == "f"),
                SHARED_BINS=shared_bytes // _BIN_BYTES[kind],
                GROUP=_GROUP,
                BATCH=_BATCH,
                **types,
            ),
            ceil_div(elements.size, share),
            target != _TOTALS,
            cost=elements.size * RANDOM_ACCESS,
            numbers_at="bins_per_unit",
            elements=_ELEMENTS,
            weights=None if weights is None else _WEIGHTS,
            edges=None if edges is None else _EDGES,
            scales=scales,
            tally=target,
            size=elements.size,
            share=share,
            bins=bins,
        )

    if not fixed_point:
        tally("COUNTS" if weights is None else "INTEGERS", _TOTALS)
        return
    tally("SCALES", _SCALES)
    tally("FIXED_POINT", _SUMS, _SCALES)
    rounding = kernel(manager, "bins/round.comp", "round bins", _ROUND, GROUP=_GROUP)
    groups = ceil_div(bins, _GROUP)
    plan.dispatch(rounding, groups, sums=_SUMS, scales=_SCALES, result=_TOTALS, bins=bins)
