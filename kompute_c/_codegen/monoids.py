"""What reductions and scans compute, from an Operation that has an identity."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from .dtypes import (
    BOOL,
    FLOAT64,
    INT64,
    UINT64,
    DType,
    accumulator,
    check_dtype,
    complex_dtype,
    literal,
    real_dtype,
    value_type,
    widened,
)
from .operations import Operation
from .program import Function, write_function
from .values import Value, cast

# The low bits of their results depend only on those of their operands, which can so be cut first.
MODULAR = {"add", "subtract", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"}


class Monoid(NamedTuple):
    """`operation` on elements of `dtype`. Narrow integers wrap the same when they are cut last."""

    operation: Operation
    dtype: DType

    @property
    def total(self) -> DType:
        return accumulator(self.dtype)

    def of_totals(self) -> Monoid:
        """The same, on partial results, which must not be rounded again."""
        return Monoid(self.operation, widened(self.dtype))

    def enter(self, element: Value) -> Value:
        return cast(cast(element, self.dtype), self.total)

    def combined(self, first: Value, second: Value) -> Value:
        return cast(self.operation.express_in(widened(self.dtype), (first, second)), self.total)

    def combine(self) -> Function:
        name = value_type(self.total)
        result = self.combined(Value(self.total, "a"), Value(self.total, "b"))
        return write_function(f"kc_combine({name} a, {name} b)", [result])

    def defines(self, signed_zero: bool) -> dict[str, str | int]:
        identity = self.operation.identity
        assert identity is not None
        defines: dict[str, str | int] = {
            "TOTAL": value_type(self.total),
            "TOTAL_BYTES": self.total.itemsize,
            "FLOATING": int(self.total.kind == "f"),
            "IDENTITY": literal(identity if identity or signed_zero else 0, self.total),
        }
        return defines | {"COMPLEX": 1} if self.total.kind == "c" else defines


class State(enum.IntEnum):
    """As in shaders/reduce/states.glsl."""

    FOLD = 0
    COUNTED_FOLD = 1
    POSITION = 2
    MOMENTS = 3


# From the dtypes of the values and of `out`, if any, to the one that is reduced in by default.
DTypeRule: TypeAlias = Callable[[Operation, DType, DType | None], DType]


def widened_by(name: str, source: DType, out: DType | None) -> DType:
    """The dtype in which the operation `name` folds values of `source` into `out`."""
    if out is None:
        return source
    wider = np.promote_types(source, out)
    # Integers of both signs promote to float64, which would round what needs no rounding.
    if wider.kind == "f" and {source.kind, out.kind} == {"i", "u"}:
        # Where the bits are the same either way, `initial` may be any number that `out` holds.
        return INT64 if (out if name in MODULAR else source).kind == "i" else UINT64
    return wider


def operation_dtype(operation: Operation, source: DType, out: DType | None) -> DType:
    return operation.promote([Value(widened_by(operation.name, source, out))] * 2)


def sum_dtype(operation: Operation, source: DType, out: DType | None) -> DType:
    if out is not None:
        return widened_by(operation.name, source, out)
    return {"b": INT64, "i": INT64, "u": UINT64}.get(source.kind, source)


def mean_dtype(operation: Operation, source: DType, out: DType | None) -> DType:
    return sum_dtype(operation, source, out) if source.kind in "fc" else FLOAT64


class Reducer(NamedTuple):
    """What a reduction computes, for values whose type is still open."""

    name: str
    operation: Operation
    default_dtype: DTypeRule = operation_dtype
    state: State = State.FOLD
    # For when there is nothing to divide by. Without one, the answer is not divided by the count.
    warning: str | None = None
    finish: str = "{0}"  # GLSL, for after the division

    @property
    def needs_elements(self) -> bool:
        """numpy gives the extremes no identity: theirs would differ between dtypes."""
        return self.operation.name in ("maximum", "minimum", "fmax", "fmin")

    def monoid(self, source: DType, asked: DType | None, out: DType | None) -> Monoid:
        holder = None if self.state == State.POSITION else out
        dtype = self.default_dtype(self.operation, source, holder) if asked is None else asked
        check_dtype(dtype)
        is_fit = dtype.kind in "fc" if self.state == State.MOMENTS else dtype != BOOL
        if self.warning and not is_fit:
            raise TypeError(f"{self.name} expected a floating dtype, got {dtype}")
        if self.state == State.POSITION and out is not None and out.kind not in "iu":
            raise TypeError(f"{self.name} expected out of an integer dtype, got {out}")
        if self.state == State.MOMENTS and source.kind == "c":
            dtype = complex_dtype(dtype)
        return Monoid(self.operation, dtype)

    def result_dtype(self, monoid: Monoid, asked: DType | None) -> DType:
        if self.state == State.MOMENTS:
            return real_dtype(monoid.dtype) if asked is None else asked
        return INT64 if self.state == State.POSITION else monoid.dtype


class Fused(NamedTuple):
    """A reduction of values that are computed as they are read."""

    reducer: Reducer
    value: Value
    mask: Value | None
