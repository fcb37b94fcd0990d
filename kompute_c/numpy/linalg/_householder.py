"""Householder's QR of a contiguous stack, with LAPACK's signs."""

from __future__ import annotations

from typing import NamedTuple

from ..._core import Array, matmul, output, run_plan
from ..._planners.linalg.householder import is_small, panel_width, plan_panel, plan_small_qr
from .._creation import zeros
from .._functions import subtract, where
from .._joining import concatenate
from .._matrices import tri
from .._views import diagonal, view
from ._operands import adjoint
from ._scaling import scaled


class _Panel(NamedTuple):
    """The reflectors from column `start` on, whose product is I - v t v^H."""

    start: int
    v: Array
    t: Array


def identities(stack: Array, rows: int, columns: int) -> Array:
    """An identity of that shape for each matrix of `stack`."""
    result = zeros((len(stack), rows, columns), stack.dtype, device=stack.device)
    if result.size:
        between, down, across = result.strides
        view(result, (len(stack), min(rows, columns)), (between, down + across), 0)[...] = 1
    return result


def _reflect(target: Array, v: Array, t: Array) -> None:
    subtract(target, matmul(v, matmul(t, matmul(adjoint(v), target))), out=target)


def _factor_panels(work: Array) -> list[_Panel]:
    """Leaves R in `work`, with the reflectors below it."""
    (matrices, rows, columns), manager = work.shape, work.device
    count, widest, panels = min(rows, columns), panel_width(manager, work.dtype), []
    for start in range(0, count, widest):
        end = min(start + widest, count)
        v = output(manager, (matrices, rows - start, end - start), work.dtype)
        t = output(manager, (matrices, end - start, end - start), work.dtype)
        run_plan(plan_panel, (work[:, start:, start:end], v, t))
        if end < columns:
            _reflect(work[:, start:, end:], v, adjoint(t))
        panels.append(_Panel(start, v, t))
    return panels


def _unscaled(work: Array, scales: Array, below: Array | int) -> Array:
    is_below = tri(work.shape[1], work.shape[2], k=-1, dtype=bool, device=work.device)
    return where(is_below, below, work * scales)


def factor(stack: Array, q_columns: int) -> tuple[Array, Array]:
    """The first `q_columns` of Q, and R. Unless that is none, it is at least R's diagonal."""
    (matrices, rows, columns), manager, dtype = stack.shape, stack.device, stack.dtype
    r_shape = matrices, max(q_columns, min(rows, columns)), columns
    if not stack.size:
        return identities(stack, rows, q_columns), zeros(r_shape, dtype, device=manager)
    if is_small(stack, q_columns):
        q, r = output(manager, (matrices, rows, q_columns), dtype), output(manager, r_shape, dtype)
        run_plan(plan_small_qr, (stack, r, q if q_columns else None, None))
        return q, r
    work, scales = scaled(stack, 1)
    panels, q = _factor_panels(work), identities(stack, rows, q_columns)
    # Backwards, each panel meets only the identity above and to the left of its start.
    for start, v, t in reversed(panels) if q_columns else ():
        _reflect(q[:, start:, start:], v, t)
    return q, _unscaled(work[:, : r_shape[1]], scales, 0)


def factor_packed(stack: Array) -> tuple[Array, Array]:
    """What LAPACK's geqrf gives: R with the reflectors below it, and their factors tau."""
    (matrices, rows, columns), manager, dtype = stack.shape, stack.device, stack.dtype
    if stack.size and not is_small(stack, 0):
        work, scales = scaled(stack, 1)
        factors = [diagonal(panel.t, 0, 1, 2) for panel in _factor_panels(work)]
        return _unscaled(work, scales, work), concatenate(factors, axis=1)
    packed = output(manager, stack.shape, dtype)
    tau = output(manager, (matrices, min(rows, columns)), dtype)
    if stack.size:
        run_plan(plan_small_qr, (stack, packed, None, tau))
    return packed, tau
