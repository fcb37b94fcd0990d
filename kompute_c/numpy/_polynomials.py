"""Polynomials as vectors of coefficients, the highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core import Array, Ufunc
from .._host import host_operand
from .._planners.widths import narrow
from ._arguments import Operand, as_arrays, manager_of
from ._closeness import array_equal
from ._copying import astype, copy, copyto
from ._creation import zeros_like
from ._functions import add, conjugate, subtract
from ._joining import concatenate
from ._signals import convolve
from ._sorting import sort
from ._views import ravel, unstack

__all__ = ["poly", "polyadd", "polymul", "polysub", "polyval"]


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


def _trimmed(p: Operand) -> Any:
    """`p` without leading zeros, on the host or on the device as it came."""
    terms: Any = p if isinstance(p, Array) else host_operand(p)
    if terms.ndim > 1:
        raise ValueError(f"expected a vector of coefficients, got shape {terms.shape}")
    terms = terms.reshape(-1)
    is_term = terms != 0
    return terms[int(is_term.argmax()) :] if is_term.any() else np.zeros(1, terms.dtype)


def polymul(a1: Operand, a2: Operand) -> Array:
    """The product of two polynomials. It waits for Arrays, since leading zeros are dropped."""
    manager = manager_of(a1, a2)
    factors = [_trimmed(a1), _trimmed(a2)]
    first, second = [one if isinstance(one, Array) else manager.array(one) for one in factors]
    return convolve(first, second)


def poly(seq_of_zeros: Operand) -> Array:
    """The polynomial with these roots and a leading coefficient of 1."""
    (roots,) = as_arrays(seq_of_zeros)
    if roots.ndim == 2 and roots.shape[0] == roots.shape[1] > 0:
        raise TypeError("poly of a matrix is not implemented; pass the matrix's eigenvalues")
    if roots.ndim > 1:
        raise ValueError(f"expected a vector of roots, got shape {roots.shape}")
    if not roots.size:
        return roots.device.full((), 1.0, narrow(roots.device, float))
    roots = astype(ravel(roots), np.mintypecode(roots.dtype.char), copy=False)
    result = roots.device.zeros(roots.size + 1, roots.dtype)
    copyto(result[:1], 1)
    for degree, root in enumerate(unstack(roots), 1):
        lower = result[1 : degree + 1]
        subtract(lower, result[:degree] * root, out=lower)
    is_real = roots.dtype.kind == "c" and array_equal(sort(roots), sort(conjugate(roots)))
    return copy(result.real) if is_real else result
