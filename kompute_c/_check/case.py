"""What a row of the table is, and how its result is judged."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import Array
from .._manager import Manager
from .._planners.widths import lacks, narrow

Host: TypeAlias = NDArray[Any]
Input: TypeAlias = Callable[[np.random.Generator], Host]

_SINGLE_ERROR = 1e-5


class Case(NamedTuple):
    """`call` gets the inputs as Arrays, and returns an array or a tuple of them.

    `expected` gets them as ndarrays. By default it is `call` too, since numpy's functions pass
    Arrays on to the library. With neither tolerance, the results must be equal.
    """

    name: str
    call: Callable[..., Any]
    inputs: tuple[Input, ...]
    expected: Callable[..., Any] | None = None
    ulps: float = 0  # epsilons of each element
    error: float = 0  # a share of the largest finite element


def find_fault(manager: Manager, case: Case) -> str | None:
    """Runs the case, and says what is wrong with its results."""
    rng = np.random.default_rng(0)
    inputs = [make(rng) for make in case.inputs]
    wide = [values.dtype for values in inputs if lacks(manager, values.dtype)]
    if case.error and wide and wide[0].kind in "fc":
        # The same kernels, in the precision that the device has.
        case = case._replace(error=max(case.error, _SINGLE_ERROR))
    inputs = [values.astype(narrow(manager, values.dtype)) for values in inputs]
    results = _as_tuple(case.call(*[manager.array(values) for values in inputs]))
    with np.errstate(all="ignore"):
        references = _as_tuple((case.expected or case.call)(*inputs))
        for number, (result, reference) in enumerate(zip(results, references, strict=True)):
            actual = result.numpy() if isinstance(result, Array) else np.asarray(result)
            expected = np.asarray(reference)
            if actual.dtype == narrow(manager, expected.dtype):
                expected = expected.astype(actual.dtype)
            if fault := _compare(case, actual, expected):
                return f"result {number}: {fault}" if len(results) > 1 else fault
    return None


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple) else (results,)


def _compare(case: Case, actual: Host, expected: Host) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"expected {expected.dtype} {expected.shape}, got {actual.dtype} {actual.shape}"
    is_right = actual == expected
    if expected.dtype.kind in "fc":
        size = np.where(np.isfinite(expected), abs(expected), 0).astype(np.float64)
        allowed = case.ulps * np.finfo(expected.dtype).eps * size + case.error * size.max(initial=0)
        is_right |= (abs(actual - expected) <= allowed) | (np.isnan(actual) & np.isnan(expected))
    if is_right.all():
        return None
    first = tuple(np.argwhere(~is_right)[0].tolist())
    return (
        f"{np.count_nonzero(~is_right)} of {expected.size} elements differ; "
        f"at {list(first)} expected {expected[first]!s}, got {actual[first]!s}"
    )
