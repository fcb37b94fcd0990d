"""An Array's operators, methods and numpy protocols, which all lead to the kernel library."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._lazy import LazyModule

if TYPE_CHECKING:
    from collections.abc import Callable

    from ._array import Array

_library = LazyModule(".numpy")


def _method(name: str) -> Callable[..., Array]:
    def method(self: Array, *args: Any, **kwargs: Any) -> Array:
        return getattr(_library, name)(self, *args, **kwargs)  # type: ignore[no-any-return]

    method.__name__ = name
    method.__doc__ = f"As `kompute_c.numpy.{name}`."
    return method


def _unary(name: str) -> Callable[[Any], Array]:
    return lambda self: getattr(_library, name)(self)


def _binary(name: str) -> Callable[[Any, Any], Array]:
    return lambda self, other: getattr(_library, name)(self, other)


def _equality(name: str, with_non_number: bool) -> Callable[[Any, Any], Any]:
    return lambda self, other: (
        self.device.full(self.shape, with_non_number)
        if other is None or isinstance(other, str)
        else getattr(_library, name)(self, other)
    )


def _reflected(name: str) -> Callable[[Any, Any], Array]:
    return lambda self, other: getattr(_library, name)(other, self)


def _in_place(name: str) -> Callable[[Any, Any], Array]:
    return lambda self, other: getattr(_library, name)(self, other, out=self)


def _implementation(function: Callable[..., Any]) -> Callable[..., Any]:
    # np.linalg.cross is not np.cross: only numpy's top level is looked up.
    name = function.__name__
    if getattr(np, name, None) is not function or name not in _library.__all__:
        raise TypeError(
            f"numpy's {name} is not implemented for kompute_c Arrays; call .numpy() to compute "
            "it on the host"
        )
    return getattr(_library, name)  # type: ignore[no-any-return]


class Operators:
    """The part of Array that computes."""

    __slots__ = ()

    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("absolute")
    __invert__ = _unary("invert")

    __eq__ = _equality("equal", False)
    __ne__ = _equality("not_equal", True)
    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")
    __hash__ = None  # type: ignore[assignment]

    __add__ = _binary("add")
    __radd__ = _reflected("add")
    __iadd__ = _in_place("add")
    __sub__ = _binary("subtract")
    __rsub__ = _reflected("subtract")
    __isub__ = _in_place("subtract")
    __mul__ = _binary("multiply")
    __rmul__ = _reflected("multiply")
    __imul__ = _in_place("multiply")
    __truediv__ = _binary("divide")
    __rtruediv__ = _reflected("divide")
    __itruediv__ = _in_place("divide")
    __floordiv__ = _binary("floor_divide")
    __rfloordiv__ = _reflected("floor_divide")
    __ifloordiv__ = _in_place("floor_divide")
    __mod__ = _binary("remainder")
    __rmod__ = _reflected("remainder")
    __imod__ = _in_place("remainder")
    __pow__ = _binary("power")
    __rpow__ = _reflected("power")
    __ipow__ = _in_place("power")
    __matmul__ = _binary("matmul")
    __rmatmul__ = _reflected("matmul")
    __imatmul__ = _in_place("matmul")
    __lshift__ = _binary("left_shift")
    __rlshift__ = _reflected("left_shift")
    __ilshift__ = _in_place("left_shift")
    __rshift__ = _binary("right_shift")
    __rrshift__ = _reflected("right_shift")
    __irshift__ = _in_place("right_shift")
    __xor__ = _binary("bitwise_xor")
    __rxor__ = _reflected("bitwise_xor")
    __ixor__ = _in_place("bitwise_xor")
    __and__ = _binary("bitwise_and")
    __rand__ = _reflected("bitwise_and")
    __iand__ = _in_place("bitwise_and")
    __or__ = _binary("bitwise_or")
    __ror__ = _reflected("bitwise_or")
    __ior__ = _in_place("bitwise_or")
    __divmod__ = _binary("divmod")
    __rdivmod__ = _reflected("divmod")

    real = property(_unary("real"))
    imag = property(_unary("imag"))

    sum = _method("sum")
    prod = _method("prod")
    min = _method("min")
    max = _method("max")
    mean = _method("mean")
    var = _method("var")
    std = _method("std")
    argmin = _method("argmin")
    argmax = _method("argmax")
    any = _method("any")
    all = _method("all")
    cumsum = _method("cumsum")
    argsort = _method("argsort")
    astype = _method("astype")
    copy = _method("copy")
    ravel = _method("ravel")
    squeeze = _method("squeeze")
    swapaxes = _method("swapaxes")
    take = _method("take")
    clip = _method("clip")
    round = _method("round")
    dot = _method("dot")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method != "__call__":
            raise TypeError(f"{ufunc.__name__}.{method} is not implemented for kompute_c Arrays")
        if len(kwargs.get("out", ())) == 1:
            (kwargs["out"],) = kwargs["out"]
        return _implementation(ufunc)(*inputs, **kwargs)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        return _implementation(function)(*args, **kwargs)
