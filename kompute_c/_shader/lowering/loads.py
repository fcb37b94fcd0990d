"""The pass that keeps lavapipe from reading memory in code that no invocation runs.

In Mesa 26.2, but not in 25.0, lavapipe may go through a branch with all lanes masked off. A load
whose address it knows all lanes to share ignores that mask, so the test for a null pointer or a bad
index no longer guards it. Each address that is loaded from therefore gets a zero added, which might
differ between lanes for all that the driver can tell.
"""

from __future__ import annotations

from ..spirv import Instruction, Module
from .grammar import PHYSICAL_STORAGE_BUFFER, BuiltIn, Capability, Op
from .rewriter import Rewriter


class Loads(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._loaded = {op[3] for op in module.code if op[0] in (Op.Load, Op.AtomicLoad)}

    def rewrite(self, op: Instruction) -> None:
        is_loaded = op[0] == Op.AccessChain and op[2] in self._loaded
        if is_loaded and self.types[op[1]][2] == PHYSICAL_STORAGE_BUFFER:
            # The base, since a cast of the result would lose the members' `coherent`.
            op[3] = self._varying(op[3])
        self.body.append(op)

    def _varying(self, pointer: int) -> int:
        self.capabilities.add(Capability.GroupNonUniform)
        # Unlike the invocation's number, this is no constant in a group of one.
        lane = self.built_in(BuiltIn.SubgroupLocalInvocationId, self.uint)
        zero = self.emit(Op.ISub, self.uint, self.grid_layers(), self.constant(1))
        zero = self.emit(Op.BitwiseAnd, self.uint, zero, lane)
        words = self.emit(Op.Bitcast, self.uvec2, pointer)
        words = self.emit(Op.IAdd, self.uvec2, words, self.compose(self.uvec2, [zero, zero]))
        return self.emit(Op.Bitcast, self.type_of[pointer], words)
