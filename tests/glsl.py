"""Shaders that several test files share, so that each is built once in a run."""


def shader(declarations, body, local_size="local_size_x = 64", extensions=()):
    """A compute shader whose body sees its global x index as `i`."""
    required = "".join(f"#extension {name} : require\n" for name in extensions)
    return (
        f"#version 450\n{required}layout({local_size}) in;\n{declarations}\n"
        f"void main() {{\n    uint i = gl_GlobalInvocationID.x;\n    {body}\n}}\n"
    )


SINGLE = "local_size_x = 1"
SIZED_TYPES = ("GL_EXT_shader_explicit_arithmetic_types",)

SAXPY = shader(
    """layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) buffer Y { float y[]; };
    layout(push_constant) uniform P { float a; };""",
    "if (i < y.length()) y[i] += a * x[i];",
)

# Neither commutes with itself at another `k` nor is idempotent, so a result shows the order.
STEP = shader(
    """layout(binding = 0) buffer V { uint v[]; };
    layout(push_constant) uniform P { uint k; };""",
    "if (i < v.length()) v[i] = v[i] * 3u + k;",
)

INCREMENT = shader("layout(binding = 0) buffer V { uint v[]; };", "if (i < v.length()) v[i] += 1u;")

SUCCESSOR = shader(
    """layout(binding = 0) readonly buffer S { uint source[]; };
    layout(binding = 1) writeonly buffer T { uint target[]; };""",
    "if (i < target.length()) target[i] = source[i] + 1u;",
)

GROUP_COUNTS = shader(
    "layout(binding = 0) buffer C { uint counts[]; };",
    "if (gl_GlobalInvocationID == uvec3(0)) {"
    " counts[0] = gl_NumWorkGroups.x; counts[1] = gl_NumWorkGroups.y;"
    " counts[2] = gl_NumWorkGroups.z; }",
    "local_size_x = 4, local_size_y = 2",
)

LENGTH = shader(
    """layout(binding = 0) readonly buffer X { uint x[]; };
    layout(binding = 1) buffer N { uint n[]; };""",
    # Khronos validation takes a binding that is never loaded from for one that is written.
    "n[0] = x.length(); if (i > 0u) n[0] = x[0];",
    SINGLE,
)

UNGUARDED_WRITE = shader("layout(binding = 0) buffer V { uint v[]; };", "v[i] = 0xdead0000u + i;")

ADD_ONE_TO_IMAGE = shader(
    "layout(binding = 0, r32f) uniform image2D picture;",
    "ivec2 p = ivec2(gl_GlobalInvocationID.xy);"
    " if (all(lessThan(p, imageSize(picture))))"
    " imageStore(picture, p, imageLoad(picture, p) + 1.0);",
    "local_size_x = 8, local_size_y = 8",
)

STORE_UNIFORM = shader(
    """layout(binding = 0) buffer V { uint v[]; };
    layout(binding = 1) uniform U { uint at; uint value; };""",
    "v[at] = value;",
    SINGLE,
)

# Reads each texel of a 2-D texture of integers, `shift` texels further along its row.
SHIFTED_TEXELS = shader(
    """layout(binding = 0) uniform usampler2D source;
    layout(binding = 1) writeonly buffer T { uint target[]; };
    layout(set = 1, binding = 0) uniform U { int shift; };""",
    """ivec2 size = textureSize(source, 0);
    vec2 centre = vec2(int(i) % size.x + shift, int(i) / size.x) + 0.5;
    if (i < target.length()) target[i] = texture(source, centre / size).x;""",
)


def storing(value):
    """A shader of its own for each value, which it stores in v[0]."""
    return shader("layout(binding = 0) buffer V { uint v[]; };", f"v[0] = {value}u;", SINGLE)
