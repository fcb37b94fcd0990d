"""What the extension keeps for a ufunc or a reduction on operands of given types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._codegen.dtypes import FLOAT64, DType, real_dtype
from .._codegen.program import Function, Leaves
from .._codegen.values import Number, Value, in_order
from .._manager import Manager
from .device import is_cpu
from .kernels import NEEDED_FEATURES

# What a function of shaders/math costs to compile, in additions, as measured on lavapipe.
_CALL_WEIGHT = 4
_CALL_WEIGHTS = {
    **dict.fromkeys(["negative", "absolute", "divide", "signbit", "isfinite", "copysign"], 1),
    **dict.fromkeys(["complex_exp", "complex_exp2", "complex_expm1", "complex_log"], 20),
    **dict.fromkeys(["complex_log1p", "complex_sinh", "complex_cosh", "complex_tanh"], 20),
    **dict.fromkeys(["complex_arcsin", "complex_arccos", "complex_arccosh", "complex_arctanh"], 24),
    "complex_power": 32,
    **dict.fromkeys(["sqrt", "ceil", "trunc", "rint", "round_to_half"], 1),
    **dict.fromkeys(["power", "logaddexp", "floor_divide", "remainder", "fmod"], 8),
    **dict.fromkeys(["sin", "cos", "tan"], 16),
    "i0": 16,
    "erfc": 8,
    "ndtr": 8,
    "erfinv": 12,
    "gammaln": 24,
    "begin_element": 40,
}
_FLOAT64_FACTOR = 2


class Fold(NamedTuple):
    """How a reduction merges its elements; `defines` are for shaders/reduce/states.glsl."""

    combine: Function
    defines: dict[str, str | int]
    state_bytes: int


class Body(NamedTuple):
    """A loop as a step of a fused one. A reduction's results are its element and its answer."""

    name: str
    results: Sequence[Value]
    leaves: Leaves
    fold: Fold | None = None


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
    body: Body | None = None
    weight: int = 0  # as in csrc/array/pending.h; 0 if it is never fused
    float_bits: int = 0
    waits: bool = True  # its result may be pending
    is_urgent: bool = False  # it is fused from the first time on
    discards: bool = False  # each call gives numpy's ComplexWarning


def own_weight(value: Value) -> int:
    """What it costs to compile one node, not counting plain arithmetic."""
    names = re.findall(r"kc_(\w+)\(", value.template)
    factor = _FLOAT64_FACTOR if real_dtype(value.dtype) == FLOAT64 else 1
    return factor * sum(_CALL_WEIGHTS.get(name, _CALL_WEIGHT) for name in names)


def weight_of(results: Sequence[Value]) -> int:
    return sum(map(own_weight, in_order(results)))


def may_fuse(manager: Manager, function: Function) -> bool:
    """Whatever may fail to build must do so at its own call, and lavapipe bounds loops' turns."""
    is_buildable = manager._properties["features"].issuperset(NEEDED_FEATURES)
    return is_buildable and not function.snippets and not (function.loops and is_cpu(manager))
