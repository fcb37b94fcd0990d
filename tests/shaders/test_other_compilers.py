"""SPIR-V as Slang, DXC and newer glslang write it."""

import glsl
import numpy as np
import pytest
from spirv_modules import (
    OP_CAPABILITY,
    OP_EXTENSION,
    OP_FUNCTION,
    OP_NAME,
    assemble,
    literal,
    parse,
    position,
    with_capability,
)
from support import raises, same

import kompute_c as kc

OP_SOURCE, OP_EXT_INST_IMPORT, OP_EXT_INST, OP_MEMORY_MODEL, OP_TYPE_VOID = 3, 11, 12, 14, 19
OP_STORE, OP_DECORATE, OP_RETURN = 62, 71, 253
OP_EXT_INST_WITH_FORWARD_REFS, OP_DECORATE_STRING = 4433, 5632
SLANG, USER_TYPE, BINDING = 11, 5636, 33
GEOMETRY, LINKAGE, SPARSE_RESIDENCY, RAY_QUERY, FUTURE = 2, 5, 41, 4472, 60_000


def assert_increments(mgr, spirv):
    array = mgr.array(np.uint32([3, 5]))
    mgr.kernel(spirv)(array, over=2)
    same(array, [4, 6])


def edited(*edits):
    """Each edit is an opcode, and the instructions to put before the first that has it."""
    header, instructions = parse(kc.compile(glsl.INCREMENT))
    header[3] = 1000
    for opcode, *added in edits:
        at = position(instructions, opcode)
        instructions[at:at] = added
    return assemble(header, instructions)


def first(opcode, test=lambda instruction: True):
    instructions = parse(kc.compile(glsl.INCREMENT))[1]
    return next(each for each in instructions if each[0] == opcode and test(each))


def extensions(*names):
    return OP_EXT_INST_IMPORT, *([OP_EXTENSION, *literal(name)] for name in names)


def with_debug_info(name, *more):
    void = first(OP_TYPE_VOID)[1]
    return edited(
        extensions("SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"),
        (OP_MEMORY_MODEL, [OP_EXT_INST_IMPORT, 900, *literal(name)]),
        (OP_NAME, [OP_NAME, 901, *literal("scope")]),
        (OP_FUNCTION, [OP_EXT_INST_WITH_FORWARD_REFS, void, 901, 900, 777, 902]),
        (OP_RETURN, [OP_EXT_INST, void, 902, 900, 778, 901]),
        *more,
    )


@pytest.mark.parametrize("language", [SLANG, 999])
def test_a_source_language_from_the_future(mgr, language):
    header, instructions = parse(kc.compile(glsl.INCREMENT))
    instructions[position(instructions, OP_SOURCE)][1] = language
    assert_increments(mgr, assemble(header, instructions))


@pytest.mark.parametrize(
    "name", ["NonSemantic.Shader.DebugInfo.100", "NonSemantic.Future", "OpenCL.DebugInfo.100"]
)
def test_debug_instructions_from_the_future(mgr, name):
    assert_increments(mgr, with_debug_info(name))


def test_the_rest_is_still_validated():
    pointer = first(OP_STORE)[1]
    for spirv in (
        with_debug_info("Semantic.Future"),
        with_debug_info("NonSemantic.Future", (OP_RETURN, [OP_STORE, pointer, 902])),
        with_debug_info("NonSemantic.Future", (OP_RETURN, [60_000])),
    ):
        with raises(kc.CompileError, "invalid"):
            kc.reflect(spirv)


def test_annotations_for_hlsl_reflection(mgr):
    variable = first(OP_DECORATE, lambda each: each[2] == BINDING)[1]
    annotation = [OP_DECORATE_STRING, variable, USER_TYPE, *literal("rwstructuredbuffer:<uint>")]
    names = "SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"
    assert_increments(mgr, edited(extensions(*names), (OP_DECORATE, annotation)))


@pytest.mark.parametrize(
    ("capability", "extension"),
    [
        (GEOMETRY, None),
        (SPARSE_RESIDENCY, None),
        (LINKAGE, None),
        (RAY_QUERY, "SPV_KHR_ray_query"),
        (FUTURE, "SPV_KHR_future"),
    ],
)
def test_a_capability_that_is_never_used(mgr, capability, extension):
    assert_increments(mgr, with_capability(kc.compile(glsl.INCREMENT), capability, extension))


def test_the_capability_that_is_used_is_the_one_named(mgr):
    source = """#version 460
        #extension GL_EXT_ray_query : require
        void main() { rayQueryEXT query; rayQueryTerminateEXT(query); }"""
    with raises(kc.CompileError, f"capability {RAY_QUERY}"):
        mgr.kernel(with_capability(kc.compile(source), GEOMETRY))


def test_an_unknown_capability_that_is_used_is_named():
    spirv = edited((OP_CAPABILITY, [OP_CAPABILITY, FUTURE]), (OP_RETURN, [60_001]))
    with raises(kc.CompileError, f"capability {FUTURE}"):
        kc.reflect(spirv)


def test_thousands_of_unused_capabilities_are_refused(mgr):
    for capability in (GEOMETRY, FUTURE):
        with raises(kc.CompileError, "capability"):
            mgr.kernel(edited((OP_CAPABILITY, *[[OP_CAPABILITY, capability]] * 10_000)))


def test_narrow_storage_counts_as_used_where_the_type_is(mgr):
    if "workgroupMemoryExplicitLayout8BitAccess" in mgr.get_device_properties()["features"]:
        pytest.skip("needs a device that lacks a feature for narrow storage")
    name = "SPV_KHR_workgroup_memory_explicit_layout"
    assert_increments(mgr, with_capability(kc.compile(glsl.INCREMENT), 4429, name))
    narrow = kc.compile(glsl.shader("T x;", "x++;"), defines={"T": np.uint8})
    with raises(kc.CompileError, "8BitAccess"):
        mgr.kernel(with_capability(narrow, 4429, name))
