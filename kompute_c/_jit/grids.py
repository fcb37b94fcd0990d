"""Where an invocation is, and what a group does together.

The dispatch is flat, so a grid has any rank and size. Each invocation unravels its own number.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import numpy as knp
from .._codegen.dtypes import INT32, UINT32, DType, value_type, widened
from .._codegen.monoids import sum_dtype
from .arithmetic import apply, cast, computed
from .body import Body, indented
from .cells import Cells
from .memory import element, length, load, number_of, store
from .module import Declaration, Module, Origin, Parameter
from .promotion import as_weak
from .terms import NONE, Computed, Interval, Term

# The words that csrc/python/array/jit_call.c works out: the count, and then these for each axis.
_AXIS_WORDS = ("shape", "steps", "multiplier", "shift")


def _word(module: Module, name: str, axis: int) -> str:
    number = _AXIS_WORDS.index(name)
    dtype, detail = UINT32 if number > 1 else module.index, 1 + len(_AXIS_WORDS) * axis + number
    return module.parameter(f"grid{axis}{name}", Parameter(Origin.GRID, dtype, detail=detail))


def threads(module: Module) -> int:
    return math.prod(module.group) if module.group else module.target.group_size


def _local(module: Module, axis: int) -> str:
    below, code = math.prod(module.group[axis + 1 :]), "gl_LocalInvocationID.x"
    code += f" / {below}u" if below > 1 else ""
    return f"int({code} % {module.group[axis]}u)" if axis else f"int({code})"


def entry(module: Module, uses_place: bool) -> tuple[str, list[str]]:
    """The variables of the invocation's place, and the first lines of main(), which set them."""
    count = module.parameter("count", Parameter(Origin.GRID, module.index))
    own = "" if module.group else " * GROUP + int(gl_LocalInvocationID.x)"
    lines = [f"INDEX rest = INDEX(GROUP_INDEX){own};", f"if (rest >= {count}) return;"]
    if not uses_place or not module.rank:
        return "", lines
    for axis in range(module.rank - 1, 0, -1):
        steps = _word(module, "steps", axis)
        outer = f"rest / {steps}"
        if module.index == INT32:
            magic = ", ".join(_word(module, name, axis) for name in ("multiplier", "shift"))
            outer = f"kc_quotient(rest, {magic})"
        lines += [
            f"kc_place{axis} = rest;",
            f"rest = {outer};",
            f"kc_place{axis} -= rest * {steps};",
        ]
    names = ", ".join(f"kc_place{axis}" for axis in range(module.rank))
    return f"INDEX {names};", [*lines, "kc_place0 = rest;"]


def _point(numbers: Sequence[Computed]) -> Term:
    return numbers[0] if len(numbers) == 1 else tuple(numbers)


def index(body: Body) -> Term:
    module = body.module
    codes = [f"kc_place{axis}" for axis in range(module.rank)]
    for axis, size in enumerate(module.group):
        codes[axis] = (
            f"({codes[axis]} * {size} + {_local(module, axis)})" if size > 1 else codes[axis]
        )
    numbers = [length(module, code) for code in codes]
    for axis, number in enumerate(numbers):
        number.varying = not module.group or module.group[axis] > 1
    return _point(numbers)


def grid(body: Body) -> Term:
    module = body.module
    return _point([length(module, _word(module, "shape", axis)) for axis in range(module.rank)])


def group_index(body: Body) -> Term:
    body.require_group("group_index()")
    return _point([length(body.module, f"kc_place{axis}") for axis in range(body.module.rank)])


def local_index(body: Body) -> Term:
    body.require_group("local_index()")
    module = body.module
    numbers = [
        Computed(_local(module, axis), INT32, True, size > 1, Interval(0, size - 1))
        for axis, size in enumerate(module.group)
    ]
    return _point([cast(body, number, module.integer, True) for number in numbers])


def barrier(body: Body) -> Term:
    body.meet("barrier()")
    body.emit("kc_barrier();")
    return NONE


def _declare_fold(caller: Body, name: str, dtype: DType) -> str:
    """A function that folds as a tree, whose order is the same on every device."""
    module, size = caller.module, threads(caller.module)
    body, function = Body(module), module.names.new(f"group_{name}_{dtype.name}", "_fn")
    cells: Cells = module.once(("fold", dtype), lambda: Cells(body, "shared", (size,), dtype))
    cells.places, cells.starts_as_zeros = caller.places(), False
    own, other, first = (
        element(body, cells.whole, [Computed(code, INT32, bounds=Interval(0, size - 1))])
        for code in ("own", "(own + gap)", "0")
    )
    body.emit("int own = int(gl_LocalInvocationID.x);")
    store(body, own, Computed("value", dtype))
    body.emit("kc_barrier();")
    with body.aside() as turn:
        with body.aside() as merge:
            pair = [load(body, own), load(body, other)]
            store(body, own, apply(body, getattr(knp, name)._rule, pair)[0])
        body.block(f"if (own < gap && own + gap < {size})", merge)
        body.emit("kc_barrier();")
    widest = 1 << (size - 1).bit_length() >> 1
    body.block(f"for (int gap = {widest}; gap > 0; gap /= 2)", turn)
    result = load(body, first)
    # The next call must not overwrite the result before all have read it.
    body.lines += ["kc_barrier();", f"return {result.code};"]
    glsl = value_type(dtype)
    text = "\n".join([f"{glsl} {function}({glsl} value) {{", *indented(body.lines), "}"])
    module.declare([function], Declaration(text, body.includes, body.dtypes))
    return function


def _fold(body: Body, what: str, name: str, term: Term) -> Term:
    body.meet(f"{what}()")
    module, number = body.module, computed(body, number_of(body, term))
    dtype, rule = number.dtype, getattr(knp, name)._rule
    if name == "add" and dtype.kind in "biu":
        dtype = as_weak(module, dtype, int) if number.weak else sum_dtype(rule, dtype, None)
    total = widened(dtype)
    function = module.once((name, total), lambda: _declare_fold(body, name, total))
    result = body.temporary(total, f"{function}({body.operand(cast(body, number, total))})")
    return cast(body, Computed(result, total), dtype, number.weak)


def group_sum(body: Body, x: Term) -> Term:
    return _fold(body, "group_sum", "add", x)


def group_min(body: Body, x: Term) -> Term:
    return _fold(body, "group_min", "minimum", x)


def group_max(body: Body, x: Term) -> Term:
    return _fold(body, "group_max", "maximum", x)
