"""What kc.reflect reads from a shader."""

import glsl
import numpy as np
import pytest
from spirv_modules import OP_MEMBER_NAME, OP_NAME, without

import kompute_c as kc

RICH = glsl.shader(
    """layout(binding = 4, r32f) uniform writeonly image2D picture;
    layout(binding = 0) readonly buffer Block { float member[]; } instance;
    layout(binding = 1) buffer Sole { int sole[]; };
    layout(binding = 2) buffer Several { uint count; uint items[]; };
    layout(binding = 3) uniform Settings { float gain; } settings;
    layout(push_constant) uniform P { float scale; ivec2 corner; };
    layout(constant_id = 7) const int RADIUS = 3;""",
    """sole[i] = RADIUS; items[i] = count;
    imageStore(picture, corner, vec4(instance.member[i] * settings.gain * scale));""",
    "local_size_x = 8, local_size_y = 4, local_size_z = 2",
)
ACCESSES = {
    "load": ("o = v[0];", False),
    "length": ("o = v.length();", False),
    "passed by value": ("o = twice(v[0]);", False),
    "store": ("v[0] = o;", True),
    "conditional store": ("if (o == 5u) v[i] = 1u;", True),
    "atomic": ("o = atomicAdd(v[0], 1u);", True),
    "compare and swap": ("o = atomicCompSwap(v[0], 1u, 2u);", True),
    "out parameter": ("reset(v[0]);", True),
    "in a function": ("store();", True),
    "out parameter of a built-in": ("o = uaddCarry(o, o, v[0]);", True),
}


def test_bindings_come_in_order_with_names_kinds_and_access():
    bindings = kc.reflect(RICH).bindings
    assert [(each.name, each.index, each.kind, each.writable) for each in bindings] == [
        ("instance", 0, "storage_buffer", False),
        ("sole", 1, "storage_buffer", True),
        ("Several", 2, "storage_buffer", True),
        ("settings", 3, "uniform_buffer", False),
        ("picture", 4, "storage_image", True),
    ]
    assert [bindings[n].dtype for n in (0, 1, 4)] == [np.float32, np.int32, np.float32]


def test_local_size_and_constants():
    reflection = kc.reflect(RICH)
    assert reflection.local_size == (8, 4, 2)
    assert [constant.name for constant in reflection.push_constants] == ["scale", "corner"]
    assert [constant.name for constant in reflection.spec_constants] == ["RADIUS"]


def test_every_form_of_a_shader_reflects_alike(tmp_path):
    (tmp_path / "rich.comp").write_text(RICH)
    from_file = kc.reflect(tmp_path / "rich.comp")
    assert "rich" in from_file.name
    assert from_file.bindings == kc.reflect(kc.compile(RICH)).bindings == kc.reflect(RICH).bindings


@pytest.mark.parametrize("access", ACCESSES)
def test_a_binding_is_writable_unless_it_provably_is_never_stored_to(access):
    body, writable = ACCESSES[access]
    source = glsl.shader(
        """layout(binding = 0) buffer V { uint v[]; };
        layout(binding = 1) buffer O { uint o; };
        uint twice(uint x) { return 2u * x; }
        void reset(out uint x) { x = 0u; }
        void store() { v[1] = 2u; }""",
        body,
    )
    assert kc.reflect(source).bindings[0].writable is writable


@pytest.mark.parametrize(
    "body", ["o = modf(o, v[0]);", "o = imageAtomicAdd(counts, ivec2(0), 1u);"]
)
def test_stores_through_other_instructions_count(body):
    declaration = (
        "buffer V { float v[]; };" if "modf" in body else "layout(r32ui) uniform uimage2D counts;"
    )
    source = glsl.shader(
        f"layout(binding = 0) {declaration} layout(binding = 1) buffer O {{ float o; }};", body
    )
    assert kc.reflect(source).bindings[0].writable


def test_a_module_without_names_still_reflects():
    bindings = kc.reflect(without(kc.compile(RICH), OP_NAME, OP_MEMBER_NAME)).bindings
    assert [binding.index for binding in bindings] == [0, 1, 2, 3, 4]
    assert len({binding.name for binding in bindings}) == 5
