"""Specialises shaders/reduce.comp for an operation, its operands and their layout, and runs it."""

from __future__ import annotations

import struct
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._arguments import broadcast_strides
from ._kernels import glsl_type, grid, library_kernel
from ._reduction_passes import GROUP, LARGE_GROUP, WIDTH, Axis, Operand, Pass, plan_passes

if TYPE_CHECKING:
    from .._array import Array
    from .._kernel import Kernel
    from .._manager import Manager

_PUSH_BYTES = 128
_POINTER_BYTES = 8
# The push constants also hold the target, and the fields or a pointer to them.
MAX_ARRAYS = _PUSH_BYTES // _POINTER_BYTES - 2
_SOURCES = tuple(f"x{i}" for i in range(MAX_ARRAYS))
# Offsets and counts below this are computed in 32 bits, with room for a group's overshoot.
_NARROW_LIMIT = (1 << 31) - (1 << 20)
_MOST_ALIGNMENT = 16
_VECTORS = {"f": "f{}vec4", "i": "i{}vec4", "u": "u{}vec4", "b": "u{}vec4"}
_INFINITY = "uintBitsToFloat(0x7f800000u)"


class Expression(NamedTuple):
    """Values to reduce, computed as they are loaded.

    `code` is GLSL that defines `evaluate`, from an element of each array and then the scalars to
    a value of `dtype`, all in their storage types. Without code, the values are the one array's.
    The arrays are broadcast together. Scalars may change between calls at no cost.
    """

    code: str
    dtype: np.dtype[Any]
    arrays: tuple[Array, ...]
    scalars: tuple[np.generic, ...] = ()


class Recipe(NamedTuple):
    """The arithmetic of a reduction. Values are cast to `element`, and merged by `operation`."""

    # "SUM", "PRODUCT", "EXTREME", "POSITION" or "MOMENTS", as in reduce_states.glsl.
    operation: str
    element: np.dtype[Any]
    result: np.dtype[Any]
    largest: bool = True
    divisor: float | None = None
    root: bool = False

    @property
    def total(self) -> np.dtype[Any]:
        """What is computed in. Narrow integers wrap the same when they are cut down at the end."""
        kind = "u" if self.element.kind == "b" else self.element.kind
        return np.dtype(f"{kind}{max(self.element.itemsize, 4)}")


class Step(NamedTuple):
    """A pass, ready to run. It writes `scratch_bytes` of states, or the result if that is 0."""

    kernel: Kernel
    groups: tuple[int, int]
    words: tuple[int, ...]
    words_fit: bool
    scratch_bytes: int


def build_steps(
    recipe: Recipe, expression: Expression, shape: tuple[int, ...], axes: tuple[int, ...]
) -> list[Step]:
    """The steps that reduce `axes` of `expression`, whose broadcast `shape` is not empty."""
    manager = expression.arrays[0].device
    kept, reduced = _split_axes(recipe, expression.arrays, shape, axes)
    reach = [
        sum(abs(stride) * size for stride, size in zip(a.strides, a.shape, strict=True))
        for a in expression.arrays
    ]
    index_bytes = 4 if max(*reach, prod(shape)) < _NARROW_LIMIT else 8
    operands = [Operand(a.itemsize, a._offset % _pack_alignment(a) == 0) for a in expression.arrays]
    limits = manager._properties
    widest = min(limits["max_work_group_invocations"], limits["max_work_group_size"][0])
    # What is written decides the width of indices too, and argmax's states depend on that width.
    while True:
        state_bytes = _state_bytes(recipe, index_bytes)
        shared_bytes = state_bytes * WIDTH * GROUP
        state = Operand(state_bytes, shared_bytes <= limits["max_shared_memory"])
        passes = list(plan_passes(kept, reduced, operands, state, widest >= LARGE_GROUP))
        written = max(passes[0].states * state_bytes, prod(a.size for a in kept) * 8)
        if index_bytes == 8 or written < _NARROW_LIMIT:
            break
        index_bytes = 8
    return [
        _build_step(manager, recipe, None if number else expression, one, index_bytes)
        for number, one in enumerate(passes)
    ]


def run_steps(steps: list[Step], expression: Expression, result: Array) -> None:
    """Records `steps`, which were built for an expression with the same layout."""
    manager = result.device
    sources = dict(zip(_SOURCES, expression.arrays, strict=False))
    scalars = _scalar_words(expression.scalars) if expression.scalars else ()
    for kernel, groups, words, words_fit, scratch_bytes in steps:
        target = manager.empty(scratch_bytes, np.uint8) if scratch_bytes else result
        words += scalars
        table = words if words_fit else manager.array(words, np.uint32)
        kernel(target=target, words=table, groups=groups, **sources)
        sources, scalars = {"x0": target}, ()


def _split_axes(
    recipe: Recipe, arrays: tuple[Array, ...], shape: tuple[int, ...], axes: tuple[int, ...]
) -> tuple[list[Axis], list[Axis]]:
    kept, reduced = [], []
    target = recipe.result.itemsize
    position = int(recipe.operation == "POSITION")
    tracks = [broadcast_strides(array, shape) for array in arrays]
    for axis, size in reversed(list(enumerate(shape))):
        strides = [track[axis] for track in tracks]
        if axis in axes:
            reduced.append(Axis(size, (*strides, 0, position)))
            position *= size
        else:
            kept.append(Axis(size, (*strides, target, 0)))
            target *= size
    return kept[::-1], reduced[::-1]


def _pack_alignment(array: Array) -> int:
    return min(WIDTH * array.itemsize, _MOST_ALIGNMENT)


def _state_bytes(recipe: Recipe, index_bytes: int) -> int:
    if recipe.operation == "POSITION":
        return 2 * max(recipe.total.itemsize, index_bytes)
    return recipe.total.itemsize * (4 if recipe.operation == "MOMENTS" else 1)


def _scalar_words(scalars: tuple[np.generic, ...]) -> tuple[int, ...]:
    padded = b"".join(scalar.tobytes().ljust(4, b"\0") for scalar in scalars)
    return struct.unpack(f"<{len(padded) // 4}I", padded)


def _build_step(
    manager: Manager, recipe: Recipe, expression: Expression | None, one: Pass, index_bytes: int
) -> Step:
    """The step for pass `one`, which reads `expression`, or else the states of the pass before."""
    words = np.array(one.fields, f"i{index_bytes}").view(np.uint32).tolist()
    lines = [f"#define REDUCE_IDENTITY TOTAL({_identity(recipe)})"]
    if not one.states:
        finish, divisor = _finish(manager, recipe, len(words))
        lines.append(f"#define REDUCE_FINISH(answer) {finish}")
        words += divisor
    word_count = len(words)
    if expression:
        lines += _loaders(manager, recipe, expression, one.packed, word_count)
        word_count += len(_scalar_words(expression.scalars))
    sources = _SOURCES[: len(one.packed)]
    lines.append(f"#define REDUCE_SOURCES {', '.join(sources)}")
    lines.append(f"#define REDUCE_ADDRESSES {', '.join(f'uint64_t(p.{x})' for x in sources)}")
    words_fit = 4 * word_count + _POINTER_BYTES * (len(sources) + 1) <= _PUSH_BYTES
    state_bytes = _state_bytes(recipe, index_bytes)
    kernel = library_kernel(
        manager,
        "reduce.comp",
        generated="\n".join(lines) + "\n",
        followed=bool(one.states),
        OPERATION=f"REDUCE_{recipe.operation}",
        TOTAL=glsl_type(manager, recipe.total),
        FLOATING=int(recipe.total.kind == "f"),
        BEATS=">" if recipe.largest else "<",
        STATE_ALIGNMENT=min(state_bytes, _MOST_ALIGNMENT),
        FROM_STATES=int(expression is None),
        FINAL=int(not one.states),
        RESULT="void" if one.states else glsl_type(manager, recipe.result),
        RESULT_BYTES=0 if one.states else recipe.result.itemsize,
        INDEX="int" if index_bytes == 4 else "int64_t",
        INDEX_WORDS=index_bytes // 4,
        WORDS=word_count if words_fit else 0,
        OPERANDS=len(sources),
        AXES=one.axes,
        ACROSS=int(one.across),
        WIDTH=WIDTH if any(one.packed) else 1,
        BATCH=one.tiling.batch,
        GROUP=one.tiling.group,
    )
    return Step(kernel, grid(one.groups), tuple(words), words_fit, one.states * state_bytes)


def _identity(recipe: Recipe) -> str:
    if recipe.operation not in ("EXTREME", "POSITION"):
        return "1" if recipe.operation == "PRODUCT" else "0"
    if recipe.total.kind == "f":
        return f"-{_INFINITY}" if recipe.largest else _INFINITY
    limits = np.iinfo(recipe.total)
    return f"{(limits.min if recipe.largest else limits.max) % (1 << 64):#x}ul"


def _finish(manager: Manager, recipe: Recipe, first_word: int) -> tuple[str, list[int]]:
    """GLSL that makes the result from `answer`, and the words that it reads."""
    if recipe.divisor is None:
        return "RESULT(answer)", []
    # A GPU's float32 quotient may be 2.5 ULP off, and the mean of equal numbers should be exact.
    wide = "shaderFloat64" in manager._properties["features"]
    divisor = np.float64(recipe.divisor) if wide else np.float32(recipe.divisor)
    answer = "answer" if recipe.result.kind == "f" else "RESULT(answer)"
    value = f"{glsl_type(manager, divisor.dtype)}({answer}) / {_scalar(divisor.dtype, first_word)}"
    if recipe.root:
        value = f"sqrt({value})"
    if recipe.result.itemsize < 4 and recipe.result.kind == "f":
        value = f"float({value})"
    return f"RESULT({value})", list(_scalar_words((divisor,)))


def _scalar(dtype: np.dtype[Any], word: int) -> str:
    """GLSL for the value of `dtype` whose bytes start at `word`."""
    bits = f"REDUCE_WORD({word})"
    if dtype.itemsize == 8:
        bits = f"pack64(uvec2({bits}, REDUCE_WORD({word + 1})))"
    if dtype.kind != "f":
        return f"{'int' if dtype.kind == 'i' else 'uint'}{8 * dtype.itemsize}_t({bits})"
    return {
        2: f"unpackFloat2x16({bits}).x",
        4: f"uintBitsToFloat({bits})",
        8: f"uint64BitsToDouble({bits})",
    }[dtype.itemsize]


def _loaders(
    manager: Manager, recipe: Recipe, expression: Expression, packed: tuple[bool, ...], word: int
) -> list[str]:
    """The macros by which the shader gets one value, or fetches WIDTH and takes the k-th."""
    lines, fetches, singles, components = [expression.code], [], [], []
    for i, (array, vector) in enumerate(zip(expression.arrays, packed, strict=True)):
        scalar_type = glsl_type(manager, array.dtype)
        lines.append(f"READER(ReduceOne{i}, {scalar_type}, {array.itemsize});")
        singles.append(f"ReduceOne{i}(reduce_at[{i}]).at[0]")
        if vector:
            vector_type = _VECTORS[array.dtype.kind].format(8 * array.itemsize)
            lines.append(f"READER(ReducePack{i}, {vector_type}, {_pack_alignment(array)});")
            fetches.append(f"{vector_type} x{i} = ReducePack{i}(reduce_at[{i}]).at[0];")
        else:
            fetches.append(f"{scalar_type} x{i} = {singles[-1]};")
        components.append(f"x{i}[k]" if vector else f"x{i}")
    scalars = []
    for scalar in expression.scalars:
        scalars.append(_scalar(scalar.dtype, word))
        word += -(-scalar.itemsize // 4)

    def total(arguments: list[str]) -> str:
        value = f"evaluate({', '.join(arguments + scalars)})" if expression.code else arguments[0]
        return f"TOTAL({_cast(manager, value, expression.dtype, recipe.element)})"

    return [
        *lines,
        f"#define REDUCE_ONE {total(singles)}",
        f"#define REDUCE_FETCH {' '.join(fetches)}",
        f"#define REDUCE_FETCHED(k) {total(components)}",
    ]


def _cast(manager: Manager, value: str, source: np.dtype[Any], target: np.dtype[Any]) -> str:
    if source.kind == "f" and target.kind == "b":
        # By the bits, because devices may compare subnormal numbers as zero.
        bits = "doubleBitsToUint64({})" if source.itemsize == 8 else "floatBitsToUint(float({}))"
        return f"{bits.format(value)} << 1 != 0"
    if "b" in (source.kind, target.kind):
        # A bool array viewed from other bytes may hold any value for True.
        return f"{value} != {glsl_type(manager, source)}(0)"
    if source == target:
        return value
    if source.kind == "f" and target.kind != "f" and target != np.uint64:
        value = f"int64_t({value})"
    elif target == np.float16:
        value = f"float({value})"
    return f"{glsl_type(manager, target)}({value})"
