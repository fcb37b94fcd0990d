"""numpy's RandomState."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from ..._core import Array
from .._arguments import Ints, Operand
from .._views import ndim
from . import _selection
from ._distributions import Distributions
from ._stream import Seed, seed_sequence

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_ALGORITHM = "Philox4x32-10"


class RandomState(Distributions):
    """numpy's older names for the draws of a Generator with the same seed."""

    _needs_ordered_bounds = False

    def seed(self, seed: Seed = None) -> None:
        """Starts the stream of `seed`, by default from the system's entropy."""
        self._start(*seed_sequence(seed).generate_state(4, np.uint32).tolist())

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        """Where the stream stands, for `set_state`. It waits to read the count of draws."""
        key, draws = self._key, self._draws.item()
        return {"bit_generator": _ALGORITHM, "state": {"key": key, "draws": draws}}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Goes on from where `get_state` gave `state`."""
        if not isinstance(state, Mapping) or state.get("bit_generator") != _ALGORITHM:
            raise ValueError(f"expected a state of {_ALGORITHM}, as get_state gives")
        first, second = map(operator.index, state["state"]["key"])
        upper, lower = divmod(operator.index(state["state"]["draws"]), 2**32)
        if not all(0 <= word < 2**32 for word in (first, second, upper)):
            raise ValueError(
                f"expected a key of 32-bit words and 64-bit draws, got {state['state']}"
            )
        self._start(first, second, lower, upper)

    def random_sample(self, size: Ints | None = None, dtype: DTypeLike = float) -> Array:
        """Floats uniform over [0, 1)."""
        return self.random(size, dtype)

    def rand(self, *shape: SupportsIndex, dtype: DTypeLike = float) -> Array:
        """`random`, with the length of each axis as an argument."""
        return self.random(shape, dtype)

    def randn(self, *shape: SupportsIndex, dtype: DTypeLike = float) -> Array:
        """`standard_normal`, with the length of each axis as an argument."""
        return self.standard_normal(shape, dtype)

    def randint(
        self,
        low: Operand,
        high: Operand | None = None,
        size: Ints | None = None,
        dtype: DTypeLike = int,
    ) -> Array:
        """Integers uniform from `low` up to `high`, or from 0 up to `low`."""
        return self._integers(low, high, size, dtype)

    def random_integers(
        self, low: Operand, high: Operand | None = None, size: Ints | None = None
    ) -> Array:
        """Integers uniform from `low` to `high`, or from 1 to `low`, with both ends included."""
        first, last = (1, low) if high is None else (low, high)
        return self._integers(first, last, size, int, endpoint=True)

    def choice(
        self, a: Operand, size: Ints | None = None, replace: bool = True, p: Operand | None = None
    ) -> Array:
        """Elements of `a`, or numbers below `a`, with the probabilities `p` or equal ones."""
        if ndim(a) > 1:
            raise ValueError(f"expected a of 1 dimension or an integer, got {ndim(a)} dimensions")
        return _selection.choice(self, a, size, replace, p, 0)

    def permutation(self, x: Operand) -> Array:
        """The rows of `x`, or the numbers below `x`, in random order."""
        return _selection.permutation(self, x, 0)

    def shuffle(self, x: Any) -> None:
        """`permutation` in place. For an ndarray or a list, the call waits for the order."""
        _selection.shuffle(self, x, 0)
