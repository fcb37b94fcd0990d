"""Rules for the integer functions that ignore their operands' signs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .dtypes import INT32, UINT64, DType, widened
from .operations import Operation
from .promotion import Casting, common, numeric
from .values import Term, Value, cast

_UINT8 = np.dtype(np.uint8)


def _magnitudes(name: str, dtype: DType, terms: Sequence[Term]) -> tuple[Value, ...]:
    """Unsigned, since no signed type holds the magnitude of its least value."""
    if dtype.kind not in "iu":
        raise TypeError(f"{name} is not defined for dtype {dtype}")
    wide = widened(dtype)
    values = [cast(cast(term, dtype), wide) for term in terms]
    if dtype.kind == "i":
        values = [Value(wide, "abs({0})", (value,)) for value in values]
    return tuple([cast(value, np.dtype(f"u{wide.itemsize}")) for value in values])


class Divisors(Operation):
    """A function of shaders/math/divisors.glsl."""

    def __init__(self, name: str, identity: int | None = None) -> None:
        super().__init__(name, common, identity=identity, u=f"kc_{name}({{0}}, {{1}})")

    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        inputs, includes = _magnitudes(self.name, dtype, terms), ("math/divisors.glsl",)
        result = Value(inputs[0].dtype, self.templates["u"], inputs, includes=includes, loops=True)
        return cast(result, dtype)


class BitCount(Operation):
    def __init__(self) -> None:
        super().__init__("bitwise_count", numeric, u="bitCount({0})")

    def express_as(
        self, terms: Sequence[Term], dtype: DType | None, casting: Casting
    ) -> Sequence[Value]:
        if dtype is not None and dtype != _UINT8:
            raise TypeError(f"{self.name} gives uint8, got dtype={dtype}")
        return super().express_as(terms, None, casting)

    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        (bits,) = _magnitudes(self.name, dtype, terms)
        # Vulkan counts the bits of 32-bit integers only.
        halves = "bitCount(uint({0})) + bitCount(uint({0} >> 32))"
        template = halves if bits.dtype == UINT64 else self.templates["u"]
        return cast(Value(INT32, template, (bits,)), _UINT8)
