"""SPIR-V that GLSL cannot express, made by editing what the compiler gives."""

import glsl
import numpy as np

import kompute_c as kc

HEADER_WORDS = 5
OP_EXTENSION, OP_ENTRY_POINT, OP_EXECUTION_MODE, OP_CAPABILITY, OP_FUNCTION = 10, 15, 16, 17, 54
OP_NAME, OP_MEMBER_NAME = 5, 6
MODEL_VERTEX = 0


def parse(spirv):
    """The header's words, and a list of [opcode, *operands]."""
    words = np.frombuffer(spirv, np.uint32).tolist()
    instructions, at = [], HEADER_WORDS
    while at < len(words):
        length = words[at] >> 16
        instructions.append([words[at] & 0xFFFF, *words[at + 1 : at + length]])
        at += length
    return words[:HEADER_WORDS], instructions


def assemble(header, instructions):
    words = list(header)
    for opcode, *operands in instructions:
        words += [(len(operands) + 1) << 16 | opcode, *operands]
    return np.array(words, np.uint32).tobytes()


def literal(text):
    return np.frombuffer(text.encode().ljust(len(text) // 4 * 4 + 4, b"\0"), np.uint32).tolist()


def position(instructions, opcode):
    return [instruction[0] for instruction in instructions].index(opcode)


def without(spirv, *opcodes):
    header, instructions = parse(spirv)
    return assemble(header, [each for each in instructions if each[0] not in opcodes])


def with_capability(spirv, capability, extension=None):
    header, instructions = parse(spirv)
    if extension:
        capabilities = sum(each[0] == OP_CAPABILITY for each in instructions)
        instructions.insert(capabilities, [OP_EXTENSION, *literal(extension)])
    return assemble(header, [[OP_CAPABILITY, capability], *instructions])


def vertex_shader():
    header, instructions = parse(
        without(kc.compile("#version 450\nvoid main() {}"), OP_EXECUTION_MODE)
    )
    instructions[position(instructions, OP_ENTRY_POINT)][1] = MODEL_VERTEX
    return assemble(header, instructions)


def with_entry_points(*names):
    """A module whose n-th entry point stores 100 + n in binding n; there are at most two."""
    source = glsl.shader(
        """layout(binding = 0) buffer A { uint a[]; };
        layout(binding = 1) buffer B { uint b[]; };
        void first() { a[0] = 100u; }
        void second() { b[0] = 101u; }""",
        "first(); second();",
        glsl.SINGLE,
    )
    header, instructions = parse(kc.compile(source))
    functions = [each[2] for each in instructions if each[0] == OP_FUNCTION][1:]
    at = position(instructions, OP_ENTRY_POINT)
    (_, model, _, *rest), (_, _, *mode) = instructions[at : at + 2]
    interface = rest[len(literal("main")) :]
    chosen = list(zip(functions, names, strict=False))
    instructions[at : at + 2] = [
        *(
            [OP_ENTRY_POINT, model, function, *literal(name), *interface]
            for function, name in chosen
        ),
        *([OP_EXECUTION_MODE, function, *mode] for function, _ in chosen),
    ]
    # An entry point may not be called, so `main`, the first function, loses its calls.
    op_function_call = 57
    return without(assemble(header, instructions), op_function_call)
