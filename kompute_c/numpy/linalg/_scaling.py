"""Exact scaling, which keeps the squares that a factorization sums within range."""

from __future__ import annotations

import numpy as np

from ..._codegen.float_parts import Extra
from ..._codegen.promotion import floating
from ..._core import Array, Ufunc, output
from .. import _functions, _reductions

# Bounded so that its reciprocal is a normal number too, as scale_of is in linalg/teams.glsl.
_power_of_two_below = Ufunc(
    Extra(
        "linalg scale",
        floating,
        f="kc_isfinite({0}) ? kc_ldexp(T(0.5), kc_exponent(clamp({0}, {1}, T(1) / {1}))) : {0}",
    ),
    2,
    1,
)


def scaled(stack: Array, axis: int | tuple[int, int]) -> tuple[Array, Array]:
    """A contiguous copy whose largest elements along `axis` are near one, and its divisors.

    A divisor is a power of two, or else the infinity or NaN that is among those elements.
    """
    largest = _reductions.max(_functions.absolute(stack), axis, keepdims=True)
    scales = _power_of_two_below(largest, float(np.finfo(stack.dtype).tiny))
    result = output(stack.device, stack.shape, stack.dtype)
    return _functions.multiply(stack, _functions.reciprocal(scales), out=result), scales
