"""What makes a complex product a real one. csrc/python/array/matmul.c arranges the operands."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._codegen.dtypes import DType, real_dtype, value_type
from ..._codegen.operations import Rule
from ..._codegen.values import Term, Value, cast
from ..._core import Ufunc


@dataclass(frozen=True)
class _Expansion(Rule):
    """Its input as `dtype`, and that times i."""

    name: str
    dtype: DType

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        value = cast(terms[0], self.dtype)
        return [value, Value(self.dtype, f"{value_type(self.dtype)}(-{{0}}.y, {{0}}.x)", (value,))]


class ComplexProduct(NamedTuple):
    dtype: DType
    part: DType
    expander: Ufunc


@functools.cache
def complex_product(dtype: DType) -> ComplexProduct:
    return ComplexProduct(dtype, real_dtype(dtype), Ufunc(_Expansion("matmul expand", dtype), 1, 2))
