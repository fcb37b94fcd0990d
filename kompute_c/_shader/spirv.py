"""A SPIR-V module as a list of instructions, for the code that rewrites one."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from typing import TypeAlias

Instruction: TypeAlias = list[int]  # its first word is the opcode alone

_HEADER_WORDS, _BOUND = 5, 3


def _parse(words: array[int]) -> Iterator[Instruction]:
    at = _HEADER_WORDS
    while at < len(words):
        end = at + (words[at] >> 16)
        yield [words[at] & 0xFFFF, *words[at + 1 : end]]
        at = end


def text_of(words: list[int]) -> str:
    """The literal string that `words` begin with."""
    return array("I", words).tobytes().partition(b"\0")[0].decode(errors="replace")


class Module:
    def __init__(self, spirv: bytes) -> None:
        words = array("I", spirv)
        self.header, self.code = words[:_HEADER_WORDS], list(_parse(words))

    def assemble(self) -> bytes:
        words = self.header[:]
        for op in self.code:
            words.extend((len(op) << 16 | op[0], *op[1:]))
        return words.tobytes()

    def new_id(self) -> int:
        self.header[_BOUND] += 1
        return self.header[_BOUND] - 1

    def find(self, opcode: int, operand: int, value: int) -> Instruction:
        return next(op for op in self.code if op[0] == opcode and op[operand] == value)
