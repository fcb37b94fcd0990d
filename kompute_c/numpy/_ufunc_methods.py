"""A ufunc's `accumulate` and `outer`, and its `reduce` where it has no monoid."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from .._core import Array, Ufunc, deliver
from ._arguments import Ints, Operand, Out, as_arrays, normalize_axes, one_out
from ._copying import astype, copyto
from ._functions import hypot
from ._functions import where as choose
from ._scan import scan
from ._views import broadcast_to, expand_dims, section, unstack

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def refuse_count(ufunc: Ufunc, count: int) -> NoReturn:
    if ufunc is choose and count == 1:
        raise TypeError(
            "where(condition) with no x and y is not implemented for kompute_c Arrays; "
            "call np.nonzero(condition.numpy()) to find the indices on the host"
        )
    raise TypeError(f"{ufunc._rule.name} takes {ufunc.nin} inputs, got {count}")


def _check_binary(ufunc: Ufunc, method: str) -> None:
    if (ufunc.nin, ufunc.nout) != (2, 1):
        raise ValueError(f"{method} needs a function of two inputs and one output, got {ufunc!r}")


def _fold_dtype(
    ufunc: Ufunc, array: Array, dtype: DTypeLike | None, out: Array | None
) -> np.dtype[Any]:
    """The dtype that a step gives, which the next must be able to take."""
    if dtype is None and isinstance(out, Array):
        array = array.device.empty(0, np.promote_types(array.dtype, out.dtype))
    nothing = array.device.empty(0, array.dtype if dtype is None else dtype)
    result = ufunc(nothing, nothing, dtype=dtype).dtype
    if result.kind == "b" and nothing.dtype.kind != "b":
        raise TypeError(f"{ufunc!r} gives bool, so it cannot fold values of dtype {nothing.dtype}")
    return result


def reduce(
    ufunc: Ufunc,
    array: Operand,
    axis: Ints | None = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Array:
    """The order matters, so it takes one dispatch for each position along the axis."""
    _check_binary(ufunc, "reduce")
    (values,) = as_arrays(array, beside=(out := one_out(out)))
    axes = normalize_axes(axis if values.ndim or axis not in (0, -1) else None, values.ndim)
    if len(axes) > 1:
        raise ValueError(f"{ufunc!r} depends on the order, so it reduces one axis, got {len(axes)}")
    if initial is None and where is not True:
        raise ValueError(f"{ufunc!r} has no identity, so with where it needs initial")
    wanted = _fold_dtype(ufunc, values, dtype, out)

    def steps(operand: Array) -> list[Array]:
        return list(unstack(operand, axis=axes[0])) if axes else [operand]

    terms = steps(values)
    if initial is None and not terms:
        raise ValueError(f"{ufunc!r} has no identity, so it cannot reduce an empty axis")
    shape = [length for axis, length in enumerate(values.shape) if axis not in axes]
    masks: list[Any] = [True] * len(terms)
    if where is not True:
        mask = np.asarray(where, bool) if isinstance(where, (int, list, tuple)) else where
        masks = steps(broadcast_to(as_arrays(mask, beside=values)[0], values.shape))
    total = values.device.full(shape, terms.pop(0) if initial is None else initial, wanted)
    for term, chosen in zip(terms, masks, strict=False):
        ufunc(total, astype(term, wanted, copy=False), out=total, where=chosen)
    return deliver(expand_dims(total, axes) if keepdims else total, out, "unsafe")


def accumulate(
    ufunc: Ufunc,
    array: Operand,
    axis: Ints | None = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    _check_binary(ufunc, "accumulate")
    (values,) = as_arrays(array, beside=(out := one_out(out)))
    if values.ndim == 0:
        raise TypeError("cannot accumulate a 0-d array")
    axes = normalize_axes(axis, values.ndim)
    if len(axes) != 1:
        raise ValueError(f"accumulate takes one axis, got {len(axes)}")
    (along,) = axes
    if ufunc._reduction is None:
        result = astype(values, _fold_dtype(ufunc, values, dtype, out))
        steps = unstack(result, axis=along)
        for before, step in itertools.pairwise(steps):
            ufunc(before, step, out=step)
        return deliver(result, out, "unsafe")
    if ufunc is not hypot or not values.size:
        return scan(ufunc._reduction._rule, values, along, dtype, out)
    # numpy leaves the first element as it is, where hypot's identity would take its sign.
    first = section(values, along, 0, 1).copy()
    result = scan(ufunc._reduction._rule, values, along, dtype, out)
    copyto(section(result, along, 0, 1), first, "unsafe")
    return result


def outer(ufunc: Ufunc, A: Operand, B: Operand, /, **options: Any) -> Any:
    if ufunc.nin != 2:
        raise ValueError(f"outer needs a function of two inputs, got {ufunc!r}")
    first, second = as_arrays(A, B, beside=one_out(options.get("out")))
    return ufunc(first[(..., *(None,) * second.ndim)], second, **options)
