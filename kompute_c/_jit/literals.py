"""Constants as GLSL, to the last bit."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .._codegen.dtypes import (
    FLOAT32,
    INT32,
    INT64,
    UINT32,
    UINT64,
    DType,
    real_dtype,
    value_type,
    widened,
)
from .._codegen.values import Conversion
from .intervals import limits

_SUFFIXES = {INT32: "", UINT32: "u", INT64: "l", UINT64: "ul"}


def literal(value: Any, dtype: DType, is_exact: bool = True) -> str:
    """`value`, which `dtype` holds."""
    if dtype.kind == "b":
        return "true" if value else "false"
    if dtype != widened(dtype):
        return f"{value_type(dtype)}({literal(value, widened(dtype), is_exact)})"
    if dtype.kind == "c":
        parts = [literal(x, real_dtype(dtype), is_exact) for x in (value.real, value.imag)]
        return f"{value_type(dtype)}({', '.join(parts)})"
    if dtype.kind == "f":
        return _float(dtype.type(value), dtype, is_exact)
    suffix = _SUFFIXES[dtype]
    if value < 0 and value == limits(dtype).low:
        return f"({int(value) + 1}{suffix} - 1{suffix})"
    return f"({int(value)}{suffix})" if value < 0 else f"{int(value)}{suffix}"


@functools.cache
def zero_literal(dtype: DType, is_exact: bool) -> str:
    return literal(dtype.type(0), dtype, is_exact)


def _float(value: np.floating[Any], dtype: DType, is_exact: bool) -> str:
    is_single = dtype == FLOAT32
    if np.finfo(dtype).tiny <= abs(value) < np.inf or (value == 0 and not is_exact):
        text = np.format_float_scientific(value) if abs(value) > 1e7 else str(value)
        # glslang reads a float by way of a double, which now and then rounds the other way.
        text = text if dtype.type(float(text)) == value else repr(float(value))
        text += "" if is_single else "LF"
        return f"({text})" if "-" in text or "+" in text else text
    bits = int(value.view(f"u{dtype.itemsize}"))
    if value == 0 and not bits:
        # Mesa 22.3 would fold 0 * x and x + 0, whatever x is.
        return f"{value_type(dtype)}(KC_ZERO)"
    code = f"{bits:#x}{'u' if is_single else 'ul'}{' | KC_ZERO' if value == 0 else ''}"
    return f"{'uintBitsToFloat' if is_single else 'uint64BitsToDouble'}({code})"


def converted(value: Any, dtype: DType, conversion: Conversion) -> Any:
    """What `convert_number` in csrc/python/array/numbers.c makes of a number that a call passes."""
    if dtype.kind not in "iu":
        with np.errstate(all="ignore"):
            return dtype.type(value)
    whole, (low, high, _) = int(value), limits(dtype)
    excess = (whole > high) - (whole < low)
    if conversion == Conversion.EXCESS:
        return excess
    clamps = Conversion.CLAMP_BELOW if excess < 0 else Conversion.CLAMP_ABOVE
    if excess and conversion not in (Conversion.CLAMP, clamps):
        raise OverflowError(f"Python integer {whole} out of bounds for {dtype}")
    if conversion == Conversion.EXPONENT and whole < 0:
        raise ValueError(f"expected an integer exponent of at least 0, got {whole}")
    return min(max(whole, low), high)
