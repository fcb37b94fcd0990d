"""What a fused function was seen to do, as calls that can run again on other arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._codegen.dtypes import check_dtype
from .._codegen.values import Value
from .._core import Array, Ufunc, call_watching_writes, copyto
from ._arguments import check_writable
from ._recording import Recording, kernel_of
from ._tracing import Scope, Tracer


class _Pass(NamedTuple):
    """One kernel, for the results of one shape."""

    ufunc: Ufunc
    sources: tuple[int, ...]
    targets: tuple[int, ...]  # the operand that each output becomes


class Trace:
    """The stages run first, and then the passes, which give what was still to be computed."""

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
        scope = Scope(recording)
        inputs = [
            Tracer(scope, Value(check_dtype(array.dtype), operand=i), array.shape, argument=i)
            for i, array in enumerate(arrays)
        ]
        remaining = iter(inputs)
        passed = [next(remaining) if isinstance(value, Array) else value for value in values]
        first_named = len(passed) - len(names)
        named = dict(zip(names, passed[first_named:], strict=True))
        returned, wrote_elsewhere = call_watching_writes(
            lambda: function(*passed[:first_named], **named)
        )
        # Such a write ran at once and is not among the stages, so each call must make it anew.
        self.is_reusable = not wrote_elsewhere

        self._is_tuple = isinstance(returned, (tuple, list))
        results = list(returned) if self._is_tuple else [] if returned is None else [returned]
        for result in results:
            if not isinstance(result, Tracer) or result._scope is not scope:
                raise TypeError(
                    "a fused function must return arrays computed from its arguments, "
                    f"got {type(result).__name__}"
                )
        places = {id(tracer): index for index, tracer in enumerate(inputs)}
        computed = {i: tracer for i, tracer in enumerate(inputs) if tracer._value.operand != i}
        self._replaced = list(computed)
        self.updated = sorted({*computed, *recording.written})
        for result in results:
            if id(result) not in places:
                place = result._finish()
                if place is None:
                    computed[place := recording.constant(None)] = result
                places[id(result)] = place
        self._returned = [places[id(result)] for result in results]

        by_shape: dict[tuple[int, ...], dict[int, Value]] = {}
        for place, result in computed.items():
            by_shape.setdefault(result.shape, {})[place] = result._value
        self._passes = [
            _Pass(*kernel_of(list(outputs.values()), waits=False), tuple(outputs))
            for outputs in by_shape.values()
        ]
        read = {source for one in self._passes for source in one.sources}
        self._stages = recording.needed_stages({*range(len(arrays)), *self._returned, *read})
        self._constants = recording.operands[len(arrays) :]
        # The usual case, one new array, needs none of the bookkeeping.
        is_plain = len(self._passes) == 1 and not (self._is_tuple or self.updated or self._stages)
        self._only = self._passes[0] if is_plain else None

    def run(self, arrays: Sequence[Array]) -> Any:
        operands = [*arrays, *self._constants]
        if self._only is not None:
            return self._only.ufunc(*map(operands.__getitem__, self._only.sources))
        for index in self.updated:
            check_writable(arrays[index], "an argument that a fused function updates")
        for (function, sources, places), spent in self._stages:
            given = function(*[operands[source] for source in sources])
            operands[places.start : places.stop] = [given] if len(places) == 1 else given or ()
            del given
            for source in spent:
                operands[source] = None
        results = list(operands)
        for one in self._passes:
            # Every kernel reads the arguments as they were, so only the last may overwrite them.
            outs = tuple([operands[i] for i in one.targets]) if one is self._passes[-1] else None
            outputs: Any = one.ufunc(*[operands[source] for source in one.sources], out=outs)
            for place, output in zip(
                one.targets, [outputs] if one.ufunc.nout == 1 else outputs, strict=True
            ):
                results[place] = output
        for index in self._replaced:
            if results[index] is not arrays[index]:
                copyto(arrays[index], results[index])
                results[index] = arrays[index]
        if self._is_tuple:
            return tuple([results[place] for place in self._returned])
        return results[self._returned[0]] if self._returned else None
