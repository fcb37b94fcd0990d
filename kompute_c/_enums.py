"""Kompute's enumerations."""

from enum import IntEnum
from typing import Any

import numpy as np

from ._publish import publish


class MemoryTypes(IntEnum):
    """Where a Tensor or Image keeps its data."""

    device = 0
    host = 1
    storage = 2
    deviceAndHost = 3


class DataTypes(IntEnum):
    """Kompute's names for dtypes."""

    bool = 0
    int = 1
    uint = 2
    float = 3
    double = 4
    custom = 5
    short = 6
    ushort = 7
    char = 8
    uchar = 9


_BY_CODE = {
    "b1": DataTypes.bool,
    "i4": DataTypes.int,
    "u4": DataTypes.uint,
    "f4": DataTypes.float,
    "f8": DataTypes.double,
    "i2": DataTypes.short,
    "u2": DataTypes.ushort,
    "i1": DataTypes.char,
    "u1": DataTypes.uchar,
}


def data_type_of(dtype: np.dtype[Any]) -> DataTypes:
    return _BY_CODE.get(f"{dtype.kind}{dtype.itemsize}", DataTypes.custom)


publish("kompute_c", MemoryTypes, DataTypes)
