"""The one layout of a kernel's parameters: addresses, then a walk, then values.

Shaders read them as P.name. csrc/python/array/launch.c writes them on each call.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .access import Operand, accessors
from .dtypes import INT32, INT64, TYPES, DType
from .values import Number

_ADDRESS_BYTES = 8


class Walk(NamedTuple):
    """The size of a kc_walk (csrc/array/walk.h)."""

    rank: int
    tracks: int
    fields: int
    wide: bool
    first_axis: int = 0  # kc_locate leaves out the axes before it
    inner_rank: int = 0  # axes after those of `rank`, which only kc_locate_inner counts

    @property
    def word(self) -> DType:
        return INT64 if self.wide else INT32

    @property
    def words(self) -> int:
        """With padding, so that values begin on a multiple of 8 bytes."""
        count = (self.rank + self.inner_rank) * (1 + self.tracks) + self.fields
        return count if self.wide else count + count % 2


class Address(NamedTuple):
    """A buffer whose contents the shader declares for itself."""

    name: str
    writes: bool = False


def record(**fields: DType | str) -> DType:
    """The values of a block, each aligned to its size. "2u4" is a vector."""
    return np.dtype(list(fields.items()), align=True)


def record_of(numbers: Iterable[Number]) -> DType:
    return record(**{f"s{index}": number.carrier for index, number in enumerate(numbers)})


class Block(NamedTuple):
    pointers: tuple[Operand | Address, ...]
    values: DType = record()
    walk: Walk | None = None

    @property
    def dtypes(self) -> list[DType]:
        return [pointer.dtype for pointer in self.pointers if isinstance(pointer, Operand)]

    @property
    def walk_bytes(self) -> int:
        return self.walk.words * self.walk.word.itemsize if self.walk else 0

    @property
    def size(self) -> int:
        return _ADDRESS_BYTES * len(self.pointers) + self.walk_bytes + self.values.itemsize

    def text(self, spills: bool) -> str:
        """Declares P, the walker and the operands' accessors.

        A block that `spills` lies in memory, and the push constants are only its address.
        """
        members = [f"uint64_t {pointer.name};" for pointer in self.pointers]
        if self.walk:
            members.append(f"INDEX walk[{self.walk.words}];")
        for name in self.values.names or ():
            row, shape = TYPES[self.values[name].base], self.values[name].shape
            members.append(f"{f'{row.vector}{shape[0]}' if shape else row.storage} {name};")
        lines, pushed = self._walk_defines(), " ".join(members)
        if spills:
            layout = "layout(buffer_reference, scalar, buffer_reference_align = 8)"
            lines.append(f"{layout} readonly buffer kc_Spilled {{ {pushed} }};")
            pushed = "uint64_t address;"
        lines += [
            f"layout(push_constant, scalar) uniform kc_Pushed {{ {pushed} }} kc_pushed;",
            f"#define P {'kc_Spilled(kc_pushed.address)' if spills else 'kc_pushed'}",
            *['#include "access/walk.glsl"'] * bool(self.walk),
            *[accessors(pointer) for pointer in self.pointers if isinstance(pointer, Operand)],
        ]
        return "\n".join(lines)

    def _walk_defines(self) -> list[str]:
        if not self.walk:
            return []
        index = TYPES[self.walk.word].value
        return [
            f"#define RANK {self.walk.rank}",
            f"#define AXES {self.walk.rank + self.walk.inner_rank}",
            f"#define TRACKS {self.walk.tracks}",
            f"#define FIRST_AXIS {self.walk.first_axis}",
            f"#define INDEX {index}",
            f"#define UNSIGNED_INDEX u{index}",
        ]

    def pack(self, words: Sequence[int], values: Mapping[str, Any]) -> bytes:
        """All but the addresses. Values that are not given are zero."""
        packed = np.zeros((), self.values)
        for name, value in values.items():
            packed[name] = value
        walk = np.array(words, self.walk.word).tobytes() if self.walk else b""
        return walk.ljust(self.walk_bytes, b"\0") + packed.tobytes()

    def offset_of(self, name: str) -> int:
        """Where a value lies in what `pack` gives."""
        assert self.values.fields is not None
        return self.walk_bytes + self.values.fields[name][1]
