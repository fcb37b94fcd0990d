"""numpy.linalg.qr."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

from ..._core import Array
from .._arguments import Operand
from .._views import reshape, swapaxes
from ._householder import factor, factor_packed
from ._operands import as_matrices, as_stack

__all__ = ["qr"]

_MODES = ("reduced", "complete", "r", "raw")
_DEPRECATED_MODES = {"f": "reduced", "full": "reduced", "e": "economic", "economic": "economic"}


class QRResult(NamedTuple):
    Q: Array
    R: Array


def qr(a: Operand, mode: str = "reduced") -> Any:
    """Factors each matrix into Q, with orthonormal columns, and an upper triangular R.

    The mode "complete" makes Q square, "r" gives only R, and "raw" gives LAPACK's reflectors,
    transposed, with their factors.
    """
    if mode not in _MODES:
        if mode not in tuple(_DEPRECATED_MODES):
            raise ValueError(f"expected a mode among {', '.join(_MODES)}, got {mode!r}")
        warnings.warn(f"the mode {mode!r} of qr is deprecated", DeprecationWarning, stacklevel=2)
        mode = _DEPRECATED_MODES[mode]
    matrices = as_matrices(a)
    *batch, rows, columns = matrices.shape
    if mode in ("raw", "economic"):
        packed, tau = factor_packed(as_stack(matrices))
        packed, tau = reshape(packed, matrices.shape), reshape(tau, (*batch, tau.shape[1]))
        return (swapaxes(packed, -1, -2), tau) if mode == "raw" else packed
    q_columns = {"reduced": min(rows, columns), "complete": rows, "r": 0}[mode]
    q, r = (reshape(one, (*batch, *one.shape[1:])) for one in factor(as_stack(matrices), q_columns))
    return r if mode == "r" else QRResult(q, r)
