"""Makes the extension's Ufuncs and Reductions out of the rows of the library's tables."""

from __future__ import annotations

from collections.abc import Sequence
from inspect import Parameter, Signature
from typing import Any, TypeVar

from .._codegen.monoids import DTypeRule, Fused, Reducer, State, operation_dtype
from .._codegen.operations import Operation, Rule
from .._core import Reduction, Ufunc

_Callable = TypeVar("_Callable")

_DEFAULTS = {"keepdims": False, "subok": True, "where": True, "ddof": 0, "casting": "same_kind"}
_REDUCE_PARAMETERS = "array axis dtype out keepdims initial where"


def _describe(function: _Callable, name: str, doc: str, parameters: Sequence[str]) -> _Callable:
    """`parameters` may hold "/" and "*", as a def does. Those of the operands come first."""
    listed: list[Parameter] = []
    kind: Any = Parameter.POSITIONAL_ONLY if "/" in parameters else Parameter.POSITIONAL_OR_KEYWORD
    for one in parameters:
        if one in "/*":
            kind = Parameter.KEYWORD_ONLY if one == "*" else Parameter.POSITIONAL_OR_KEYWORD
        elif kind == Parameter.POSITIONAL_ONLY or not listed:
            listed.append(Parameter(one, kind))
        else:
            listed.append(Parameter(one, kind, default=_DEFAULTS.get(one)))
    described = {"__name__": name, "__qualname__": name, "__module__": __package__, "__doc__": doc}
    for attribute, value in (described | {"__signature__": Signature(listed)}).items():
        setattr(function, attribute, value)
    return function


def new_reduction(rule: Reducer | Fused, parameters: str, inputs: int = 0) -> Reduction:
    """With `inputs`, its first argument is a tuple of so many operands."""
    reducer = rule.reducer if isinstance(rule, Fused) else rule
    return Reduction(
        rule,
        reducer.name,
        tuple(parameters.replace("*", "").split()),
        len(parameters.partition("*")[0].split()),
        reducer.state == State.POSITION,
        reducer.needs_elements,
        reducer.warning,
        inputs,
    )


def reduction(reducer: Reducer, parameters: str, doc: str) -> Reduction:
    return _describe(new_reduction(reducer, parameters), reducer.name, doc, parameters.split())


def ufunc(
    operation: Operation,
    reduces_in: DTypeRule = operation_dtype,
    shortcuts: dict[float, Operation] | None = None,
) -> Ufunc:
    """`shortcuts` are taken when the last input is one of those Python numbers."""
    name, count, reducing = operation.name, operation.arity, None
    if operation.identity is not None:
        reducing = new_reduction(Reducer(name, operation, reduces_in), _REDUCE_PARAMETERS)
    others = {value: Ufunc(rule, count, 1) for value, rule in (shortcuts or {}).items()}
    return _describe(
        Ufunc(operation, count, 1, reducing, others or None),
        name,
        f"numpy.{name} on the device, with its broadcasting and type promotion.",
        f"{'x' if count == 1 else 'x1 x2'} / out * where dtype casting order subok".split(),
    )


def other_ufunc(rule: Rule, parameters: str, outputs: int, doc: str) -> Ufunc:
    names = parameters.split()
    return _describe(Ufunc(rule, names.index("/"), outputs), rule.name, doc, names)
