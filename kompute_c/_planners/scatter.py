"""The dispatches that write to a table, one axis of which is chosen by an array of indices.

In each planner the indices are 1-D and contiguous, and the values have the table's shape but for
their length along `axis`. Nothing is empty, and nothing is written if `veto` holds True.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .. import _core
from .._codegen.access import VECTOR_BYTES, Operand
from .._codegen.dtypes import BOOL, INT64, DType, literal, unit, value_type
from .._codegen.narrowing import BITS
from .._codegen.operations import Rule
from .._codegen.parameters import Address, Block, Walk, record
from .._codegen.program import Function, write_function
from .._codegen.values import Value, in_order, substituted
from .._core import Array
from .._manager import Manager
from .cost import RANDOM_ACCESS
from .device import check_supported, is_cpu, traits
from .gather import MODES
from .kernels import Kernel, build, kernel, per_manager
from .plan import Buffer, Plan, ceil_div
from .widths import for_device, lacks

_TABLE, _INDICES, _VALUES, _VETO, _ORDER = range(5)
_ALARM = _ORDER
_TRACKS = 3
# Indices are numbered in 32 bits while they claim their positions.
MOST_CLAIMS = 1 << 32
# The indices that one dispatch applies in order. lavapipe ends an invocation's loops after 65,535
# turns, and a step that loops may take some hundreds.
_STRETCH, _LOOPING_STRETCH_ON_CPU = 1 << 14, 1 << 7

_SUMS = ("add", "subtract")
# Applying one of these twice changes nothing more.
IDEMPOTENT = ("maximum", "minimum", "fmax", "fmin", "bitwise_and", "bitwise_or")
_FLOAT_BITS = {
    4: {"TO_BITS": "floatBitsToUint", "FROM_BITS": "uintBitsToFloat"},
    8: {"TO_BITS": "doubleBitsToUint64", "FROM_BITS": "uint64BitsToDouble"},
}

_CHOICES = record(choices="u8", choice_stride="i8")
_CLAIMS = record(choices="u8", count="u8", raising="u4")
_STRETCHES = record(choices="u8", choice_stride="i8", value_stride="i8", start="u8", stop="u8")


def atomic_action(manager: Manager, rule: Rule, element: DType, value: DType) -> str | None:
    """The ACTION of scatter.comp that applies `rule` in any order, if there is one."""
    features = manager._properties["features"]
    if element.kind not in "iuf" or element.itemsize < 4 or value.kind not in "biuf":
        return None
    if element.kind == "f" and lacks(manager, element):
        return None
    has_integers = element.itemsize == 4 or "shaderBufferInt64Atomics" in features
    if rule.name in IDEMPOTENT:
        return "EXCHANGE" if has_integers and value == element else None
    if element.kind == "f":
        adds = f"shaderBufferFloat{8 * element.itemsize}AtomicAdd" in features
    else:
        adds = has_integers and value.kind != "f"
    return "ADD" if adds and rule.name in _SUMS else None


def plan_store(
    plan: Plan,
    table: Array,
    indices: Array,
    values: Array,
    veto: Array | None,
    axis: int,
    mode: str,
    may_repeat: bool,
) -> None:
    """If indices `may_repeat`, only the last for each position stores its values."""
    manager, choice_stride = plan.manager, table.strides[axis]
    check_supported(manager, [indices.dtype])
    owners = _claim(plan, table.shape[axis], indices, mode) if may_repeat else None
    alignment = (table._offset | values._offset | choice_stride) % VECTOR_BYTES
    strides = _strides(table, indices, values, axis)
    words, size, wide = _core.walk(manager, values.shape, strides, table.itemsize, alignment)
    block = _block(unit(size), indices.dtype, unit(size), words, wide)
    defines = _defines(manager, indices.dtype, unit(size), mode)
    storing = kernel(manager, "scatter/scatter.comp", "put", block, ACTION="STORE", **defines)
    _scatter(plan, storing, words, table, veto, axis, owners)


def plan_atomic(
    plan: Plan,
    table: Array,
    indices: Array,
    values: Array,
    veto: Array | None,
    alarm: Array | None,
    axis: int,
    rule: Rule,
    action: str,
) -> None:
    """An index that is out of range sets `alarm`, a uint32."""
    check_supported(plan.manager, [indices.dtype, table.dtype, values.dtype])
    words, wide = _walk(plan.manager, values.shape, _strides(table, indices, values, axis))
    block = _block(table.dtype, indices.dtype, values.dtype, words, wide)
    applying = _atomic_kernel(plan.manager, block, rule, action)
    _scatter(plan, applying, words, table, veto, axis, alarm=None if alarm is None else _ALARM)


def plan_in_order(
    plan: Plan,
    table: Array,
    positions: Array,
    values: Array,
    veto: Array | None,
    order: Array,
    axis: int,
    rule: Rule,
    arity: int,
) -> None:
    """`positions` are int64, sorted by `order`, and negative where they are out of range."""
    manager = plan.manager
    check_supported(manager, [table.dtype, values.dtype], takes_complex=True)
    others = (*table.shape[:axis], 1, *table.shape[axis + 1 :])
    words, wide = _walk(manager, others, (table.strides, values.strides))
    walk, width = Walk(len(words) // 3, 2, 1, wide), math.prod(others)
    applying, loops = _in_order_kernel(manager, table.dtype, values.dtype, walk, rule, arity)
    stretch = _LOOPING_STRETCH_ON_CPU if loops and is_cpu(manager) else _STRETCH
    for start in range(0, positions.size, stretch):
        stop = min(start + stretch, positions.size)
        plan.dispatch(
            applying,
            ceil_div((stop - start) * width, traits(manager).group_size),
            cost=(stop - start) * width * RANDOM_ACCESS,
            walk=(*words, width),
            table=_TABLE,
            sorted=_INDICES,
            values=_VALUES,
            veto=None if veto is None else _VETO,
            order=_ORDER,
            choices=table.shape[axis],
            choice_stride=table.strides[axis],
            value_stride=values.strides[axis],
            start=start,
            stop=stop,
        )


def _claim(plan: Plan, choices: int, indices: Array, mode: str) -> int:
    owners, group = plan.scratch("owners", 4 * choices), traits(plan.manager).group_size
    claiming = kernel(
        plan.manager,
        "scatter/claim.comp",
        "claim positions",
        Block((Operand("indices", indices.dtype), Address("owners", True)), _CLAIMS),
        GROUP=group,
        CHOICE=value_type(indices.dtype),
        CHOICE_BYTES=indices.itemsize,
        MODE=MODES.index(mode),
    )
    for raising in (0, 1):
        plan.dispatch(
            claiming,
            ceil_div(indices.size, group),
            True,
            cost=indices.size * RANDOM_ACCESS,
            indices=_INDICES,
            owners=owners,
            choices=choices,
            count=indices.size,
            raising=raising,
        )
    return owners


def _strides(table: Array, indices: Array, values: Array, axis: int) -> tuple[tuple[int, ...], ...]:
    along = [one == axis for one in range(table.ndim)]
    return (
        tuple([0 if chosen else step for chosen, step in zip(along, table.strides, strict=True)]),
        tuple([indices.itemsize * chosen for chosen in along]),
        values.strides,
    )


def _walk(
    manager: Manager, shape: tuple[int, ...], strides: tuple[tuple[int, ...], ...]
) -> tuple[tuple[int, ...], bool]:
    """Over whole elements, with an axis even if there is only one."""
    words, _, wide = _core.walk(manager, shape, strides, 0, 0)
    return words or (1, *[0] * len(strides)), wide


def _block(element: DType, choice: DType, value: DType, words: Sequence[int], wide: bool) -> Block:
    pointers = (
        Operand("table", element, writes=True),
        Operand("indices", choice),
        Operand("values", value),
        Operand("veto", BOOL),
        Address("owners"),
        Address("alarm", True),
    )
    return Block(pointers, _CHOICES, Walk(len(words) // (1 + _TRACKS), _TRACKS, 1, wide))


def _defines(manager: Manager, choice: DType, value: DType, mode: str) -> dict[str, Any]:
    device = traits(manager)
    return {
        "GROUP": device.group_size,
        "UNROLL": device.unroll,
        "CHOICE": value_type(choice),
        "CHOICE_BYTES": choice.itemsize,
        "VALUE": value_type(value),
        "MODE": MODES.index(mode),
    }


def _scatter(
    plan: Plan,
    scattering: Kernel,
    words: Sequence[int],
    table: Array,
    veto: Array | None,
    axis: int,
    owners: Buffer = None,
    alarm: Buffer = None,
) -> None:
    device, choice_stride = traits(plan.manager), table.strides[axis]
    axes = [words[start : start + 1 + _TRACKS] for start in range(0, len(words), 1 + _TRACKS)]
    # In the table's order, whatever the values repeat along, so that neighbours write together.
    axes.sort(key=lambda one: -abs(choice_stride if one[2] else one[1]))
    count = math.prod(one[0] for one in axes)
    plan.dispatch(
        scattering,
        ceil_div(count, device.unroll * device.group_size),
        cost=count * RANDOM_ACCESS,
        walk=(*[word for one in axes for word in one], count),
        table=_TABLE,
        indices=_INDICES,
        values=_VALUES,
        veto=None if veto is None else _VETO,
        owners=owners,
        alarm=alarm,
        choices=table.shape[axis],
        choice_stride=choice_stride,
    )


def _held(manager: Manager, dtype: DType) -> DType:
    return BITS[dtype] if dtype in BITS and lacks(manager, dtype) else dtype


def _step(manager: Manager, rule: Rule, element: DType, value: DType, arity: int) -> Function:
    terms = [Value(element, operand=0), Value(value, operand=1)][:arity]
    results = for_device(manager, rule.apply(terms, [element], None, "unsafe"), [True], True).values
    names = {
        leaf: Value(leaf.dtype, ("element", "value")[leaf.operand])
        for leaf in in_order(results)
        if leaf.operand is not None
    }
    first, second = (value_type(_held(manager, dtype)) for dtype in (element, value))
    return write_function(f"kc_step({first} element, {second} value)", substituted(results, names))


@per_manager
def _atomic_kernel(manager: Manager, /, block: Block, rule: Rule, action: str) -> Kernel:
    element, choice, value, _ = block.dtypes
    name, size = value_type(element), element.itemsize
    bits = "uint" if size == 4 else "uint64_t"
    defines = _defines(manager, choice, value, "raise")
    defines |= {"ACTION": action, "ELEMENT": name, "ELEMENT_BYTES": size, "BITS": bits}
    defines |= _FLOAT_BITS[size] if element.kind == "f" else {"TO_BITS": bits, "FROM_BITS": name}
    defines["ZERO"] = literal(-0.0, element)
    step, label = _step(manager, rule, element, value, 2), f"{rule.name}.at"
    return Kernel(build(manager, "scatter/scatter.comp", label, block, defines, [step]), block)


@per_manager
def _in_order_kernel(
    manager: Manager, /, element: DType, value: DType, walk: Walk, rule: Rule, arity: int
) -> tuple[Kernel, bool]:
    """With whether its step loops."""
    pointers = (
        Operand("table", _held(manager, element), writes=True),
        Operand("sorted", INT64),
        Operand("values", _held(manager, value)),
        Operand("veto", BOOL),
        Operand("order", INT64),
    )
    block, step = Block(pointers, _STRETCHES, walk), _step(manager, rule, element, value, arity)
    defines = {"GROUP": traits(manager).group_size, "ELEMENT": value_type(_held(manager, element))}
    pipeline = build(manager, "scatter/in_order.comp", f"{rule.name}.at", block, defines, [step])
    return Kernel(pipeline, block), step.loops
