"""Ufuncs from 64 random bits and a distribution's parameters to one value of that distribution.

In a template, {0} is the bits and the parameters follow. The functions are in shaders/generate.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..._codegen.dtypes import FLOAT64, INT64, UINT64, DType
from ..._codegen.operations import Rule
from ..._codegen.values import Term, Value, cast
from ..._core import Ufunc


@dataclass(frozen=True)
class Sampler(Rule):
    name: str
    template: str
    parameters: tuple[DType, ...]
    result: DType
    file: str
    keeps_width = True

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        inputs = tuple(map(cast, terms, (UINT64, *self.parameters)))
        template = f"(kc_begin_element({{0}}), {self.template})"
        includes = (f"generate/{self.file}.glsl",)
        return [Value(self.result, template, inputs, includes=includes, loops=True)]


def _sampler(name: str, template: str, result: DType, file: str, *parameters: DType) -> Ufunc:
    return Ufunc(Sampler(name, template, parameters, result, file), 1 + len(parameters), 1)


def _real(name: str, parameters: int, template: str, file: str = "continuous") -> Ufunc:
    return _sampler(name, template, FLOAT64, file, *[FLOAT64] * parameters)


def _count(name: str, template: str, *parameters: DType) -> Ufunc:
    return _sampler(name, template, INT64, "discrete", *parameters)


BETA = _real("beta", 2, "kc_beta({1}, {2})")
CAUCHY = _real("standard_cauchy", 0, "kc_cauchy()")
F = _real("f", 2, "kc_f({1}, {2})")
GAMMA = _real("gamma", 2, "kc_gamma({1}) * {2}")
GUMBEL = _real("gumbel", 2, "{1} - {2} * kc_log(kc_exponential())")
LAPLACE = _real("laplace", 2, "{1} + {2} * kc_laplace()")
LOG_OF_GAMMA = _real("dirichlet", 1, "kc_log_of_gamma({1})")
LOGISTIC = _real("logistic", 2, "{1} + {2} * kc_logistic()")
NONCENTRAL_CHISQUARE = _real(
    "noncentral_chisquare", 2, "2.0LF * kc_gamma(0.5LF * kc_more_freedom({1}, {2}))", "discrete"
)
NONCENTRAL_F = _real("noncentral_f", 3, "kc_noncentral_f({1}, {2}, {3})", "discrete")
PARETO = _real("pareto", 1, "kc_expm1(kc_divide(kc_exponential(), {1}))")
POWER = _real("power", 1, "kc_exp(-kc_divide(kc_exponential(), {1}))")
RAYLEIGH = _real("rayleigh", 1, "{1} * kc_sqrt(2.0LF * kc_exponential())")
STUDENT = _real("standard_t", 1, "kc_student({1})")
TRIANGULAR = _real("triangular", 3, "kc_triangular({1}, {2}, {3})")
VONMISES = _real("vonmises", 2, "kc_vonmises({1}, {2})")
WALD = _real("wald", 2, "kc_wald({1}, {2})")
WEIBULL = _real(
    "weibull", 1, "{1} == 0.0LF ? 0.0LF : kc_exp(kc_divide(kc_log(kc_exponential()), {1}))"
)

BINOMIAL = _count("binomial", "kc_binomial({1}, {2})", INT64, FLOAT64)
GEOMETRIC = _count("geometric", "kc_geometric({1})", FLOAT64)
LOGSERIES = _count("logseries", "kc_logseries({1})", FLOAT64)
NEGATIVE_BINOMIAL = _count(
    "negative_binomial", "kc_poisson(kc_gamma({1}) * kc_divide(1.0LF - {2}, {2}))", FLOAT64, FLOAT64
)
POISSON = _count("poisson", "kc_poisson({1})", FLOAT64)
ZIPF = _count("zipf", "kc_zipf({1}, {2})", FLOAT64, FLOAT64)

# From {1} up to {2}, or up to and including it if {3} is 1. All of it is modulo 2^64.
INTEGERS = _sampler(
    "integers", "{1} + kc_below(kc_next_bits(), {2} - {1} + {3})", UINT64, "element", *[UINT64] * 3
)
# Its bits are the same for all elements, and choose the permutation.
PERMUTED = _sampler("choice", "int64_t(kc_permuted({1}, {2}))", INT64, "element", UINT64, UINT64)
