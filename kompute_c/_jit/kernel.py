"""`jit` and JitKernel. Calls are the extension's, which comes here for each new kind of call."""

from __future__ import annotations

import inspect
import math
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any, NoReturn, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._codegen.access import VECTOR_BYTES
from .._codegen.dtypes import TYPES
from .._errors import ArgumentTypeError, ArgumentValueError, CompileError
from .._manager import Manager
from .._planners.device import traits
from .._planners.kernels import build, source_text
from .._planners.widths import warn_of_narrowing
from .._publish import publish
from . import pickling
from .module import Options, Target
from .program import Kind, Program, Signature, write_program
from .source import Source, explain, report
from .terms import Mistake, constant
from .texts import remember_callees

_FILE = "jit/kernel.comp"
_ANY_DEVICE = Target(
    frozenset(
        [feature for row in TYPES.values() for feature in row.features]
        + ["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"]
    ),
    group_size=1,
    max_invocations=sys.maxsize,
    shared_bytes=sys.maxsize,
)


def _target(manager: Manager) -> Target:
    device, features = traits(manager), frozenset(manager._properties["features"])
    return Target(features, device.group_size, device.max_invocations, device.shared_bytes)


class JitKernel(_core.JitBase):
    """A Python function that runs on the device, once for each point of a grid. `jit` makes it.

    It takes Arrays, Tensors, Images, numbers and None, and `over=`: an int, a shape or an Array,
    by default the first array's shape. It is compiled for their dtypes and ranks, and a call
    returns at once.
    """

    __name__: str
    __qualname__: str
    __signature__: inspect.Signature
    _source: Source
    _options: Options
    _programs: dict[tuple[Signature, Target], Program]

    def __new__(cls, source: Source, parameters: inspect.Signature, options: Options) -> Self:
        listed = parameters.parameters.values()
        self = super().__new__(
            cls,
            tuple(parameters.parameters),
            sum(one.kind != one.KEYWORD_ONLY for one in listed),
            {one.name: one.default for one in listed if one.default is not one.empty},
            options.group,
        )
        self._source, self._options, self._programs = source, options, {}
        self.__name__ = self.__qualname__ = source.name
        over = inspect.Parameter("over", inspect.Parameter.KEYWORD_ONLY, default=None)
        self.__signature__ = parameters.replace(parameters=[*listed, over])
        return self

    def glsl(self, /, *args: Any, **kwargs: Any) -> str:
        """The whole shader that a call with these arguments runs."""
        manager, *signature = self._describe(*args, **kwargs)
        return source_text(
            manager, _FILE, *self._parts(self._program(_target(manager), *signature))
        )

    def _program(self, target: Target, kinds: Sequence[Any], rank: int, wide: bool) -> Program:
        # Kept here too, so that globals are not read again when a Manager's cache drops a kernel.
        key = Signature(tuple([Kind(*kind) for kind in kinds]), rank, wide), target
        if key not in self._programs:
            try:
                self._programs[key] = write_program(self._source, self._options, *key)
            except Mistake as mistake:
                raise explain(mistake) from None
        return self._programs[key]

    def _written(
        self, arrays: Mapping[str, Any], numbers: Mapping[str, Any], rank: int
    ) -> set[str]:
        """The parameters that it writes, found with no device from the arrays' dtype and ndim."""

        def kind(name: str, default: Any) -> Kind:
            if name in arrays:
                dtype = arrays[name].dtype
                return Kind(
                    "array", dtype, arrays[name].ndim, math.gcd(dtype.itemsize, VECTOR_BYTES)
                )
            value = numbers.get(name, default)
            if value is None:
                return Kind("none")
            if not isinstance(value, np.generic | int | float | complex):
                raise ArgumentTypeError(f"argument {name!r} cannot be a {type(value).__name__}")
            return Kind("number", getattr(value, "dtype", type(constant(value).value)))

        parameters = _without_over(self).parameters
        kinds = [kind(name, one.default) for name, one in parameters.items()]
        written = self._program(_ANY_DEVICE, kinds, rank, False).written
        return {name for position, name in enumerate(parameters) if position in written}

    def _parts(self, program: Program) -> tuple[Any, ...]:
        return program.block, program.defines, [program.code]

    def _specialize(self, manager: Manager, *signature: Any) -> tuple[Any, ...]:
        """What csrc/python/array/jit_call.c keeps for calls of one kind."""
        program, source = self._program(_target(manager), *signature), self._source
        warn_of_narrowing(manager, program.read_floats)
        try:
            pipeline = build(manager, _FILE, source.name, *self._parts(program))
        except CompileError as error:
            cause = f"{source.name} cannot be built on this device: {str(error).splitlines()[0]}"
            raise explain(source.place(Mistake(cause), source.tree.lineno)) from error
        return (
            pipeline,
            program.slots,
            program.block.values.itemsize,
            program.threads,
            program.checks,
        )

    def _refuse_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> NoReturn:
        try:
            self.__signature__.bind(*args, **(kwargs or {}))
            cause = "its arguments do not fit"
        except TypeError as error:
            cause = str(error)
        raise ArgumentTypeError(f"{cause}; the kernel is {self.__name__}{self.__signature__}")

    def _refuse_index(self, checks: Sequence[Any], words: NDArray[Any]) -> NoReturn:
        number, index, size = words.view("i8").tolist()
        message, label, is_unsigned, places = checks[number - 1]
        text = message.format(index % 2**64 if is_unsigned else index, size)
        raise IndexError(report(f"{text}, in {label}", places))

    def __repr__(self) -> str:
        names = ", ".join(list(self.__signature__.parameters)[:-1])
        group = f", group={self._options.group}" if self._options.group else ""
        return f"<JitKernel {self.__name__}({names}){group}>"

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            functions = pickling.to_data(self._source)
        except Mistake as mistake:
            raise explain(mistake) from None
        return JitKernel.from_pickle, (pickling.VERSION, functions, self._options._asdict())

    @classmethod
    def from_pickle(
        cls, version: int, functions: Sequence[Mapping[str, Any]], options: Mapping[str, Any]
    ) -> JitKernel:
        """How a pickled one is loaded. That needs neither a device nor the function's file."""
        source = pickling.from_data(version, functions)
        return cls(source, source.signature, Options(**options))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _group_shape(group: Any) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, group if isinstance(group, tuple | list) else [group]))
    except TypeError:
        raise ArgumentTypeError(f"group must be an int or a tuple of ints, not {group!r}") from None
    if min(sizes, default=0) < 1:
        raise ArgumentValueError(f"group must have sizes of at least 1, not {group!r}")
    return sizes


@overload
def jit(
    function: Callable[..., Any],
    /,
    *,
    group: SupportsIndex | Sequence[SupportsIndex] | None = None,
    check: bool = False,
    fastmath: bool = False,
) -> JitKernel: ...
@overload
def jit(
    *,
    group: SupportsIndex | Sequence[SupportsIndex] | None = None,
    check: bool = False,
    fastmath: bool = False,
) -> Callable[[Callable[..., Any]], JitKernel]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    group: SupportsIndex | Sequence[SupportsIndex] | None = None,
    check: bool = False,
    fastmath: bool = False,
) -> JitKernel | Callable[[Callable[..., Any]], JitKernel]:
    """Makes a kernel of a Python function, which may call what `kompute_c.lang` has.

    With `group`, an int or a shape, the grid is rounded up to whole groups, which can share memory.
    With `check`, a call waits, and raises IndexError if an index was out of range. `fastmath` gives
    up numpy's exact floating-point results for speed.
    """
    options = Options(() if group is None else _group_shape(group), bool(check), bool(fastmath))

    def decorate(function: Any) -> JitKernel:
        if isinstance(function, JitKernel):
            kernel = JitKernel(function._source, _without_over(function), options)
        elif isinstance(function, FunctionType):
            source = Source.of(function)
            remember_callees(function)
            parameters = inspect.signature(function, follow_wrapped=False)
            _check_parameters(source, parameters)
            kernel = JitKernel(source, parameters, options)
        else:
            raise ArgumentTypeError(f"jit takes a Python function, not {type(function).__name__}")
        for name in ("__doc__", "__module__", "__qualname__"):
            setattr(kernel, name, getattr(function, name))
        return kernel

    return decorate if function is None else decorate(function)


def _without_over(kernel: JitKernel) -> inspect.Signature:
    signature = kernel.__signature__
    return signature.replace(parameters=list(signature.parameters.values())[:-1])


def _check_parameters(source: Source, parameters: inspect.Signature) -> None:
    listed = parameters.parameters
    try:
        if "over" in listed:
            mistake = Mistake("a parameter cannot be named 'over', which gives a call's grid")
            raise source.place(mistake, source.tree.lineno)
        if any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in listed.values()):
            mistake = Mistake("*args and **kwargs are not supported in a kernel")
            raise source.place(mistake, source.tree.lineno)
    except Mistake as mistake:
        raise explain(mistake) from None


publish("kompute_c", JitKernel, jit)
