"""@kc.fuse: traces a Python function once for each kind of arguments, and runs it as one kernel."""

from __future__ import annotations

import copy
import enum
import functools
import sys
import types
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core import Array, Reduction, Symbolic, Ufunc
from .._planners.device import is_cpu
from .._publish import publish
from ._arguments import as_arrays
from ._custom import ElementwiseKernel
from ._trace import Trace

_TRACES_KEPT = 128
# Arguments that cannot change behind a trace's back.
_CONSTANTS = (int, float, complex, np.generic, str, np.dtype, type(None))
_IMMUTABLE = (types.ModuleType, enum.Enum, types.EllipsisType, bytes, range)
_FIXED_CALLABLES = (np.ufunc, type(np.sum), Ufunc, Reduction, ElementwiseKernel)
# Functions within closures are followed this far, which also ends any cycle.
_DEEPEST = 4
_IMMUTABLE_TYPE = 1 << 8


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Fuses a function of elementwise operations, slices and reductions, from its first call on.

    The function runs only when its arguments' shapes, dtypes or non-array values are new, so
    whatever else it reads is fixed at that time. If it is given or bound to an object, whose state
    may have changed, or writes to an Array that it was not given, it runs on every call.

        @kc.fuse
        def squared_error(a, b):
            return ((a - b) ** 2).sum()
    """
    if not callable(function):
        raise TypeError(f"fuse expected a function, got {type(function).__name__}")
    return FusedFunction(function)


class FusedFunction:
    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._traces: dict[object, Trace] = {}
        bound = _bound_arguments(function)
        # Constants need not be looked at on each call.
        self._changeable = [bound] if _state(bound, 0) is None else []

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        given = (*args, *kwargs.values())
        values, arrays, is_known = list(given), [], True
        key: list[object] = [*kwargs]
        for index, value in enumerate(given):
            if not isinstance(value, Array):
                if isinstance(value, Symbolic):
                    return self.__wrapped__(*args, **kwargs)
                if not isinstance(value, (np.ndarray, list)):
                    _check_argument(value)
                    key.append(state := _state(value, _DEEPEST))
                    is_known = is_known and state is not None
                    continue
                values[index] = value = as_arrays(value, beside=_first_array(given))[0]
            arrays.append(value)
            key.append((value.shape, value.dtype))
        for bound in self._changeable:
            key.append(state := _state(bound, _DEEPEST))
            is_known = is_known and state is not None
        bounds_loops = bool(arrays) and is_cpu(arrays[0].device)
        whole_key = (bounds_loops, *key)
        trace = self._traces.get(whole_key) if is_known else None
        if trace is None or not trace.is_reusable:
            trace = Trace(self.__wrapped__, values, tuple(kwargs), bounds_loops)
            # Even a trace that is never found again keeps its kernels for the next one.
            self._traces[whole_key] = trace
            for oldest in list(self._traces)[:-_TRACES_KEPT]:
                self._traces.pop(oldest, None)
        return _run_updating(trace, given, arrays) if trace.updated else trace.run(arrays)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<fused {self.__wrapped__!r}>"

    @functools.cached_property
    def original(self) -> Callable[..., Any]:
        """The function, under a name that leads to it once the decorator has taken its own."""
        old: Any = self.__wrapped__
        new = types.FunctionType(
            old.__code__, old.__globals__, None, old.__defaults__, old.__closure__
        )
        new.__kwdefaults__, new.__qualname__ = old.__kwdefaults__, f"{old.__qualname__}.original"
        return new

    def __reduce__(self) -> str | tuple[Any, ...]:
        name: str = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is not self:
            return fuse, (self.__wrapped__,)
        # cloudpickle sends a function of __main__ whole, since its workers cannot import it.
        if self.__module__ == "__main__" and isinstance(self.__wrapped__, types.FunctionType):
            return fuse, (self.original,)
        return name

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> FusedFunction:
        # Like a plain function it is shared, unless its object is being copied too.
        owner = getattr(self.__wrapped__, "__self__", self.__wrapped__)
        return FusedFunction(copy.deepcopy(self.__wrapped__, memo)) if id(owner) in memo else self


def _bound_arguments(function: object) -> object:
    """What a callable is given without being passed it."""
    if isinstance(function, functools.partial):
        return _bound_arguments(function.func), function.args, *function.keywords.values()
    if isinstance(function, FusedFunction):
        return _bound_arguments(function.__wrapped__)
    if isinstance(function, types.FunctionType):
        return function.__defaults__, *(function.__kwdefaults__ or {}).values()
    return function


def _first_array(values: tuple[Any, ...]) -> Array | None:
    return next((value for value in values if isinstance(value, Array)), None)


def _run_updating(trace: Trace, given: tuple[Any, ...], arrays: list[Array]) -> Any:
    """An update of an ndarray is made on its upload, and so must be copied back."""
    originals: list[Any] = [
        value for value in given if isinstance(value, (Array, np.ndarray, list))
    ]
    on_host = [(originals[i], arrays[i]) for i in trace.updated if originals[i] is not arrays[i]]
    for host, array in on_host:
        if isinstance(host, list) or not host.flags.writeable or array.device._is_capturing():
            raise TypeError(
                "a fused function cannot update a list or a read-only ndarray, nor any host data "
                "inside a capture: pass an Array"
            )
        hosts = [other for other in originals if isinstance(other, np.ndarray)]
        if sum(np.shares_memory(host, other) for other in hosts) > 1:
            raise TypeError(
                "a fused function cannot update an ndarray that shares memory with another "
                "argument, because each is uploaded by itself: pass Arrays"
            )
    results = trace.run(arrays)
    for host, array in on_host:
        host[...] = array.numpy()
    return results


def _check_argument(value: object) -> None:
    if isinstance(value, tuple):
        for item in value:
            _check_argument(item)
    elif not (isinstance(value, _CONSTANTS) or callable(value)):
        raise TypeError(
            "a fused function takes arrays, and numbers, strings, dtypes, functions, None or "
            f"tuples of those, got {type(value).__name__}"
        )


def _state(value: object, depth: int) -> Any:
    """A key that changes whenever `value` does, or None if there is no telling.

    It tells 1 from 1.0 and True, and 0.0 from -0.0.
    """
    if isinstance(value, _CONSTANTS):
        return type(value), value, repr(value)
    if isinstance(value, tuple):
        states = [_state(item, depth) for item in value]
        return None if None in states else (type(value), *states)
    if isinstance(value, (*_FIXED_CALLABLES, *_IMMUTABLE)) or type(value) is object:
        return (value,)
    if isinstance(value, slice):
        return _state((slice, value.start, value.stop, value.step), depth)
    if isinstance(value, frozenset):
        return _state((frozenset, *value), depth)
    if isinstance(value, type):
        return (value,) if value.__flags__ & _IMMUTABLE_TYPE else None
    if isinstance(value, types.BuiltinFunctionType):
        return _state(value.__self__, depth) and (value,)
    if isinstance(value, FusedFunction):
        return _state(value.__wrapped__, depth)
    if not isinstance(value, types.FunctionType) or not depth:
        return None
    try:
        cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
    except ValueError:  # a variable that is not set yet
        return None
    named = (*(value.__kwdefaults__ or {}).items(), *vars(value).items())
    state = _state((cells, value.__defaults__, named), depth - 1)
    return state and (value, state)


publish("kompute_c", fuse)
