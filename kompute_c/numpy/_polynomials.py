"""Polynomials as vectors of coefficients, the highest power first."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

import numpy as np

from .._core import Array, Ufunc
from .._host import host_operand, warn_caller
from .._planners.widths import lacks, narrow, narrowed
from ._arguments import Operand, as_arrays, is_found, manager_of
from ._closeness import array_equal
from ._copying import astype, copy, copyto, inexact
from ._creation import eye, zeros_like
from ._functions import add, conjugate, subtract
from ._joining import concatenate
from ._matrices import vander
from ._ranges import arange
from ._signals import convolve
from ._sorting import sort
from ._views import ravel, unstack
from .linalg import eigvals, inv, lstsq, norm

__all__ = [
    "poly",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "roots",
]

# numpy drops a remainder's leading coefficients up to this size.
_NEGLIGIBLE_REMAINDER = 1e-8
# Just above float32's rounding errors, for float64 points that are fitted in float32.
_NARROWED_RCOND = 1e-6
# numpy 2.0 moved it.
_RANK_WARNING = vars(np).get("RankWarning") or np.exceptions.RankWarning


def polyval(p: Operand, x: Operand) -> Array:
    """The polynomial `p` at each of `x`, by Horner's rule."""
    (points,) = as_arrays(x, beside=p)
    coefficients = p if isinstance(p, Array) else host_operand(p)
    if coefficients.ndim == 0:
        raise TypeError("expected a sequence of coefficients, got a single number")
    result = zeros_like(points)
    for coefficient in unstack(p) if isinstance(p, Array) else coefficients:
        result = result * points + coefficient
    return result


def _termwise(operation: Ufunc, a1: Operand, a2: Operand) -> Array:
    terms = [one if one.ndim else ravel(one) for one in as_arrays(a1, a2)]
    length = max(map(len, terms))
    for side, one in enumerate(terms):
        if len(one) < length:
            terms[side] = concatenate([one.device.zeros(length - len(one), one.dtype), one])
    return operation(*terms)


def polyadd(a1: Operand, a2: Operand) -> Array:
    """The sum of two polynomials."""
    return _termwise(add, a1, a2)


def polysub(a1: Operand, a2: Operand) -> Array:
    """The difference of two polynomials."""
    return _termwise(subtract, a1, a2)


def _vector(terms: Any) -> Any:
    if terms.ndim > 1:
        raise ValueError(f"expected a vector of coefficients, got shape {terms.shape}")
    return terms.reshape(-1)


def _trimmed(p: Operand) -> Any:
    """`p` without leading zeros, on the host or on the device as it came."""
    terms: Any = p if isinstance(p, Array) else host_operand(p)
    terms = _vector(terms)
    is_term = terms != 0
    return terms[int(is_term.argmax()) :] if is_term.any() else np.zeros(1, terms.dtype)


def polymul(a1: Operand, a2: Operand) -> Array:
    """The product of two polynomials. It waits for Arrays, since leading zeros are dropped."""
    manager = manager_of(a1, a2)
    factors = [_trimmed(a1), _trimmed(a2)]
    first, second = [one if isinstance(one, Array) else manager.array(one) for one in factors]
    return convolve(first, second)


def polydiv(u: Operand, v: Operand) -> tuple[Array, Array]:
    """The quotient and the remainder. It waits, since the remainder's leading zeros are dropped."""
    dividend, divisor = [inexact(_vector(one)) for one in as_arrays(u, v)]
    if not (dividend.size and divisor.size):
        raise ValueError("expected polynomials of at least one coefficient, got an empty one")
    remainder = astype(dividend, narrow(dividend.device, np.result_type(dividend, divisor)))
    steps = dividend.size - divisor.size + 1
    quotient = dividend.device.zeros(max(steps, 1), remainder.dtype)
    scale = 1 / divisor[0]
    for step in range(steps):
        quotient[step] = factor = scale * remainder[step]
        remainder[step : step + divisor.size] -= factor * divisor
    is_kept = ~(abs(remainder) <= _NEGLIGIBLE_REMAINDER)
    is_kept[-1] = True
    return quotient, remainder[int(is_kept.argmax()) :]


def _order(m: SupportsIndex) -> int:
    order = operator.index(m)
    if order < 0:
        raise ValueError(f"expected an order m of 0 or more, got {order}")
    return order


def polyder(p: Operand, m: SupportsIndex = 1) -> Array:
    """The `m`-th derivative of a polynomial."""
    terms: Array = _vector(as_arrays(p)[0])
    for _ in range(_order(m)):
        terms = terms[:-1] * arange(terms.size - 1, 0, -1, device=terms.device)
    return terms


def polyint(p: Operand, m: SupportsIndex = 1, k: Operand | None = None) -> Array:
    """The `m`-th antiderivative. `k` has a constant for each integration, or one for all."""
    order = _order(m)
    terms: Array
    terms, constants = map(_vector, as_arrays(p, 0.0 if k is None else k))
    if constants.size != 1 and constants.size < order:
        raise ValueError(f"expected 1 or at least {order} constants k, got {constants.size}")
    for step in range(order):
        constant = constants[step : step + 1] if constants.size > 1 else constants
        raised = terms / arange(terms.size, 0, -1, device=terms.device)
        terms = narrowed(concatenate([raised, constant]))
    return terms


def poly(seq_of_zeros: Operand) -> Array:
    """The polynomial with these roots and a leading coefficient of 1.

    A square matrix stands for its `linalg.eigvals`, which run on the host.
    """
    (zeros,) = as_arrays(seq_of_zeros)
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] > 0:
        zeros = eigvals(zeros)
    if zeros.ndim > 1:
        raise ValueError(f"expected a vector of roots, got shape {zeros.shape}")
    if not zeros.size:
        return zeros.device.full((), 1.0, narrow(zeros.device, float))
    dtype = narrow(zeros.device, np.mintypecode(zeros.dtype.char), zeros.dtype)
    zeros = astype(ravel(zeros), dtype, copy=False)
    result = zeros.device.zeros(zeros.size + 1, zeros.dtype)
    copyto(result[:1], 1)
    for degree, root in enumerate(unstack(zeros), 1):
        lower = result[1 : degree + 1]
        subtract(lower, result[:degree] * root, out=lower)
    is_real = zeros.dtype.kind == "c" and array_equal(sort(zeros), sort(conjugate(zeros)))
    return copy(result.real) if is_real else result


def roots(p: Operand) -> Array:
    """The polynomial's roots: the `linalg.eigvals` of its companion matrix, found on the host."""
    terms: Array = _vector(as_arrays(p)[0])
    manager, is_term = terms.device, terms != 0
    if not is_term.any():
        return manager.zeros(0, narrow(manager, float))
    # Each missing low power is a root at exactly 0.
    at_zero = int(is_term[::-1].argmax())
    terms = inexact(terms[int(is_term.argmax()) : terms.size - at_zero])
    degree = terms.size - 1
    if not degree:
        return manager.zeros(at_zero, narrow(manager, float))
    companion = eye(degree, k=-1, dtype=terms.dtype, device=manager)
    companion[0] = -terms[1:] / terms[0]
    others = eigvals(companion)
    # From numpy 2.5 on, eigenvalues are complex even when all are real. Roots are not.
    if terms.dtype.kind != "c" and not others.imag.any():
        others = others.real
    return concatenate([others, manager.zeros(at_zero, others.dtype)])


def polyfit(
    x: Operand,
    y: Operand,
    deg: SupportsIndex,
    rcond: float | None = None,
    full: bool = False,
    w: Operand | None = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of degree `deg` that is nearest to `y`, or to each of its columns, at `x`.

    `w` weighs each point's error before it is squared. `full` adds the rest of what `lstsq` gives,
    and `rcond`. `cov` adds the covariance, which the errors scale unless it is "unscaled".
    """
    points, values, *weights = map(inexact, as_arrays(x, y) if w is None else as_arrays(x, y, w))
    count = int(deg) + 1
    if count < 1:
        raise ValueError(f"expected a degree of 0 or more, got {deg}")
    if points.ndim != 1 or not points.size:
        raise TypeError(f"expected x to be a vector that is not empty, got shape {points.shape}")
    if values.ndim not in (1, 2) or len(values) != points.size:
        raise TypeError(f"expected y of {points.size} values or rows, got shape {values.shape}")
    powers, sides = vander(points, count), values if values.ndim == 2 else values[:, None]
    for weight in weights:
        if weight.shape != points.shape:
            raise TypeError(f"expected w of shape {points.shape}, got {weight.shape}")
        powers, sides = powers * weight[:, None], sides * weight[:, None]
    if rcond is None:
        rcond = points.size * float(np.finfo(points.dtype).eps)
        rcond = max(rcond, _NARROWED_RCOND) if lacks(points.device, points.dtype) else rcond

    # Columns of one length keep the small powers from being taken for zeros.
    peaks = abs(powers).max(0)
    lengths = peaks * norm(powers / peaks, axis=0)
    powers = powers / lengths
    solution, errors, rank, singular_values = lstsq(powers, sides, rcond)
    solution = solution / lengths[:, None]
    coefficients = solution if values.ndim == 2 else solution[:, 0]
    if full:
        return coefficients, errors, rank, singular_values, rcond
    if is_found(rank != count):
        warn_caller(f"the points do not determine {count} coefficients well", _RANK_WARNING)
    if not cov:
        return coefficients
    spread = inv(powers.T @ powers) / (lengths[:, None] * lengths)
    spread = spread if values.ndim == 1 else spread[..., None]
    if cov == "unscaled":
        return coefficients, spread
    if points.size <= count or not errors.size:
        raise ValueError(f"a scaled covariance needs more than {count} distinct points")
    return coefficients, spread * (errors / (points.size - count))
