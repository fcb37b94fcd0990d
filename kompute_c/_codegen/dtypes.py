"""The dtype table: how each dtype is stored, held and computed with, and what it needs."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._shader.scalars import GLSL_NAMES

DType: TypeAlias = np.dtype[Any]

BOOL, INT32, UINT32, INT64, UINT64 = map(np.dtype, ("?", "i4", "u4", "i8", "u8"))
FLOAT16, FLOAT32, FLOAT64 = map(np.dtype, ("f2", "f4", "f8"))
COMPLEX64, COMPLEX128 = map(np.dtype, ("c8", "c16"))


class Type(NamedTuple):
    storage: str  # the GLSL type in memory
    value: str  # the GLSL type in a variable
    vector: str  # the GLSL type of neighbours in memory, less their number
    arithmetic: DType | None  # what it is computed in; None if it is only moved
    features: tuple[str, ...] = ()
    load: str = "{}"  # from storage to value
    store: str = "{}"


def _number(name: str, arithmetic: DType, *features: str) -> tuple[DType, Type]:
    dtype, glsl = np.dtype(name), GLSL_NAMES[name]
    return dtype, Type(glsl, glsl, f"{dtype.kind}{8 * dtype.itemsize}vec", arithmetic, features)


def unit(size: int) -> DType:
    """What kernels that only move data see: so many bytes, whatever they mean."""
    return np.dtype(f"V{size}")


TYPES: dict[DType, Type] = dict(
    [
        # Any byte but 0 is true. Pillow's masks hold 255.
        (BOOL, Type("uint8_t", "bool", "u8vec", BOOL, (), "uint({}) != 0u", "uint8_t(uint({}))")),
        _number("int8", INT32),
        _number("uint8", UINT32),
        _number("int16", INT32),
        _number("uint16", UINT32),
        _number("int32", INT32),
        _number("uint32", UINT32),
        _number("int64", INT64),
        _number("uint64", UINT64),
        _number("float16", FLOAT32, "shaderFloat16"),
        _number("float32", FLOAT32),
        _number("float64", FLOAT64, "shaderFloat64"),
        (COMPLEX64, Type("vec2", "vec2", "", COMPLEX64)),
        (COMPLEX128, Type("dvec2", "dvec2", "", COMPLEX128, ("shaderFloat64",))),
        # Narrow types are slow or absent in registers and shared memory.
        (unit(1), Type("uint8_t", "uint", "", None, (), "uint({})", "uint8_t({})")),
        (unit(2), Type("uint16_t", "uint", "", None, (), "uint({})", "uint16_t({})")),
        (unit(4), Type("uint", "uint", "", None)),
        (unit(8), Type("uvec2", "uvec2", "", None)),
        (unit(16), Type("uvec4", "uvec4", "", None)),
    ]
)


def check_dtype(dtype: DType) -> DType:
    """`dtype`, if the library computes with it."""
    if dtype not in TYPES or TYPES[dtype].arithmetic is None:
        raise TypeError(f"expected a bool, integer, floating or complex dtype, got {dtype}")
    return dtype


def real_dtype(dtype: DType) -> DType:
    """That of each part, if `dtype` is complex, and else itself."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def complex_dtype(dtype: DType) -> DType:
    """The narrowest complex dtype that holds `dtype`."""
    return np.promote_types(dtype, COMPLEX64)


def check_features(dtypes: Iterable[DType], features: Container[str]) -> None:
    for dtype in dtypes:
        for feature in TYPES[dtype].features:
            if feature not in features:
                raise TypeError(f"dtype {dtype} needs the device feature {feature}")


def value_type(dtype: DType) -> str:
    return TYPES[dtype].value


def widened(dtype: DType) -> DType:
    """The type that arithmetic on `dtype` is done in."""
    arithmetic = TYPES[dtype].arithmetic
    return dtype if arithmetic is None else arithmetic


def accumulator(dtype: DType) -> DType:
    """What holds a running total or a parameter: a number of 32 or 64 bits."""
    return UINT32 if dtype == BOOL else widened(dtype)


def literal(number: float, dtype: DType) -> str:
    """GLSL for `number` as an accumulator. Integers take an end of their range for inf and NaN."""
    if dtype.kind == "c":
        # Zeros and extremes are identities only if both parts have them.
        parts = (number, 0 if number and math.isfinite(number) else number)
        return f"{value_type(dtype)}({', '.join(literal(x, real_dtype(dtype)) for x in parts)})"
    if dtype.kind == "f":
        return f"{value_type(dtype)}(uintBitsToFloat({np.float32(number).view(UINT32):#x}u))"
    if not math.isfinite(number):
        number = np.iinfo(dtype).max if math.copysign(1, number) > 0 else np.iinfo(dtype).min
    return f"{value_type(dtype)}({int(number) % 2**64:#x}ul)"
