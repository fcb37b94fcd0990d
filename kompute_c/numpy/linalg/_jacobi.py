"""Jacobi's methods on a contiguous stack of square matrices, which is not empty."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..._codegen.dtypes import BOOL, real_dtype
from ..._core import Array, output, run_plan
from ..._planners.linalg.jacobi import pair_width, plan_small_jacobi, plan_sweep
from .. import _reductions
from .._arguments import dense
from .._creation import ones, zeros
from .._functions import absolute, isfinite, sqrt, square, where
from .._gathering import take_along_axis
from .._matrices import tri
from .._sorting import argsort
from .._views import diagonal
from ._householder import identities
from ._operands import adjoint
from ._scaling import scaled

# A capture records them all, and those after convergence end at once.
_SWEEPS = 50


class Rotated(NamedTuple):
    values: Array  # sorted
    failed: Array  # for each matrix: it is not finite, or did not converge
    vectors: Array | None  # a column for each value
    rows: Array | None = None  # of the one-sided method: vectors^H times the matrix


def _small(stack: Array, with_vectors: bool, one_sided: bool, upper: bool) -> Rotated:
    manager, shape, dtype = stack.device, stack.shape, stack.dtype
    result = Rotated(
        output(manager, shape[:2], real_dtype(dtype)),
        output(manager, shape[:1], BOOL),
        output(manager, shape, dtype) if with_vectors else None,
        output(manager, shape, dtype) if with_vectors and one_sided else None,
    )
    run_plan(plan_small_jacobi, (stack, *result), (one_sided, upper))
    return result


def _iterate(work: Array, with_vectors: bool, one_sided: bool) -> tuple[Array | None, Array]:
    """Rotates `work` in place. Gives the rotations' product, and which matrices were not done."""
    manager = work.device
    rotations = identities(work, *work.shape[1:]) if with_vectors else None
    is_busy = ones(len(work), BOOL, device=manager)
    for _ in range(_SWEEPS):
        was_busy, is_busy = is_busy, zeros(len(work), BOOL, device=manager)
        run_plan(plan_sweep, (work, rotations, was_busy, is_busy), (one_sided,))
        if not manager._is_capturing() and not is_busy.numpy().any():
            break
    return rotations, is_busy


def _rows_in(order: Array, stack: Array) -> Array:
    return take_along_axis(stack, order[:, :, None], 1)


def diagonalize(stack: Array, with_vectors: bool, upper: bool) -> Rotated:
    """The rising eigenvalues of Hermitian matrices, given one triangle. Failures are all NaN."""
    manager, size = stack.device, stack.shape[1]
    if size <= pair_width(manager, stack.dtype):
        return _small(stack, with_vectors, False, upper)
    lower, higher = (adjoint(stack), stack) if upper else (stack, adjoint(stack))
    whole = where(tri(size, dtype=BOOL, device=manager), lower, higher)
    if stack.dtype.kind == "c":
        whole.imag[...] = where(identities(whole.real[:1], size, size), 0, whole.imag)
    work, scales = scaled(whole, (1, 2))
    rotations, is_busy = _iterate(work, with_vectors, one_sided=False)
    failed = is_busy | ~isfinite(scales[:, 0, 0])
    values = diagonal(work.real, 0, 1, 2)
    order = argsort(values)
    values = where(failed[:, None], math.nan, take_along_axis(values, order, 1) * scales[:, 0])
    if rotations is None:
        return Rotated(values, failed, None)
    vectors = where(failed[:, None, None], math.nan, adjoint(_rows_in(order, rotations)))
    return Rotated(values, failed, dense(vectors))


def orthogonalize_rows(work: Array, with_vectors: bool) -> Rotated:
    """The falling singular values of matrices whose norm is near one or more. They are lost."""
    if work.shape[1] <= pair_width(work.device, work.dtype):
        return _small(work, with_vectors, True, False)
    rotations, is_busy = _iterate(work, with_vectors, one_sided=True)
    rows, scales = scaled(work, 2)
    lengths = sqrt(_reductions.sum(square(absolute(rows)), 2)) * scales[:, :, 0]
    order = argsort(-lengths)
    values = take_along_axis(lengths, order, 1)
    failed = is_busy | ~isfinite(values[:, -1])
    if rotations is None:
        return Rotated(values, failed, None)
    return Rotated(values, failed, adjoint(_rows_in(order, rotations)), _rows_in(order, work))
