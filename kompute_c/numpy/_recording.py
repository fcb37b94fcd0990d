"""The stages of a fused function: calls of the engine, on a list of operands.

A run of elementwise steps is one call. The engine's pending results join those calls further, which
is how a row reduction shares a kernel with the work around it.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .._codegen.dtypes import DType
from .._codegen.monoids import Fused, Reducer
from .._codegen.operations import Traced
from .._codegen.program import write_program
from .._codegen.snippets import Snippet
from .._codegen.values import Value, in_order, substituted
from .._core import Reduction, Ufunc
from .._planners.loops import own_weight
from .._planners.widths import is_wide_integer
from ._callables import new_reduction

_REDUCTION_PARAMETERS = "a * axis dtype keepdims initial ddof correction"
# lavapipe compiles this much in about a second, and ever more slowly beyond it.
_MOST_WEIGHT_ON_CPU = 400
# A reduction's kernel holds several copies of its operand's expression, and of the loads in it.
_MOST_FOLDED_WEIGHT_ON_CPU = 64

# Traces that differ only in their numbers have equal Programs, and so share their kernels.
_UFUNCS: weakref.WeakValueDictionary[object, Ufunc] = weakref.WeakValueDictionary()


class Stage(NamedTuple):
    function: Callable[..., Any]
    sources: tuple[int, ...]  # the operands that it takes
    results: range  # those that it gives; none if it writes


def compacted(values: Sequence[Value]) -> tuple[list[Value], tuple[int, ...]]:
    """Copies of `values` that number their operands from 0, and which operands those were."""
    sources: dict[int, int] = {}
    leaves: dict[Value, Value] = {}
    arrays: dict[int, Value] = {}
    for value in in_order(values):
        if value.number:
            index = sources.setdefault(value.number.operand, len(sources))
            leaves[value] = replace(value, number=value.number._replace(operand=index))
        elif value.operand is not None:
            index = sources.setdefault(value.operand, len(sources))
            leaves[value] = arrays.setdefault(index, replace(value, operand=index))
    return substituted(values, leaves), tuple(sources)


def kernel_of(values: Sequence[Value], waits: bool) -> tuple[Ufunc, tuple[int, ...]]:
    """A Ufunc that computes `values`, and the operands that it takes."""
    results, sources = compacted(values)
    rule = Traced("fused", tuple(results), waits)
    # A role can decide whether a result is narrowed.
    key = (write_program(rule.name, results), waits, *[result.role for result in results])
    return _UFUNCS.setdefault(key, Ufunc(rule, len(sources), len(results))), sources


def _weight(value: Value) -> int:
    """What it costs to compile one node. Loading an operand or a number counts as a step."""
    return (2 if value.dtype.kind == "c" else 1) + own_weight(value)


@functools.cache
def _plain_reduction(reducer: Reducer) -> Reduction:
    return new_reduction(reducer, _REDUCTION_PARAMETERS)


class Recording:
    """`operands` are the arrays that are passed, then numbers and the results of stages."""

    def __init__(self, arrays: int, bounds_loops: bool) -> None:
        self.operands: list[Any] = [None] * arrays
        self.stages: list[Stage] = []
        self.written: set[int] = set()  # the arguments that stages write to
        # lavapipe limits the turns of all an invocation's loops together.
        self._bounds_loops = bounds_loops
        self._snippets: list[Snippet] = []
        self._weighed: set[Value] = set()
        self._weight = 0

    def constant(self, value: object) -> int:
        self.operands.append(value)
        return len(self.operands) - 1

    def call(
        self, function: Callable[..., Any], sources: Sequence[int], *dtypes: DType
    ) -> list[Value]:
        """Adds a stage, and gives leaves that read its results."""
        results = range(len(self.operands), len(self.operands) + len(dtypes))
        self.stages.append(Stage(function, tuple(sources), results))
        self.operands += [None] * len(dtypes)
        return [Value(dtype, operand=index) for index, dtype in zip(results, dtypes, strict=True)]

    def store_results(self, values: Sequence[Value], waits: bool = True) -> list[Value]:
        return self.call(*kernel_of(values, waits), *[value.dtype for value in values])

    def store(self, values: Sequence[Value], waits: bool = True) -> list[Value]:
        """For steps on the way, whose integers keep 64 bits on every device."""
        steps = [
            Value(one.dtype, "{0}", (one,), role="step") if is_wide_integer(one.dtype) else one
            for one in values
        ]
        return self.store_results(steps, waits)

    def operand_of(self, value: Value) -> int:
        """An array that holds `value`, for reading."""
        operand = value.operand if value.operand is not None else self.store([value])[0].operand
        assert operand is not None
        return operand

    def reduce(self, rule: Fused, options: dict[str, Any], dtype: DType, by_rows: bool) -> Value:
        """`by_rows` leaves the operand to the engine, which can then fuse what follows too."""
        reducer, value, mask = rule
        if by_rows and mask is None:
            function = functools.partial(_plain_reduction(reducer), **options)
            return self.call(function, [self.operand_of(value)], dtype)[0]
        read, sources = compacted([self._foldable(one) for one in (value, mask) if one])
        fused = Fused(reducer, read[0], read[1] if mask else None)
        reduction = new_reduction(fused, _REDUCTION_PARAMETERS, len(sources))
        return self.call(lambda *operands: reduction(operands, **options), sources, dtype)[0]

    def _foldable(self, value: Value) -> Value:
        """On a CPU, what is long or loops is stored, since an invocation folds many elements."""
        nodes = in_order([value]) if self._bounds_loops else []
        is_long = sum(map(_weight, nodes)) > _MOST_FOLDED_WEIGHT_ON_CPU
        if is_long or any(node.loops for node in nodes):
            # The engine would inline a result that waits.
            return self.store([value], waits=False)[0]
        return value

    def outgrows(self, values: Sequence[Value]) -> bool:
        """Counts what is new in `values`, and says when the count must start again."""
        if not self._bounds_loops:
            return False
        new = [value for value in in_order(values) if value not in self._weighed]
        self._weighed.update(new)
        self._weight += sum(map(_weight, new))
        if self._weight <= _MOST_WEIGHT_ON_CPU:
            return False
        self._weighed, self._weight = set(), 0
        return True

    def admits(self, snippet: Snippet) -> bool:
        """Whether `snippet` may share a kernel with those admitted before."""
        for other in self._snippets:
            too_long = self._bounds_loops and snippet.loops and other.loops
            if too_long or snippet.reaches(other) or other.reaches(snippet):
                return False
        self._snippets += [snippet] * (snippet not in self._snippets)
        return True

    def needed_stages(self, wanted: set[int]) -> list[tuple[Stage, set[int]]]:
        """The stages that write or lead to `wanted`, each with the operands that it uses last."""
        live, needed = set(wanted), []
        for stage in reversed(self.stages):
            if not stage.results or not live.isdisjoint(stage.results):
                needed.append((stage, set(stage.sources) - live))
                live.update(stage.sources)
        return needed[::-1]
