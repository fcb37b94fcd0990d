"""Runs elementwise computations: the library's functions, kc.elementwise and kc.fuse alike.

A Recipe states the computation. Its operands' types make it a Program (_program.py), and their
layouts make that a Plan (_plan.py). A repeated call looks up the Plan and does nothing else.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._array import Array
from ._arguments import check_writable, manager_of
from ._kernels import remember
from ._plan import Plan, is_crosswise
from ._program import DType, Program, Scalar, Term, Value, cast, check_dtype, compile_program

if TYPE_CHECKING:
    from .._manager import Manager


class Recipe:
    """An elementwise computation whose operand types are still open. It is a cache key."""

    name: str
    casting: Literal["same_kind", "unsafe"] = "same_kind"

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        raise NotImplementedError

    def fit(self, result: Value, dtype: DType) -> Value:
        """`result` as an output of `dtype` takes it."""
        if not np.can_cast(result.dtype, check_dtype(dtype), self.casting):
            raise TypeError(
                f"cannot cast the result of {self.name} from {result.dtype} to out's {dtype}"
            )
        return cast(result, dtype)

    def program(self, kinds: tuple[tuple[bool, Any], ...], outs: tuple[DType, ...]) -> Program:
        """`kinds` holds (is an array, dtype or weak type) for each operand."""
        terms = [
            Value(check_dtype(kind), operand=index) if is_array else Scalar(index, kind)
            for index, (is_array, kind) in enumerate(kinds)
        ]
        results = self.express(terms)
        if outs:
            results = [self.fit(*pair) for pair in zip(results, outs, strict=True)]
        return compile_program(results)


class Symbolic:
    """An operand that stands for an array, and takes over the calls that it is passed to."""

    def _record(self, recipe: Recipe, operands: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
        raise NotImplementedError


class _Cast(Recipe):
    name = "a cast"
    casting = "unsafe"

    def express(self, terms: Sequence[Any]) -> Sequence[Value]:
        return terms


_CAST = _Cast()


def cast_into(dst: Array, src: Array) -> None:
    """dst[...] = src with an unsafe cast, for any strides and overlap."""
    launch(_CAST, (src,), (dst,))


def launch(recipe: Recipe, operands: tuple[Any, ...], outs: tuple[Any, ...] = ()) -> Sequence[Any]:
    """The recipe's outputs: `outs` if given, else new arrays."""
    key: list[object] = [recipe, len(outs)]
    manager = None
    for operand in operands + outs:
        if type(operand) is Array:
            manager = operand.device
            key.append(operand._layout)
        else:
            key.append(type(operand))
    plan: Plan | None = None if manager is None else manager._library.get(tuple(key))
    if plan is None or (outs and _must_copy(operands, outs)):
        return _launch_afresh(recipe, operands, outs, tuple(key))
    if not outs:
        for dtype in plan.dtypes:
            outs += (plan.manager.empty(plan.shape, dtype),)
    plan.run(operands + outs)
    return outs


def _launch_afresh(
    recipe: Recipe, operands: tuple[Any, ...], outs: tuple[Any, ...], key: tuple[object, ...]
) -> Sequence[Any]:
    for operand in operands + outs:
        if isinstance(operand, Symbolic):
            return operand._record(recipe, operands, outs)
    for out in outs:
        check_writable(out, "out")
    manager = manager_of(*operands, *outs)
    usable = tuple([_usable(manager, operand, outs) for operand in operands])
    if any(new is not old for new, old in zip(usable, operands, strict=True)):
        return launch(recipe, usable, outs)
    if not all(map(_is_aligned, outs)):
        from ._copying import copyto  # which imports this module

        aligned = tuple([manager.empty(out.shape, out.dtype) for out in outs])
        for out, result in zip(outs, launch(recipe, operands, aligned), strict=True):
            copyto(out, result)
        return outs

    kinds = [
        (True, operand.dtype) if isinstance(operand, Array) else (False, scalar_kind(operand))
        for operand in operands
    ]
    program = _program(recipe, tuple(kinds), tuple([out.dtype for out in outs]))
    shapes = [operands[index].shape for index, _ in sorted(program.arrays)]
    shape = result_shape(shapes, [out.shape for out in outs])
    outs = outs or tuple([manager.empty(shape, dtype) for dtype in program.outputs])
    plan = Plan(manager, program, operands, outs)
    remember(manager, key, plan)
    plan.run(operands + outs)
    return outs


@functools.lru_cache(maxsize=1024)
def _program(
    recipe: Recipe, kinds: tuple[tuple[bool, Any], ...], outs: tuple[DType, ...]
) -> Program:
    return recipe.program(kinds, outs)


def result_shape(
    shapes: Sequence[tuple[int, ...]], out_shapes: Sequence[tuple[int, ...]]
) -> tuple[int, ...]:
    """The shape that inputs and outputs broadcast to, which each output must have already."""
    every = (*shapes, *out_shapes)
    try:
        shape = every[0] if len(set(every)) == 1 else np.broadcast_shapes(*every)
    except ValueError:
        listed = " ".join(map(str, every))
        raise ValueError(f"operands could not be broadcast together with shapes {listed}") from None
    for out_shape in out_shapes:
        if out_shape != shape:
            raise ValueError(f"expected out of shape {shape}, got {out_shape}")
    return shape


def as_scalar(operand: Any) -> Any:
    """`operand` as a Python number of an exact type or a numpy scalar; None if it is neither."""
    if type(operand) in (bool, int, float) or isinstance(operand, np.generic):
        return operand
    if isinstance(operand, (int, float, complex)) or (
        isinstance(operand, np.ndarray) and operand.ndim == 0 and operand.dtype != object
    ):
        return np.asarray(operand)[()]
    return None


def scalar_kind(scalar: Any) -> DType | type:
    return check_dtype(scalar.dtype) if isinstance(scalar, np.generic) else type(scalar)


def _usable(manager: Manager, operand: Any, outs: tuple[Array, ...]) -> Any:
    """`operand` as a scalar, or as an Array that a shader can read while it writes `outs`."""
    if isinstance(operand, Array):
        crosswise = is_crosswise(operand) and not any(map(is_crosswise, outs))
        if _is_aligned(operand) and not crosswise and not _must_copy((operand,), outs):
            return operand
        from ._copying import copy  # which imports this module

        return copy(operand)
    scalar = as_scalar(operand)
    return manager.array(operand) if scalar is None else scalar


def _is_aligned(array: Array) -> bool:
    """False for the fields of packed structures, for example."""
    size = check_dtype(array.dtype).itemsize
    steps = [step for step, length in zip(array.strides, array.shape, strict=True) if length > 1]
    return array.size == 0 or all(distance % size == 0 for distance in (array._offset, *steps))


def _must_copy(operands: tuple[Any, ...], outs: tuple[Array, ...]) -> bool:
    """Whether writing `outs` would change an operand before it is read."""
    for out in outs:
        if not out._writable:
            raise ValueError("out is read-only")
        for operand in operands:
            if operand is not out and _clashes(operand, out):
                return True
    return False


def _clashes(operand: Any, out: Array) -> bool:
    """Each invocation reads before it writes, so an array may be its own output."""
    return (
        isinstance(operand, Array)
        and operand._overlaps(out)
        and (operand._offset, operand.itemsize, operand.shape, operand.strides)
        != (out._offset, out.itemsize, out.shape, out.strides)
    )
