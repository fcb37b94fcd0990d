"""Shared arrays, local ones and constant tables: a flat GLSL array for each numeric field.

Floats are kept as their bits, because GLSL can exchange only integers atomically.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._codegen.dtypes import INT32, DType, accumulator, real_dtype, value_type
from .arithmetic import cast
from .body import Body
from .literals import literal
from .memory import Storage, dense_strides, from_bits, guard_of, leaf_fields, to_bits, word_type
from .module import Declaration
from .promotion import check_computable
from .terms import (
    Computed,
    Constant,
    Mistake,
    Term,
    View,
    describe,
    integer_of,
    is_known,
    items_of,
    known_value,
)

# What a constant table may hold. It becomes part of the shader's text.
_MOST_CONSTANTS = 4096


class Cell(NamedTuple):
    name: str
    glsl: str
    length: int


class Cells(Storage):
    """Offsets count elements. `qualifier` is "shared", "const", or empty for a local array."""

    def __init__(
        self,
        body: Body,
        qualifier: str,
        shape: tuple[int, ...],
        dtype: DType,
        table: NDArray[Any] | None = None,
    ) -> None:
        kind = {"shared": "shared", "const": "constant", "": "local"}[qualifier]
        variable = body.target_name() if table is None else None
        self.label = repr(variable) if variable else f"the {kind} array"
        self.qualifier, self.is_private = qualifier, not qualifier
        self.places, self.bytes = body.places(), 0
        self.starts_as_zeros = qualifier == "shared"
        self.whole = View(self, dtype, tuple(map(Constant, shape)), dense_strides(shape, 1))
        self.cells: dict[tuple[str, ...], Cell] = {}
        for fields, leaf, count in leaf_fields(dtype):
            body.need(check_computable(leaf))
            held, count = accumulator(leaf), max(count * math.prod(shape), 1)
            glsl = word_type(held) if held.kind == "f" else value_type(held)
            glsl = f"u{4 * held.itemsize}vec2" if held.kind == "c" else glsl
            name = body.module.names.new("_".join([variable or kind, *fields]), "_cells")
            text = f"{qualifier} {glsl} {name}[{count}]".lstrip()
            if table is not None:
                text += f" = {glsl}[]({_initializer(table, fields, held, glsl)})"
            self.cells[fields] = Cell(name, glsl, count)
            self.bytes += count * held.itemsize
            body.module.declare([name], Declaration(f"{text};", owner=self))

    def field(self, view: View, name: str) -> View:
        dtype = view.dtype[name]
        count, offset = math.prod(dtype.shape), view.offset
        if offset and count != 1:
            offset = offset.named(f"({offset.code} * {count})")
        return replace(
            view,
            dtype=dtype.base,
            shape=view.shape + tuple(map(Constant, dtype.shape)),
            strides=(
                *[str(int(one) * count) for one in view.strides],
                *dense_strides(dtype.shape, 1),
            ),
            fields=(*view.fields, name),
            offset=offset,
        )

    def _element(self, body: Body, view: View) -> str:
        offset, guard = view.offset.bare if view.offset else "0", guard_of(view)
        # A driver may run the access ahead of its condition.
        at = body.temporary(INT32, f"{guard} ? {offset} : 0") if guard else offset
        return f"{self.cells[view.fields].name}[{at}]"

    def load(self, body: Body, view: View) -> str:
        held, code = accumulator(view.dtype), self._element(body, view)
        code = from_bits(code, held) if held.kind in "fc" else code
        return code if held == view.dtype else f"{value_type(view.dtype)}({code})"

    def store(self, body: Body, view: View, value: Computed) -> str:
        if self.qualifier == "const":
            raise Mistake("a global or closure is a constant, and cannot be written")
        held = accumulator(view.dtype)
        code = body.operand(cast(body, value, held))
        return (
            f"{self._element(body, view)} = {to_bits(code, held) if held.kind in 'fc' else code};"
        )

    def cell(self, body: Body, view: View, as_bits: bool) -> str:
        if self.qualifier != "shared":
            return super().cell(body, view, as_bits)
        return self._element(body, view)

    def clearing(self, first: str, step: str) -> list[str]:
        """Lines that zero every `step`-th element."""
        return [
            f"for (int n = {first}; n < {count}; n += {step}) {name}[n] = {glsl}(0);"
            for name, glsl, count in self.cells.values()
        ]


def _initializer(table: NDArray[Any], fields: tuple[str, ...], held: DType, glsl: str) -> str:
    for name in fields:
        table = table[name]
    flat = np.ascontiguousarray(table, held).ravel() if table.size else np.zeros(1, held)
    flat = flat.view(f"u{real_dtype(held).itemsize}") if held.kind in "fc" else flat
    words = [literal(word, flat.dtype) for word in flat.tolist()]
    if held.kind == "c":
        words = [f"{glsl}({a}, {b})" for a, b in zip(words[::2], words[1::2], strict=True)]
    return ", ".join(words)


def table(body: Body, values: NDArray[Any]) -> View:
    """A constant ndarray, for an index that only the device knows."""
    if values.size > _MOST_CONSTANTS:
        raise Mistake(
            f"a constant array holds at most {_MOST_CONSTANTS} elements, but this has "
            f"{values.size}: upload it and make it an argument"
        )
    dtype = values.dtype.newbyteorder("=")
    key = values.dtype, values.shape, values.tobytes()
    cells: Cells = body.module.once(key, lambda: Cells(body, "const", values.shape, dtype, values))
    return cells.whole


def dtype_of(term: Term) -> DType:
    if isinstance(term, Constant) and term.value is not None:
        try:
            dtype: DType = np.dtype(term.value)
            return dtype
        except (TypeError, ValueError):
            pass
    raise Mistake(f"expected a dtype, got {describe(term)}")


def _allocate(body: Body, qualifier: str, shape: Term, dtype: Term) -> Cells:
    lengths = items_of(shape)
    lengths = (shape,) if lengths is None else lengths
    if not is_known(lengths):
        raise Mistake(
            "the shape must be constant: a literal, a global, or a variable that is assigned once"
        )
    sizes = tuple([-1 if (size := integer_of(one)) is None else size for one in lengths])
    if min(sizes, default=0) < 0:
        raise Mistake(f"expected a shape of integers from 0 up, got {known_value(shape)!r}")
    known = dtype_of(dtype)
    body.allocates = True
    key = body.site(), sizes, known
    cells: Cells = body.module.once(key, lambda: Cells(body, qualifier, sizes, known))
    return cells


def local(body: Body, shape: Term, dtype: Term) -> Term:
    cells = _allocate(body, "", shape, dtype)
    body.lines += cells.clearing("0", "1")
    return cells.whole


def shared(body: Body, shape: Term, dtype: Term) -> Term:
    body.require_group("a shared array")
    return _allocate(body, "shared", shape, dtype).whole
