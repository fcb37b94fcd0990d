"""An Algorithm's push and specialization constants: by value, or bit for bit."""

import logging
import struct

import glsl
import numpy as np
import pytest
from support import BAD_ARGUMENT, dispatch, distinct, raises, recorded, run, same, stepped

import kompute_c as kc

OUTPUT = "layout(binding = 0) buffer O { float o[]; };"
STORE_ALL = "o[0] = f; o[1] = float(n); o[2] = float(u);"
MIXED_PUSH = glsl.shader(
    OUTPUT + "layout(push_constant) uniform P { float f; int n; uint u; };", STORE_ALL, glsl.SINGLE
)
MIXED_SPEC = glsl.shader(
    OUTPUT
    + """layout(constant_id = 0) const float f = 0.25;
    layout(constant_id = 1) const int n = -8;
    layout(constant_id = 2) const uint u = 9;""",
    STORE_ALL,
    glsl.SINGLE,
)
PADDED_PUSH = glsl.shader(
    OUTPUT + "layout(push_constant) uniform P { int n; vec2 v; };",
    "o[0] = float(n); o[1] = v.x; o[2] = v.y;",
    glsl.SINGLE,
)
MIXED = {"push_consts": MIXED_PUSH, "spec_consts": MIXED_SPEC}
PACKED = struct.pack("fiI", 1.5, -2, 3)
FORMS = {
    "list": [1.5, -2, 3],
    "whole floats": (1.5, -2.0, 3.0),
    "numpy scalars": [np.float16(1.5), np.int64(-2), np.uint8(3)],
    "float64 array": np.array([1.5, -2, 3]),
    "bytes": PACKED,
    "structured": np.frombuffer(PACKED, "f4,i4,u4"),
    "uint32 array": np.frombuffer(PACKED, np.uint32),
    "float32 array": np.frombuffer(PACKED, np.float32),
    "strided array": np.repeat(np.frombuffer(PACKED, np.int32), 2)[::2],
    "big-endian array": np.frombuffer(PACKED, np.int32).astype(">i4"),
}


def seen_by(mgr, source, **constants):
    output = mgr.tensor(np.zeros(3))
    dispatch(mgr, [output], source, **constants)
    return output.data().tolist()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", MIXED)
def test_every_form_reaches_the_declared_types(mgr, kind, form, caplog):
    assert seen_by(mgr, MIXED[kind], **{kind: FORMS[form]}) == [1.5, -2, 3]
    assert not caplog.records


def test_an_int64_array_is_converted_by_value(mgr):
    assert seen_by(mgr, MIXED_PUSH, push_consts=np.array([4, -5, 6])) == [4, -5, 6]


def test_bits_of_a_type_that_is_not_declared_pass_with_a_warning(mgr, caplog):
    tensor = mgr.tensor_t(distinct(3))
    constants = np.array([1.0], np.float32)
    with caplog.at_level(logging.WARNING, "kompute_c"):
        dispatch(mgr, [tensor], glsl.STEP, push_consts=constants)
    same(tensor, stepped(distinct(3), constants.view(np.uint32)[0]))
    assert "float32" in caplog.text


@pytest.mark.parametrize("constants", [[4, 1.5, 2.5], [4, 0, 1.5, 2.5]], ids=["scalars", "words"])
def test_a_padded_block_takes_one_value_per_scalar_or_per_word(mgr, constants):
    assert seen_by(mgr, PADDED_PUSH, push_consts=constants) == [4, 1.5, 2.5]


def test_spec_constants_left_out_keep_their_defaults(mgr):
    assert seen_by(mgr, MIXED_SPEC) == [0.25, -8, 9]
    assert seen_by(mgr, MIXED_SPEC, spec_consts=[2]) == [2, -8, 9]


def test_spec_constants_go_by_id_not_by_order(mgr):
    source = glsl.shader(
        OUTPUT
        + """layout(constant_id = 3) const bool on = false;
        layout(constant_id = 1) const double d = 0.0;""",
        "o[0] = float(on); o[1] = float(d - 1.0lf); o[2] = float(gl_WorkGroupSize.x);",
        "local_size_x_id = 0",
    )
    assert seen_by(mgr, source, spec_consts=[5, 1 + 2**-40, 99, True]) == [1, 2**-40, 5]


@pytest.mark.parametrize("constants", [(), [1.5, 2], PACKED[:8], np.zeros(2, np.float32)], ids=repr)
def test_missing_push_constants_raise(mgr, constants):
    with raises(ValueError, "push"):
        seen_by(mgr, MIXED_PUSH, push_consts=constants)


@pytest.mark.parametrize(
    "constants",
    [
        [1, 0.5, 3],
        [1, 2**31, 3],
        [1, 2, -1],
        [1, 2, 2**32],
        [1, np.nan, 3],
        [1, "2", 3],
        [1, None, 3],
    ],
    ids=repr,
)
@pytest.mark.parametrize("kind", MIXED)
def test_a_value_that_its_type_cannot_hold_raises(mgr, kind, constants):
    with raises(BAD_ARGUMENT):
        seen_by(mgr, MIXED[kind], **{kind: constants})


def test_the_extremes_of_an_integer_pass_exactly(mgr):
    tensor = mgr.tensor_t(distinct(3))
    dispatch(mgr, [tensor], glsl.STEP, push_consts=[2**32 - 1])
    same(tensor, stepped(distinct(3), 2**32 - 1))


def test_dispatch_constants_become_the_algorithms_own_when_recorded(mgr):
    tensor = mgr.tensor_t(distinct(3), kc.host)
    algorithm = mgr.algorithm([tensor], glsl.STEP, push_consts=[1])
    plain, with_two = kc.OpAlgoDispatch(algorithm), kc.OpAlgoDispatch(algorithm, [2])
    kc.OpAlgoDispatch(algorithm, [3])
    sequence = recorded(mgr, plain, with_two, plain)
    run(mgr, plain)
    sequence.eval()
    same(tensor, stepped(distinct(3), 2, 1, 2, 2))


def test_push_constants_may_first_come_with_the_dispatch(mgr):
    tensor = mgr.tensor_t(distinct(3), kc.host)
    run(mgr, kc.OpAlgoDispatch(mgr.algorithm([tensor], glsl.STEP), push_consts=[6]))
    same(tensor, stepped(distinct(3), 6))


def test_constants_are_copied(mgr):
    tensor, constants = mgr.tensor_t(distinct(3), kc.host), np.array([4], np.uint32)
    op = kc.OpAlgoDispatch(mgr.algorithm([tensor], glsl.STEP, push_consts=[1]), constants)
    constants[0] = 9
    run(mgr, op)
    same(tensor, stepped(distinct(3), 4))


def float_with_bits(integer):
    return np.int32(integer).view(np.float32)


@pytest.mark.parametrize("kind", MIXED)
@pytest.mark.parametrize("convert", [float, np.float32, np.float64])
def test_an_integer_may_come_as_the_float_that_has_its_bits(mgr, kind, convert):
    out, tiny = mgr.tensor([0, 0, 0]), np.float32(1e-20)
    values = [convert(x) for x in (tiny, float_with_bits(32), float_with_bits(2**24))]
    dispatch(mgr, [out], MIXED[kind], **{kind: values})
    same(out, [tiny, 32, 2**24])
    for fraction in (0.5, 1e-9, 1e-60):
        with raises(ValueError, "'n'", "whole number"):
            mgr.algorithm([out], MIXED[kind], **{kind: [0, fraction, 0]})


def test_a_kernel_takes_no_float_for_its_bits(mgr):
    disguised = float(float_with_bits(32))
    with raises(ValueError, "'n'", "whole number"):
        mgr.kernel(MIXED_PUSH)(mgr.tensor([0, 0, 0]), f=0, n=disguised, u=0, over=1)
    with raises(ValueError, "'n'", "whole number"):
        mgr.kernel(MIXED_SPEC, spec={"n": disguised})
