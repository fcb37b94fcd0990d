"""Uniform blocks, given their values on the host."""

import types

import glsl
import numpy as np
import pytest
from support import BAD_ARGUMENT, counting, raises, same

import kompute_c as kc

OUTPUT = "layout(binding = 0) buffer O { float o[]; };"
SCENE = glsl.shader(
    OUTPUT
    + """struct Light { vec3 at; int power; };
    layout(binding = 1) uniform S {
        float gain; bool on; mat3 m; float w[2]; Light light;
    } scene;""",
    """vec3 moved = scene.m * scene.light.at;
    o[0] = scene.gain; o[1] = float(scene.on); o[2] = moved.x; o[3] = moved.z;
    o[4] = scene.w[1]; o[5] = scene.light.power;""",
    glsl.SINGLE,
)
MATRIX = np.arange(9.0).reshape(3, 3)
VALUES = {"gain": 1.5, "on": True, "m": MATRIX, "w": [2, 3], "light": ((1, 10, 100), -7)}
SEEN = [1.5, 1, 210, 876, 3, -7]
LIGHT = np.dtype([("at", "f4", 3), ("power", "i2")])
FIELDS = [("gain", "f8"), ("on", "?"), ("m", "f4", (3, 3)), ("w", ">i4", 2), ("light", LIGHT)]
RECORDS = np.array([tuple(VALUES.values())], FIELDS)
FORMS = {
    "dict": VALUES,
    "mapping": types.MappingProxyType({**VALUES, "light": {"power": -7, "at": (1, 10, 100)}}),
    "tuple": tuple(VALUES.values()),
    "record": RECORDS[0],
    "array of one record": RECORDS,
    "0-d record": RECORDS.reshape(()),
    "fields in another order": np.array(tuple(VALUES.values())[::-1], FIELDS[::-1]),
    "fields of other names": RECORDS.astype([("", *field[1:]) for field in FIELDS])[0],
}
SIZED = glsl.shader(
    OUTPUT
    + """layout(constant_id = 0) const int N = 2;
    layout(binding = 1) uniform U { vec4 u[N]; };""",
    "o[0] = u[N - 1].x;",
    glsl.SINGLE,
)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_block(mgr, form):
    out = mgr.zeros(6, np.float32)
    mgr.kernel(SCENE)(out, FORMS[form], over=1)
    same(out, SEEN)


@pytest.mark.parametrize("disabled", ["", "unified_memory,push_descriptor,robustness2"])
def test_each_call_sees_its_own_values(monkeypatch, disabled):
    monkeypatch.setenv("KOMPUTE_C_DISABLE", disabled)
    # Enough calls to go through several chunks of the ring.
    count = 300
    with kc.Manager() as mgr:
        store, values = mgr.kernel(glsl.STORE_UNIFORM), {}
        eager, captured = mgr.zeros(count, np.uint32), mgr.zeros(count, np.uint32)

        def fill(out, factor):
            for n in range(count):
                values.update(at=n, value=n * factor)
                store(out, values, over=1)

        with mgr.capture() as sequence:
            fill(captured, 3)
        for factor in (5, 7):
            with counting(mgr) as growth:
                fill(eager, factor)
            assert (growth["commands"], growth["bytes_uploaded"]) == (count, 0)
            mgr.purge()
            sequence.eval()
            same(eager, np.arange(count) * factor)
            same(captured, np.arange(count) * 3)
            captured.fill(0)


def test_a_block_of_one_member_takes_that_members_value(mgr):
    """HLSL's and Slang's blocks hold one struct."""
    source = glsl.shader(
        OUTPUT
        + """struct Step { float dt; int count; };
        layout(binding = 1) uniform A { Step step; };
        layout(binding = 2) uniform B { float gain; };""",
        "o[0] = step.dt * step.count + gain;",
        glsl.SINGLE,
    )
    kernel, step = mgr.kernel(source), {"dt": 0.5, "count": 6}
    for given in ((step, 1), ((0.5, 6), (1,)), ({"step": step}, {"gain": 1}), ([step], [1.0])):
        out = mgr.zeros(1, np.float32)
        kernel(out, *given, over=1)
        same(out, [4])
    with raises(TypeError, "constant 'gain' is one float", "gian"):
        kernel(out, step, {"gian": 1}, over=1)


@pytest.mark.parametrize(
    ("value", "patterns"),
    [
        ({**VALUES, "extra": 1}, ["'scene' has the members", "extra"]),
        ({**VALUES, "light": ((1, 2, 3), 0.5)}, [r"'scene\.light\.power'", "whole"]),
        ({**VALUES, "m": np.eye(4)}, [r"'scene\.m'", "mat3", "4"]),
        ({**VALUES, "gain": [1]}, [r"'scene\.gain' is one float"]),
        ({**VALUES, "gain": 1j}, [r"'scene\.gain'", "real number, not complex$"]),
        ((1, 2), ["'scene'", "5 items", "2"]),
        (3.0, ["'scene'", "a dict, a tuple or a record"]),
        (None, ["'scene'", "uniform buffer", "None"]),
    ],
)
def test_a_wrong_value_names_its_member(mgr, value, patterns):
    out = mgr.zeros(6, np.float32)
    with raises(BAD_ARGUMENT, *patterns):
        mgr.kernel(SCENE)(out, value, over=1)
    same(out, np.zeros(6))


def test_a_value_that_destroys_the_manager_as_it_is_converted(fresh_mgr):
    class Destroyer:
        def __float__(self):
            fresh_mgr.destroy()
            return 1.0

    with raises(kc.Error, "destroyed"):
        fresh_mgr.kernel(SCENE)(fresh_mgr.zeros(6, "f4"), {**VALUES, "gain": Destroyer()}, over=1)


def test_an_array_in_a_block_has_its_specialized_length(mgr):
    kernel, out = mgr.kernel(SIZED, spec={"N": 1000}), mgr.zeros(1, np.float32)
    rows = np.arange(4000, dtype=np.float32).reshape(1000, 4)
    for given in (rows, mgr.array(rows)):
        out.fill(0)
        kernel(out, given, over=1)
        same(out, [3996])
    with raises(ValueError, "'u'", 1000, 2):
        kernel(out, rows[:2], over=1)
    with raises(ValueError, "'u'", 16_000, 32):
        kernel(out, mgr.array(rows[:2]), over=1)
    with raises(ValueError, "'u'", 16_000, 32):
        mgr.algorithm([out, mgr.array(rows[:2])], SIZED, spec_consts=[1000])
    with raises(ValueError, "or more bytes in a uniform block"):
        mgr.kernel(SIZED, spec={"N": 2**30})
