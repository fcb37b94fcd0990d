"""Rewrites the formats that a shader declares for its storage images.

kp's programs bind Images of other formats than they declare. Vulkan leaves the result undefined, so
an Algorithm runs a copy of the shader that declares the Images' own.
"""

from __future__ import annotations

from functools import lru_cache

from .. import _core
from .._errors import ArgumentTypeError, ShaderError
from . import load
from .spirv import Instruction, Module

_CAPABILITY, _TYPE_VECTOR, _TYPE_IMAGE, _TYPE_POINTER = 17, 23, 25, 32
_VARIABLE, _LOAD, _COPY_OBJECT, _IMAGE_WRITE = 59, 61, 83, 99
_FIRST_CONSTANT, _DECORATIONS = 41, (71, 72, 332, 5632, 5633)
# The operand of OpTypeImage.
_FORMAT = 8
# Every device has these; the others need a capability.
_BASIC_FORMATS = {1, 2, 3, 4, 5, 21, 22, 23, 24, 30, 31, 32, 33}
_EXTENDED_FORMATS = 49

# A variable's id, its new SpvImageFormat, and that format's number of channels.
_Change = tuple[int, int, int]


class _Module(Module):
    def image_type(self, model: Instruction, image_format: int) -> int:
        """A type like `model` in that format, which is declared no later than `model` is."""
        operands = [*model[2:_FORMAT], image_format, *model[_FORMAT + 1 :]]
        after = self.code.index(model) + 1
        for at, op in enumerate(self.code):
            # A module may not declare one type twice.
            if op[0] == _TYPE_IMAGE and op[2:] == operands:
                if at > after:
                    self.code.insert(after, self.code.pop(at))
                return op[1]
        self.code.insert(after, [_TYPE_IMAGE, self.new_id(), *operands])
        return self.code[after][1]

    def retype(self, variable_id: int, image_format: int) -> set[int]:
        """Returns the ids of the images that are loaded from the variable."""
        variable = self.find(_VARIABLE, 2, variable_id)
        _, _, storage, old = self.find(_TYPE_POINTER, 1, variable[1])
        image = self.image_type(self.find(_TYPE_IMAGE, 1, old), image_format)
        variable[1] = pointer = self.new_id()
        self.code.insert(self.code.index(variable), [_TYPE_POINTER, pointer, storage, image])
        types = {variable_id: pointer}
        for op in self.code:
            if op[0] in (_LOAD, _COPY_OBJECT) and op[3] in types:
                op[1] = types[op[2]] = image if op[0] == _LOAD else types[op[3]]
        needed = [_CAPABILITY, _EXTENDED_FORMATS]
        if image_format not in _BASIC_FORMATS and needed not in self.code:
            self.code.insert(0, needed)
        return set(types)

    def writes_fewer(self, images: set[int], channels: int) -> bool:
        """Whether a store to one of the images leaves out some of its channels."""
        vectors = {op[1] for op in self.code if op[0] == _TYPE_VECTOR and op[3] >= channels}
        # From the constants on, an instruction that starts with a type goes on with its result.
        wide = {
            op[2]
            for op in self.code
            if op[0] >= _FIRST_CONSTANT and op[0] not in _DECORATIONS
            if len(op) > 2 and op[1] in vectors
        }
        stored = (op[3] for op in self.code if op[0] == _IMAGE_WRITE and op[1] in images)
        return channels > 1 and not wide.issuperset(stored)


@lru_cache(maxsize=64)
def _rewrite(spirv: bytes, changes: tuple[_Change, ...]) -> bytes:
    module = _Module(spirv)
    for variable, image_format, channels in changes:
        if module.writes_fewer(module.retype(variable, image_format), channels):
            raise ShaderError(f"it stores fewer than the Image's {channels} channels")
    return module.assemble()


def with_formats(shader: _core.Shader, changes: list[_Change], mismatch: str) -> _core.Shader:
    """`mismatch` describes the bindings whose formats change."""
    reflection = shader.reflection
    try:
        spirv = _rewrite(shader.spirv, tuple(changes))
        return load(spirv, entry_point=reflection.entry_point, name=reflection.name)
    except ShaderError as error:
        raise ArgumentTypeError(f"{mismatch}, and the shader cannot use that: {error}") from None
