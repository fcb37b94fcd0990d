"""Whether an array's memory is laid out as a shader's buffer expects."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._errors import ArgumentTypeError, LayoutError
from .layouts import Layout, Repeat, Scalar, Struct, scalars

# Elements with more scalars than this are compared on their first ones.
_SCALARS_COMPARED = 4096

_Cell = tuple[int, np.dtype[Any]]


def _stored_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A bool is a byte, and a complex number a pair of floats."""
    if dtype.kind == "c":
        return np.dtype(f"f{dtype.itemsize // 2}")
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype


def _cells(dtype: np.dtype[Any], offset: int = 0) -> Iterator[_Cell]:
    if dtype.fields is not None:
        for name in dtype.names or ():
            yield from _cells(dtype[name], offset + dtype.fields[name][1])
    elif dtype.shape:
        for i in range(math.prod(dtype.shape)):
            yield from _cells(dtype.base, offset + i * dtype.base.itemsize)
    else:
        part = _stored_as(dtype)
        yield from ((at, part) for at in range(offset, offset + dtype.itemsize, part.itemsize))


def _describe(cells: list[_Cell], stride: int) -> str:
    shown = ", ".join(f"{dtype} at {offset}" for offset, dtype in cells[:12])
    return f"stride {stride} ({shown}{', ...' if len(cells) > 12 else ''})"


class Element(NamedTuple):
    """What a block holds: many of `layout`, `stride` apart, or with stride 0, just the one."""

    layout: Layout
    stride: int

    @classmethod
    def of(cls, block: Struct) -> Element:
        if len(block.members) != 1 or block.members[0].offset:
            return cls(block, 0)
        member = block.members[0].layout
        if isinstance(member, Repeat) and member.glsl.endswith("]"):
            return cls(member.item, member.stride)
        return cls(member, 0)

    def plain_dtype(self) -> np.dtype[Any] | None:
        """The dtype, if the block is nothing but packed scalars."""
        layout = self.layout
        if isinstance(layout, Scalar) and self.stride in (0, layout.dtype.itemsize):
            return layout.dtype
        return None

    def tail(self) -> tuple[int, Element] | None:
        """Where a runtime array starts that follows other members, and what it holds."""
        for _, offset, last in self.layout.members[-1:] if isinstance(self.layout, Struct) else ():
            if isinstance(last, Repeat) and last.length is None:
                return offset, Element(last.item, last.stride)
        return None

    def cells(self) -> list[_Cell]:
        return sorted(islice(scalars(self.layout), _SCALARS_COMPARED), key=lambda cell: cell[0])

    def _check_with_tail(self, name: str, dtype: np.dtype[Any], offset: int, tail: Element) -> None:
        """No dtype describes such a block, so the array may be of its tail's, or one record."""
        head, first = self.cells(), [(offset + at, kind) for at, kind in tail.cells()]
        found = set(islice(_cells(dtype), 2 * _SCALARS_COMPARED))
        like_tail = {kind for _, kind in first} == {kind for _, kind in found}
        if not like_tail and not (dtype.names and set(head + first) <= found):
            raise ArgumentTypeError(
                f"buffer {name!r} ends in {tail.layout.glsl}[] and needs that dtype, or a "
                f"structured one for the whole block, but got {dtype}; reinterpret with view()"
            )

    def _check_order(self, name: str, dtype: np.dtype[Any]) -> None:
        members = self.layout.members if isinstance(self.layout, Struct) else ()
        fields: Mapping[str, tuple[Any, ...]] = dtype.fields or {}
        for member in members if all(member.name in fields for member in members) else ():
            if fields[member.name][1] != member.offset:
                raise LayoutError(
                    f"buffer {name!r} has {member.name} at offset {member.offset}, but the array "
                    f"has it at {fields[member.name][1]}"
                )

    def check(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        if tail := self.tail():
            self._check_with_tail(name, dtype, *tail)
            return
        cells = self.cells()
        glsl = self.layout.glsl + ("[]" if self.stride else "")
        kinds = list(dict.fromkeys(kind for _, kind in cells))
        if dtype.names is None and kinds != [_stored_as(dtype)]:
            wanted = kinds[0] if len(kinds) == 1 else "a structured dtype"
            raise ArgumentTypeError(
                f"buffer {name!r} is {glsl} and needs {wanted}, but got {dtype}; convert with "
                "astype(), or reinterpret with view()"
            )
        row = dtype if dtype.names or len(shape) < 2 else np.dtype((dtype, (shape[-1],)))
        found = list(islice(_cells(row), _SCALARS_COMPARED))
        if dtype.names is None:
            fits = self._fits_rows(cells, dtype.itemsize, shape)
        else:
            # Fields may also cover the shader's padding.
            fits = self.stride in (0, dtype.itemsize) and set(cells) <= set(found)
        if not fits:
            if isinstance(self.layout, Struct):
                members = ", ".join(f"{m.layout.glsl} {m.name}" for m in self.layout.members)
                glsl += f" {{{members}}}"
            fields = f" and fields {', '.join(dtype.names)}" if dtype.names else ""
            raise LayoutError(
                f"buffer {name!r} is {glsl} with {_describe(cells, self.stride)}, but the array of "
                f"shape {shape}{fields} has {_describe(found, row.itemsize)}; pad the array to "
                "match, or declare the buffer with layout(scalar)"
            )
        self._check_order(name, dtype)

    def _fits_rows(self, cells: list[_Cell], itemsize: int, shape: tuple[int, ...]) -> bool:
        if not self.stride or self.plain_dtype() is not None:
            return True
        spans = [itemsize * math.prod(shape[axis:]) for axis in range(len(shape) + 1)]
        # The array's last axes make one element exactly, padding included.
        if self.stride in spans:
            return True
        # Otherwise it is a stream of numbers. That is right only where the shader has no padding
        # to trip over, and the rows are not themselves vectors of another length.
        padded = len(cells) < _SCALARS_COMPARED and len(cells) * itemsize != self.stride
        rows_are_vectors = len(shape) > 1 and 1 < shape[-1] <= 4 and spans[-2] % self.stride != 0
        return not padded and not rows_are_vectors and spans[0] % self.stride == 0


# Pickles of version 0.1.0 know it by this name.
_LayoutError = LayoutError


def check_buffer(
    name: str, elements: list[Element], dtype: np.dtype[Any], shape: tuple[int, ...]
) -> None:
    """Raises unless the array suits one of the blocks that are declared at a binding."""
    for element in elements[1:]:
        try:
            return element.check(name, dtype, shape)
        except ArgumentTypeError:
            continue
    return elements[0].check(name, dtype, shape)
