"""Rules that are made of other rules, and so take every dtype that those take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._core import Ufunc
from .dtypes import BOOL, FLOAT64, DType
from .operations import Operation, Rule
from .promotion import common
from .values import Term, Value, cast


def step(function: Ufunc, *terms: Term) -> Value:
    """What a call of `function` computes."""
    result: Value = function._rule.express(terms)[0]
    return result


def constant(number: float, dtype: DType) -> Value:
    """`number` in a floating dtype, or 0 or 1 in any."""
    if number in (0, 1):
        return cast(Value(BOOL, "true" if number else "false"), dtype)
    real = np.promote_types(np.finfo(dtype).dtype, np.float32)
    return cast(Value(real, f"{number}LF" if real == FLOAT64 else f"{number}"), dtype)


@dataclass(frozen=True)
class Formula(Rule):
    """`compute` gets a term for each operand. Unlike a chain of calls, it is always one kernel."""

    name: str
    compute: Callable[..., Value]

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        return [self.compute(*terms)]


class InDouble(Operation):
    """The binary `operation`, in at least double precision."""

    def __init__(self, name: str, operation: Operation) -> None:
        super().__init__(name, lambda terms: np.promote_types(common(terms), FLOAT64))
        self.operation, self.arity = operation, operation.arity

    def express_in(self, dtype: DType, terms: Sequence[Term]) -> Value:
        if not np.can_cast(FLOAT64, dtype):
            raise TypeError(f"{self.name} computes in double precision, got dtype={dtype}")
        return self.operation.express_in(dtype, terms)
