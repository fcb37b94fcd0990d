"""The module's functions, which draw from one RandomState that the process shares."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._arguments import manager_of
from ._legacy import RandomState
from ._stream import Seed, seed_sequence

if TYPE_CHECKING:
    from ..._manager import Manager

_Result = TypeVar("_Result")

_lock = threading.Lock()
_seed: np.random.SeedSequence | None = None
_state: RandomState | None = None
_moves = 0


def seed(seed: Seed = None) -> None:
    """Starts the module's functions on the stream of `seed`, or of the system's entropy."""
    global _seed, _state, _moves
    sequence = seed_sequence(seed)
    with _lock:
        _seed, _state, _moves = sequence, None, 0


def _state_on(manager: Manager) -> RandomState:
    """Another Manager gets a new stream, since the last may be destroyed, and its count lost."""
    global _seed, _state, _moves
    with _lock:
        if _state is None or _state.device is not manager:
            _seed = seed_sequence(_seed)
            start: Seed = [*_seed.generate_state(4).tolist(), _moves] if _moves else _seed
            _state, _moves = RandomState(start, device=manager), _moves + 1
        return _state


def _function(method: Callable[..., _Result]) -> Callable[..., _Result]:
    @functools.wraps(method)
    def function(*args: Any, device: Manager | None = None, **kwargs: Any) -> _Result:
        manager = manager_of(*args, *kwargs.values(), device=device)
        return method(_state_on(manager), *args, **kwargs)

    _, *parameters = inspect.signature(method).parameters.values()
    parameters.append(inspect.Parameter("device", inspect.Parameter.KEYWORD_ONLY, default=None))
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__qualname__ = method.__name__
    return function


beta = _function(RandomState.beta)
binomial = _function(RandomState.binomial)
bytes = _function(RandomState.bytes)
chisquare = _function(RandomState.chisquare)
choice = _function(RandomState.choice)
dirichlet = _function(RandomState.dirichlet)
exponential = _function(RandomState.exponential)
f = _function(RandomState.f)
gamma = _function(RandomState.gamma)
geometric = _function(RandomState.geometric)
get_state = _function(RandomState.get_state)
gumbel = _function(RandomState.gumbel)
laplace = _function(RandomState.laplace)
logistic = _function(RandomState.logistic)
lognormal = _function(RandomState.lognormal)
logseries = _function(RandomState.logseries)
multinomial = _function(RandomState.multinomial)
multivariate_normal = _function(RandomState.multivariate_normal)
negative_binomial = _function(RandomState.negative_binomial)
noncentral_chisquare = _function(RandomState.noncentral_chisquare)
noncentral_f = _function(RandomState.noncentral_f)
normal = _function(RandomState.normal)
pareto = _function(RandomState.pareto)
permutation = _function(RandomState.permutation)
poisson = _function(RandomState.poisson)
power = _function(RandomState.power)
rand = _function(RandomState.rand)
randint = _function(RandomState.randint)
randn = _function(RandomState.randn)
random = _function(RandomState.random)
random_integers = _function(RandomState.random_integers)
random_sample = ranf = sample = _function(RandomState.random_sample)
rayleigh = _function(RandomState.rayleigh)
set_state = _function(RandomState.set_state)
shuffle = _function(RandomState.shuffle)
standard_cauchy = _function(RandomState.standard_cauchy)
standard_exponential = _function(RandomState.standard_exponential)
standard_gamma = _function(RandomState.standard_gamma)
standard_normal = _function(RandomState.standard_normal)
standard_t = _function(RandomState.standard_t)
triangular = _function(RandomState.triangular)
uniform = _function(RandomState.uniform)
vonmises = _function(RandomState.vonmises)
wald = _function(RandomState.wald)
weibull = _function(RandomState.weibull)
zipf = _function(RandomState.zipf)
