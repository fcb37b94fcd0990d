"""What a fused function was seen to do, as kernels that can run again on other arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._codegen.dtypes import check_dtype
from .._codegen.monoids import Fused
from .._codegen.values import Value, in_order
from .._core import Array, Ufunc, copyto
from ._arguments import check_writable
from ._callables import new_reduction
from ._tracing import Recording, Reduced, Tracer

_REDUCTION_PARAMETERS = "a * axis dtype keepdims initial ddof correction"


class _Pass(NamedTuple):
    """One kernel, for the results of one shape."""

    ufunc: Ufunc
    slots: tuple[int, ...]  # the place of each output among the results


class Trace:
    """Results are numbered with the arguments first, since those may be returned or updated."""

    def __init__(
        self,
        function: Callable[..., Any],
        values: Sequence[Any],
        names: Sequence[str],
        bounds_loops: bool,
    ) -> None:
        """The last `values` are passed by `names`."""
        arrays = [value for value in values if isinstance(value, Array)]
        recording = Recording(len(arrays), bounds_loops)
        leaves = [Value(check_dtype(array.dtype), operand=i) for i, array in enumerate(arrays)]
        inputs = [Tracer(recording, leaf, a.shape) for leaf, a in zip(leaves, arrays, strict=True)]
        remaining = iter(inputs)
        passed = [next(remaining) if isinstance(value, Array) else value for value in values]
        first_named = len(passed) - len(names)
        named = dict(zip(names, passed[first_named:], strict=True))
        returned = function(*passed[:first_named], **named)

        self._is_tuple = isinstance(returned, (tuple, list))
        results = list(returned) if self._is_tuple else [] if returned is None else [returned]
        for result in results:
            if not isinstance(result, (Tracer, Reduced)) or result._recording is not recording:
                raise TypeError(
                    "a fused function must return arrays computed from its arguments, "
                    f"got {type(result).__name__}"
                )
        slots = {id(tracer): slot for slot, tracer in enumerate(inputs)}
        self._returned = [slots.setdefault(id(result), len(slots)) for result in results]
        self.updated = [i for i, tracer in enumerate(inputs) if tracer._value is not leaves[i]]
        computed = {slot: inputs[slot] for slot in self.updated}
        computed |= {s: r for s, r in zip(self._returned, results, strict=True) if s >= len(inputs)}

        # These may add operands, so they come before the passes.
        self._reductions = [
            (slot, _Reduction(result))
            for slot, result in computed.items()
            if isinstance(result, Reduced)
        ]
        by_shape: dict[tuple[int, ...], dict[int, Value]] = {}
        for slot, result in computed.items():
            if isinstance(result, Tracer):
                by_shape.setdefault(result.shape, {})[slot] = result._value
        self._passes = [
            _Pass(recording.ufunc(list(outputs.values())), tuple(outputs))
            for outputs in by_shape.values()
        ]
        self._stores, self._constants = recording.stores, recording.operands[len(arrays) :]
        # The usual case, one new array, needs none of the bookkeeping.
        is_plain = len(self._passes) == 1 and not (self._is_tuple or self.updated or self._stores)
        self._only = self._passes[0].ufunc if is_plain else None

    def run(self, arrays: Sequence[Array]) -> Any:
        if self._only is not None:
            return self._only(*arrays, *self._constants)
        for index in self.updated:
            check_writable(arrays[index], "an argument that a fused function updates")
        operands = [*arrays, *self._constants]
        for ufunc in self._stores:
            first = ufunc.nin
            operands[first : first + ufunc.nout] = _outputs(ufunc, operands[:first])
        results = dict(enumerate(arrays))
        for slot, reduction in self._reductions:
            results[slot] = reduction.run(operands)
        for one in self._passes:
            # Every kernel reads the arguments as they were, so only the last may overwrite them.
            outs = tuple(map(results.get, one.slots)) if one is self._passes[-1] else None
            results.update(zip(one.slots, _outputs(one.ufunc, operands, outs), strict=True))
        for index in self.updated:
            if results[index] is not arrays[index]:
                copyto(arrays[index], results[index])
                results[index] = arrays[index]
        if self._is_tuple:
            return tuple([results[slot] for slot in self._returned])
        return results[self._returned[0]] if self._returned else None


def _outputs(ufunc: Ufunc, operands: Sequence[Any], outs: Any = None) -> Sequence[Array]:
    results: Any = ufunc(*operands, out=outs)
    return (results,) if ufunc.nout == 1 else results


class _Reduction:
    """A reduction whose kernel computes the values as it reads."""

    def __init__(self, reduced: Reduced) -> None:
        recording, (reducer, value, mask) = reduced._recording, reduced._rule
        # An invocation of a reduction takes many elements.
        if recording.bounds_loops:
            value, mask = (
                _unless_looping(recording, value),
                mask and _unless_looping(recording, mask),
            )
        nodes = in_order([value] if mask is None else [value, mask])
        self._used = {node.number.operand if node.number else node.operand for node in nodes}
        self._count, self._options = len(recording.operands), reduced._options
        rule = Fused(reducer, value, mask)
        self._reduction = new_reduction(rule, _REDUCTION_PARAMETERS, self._count)

    def run(self, operands: Sequence[Any]) -> Array:
        # An array that is not read must not count for the shape.
        read = [operands[i] if i in self._used else 0 for i in range(self._count)]
        return self._reduction(tuple(read), **self._options)


def _unless_looping(recording: Recording, value: Value) -> Value:
    return recording.store([value])[0] if any(node.loops for node in in_order([value])) else value
