"""The ufuncs of kompute_c.special. They are here so that `_dispatch.py` can find them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._codegen.dtypes import FLOAT32, FLOAT64, DType
from .._codegen.operations import Operation
from .._codegen.promotion import TypeRule, common
from .._codegen.values import Term, Value, cast
from .._core import Ufunc
from ._callables import ufunc

__all__ = ["erf", "erfc", "erfinv", "expit", "gammaln", "logit", "ndtr"]


class _Special(Operation):
    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        if dtype not in (FLOAT32, FLOAT64):
            raise TypeError(f"{self.name} is not defined for dtype {dtype}")
        inputs = (cast(terms[0], dtype),)
        return Value(dtype, self.templates["f"], inputs, includes=("math/special.glsl",))


def _double_unless_single(terms: Sequence[Term]) -> DType:
    dtype = common(terms)
    return dtype if dtype == FLOAT32 else np.promote_types(dtype, FLOAT64)


def _at_least_single(terms: Sequence[Term]) -> DType:
    return np.promote_types(common(terms), FLOAT32)


def _special(name: str, doc: str, promote: TypeRule = _double_unless_single) -> Ufunc:
    function = ufunc(_Special(name, promote, f=f"kc_{name}({{0}})"))
    function.__module__, function.__doc__ = "kompute_c.special", doc
    return function


erf = _special("erf", "The error function.")
erfc = _special("erfc", "1 - erf(x), without the loss of digits for large x.")
erfinv = _special("erfinv", "The inverse of erf, from -1 to 1.", _at_least_single)
expit = _special("expit", "The logistic function, 1 / (1 + exp(-x)).")
gammaln = _special("gammaln", "The logarithm of the absolute value of the gamma function.")
logit = _special("logit", "log(x / (1 - x)), the inverse of expit.")
ndtr = _special("ndtr", "The standard normal distribution's probability of a value below x.")
