"""The names with which a program written for CuPy crosses to the host."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import Array
from ._arguments import Operand
from ._orders import isfortran

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["asnumpy", "get_array_module"]


def asnumpy(a: Operand, *, order: Any = "C", out: NDArray[Any] | None = None) -> NDArray[Any]:
    """The values on the host: `a.numpy()` for an Array, and `np.asarray(a)` for anything else."""
    if out is None:
        return np.asarray(a, order="F" if order == "A" and _is_fortran(a) else order)
    if not isinstance(a, Array):
        raise TypeError(f"with out, expected an Array, got {type(a).__name__}")
    return a.numpy(out)


def _is_fortran(a: Operand) -> bool:
    return isinstance(a, Array) and isfortran(a)


def get_array_module(*args: Any) -> ModuleType:
    """`kompute_c.numpy` if any argument is an Array, else numpy."""
    return sys.modules["kompute_c.numpy"] if any(isinstance(one, Array) for one in args) else np
