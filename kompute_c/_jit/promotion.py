"""The types of terms. Strong ones follow numpy; weak ones alone have the kernel's defaults."""

from __future__ import annotations

import functools
from collections.abc import Iterable

import numpy as np

from .._codegen.dtypes import BOOL, INT32, INT64, TYPES, UINT32, DType, real_dtype
from .._codegen.promotion import common
from .._codegen.values import Scalar, Value
from .intervals import fits
from .module import Module, NeedsInt64
from .terms import Argument, Computed, Constant, Mistake, Numeric, Type

PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}


def weak_dtype(module: Module, kind: type) -> DType:
    if kind is int:
        return module.integer
    return module.real if kind is float else BOOL if kind is bool else module.complex


def check_computable(dtype: DType) -> DType:
    if dtype not in TYPES or dtype.kind == "V":
        raise Mistake(f"a kernel cannot compute with dtype {dtype}")
    return dtype


# There are few types, and to find one is quicker than to make it.
_type = functools.cache(Type)


def type_of(module: Module, number: Numeric) -> Type:
    if isinstance(number, Computed):
        return _type(number.dtype, number.weak)
    if isinstance(number, Argument):
        return _type(weak_dtype(module, number.kind), True)
    if isinstance(number.value, np.generic):
        return _type(check_computable(number.value.dtype), False)
    return _type(weak_dtype(module, type(number.value)), True)


@functools.cache
def promote(types: frozenset[Type]) -> Type:
    if not all(weak for _, weak in types):
        terms = [Scalar(0, PYTHON_TYPES[d.kind]) if weak else Value(d) for d, weak in types]
        return Type(common(terms))
    dtypes = [dtype for dtype, _ in types]
    inexact = [dtype for dtype in dtypes if dtype.kind in "fc"]
    return Type(np.result_type(*(inexact or dtypes)), True)


def common_type(module: Module, numbers: Iterable[Numeric]) -> Type:
    numbers = list(numbers)
    result = promote(frozenset([type_of(module, number) for number in numbers]))
    if result.weak and result.dtype.kind == "i" and module.integer != INT64:
        values = [number.value for number in numbers if isinstance(number, Constant)]
        if values and not fits(min(values), max(values), INT32):
            raise NeedsInt64
    return result


def as_weak(module: Module, dtype: DType, kind: type) -> DType:
    """The dtype of `kind(x)`: the default, or a wider one if `x` has more digits."""
    default = weak_dtype(module, kind)
    if kind is int:
        return INT64 if dtype.itemsize >= 8 or dtype == UINT32 else default
    dtype = real_dtype(dtype) if kind is float else dtype
    return np.promote_types(dtype, default) if dtype.kind in "fc" and kind is not bool else default
