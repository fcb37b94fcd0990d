"""Seeded random numbers, made on the device by the counter-based generator Philox4x32-10."""

from __future__ import annotations

import operator
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np

from .._array import Array
from ._arguments import Ints, as_ints, check_writable, deliver, manager_of
from ._kernels import glsl_type, grid, library_kernel

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

__all__ = ["Generator", "default_rng"]

Seed: TypeAlias = "int | Sequence[int] | np.random.SeedSequence | None"

_UNIFORM, _NORMAL, _INTEGERS = range(3)
_GROUP_SIZE = 256
# Blocks for each invocation: enough that starting groups does not limit the rate.
_ITEMS = 16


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
        return self._floats(_UNIFORM, size, np.dtype(dtype), out)

    def standard_normal(
        self, size: Ints | None = None, dtype: DTypeLike = np.float64, out: Array | None = None
    ) -> Array:
        """Normal floats of mean 0 and variance 1."""
        return self._floats(_NORMAL, size, np.dtype(dtype), out)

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
        result = self._manager.empty(() if size is None else size, wanted)
        self._draw(result, _INTEGERS, 2 if span <= 2**32 else 1, first % 2**64, span % 2**64)
        return result

    def _floats(
        self, distribution: int, size: Ints | None, dtype: np.dtype[Any], out: Array | None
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
        if out is not None and out._contiguous and out._offset % 16 == 0:
            result = out
        else:
            result = self._manager.empty(() if size is None else size, dtype)
        self._draw(result, distribution, 16 // dtype.itemsize)
        return deliver(result, out)

    def _draw(
        self, target: Array, distribution: int, lanes: int, low: int = 0, span: int = 0
    ) -> None:
        """Fills an aligned, contiguous array, `lanes` values from each block of 128 bits."""
        manager, dtype = self._manager, target.dtype
        scalar = glsl_type(manager, dtype)
        if target.size == 0:
            return
        kind = "u" if dtype.kind == "b" else dtype.kind
        fill = library_kernel(
            manager,
            "random.comp",
            DISTRIBUTION=distribution,
            T=scalar,
            BYTES=dtype.itemsize,
            LANES=lanes,
            Block=scalar if lanes == 1 else f"{kind}{8 * dtype.itemsize}vec{lanes}",
            BLOCK_BYTES=lanes * dtype.itemsize,
            GROUP_SIZE=_GROUP_SIZE,
            ITEMS=_ITEMS,
        )
        advance = library_kernel(manager, "count_draw.comp")
        groups = grid(-(-target.size // (lanes * _ITEMS * _GROUP_SIZE)))
        # Another thread's draw between the two would repeat this one.
        with self._lock:
            fill(
                target=target,
                draws=self._draws,
                count=target.size,
                low=low,
                span=span,
                key=self._key,
                groups=groups,
            )
            advance(draws=self._draws, groups=(1,))


def default_rng(seed: Seed | Generator = None, *, device: Manager | None = None) -> Generator:
    """A Generator for `seed`, by default from the system's entropy; a Generator is passed on."""
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    manager_of(seed._draws, device=device)
    return seed
