"""A ufunc's `accumulate`, `outer`, `at` and `reduceat`, and its `reduce` where it has no monoid."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .._codegen.monoids import MODULAR, widened_by
from .._core import Array, Ufunc
from .._planners.scatter import IDEMPOTENT
from .._planners.widths import asked, is_plain_number, is_wide_integer, narrow
from ._arguments import (
    Ints,
    Operand,
    Out,
    as_arrays,
    check_writable,
    dense,
    is_found,
    normalize_axes,
    normalize_axis,
    one_out,
)
from ._copying import astype, copyto
from ._creation import arange
from ._functions import hypot, power
from ._functions import where as choose
from ._gathering import take
from ._joining import repeat
from ._keys import read_key, selection_of
from ._mathematics import gcd
from ._nonzero import nonzero
from ._orders import memory_axes, order_letter, restored
from ._scan import deliver_folded, scan
from ._scattering import apply_at
from ._selection import Selection, as_positions, integer_indices
from ._views import broadcast_to, expand_dims, section, unstack

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def call_with_other_count(ufunc: Ufunc, *inputs: Operand, **options: Any) -> tuple[Array, ...]:
    """A call with too few or too many arguments, which only `where(condition)` may be."""
    if ufunc is choose and len(inputs) == 1 and not options:
        return nonzero(inputs[0])
    raise TypeError(f"{ufunc._rule.name} takes {ufunc.nin} inputs, got {len(inputs)}")


def call_in_order(ufunc: Ufunc, *operands: Any, order: str | None, **options: Any) -> Any:
    """New results are laid out in `order`. A and K follow the first input of the result's shape."""
    order_letter(order)
    results = ufunc(*operands, **options)
    given = options.get("out", operands[ufunc.nin :])
    outs = given if isinstance(given, tuple) else (given,)

    def arranged(result: Any) -> Any:
        if not isinstance(result, Array) or any(result is out for out in outs):
            return result
        arrays = [one for one in operands[: ufunc.nin] if isinstance(one, (Array, np.ndarray))]
        axes = memory_axes(order, next((a for a in arrays if a.shape == result.shape), result))
        return restored(dense(result.transpose(axes)), axes)

    return tuple(map(arranged, results)) if ufunc.nout > 1 else arranged(results)


def _check_binary(ufunc: Ufunc, method: str) -> None:
    if (ufunc.nin, ufunc.nout) != (2, 1):
        raise ValueError(f"{method} needs a function of two inputs and one output, got {ufunc!r}")


def _fold_dtype(
    ufunc: Ufunc, array: Array, dtype: DTypeLike | None, out: Array | None
) -> np.dtype[Any]:
    """The dtype that a step gives, which the next must be able to take."""
    name = ufunc._rule.name
    source = own = array.dtype if dtype is None else asked(array.device, dtype, array.dtype)
    if dtype is None and isinstance(out, Array):
        # A power or a quotient of integers is not that of the floats which numpy would take.
        is_alike = name in MODULAR or ufunc._reduction is not None
        source = widened_by(name, own, out.dtype) if is_alike else np.promote_types(own, out.dtype)
    is_kept = source.kind in "iu" and is_wide_integer(getattr(out, "dtype", None))
    nothing = array.device.empty(0, narrow(array.device, source, *([] if is_kept else [own])))
    result = ufunc(nothing, nothing, dtype=dtype).dtype
    # The logical functions have a monoid, and take any number for its truth.
    if result.kind == "b" and own.kind != "b" and ufunc._reduction is None:
        raise TypeError(f"{ufunc!r} gives bool, so it cannot fold values of dtype {own}")
    is_exact = name not in MODULAR or is_kept
    if is_exact and result.kind in "iu" and is_wide_integer(source) and dtype is None:
        # Without int64, only the last step's result may be narrowed.
        return source if result == narrow(array.device, source) else result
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
    return deliver_folded(expand_dims(total, axes) if keepdims else total, out)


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
        return deliver_folded(result, out)
    if ufunc not in (hypot, gcd) or not values.size:
        return scan(ufunc._reduction._rule, values, along, dtype, out)
    # numpy leaves the first element as it is, where the identity of these would take its sign.
    first = section(values, along, 0, 1).copy()
    result = scan(ufunc._reduction._rule, values, along, dtype, out)
    copyto(section(result, along, 0, 1), first, "unsafe")
    return result


def at(ufunc: Ufunc, a: Array, indices: Any, b: Operand | None = None, /) -> None:
    if ufunc.nin > 2 or ufunc.nout > 1:
        raise ValueError(f"at needs a function of one or two inputs and one output, got {ufunc!r}")
    if (b is None) != (ufunc.nin == 1):
        raise ValueError(f"{ufunc!r} takes {ufunc.nin} inputs, so at expected b only if that is 2")
    key = read_key(check_writable(a, "a"), indices)
    given = np.asarray(b, narrow(a.device, type(b))) if is_plain_number(b) else b
    operands = [] if given is None else as_arrays(given, beside=a)
    if not key.parts:
        ufunc(key.base, *operands, out=key.base, casting="unsafe")
        return
    # This raises what the call on whole arrays would.
    result = ufunc(*[a.device.empty(0, operand.dtype) for operand in (a, *operands)])
    if ufunc is power and result.dtype.kind == "i" and is_found(operands[0] < 0):
        raise ValueError("expected integer exponents of at least 0, got a negative one")
    if type(b) is int and ufunc._rule.name in IDEMPOTENT:
        # The choice is the same in a narrower dtype, which atomics can then make.
        least = np.min_scalar_type(b)
        # The least is unsigned, and a signed dtype would widen it, to float64 from 64 bits.
        fits = a.dtype.kind == "i" and 0 <= b <= np.iinfo(a.dtype).max
        operands = [a.device.full((), b, a.dtype if fits else least)]
    apply_at(ufunc, selection_of(key), *operands)


def reduceat(
    ufunc: Ufunc,
    array: Operand,
    indices: Operand,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    """Each result starts as its stretch's first element, and `at` applies the others to it."""
    _check_binary(ufunc, "reduceat")
    (values,) = as_arrays(array, beside=indices if (out := one_out(out)) is None else out)
    starts = as_positions(integer_indices(indices), values.device)
    if values.ndim == 0:
        raise TypeError("cannot reduce a 0-d array at indices")
    if starts.ndim != 1:
        raise ValueError(f"expected 1-D indices, got shape {starts.shape}")
    along = normalize_axis(axis, values.ndim)
    length = values.shape[along]
    if is_found((starts < 0) | (starts >= length)):
        raise IndexError(f"expected indices from 0 to {length - 1} for reduceat, got {starts}")
    if ufunc._reduction is not None and dtype is None and out is None:
        reduced = ufunc.reduce(values.device.empty((0, 1), values.dtype), 1).dtype
        is_only_narrowed = reduced != values.dtype and reduced == narrow(
            values.device, values.dtype
        )
        dtype = None if is_only_narrowed else reduced
    values = astype(values, _fold_dtype(ufunc, values, dtype, out), copy=False)
    result = take(values, starts, along, mode="clip")
    others = np.maximum(np.diff(starts, append=starts.dtype.type(length)) - 1, 0)
    stretch = repeat(arange(starts.size, device=values.device), others)
    (shifts,) = as_arrays(starts + 1 - (others.cumsum(dtype=others.dtype) - others), beside=values)
    places = take(shifts, stretch, mode="clip") + arange(stretch.size, device=values.device)
    apply_at(ufunc, Selection(result, along, stretch), take(values, places, along, mode="clip"))
    return deliver_folded(result, out)


def outer(ufunc: Ufunc, A: Operand, B: Operand, /, **options: Any) -> Any:
    if ufunc.nin != 2:
        raise ValueError(f"outer needs a function of two inputs, got {ufunc!r}")
    first, second = as_arrays(A, B, beside=one_out(options.get("out")))
    return ufunc(first[(..., *(None,) * second.ndim)], second, **options)
