"""The reductions: for each, what it computes, its parameters and its description."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._codegen.monoids import Reducer, State, mean_dtype, sum_dtype
from .._core import Reduction
from ._callables import reduction
from ._functions import add, logical_and, logical_or, maximum, minimum, multiply

_SUM = "a axis dtype out keepdims initial where"
_EXTREME = "a axis out keepdims initial where"
_SPREAD = "a axis dtype out ddof keepdims * where mean correction"
_POSITION = "a axis out * keepdims"
_TRUTH = "a axis out keepdims * where"
_NO_FREEDOM = "Degrees of freedom <= 0 for slice"

sum = reduction(
    Reducer("sum", add._rule, sum_dtype),
    _SUM,
    "The sum over `axis`: the same on every run, and as accurate as pairwise summation.",
)
prod = reduction(Reducer("prod", multiply._rule, sum_dtype), _SUM, "The product over `axis`.")
min = amin = reduction(
    Reducer("min", minimum._rule),
    _EXTREME,
    "The least element over `axis`, or NaN if there is one.",
)
max = amax = reduction(
    Reducer("max", maximum._rule),
    _EXTREME,
    "The greatest element over `axis`, or NaN if there is one.",
)
mean = reduction(
    Reducer("mean", add._rule, mean_dtype, warning="Mean of empty slice"),
    "a axis dtype out keepdims * where",
    "The mean over `axis`; float64 for integers.",
)
var = reduction(
    Reducer("var", add._rule, mean_dtype, State.MOMENTS, _NO_FREEDOM),
    _SPREAD,
    "The variance over `axis`, with the count less `ddof` (or `correction`) as divisor.",
)
std = reduction(
    Reducer("std", add._rule, mean_dtype, State.MOMENTS, _NO_FREEDOM, "sqrt({0})"),
    _SPREAD,
    "The square root of `var`.",
)
argmin = reduction(
    Reducer("argmin", minimum._rule, state=State.POSITION),
    _POSITION,
    "The index of the first NaN, or else of the first least element; flat without `axis`.",
)
argmax = reduction(
    Reducer("argmax", maximum._rule, state=State.POSITION),
    _POSITION,
    "The index of the first NaN, or else of the first greatest element; flat without `axis`.",
)
any = reduction(
    Reducer("any", logical_or._rule), _TRUTH, "Whether some element over `axis` is not zero."
)
all = reduction(
    Reducer("all", logical_and._rule), _TRUTH, "Whether no element over `axis` is zero."
)

if not TYPE_CHECKING:
    __all__ = [name for name, row in globals().items() if type(row) is Reduction]
