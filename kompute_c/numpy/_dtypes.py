"""numpy's scalar types, and its functions of dtypes, which here take Arrays too."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import (
    byte,
    cdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    double,
    dtype,
    floating,
    generic,
    half,
    inexact,
    int_,
    intc,
    integer,
    intp,
    isscalar,
    issubdtype,
    iterable,
    longlong,
    number,
    promote_types,
    short,
    signedinteger,
    single,
    typename,
    ubyte,
    uint,
    uintc,
    uintp,
    ulonglong,
    unsignedinteger,
    ushort,
)

from .._core import Array, Symbolic
from ._queries import _on_host

__all__ = [
    "byte",
    "cdouble",
    "common_type",
    "complex64",
    "complex128",
    "complexfloating",
    "csingle",
    "double",
    "dtype",
    "finfo",
    "floating",
    "generic",
    "half",
    "iinfo",
    "inexact",
    "int_",
    "intc",
    "integer",
    "intp",
    "isdtype",
    "isscalar",
    "issubdtype",
    "iterable",
    "longlong",
    "min_scalar_type",
    "mintypecode",
    "number",
    "promote_types",
    "short",
    "signedinteger",
    "single",
    "typename",
    "ubyte",
    "uint",
    "uintc",
    "uintp",
    "ulonglong",
    "unsignedinteger",
    "ushort",
]

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _strict_dtype(value: object, name: str) -> np.dtype[Any]:
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value)
    raise TypeError(f"{name} must be a dtype or one of numpy's scalar types, got {value!r}")


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether `dtype` is `kind`: a dtype, a name such as "real floating", or any of a tuple."""
    # numpy 1 lacks this function.
    own, matches = _strict_dtype(dtype, "dtype"), []
    for one in kind if isinstance(kind, tuple) else (kind,):
        if not isinstance(one, str):
            matches.append(own.type is _strict_dtype(one, "kind").type)
        elif one in _KINDS:
            matches.append(own.kind in _KINDS[one])
        else:
            raise ValueError(f"expected a kind among {', '.join(_KINDS)}, got {one!r}")
    return any(matches)


def _dtype_or_given(value: Any) -> Any:
    array: Any = value
    return array.dtype if isinstance(value, (Array, Symbolic, np.ndarray)) else value


def finfo(dtype: Any) -> np.finfo[Any]:
    """The limits of a floating-point dtype, or of an array's."""
    info: np.finfo[Any] = np.finfo(_dtype_or_given(dtype))
    return info


def iinfo(int_type: Any) -> np.iinfo[Any]:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_or_given(int_type))


def min_scalar_type(a: Any, /) -> np.dtype[Any]:
    """The smallest dtype that holds a scalar, which is read; for any other array, its own."""
    return np.min_scalar_type(a.numpy() if isinstance(a, Array) and not a.ndim else _on_host(a))


def common_type(*arrays: Any) -> Any:
    """The floating-point scalar type that suits all the arrays; integers count as float64."""
    return np.common_type(*map(_on_host, arrays))


def mintypecode(typechars: Iterable[Any], typeset: str = "GDFgdf", default: str = "d") -> str:
    """The code of the smallest type in `typeset` that holds these type codes or arrays."""
    return np.mintypecode(map(_on_host, typechars), typeset, default)
