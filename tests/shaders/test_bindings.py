"""What a shader can declare: uniforms, entry points, sized types, structs and exact lengths."""

import glsl
import numpy as np
import pytest
from spirv_modules import OP_MEMBER_NAME, OP_NAME, with_entry_points, without
from support import (
    BAD_ARGUMENT,
    PARTICLE,
    REFUSAL,
    dispatch,
    distinct,
    identical,
    on_device,
    raises,
    require_features,
    same,
)

import kompute_c as kc

SIZED = {
    "uint8": ("uint8_t", "storageBuffer8BitAccess", "shaderInt8"),
    "int16": ("int16_t", "storageBuffer16BitAccess", "shaderInt16"),
    "float16": ("float16_t", "storageBuffer16BitAccess", "shaderFloat16"),
    "int64": ("int64_t", "shaderInt64"),
    "float64": ("double", "shaderFloat64"),
}
UNIFORM = glsl.shader(
    """layout(binding = 0) uniform Line { float slope; float intercept; } line;
    layout(binding = 1) buffer V { float v[]; };""",
    "if (i < v.length()) v[i] = line.slope * v[i] + line.intercept;",
)
PARTICLES = glsl.shader(
    """struct Particle { vec3 position; float mass; uvec4 id; };
    layout(binding = 0) buffer B { Particle particles[]; };""",
    """if (i >= particles.length()) return;
    particles[i].position *= particles[i].mass; particles[i].id.w++;""",
)
POINTS = glsl.shader(
    "layout(binding = 0) buffer B { vec3 points[]; };", "if (i < points.length()) points[i] *= 2.0;"
)


@pytest.mark.parametrize("dtype", SIZED)
def test_sized_storage_of_odd_length(mgr, dtype):
    name, *features = SIZED[dtype]
    require_features(mgr, *features)
    source = glsl.shader(
        f"layout(binding = 0) buffer V {{ {name} v[]; }};",
        f"if (i < v.length()) v[i] += {name}(v.length());",
        extensions=glsl.SIZED_TYPES,
    )
    values = distinct(7, dtype, start=2**40 if "64" in dtype else 1)
    tensor, array = mgr.tensor_t(values), mgr.array(values)
    dispatch(mgr, [tensor], source)
    mgr.kernel(source)(array, over=7)
    identical(tensor.data(), values + values.dtype.type(7))
    identical(array.numpy(), tensor.data())


def test_a_binding_is_rounded_up_to_a_word_for_wider_elements(mgr):
    tensor, length = mgr.tensor_t(distinct(5, np.uint8)), mgr.tensor_t(distinct(1))
    dispatch(mgr, [tensor, length], glsl.LENGTH)
    same(length, [2])


@pytest.mark.parametrize("size", [0, 1, 3, 63, 65, 100_003])
def test_the_shader_sees_the_exact_length(mgr, size):
    length = mgr.array(np.uint32([99]))
    mgr.kernel(glsl.LENGTH)(mgr.empty(size, np.uint32), length, over=1)
    assert length.item() == size


def test_uniform_buffers(mgr):
    line, values = mgr.tensor([2, 0.5]), mgr.tensor([1, 2, 3])
    dispatch(mgr, [line, values], UNIFORM)
    same(values, [2.5, 4.5, 6.5])
    mgr.kernel(UNIFORM)(line=mgr.array(np.float32([-1, 1])), v=values, over=3)
    same(values.as_array(), [-1.5, -3.5, -5.5])


def test_a_buffer_smaller_than_its_block_is_refused(mgr):
    short, values = mgr.tensor([2]), mgr.tensor([1, 2, 3])
    with raises(ValueError, "line", "8", "4"):
        mgr.algorithm([short, values], UNIFORM)
    with raises(ValueError, "line", "8", "4"):
        mgr.kernel(UNIFORM)(short, values, over=3)


def test_a_specialized_block_needs_its_specialized_size(mgr):
    source = glsl.shader(
        "layout(constant_id = 0) const int N = 64; layout(binding = 0) buffer V { uint v[N]; };",
        "v[N - 1] = 5u;",
        glsl.SINGLE,
    )
    array = mgr.array(distinct(2))
    mgr.kernel(source, spec={"N": 2})(array, over=1)
    same(array, [1, 5])


def test_specialized_push_constants_arrive_whole_or_are_refused(mgr):
    source = glsl.shader(
        """layout(constant_id = 0) const int N = 2; layout(binding = 0) buffer V { uint v; };
        layout(push_constant) uniform P { uint p[N]; };""",
        "v = p[N - 1];",
        glsl.SINGLE,
    )
    with raises(REFUSAL, "push"):
        mgr.kernel(source, spec={"N": 10_000})
    tensor = mgr.tensor_t(distinct(1))
    try:
        dispatch(mgr, [tensor], source, spec_consts=[4], push_consts=[5, 6, 7, 8])
    except REFUSAL as error:
        assert "push" in str(error)
    else:
        same(tensor, [8])


def test_the_only_entry_point_is_the_default_whatever_its_name(mgr):
    tensor = mgr.tensor_t(distinct(1))
    dispatch(mgr, [tensor], with_entry_points("only"))
    same(tensor, [100])


def test_each_entry_point_needs_only_its_own_bindings(mgr):
    spirv, tensor = with_entry_points("left", "right"), mgr.tensor_t(distinct(1))
    dispatch(mgr, [None, tensor], spirv, entry_point="right")
    same(tensor, [101])
    mgr.kernel(spirv, entry_point="left")(a=tensor, over=1)
    same(tensor.as_array(), [100])


@pytest.mark.parametrize("entry_point", [None, "main"])
def test_an_unclear_entry_point_lists_the_choices(mgr, entry_point):
    with raises(ValueError, "left", "right"):
        mgr.kernel(with_entry_points("left", "right"), entry_point=entry_point)


def test_a_module_without_names_runs_by_position(mgr):
    source, target = mgr.array(distinct(5)), mgr.zeros(5, np.uint32)
    mgr.kernel(without(kc.compile(glsl.SUCCESSOR), OP_NAME, OP_MEMBER_NAME))(source, target, over=5)
    same(target, distinct(5) + 1)


def test_structured_dtypes(mgr):
    particles = np.array([((n, n + 1, n + 2), n + 3, (0, 1, 2, n)) for n in range(5)], PARTICLE)
    tensor, array = mgr.tensor_t(particles), mgr.array(particles)
    dispatch(mgr, [tensor], PARTICLES)
    mgr.kernel(PARTICLES)(array, over=5)
    particles["position"] *= particles["mass"][:, None]
    particles["id"][:, 3] += 1
    identical(tensor.data(), particles)
    identical(array.numpy(), particles)


def test_a_structured_dtype_of_another_stride_shows_both_layouts(mgr):
    short = np.dtype([("position", "f4", 3), ("mass", "f4"), ("id", "u4", 3)])
    with raises(BAD_ARGUMENT, "particles") as caught:
        mgr.kernel(PARTICLES)(mgr.zeros(8, short), over=8)
    assert all(word in str(caught.value) for word in ("28", "32", "mass"))


def test_a_structured_dtype_of_other_fields_is_refused(mgr):
    swapped = np.dtype([("id", "u4", 4), ("position", "f4", 3), ("mass", "f4")])
    with raises(BAD_ARGUMENT, "particles"):
        mgr.kernel(PARTICLES)(mgr.zeros(8, swapped), over=8)


def test_the_vec3_trap(mgr):
    kernel = mgr.kernel(POINTS)
    with raises(BAD_ARGUMENT, "points") as caught:
        kernel(mgr.zeros((8, 3), np.float32), over=8)
    assert all(word in str(caught.value) for word in ("12", "16"))
    values = distinct(32, np.float32).reshape(8, 4)
    padded = mgr.array(values)
    kernel(padded, over=8)
    same(padded, values * [2, 2, 2, 1])


def test_scalar_layout_takes_rows_of_three(mgr):
    require_features(mgr, "scalarBlockLayout")
    source = POINTS.replace("binding = 0", "binding = 0, scalar").replace(
        "450", "450\n#extension GL_EXT_scalar_block_layout : require"
    )
    values = distinct(24, np.float32).reshape(8, 3)
    points = mgr.array(values)
    mgr.kernel(source)(points, over=8)
    same(points, values * 2)


def test_writing_past_the_end_never_changes_a_neighbour(fresh_mgr):
    arrays = [fresh_mgr.array(distinct(5, start=n)) for n in range(8)]
    tensors = [on_device(fresh_mgr, distinct(5, start=n), kc.host) for n in range(8)]
    for memories in (arrays, tensors):
        fresh_mgr.kernel(glsl.UNGUARDED_WRITE)(memories[3], over=100_000)
        for n, memory in enumerate(memories):
            same(memory, 0xDEAD0000 + np.arange(5) if n == 3 else distinct(5, start=n))


@pytest.mark.parametrize(
    ("declaration", "use", "patterns"),
    [
        ("layout(r32f) uniform imageBuffer odd;", "imageLoad(odd, 0).x", ["odd", "texel buffer"]),
        ("uniform samplerBuffer odd;", "texelFetch(odd, 0).x", ["odd", "texel buffer; declare"]),
        ("buffer B { float f; } odd[2];", "odd[1].f", ["odd", "array of descriptors; give"]),
        ("uniform sampler2D odd[2];", "texture(odd[1], vec2(0)).x", ["odd", "array of descr"]),
        ("uniform samplerCube odd;", "texture(odd, vec3(1)).x", ["odd", "cube image; stack"]),
        ("uniform sampler2DArray odd;", "texture(odd, vec3(1)).x", ["odd", "array image; stack"]),
        ("uniform sampler1D odd;", "texture(odd, 0.0).x", ["odd", "1-D", "height of 1"]),
        ("uniform sampler2DMS odd;", "texelFetch(odd, ivec2(0), 0).x", ["odd", "multisampled"]),
        ("uniform sampler2DShadow odd;", "texture(odd, vec3(0))", ["shadow sampler", "compare"]),
    ],
)
def test_bindings_that_cannot_be_bound_are_refused_by_name(mgr, declaration, use, patterns):
    source = glsl.shader(
        f"layout(binding = 0) buffer O {{ float o; }}; layout(binding = 1) {declaration}",
        f"o = {use};",
    )
    with raises(REFUSAL, *patterns):
        mgr.kernel(source)
