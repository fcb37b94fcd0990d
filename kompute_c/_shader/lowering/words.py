"""Numbers of any type to and from 32-bit words, whether the device has that type or not.

An integer of an absent width has a stand-in. One of 8 or 16 bits is a uint whose other bits are
zero, whatever its sign. One of 64 bits is a pair: a uvec2, with the low word first.
"""

from __future__ import annotations

from ..spirv import Module
from .grammar import Op
from .linker import Linker
from .rewriter import Rewriter


class Words(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.call = Linker(self).call

    def is_paired(self, type_id: int) -> bool:
        return type_id in self.stand_ins and self.width(type_id) == 64

    def is_signed(self, type_id: int) -> bool:
        return bool(self.types[self.scalar(type_id)][3])

    def apply(self, opcode: int, word: int, number: int) -> int:
        """A shift or a mask. Shifting by 0 adds no instruction."""
        return self.emit(opcode, self.uint, word, self.constant(number)) if number else word

    def reinterpret(self, value: int, type_id: int) -> int:
        is_same = self.actual(self.type_of[value]) == self.actual(type_id)
        return value if is_same else self.emit(Op.Bitcast, type_id, value)

    def word(self, value: int, signed: bool = False) -> int:
        """A scalar's bits, extended or cut to a uint."""
        type_id = self.type_of[value]
        width = self.width(type_id)
        if width == 64:
            return self.emit(Op.CompositeExtract, self.uint, self.pair(value), 0)
        if width == 32:
            return self.reinterpret(value, self.uint)
        if self.is_float(type_id):
            twice = self.compose(self.declare(Op.TypeVector, type_id, 2), [value, value])
            return self.apply(Op.ShiftRightLogical, self.reinterpret(twice, self.uint), 16)
        if type_id not in self.stand_ins:
            return self.emit(Op.SConvert if signed else Op.UConvert, self.uint, value)
        spare = 32 - width if signed else 0
        raised = self.apply(Op.ShiftLeftLogical, value, spare)
        return self.apply(Op.ShiftRightArithmetic, raised, spare)

    def pair(self, value: int, signed: bool = False) -> int:
        """A scalar's bits, extended to a pair."""
        if self.width(self.type_of[value]) == 64:
            return self.reinterpret(value, self.uvec2)
        low = self.word(value, signed)
        high = self.apply(Op.ShiftRightArithmetic, low, 31) if signed else self.constant(0)
        return self.compose(self.uvec2, [low, high])

    def from_word(self, word: int, type_id: int) -> int:
        """A scalar of at most 32 bits, from the lowest of a uint."""
        width = self.width(type_id)
        if width == 32:
            return self.reinterpret(word, type_id)
        if self.is_float(type_id):
            halves = self.reinterpret(word, self.declare(Op.TypeVector, type_id, 2))
            return self.emit(Op.CompositeExtract, type_id, halves, 0)
        if type_id not in self.stand_ins:
            return self.emit(Op.SConvert, type_id, word)
        return self.emit(Op.BitwiseAnd, type_id, word, self.constant((1 << width) - 1))

    def split(self, value: int, bits: int) -> list[int]:
        """A scalar or vector as it lies in memory, in uints of `bits` each.

        `bits` is 32, or for narrow components a multiple of their width.
        """
        width, parts = self.width(self.type_of[value]), self.components(value)
        if width == 64:
            pairs = [self.pair(part) for part in parts]
            return [self.emit(Op.CompositeExtract, self.uint, x, k) for x in pairs for k in (0, 1)]
        pieces: list[int] = []
        for k, part in enumerate(parts):
            shift = k * width % bits
            piece = self.apply(Op.ShiftLeftLogical, self.word(part), shift)
            pieces.append(
                self.emit(Op.BitwiseOr, self.uint, pieces.pop(), piece) if shift else piece
            )
        return pieces

    def join(self, pieces: list[int], bits: int, type_id: int) -> int:
        """Undoes `split`. Higher bits of the pieces are ignored."""
        width, scalar, parts = self.width(type_id), self.scalar(type_id), []
        for k in range(self.count(type_id)):
            at, shift = divmod(k * width, bits)
            if width == 64:
                parts.append(
                    self.reinterpret(self.compose(self.uvec2, pieces[at : at + 2]), scalar)
                )
            else:
                word = self.apply(Op.ShiftRightLogical, pieces[at], shift)
                parts.append(self.from_word(word, scalar))
        return self.compose(type_id, parts)
