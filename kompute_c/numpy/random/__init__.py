"""Seeded random numbers, made on the device by the counter-based generator Philox4x32-10."""

# ruff: noqa: F401

import typing as _typing
from types import FunctionType as _FunctionType

from numpy import random as _numpy_random
from numpy.random import SeedSequence

from ..._multiprocessing import defer_load_errors as _defer_load_errors
from ..._publish import publish as _publish
from ._generator import Generator, default_rng
from ._legacy import RandomState
from ._shared import (
    beta,
    binomial,
    bytes,
    chisquare,
    choice,
    dirichlet,
    exponential,
    f,
    gamma,
    geometric,
    get_state,
    gumbel,
    laplace,
    logistic,
    lognormal,
    logseries,
    multinomial,
    multivariate_normal,
    negative_binomial,
    noncentral_chisquare,
    noncentral_f,
    normal,
    pareto,
    permutation,
    poisson,
    power,
    rand,
    randint,
    randn,
    random,
    random_integers,
    random_sample,
    ranf,
    rayleigh,
    sample,
    seed,
    set_state,
    shuffle,
    standard_cauchy,
    standard_exponential,
    standard_gamma,
    standard_normal,
    standard_t,
    triangular,
    uniform,
    vonmises,
    wald,
    weibull,
    zipf,
)

__all__ = [name for name in dir() if name[0].isalpha()]

_publish(__name__, *[globals()[name] for name in __all__ if name != "SeedSequence"])
_defer_load_errors(Generator, RandomState)
# Pickles name an inherited method by its public path too.
for _base in Generator.__mro__[1:-1]:
    for _name, _method in vars(_base).items():
        if isinstance(_method, _FunctionType):
            _method.__module__, _method.__qualname__ = __name__, f"Generator.{_name}"


if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        message = f"module {__name__!r} has no attribute {name!r}"
        if name in _numpy_random.__all__:
            message += ": it is not implemented; draw with numpy, and upload with knp.asarray"
        raise AttributeError(message)
