"""Chooses the passes that a module needs."""

from __future__ import annotations

from collections.abc import Set

from ..._errors import ShaderError
from ..spirv import Module
from .grammar import Capability, Op
from .integers import Integers
from .loads import Loads
from .loops import Loops
from .storage import Storage

_ARITHMETIC = {8: Capability.Int8, 16: Capability.Int16, 64: Capability.Int64}
_STORAGE = {8: Capability.StorageBuffer8BitAccess, 16: Capability.StorageBuffer16BitAccess}


def lower(
    spirv: bytes,
    lacking: Set[str],
    is_cpu: bool = False,
    unrolls: bool = True,
    masks_loads: bool = True,
) -> bytes:
    module = Module(spirv)

    def declares(capability: Capability) -> bool:
        return [Op.Capability, capability] in module.code

    def absent_widths() -> set[int]:
        used = (width for width, capability in _ARITHMETIC.items() if declares(capability))
        return {width for width in used if f"shaderInt{width}" in lacking}

    if declares(Capability.Int64Atomics) and "shaderInt64" in lacking:
        raise ShaderError("64-bit atomics need the device feature shaderBufferInt64Atomics")
    # A type that becomes wider can no longer describe memory. Both widths go together, because a
    # plain store would race with an atomic one to the same word.
    if any(
        declares(capability)
        and (f"storageBuffer{width}BitAccess" in lacking or width in absent_widths())
        for width, capability in _STORAGE.items()
    ):
        Storage(module).run(dropped=_STORAGE.values())
    if widths := absent_widths():
        Integers(module, widths).run(dropped=[_ARITHMETIC[width] for width in widths])
    if is_cpu and 64 in widths:
        Loops(module, unrolls).run()
    if not masks_loads:
        Loads(module).run()
    return module.assemble()
