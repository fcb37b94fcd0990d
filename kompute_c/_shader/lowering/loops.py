"""The pass that makes loops safe for the drivers that run on a CPU.

SwiftShader, and lavapipe in Mesa 22.3, go on computing a loop's values for lanes that have left it.
They guard only phis, and a loop with one exit needs none for the values that are used after it.
Each loop that has no exit at its top therefore gets one, which no invocation takes.

Unless the driver `unrolls`, requests for that are dropped. With them, SwiftShader takes minutes and
gigabytes to compile a panel of LU.
"""

from __future__ import annotations

from ..spirv import Instruction, Module
from .grammar import Op
from .rewriter import Rewriter

_UNROLL = 1


class Loops(Rewriter):
    def __init__(self, module: Module, unrolls: bool) -> None:
        super().__init__(module)
        self._unrolls = unrolls
        always = {op[2] for op in module.code if op[0] == Op.ConstantTrue}
        # For each block that ends in a test, where that can lead.
        self._exits: dict[int, list[int]] = {}
        label = 0
        for op in module.code:
            if op[0] == Op.Label:
                label = op[1]
            elif op[0] == Op.BranchConditional and op[1] not in always:
                self._exits[label] = op[2:4]

    def rewrite(self, op: Instruction) -> None:
        if op[0] == Op.LoopMerge and not self._unrolls:
            op[3] &= ~_UNROLL
        follows_header = op[0] == Op.Branch and self.body[-1][0] == Op.LoopMerge
        if not follows_header or self.body[-1][1] in self._exits.get(op[1], ()):
            self.body.append(op)
            return
        merge = self.body.pop()
        runs = self.emit(Op.INotEqual, self.boolean, self.grid_layers(), self.constant(0))
        self.body += merge, [Op.BranchConditional, runs, op[1], merge[1]]
