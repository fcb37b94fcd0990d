"""What the extension keeps for a ufunc or a reduction on operands of given types."""

from __future__ import annotations

from typing import NamedTuple

from .._codegen.dtypes import DType
from .._codegen.values import Number


class Loop(NamedTuple):
    """csrc/python/array/loop.c reads this."""

    program: object  # comes back with each request for a kernel
    inputs: tuple[int, ...]  # the operands that are read as arrays
    outputs: tuple[DType, ...]
    numbers: tuple[Number, ...]
    heavy: bool = False
    loops: bool = False
    exponents: int = -1
    state_bytes: int = 0
