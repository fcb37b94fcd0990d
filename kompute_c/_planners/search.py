"""The dispatch that finds where values belong in a sorted array."""

from __future__ import annotations

from .._codegen.access import Operand
from .._codegen.dtypes import BOOL, INT64, DType, value_type
from .._codegen.operations import Operation
from .._codegen.parameters import Block, record
from .._codegen.program import write_function
from .._codegen.values import Value
from .._core import Array
from .._manager import Manager
from .cost import RANDOM_ACCESS
from .device import traits
from .kernels import Kernel, build, per_manager
from .plan import Plan, ceil_div

_VALUES = record(count="u8", sorted_count="u8")
# Each early step of a search through a long array takes a cache line for one element. Packed
# together, those elements stay in the cache, and the remaining steps lie within a line or two.
_BLOCK = 32
_FEWEST_FENCED = 1 << 16


def fences_of(elements: Array, searches: int) -> Array | None:
    """A view of the last element in each block, if so many searches repay a copy of it."""
    repays = elements.size >= _FEWEST_FENCED and searches >= max(_FEWEST_FENCED, elements.size // 8)
    return elements[_BLOCK - 1 :: _BLOCK] if repays else None


def plan_search(
    plan: Plan,
    elements: Array,
    values: Array,
    result: Array,
    fences: Array | None,
    order: Operation,
    right: bool,
) -> None:
    """All are contiguous and aligned, and `values` is not empty. `order` is the sort's less."""
    device = traits(plan.manager)
    plan.dispatch(
        _kernel(plan.manager, values.dtype, order, right, elements.size >= device.narrow_limit),
        ceil_div(values.size, device.unroll * device.group_size),
        cost=values.size * elements.size.bit_length() * RANDOM_ACCESS,
        sorted=0,
        values=1,
        result=2,
        fences=None if fences is None else 3,
        count=values.size,
        sorted_count=elements.size,
    )


@per_manager
def _kernel(manager: Manager, /, dtype: DType, order: Operation, right: bool, wide: bool) -> Kernel:
    device, name = traits(manager), value_type(dtype)
    operands = Operand("sorted", dtype), Operand("values", dtype), Operand("result", INT64, True)
    block = Block((*operands, Operand("fences", dtype)), _VALUES)
    precedes = order.express_in(dtype, (Value(dtype, "a"), Value(dtype, "b")))
    assert precedes.dtype == BOOL
    defines = {
        "GROUP": device.group_size,
        "UNROLL": device.unroll,
        "T": name,
        "T_BYTES": dtype.itemsize,
        "POSITION": "uint64_t" if wide else "uint",
        "BLOCK": _BLOCK,
        "RIGHT": int(right),
    }
    function = write_function(f"kc_precedes({name} a, {name} b)", [precedes])
    pipeline = build(manager, "search/search.comp", "searchsorted", block, defines, [function])
    return Kernel(pipeline, block)
