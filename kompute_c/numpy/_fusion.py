"""@kc.fuse: traces a Python function once for each kind of arguments, and runs it as one kernel."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._array import Array
from ._arguments import check_writable, manager_of
from ._elementwise import Recipe, Symbolic, cast_into, launch
from ._kernel_text import preamble
from ._kernels import remember
from ._program import DType, Program, Value, check_dtype, compile_program, storage_type
from ._reduction_kernels import MAX_ARRAYS, Expression
from ._reductions import reduce_expression
from ._tracing import Reduced, Tracer

_TRACES_KEPT = 128
# SPIR-V's limit for one function.
_MAX_PARAMETERS = 255
# Arguments that cannot change behind a cached trace's back.
_CONSTANT_TYPES = (int, float, np.generic, str, np.dtype, type(None))


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a function of elementwise operations, which may end in a reduction, into one kernel.

    The function runs only when its arguments' shapes, dtypes or non-array values are new, so
    whatever else it reads is fixed at that time.

        @kc.fuse
        def squared_error(a, b):
            return ((a - b) ** 2).sum()
    """
    if not callable(function):
        raise TypeError(f"fuse expected a function, got {type(function).__name__}")
    trace = functools.lru_cache(_TRACES_KEPT)(functools.partial(_Trace, function))

    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        values = (*args, *kwargs.values())
        arrays, signature = [], []
        for value in values:
            if not isinstance(value, Array):
                if isinstance(value, Symbolic):
                    return function(*args, **kwargs)
                if not isinstance(value, (np.ndarray, list)):
                    signature.append(_constant(value))
                    continue
                value = manager_of(*values).array(value)
            arrays.append(value)
            signature.append((Array, value.shape, value.dtype))
        return trace(tuple(signature), tuple(kwargs)).run(tuple(arrays))

    return fused


def _constant(value: object) -> tuple[Any, ...]:
    """A cache key that tells 1 from 1.0 and True, and 0.0 from -0.0."""
    if isinstance(value, tuple):
        return tuple, value, tuple(map(_constant, value))
    if isinstance(value, _CONSTANT_TYPES):
        return type(value), value, repr(value)
    if callable(value):
        return type(value), value, None
    raise TypeError(
        "a fused function takes arrays, and numbers, strings, dtypes, functions, None or tuples "
        f"of those, got {type(value).__name__}"
    )


class _Traced(Recipe):
    """A Recipe whose types are settled."""

    name = "a fused function"

    def __init__(self, program: Program) -> None:
        self._program = program

    def program(self, kinds: tuple[tuple[bool, Any], ...], outs: tuple[DType, ...]) -> Program:
        return self._program


# Traces that differ only in their numbers have equal Programs, and so share their Plans.
_recipe = functools.lru_cache(maxsize=1024)(_Traced)


class _Pass(NamedTuple):
    """One kernel, for the results of one shape."""

    recipe: Recipe
    shape: tuple[int, ...]
    # For each output: its place among the results, its dtype, and the argument that it overwrites.
    outputs: list[tuple[int, DType, int | None]]


class _Trace:
    def __init__(
        self, function: Callable[..., Any], signature: tuple[Any, ...], names: tuple[str, ...]
    ) -> None:
        layouts = [entry[1:] for entry in signature if entry[0] is Array]
        operands: list[Any] = [None] * len(layouts)
        inputs = [
            Tracer(operands, Value(check_dtype(dtype), operand=index), shape)
            for index, (shape, dtype) in enumerate(layouts)
        ]
        remaining = iter(inputs)
        values = [next(remaining) if entry[0] is Array else entry[1] for entry in signature]
        first_named = len(values) - len(names)
        named = dict(zip(names, values[first_named:], strict=True))
        returned = function(*values[:first_named], **named)

        self._constants = tuple(operands[len(layouts) :])
        self._is_tuple = isinstance(returned, (tuple, list))
        results = list(returned) if self._is_tuple else [] if returned is None else [returned]
        for result in results:
            tracer = result._source if isinstance(result, Reduced) else result
            if not isinstance(tracer, Tracer) or tracer._constants is not operands:
                raise TypeError(
                    "a fused function must return arrays computed from its arguments, "
                    f"got {type(result).__name__}"
                )
        # Results are numbered with the arguments first, since those may be returned or updated.
        slots = {id(tracer): slot for slot, tracer in enumerate(inputs)}
        self._returned = [slots.setdefault(id(result), len(slots)) for result in results]
        by_slot = dict(enumerate(inputs)) | dict(zip(self._returned, results, strict=True))
        self._reductions = [
            (slot, _Reduction(result))
            for slot, result in by_slot.items()
            if isinstance(result, Reduced)
        ]
        self._passes = _passes(by_slot, len(inputs))
        self._updated = [i for i, tracer in enumerate(inputs) if tracer._value.operand is None]
        # The usual case, one new array, needs none of the bookkeeping.
        plain = len(self._passes) == 1 and not self._is_tuple and not self._updated
        self._only_recipe = self._passes[0].recipe if plain else None

    def run(self, arrays: tuple[Array, ...]) -> Any:
        operands = arrays + self._constants
        if self._only_recipe is not None:
            return launch(self._only_recipe, operands)[0]
        results = dict(enumerate(arrays))
        for index in self._updated:
            check_writable(arrays[index], "an argument that a fused function updates")
        for slot, reduction in self._reductions:
            results[slot] = reduction.run(operands)
        for one in self._passes:
            outs: tuple[Array, ...] = ()
            # Every kernel reads the arguments as they were, so only the last may overwrite them.
            if self._updated and one is self._passes[-1]:
                outs = tuple(
                    arrays[0].device.empty(one.shape, dtype) if index is None else arrays[index]
                    for _, dtype, index in one.outputs
                )
            for output, result in zip(one.outputs, launch(one.recipe, operands, outs), strict=True):
                results[output[0]] = result
        for index in self._updated:
            if results[index] is not arrays[index]:
                cast_into(arrays[index], results[index])
                results[index] = arrays[index]
        if self._is_tuple:
            return tuple([results[slot] for slot in self._returned])
        return results[self._returned[0]] if self._returned else None


def _passes(by_slot: dict[int, Any], arguments: int) -> list[_Pass]:
    by_shape: dict[tuple[int, ...], dict[int, Value]] = {}
    for slot, result in by_slot.items():
        untouched = slot < arguments and result._value.operand is not None
        if isinstance(result, Tracer) and not untouched:
            by_shape.setdefault(result.shape, {})[slot] = result._value
    return [
        _Pass(
            _recipe(compile_program(list(values.values()))),
            shape,
            [(slot, one.dtype, slot if slot < arguments else None) for slot, one in values.items()],
        )
        for shape, values in by_shape.items()
    ]


class _Reduction:
    """Hands a Program to the reduction kernels, which evaluate it as they read."""

    def __init__(self, reduced: Reduced) -> None:
        self._name, self._options = reduced._name, reduced._options
        self._program = program = compile_program([reduced._source._value])
        types = [storage_type(dtype) for _, dtype in program.arrays]
        types += [storage_type(dtype) for _, dtype, _ in program.scalars]
        result = storage_type(program.outputs[0])
        names, arrays = [f"p{i}" for i in range(len(types))], len(program.arrays)
        parameters = ", ".join(map("{} {}".format, types, names))
        call = program.call(names[:arrays], names[arrays:], ["result"])
        self._code = (
            f"{program.source}{result} evaluate({parameters}) "
            f"{{ {result} result; {call} return result; }}\n"
        )
        self._fits = arrays <= MAX_ARRAYS and len(types) <= _MAX_PARAMETERS

    def run(self, operands: Sequence[Any]) -> Array:
        program = self._program
        arrays = tuple([operands[index] for index, _ in program.arrays])
        if not self._fits:
            (values,) = launch(_recipe(program), tuple(operands))
            expression = Expression("", values.dtype, (values,))
        else:
            scalars = [dtype.type(convert(operands[i])) for i, dtype, convert in program.scalars]
            manager = manager_of(*arrays)
            code = manager._library.get(self._code)
            if code is None:
                code = preamble(manager, program) + self._code
                remember(manager, self._code, code)
            expression = Expression(code, program.outputs[0], arrays, tuple(scalars))
        return reduce_expression(self._name, expression, **self._options)
