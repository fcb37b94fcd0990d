"""sum, prod, min, max, mean, var, std, argmin, argmax, any and all: numpy's rules for each."""

from __future__ import annotations

import builtins
import math
import operator
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from .._array import Array
from ._arguments import check_writable, manager_of, normalize_axes
from ._copying import copy, copyto
from ._kernels import glsl_type, remember
from ._reduction_kernels import MAX_ARRAYS, Expression, Recipe, Step, build_steps, run_steps

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]

_Axes: TypeAlias = int | tuple[int, ...] | None

_BOOL = np.dtype(np.bool_)
_INT64 = np.dtype(np.int64)
_FLOAT64 = np.dtype(np.float64)
# What no elements reduce to. The reductions that are not here raise.
_EMPTY_RESULTS = {
    "sum": 0,
    "prod": 1,
    "any": False,
    "all": True,
    "mean": math.nan,
    "var": math.nan,
    "std": math.nan,
}


def sum(
    a: Array | ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The sum over `axis`: the same on every run, and as accurate as pairwise summation."""
    return _reduce("sum", a, axis=axis, dtype=dtype, out=out, keepdims=keepdims)


def prod(
    a: Array | ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The product over `axis`."""
    return _reduce("prod", a, axis=axis, dtype=dtype, out=out, keepdims=keepdims)


def min(
    a: Array | ArrayLike, axis: _Axes = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """The least element over `axis`, or NaN if there is one."""
    return _reduce("min", a, axis=axis, out=out, keepdims=keepdims)


def max(
    a: Array | ArrayLike, axis: _Axes = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """The greatest element over `axis`, or NaN if there is one."""
    return _reduce("max", a, axis=axis, out=out, keepdims=keepdims)


def mean(
    a: Array | ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The mean over `axis`; float64 for integers."""
    return _reduce("mean", a, axis=axis, dtype=dtype, out=out, keepdims=keepdims)


def var(
    a: Array | ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The variance over `axis`, with the count less `ddof` (or `correction`) as divisor."""
    ddof = _either(ddof, correction)
    return _reduce("var", a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, ddof=ddof)


def std(
    a: Array | ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The square root of `var`."""
    ddof = _either(ddof, correction)
    return _reduce("std", a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, ddof=ddof)


def argmin(
    a: Array | ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The index of the first NaN, or else of the first least element; flat without `axis`."""
    return _reduce("argmin", a, axis=axis, out=out, keepdims=keepdims)


def argmax(
    a: Array | ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The index of the first NaN, or else of the first greatest element; flat without `axis`."""
    return _reduce("argmax", a, axis=axis, out=out, keepdims=keepdims)


def any(
    a: Array | ArrayLike, axis: _Axes = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """Whether some element over `axis` is not zero."""
    return _reduce("any", a, axis=axis, out=out, keepdims=keepdims)


def all(
    a: Array | ArrayLike, axis: _Axes = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """Whether no element over `axis` is zero."""
    return _reduce("all", a, axis=axis, out=out, keepdims=keepdims)


amin = min
amax = max


class _Plan(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    # Empty if there is nothing to read.
    steps: list[Step]
    warning: str | None


def reduce_expression(
    name: str,
    expression: Expression,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    ddof: float = 0,
) -> Array:
    """The reduction called `name` of the values of `expression`, which are never stored."""
    manager = expression.arrays[0].device
    if out is not None:
        manager_of(check_writable(out, "out"), device=manager)
    # Plain ints, because 1.0 would find the plan for 1.
    if isinstance(axis, tuple):
        axis = tuple(map(operator.index, axis))
    elif axis is not None:
        axis = operator.index(axis)
    wanted = None if dtype is None else np.dtype(dtype)
    out_dtype = None if out is None else out.dtype
    key = (
        (name, axis, wanted, out_dtype, bool(keepdims), ddof, expression.code, expression.dtype),
        *[a._layout for a in expression.arrays],
        *map(type, expression.scalars),
    )
    plan: _Plan | None = manager._library.get(key)
    if plan is None:
        if not builtins.all(map(_is_aligned, expression.arrays)):
            arrays = tuple(a if _is_aligned(a) else copy(a) for a in expression.arrays)
            aligned = expression._replace(arrays=arrays)
            return reduce_expression(name, aligned, axis, dtype, out, keepdims, ddof)
        plan = _plan(name, expression, axis, wanted, out_dtype, keepdims, ddof)
        remember(manager, key, plan)

    if out is not None and out.shape != plan.shape:
        raise ValueError(f"{name} expected out of shape {plan.shape}, got {out.shape}")
    if plan.warning:
        warnings.warn(plan.warning, RuntimeWarning, stacklevel=4)
    if plan.steps:
        result = manager.empty(plan.shape, plan.dtype)
        run_steps(plan.steps, expression, result)
    else:
        with np.errstate(invalid="ignore"):
            value = np.array(_EMPTY_RESULTS.get(name, 0)).astype(plan.dtype)
        result = manager.full(plan.shape, value, plan.dtype)
    if out is None:
        return result
    copyto(out, result, casting="unsafe")
    return out


def _reduce(name: str, a: Array | ArrayLike, **options: Any) -> Array:
    if not isinstance(a, Array):
        # Inside @fuse, `a` stands for values that are not computed yet.
        close_with: Callable[[str, dict[str, Any]], Array] | None = getattr(a, "_close_with", None)
        if close_with is not None:
            return close_with(name, options)
        a = manager_of(options["out"]).array(a)
    return reduce_expression(name, Expression("", a.dtype, (a,)), **options)


def _either(ddof: float, correction: float | None) -> float:
    if correction is not None and ddof != 0:
        raise ValueError(f"expected ddof or correction, got both ({ddof} and {correction})")
    return float(ddof if correction is None else correction)


def _is_aligned(a: Array) -> bool:
    return not builtins.any(distance % a.dtype.alignment for distance in (a._offset, *a.strides))


def _plan(
    name: str,
    expression: Expression,
    axis: _Axes,
    dtype: np.dtype[Any] | None,
    out_dtype: np.dtype[Any] | None,
    keepdims: bool,
    ddof: float,
) -> _Plan:
    if len(expression.arrays) > MAX_ARRAYS:
        raise ValueError(f"{name} reads at most {MAX_ARRAYS} arrays, got {len(expression.arrays)}")
    if name.startswith("arg") and isinstance(axis, tuple):
        raise TypeError(f"{name} expected one axis or None, got {axis}")
    shape = expression.arrays[0].shape
    if len(expression.arrays) > 1:
        shape = np.broadcast_shapes(*(a.shape for a in expression.arrays))
    if not shape and axis in (0, -1) and name not in ("mean", "var", "std"):
        axis = None  # numpy lets these name an axis of a 0-d array.
    axes = normalize_axes(axis, len(shape))
    count = math.prod(shape[i] for i in axes)
    if count == 0 and name not in _EMPTY_RESULTS:
        raise ValueError(f"{name} of an empty sequence: axes {axes} of shape {shape}")

    manager = expression.arrays[0].device
    glsl_type(manager, expression.dtype)
    recipe = _recipe(name, expression.dtype, dtype, out_dtype, builtins.max(count - ddof, 0))
    glsl_type(manager, recipe.result)
    warning = None
    if recipe.divisor == 0:
        warning = "Mean of empty slice" if name == "mean" else "Degrees of freedom <= 0 for slice"
    result_shape = tuple(
        1 if i in axes else size for i, size in enumerate(shape) if keepdims or i not in axes
    )
    steps = [] if 0 in shape else build_steps(recipe, expression, shape, axes)
    return _Plan(result_shape, recipe.result, steps, warning)


def _recipe(
    name: str,
    source: np.dtype[Any],
    dtype: np.dtype[Any] | None,
    out_dtype: np.dtype[Any] | None,
    divisor: float,
) -> Recipe:
    if name in ("any", "all"):
        return Recipe("EXTREME", _BOOL, _BOOL, largest=name == "any")
    if name in ("min", "max"):
        return Recipe("EXTREME", source, source, largest=name == "max")
    if name in ("argmin", "argmax"):
        if out_dtype is not None and out_dtype.kind not in "iu":
            raise TypeError(f"{name} expected out of an integer dtype, got {out_dtype}")
        return Recipe("POSITION", source, _INT64, largest=name == "argmax")

    if dtype is None:
        if source.kind != "f" and name not in ("sum", "prod"):
            dtype = _FLOAT64
        elif out_dtype is not None:
            dtype = np.promote_types(source, out_dtype)
        else:
            dtype = {"b": _INT64, "i": _INT64, "u": np.dtype(np.uint64)}.get(source.kind, source)
    if name in ("sum", "prod"):
        if dtype.kind == "b":
            return Recipe("EXTREME", dtype, dtype, largest=name == "sum")
        return Recipe("SUM" if name == "sum" else "PRODUCT", dtype, dtype)
    if name == "mean" and dtype.kind != "b":
        return Recipe("SUM", dtype, dtype, divisor=divisor)
    if dtype.kind != "f":
        raise TypeError(f"{name} expected a floating dtype, got {dtype}")
    return Recipe("MOMENTS", dtype, dtype, divisor=divisor, root=name == "std")
