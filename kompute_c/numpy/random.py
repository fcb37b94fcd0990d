"""Seeded random numbers, made on the device by the counter-based generator Philox4x32-10."""

from __future__ import annotations

import operator
import struct
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np

from .._core import Array, deliver, output, run_plan
from .._planners.device import check_supported
from .._planners.generate import Distribution, plan_random
from ._arguments import Ints, as_ints, check_writable, manager_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

__all__ = ["Generator", "default_rng"]

Seed: TypeAlias = "int | Sequence[int] | np.random.SeedSequence | None"

# The widest store of the shader.
_BLOCK_BYTES = 16


class Generator:
    """A stream of random arrays on one Manager. Each call or replay is a new draw."""

    def __init__(self, seed: Seed = None, *, device: Manager | None = None) -> None:
        if not isinstance(seed, np.random.SeedSequence):
            seed = np.random.SeedSequence(seed)
        words = seed.generate_state(4, np.uint32)
        self._manager = manager_of(device=device)
        self._key = (int(words[0]), int(words[1]))
        # The count of draws starts at 64 more bits of the seed.
        self._draws = self._manager.array(words[2:].view(np.uint64))
        self._lock = threading.Lock()

    @property
    def device(self) -> Manager:
        """The Manager of the arrays drawn."""
        return self._manager

    def random(
        self, size: Ints | None = None, dtype: DTypeLike = np.float64, out: Array | None = None
    ) -> Array:
        """Floats uniform over [0, 1)."""
        return self._floats(Distribution.UNIFORM, size, np.dtype(dtype), out)

    def standard_normal(
        self, size: Ints | None = None, dtype: DTypeLike = np.float64, out: Array | None = None
    ) -> Array:
        """Normal floats of mean 0 and variance 1."""
        return self._floats(Distribution.NORMAL, size, np.dtype(dtype), out)

    def integers(
        self,
        low: SupportsIndex,
        high: SupportsIndex | None = None,
        size: Ints | None = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """Integers uniform from `low` up to `high`, or from 0 up to `low`."""
        wanted = np.dtype(dtype)
        if wanted.kind not in "biu":
            raise TypeError(f"expected an integer or bool dtype, got {wanted}")
        first, end = map(operator.index, (0, low) if high is None else (low, high))
        last = end if endpoint else end - 1
        if first > last:
            raise ValueError(
                f"expected low {'<=' if endpoint else '<'} high, got {first} and {end}"
            )
        values = 2 if wanted.kind == "b" else 256**wanted.itemsize
        least = -values // 2 if wanted.kind == "i" else 0
        most = least + values - 1
        if first < least or last > most:
            raise ValueError(f"{wanted} holds {least} to {most}, got the range {first} to {last}")
        span = last - first + 1
        result = output(self._manager, () if size is None else size, wanted)
        self._draw(
            result, Distribution.INTEGERS, 2 if span <= 2**32 else 1, first % 2**64, span % 2**64
        )
        return result

    def _floats(
        self, distribution: Distribution, size: Ints | None, dtype: np.dtype[Any], out: Array | None
    ) -> Array:
        if dtype not in (np.float32, np.float64):
            raise TypeError(f"expected the dtype float32 or float64, got {dtype}")
        if out is not None:
            manager_of(check_writable(out, "out"), device=self._manager)
            if out.dtype != dtype:
                raise TypeError(f"expected out of dtype {dtype}, got {out.dtype}")
            if size is not None and as_ints(size) != out.shape:
                raise ValueError(f"expected out of shape {as_ints(size)}, got {out.shape}")
            size = out.shape
        shape = () if size is None else size
        result = output(self._manager, shape, dtype, out, alignment=_BLOCK_BYTES)
        self._draw(result, distribution, _BLOCK_BYTES // dtype.itemsize)
        return deliver(result, out)

    def _draw(
        self, target: Array, distribution: Distribution, lanes: int, low: int = 0, span: int = 0
    ) -> None:
        """Fills an aligned, contiguous array, `lanes` values from each block of 128 bits."""
        check_supported(self._manager, [target.dtype])
        if target.size == 0:
            return
        numbers = struct.pack("QQII", low, span, *self._key)
        # Another thread's draw between the filling and the counting would repeat this one.
        with self._lock:
            run_plan(plan_random, (target, self._draws), (distribution, lanes), numbers)

    def __getstate__(self) -> dict[str, Any]:
        return {"key": self._key, "draws": self._draws}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy has a count of its own, even a shallow one.
        self._key, self._draws = state["key"], state["draws"].copy()
        self._manager, self._lock = self._draws.device, threading.Lock()


def default_rng(seed: Seed | Generator = None, *, device: Manager | None = None) -> Generator:
    """A Generator for `seed`, by default from the system's entropy; a Generator is passed on."""
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    manager_of(seed._draws, device=device)
    return seed
