"""Small shaders for the tests of the lowering, and numbers to give them."""

import numpy as np

import kompute_c as kc
from kompute_c._planners.device import is_cpu
from kompute_c._shader import load
from kompute_c._shader.lowering import lowered
from kompute_c._shader.scalars import GLSL_NAMES

HEAD = """#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
#define REFERENCE layout(buffer_reference, scalar, buffer_reference_align = ALIGN) buffer
#define i gl_GlobalInvocationID.x
"""


def compiled(body, head=""):
    return load(
        f"{HEAD}{head}\nlayout(binding = 0) buffer B {{ T x[]; }}; void main() {{ {body} }}"
    )


def run(mgr, body, count, head="", align=1, edit=bytes, **buffers):
    """`buffers` are (a GLSL type, an array), which `body` sees as P.name.at. Returns them after."""
    blocks = [f"REFERENCE To_{name} {{ {glsl} at[]; }};" for name, (glsl, _) in buffers.items()]
    members = " ".join(f"To_{name} {name};" for name in buffers)
    text = f"""{HEAD}#define ALIGN {align}\n{head}\n{"".join(blocks)}
        layout(push_constant) uniform Pushed {{ {members} }} P;
        void main() {{ if (i >= {count}) return; {body} }}"""
    features = mgr.get_device_properties()["features"]
    shader = lowered(load(edit(kc.compile(text))), features, is_cpu(mgr))
    arrays = {name: mgr.array(host.reshape(-1).view("u1")) for name, (_, host) in buffers.items()}
    mgr.synchronize()
    mgr.kernel(shader.spirv)(over=count, **{name: x.device_address for name, x in arrays.items()})
    mgr.synchronize()
    return {k: arrays[k].numpy().view(x.dtype).reshape(x.shape) for k, (_, x) in buffers.items()}


def check(mgr, cases, before="", head="", edit=bytes, **inputs):
    """`cases` maps GLSL of `inputs` to the integers that it should give, modulo 2**64."""
    count = len(next(iter(inputs.values())))
    body = "".join(f"{GLSL_NAMES[x.dtype.name]} {k} = P.{k}.at[i];" for k, x in inputs.items())
    body += before + "".join(
        f"P.got.at[{row * count} + i] = uint64_t({glsl});" for row, glsl in enumerate(cases)
    )
    buffers = {name: (GLSL_NAMES[x.dtype.name], x) for name, x in inputs.items()}
    buffers["got"] = "uint64_t", np.zeros((len(cases), count), "u8")
    got = run(mgr, body, count, head, 8, edit, **buffers)["got"]
    for row, (glsl, expected) in zip(got, cases.items(), strict=True):
        np.testing.assert_array_equal(row, expected.astype("u8"), glsl)


def edges(dtype):
    powers = [2**n for n in (0, 1, 7, 8, 15, 16, 24, 31, 32, 33, 48, 53, 63)]
    near = {sign * power + step for power in powers for sign in (1, -1) for step in (-1, 0, 1)}
    return np.unique(np.array([x % 2**64 for x in near], "u8").astype(dtype))


def random(dtype, count, seed):
    """Of every length in bits."""
    rng = np.random.default_rng(seed)
    numbers = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return numbers >> rng.integers(8 * numbers.itemsize, size=count).astype(dtype)


def samples(dtype, count=1024, seed=0):
    known = edges(dtype)
    return np.concatenate([known, random(dtype, count - len(known), seed)])


def bits(x):
    return x.view(f"u{x.itemsize}")
