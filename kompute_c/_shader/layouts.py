"""A shader's types as they lie in memory, and their numpy counterparts.

The extension packs values by reading these tuples: see csrc/python/runtime/constant_blocks.c.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._errors import ShaderError
from .scalars import GLSL_NAMES, composite_prefix

# Well above real use, and well within Python's own limit on recursion.
_MAX_NESTING = 64


class Scalar(NamedTuple):
    glsl: str
    dtype: np.dtype[Any]
    target: int | None = None  # the type that a buffer reference points to


class Repeat(NamedTuple):
    """A vector, an array, or a matrix as its rows."""

    glsl: str
    item: Layout
    length: int | None  # None for a runtime array
    stride: int
    length_id: int = 0  # of the constant that holds an array's length, which may be specialized


class Member(NamedTuple):
    name: str
    offset: int
    layout: Layout


class Struct(NamedTuple):
    glsl: str
    members: tuple[Member, ...]


Layout = Scalar | Repeat | Struct


class Types:
    """Builds layouts from the extension's table of types."""

    def __init__(self, table: list[tuple[Any, ...]]) -> None:
        self.table = {entry[0]: entry[1:] for entry in table}
        self._built: dict[tuple[int, int, bool], Layout] = {}

    def layout(
        self, type_id: int, matrix_stride: int = 0, row_major: bool = False, depth: int = 0
    ) -> Layout:
        if depth > _MAX_NESTING:
            raise ShaderError(f"the shader's types nest past the limit of {_MAX_NESTING} deep")
        key = type_id, matrix_stride, row_major
        if key not in self._built:
            self._built[key] = self._build(*key, depth + 1)
        return self._built[key]

    def is_readonly(self, type_id: int) -> bool:
        described = self.table[type_id]
        return described[0] == "struct" and all(member[-1] for member in described[2])

    def _build(self, type_id: int, matrix_stride: int, row_major: bool, depth: int) -> Layout:
        match self.table.get(type_id):
            case ("scalar", code):
                return scalar(code)
            case ("pointer", target):
                pointee = self.table.get(target, ("",))
                name = pointee[1] if pointee[0] == "struct" else ""
                return Scalar(name or "reference", np.dtype(np.uint64), target)
            case ("vector", item, length):
                part = scalar(self.table[item][1])
                name = f"{composite_prefix(part.glsl)}vec{length}"
                return Repeat(name, part, length, part.dtype.itemsize)
            case ("matrix", column, columns):
                _, item, rows = self.table[column]
                part = scalar(self.table[item][1])
                steps = (matrix_stride, part.dtype.itemsize)
                down, across = steps if row_major else steps[::-1]
                size = f"{columns}" if rows == columns else f"{columns}x{rows}"
                row = Repeat("row", part, columns, across)
                return Repeat(f"{composite_prefix(part.glsl)}mat{size}", row, rows, down)
            case ("array", item, length, stride, length_id):
                element = self.layout(item, matrix_stride, row_major, depth)
                base, bracket, inner = element.glsl.partition("[")
                name = f"{base}[{length or ''}]{bracket}{inner}"
                return Repeat(name, element, length, stride, length_id)
            case ("struct", name, members):
                fields = tuple(
                    Member(label or f"member{i}", offset, self.layout(item, stride, by_row, depth))
                    for i, (label, item, offset, stride, by_row, _) in enumerate(members)
                )
                return Struct(name or "struct", fields)
        raise ShaderError("the shader's interface has a type that cannot be laid out in memory")


def scalar(code: str) -> Scalar:
    if code[0] == "b":
        return Scalar("bool", np.dtype(np.bool_))
    dtype = np.dtype(code)
    return Scalar(GLSL_NAMES[dtype.name], dtype)


def scalars(layout: Layout, offset: int = 0) -> Iterator[tuple[int, np.dtype[Any]]]:
    """Each scalar's offset and dtype, in logical order. A runtime array has none."""
    if isinstance(layout, Scalar):
        yield offset, layout.dtype
    elif isinstance(layout, Repeat):
        for i in range(layout.length or 0):
            yield from scalars(layout.item, offset + i * layout.stride)
    else:
        for member in layout.members:
            yield from scalars(member.layout, offset + member.offset)


def unrepeated(layout: Layout) -> tuple[tuple[int, ...], Scalar | Struct]:
    """The shape of nested vectors, matrices and arrays, and what they are made of."""
    shape: tuple[int, ...] = ()
    while isinstance(layout, Repeat):
        shape, layout = (*shape, layout.length or 0), layout.item
    return shape, layout


def to_dtype(layout: Layout, room: int = 0) -> np.dtype[Any]:
    """A dtype with the layout's offsets. Padded items are widened to their stride, `room`."""
    if isinstance(layout, Scalar):
        return layout.dtype
    if isinstance(layout, Repeat):
        item, length, stride = layout.item, layout.length or 0, layout.stride
        if isinstance(item, Repeat) and item.stride > stride:
            # A column-major matrix lies in memory as its transpose.
            item, length, stride = layout._replace(item=item.item), item.length or 0, item.stride
        part = to_dtype(item, stride)
        if part.itemsize < stride and not part.base.names:
            part = np.dtype((part.base, (stride // part.base.itemsize,)))
        return np.dtype((part.base, (length, *part.shape)))
    formats = [to_dtype(member.layout) for member in layout.members]
    offsets = [member.offset for member in layout.members]
    ends = [offset + part.itemsize for offset, part in zip(offsets, formats, strict=True)]
    names = [member.name for member in layout.members]
    return np.dtype(
        {"names": names, "formats": formats, "offsets": offsets, "itemsize": max([room, *ends])}
    )
