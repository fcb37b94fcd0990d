"""Copies the functions of shaders/lowering into a module that calls them."""

from __future__ import annotations

import functools
import re
from collections import defaultdict

from ..compiler import prepare
from ..files import LIBRARY_DIR
from ..spirv import Instruction, Module, text_of
from .grammar import Op, id_places, result_of
from .rewriter import BASIC_TYPES, Rewriter

_FOLDER = LIBRARY_DIR / "lowering"
_SIGNATURE = re.compile(r"^\w+ (\w+)\((const [^)]*)\) \{", re.MULTILINE)


def _calls() -> str:
    """glslang keeps only the functions that are called."""
    text = "".join(file.read_text("utf-8") for file in sorted(_FOLDER.glob("*.glsl")))
    return "".join(
        f"{name}({', '.join(f'{one.split()[1]}(0)' for one in parameters.split(','))});\n"
        for name, parameters in _SIGNATURE.findall(text)
    )


class _Library:
    def __init__(self) -> None:
        program = prepare(_FOLDER / "library.comp", None, (), None, {"calls": _calls()})
        self.ids: dict[str, int] = {}
        self.imports: dict[int, str] = {}
        self.decorations: defaultdict[int, list[Instruction]] = defaultdict(list)
        # A declaration, or all of a function.
        self.definitions: dict[int, list[Instruction]] = {}
        function = None
        for op in Module(program.spirv()).code:
            if op[0] == Op.Function:
                function = self.definitions[op[2]] = []
            if function is not None:
                function.append(op)
            elif op[0] == Op.Name and "(" in (name := text_of(op[2:])):
                self.ids[name.partition("(")[0]] = op[1]
            elif op[0] == Op.ExtInstImport:
                self.imports[op[1]] = text_of(op[2:])
            elif op[0] in (Op.Decorate, Op.MemberDecorate):
                self.decorations[op[1]].append(op)
            elif result := result_of(op):
                self.definitions[result] = [op]


_library = functools.cache(_Library)


class Linker:
    def __init__(self, target: Rewriter) -> None:
        self._target, self._library = target, _library()
        self._ids = {old: target.imports[name] for old, name in self._library.imports.items()}

    def call(self, name: str, *arguments: int) -> int:
        function = self._library.ids[name]
        result_type = self._link(self._library.definitions[function][0][1])
        return self._target.emit(Op.FunctionCall, result_type, self._link(function), *arguments)

    def _link(self, old: int) -> int:
        """The target's id for one of the library's, with all that it needs."""
        if old in self._ids:
            return self._ids[old]
        target, code = self._target, self._library.definitions.get(old, [])
        if code and code[0][0] in (*BASIC_TYPES, Op.TypeFunction):
            self._ids[old] = 0
            opcode, _, *operands = self._renumbered(code[0])
            self._ids[old] = target.declare(opcode, *operands)
            return self._ids[old]
        new = self._ids[old] = target.module.new_id()
        target.annotations += ([op[0], new, *op[2:]] for op in self._library.decorations[old])
        copy = [self._renumbered(op) for op in code]
        (target.linked if len(code) > 1 else target.declarations).extend(copy)
        return new

    def _renumbered(self, op: Instruction) -> Instruction:
        copy = op[:]
        for at in id_places(op):
            copy[at] = self._link(op[at])
        return copy
