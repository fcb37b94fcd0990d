"""What a device without float64 or int64 computes in. On any other, nothing here changes a dtype.

Results are 32-bit where numpy's would be 64-bit, unless `out` is wider or they are only moved.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._codegen.dtypes import INT32, INT64, UINT32, UINT64, DType, check_features
from .._codegen.monoids import MODULAR, Monoid, Reducer, State
from .._codegen.narrowing import SINGLE, Narrowing
from .._codegen.values import Kinds, Value, cast, in_order, substituted
from .._core import Array, Symbolic
from .._host import warn_caller
from .._manager import Manager

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_NARROWER = {
    **{wide: (narrow, "shaderFloat64") for wide, narrow in SINGLE.items()},
    INT64: (INT32, "shaderInt64"),
    UINT64: (UINT32, "shaderInt64"),
}


def lacks(manager: Manager, dtype: DType) -> bool:
    if manager._has_64_bits:
        return False
    return dtype in _NARROWER and _NARROWER[dtype][1] not in manager._properties["features"]


def narrow(manager: Manager, dtype: DTypeLike, *operands: DType) -> DType:
    """The dtype of a result for which numpy has `dtype`, from arrays of the dtypes `operands`."""
    wide = np.dtype(dtype)
    if manager._has_64_bits:
        return wide
    warn_of_narrowing(manager, operands)
    return _NARROWER[wide][0] if lacks(manager, wide) else wide


def narrow_for(array: Array | Symbolic, dtype: DTypeLike) -> DType:
    """A trace serves every device, and is narrowed only when it runs."""
    return narrow(array.device, dtype) if isinstance(array, Array) else np.dtype(dtype)


def narrowed(result: Array) -> Array:
    """For kernels that write 64-bit counts and positions on every device."""
    if result.device._has_64_bits:
        return result
    dtype = narrow(result.device, result.dtype)
    return result if dtype == result.dtype else result.astype(dtype)


def asked(manager: Manager, dtype: DTypeLike, *operands: DType) -> DType:
    """A call's `dtype=`. Python's own types stand for the device's defaults."""
    wanted = np.dtype(dtype)
    if not lacks(manager, wanted):
        return wanted
    if not any(dtype is kind for kind in (int, float, complex)):
        narrower, feature = _NARROWER[wanted]
        raise TypeError(
            f"arithmetic in {wanted} needs the device feature {feature}: use {narrower}"
        )
    return narrow(manager, wanted, *operands)


def warn_of_narrowing(manager: Manager, operands: Iterable[DType]) -> None:
    if manager._has_64_bits:
        return
    wide = next((dtype for dtype in operands if lacks(manager, dtype)), None)
    if wide is not None and not manager._has_warned_of_narrowing:
        warn_caller(
            f"this device has no {wide}, so arithmetic on such arrays gives {_NARROWER[wide][0]}; "
            "astype() narrows them with no warning",
            RuntimeWarning,
        )
        manager._has_warned_of_narrowing = True


def is_plain_number(value: object) -> bool:
    """A Python number is no 64-bit operand to warn of, unless it needs those bits."""
    return type(value) in (float, complex) or (type(value) is int and -(2**31) <= value < 2**31)


def _read_by(value: Value) -> list[DType]:
    return [leaf.dtype for leaf in in_order([value]) if leaf.operand is not None]


def is_wide_integer(dtype: DType | None) -> bool:
    return dtype is not None and dtype.kind in "iu" and dtype.itemsize == 8


def monoid_of(
    manager: Manager,
    reducer: Reducer,
    value: Value | Array,
    dtype: DType | None,
    out: DType | None,
    initial: DType | type = bool,
) -> Monoid:
    """What a reduction or a scan computes in. It may be wider than the result."""
    is_extreme = reducer.needs_elements and reducer.state == State.FOLD
    is_whole = value.dtype.kind in "iu" and np.dtype(initial).kind in "biu"
    if is_extreme and is_whole and out in SINGLE and lacks(manager, out):
        # It is only moved, so it need not pass through float32.
        out = INT64
    monoid = reducer.monoid(value.dtype, dtype, out)
    if manager._has_64_bits:
        return monoid
    if monoid.dtype.kind in "iu" and is_wide_integer(out):
        return monoid
    read = [value.dtype] if isinstance(value, Array) else _read_by(value)
    narrower = narrow(manager, monoid.dtype, *read)
    if monoid.dtype.kind in "iu" and monoid.operation.name not in MODULAR:
        return monoid
    return type(monoid)(monoid.operation, narrower)


class Results(NamedTuple):
    values: list[Value]  # a float64 that the device lacks is its bits here
    dtypes: list[DType]


def with_leaves(results: Sequence[Value], kinds: Kinds) -> list[Value]:
    """A traced function has numpy's dtypes for its stages' results, which may now be narrower."""
    actual = {
        leaf: cast(Value(kind, operand=leaf.operand), leaf.dtype)
        for leaf in in_order(results)
        if leaf.operand is not None and isinstance(kind := kinds[leaf.operand][1], np.dtype)
        if kind != leaf.dtype
    }
    return substituted(results, actual) if actual else list(results)


def _moves(value: Value) -> bool:
    """Whether it is an element of an array of its own dtype, or chosen among such and numbers."""
    if value.role != "choice":
        return value.operand is not None
    branches = value.inputs[1:]
    is_plain = all(one.role or one.number or one.operand is not None for one in branches)
    return is_plain and any(map(_moves, branches))


def _tests_of(move: Value) -> list[Value]:
    """The arithmetic that its choices depend on."""
    conditions = [value.inputs[0] for value in in_order([move]) if value.role == "choice"]
    return [condition for condition in conditions if condition.role != "cast"]


def with_checked_integers(manager: Manager, result: Value, kinds: Kinds) -> Value:
    """Where Python's integers alone make `result` int64, they must fit what it is narrowed to."""
    if result.dtype != INT64 or not lacks(manager, INT64) or INT64 in _read_by(result):
        return result
    checked = {
        leaf: cast(Value(INT32, number=leaf.number._replace(dtype=INT32)), INT64)
        for leaf in in_order([result])
        if leaf.number and leaf.dtype == INT64 and kinds[leaf.number.operand][1] is int
    }
    return substituted([result], checked)[0]


def for_device(
    manager: Manager, results: Sequence[Value], keeps: Sequence[bool], is_quiet: bool = False
) -> Results:
    """`keeps` says which results must have their own dtype, however wide."""
    if manager._has_64_bits:
        return Results(list(results), [result.dtype for result in results])
    features = manager._properties["features"]
    for snippet in [value.snippet for value in in_order(results) if value.snippet]:
        # Its code names its types, and cannot be rewritten.
        check_features([dtype for _, dtype in (*snippet.inputs, *snippet.outputs)], features)
    dtypes, computed = [], []
    for result, is_kept in zip(results, keeps, strict=True):
        dtypes.append(result.dtype if is_kept or _moves(result) else narrow(manager, result.dtype))
        if not is_quiet:
            is_narrowed = dtypes[-1] != result.dtype
            parts = _tests_of(result) if _moves(result) else [result]
            computed += [(part, is_narrowed) for part in parts]
    for result, is_narrowed in computed:
        # Integers are emulated exactly, and lose bits only in a narrowed result.
        warn_of_narrowing(
            manager, [one for one in _read_by(result) if one in SINGLE or is_narrowed]
        )
    values = [
        cast(x, dtype) if dtype.kind in "iu" else x
        for x, dtype in zip(results, dtypes, strict=True)
    ]
    if "shaderFloat64" not in features:
        graph = Narrowing(values)
        values = [
            graph.stored(value) if dtype == value.dtype else graph.narrowed(value)
            for value, dtype in zip(values, dtypes, strict=True)
        ]
    return Results(values, dtypes)
