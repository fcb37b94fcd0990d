"""The scalar instructions on integers that have stand-ins."""

from __future__ import annotations

from .grammar import Capability, Glsl, Op
from .words import Words

_SHIFTS = (Op.ShiftRightLogical, Op.ShiftRightArithmetic, Op.ShiftLeftLogical)
_BITWISE = (Op.BitwiseOr, Op.BitwiseXor, Op.BitwiseAnd, Op.Not)
_SIGNED = (
    *(Op.SDiv, Op.SRem, Op.SMod, Op.ShiftRightArithmetic),
    *(Op.SGreaterThan, Op.SGreaterThanEqual, Op.SLessThan, Op.SLessThanEqual),
)
# For pairs, shaders/lowering has a function of the same name, unless a uvec2 has the instruction.
OPERATORS = frozenset(
    [
        *(*_SHIFTS, *_BITWISE, *_SIGNED),
        *(Op.SNegate, Op.IAdd, Op.ISub, Op.IMul, Op.UDiv, Op.UMod, Op.IEqual, Op.INotEqual),
        *(Op.UGreaterThan, Op.UGreaterThanEqual, Op.ULessThan, Op.ULessThanEqual),
    ]
)
CONVERSIONS = frozenset(
    [Op.UConvert, Op.SConvert, Op.ConvertUToF, Op.ConvertSToF, Op.ConvertFToU, Op.ConvertFToS]
)
# In the order of the numbers that subgroups.glsl gives them.
_FOLDS = (
    *(Op.GroupNonUniformIAdd, Op.GroupNonUniformIMul),
    *(Op.GroupNonUniformSMin, Op.GroupNonUniformUMin),
    *(Op.GroupNonUniformSMax, Op.GroupNonUniformUMax),
)
# Broadcasts, shuffles and quads move bits, and the bitwise folds treat each word alike.
SUBGROUP_MOVES = frozenset([337, 338, 345, 346, 347, 348, 365, 366])
SUBGROUP_FOLDS = frozenset([*_FOLDS, 359, 360, 361])


class Arithmetic(Words):
    def operate(self, opcode: int, result: int, operands: list[int]) -> int:
        type_id = self.type_of[operands[0]]
        if opcode in _SHIFTS:
            operands = [operands[0], self.word(operands[1])]
        if type_id not in self.stand_ins or (opcode in _BITWISE and self.is_paired(type_id)):
            return self.emit(opcode, result, *operands)
        if self.is_paired(type_id):
            return self.call(Op(opcode).name, *operands)
        words = [self.word(operand, opcode in _SIGNED) for operand in operands]
        if result == self.boolean:
            return self.emit(opcode, result, *words)
        return self.from_word(self.emit(opcode, self.uint, *words), result)

    def evaluate(self, function: Glsl, result: int, operands: list[int]) -> int:
        if self.is_paired(result):
            return self.call(function.name, *operands)
        words = [self.word(operand, function.name.startswith("S")) for operand in operands]
        glsl = self.imports["GLSL.std.450"]
        return self.from_word(self.emit(Op.ExtInst, self.uint, glsl, function, *words), result)

    def convert(self, opcode: int, result: int, value: int) -> int:
        source = self.type_of[value]
        signed = opcode in (Op.SConvert, Op.ConvertSToF, Op.ConvertFToS)
        if self.is_float(source):
            if not self.is_paired(result):
                return self.from_word(self.emit(opcode, self.uint, value), result)
            if self.width(source) == 16:
                value = self.emit(Op.FConvert, self.declare(Op.TypeFloat, 32), value)
            return self.call(f"{Op(opcode).name}{max(self.width(source), 32)}", value)
        if self.is_float(result) and self.is_paired(source):
            # An integer that float32 must round is beyond float16's range, so none rounds twice.
            number = self.call(f"{Op(opcode).name}{max(self.width(result), 32)}", value)
            return self.emit(Op.FConvert, result, number) if self.width(result) == 16 else number
        if self.is_paired(result):
            return self.pair(value, signed)
        word = self.word(value, signed)
        if self.is_float(result) or self.width(result) == 64:
            return self.emit(opcode, result, word)
        return self.from_word(word, result)

    def fold(self, opcode: int, scope: int, kind: int, value: int, cluster: list[int]) -> int:
        """A reduction or scan over a subgroup."""
        type_id = self.type_of[value]
        if not self.is_paired(type_id):
            # At the top of a word, signs compare rightly and each identity is the narrow one.
            spare = 0 if opcode == Op.GroupNonUniformIMul else 32 - self.width(type_id)
            raised = self.apply(Op.ShiftLeftLogical, value, spare)
            folded = self.emit(opcode, self.uint, scope, kind, raised, *cluster)
            return self.from_word(self.apply(Op.ShiftRightLogical, folded, spare), type_id)
        if opcode not in _FOLDS:
            return self.emit(opcode, type_id, scope, kind, value, *cluster)
        self.capabilities |= {Capability.GroupNonUniformBallot, Capability.GroupNonUniformShuffle}
        numbers = _FOLDS.index(opcode), kind, self.constants[cluster[0]] if cluster else 1
        return self.call("fold", value, *map(self.constant, numbers))
