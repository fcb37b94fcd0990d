"""numpy's Generator."""

from __future__ import annotations

import copy
import operator
from typing import TYPE_CHECKING, Any, SupportsIndex

from ..._core import Array
from .._arguments import Ints, Operand, manager_of
from . import _selection
from ._distributions import Distributions
from ._stream import Seed, seed_sequence

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ..._manager import Manager


class Generator(Distributions):
    """A stream of random arrays on one Manager. Each call or replay is a new draw."""

    def __init__(self, seed: Seed = None, *, device: Manager | None = None) -> None:
        self._sequence = seed_sequence(seed)
        super().__init__(self._sequence, device=device)

    def spawn(self, n_children: SupportsIndex) -> list[Generator]:
        """Generators of independent streams, from the next children of the seed's SeedSequence."""
        count = operator.index(n_children)
        if count < 0:
            raise ValueError(f"expected 0 or more children, got {count}")
        with self._lock:
            children = self._sequence.spawn(count)
        return [type(self)(child, device=self._manager) for child in children]

    def integers(
        self,
        low: Operand | SupportsIndex,
        high: Operand | SupportsIndex | None = None,
        size: Ints | None = None,
        dtype: DTypeLike = int,
        endpoint: bool = False,
    ) -> Array:
        """Integers uniform from `low` up to `high`, or from 0 up to `low`."""
        return self._integers(low, high, size, dtype, endpoint)

    def choice(
        self,
        a: Operand,
        size: Ints | None = None,
        replace: bool = True,
        p: Operand | None = None,
        axis: SupportsIndex = 0,
        shuffle: bool = True,
    ) -> Array:
        """Elements of `a` along `axis`, or numbers below `a`. They always come in random order."""
        return _selection.choice(self, a, size, replace, p, axis)

    def permutation(self, x: Operand, axis: SupportsIndex = 0) -> Array:
        """The slices of `x` along `axis`, or the numbers below `x`, in random order."""
        return _selection.permutation(self, x, axis)

    def permuted(
        self, x: Operand, *, axis: SupportsIndex | None = None, out: Array | None = None
    ) -> Array:
        """`x` with each line along `axis` in an order of its own, or with all elements mixed."""
        return _selection.permuted(self, x, axis, out)

    def shuffle(self, x: Any, axis: SupportsIndex = 0) -> None:
        """`permutation` in place. For an ndarray or a list, the call waits for the order."""
        _selection.shuffle(self, x, axis)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "sequence": self._sequence}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._sequence = copy.copy(state["sequence"])


def default_rng(seed: Seed | Generator = None, *, device: Manager | None = None) -> Generator:
    """A Generator for `seed`, by default from the system's entropy; a Generator is passed on."""
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    manager_of(seed._draws, device=device)
    return seed
