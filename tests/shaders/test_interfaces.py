"""Descriptor sets, bindings that go unused, and subgroups of a chosen size."""

import inspect
import pickle
import traceback

import glsl
import numpy as np
import pytest
from support import BAD_ARGUMENT, dispatch, raises, require_features, same

import kompute_c as kc

SETS = glsl.shader(
    """layout(set = 7, binding = 0) readonly buffer C { int c; };
    layout(set = 0, binding = 1) buffer O { int o; };
    layout(set = 1, binding = 5) readonly buffer B { int b; };
    layout(set = 1, binding = 1) readonly buffer A { int a; };""",
    "o = 100 * a + 10 * b + c;",
    glsl.SINGLE,
)
GAPS = glsl.shader(
    """layout(binding = 0) buffer U { uint first[]; };
    layout(binding = 1) buffer V { uint v[]; };
    layout(binding = 2) uniform sampler2D picture;
    layout(binding = 3) uniform W { float last; };""",
    "v[0] += 1u;",
    glsl.SINGLE,
)
SUBGROUP_SIZE = glsl.shader(
    "layout(binding = 0) buffer V { uint v[]; };",
    "v[i] = subgroupAdd(1u);",
    "local_size_x_id = 0",
    ["GL_KHR_shader_subgroup_arithmetic"],
)


def test_buffers_go_in_order_of_set_then_binding(mgr):
    assert [(each.name, each.set, each.index) for each in kc.reflect(SETS).bindings] == [
        ("o", 0, 1),
        ("a", 1, 1),
        ("b", 1, 5),
        ("c", 7, 0),
    ]
    out, *digits = (mgr.array([n], np.int32) for n in range(4))
    for kernel in (mgr.kernel(SETS), pickle.loads(pickle.dumps(mgr.kernel(SETS)))):
        out.fill(0)
        kernel(out, *digits, over=1)
        same(out, [123])


def test_an_algorithms_other_sets_follow_its_last_binding_of_set_zero(mgr):
    tensors = [mgr.tensor_t(np.int32([n])) for n in range(4)]
    dispatch(mgr, [None, *tensors], SETS)
    same(tensors[0], [123])
    with raises(ValueError, "'c'", "position 4"):
        mgr.algorithm([None, *tensors[:3]], SETS)


def test_unused_bindings_may_be_none_or_left_out(mgr):
    kernel, v, spare = mgr.kernel(GAPS), mgr.zeros(1, np.uint32), mgr.zeros(1, np.uint32)
    kernel(None, v, over=1)
    kernel(None, v, None, {"last": 1.0}, over=1)
    kernel(spare, v, last=None, over=1)
    kernel(v=v, over=1)
    same(v, [4])
    with raises(TypeError, "missing", "'v'"):
        kernel(v, over=1)
    with raises(TypeError, "'v'", "None"):
        kernel(v, None, over=1)
    with raises(TypeError, "'picture'", "Array"):
        kernel(None, v, spare, over=1)
    assert [each.used for each in kernel.reflection.bindings] == [False, True, False, False]
    inspect.signature(kernel).bind(None, v, over=1)


def test_a_call_written_when_an_unused_sampler_had_no_position(mgr):
    source = glsl.SUCCESSOR.replace("binding = 1", "binding = 2").replace(
        "void main", "layout(binding = 1) uniform sampler2D unused;\nvoid main"
    )
    a, b, c = (mgr.zeros(1, np.uint32) for _ in range(3))
    mgr.kernel(source)(a, b, over=1)
    mgr.kernel(source)(b, None, c, over=1)
    same(c, [2])


@pytest.mark.parametrize("unused", ["buffer U { float u[]; } us[2]", "uniform samplerCube sky"])
def test_what_is_unused_and_cannot_be_bound_has_no_position_as_when_released(mgr, unused):
    source = glsl.SUCCESSOR.replace("binding = 1", "binding = 2").replace(
        "void main", f"layout(binding = 1) {unused};\nvoid main"
    )
    assert [binding.index for binding in kc.reflect(source).bindings] == [0, 2]
    a, b = (mgr.zeros(1, np.uint32) for _ in range(2))
    mgr.kernel(source)(a, b, over=1)
    same(b, [1])


def test_subgroups_have_the_size_asked_for(mgr):
    require_features(mgr, "subgroupArithmetic", "subgroupSizeControl")
    properties = mgr.get_device_properties()
    for size in {properties["min_subgroup_size"], properties["max_subgroup_size"]}:
        kernel = mgr.kernel(SUBGROUP_SIZE, spec={0: 2 * size}, subgroup_size=size)
        kernel, out = pickle.loads(pickle.dumps(kernel)), mgr.zeros(2 * size, np.uint32)
        kernel(out, groups=1)
        same(out, np.full(2 * size, size))
        assert kernel._subgroup_size == size
    with raises(ValueError, f"local_size_x = {size + 1}", f"subgroups of {size}"):
        mgr.kernel(SUBGROUP_SIZE, spec={0: size + 1}, subgroup_size=size)


@pytest.mark.parametrize("size", [0, -8, 12, 256, 2**40, "8", 8.0])
def test_a_subgroup_size_that_no_device_has(mgr, size):
    with raises(BAD_ARGUMENT, "subgroup_size"):
        mgr.kernel(glsl.INCREMENT, subgroup_size=size)


def test_no_error_shows_a_private_class(mgr):
    padded = glsl.shader("layout(binding = 0) buffer V { vec3 v[]; };", "v[i].x = 1.0;")
    step, array = mgr.kernel(glsl.STEP), mgr.zeros(4, np.uint32)
    mistakes = [
        lambda: mgr.kernel(padded)(mgr.zeros((5, 3), np.float32), over=1),
        lambda: mgr.kernel(b"not SPIR-V"),
        lambda: step(array, k=mgr.profile(), over=1),
        lambda: step(array, k=-1, over=1),
        lambda: kc.Manager(1000),
    ]
    for mistake in mistakes:
        with pytest.raises(kc.Error) as caught:
            mistake()
        (shown,) = traceback.format_exception_only(caught.value)
        assert "._" not in shown
        assert type(pickle.loads(pickle.dumps(caught.value))) is caught.type
