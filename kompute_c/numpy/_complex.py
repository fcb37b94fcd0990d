"""Functions of the parts of complex numbers. `real`, `imag` and `conj` are in _functions.py."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .._codegen.dtypes import DType
from .._codegen.operations import Operation, RealValued
from .._codegen.promotion import common, floating
from .._codegen.values import Scalar, Term
from .._core import Array, Ufunc
from ._arguments import Operand, as_arrays
from ._functions import absolute, imag, less, multiply, real

__all__ = ["angle", "iscomplex", "isreal", "real_if_close"]


def _beside_zero(terms: Sequence[Term]) -> DType:
    """The imaginary part of a real number is Python's 0, which makes an integer of a bool."""
    return floating([*terms, Scalar(1, int)])


_ANGLE = Ufunc(
    RealValued("angle", _beside_zero, f="kc_arctan2(T(0), {0})", c="kc_arctan2({0}.y, {0}.x)"), 1, 1
)
_IS_COMPLEX = Ufunc(Operation("iscomplex", common, True, biuf="false", c="{0}.y != 0.0"), 1, 1)
_IS_REAL = Ufunc(Operation("isreal", common, True, biuf="true", c="{0}.y == 0.0"), 1, 1)


def angle(z: Operand, deg: bool = False) -> Array:
    """The angle from the positive real axis, between -pi and pi; in degrees with `deg`."""
    radians = _ANGLE(z)
    return multiply(radians, 180 / math.pi) if deg else radians


def iscomplex(x: Operand) -> Array:
    """Where the imaginary part is not zero."""
    return _IS_COMPLEX(x)


def isreal(x: Operand) -> Array:
    """Where the imaginary part is zero."""
    return _IS_REAL(x)


def real_if_close(a: Operand, tol: float = 100) -> Array:
    """The real parts if every imaginary one is below `tol`, else `a`. It waits for the device.

    A `tol` above 1 counts machine epsilons.
    """
    (array,) = as_arrays(a)
    if array.dtype.kind != "c":
        return array
    bound = np.finfo(array.dtype).eps * tol if tol > 1 else tol
    return real(array) if less(absolute(imag(array)), bound).all() else array
