"""The dispatches of Jacobi's methods: all of them for a small matrix, and a sweep of a large one.

The two-sided method diagonalizes a Hermitian matrix. The one-sided one makes rows orthogonal.
Both take matrices whose largest element is near one; the kernel for small ones scales them itself.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._codegen.access import Operand
from ..._codegen.dtypes import BOOL, DType, real_dtype
from ..._codegen.parameters import Block, record
from ..._core import Array
from ..._manager import Manager
from ..cost import UNTILED, term_cost
from ..device import is_cpu, traits
from ..kernels import Kernel
from ..plan import Plan, ceil_div
from .scalars import scalar_kernel
from .teams import TEAM_VALUES, dispatch_teams, pool_size, team_defines

# The rows in a pair of blocks, and the largest order that is one kernel's work.
_WIDTH = 32
# About twice what the hardest small matrices take, and within lavapipe's limit on loops.
_SMALL_SWEEPS = 30
# For estimates of cost: a sweep has so many terms for each cube of the order.
_USUAL_SWEEPS, _SWEEP_TERMS = 10, 6
# The invocations along a side of a tile. More mean less code, which a CPU compiles faster.
_SIDE = 8
_SIDE_ON_CPU = 16
# The most groups that share a Gram matrix. One group has to add up their sums.
_GRAM_PARTS = 8
_GRAM_GROUPS_PER_UNIT = 4


def _room(order: int) -> int:
    """For the matrix, the rotations and a row of notes, as rotations.glsl lays them out."""
    even = order + order % 2
    return (2 * even + 1) * (even + 1)


def pair_width(manager: Manager, dtype: DType) -> int:
    """The rows in a pair of blocks. `plan_small_jacobi` takes matrices up to this order."""
    return _WIDTH if _room(_WIDTH) <= pool_size(manager, dtype) else _WIDTH // 2


def _criterion_values(dtype: DType) -> dict[str, Any]:
    return {"tolerance": real_dtype(dtype), "negligible": real_dtype(dtype), "one_sided": "u4"}


def _criterion(a: Array, one_sided: bool, is_small: bool) -> dict[str, Any]:
    """The values for `is_coupled`, in rotations.glsl."""
    eps = float(np.finfo(a.dtype).eps)
    # The product of two orthogonal rows is computed afresh each time, with its rounding errors.
    tolerance = eps * max(2, math.sqrt(a.shape[1]) / 2) if one_sided else eps / 2
    # A large matrix would spend many sweeps on what lies below the rounding of its largest element.
    # Least squares needs that part of the rows all the same.
    negligible = eps * eps if is_small or one_sided else eps / 4
    return {"tolerance": tolerance, "negligible": negligible, "one_sided": one_sided}


def plan_small_jacobi(
    plan: Plan,
    a: Array,
    values: Array,
    failed: Array,
    vectors: Array | None,
    rows: Array | None,
    one_sided: bool,
    upper: bool,
) -> None:
    """All are contiguous stacks. `rows` comes with the `vectors` of the one-sided method."""
    (matrices, order, _), dtype = a.shape, a.dtype
    results = [Operand(name, dtype, True) for name in ("vectors", "rows")]
    results += [Operand("values", values.dtype, True), Operand("failed", BOOL, True)]
    fields = record(**TEAM_VALUES, **_criterion_values(dtype), order="u4", upper="u4", sweeps="u4")
    kernel = scalar_kernel(
        plan.manager,
        "linalg/jacobi/small.comp",
        "svd" if one_sided else "eigh",
        Block((Operand("a", dtype), *results), fields),
        dtype,
        ONE_SIDED=int(one_sided),
        **team_defines(plan.manager, dtype),
    )
    dispatch_teams(
        plan,
        kernel,
        dtype,
        matrices,
        _room(order),
        order * order // 2,
        _USUAL_SWEEPS * _SWEEP_TERMS * order**3,
        a=0,
        values=1,
        failed=2,
        vectors=None if vectors is None else 3,
        rows=None if rows is None else 4,
        order=order,
        upper=upper,
        sweeps=_SMALL_SWEEPS,
        **_criterion(a, one_sided, is_small=True),
    )


def _block_kernel(manager: Manager, dtype: DType, name: str, *pointers: Operand) -> Kernel:
    width, group = pair_width(manager, dtype), 1 << traits(manager).group_size.bit_length() - 1
    counts = dict.fromkeys(("matrices", "order", "tables", "parts", "round_number"), "u4")
    fields = record(**_criterion_values(dtype), **counts)
    return scalar_kernel(
        manager,
        f"linalg/jacobi/{name}.comp",
        f"jacobi {name}",
        Block((*pointers, Operand("was_busy", BOOL)), fields),
        dtype,
        WIDTH=width,
        GROUP=min(group, width * width // 4),
        SIDE=_SIDE_ON_CPU * width // _WIDTH if is_cpu(manager) else _SIDE,
    )


def plan_sweep(
    plan: Plan, a: Array, rotations: Array | None, was_busy: Array, is_busy: Array, one_sided: bool
) -> None:
    """Rotates every pair of blocks once, in the contiguous stack `a` and the rows of `rotations`.

    Only matrices whose `was_busy` is true take part. `is_busy` is set for those that change.
    """
    (matrices, order, _), dtype, manager = a.shape, a.dtype, plan.manager
    width = pair_width(manager, dtype)
    tables = ceil_div(order, width)
    pairs, square_bytes = matrices * tables, width * width * dtype.itemsize
    filling = ceil_div(_GRAM_GROUPS_PER_UNIT * traits(manager).compute_units, pairs)
    parts = min(_GRAM_PARTS, tables, filling)
    grams = plan.scratch("grams", pairs * parts * square_bytes) if one_sided else None
    passed: dict[str, Any] = {
        "deviations": plan.scratch("deviations", pairs * square_bytes),
        "rotated": plan.scratch("rotated", pairs),
    }
    steps: list[tuple[Kernel, int, dict[str, Any]]] = []
    cube = width**3 * UNTILED * term_cost(dtype)

    if one_sided:
        pointers = [Operand("a", dtype), Operand("grams", dtype, True)]
        kernel = _block_kernel(manager, dtype, "gram", *pointers)
        steps.append((kernel, pairs * parts, {"cost": pairs * tables * cube, "grams": grams}))

    pointers = [Operand(name, dtype, True) for name in ("a", "deviations")]
    pointers += [Operand(name, BOOL, True) for name in ("rotated", "is_busy")]
    kernel = _block_kernel(manager, dtype, "pair", *pointers, Operand("grams", dtype))
    cost = pairs * _SWEEP_TERMS * cube
    steps.append((kernel, pairs, {"cost": cost, "grams": grams, "is_busy": 3, **passed}))

    pointers = [Operand(name, dtype, True) for name in ("a", "rotations")]
    pointers += [Operand("deviations", dtype), Operand("rotated", BOOL)]
    kernel = _block_kernel(manager, dtype, "update", *pointers)
    targets, buffer = (1, None) if rotations is None else (2, 1)
    squares = targets * pairs * tables
    steps.append((kernel, squares, {"cost": 2 * squares * cube, "rotations": buffer, **passed}))

    common: dict[str, Any] = {"a": 0, "was_busy": 2, "matrices": matrices, "order": order}
    common |= {"tables": tables, "parts": parts, **_criterion(a, one_sided, is_small=False)}
    for round_number in range(2 * tables - 1):
        for kernel, groups, own in steps:
            plan.dispatch(kernel, groups, False, round_number=round_number, **common, **own)
