"""Who computes when an Array meets another library's type, by numpy's rules.

A type that overrides numpy is asked first. If it declines, and is something that numpy can convert,
it is uploaded. The extension handles Arrays, ndarrays, numbers and lists without coming here.
"""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .. import numpy as library
from .._core import Array, Symbolic
from .._host import host_operand
from . import _special

_MODELS = {
    library: np,
    library.fft: np.fft,
    library.linalg: np.linalg,
    library.lib.stride_tricks: np.lib.stride_tricks,
}
IMPLEMENTATIONS: dict[object, Any] = {
    theirs: ours
    for module, model in _MODELS.items()
    for name in module.__all__
    # getattr would load `random`.
    if callable(ours := vars(module).get(name)) and not isinstance(ours, type)
    if (theirs := getattr(model, name, None)) is not None
}

# The method that Python tries on the right operand, for each operator's ufunc.
_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "floor_divide": "__rfloordiv__",
    "remainder": "__rmod__",
    "divmod": "__rdivmod__",
    "power": "__rpow__",
    "matmul": "__rmatmul__",
    "left_shift": "__rlshift__",
    "right_shift": "__rrshift__",
    "bitwise_and": "__rand__",
    "bitwise_or": "__ror__",
    "bitwise_xor": "__rxor__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "equal": "__eq__",
    "not_equal": "__ne__",
    "greater": "__lt__",
    "greater_equal": "__le__",
}


def operate(name: str, left: Any, right: Any) -> Any:
    """An operator between an Array and something that the extension does not know."""
    array, other = (left, right) if isinstance(left, Array) else (right, left)
    compares = name in ("equal", "not_equal")
    if compares and (other is None or isinstance(other, (str, bytes))):
        return _equal_nowhere(name, array)
    handler = getattr(type(other), "__array_ufunc__", False)
    if handler is None:
        return NotImplemented
    if handler:
        return handle_ufunc(getattr(np, name), "__call__", (left, right), None)
    if array is left and getattr(other, "__array_priority__", 0) > 0:
        reflected = getattr(other, _REFLECTED[name], None)
        if reflected and (result := reflected(array)) is not NotImplemented:
            return result
    if not isinstance(other, (int, float, complex)):
        host = host_operand(other)
        if host.dtype.kind not in "biufc":
            return _compare_object(name, array, other) if compares else NotImplemented
        other = host
    return getattr(library, name)(*((array, other) if array is left else (other, array)))


def _equal_nowhere(name: str, array: Array) -> Array:
    return array.device.full(array.shape, name == "not_equal")


def _compare_object(name: str, array: Array, other: object) -> Any:
    """Left to Python, `==` would compare identities and give one bool."""
    if (result := getattr(type(other), _REFLECTED[name])(other, array)) is not NotImplemented:
        return result
    # These might equal some elements.
    if isinstance(other, numbers.Number) or host_operand(other).ndim:
        raise TypeError(f"cannot compare an Array with {type(other).__name__} of no numeric dtype")
    return _equal_nowhere(name, array)


def handle_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any] | None
) -> Any:
    kwargs = kwargs or {}
    if not _has_array_out(kwargs):
        operands = (*inputs, *kwargs.get("out", ()), kwargs.get("where"))
        for handler in _overrides("__array_ufunc__", operands):
            if (result := handler(ufunc, method, *inputs, **kwargs)) is not NotImplemented:
                return result
    ours = implementation(ufunc)
    if not hasattr(ours, method):
        raise TypeError(f"{ufunc.__name__}.{method} is not implemented for kompute_c Arrays")
    return getattr(ours, method)(*inputs, **kwargs)


def handle_function(
    function: Callable[..., Any], types: Iterable[type], args: Any, kwargs: dict[str, Any]
) -> Any:
    if not _has_array_out(kwargs):
        operands = [
            operand
            for argument in (*args, *kwargs.values())
            for operand in (argument if isinstance(argument, (list, tuple)) else (argument,))
        ]
        for handler in _overrides("__array_function__", operands):
            if (result := handler(function, types, args, kwargs)) is not NotImplemented:
                return result
    return implementation(function)(*args, **kwargs)


def implementation(function: Any) -> Any:
    # Whoever calls a ufunc of scipy's has imported it.
    name, scipy_ufuncs = function.__name__, sys.modules.get("scipy.special._ufuncs")
    if name in _special.__all__ and function is getattr(scipy_ufuncs, name, None):
        return getattr(_special, name)
    if function not in IMPLEMENTATIONS:
        raise TypeError(
            f"numpy's {function.__name__} is not implemented for kompute_c Arrays; call .numpy() "
            "to compute it on the host"
        )
    return IMPLEMENTATIONS[function]


def _has_array_out(kwargs: dict[str, Any]) -> bool:
    out = kwargs.get("out")
    return any(isinstance(one, Array) for one in (out if isinstance(out, tuple) else (out,)))


def _overrides(protocol: str, operands: Iterable[Any]) -> Iterator[Callable[..., Any]]:
    """The handler of each other type among `operands` that has one of its own."""
    for kind, operand in {type(operand): operand for operand in operands}.items():
        handler = getattr(kind, protocol, None)
        if handler in (None, getattr(np.ndarray, protocol)) or issubclass(kind, (Array, Symbolic)):
            continue
        packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
        # pandas would read the Array back. Its objects are host data, as ndarrays are.
        if "pandas" in packages:
            continue
        # Dask gives way to types that it does not know.
        dask_array = sys.modules.get("dask.array") if "dask" in packages else None
        if dask_array and not dask_array.chunk_types.is_valid_chunk_type(Array):
            dask_array.register_chunk_type(Array)
        yield getattr(operand, protocol)
