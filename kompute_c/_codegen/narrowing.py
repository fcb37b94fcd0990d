"""Rewrites a graph for a device without float64.

Arithmetic there is in float32. What is only moved, chosen or cast keeps all of its bits, which
are held as integers.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .dtypes import (
    BOOL,
    COMPLEX64,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT64,
    UINT64,
    DType,
    unit,
)
from .values import Number, Value, cast, in_order, select

NARROWING_MATH = "math/narrowing.glsl"
SINGLE = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}
BITS = {FLOAT64: UINT64, COMPLEX128: unit(16)}

_PAIR = "uvec4(unpack32({0}.x), unpack32({0}.y))"
_IN_DOUBLE = re.compile(r"\bdouble\b|\bd(?=vec\d\b)|(?<=[\d.])LF\b")


def in_single(glsl: str) -> str:
    """The same arithmetic, with float for double."""
    return _IN_DOUBLE.sub(lambda found: "float" * (found[0] == "double"), glsl)


class _NumberBits(Number):
    """The extension writes a double, which the shader reads as an integer."""

    @property
    def carrier(self) -> DType:
        return UINT64 if self.dtype == FLOAT64 else np.dtype("2u8")


def _helper(dtype: DType, template: str, value: Value) -> Value:
    return Value(dtype, template, (value,), includes=(NARROWING_MATH,))


def _widened(value: Value) -> Value:
    if value.dtype.kind == "c":
        return _helper(BITS[COMPLEX128], _PAIR.replace("{0}", "kc_widen({0})"), value)
    return _helper(UINT64, "kc_widen({0})", value)


class Narrowing:
    """Of the graph that leads to `results`."""

    def __init__(self, results: Sequence[Value]) -> None:
        self._narrowed: dict[Value, Value] = {}
        # For the wide values that are known to their last bit.
        self._bits: dict[Value, Value] = {}
        for value in in_order(results):
            bits = self._exactly(value) if value.dtype in BITS else None
            if bits is not None:
                self._bits[value] = bits
            self._narrowed[value] = self._narrow(value)

    def narrowed(self, value: Value) -> Value:
        return self._narrowed[value]

    def stored(self, value: Value) -> Value:
        """As an array of its own dtype holds it."""
        if value.dtype not in BITS:
            return self._narrowed[value]
        return self._bits.get(value) or _widened(self._narrowed[value])

    def _exactly(self, value: Value) -> Value | None:
        carrier = BITS[value.dtype]
        if value.operand is not None:
            return Value(carrier, operand=value.operand)
        if value.number:
            leaf = Value(UINT64, number=_NumberBits(*value.number))
            return leaf if value.dtype == FLOAT64 else Value(carrier, _PAIR, (leaf,))
        if value.role == "choice" and not self._bits.keys().isdisjoint(value.inputs[1:]):
            condition, chosen, otherwise = value.inputs
            return select(self._narrowed[condition], self.stored(chosen), self.stored(otherwise))
        if value.role == "update":
            return self._bits.get(value.inputs[0])
        if value.role != "cast":
            return None
        (source,) = value.inputs
        if source.dtype.kind in "biu":
            whole = cast(self._narrowed[source], UINT64 if source.dtype == UINT64 else INT64)
            return _widened(whole)
        if source.dtype not in BITS:
            return _widened(self._narrowed[source])
        if source not in self._bits:
            return None
        if value.dtype == COMPLEX128:
            return Value(carrier, "uvec4(unpack32({0}), 0u, 0u)", (self._bits[source],))
        part = "pack64({0}.xy)" if value.template.endswith("x") else "pack64({0}.zw)"
        return Value(carrier, part, (self._bits[source],), discards=value.discards)

    def _narrow(self, value: Value) -> Value:
        dtype = SINGLE.get(value.dtype, value.dtype)
        if value.operand is not None:
            return (
                _helper(dtype, "kc_narrow({0})", self._bits[value])
                if value in self._bits
                else value
            )
        if value.number:
            return (
                Value(dtype, number=value.number._replace(dtype=dtype))
                if value in self._bits
                else value
            )
        bits = self._bits.get(value.inputs[0]) if value.role == "cast" else None
        if bits is not None and value.inputs[0].dtype == FLOAT64 and value.dtype.kind in "biu":
            if value.dtype == BOOL:
                return Value(BOOL, "{0} << 1 != 0ul", (bits,))
            return cast(_helper(UINT64, "kc_truncate({0})", bits), value.dtype)
        inputs = tuple([self._narrowed[earlier] for earlier in value.inputs])
        if value.role == "half" and value.inputs[0] in self._bits:
            # Rounded twice, a few values would go the wrong way.
            digits, least = (
                np.finfo(FLOAT16).nmant + 1,
                np.finfo(FLOAT16).minexp - np.finfo(FLOAT16).nmant,
            )
            inputs = (
                _helper(
                    FLOAT32, f"kc_narrow({{0}}, {digits}, {least})", self._bits[value.inputs[0]]
                ),
            )
        template = in_single(value.template).replace("doubleBitsToUint64", "floatBitsToUint")
        return replace(value, dtype=dtype, template=template, inputs=inputs)
