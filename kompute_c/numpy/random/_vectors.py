"""The distributions whose values are vectors."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from ..._core import Array, output
from ..._planners.widths import narrow
from .._arguments import Ints, Operand, is_found, manager_of
from .._copying import copy
from .._functions import exp, maximum, sqrt, where
from .._matmul import matmul
from .._views import diagonal
from ._parameters import Parameter, not_negative, parameter, probability, refuse, shape_of
from ._samplers import BINOMIAL, LOG_OF_GAMMA
from ._stream import Stream


def dirichlet(stream: Stream, alpha: Operand, size: Ints | None) -> Array:
    weights = parameter("alpha", alpha)
    if weights.ndim != 1:
        error = ValueError if weights.ndim else TypeError
        raise error(f"expected alpha of 1 dimension, got {weights.ndim}")
    refuse(weights < 0, "alpha >= 0")
    # The gamma variates of small weights may all underflow, but their logarithms do not.
    logarithms = stream._sample(LOG_OF_GAMMA, (*shape_of(size), len(weights)), abs(weights))
    shares = exp(
        logarithms - logarithms.max(-1, keepdims=True, initial=np.finfo(logarithms.dtype).min)
    )
    # The largest share is 1, unless every weight is 0.
    return shares / maximum(shares.sum(-1, keepdims=True), 1.0)


def multinomial(stream: Stream, n: Operand, pvals: Operand, size: Ints | None) -> Array:
    """Halves the outcomes again and again, and shares out each count by a binomial draw."""
    manager = manager_of(n, pvals, device=stream.device)
    trials, chances = not_negative("n", n, np.int64), probability("pvals", pvals)
    if chances.ndim == 0 or chances.shape[-1] == 0:
        raise ValueError(
            f"expected pvals with outcomes along a last axis, got shape {chances.shape}"
        )
    *batch, outcomes = chances.shape
    shape = shape_of(size, trials.shape, tuple(batch))
    others = chances[..., :-1].sum(-1)
    refuse(others > 1 + max(1e-12, 8 * float(np.finfo(others.dtype).eps)), "sum(pvals[:-1]) <= 1")

    weights = manager.zeros((*batch, 1 << (outcomes - 1).bit_length()), narrow(manager, float))
    weights[..., :outcomes] = chances
    weights[..., outcomes - 1] = np.maximum(1 - others, 0)
    shares = []
    while weights.shape[-1] > 1:
        first = weights[..., ::2]
        weights = first + weights[..., 1::2]
        shares.append(first / maximum(weights, np.finfo(weights.dtype).tiny))

    counts = output(manager, (*shape, 1), narrow(manager, int))
    counts[..., 0] = trials
    for share in reversed(shares):
        halves = output(manager, (*shape, 2 * counts.shape[-1]), counts.dtype)
        stream._sample(BINOMIAL, counts.shape, counts, share, out=halves[..., ::2])
        halves[..., 1::2] = counts - halves[..., ::2]
        counts = halves
    return counts if counts.shape[-1] == outcomes else copy(counts[..., :outcomes])


def multivariate_normal(
    stream: Stream,
    mean: Operand,
    cov: Operand,
    size: Ints | None,
    check_valid: str,
    tol: float,
    method: str,
) -> Array:
    if method not in ("svd", "eigh", "cholesky"):
        raise ValueError(f"expected the method 'svd', 'eigh' or 'cholesky', got {method!r}")
    if check_valid not in ("warn", "raise", "ignore"):
        raise ValueError(f"expected check_valid 'warn', 'raise' or 'ignore', got {check_valid!r}")
    manager_of(mean, cov, device=stream.device)
    centre, matrix = parameter("mean", mean), parameter("cov", cov)
    if centre.ndim != 1 or centre.size == 0 or matrix.shape != centre.shape * 2:
        raise ValueError(
            f"expected mean of shape (n,) and cov of shape (n, n) for an n from 1 on, "
            f"got {centre.shape} and {matrix.shape}"
        )
    shape = (*shape_of(size), centre.size)
    factor = _device_factor(matrix) if isinstance(matrix, Array) else _host_factor(matrix, method)
    if check_valid != "ignore":
        # Rounding is in proportion to the largest element.
        allowed = tol + (tol + centre.size * np.finfo(matrix.dtype).eps) * abs(matrix).max()
        if is_found(~(abs(factor @ factor.T - matrix) <= allowed)):
            message = "covariance is not symmetric positive-semidefinite"
            if check_valid == "raise":
                raise ValueError(message)
            warnings.warn(message, RuntimeWarning, stacklevel=3)
    standard = stream.standard_normal(shape)
    factor, centre = (one.astype(standard.dtype, copy=False) for one in (factor, centre))
    result: Array = matmul(standard, factor.T) + centre
    return result


def _host_factor(matrix: Parameter, method: str) -> Parameter:
    if method == "cholesky":
        return np.linalg.cholesky(matrix)
    variances, axes = np.linalg.eigh(matrix)
    # The symmetric root does not depend on the signs that LAPACK gives the axes.
    return axes * np.sqrt(abs(variances)) @ axes.T


def _device_factor(matrix: Array) -> Array:
    """Cholesky's method. It takes the largest variance left first, so a singular matrix is safe."""
    count = len(matrix)
    rest, factor = matrix, output(matrix.device, matrix.shape, matrix.dtype)
    # What is left of a variance below this is rounding.
    noise = diagonal(matrix) * (4 * count * np.finfo(matrix.dtype).eps)
    for step in range(count):
        variances: Any = where(diagonal(rest) > noise, diagonal(rest), 0.0)
        pivot = variances.max()
        row = rest.take(variances.argmax(), axis=0, mode="clip")
        factor[step] = where(pivot > 0, row / sqrt(pivot), 0.0)
        rest = rest - factor[step, :, None] * factor[step]
    return factor.T
