"""The pass that gives stand-ins to the integer types that a device lacks.

A vector of pairs becomes an array, so it is indexed as before. Other work on vectors is done for
each component.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Container

from ..spirv import Instruction, Module
from .arithmetic import CONVERSIONS, OPERATORS, SUBGROUP_FOLDS, SUBGROUP_MOVES, Arithmetic
from .grammar import LAID_OUT_CLASSES, TYPES, VALUES, Decoration, Glsl, Op, ids_of, unknown

# These mean the same for a stand-in.
_CARRIERS = frozenset(
    [
        *(Op.Undef, Op.ConstantComposite, Op.ConstantNull, Op.Variable, Op.Phi),
        *(Op.Function, Op.FunctionParameter, Op.FunctionCall, Op.ReturnValue),
        *(Op.CopyObject, Op.CopyLogical, Op.CompositeInsert),
    ]
)
_FUNCTIONS = frozenset(Glsl)
_LDEXP = 53
_PAIR_BYTES = 8


class Integers(Arithmetic):
    def __init__(self, module: Module, widths: Container[int]) -> None:
        super().__init__(module)
        # For a vector of pairs in memory. Variables may not have a type with a stride.
        self._strided: dict[int, int] = {}
        for type_id in list(self.types):
            width = self.width(type_id)
            if width in widths and not self.is_float(type_id):
                self.stand_ins[type_id] = self._stand_in(type_id, width, self.count(type_id))
        self._affected = {value for value, kind in self.type_of.items() if kind in self.stand_ins}
        self._affected.update(self.stand_ins)

    def _stand_in(self, type_id: int, width: int, count: int) -> int:
        if width < 64:
            return self.uint if count == 1 else self.declare(Op.TypeVector, self.uint, count)
        if count == 1:
            return self.uvec2
        length, strided = self.constant(count), self.module.new_id()
        self._strided[type_id] = strided
        self.declarations.append([Op.TypeArray, strided, self.uvec2, length])
        self.annotations.append([Op.Decorate, strided, Decoration.ArrayStride, _PAIR_BYTES])
        return self.declare(Op.TypeArray, self.uvec2, length)

    def _unknown(self, op: Instruction) -> Exception:
        used = (self.type_of.get(one, one) for one in ids_of(op) if one in self._affected)
        return unknown(op, f"for a device without shaderInt{self.width(next(used))}")

    def _held_by(self, container: int, type_id: int) -> int:
        """The actual type of what a pointer, array or structure holds."""
        op = self.types[container]
        if op[0] == Op.TypePointer:
            is_laid_out = op[2] in LAID_OUT_CLASSES
        else:
            found = self.decorations[container]
            is_laid_out = (None, Decoration.ArrayStride) in found or (0, Decoration.Offset) in found
        return (self._strided.get(type_id) if is_laid_out else None) or self.actual(type_id)

    def rewrite_declaration(self, op: Instruction) -> None:
        if op[0] == Op.TypeFunction:
            super().rewrite_declaration(op)
        elif op[0] in (Op.TypePointer, Op.TypeArray, Op.TypeRuntimeArray, Op.TypeStruct):
            first = 3 if op[0] == Op.TypePointer else 2
            self.declarations.append(op[:first] + [self._held_by(op[1], x) for x in op[first:]])
        elif op[0] not in VALUES or op[1] not in self.stand_ins:
            if op[0] in TYPES and op[2:3] and op[2] in self.stand_ins:
                raise self._unknown(op)
            self.declarations.append(op)
        elif op[0] == Op.Constant and self.is_paired(op[1]):
            words = list(map(self.constant, op[3:]))
            self.declarations.append([Op.ConstantComposite, self.uvec2, op[2], *words])
        elif op[0] == Op.Constant:
            self.declarations.append([op[0], self.uint, op[2], op[3] % (1 << self.width(op[1]))])
        elif op[0] in _CARRIERS:
            self.declarations.append([op[0], self.actual(op[1]), *op[2:]])
        else:
            raise self._unknown(op)

    def rewrite(self, op: Instruction) -> None:
        opcode = op[0]
        if opcode == Op.Function:
            self.body.append([opcode, self.actual(op[1]), *op[2:4], self.actual(op[4])])
        elif self._affected.isdisjoint(ids_of(op)):
            self.body.append(op)
        elif opcode in _CARRIERS:
            self.body.append([opcode, self.actual(op[1]), *op[2:]])
        elif opcode in (Op.Load, Op.CompositeExtract):
            self._read(op)
        elif opcode == Op.Store:
            held = self._held_by(self.type_of[op[1]], self.type_of[op[2]])
            self.body.append([opcode, op[1], self._copied(op[2], held), *op[3:]])
        elif opcode == Op.AccessChain:
            self.body.append(op[:4] + [self._index(index) for index in op[4:]])
        elif opcode == Op.Switch:
            self._switch(op)
        elif opcode in VALUES:
            self.replace(op, self._value(op))
        else:
            raise self._unknown(op)

    def _copied(self, value: int, actual_type: int) -> int:
        is_same = self.actual(self.type_of[value]) == actual_type
        return value if is_same else self.emit(Op.CopyLogical, actual_type, value)

    def _read(self, op: Instruction) -> None:
        container = self.type_of[op[3]]
        held = self._held_by(container, op[1]) if op[1] in self._strided else self.actual(op[1])
        if held == self.actual(op[1]):
            self.body.append([op[0], held, *op[2:]])
        else:
            self.replace(op, self.emit(Op.CopyLogical, op[1], self.emit(op[0], held, *op[3:])))

    def _index(self, index: int) -> int:
        """Drivers may compute an element's place in 32 bits, so shaders cannot rely on more."""
        type_id = self.type_of[index]
        return self.word(index, self.is_signed(type_id)) if type_id in self.stand_ins else index

    def _switch(self, op: Instruction) -> None:
        selector, default, cases = op[1], op[2], op[3:]
        type_id = self.type_of[selector]
        # The merge must stay just ahead of its branch.
        merge = self.body.pop()
        if self.is_paired(type_id):
            triples = zip(cases[::3], cases[1::3], cases[2::3], strict=True)
            selector, cases = self.constant(0), []
            for number, (low, high, label) in enumerate(triples, 1):
                literal = self.compose(self.uvec2, [self.constant(low), self.constant(high)])
                matches = self.call("IEqual", op[1], literal)
                selector = self.emit(Op.Select, self.uint, matches, self.constant(number), selector)
                cases += number, label
        else:
            cases[::2] = [literal % (1 << self.width(type_id)) for literal in cases[::2]]
        self.body += merge, [Op.Switch, selector, default, *cases]

    def _each(self, result: int, operands: list[int], scalar: Callable[[list[int]], int]) -> int:
        """Applies `scalar` to each component. An operand that is no vector is used for all."""
        count = self.count(result)
        columns = [self.components(operand) for operand in operands]
        rows = [[column[k % len(column)] for column in columns] for k in range(count)]
        return self.compose(result, [scalar(row) for row in rows])

    def _value(self, op: Instruction) -> int:
        opcode, result, _, *operands = op
        one = self.scalar(result)
        if opcode in OPERATORS:
            return self._each(result, operands, lambda row: self.operate(opcode, one, row))
        if opcode in CONVERSIONS:
            return self._each(result, operands, lambda row: self.convert(opcode, one, row[0]))
        if opcode == Op.ConvertUToPtr:
            return self.emit(Op.Bitcast, result, self.pair(operands[0]))
        if opcode == Op.ConvertPtrToU and self.is_paired(result):
            return self.emit(Op.Bitcast, result, operands[0])
        if opcode == Op.Bitcast:
            return self._bitcast(result, operands[0])
        if opcode == Op.Select:
            return self._each(result, operands, lambda row: self.emit(opcode, one, *row))
        if opcode == Op.ExtInst and operands[0] == self.imports["GLSL.std.450"]:
            return self._function(op)
        if opcode == Op.GroupNonUniformAllEqual or opcode in SUBGROUP_MOVES | SUBGROUP_FOLDS:
            return self._subgroup(op)
        return self._composite(op)

    def _bitcast(self, result: int, value: int) -> int:
        source = self.type_of[value]
        # An i8vec2 and an int64_t have the same stand-in.
        if self.count(source) == self.count(result) and self.actual(source) == self.actual(result):
            return value
        if all(self.width(x) >= 32 and x not in self._strided for x in (source, result)):
            return self.reinterpret(value, result)
        if not self.width(source) or not self.width(result):
            return self.emit(Op.Bitcast, result, value)
        return self.join(self.split(value, 32), 32, result)

    def _function(self, op: Instruction) -> int:
        _, result, _, glsl, number, *operands = op
        one = self.scalar(result)
        if number == _LDEXP and not self.is_paired(self.type_of[operands[1]]):
            return self._each(
                result,
                operands,
                lambda x: self.emit(Op.ExtInst, one, glsl, number, x[0], self.word(x[1], True)),
            )
        if number not in _FUNCTIONS:
            raise self._unknown(op)
        return self._each(result, operands, lambda row: self.evaluate(Glsl(number), one, row))

    def _subgroup(self, op: Instruction) -> int:
        opcode, result, _, scope, *operands = op
        one = self.scalar(result)
        if opcode in SUBGROUP_FOLDS:
            kind, value, *cluster = operands
            return self._each(
                result, [value], lambda x: self.fold(opcode, scope, kind, x[0], cluster)
            )
        value, *lane = operands
        parts = [self.emit(opcode, one, scope, part, *lane) for part in self.components(value)]
        if opcode in SUBGROUP_MOVES:
            return self.compose(result, parts)
        return functools.reduce(lambda a, b: self.emit(Op.LogicalAnd, result, a, b), parts)

    def _composite(self, op: Instruction) -> int:
        opcode, result, _, *operands = op
        one = self.scalar(result)
        if opcode == Op.CompositeConstruct and one == result:
            parts = [self._copied(x, self._held_by(result, self.type_of[x])) for x in operands]
            return self.emit(opcode, result, *parts)
        if opcode == Op.CompositeConstruct:
            return self.compose(result, [part for x in operands for part in self.components(x)])
        if opcode == Op.VectorShuffle:
            parts = self.components(operands[0]) + self.components(operands[1])
            # A component that is left undefined has the greatest index.
            return self.compose(result, [parts[min(k, len(parts) - 1)] for k in operands[2:]])
        if opcode not in (Op.VectorExtractDynamic, Op.VectorInsertDynamic):
            raise self._unknown(op)
        parts, index = self.components(operands[0]), self.word(operands[-1])

        def chosen(k: int, value: int, other: int) -> int:
            is_this = self.emit(Op.IEqual, self.boolean, index, self.constant(k))
            return self.emit(Op.Select, one, is_this, value, other)

        if opcode == Op.VectorInsertDynamic:
            return self.compose(result, [chosen(k, operands[1], x) for k, x in enumerate(parts)])
        found = parts[0]
        for k, part in enumerate(parts[1:], 1):
            found = chosen(k, part, found)
        return found
