"""Turns arguments into stacks of matrices, and failures into errors."""

from __future__ import annotations

import math

import numpy as np
from numpy.linalg import LinAlgError

from ..._codegen.dtypes import FLOAT16, FLOAT64, DType
from ..._core import Array, copy
from ..._planners.device import check_supported
from ..._planners.widths import narrow
from .._arguments import Operand, as_arrays, dense, is_found
from .._copying import astype
from .._functions import conjugate, where
from .._views import reshape, swapaxes


def working_dtype(*arrays: Array) -> DType:
    """What numpy.linalg returns for `arrays`: bools and integers count as float64."""
    for array in arrays:
        if array.dtype == FLOAT16:
            raise TypeError("array type float16 is unsupported in linalg; cast it to float32")
        check_supported(array.device, [array.dtype], takes_complex=True)
    dtype = np.result_type(*[one.dtype if one.dtype.kind in "fc" else FLOAT64 for one in arrays])
    return narrow(arrays[0].device, dtype, *[array.dtype for array in arrays])


def check_stacked(array: Array, square: bool = False) -> None:
    if array.ndim < 2:
        raise LinAlgError(f"expected an array of at least two dimensions, got shape {array.shape}")
    if square and array.shape[-2] != array.shape[-1]:
        raise LinAlgError(f"expected the last two dimensions to be square, got shape {array.shape}")


def as_matrices(a: Operand, square: bool = False) -> Array:
    """`a` in its working dtype, with its own shape and any strides. It may be `a` itself."""
    (array,) = as_arrays(a)
    check_stacked(array, square)
    return astype(array, working_dtype(array), copy=False)


def as_stack(matrices: Array, fresh: bool = False) -> Array:
    """Contiguous and aligned, with one batch axis. Only a `fresh` one may be overwritten."""
    shape = math.prod(matrices.shape[:-2]), *matrices.shape[-2:]
    return reshape(copy(matrices) if fresh else dense(matrices), shape)


def adjoint(matrices: Array) -> Array:
    """The conjugate transposes, which for real matrices are a view."""
    return swapaxes(conjugate(matrices) if matrices.dtype.kind == "c" else matrices, -1, -2)


def raise_on(failed: Array, message: str) -> None:
    """LinAlgError if any element of `failed` is true. That waits, so a capture goes unchecked."""
    if is_found(failed):
        raise LinAlgError(message)


def checked(failed: Array, message: str, *results: Array) -> tuple[Array, ...]:
    """`results`, unless `raise_on` raises. In a capture, those of a failed matrix are NaN.

    `failed` has the shape of the batch, with which each result's shape begins.
    """
    if not failed.device._is_capturing():
        raise_on(failed, message)
        return results
    shapes = [failed.shape + (1,) * (result.ndim - failed.ndim) for result in results]
    return tuple(
        where(reshape(failed, shape), math.nan, result)
        for shape, result in zip(shapes, results, strict=True)
    )
