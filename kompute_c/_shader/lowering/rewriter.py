"""What the passes share: a walk that copies a module, and ways to add to the copy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable

from ..spirv import Instruction, Module, text_of
from .grammar import (
    INPUT,
    PREAMBLE,
    TYPES,
    VALUES,
    BuiltIn,
    Capability,
    Decoration,
    Op,
    check_known,
    result_of,
)

# A module may declare each of these only once, and they depend on no others.
BASIC_TYPES = (Op.TypeVoid, Op.TypeBool, Op.TypeInt, Op.TypeFloat, Op.TypeVector)
_ANNOTATIONS = (Op.Name, Op.MemberName, Op.Decorate, Op.MemberDecorate)


class Rewriter(ABC):
    """Ids keep their meaning. A pass speaks in the original's types, which `stand_ins` replace."""

    def __init__(self, module: Module) -> None:
        code = module.code
        check_known(code)
        self.module = module
        self.types = {op[1]: op for op in code if op[0] in TYPES}
        self.type_of = {op[2]: op[1] for op in code if op[0] in VALUES}
        self.constants = {op[2]: op[3] for op in code if op[0] == Op.Constant}
        self.imports = {text_of(op[2:]): op[1] for op in code if op[0] == Op.ExtInstImport}
        self.capabilities = {op[1] for op in code if op[0] == Op.Capability}
        self.preamble = [op for op in code if op[0] in PREAMBLE and op[0] != Op.Capability]
        # By the target, the member or None, and the decoration.
        self.decorations: defaultdict[int, dict[tuple[int | None, int], list[int]]]
        self.decorations = defaultdict(dict)
        for op in self.preamble:
            if op[0] == Op.Decorate:
                self.decorations[op[1]][None, op[2]] = op[3:]
            elif op[0] == Op.MemberDecorate:
                self.decorations[op[1]][op[2], op[3]] = op[4:]
        self.stand_ins: dict[int, int] = {}
        self.undecorated: set[int] = set()
        self.annotations: list[Instruction] = []
        self.declarations: list[Instruction] = []
        self.body: list[Instruction] = []
        self.linked: list[Instruction] = []
        # The basic types go first, so that any new declaration may use them.
        self._basic = [op for op in code if op[0] in BASIC_TYPES]
        self._declared = {(op[0], *op[2:]): op[1] for op in self._basic}
        self._first_new_id = module.new_id()
        self.uint = self.declare(Op.TypeInt, 32, 0)
        self.uvec2 = self.declare(Op.TypeVector, self.uint, 2)
        self.boolean = self.declare(Op.TypeBool)

    def rewrite_declaration(self, op: Instruction) -> None:
        if op[0] == Op.TypeFunction:
            # Stand-ins can make two of these alike, and a module may hold only one.
            twin = self.declare(op[0], *map(self.actual, op[2:]), preferred_id=op[1])
            if twin != op[1]:
                self.stand_ins[op[1]] = twin
        else:
            self.declarations.append(op)

    @abstractmethod
    def rewrite(self, op: Instruction) -> None:
        """Adds to `body` what takes the place of an instruction in a function."""

    def run(self, dropped: Iterable[Capability] = ()) -> None:
        rewrite = self.rewrite_declaration
        for op in self.module.code:
            if op[0] == Op.Function:
                rewrite = self.rewrite
            if op[0] not in PREAMBLE and op[0] not in BASIC_TYPES:
                rewrite(op)
        gone = self.undecorated.union(self.stand_ins)
        self.module.code = [
            *([Op.Capability, one] for one in sorted(self.capabilities.difference(dropped))),
            *(op for op in self.preamble if op[0] not in _ANNOTATIONS or op[1] not in gone),
            *self.annotations,
            *(op for op in self._basic if op[1] not in self.stand_ins),
            *self.declarations,
            *self.body,
            *self.linked,
        ]

    def declare(self, opcode: int, *operands: int, preferred_id: int = 0) -> int:
        """The one such type."""
        key = (opcode, *operands)
        if key not in self._declared:
            self._declared[key] = result = preferred_id or self.module.new_id()
            op = self.types[result] = [opcode, result, *operands]
            (self._basic if opcode in BASIC_TYPES else self.declarations).append(op)
        return self._declared[key]

    def constant(self, number: int) -> int:
        """A uint."""
        key = (Op.Constant, number)
        if key not in self._declared:
            self._declared[key] = result = self.module.new_id()
            self.type_of[result] = self.uint
            self.declarations.append([Op.Constant, self.uint, result, number])
        return self._declared[key]

    def actual(self, type_id: int) -> int:
        return self.stand_ins.get(type_id, type_id)

    def emit(self, opcode: int, type_id: int, *operands: int) -> int:
        result = self.module.new_id()
        self.type_of[result] = type_id
        self.body.append([opcode, self.actual(type_id), result, *operands])
        return result

    def built_in(self, which: BuiltIn, type_id: int) -> int:
        """Loads it, from the module's variable or from a new one."""
        key = None, Decoration.BuiltIn
        variable = next((at for at, its in self.decorations.items() if its.get(key) == [which]), 0)
        if not variable:
            pointer, variable = self.declare(Op.TypePointer, INPUT, type_id), self.module.new_id()
            self.declarations.append([Op.Variable, pointer, variable, INPUT])
            self.annotations.append([Op.Decorate, variable, Decoration.BuiltIn, which])
            self.decorations[variable][key] = [which]
            next(op for op in self.preamble if op[0] == Op.EntryPoint).append(variable)
        return self.emit(Op.Load, type_id, variable)

    def grid_layers(self) -> int:
        """A 1 that no compiler can foresee: the library's grids are flat."""
        groups = self.built_in(BuiltIn.NumWorkgroups, self.declare(Op.TypeVector, self.uint, 3))
        return self.emit(Op.CompositeExtract, self.uint, groups, 2)

    def replace(self, op: Instruction, value: int) -> None:
        """Makes `value` the result of `op`."""
        self.undecorated.add(op[2])
        if value > self._first_new_id and result_of(self.body[-1]) == value:
            self.body[-1][2] = op[2]
        else:
            self.body.append([Op.CopyObject, self.actual(op[1]), op[2], value])

    def scalar(self, type_id: int) -> int:
        declared = self.types[type_id]
        return declared[2] if declared[0] == Op.TypeVector else type_id

    def count(self, type_id: int) -> int:
        declared = self.types[type_id]
        return declared[3] if declared[0] == Op.TypeVector else 1

    def width(self, type_id: int) -> int:
        """That of a number, or of a vector's components. 0 for other types."""
        declared = self.types[self.scalar(type_id)]
        return declared[2] if declared[0] in (Op.TypeInt, Op.TypeFloat) else 0

    def is_float(self, type_id: int) -> bool:
        return self.types[self.scalar(type_id)][0] == Op.TypeFloat

    def components(self, value: int) -> list[int]:
        type_id = self.type_of[value]
        scalar = self.scalar(type_id)
        if scalar == type_id:
            return [value]
        return [
            self.emit(Op.CompositeExtract, scalar, value, k) for k in range(self.count(type_id))
        ]

    def compose(self, type_id: int, parts: list[int]) -> int:
        """A scalar or vector."""
        return parts[0] if len(parts) == 1 else self.emit(Op.CompositeConstruct, type_id, *parts)
