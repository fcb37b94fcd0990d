"""A key and a count of draws, and the draws that all others are made from."""

from __future__ import annotations

import operator
import struct
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..._core import Array, Ufunc, deliver, output, run_plan
from ..._host import host_operand
from ..._planners.device import check_supported
from ..._planners.generate import Distribution, plan_random
from ..._planners.widths import asked, narrow
from .._arguments import Ints, Operand, as_ints, check_writable, manager_of
from .._views import ndim
from ._parameters import Parameter, float_dtype, parameter, refuse, shape_of
from ._samplers import INTEGERS

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ..._manager import Manager

Seed: TypeAlias = "int | Sequence[int] | Array | np.random.SeedSequence | None"

# The widest store of the shader.
_BLOCK_BYTES = 16


def seed_sequence(seed: Seed) -> np.random.SeedSequence:
    if isinstance(seed, np.random.SeedSequence):
        return seed
    return np.random.SeedSequence(seed.tolist() if isinstance(seed, Array) else seed)


class Stream:
    def __init__(self, seed: Seed = None, *, device: Manager | None = None) -> None:
        sequence = seed_sequence(seed)
        self._manager = manager_of(device=device)
        self._lock = threading.Lock()
        self._start(*sequence.generate_state(4, np.uint32).tolist())

    def _start(self, *words: int) -> None:
        """Two 32-bit words are the key, and two more are where the count of draws starts."""
        draws = self._manager.array(np.array(words[2:], np.uint32).view(np.uint64))
        with self._lock:
            self._key, self._draws = words[:2], draws

    @property
    def device(self) -> Manager:
        """The Manager of the arrays drawn."""
        return self._manager

    def random(
        self, size: Ints | None = None, dtype: DTypeLike = float, out: Array | None = None
    ) -> Array:
        """Floats uniform over [0, 1)."""
        return self._floats(Distribution.UNIFORM, size, dtype, out)

    def standard_normal(
        self, size: Ints | None = None, dtype: DTypeLike = float, out: Array | None = None
    ) -> Array:
        """Normal floats of mean 0 and variance 1."""
        return self._floats(Distribution.NORMAL, size, dtype, out)

    def _integers(
        self, low: Any, high: Any, size: Ints | None, dtype: DTypeLike, endpoint: bool = False
    ) -> Array:
        wanted = narrow(self._manager, int) if dtype is int else np.dtype(dtype)
        if wanted.kind not in "biu":
            raise TypeError(f"expected an integer or bool dtype, got {wanted}")
        low, high = (0, low) if high is None else (low, high)
        values = 2 if wanted.kind == "b" else 256**wanted.itemsize
        least = -values // 2 if wanted.kind == "i" else 0
        most, order = least + values - 1, f"low {'<=' if endpoint else '<'} high"
        if any(type(bound) is not int and ndim(bound) for bound in (low, high)):
            manager_of(low, high, device=self._manager)
            if type(high) is int and not endpoint:
                # No dtype holds 2^64.
                high, endpoint = high - 1, True
            low, high = _bounds("low", low), _bounds("high", high)
            refuse(low > high if endpoint else low >= high, order)
            beyond = (low < least) | (high > most + (not endpoint))
            refuse(beyond, f"bounds from {least} to {most}, which {wanted} holds")
            return self._sample(INTEGERS, size, low, high, np.uint64(endpoint), dtype=wanted)
        first, end = [int(x) if isinstance(x, float) else operator.index(x) for x in (low, high)]
        last = end if endpoint else end - 1
        if first > last:
            raise ValueError(f"expected {order}, got {first} and {end}")
        if first < least or last > most:
            raise ValueError(f"{wanted} holds {least} to {most}, got the range {first} to {last}")
        span = last - first + 1
        result = output(self._manager, () if size is None else size, wanted)
        self._draw(
            result, Distribution.INTEGERS, 2 if span <= 2**32 else 1, first % 2**64, span % 2**64
        )
        return result

    def _floats(
        self, distribution: Distribution, size: Ints | None, dtype: DTypeLike, out: Array | None
    ) -> Array:
        wanted = self._float_dtype(dtype)
        size = self._size_for(out, size, wanted)
        shape = () if size is None else size
        result = output(self._manager, shape, wanted, out, alignment=_BLOCK_BYTES)
        self._draw(result, distribution, _BLOCK_BYTES // wanted.itemsize)
        return deliver(result, out)

    def _float_dtype(self, dtype: DTypeLike) -> np.dtype[Any]:
        return asked(
            self._manager, float if dtype is None or dtype is float else float_dtype(dtype)
        )

    def _size_for(self, out: Array | None, size: Ints | None, dtype: np.dtype[Any]) -> Ints | None:
        """The shape of `out`, once that is checked, or without one `size`."""
        if out is None:
            return size
        manager_of(check_writable(out, "out"), device=self._manager)
        if narrow(self._manager, out.dtype) != dtype:
            raise TypeError(f"expected out of dtype {dtype}, got {out.dtype}")
        if size is not None and as_ints(size) != out.shape:
            raise ValueError(f"expected out of shape {as_ints(size)}, got {out.shape}")
        return out.shape

    def _shape(self, size: Ints | None, *parameters: Parameter) -> tuple[int, ...]:
        manager_of(*parameters, device=self._manager)
        return shape_of(size, *[one.shape for one in parameters])

    def _bits(self, shape: Ints) -> Array:
        """64 random bits for each element."""
        return self._integers(0, 2**64, shape, np.uint64)

    def _sample(
        self,
        sampler: Ufunc,
        size: Ints | None,
        *parameters: Parameter,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """One draw from a row of `_samplers.py`."""
        shape = self._shape(size, *parameters)
        # Written to an out, the result does not wait, so no later kernel samples it over again.
        if out is None:
            dtype = narrow(self._manager, sampler._rule.result) if dtype is None else dtype
            out = output(self._manager, shape, dtype)
        return sampler(self._bits(shape), *parameters, out=out, casting="unsafe")

    def _draw(
        self, target: Array, distribution: Distribution, lanes: int, low: int = 0, span: int = 0
    ) -> None:
        """Fills an aligned, contiguous array, `lanes` values from each block of 128 bits."""
        check_supported(self._manager, [target.dtype])
        if target.size == 0:
            return
        # Another thread's draw between the filling and the counting would repeat this one.
        with self._lock:
            numbers = struct.pack("QQII", low, span, *self._key)
            run_plan(plan_random, (target, self._draws), (distribution, lanes), numbers)

    def __getstate__(self) -> dict[str, Any]:
        return {"key": self._key, "draws": self._draws}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy has a count of its own, even a shallow one.
        self._key, self._draws = state["key"], state["draws"].copy()
        self._manager, self._lock = self._draws.device, threading.Lock()


def _bounds(name: str, value: Operand) -> Parameter:
    """In a type that holds them all, and that compares by value with Python's integers."""
    array = value if isinstance(value, Array) else host_operand(value)
    if isinstance(value, int) and array.dtype == object:
        raise ValueError(f"expected {name} of at most 64 bits, got {value}")
    return parameter(name, value, np.uint64 if array.dtype.kind == "u" else np.int64)
