"""Searches of sorted arrays."""

from __future__ import annotations

import numpy as np

from .._codegen.operations import Operation
from .._codegen.promotion import common
from .._core import Array, output, run_plan
from .._planners.device import check_supported
from .._planners.search import fences_of, plan_search
from .._planners.widths import lacks, narrow, narrowed
from ._arguments import Operand, as_arrays, dense
from ._copying import astype
from ._gathering import take

__all__ = ["digitize", "searchsorted"]

_NANS = "2 * int(isnan({{{0}}}.x)) + int(isnan({{{0}}}.y))"
# The order of sort, in which NaN comes last.
_PRECEDES = Operation(
    "searchsorted",
    common,
    True,
    b="!{0} && {1}",
    iu="{0} < {1}",
    f="{0} < {1} || (isnan({1}) && !isnan({0}))",
    c=f"{_NANS.format(0)} != {_NANS.format(1)} ? {_NANS.format(0)} < {_NANS.format(1)}"
    " : {0}.x < {1}.x || (!({0}.x > {1}.x) && {0}.y < {1}.y)",
)


def searchsorted(
    a: Operand, v: Operand, side: str = "left", sorter: Operand | None = None
) -> Array:
    """Where each of `v` would go in the sorted `a`: before its equals, or on their "right"."""
    if side not in ("left", "right"):
        raise ValueError(f"expected the side 'left' or 'right', got {side!r}")
    elements, values = as_arrays(a, v, beside=sorter)
    if elements.ndim != 1:
        raise ValueError(f"searchsorted expected a 1-D array, got shape {elements.shape}")
    if sorter is not None:
        if np.shape(sorter) != elements.shape:
            raise ValueError(f"expected a sorter of shape {elements.shape}, got {np.shape(sorter)}")
        elements = take(elements, sorter)
    dtype = np.promote_types(elements.dtype, values.dtype)
    if lacks(values.device, dtype) and dtype.kind in "fc":
        dtype = narrow(
            values.device, dtype, *[x.dtype for x in (elements, values) if x.dtype.kind in "fc"]
        )
    check_supported(values.device, [dtype], takes_complex=True)
    result = output(values.device, values.shape, np.int64)
    if values.size:
        operands = [dense(astype(array, dtype, copy=False)) for array in (elements, values)]
        fences = fences_of(operands[0], values.size)
        packed = None if fences is None else dense(fences)
        run_plan(plan_search, (*operands, result, packed), (_PRECEDES, side == "right"))
    return narrowed(result)


def digitize(x: Operand, bins: Operand, right: bool = False) -> Array:
    """The bin of each value. With an Array of `bins`, it waits to learn if they rise or fall."""
    values, edges = as_arrays(x, bins)
    if values.dtype.kind == "c":
        raise TypeError(f"digitize expected real values, got dtype {values.dtype}")
    if edges.ndim != 1:
        raise ValueError(f"expected 1-D bins, got shape {edges.shape}")
    given, side = (
        edges if isinstance(bins, Array) else np.asarray(bins),
        "left" if right else "right",
    )
    if not (given[1:] < given[:-1]).any():
        return searchsorted(edges, values, side)
    if (given[1:] > given[:-1]).any():
        raise ValueError("expected bins that only rise or only fall, got bins that do both")
    return edges.size - searchsorted(edges[::-1], values, side)
