"""Solutions, inverses and determinants by LU factorization, and Cholesky's factorization."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ..._codegen.dtypes import BOOL, real_dtype
from ..._core import Array, copy, output, run_plan
from ..._planners.linalg import cholesky as cholesky_plans
from ..._planners.linalg import lu
from ..._planners.linalg.working import padded, strip_of
from .._arguments import Ints, Operand, as_arrays, as_ints, normalize_axes
from .._copying import astype
from .._views import broadcast_to, moveaxis, reshape, swapaxes
from ._operands import as_matrices, as_stack, check_stacked, checked, working_dtype

__all__ = ["cholesky", "det", "inv", "slogdet", "solve", "tensorinv", "tensorsolve"]

# These are numpy's own messages, which callers match.
_SINGULAR = "Singular matrix"
_INDEFINITE = "Matrix is not positive definite"


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _working_stack(matrices: Array, side_count: int = 0) -> Array:
    """A copy with room for right-hand sides, as _planners/linalg/working.py describes it."""
    *batch, order, _ = matrices.shape
    pitch = padded(order) + padded(side_count)
    stack = matrices.device.zeros((*batch, order, pitch), matrices.dtype)
    stack[..., :order] = matrices
    return reshape(stack, (-1, order, pitch))


def solve_unchecked(matrices: Array, sides: Array | None = None) -> tuple[Array, Array]:
    """The solutions, or without `sides` the inverses, and which matrices are singular.

    The operands have one working dtype and the same batch axes.
    """
    manager, dtype = matrices.device, matrices.dtype
    *batch, order, side_count = shape = (matrices if sides is None else sides).shape
    if 0 in shape:
        return output(manager, shape, dtype), manager.zeros(batch, BOOL)
    failed = output(manager, batch, BOOL)
    if lu.is_small(manager, order, dtype):
        solutions = output(manager, shape, dtype)
        given = None if sides is None else as_stack(sides)
        run_plan(lu.plan_small, (as_stack(matrices), given, solutions, None, failed))
        return solutions, failed
    stack, first = _working_stack(matrices, side_count), padded(order)
    solutions = reshape(stack, (*shape[:-1], -1))[..., first : first + side_count]
    if sides is None:
        reshape(stack, (len(stack), -1))[:, first :: stack.shape[-1] + 1] = 1
    else:
        solutions[...] = sides
    run_plan(lu.plan_blocked, (stack, None, failed))
    return copy(solutions), failed


def _solve(matrices: Array, sides: Array | None = None) -> Array:
    solutions, failed = solve_unchecked(matrices, sides)
    return checked(failed, _SINGULAR, solutions)[0]


def solve(a: Operand, b: Operand) -> Array:
    """The x for which `a @ x` is `b`. Only a 1-D `b` is a vector; any other holds matrices."""
    a, b = as_arrays(a, b)
    check_stacked(a, square=True)
    dtype, order = working_dtype(a, b), a.shape[-1]
    if b.ndim == 0 or b.shape[-2:][0] != order:
        raise ValueError(
            f"solve expected b of shape ({order},) or (..., {order}, k) for a of shape {a.shape}, "
            f"got shape {b.shape}"
        )
    matrices, sides = astype(a, dtype, copy=False), astype(b, dtype, copy=False)
    sides = sides[:, None] if b.ndim == 1 else sides
    batch = np.broadcast_shapes(a.shape[:-2], sides.shape[:-2])
    sides = broadcast_to(sides, batch + sides.shape[-2:])
    if math.prod(a.shape[:-2]) == 1 < math.prod(batch) and order:
        # One factorization serves the whole stack.
        columns = moveaxis(sides, -2, 0)
        solved = _solve(reshape(matrices, (order, order)), reshape(columns, (order, -1)))
        return copy(moveaxis(reshape(solved, columns.shape), 0, -2))
    solutions = _solve(broadcast_to(matrices, (*batch, order, order)), sides)
    return reshape(solutions, solutions.shape[:-1]) if b.ndim == 1 else solutions


def inv(a: Operand) -> Array:
    """The inverse of each matrix."""
    return _solve(as_matrices(a, square=True))


def _multiply_pivots(matrices: Array, logarithms: Array | None) -> Array:
    """The determinants, or their signs if there are `logarithms` to fill."""
    manager, dtype, (*batch, order, _) = matrices.device, matrices.dtype, matrices.shape
    if matrices.size == 0:
        if logarithms is not None:
            logarithms[...] = 0
        return manager.full(batch, 1, dtype)
    pivots = output(manager, (math.prod(batch), order), dtype)
    if lu.is_small(manager, order, dtype):
        run_plan(lu.plan_small, (as_stack(matrices), None, None, pivots, None))
    else:
        run_plan(lu.plan_blocked, (_working_stack(matrices), pivots, None))
    results = output(manager, batch, dtype)
    run_plan(lu.plan_determinant, (pivots, results, logarithms))
    return results


def det(a: Operand) -> Array:
    """The determinant of each matrix."""
    return _multiply_pivots(as_matrices(a, square=True), None)


def slogdet(a: Operand) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its magnitude, which cannot overflow."""
    matrices = as_matrices(a, square=True)
    logarithms = output(matrices.device, matrices.shape[:-2], real_dtype(matrices.dtype))
    return SlogdetResult(_multiply_pivots(matrices, logarithms), logarithms)


def cholesky(a: Operand, /, *, upper: bool = False) -> Array:
    """The lower L for which `a` is L @ L^H, or with `upper` L^H. It reads only that triangle."""
    matrices, upper = as_matrices(a, square=True), bool(upper)
    manager, shape, dtype = matrices.device, matrices.shape, matrices.dtype
    if matrices.size == 0:
        return output(manager, shape, dtype)
    failed = output(manager, shape[:-2], BOOL)
    if shape[-1] <= strip_of(dtype):
        result = output(manager, shape, dtype)
        run_plan(cholesky_plans.plan_small, (as_stack(matrices), result, failed), (upper,))
    else:
        stack = _working_stack(matrices if upper else swapaxes(matrices, -1, -2))
        result = manager.zeros(shape, dtype)
        run_plan(cholesky_plans.plan_blocked, (stack, result, failed), (upper,))
    return checked(failed, _INDEFINITE, result)[0]


def tensorsolve(a: Operand, b: Operand, axes: Ints | None = None) -> Array:
    """The x for which `tensordot(a, x, x.ndim)` is `b`, once `axes` of `a` are moved to its end."""
    a, b = as_arrays(a, b)
    if axes is not None:
        moved = normalize_axes(as_ints(axes), a.ndim)
        a = moveaxis(a, moved, range(-len(moved), 0))
    shape = a.shape[b.ndim - a.ndim :]
    order = math.prod(shape)
    if a.size != order**2:
        raise LinAlgError(
            f"expected as many equations as unknowns, got shapes {a.shape} and {b.shape}"
        )
    return reshape(solve(reshape(a, (order, order)), reshape(b, b.size)), shape)


def tensorinv(a: Operand, ind: int = 2) -> Array:
    """The inverse for `tensordot(inverse, a, ind)`, with the first `ind` axes moved to the end."""
    (array,) = as_arrays(a)
    if ind <= 0:
        raise ValueError(f"expected a positive ind, got {ind}")
    rows, columns = array.shape[:ind], array.shape[ind:]
    return reshape(inv(reshape(array, (math.prod(columns), math.prod(rows)))), columns + rows)
