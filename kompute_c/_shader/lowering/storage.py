"""The pass that reaches 8- and 16-bit numbers in memory through the words that contain them.

A reference to a block that holds any becomes a reference to a block of one word, and is used only
for its address. Access chains into the block become arithmetic on that address.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ..._errors import ShaderError
from ..spirv import Instruction, Module
from .grammar import (
    ALIGNED,
    LAID_OUT_CLASSES,
    PHYSICAL_STORAGE_BUFFER,
    Capability,
    Decoration,
    Op,
    ids_of,
    unknown,
)
from .words import Words

_BLOCK = 2
_ARITHMETIC: dict[tuple[int, ...], Capability] = {
    (Op.TypeInt, 8): Capability.Int8,
    (Op.TypeInt, 16): Capability.Int16,
    (Op.TypeFloat, 16): Capability.Float16,
}
_VISIBLE = (Decoration.Coherent, Decoration.Volatile)
_WHY = "for 8- or 16-bit memory"


class _Place(NamedTuple):
    base: int  # a pair
    offset: int
    type: int
    is_coherent: bool = False


class Storage(Words):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._places: dict[int, _Place] = {}
        self._narrow: set[int] = set()
        for op in self.types.values():
            if capability := _ARITHMETIC.get(tuple(op[0:3:2])):
                self._narrow.add(op[1])
                self.capabilities.add(capability)
            elif op[0] != Op.TypePointer and self._narrow.intersection(self._parts(op)):
                self._narrow.add(op[1])
        if Capability.VulkanMemoryModel in self.capabilities:
            self.capabilities.add(Capability.VulkanMemoryModelDeviceScope)

    @staticmethod
    def _parts(op: Instruction) -> list[int]:
        if op[0] in (Op.TypeVector, Op.TypeArray, Op.TypeRuntimeArray):
            return op[2:3]
        return op[2:] if op[0] == Op.TypeStruct else []

    def _is_narrow_pointer(self, type_id: int) -> bool:
        op = self.types[type_id]
        return op[0] == Op.TypePointer and op[2] in LAID_OUT_CLASSES and op[3] in self._narrow

    def _is_block(self, type_id: int) -> bool:
        return (None, _BLOCK) in self.decorations[type_id]

    def rewrite_declaration(self, op: Instruction) -> None:
        if op[0] == Op.TypePointer and self._is_narrow_pointer(op[1]):
            if op[2] != PHYSICAL_STORAGE_BUFFER:
                raise ShaderError("8- and 16-bit memory can be lowered only in buffer references")
            if not self._is_block(op[3]):
                return
        elif op[0] == Op.TypeRuntimeArray and op[1] in self._narrow:
            self.undecorated.add(op[1])
            return
        elif op[0] == Op.TypeStruct and op[1] in self._narrow and self._is_block(op[1]):
            self.undecorated.add(op[1])
            self.annotations += [
                [Op.Decorate, op[1], _BLOCK],
                [Op.MemberDecorate, op[1], 0, Decoration.Offset, 0],
            ]
            op = [Op.TypeStruct, op[1], self.uint]
        super().rewrite_declaration(op)

    def rewrite(self, op: Instruction) -> None:
        if op[0] == Op.AccessChain and self._is_narrow_pointer(self.type_of[op[3]]):
            self._follow(op)
        elif op[0] == Op.Load and op[3] in self._places:
            self.replace(op, self._load(*self._accessed(op[3], op[4:])))
        elif op[0] == Op.Store and op[1] in self._places:
            self._store(*self._accessed(op[1], op[3:]), op[2])
        elif self._places.keys().isdisjoint(ids_of(op)):
            self.body.append(op)
        else:
            raise unknown(op, _WHY)

    def _follow(self, op: Instruction) -> None:
        place = self._places.get(op[3]) or _Place(
            self.reinterpret(op[3], self.uvec2), 0, self.types[self.type_of[op[3]]][3]
        )
        for index in op[4:]:
            if index in self.constants and self.constants[index] < 1 << 31:
                place = self._part(place, self.constants[index])
                continue
            steps = self.pair(index, self.is_signed(self.type_of[index]))
            stride = self.constant(self._stride(place.type))
            base = self.call("advance", place.base, steps, stride)
            place = self._part(place._replace(base=base), 0)
        if place.type in self._narrow:
            self._places[op[2]] = place
            self.undecorated.add(op[2])
        else:
            self.replace(op, self.emit(Op.Bitcast, op[1], self._address(place)))

    def _stride(self, type_id: int) -> int:
        if self.types[type_id][0] == Op.TypeVector:
            return self.width(type_id) // 8
        return self.decorations[type_id][None, Decoration.ArrayStride][0]

    def _part(self, place: _Place, index: int) -> _Place:
        base, offset, type_id, is_coherent = place
        op, decorations = self.types[type_id], self.decorations[type_id]
        if op[0] != Op.TypeStruct:
            return _Place(base, offset + index * self._stride(type_id), op[2], is_coherent)
        is_coherent |= any((index, one) in decorations for one in _VISIBLE)
        offset += decorations[index, Decoration.Offset][0]
        return _Place(base, offset, op[2 + index], is_coherent)

    def _address(self, place: _Place, further: int = 0) -> int:
        high, low = divmod(place.offset + further, 1 << 32)
        if not high and not low:
            return place.base
        offset = self.compose(self.uvec2, [self.constant(low), self.constant(high)])
        return self.call("IAdd", place.base, offset)

    def _accessed(self, pointer: int, memory_operands: list[int]) -> tuple[_Place, int]:
        """With the alignment, which every access through a reference states."""
        place, (flags, alignment, *_) = self._places[pointer], memory_operands
        return place._replace(is_coherent=place.is_coherent or flags != ALIGNED), alignment

    def _members(self, place: _Place) -> list[_Place]:
        op = self.types[place.type]
        count = len(op) - 2 if op[0] == Op.TypeStruct else self.constants[op[3]]
        return [self._part(place, index) for index in range(count)]

    def _pieces(self, place: _Place, alignment: int) -> tuple[int, list[int]]:
        """The bits and addresses of the largest pieces that cross no word's end."""
        each = self.width(place.type) // 8
        size = each * self.count(place.type)
        step = math.gcd(max(alignment, each), size, 4)
        return 8 * step, [self._address(place, at) for at in range(0, size, step)]

    def _load(self, place: _Place, alignment: int) -> int:
        if not self.width(place.type):
            parts = [self._load(member, 1) for member in self._members(place)]
            return self.emit(Op.CompositeConstruct, place.type, *parts)
        bits, addresses = self._pieces(place, alignment)
        name = "load_coherent" if place.is_coherent else "load_word" if bits == 32 else "load_part"
        return self.join([self.call(name, address) for address in addresses], bits, place.type)

    def _store(self, place: _Place, alignment: int, value: int) -> None:
        if not self.width(place.type):
            for k, member in enumerate(self._members(place)):
                self._store(member, 1, self.emit(Op.CompositeExtract, member.type, value, k))
            return
        bits, addresses = self._pieces(place, alignment)
        for address, piece in zip(addresses, self.split(value, bits), strict=True):
            if bits == 32 and not place.is_coherent:
                self.call("store_word", address, piece)
            else:
                self.call("store_part", address, piece, self.constant((1 << bits) - 1))
