"""Shaders that must never reach the driver."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import glsl
import numpy as np
import pytest
from isolation import isolated
from spirv_modules import vertex_shader, with_capability
from support import MIB, REFUSAL, assert_usable, distinct, raises

import kompute_c as kc

OUTPUT = "layout(binding = 0) buffer V { uint v[]; };"
SHARING = "tile[i] = v[i]; barrier(); v[i] = tile[v[0]];"


def refused(mgr, shader, *causes, kind=REFUSAL):
    tensor = mgr.tensor_t(distinct(4))
    for build in (mgr.kernel, lambda shader: mgr.algorithm([tensor], shader)):
        with raises(kind, *causes):
            build(shader)


@isolated
def test_bytes_that_are_no_compute_module(mgr):
    spirv = kc.compile(glsl.INCREMENT)
    words = np.frombuffer(spirv, np.uint32)
    future_version = np.concatenate([words[:1], np.uint32([0x00020000]), words[2:]])
    for shader, cause in (
        (b"", "empty|0 bytes"),
        (spirv[:-1], "multiple of 4|truncated"),
        (spirv[:-4], "SPIR-V"),
        (spirv[:20], "SPIR-V|entry point"),
        (spirv + bytes(4), "SPIR-V"),
        (words.byteswap().tobytes(), "swap|endian|byte order"),
        (future_version.tobytes(), "version|header"),
        (bytes(range(64)), "SPIR-V"),
        (glsl.INCREMENT.encode(), "GLSL"),
        (vertex_shader(), "compute"),
    ):
        refused(mgr, shader, cause, kind=ValueError)
        with raises(ValueError, cause):
            kc.reflect(shader)
    with raises(kc.CompileError):
        mgr.kernel(spirv[:-4])
    assert mgr.stats()["shader_modules"] == 0
    assert_usable(mgr)


@isolated
def test_every_truncation_is_refused_and_no_changed_word_crashes_reflection():
    spirv = kc.compile(glsl.SAXPY)
    for length in range(0, len(spirv), 4):
        with raises(ValueError):
            kc.reflect(spirv[:length])
    generator, refusals = random.Random(5), 0
    for _ in range(1500):
        words = np.frombuffer(spirv, np.uint32).copy()
        words[generator.randrange(words.size)] = generator.choice(
            [0, 1, 7, 30, 2**16, 2**31, 2**32 - 1]
        )
        try:
            kc.reflect(words)
        except REFUSAL:
            refusals += 1
    assert refusals > 1000


@isolated
def test_an_unknown_extension_is_named(mgr):
    shader_capability, name = 1, "SPV_NO_such_extension"
    refused(mgr, with_capability(kc.compile(glsl.INCREMENT), shader_capability, name), name)


def test_too_much_shared_memory_also_through_specialization(mgr):
    limit = mgr.get_device_properties()["max_shared_memory"]
    words = limit // 4
    refused(mgr, glsl.shader(f"{OUTPUT} shared uint tile[{words + 1}];", SHARING), limit, limit + 4)
    for size in ("N", "N / 2 * 2"):
        source = glsl.shader(
            f"{OUTPUT} layout(constant_id = 0) const uint N = 64; shared uint tile[{size}];",
            SHARING,
        )
        mgr.kernel(source, spec={"N": words})
        for too_many in (words + 2, 2**30, 2**31 - 2):
            with raises(REFUSAL, "shared", limit):
                mgr.kernel(source, spec={"N": too_many})
        with raises(REFUSAL, "shared", limit):
            mgr.algorithm([mgr.tensor_t(distinct(4))], source, spec_consts=[words + 2])
        for no_length in (0, 2**32 - 2):
            with raises(REFUSAL, "length|shared"):
                mgr.kernel(source, spec={"N": no_length})


def test_too_large_a_group_also_through_specialization(mgr):
    properties = mgr.get_device_properties()
    limit, sides = properties["max_work_group_invocations"], properties["max_work_group_size"]
    refused(mgr, glsl.shader(OUTPUT, "v[i]++;", f"local_size_x = {limit}, local_size_y = 2"), limit)
    source = glsl.shader(
        OUTPUT, "v[i]++;", "local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2"
    )
    for size in ((limit, 2, 1), (sides[0] + 1, 1, 1), (1, 1, sides[2] + 1), (2**16, 2**16, 1)):
        with raises(REFUSAL, "group|local", f"{limit}|{sides[2]}"):
            mgr.kernel(source, spec=dict(enumerate(size)))


def test_too_many_push_constants(mgr):
    limit = mgr.get_device_properties()["max_push_constants"]
    block = f"layout(push_constant) uniform P {{ uint p[{limit // 4 + 1}]; }};"
    refused(mgr, glsl.shader(OUTPUT + block, "v[i] = p[i];"), "push", limit, limit + 4)


@isolated
def test_many_bindings_and_far_binding_numbers_work_or_are_refused(mgr):
    for numbers in ([0, 1000], [60_000], range(31), range(40), range(300)):
        source = glsl.shader(
            "".join(f"layout(binding = {n}) buffer B{n} {{ uint b{n}; }};" for n in numbers),
            "".join(f"b{n} += {n}u;" for n in numbers),
            glsl.SINGLE,
        )
        arrays = [mgr.array(np.uint32(5)) for _ in numbers]
        try:
            mgr.kernel(source)(*arrays, over=1)
        except REFUSAL as error:
            assert "bind" in str(error) or "buffers" in str(error)
        else:
            assert [array.item() for array in arrays] == [n + 5 for n in numbers]


def test_an_include_cycle_is_named(tmp_path):
    (tmp_path / "ping.glsl").write_text('#include "pong.glsl"\n')
    (tmp_path / "pong.glsl").write_text('#include "ping.glsl"\n')
    with raises(kc.CompileError, r"p[io]ng\.glsl"):
        kc.compile(glsl.shader('#include "ping.glsl"', ""), include_dirs=[tmp_path])


@pytest.mark.parametrize(("depth", "copies"), [(40, 1), (30, 2)], ids=["deep", "doubling"])
def test_includes_that_grow_without_bound(tmp_path, depth, copies):
    for level in range(depth):
        (tmp_path / f"{level}.glsl").write_text(f'#include "{level + 1}.glsl"\n' * copies)
    (tmp_path / f"{depth}.glsl").write_text(f"// {'x' * 10_000}\n;" + " " * 10_000)
    with raises(REFUSAL, "32" if copies == 1 else "4 MiB|4194304"):
        kc.compile(glsl.shader('#include "0.glsl"', ""), include_dirs=[tmp_path])


@isolated
def test_size_and_nesting_limits():
    def storing(expression, declarations=""):
        return glsl.shader(OUTPUT + declarations, f"v[0] = {expression};")

    assert kc.compile(storing("(" * 200 + "i" + ")" * 200))
    for source, cause in (
        (storing("(" * 100_000 + "i" + ")" * 100_000), "256"),
        (glsl.shader("", "{" * 300 + "}" * 300), "256"),
        (glsl.INCREMENT + " " * (4 * MIB), "4 MiB|4194304"),
    ):
        with raises(REFUSAL, cause):
            kc.compile(source)
    with raises(ValueError, "16 MiB|16777216"):
        kc.reflect(kc.compile(glsl.INCREMENT) + bytes(16 * MIB))


@isolated
def test_small_sources_that_expand_without_bound(mgr):
    def doubling(first, each, levels):
        return first + "".join(each.format(n + 1, n) for n in range(levels))

    macro, function = "#define A{0} A{1} A{1}\n", "void f{0}() {{ f{1}(); f{1}(); }}"
    for declarations, body, cause in (
        (doubling("void f0() { v[0]++; }", function, 30), "f30();", "inlin"),
        (
            "struct S { uint x[4000000]; }; layout(binding = 1) buffer B { S a, b; };",
            "a = b;",
            "limit",
        ),
    ):
        with raises(REFUSAL, cause):
            mgr.kernel(glsl.shader(OUTPUT + declarations, body))
    modest = doubling("\n#define A0 v[0]++;\n", macro, 3) + doubling(
        "void f0() { A3 }", function, 3
    )
    array = mgr.array(distinct(1))
    mgr.kernel(glsl.shader(OUTPUT + modest, "f3();", glsl.SINGLE))(array, over=1)
    assert array.item() == 65


@pytest.mark.parametrize("shape", ["sum", "negations", "else if", "structs"])
@isolated
def test_depth_without_brackets_compiles_or_is_refused_on_a_small_stack(shape):
    declarations, body = {
        "sum": ("", "v[0] = i" + " + i" * 30_000 + ";"),
        "negations": ("", "v[0] = " + "~" * 30_000 + "i;"),
        "else if": ("", "if (i == 0u) v[0] = 1u; else " * 3000 + ";"),
        "structs": (
            "struct S0 { uint x; };"
            + "".join(f"struct S{n + 1} {{ S{n} x; }};" for n in range(300))
            + "layout(binding = 1) buffer D { S300 deep; };",
            "v[0] = deep" + ".x" * 301 + ";",
        ),
    }[shape]

    def attempt():
        try:
            return kc.reflect(glsl.shader(OUTPUT + declarations, body)).bindings[0].name
        except REFUSAL as error:
            assert not isinstance(error, RecursionError)
            return "v"

    threading.stack_size(MIB)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(attempt).result() == "v"
