"""What arrays of indices choose, in the one form that gathers and scatters take."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from .._codegen.dtypes import INT64, UINT64
from .._codegen.operations import Rule
from .._codegen.values import Term, Value, cast
from .._core import Array, Ufunc
from .._host import host_operand
from .._manager import Manager
from .._planners.gather import MODES
from .._planners.widths import narrow
from ._arguments import as_arrays
from ._views import moveaxis, view

if TYPE_CHECKING:
    from numpy.typing import NDArray

Indices: TypeAlias = "Array | NDArray[Any]"

# No axis is this long, so a gather or a scatter takes it for out of range.
NOWHERE = -(2**63)


def as_positions(indices: Any, manager: Manager, period: int = 0) -> Any:
    """Integers in the device's dtype for positions, modulo `period` if that is given.

    One that does not fit becomes that dtype's extreme, and so stays out of range.
    """
    dtype = narrow(manager, int)
    if np.can_cast(indices.dtype, dtype):
        positions = indices.astype(dtype, copy=False)
        return positions % period if period else positions
    # With an out, integers are computed whole.
    whole, limits = indices.astype(f"{indices.dtype.kind}8"), np.iinfo(dtype)
    if period:
        return np.remainder(whole, period, out=whole).astype(dtype)
    least = limits.min if whole.dtype == INT64 else 0
    return np.clip(whole, least, limits.max, out=whole).astype(dtype)


def check_countable(manager: Manager, count: int, what: str) -> None:
    """ValueError unless the device's dtype for positions can number `count` things."""
    dtype = narrow(manager, int)
    if count > 1 << 8 * dtype.itemsize - 1:
        raise ValueError(f"expected {what} that {dtype} can number, got {count}")


class Choice(NamedTuple):
    """Indices into one axis, as the user gave them."""

    indices: Indices
    axis: int
    length: int

    def verify(self) -> None:
        """IndexError if any is out of range. It waits for those on the device."""
        indices = self.indices
        for extreme in (indices.max, indices.min) if indices.size else ():
            # With an out of their own dtype, no device narrows them.
            index = int(extreme(out=np.empty_like(indices, shape=())))
            if not -self.length <= index < self.length:
                raise IndexError(
                    f"index {index} is out of bounds for axis {self.axis} with size {self.length}"
                )


class Selection(NamedTuple):
    """The elements of `table` at `indices` along `axis`, whose place the indices' axes take."""

    table: Array
    axis: int
    indices: Array
    unchecked: tuple[Choice, ...] = ()  # those behind `indices` that only the device has seen
    is_distinct: bool = False
    mode: str = "raise"
    has_gaps: bool = False  # `table` may cover memory that the indexed array does not

    @property
    def shape(self) -> tuple[int, ...]:
        lengths = self.table.shape
        return (*lengths[: self.axis], *self.indices.shape, *lengths[self.axis + 1 :])

    @property
    def checks(self) -> bool:
        """Whether a call must wait to learn of an index out of range. A capture cannot."""
        return bool(self.unchecked) and not self.table.device._is_capturing()

    def verify(self) -> None:
        for choice in self.unchecked if self.checks else ():
            choice.verify()

    def refuse(self) -> NoReturn:
        """Names an index that is out of range."""
        self.verify()
        # Another thread has mended it since.
        raise IndexError("an index is out of bounds")


class _Advance(Rule):
    """start + index * step, for an index into so many positions; else NOWHERE."""

    name, keeps_width = "index", True

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        start, index, length, step = (cast(term, INT64) for term in terms)
        is_signed = not (isinstance(terms[1], Value) and terms[1].dtype == UINT64)
        place = Value(INT64, "{0} < 0l ? {0} + {1} : {0}", (index, length)) if is_signed else index
        nowhere = f"int64_t({-NOWHERE}ul)"
        inside = f"{{0}} != {nowhere} && uint64_t({{1}}) < uint64_t({{2}})"
        template = f"{inside} ? {{0}} + {{1}} * {{3}} : {nowhere}"
        return [Value(INT64, template, (start, place, length, step))]


advance = Ufunc(_Advance(), 4, 1)


def as_indices(indices: Any) -> Indices:
    """An Array as it is, and anything else as an ndarray. An empty list is of integers."""
    if isinstance(indices, Array):
        return indices
    host = host_operand(indices)
    return host.astype(np.int32) if not host.size and not hasattr(indices, "dtype") else host


def integer_indices(indices: Any) -> Indices:
    given = as_indices(indices)
    if given.dtype.kind not in "iu":
        raise TypeError(f"expected indices of an integer dtype, got {given.dtype}")
    return given


def check_mode(mode: str) -> str:
    if mode not in MODES:
        raise ValueError(f"expected a mode among {MODES}, got {mode!r}")
    return mode


def select_along(table: Array, axis: int, indices: Indices, mode: str = "raise") -> Selection:
    choice = Choice(indices, axis, table.shape[axis])
    if check_mode(mode) != "raise":
        return Selection(table, axis, as_arrays(indices, beside=table)[0], mode=mode)
    return select(table, [axis], [choice], axis)


def select(
    base: Array, axes: Sequence[int], choices: Sequence[Choice], place: int, trusted: int = 0
) -> Selection:
    """Indices into several `axes`, broadcast together, whose shape goes at `place` in the result.

    `trusted` has a bit for each choice that is known to be in range.
    """
    shapes = [choice.indices.shape for choice in choices]
    try:
        is_empty = 0 in (shapes[0] if len(shapes) == 1 else np.broadcast_shapes(*shapes))
    except ValueError:
        raise IndexError(f"index arrays of shapes {shapes} do not broadcast together") from None
    unchecked, arrays = list[Choice](), list[Array]()
    for number, choice in enumerate(choices):
        indices, is_doubtful = choice.indices, not trusted >> number & 1
        # numpy checks a single index even if nothing is chosen.
        is_doubtful &= not (is_empty and indices.ndim)
        if is_doubtful and isinstance(indices, Array):
            unchecked.append(choice)
        elif is_doubtful:
            choice.verify()
        arrays += as_arrays(indices, beside=base)
    if len(axes) == 1:
        table = base if axes[0] == place else moveaxis(base, axes[0], place)
        return Selection(table, place, arrays[0], tuple(unchecked))

    # One axis, in steps that reach every element of the chosen ones, stands for them all.
    chosen = [(base.shape[axis], base.strides[axis] * (base.shape[axis] > 1)) for axis in axes]
    unit = math.gcd(*[stride for _, stride in chosen]) or base.itemsize
    lowest = sum(min(0, (length - 1) * stride) for length, stride in chosen)
    reach = sum((length - 1) * abs(stride) for length, stride in chosen)
    combined: Any = -lowest // unit
    for indices, (length, stride) in zip(arrays, chosen, strict=True):
        combined = advance(combined, indices, length, stride // unit)
    rest = [(base.shape[one], base.strides[one]) for one in range(base.ndim) if one not in axes]
    rest.insert(place, (reach // unit + 1 if all(length for length, _ in chosen) else 0, unit))
    lengths, strides = zip(*rest, strict=True)
    table = view(base, lengths, strides, lowest)
    return Selection(table, place, combined, tuple(unchecked), has_gaps=not base._contiguous)
