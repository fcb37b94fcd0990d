"""The type that an operation computes in, by numpy 2's rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from .dtypes import BOOL, COMPLEX128, FLOAT16, FLOAT64, INT64, DType, complex_dtype
from .values import Scalar, Term, Value

TypeRule: TypeAlias = Callable[[Sequence[Term]], DType]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

# The kinds of dtype that a Python number takes on, having no precision of its own.
_ADOPTED_KINDS: dict[object, str] = {int: "iufc", float: "fc", complex: "c"}


def strong_dtypes(terms: Sequence[Term]) -> list[DType]:
    kinds = [term.dtype if isinstance(term, Value) else term.kind for term in terms]
    return [kind for kind in kinds if isinstance(kind, np.dtype)]


def is_weak(term: Term, kind: type) -> bool:
    return isinstance(term, Scalar) and term.kind is kind


def common(terms: Sequence[Term]) -> DType:
    """NEP 50: a Python number takes the others' type, unless it is of a higher kind."""
    dtype = np.result_type(BOOL, *strong_dtypes(terms))
    if any(is_weak(term, complex) for term in terms):
        return complex_dtype(dtype) if dtype.kind in "fc" else COMPLEX128
    if dtype.kind not in "fc" and any(is_weak(term, float) for term in terms):
        return FLOAT64
    if dtype == BOOL and any(is_weak(term, int) for term in terms):
        return INT64
    return dtype


def numeric(terms: Sequence[Term]) -> DType:
    dtype = common(terms)
    return np.dtype(np.int8) if dtype == BOOL else dtype


def floating(terms: Sequence[Term]) -> DType:
    """The narrowest float, real or complex, that holds each operand."""
    dtypes = strong_dtypes(terms)
    if len(dtypes) < len(terms):
        dtypes = [common(terms)]
    return np.result_type(*[np.promote_types(dtype, FLOAT16) for dtype in dtypes])


def quotient(terms: Sequence[Term]) -> DType:
    dtype = common(terms)
    return dtype if dtype.kind in "fc" else FLOAT64


def logical(terms: Sequence[Term]) -> DType:
    return BOOL


def check_cast(term: Term, dtype: DType, casting: Casting, what: str) -> None:
    source = common([term])
    adopts = isinstance(term, Scalar) and dtype.kind in _ADOPTED_KINDS.get(term.kind, "")
    if not (adopts or np.can_cast(source, dtype, casting)):
        raise TypeError(f"cannot cast {what} from {source} to {dtype} under the rule {casting!r}")
