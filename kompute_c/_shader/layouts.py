"""A shader's types as they lie in memory, and their numpy counterparts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._errors import ArgumentTypeError, ArgumentValueError, ShaderError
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
            case ("array", item, length, stride):
                element = self.layout(item, matrix_stride, row_major, depth)
                base, bracket, inner = element.glsl.partition("[")
                return Repeat(f"{base}[{length or ''}]{bracket}{inner}", element, length, stride)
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


def flatten(layout: Layout, value: Any, name: str) -> list[object]:
    """A push constant's value as its scalars, in logical order."""
    if isinstance(layout, Scalar):
        if np.ndim(value) or isinstance(value, Mapping):
            raise ArgumentTypeError(f"constant {name!r} is one {layout.glsl}, but got {value!r}")
        return [value]
    if isinstance(layout, Struct):
        names = [member.name for member in layout.members]
        if isinstance(value, Mapping):
            if set(value) != set(names):
                raise ArgumentValueError(
                    f"constant {name!r} has the members {names}, but got {list(value)}"
                )
            value = [value[member] for member in names]
        parts = [(member.layout, f"{name}.{member.name}") for member in layout.members]
    else:
        # Errors in a matrix's rows speak of the matrix.
        parts = [(layout.item, name)] * (layout.length or 0)
    items = _items(layout, value, name)
    if len(items) != len(parts):
        raise ArgumentValueError(
            f"constant {name!r} is a {layout.glsl} of {len(parts)} items, but got {len(items)}"
        )
    pairs = zip(parts, items, strict=True)
    return [number for (part, label), item in pairs for number in flatten(part, item, label)]


def _items(layout: Layout, value: Any, name: str) -> list[Any]:
    if isinstance(value, np.ndarray):
        value = np.asarray(value)[()]
    if isinstance(value, (str, bytes, Mapping, set)) or not hasattr(value, "__len__"):
        raise ArgumentTypeError(
            f"constant {name!r} is a {layout.glsl} and needs a sequence, not {value!r}"
        )
    return list(value)
