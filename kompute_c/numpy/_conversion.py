"""Functions that make an Array of whatever they are given."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .. import _exchange
from .._core import Array, stack
from . import _reductions
from ._arguments import Operand, manager_of
from ._copying import astype
from ._functions import isfinite
from ._orders import has_order, order_letter, rebuilt
from ._views import at_least

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._manager import Manager

__all__ = ["array", "asanyarray", "asarray", "asarray_chkfinite", "from_dlpack", "require"]

# Items of each depth that are searched for an Array. All would double the cost of a long list.
_SEARCHED = 256

_REQUIREMENTS = {
    name: names[0]
    for names in [
        ("C", "C_CONTIGUOUS", "CONTIGUOUS"),
        ("F", "F_CONTIGUOUS", "FORTRAN"),
        ("A", "ALIGNED"),
        ("W", "WRITEABLE"),
        ("O", "OWNDATA"),
        ("E", "ENSUREARRAY"),
    ]
    for name in names
}


def manager_for(device: Manager | None, *models: object) -> Manager:
    """`device`, wherever the `models` are; without it, their Manager or else the default one."""
    return manager_of(*models) if device is None else manager_of(device=device)


def dtype_of(value: Operand) -> np.dtype[Any]:
    """The dtype that `value` has, or would have as an array."""
    return value.dtype if isinstance(value, Array) else np.asarray(value).dtype


def first_array(value: object) -> Array | None:
    """`value` if it is an Array, or one from near the start of its nested lists and tuples."""
    level = [value]
    # A list may hold itself, and no array has more dimensions than this.
    for _ in range(33):
        kinds = set(map(type, level))
        if Array in kinds:
            return next(item for item in level if isinstance(item, Array))
        if list not in kinds and tuple not in kinds:
            break
        rows = (row for row in level if isinstance(row, (list, tuple)))
        level = list(itertools.islice(itertools.chain.from_iterable(rows), _SEARCHED))
    return None


def asarray(
    a: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Manager | None = None,
    copy: bool | None = None,
    like: object = None,
) -> Array:
    """`a` as an Array, copied only if it must be or `copy` says so."""
    found = a if isinstance(a, Array) else first_array(a)
    manager = manager_for(device, like if isinstance(like, Array) else found)
    if isinstance(a, Array) and a.device is manager:
        wanted = a.dtype if dtype is None else np.dtype(dtype)
        if copy is False and wanted != a.dtype:
            raise ValueError(f"casting {a.dtype} to {wanted} needs a copy, got copy=False")
        if copy is False and not has_order(a, order):
            raise ValueError(f"order={order!r} needs a copy of this array, got copy=False")
        return astype(a, wanted, copy=bool(copy), order=order)
    if copy is False:
        raise ValueError("moving data to the device needs a copy, got copy=False")
    # To a structured dtype, a tuple is one element.
    if found is not None and found is not a and not np.dtype(dtype).names:
        items: Any = a
        joined = stack([asarray(item, dtype, device=manager) for item in items])
        return asarray(joined, order=order)
    if order_letter(order) == "C":
        return manager.array(a.numpy() if isinstance(a, Array) else a, dtype)
    source = a if isinstance(a, (Array, np.ndarray)) else np.asarray(a, dtype)
    return rebuilt(lambda one: asarray(one, dtype, device=manager), source, order)


asanyarray = asarray


def array(
    object: Operand,
    dtype: DTypeLike | None = None,
    *,
    device: Manager | None = None,
    copy: bool | None = True,
    order: str | None = None,
    subok: bool = False,
    ndmin: SupportsIndex = 0,
    like: object = None,
) -> Array:
    """As `asarray`, but a copy by default, and with at least `ndmin` dimensions."""
    result = asarray(object, dtype, order, device=device, copy=copy, like=like)
    return at_least(result, operator.index(ndmin))


def asarray_chkfinite(
    a: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Manager | None = None,
) -> Array:
    """As `asarray`, but it waits to check that no element is infinite or NaN."""
    result = asarray(a, dtype, order, device=device)
    if result.dtype.kind in "fc" and not _reductions.all(isfinite(result)):
        raise ValueError("array must not contain infs or NaNs")
    return result


def require(
    a: Operand,
    dtype: DTypeLike | None = None,
    requirements: Iterable[str] | None = None,
    *,
    like: object = None,
) -> Array:
    """`a`, or a copy, that has the flags named in `requirements`. "OWNDATA" always copies."""
    flags = {_REQUIREMENTS[name.upper()] for name in requirements or ()}
    if flags >= {"C", "F"}:
        raise ValueError("expected one of the orders C and F, got both")
    order = "F" if "F" in flags else "C" if "C" in flags else None
    result = asarray(a, dtype, order, like=like)
    lacks = {"O": True, "A": not result._aligned, "W": not result._writable}
    return array(result, order=order) if result is a and any(map(lacks.get, flags)) else result


def from_dlpack(x: object, /, *, device: Manager | None = None, copy: bool | None = None) -> Array:
    """An Array with the values of `x`. Only an Array of the same Manager can share its memory."""
    manager = manager_for(device, x)
    if isinstance(x, Array) and x.device is manager and not copy:
        return x[...]
    if copy is False:
        raise BufferError("moving data to the device needs a copy, got copy=False")
    return _exchange.from_dlpack(x, manager)
