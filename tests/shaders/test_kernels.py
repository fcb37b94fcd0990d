"""Calling a Kernel: arguments, grids and specialization."""

import inspect
import re

import glsl
import numpy as np
import pytest
from support import (
    BAD_ARGUMENT,
    REFUSAL,
    counting,
    device_values,
    distinct,
    on_device,
    raises,
    same,
    stepped,
)

import kompute_c as kc

X, Y = distinct(100, np.float32), distinct(100, np.float32, start=500)
SPECIALIZED = glsl.shader(
    """layout(binding = 0) buffer V { float v[]; };
    layout(constant_id = 4) const float SCALE = 2.0;
    layout(constant_id = 9) const int SHIFT = 1;""",
    "if (i < v.length()) v[i] = v[i] * SCALE + SHIFT;",
    "local_size_x_id = 0",
)
GOOD_CALLS = {
    "by position": lambda saxpy, x, y: saxpy(x, y, a=2.0, over=100),
    "by name": lambda saxpy, x, y: saxpy(y=y, a=2, x=x, over=(100,)),
    "mixed": lambda saxpy, x, y: saxpy(x, y=y, a=np.float64(2), groups=(2,)),
    "push dict": lambda saxpy, x, y: saxpy(x, y, push={"a": 2}, over=np.int64(100)),
    "explicit None": lambda saxpy, x, y: saxpy(x, y, a=2, over=None, groups=[2, 1, 1], push=None),
    "built names": lambda saxpy, x, y: saxpy(x, y, **{"A".lower(): 2, "OVER".lower(): 100}),
}
BAD_CALLS = {
    "too few": (lambda saxpy, x, y: saxpy(x, a=2, over=100), r"\by\b"),
    "too many": (lambda saxpy, x, y: saxpy(x, y, x, a=2, over=100), "3"),
    "given twice": (lambda saxpy, x, y: saxpy(x, y, x=x, a=2, over=100), r"\bx\b"),
    "unknown name": (lambda saxpy, x, y: saxpy(x, y, a=2, alpha=2, over=100), "alpha"),
    "unknown push": (lambda saxpy, x, y: saxpy(x, y, a=2, push={"alpha": 2}, over=100), "alpha"),
    "push twice": (lambda saxpy, x, y: saxpy(x, y, a=2, push={"a": 3}, over=100), r"\ba\b"),
    "push not a dict": (lambda saxpy, x, y: saxpy(x, y, push=[2], over=100), "push"),
    "no constant": (lambda saxpy, x, y: saxpy(x, y, over=100), r"\ba\b"),
    "host array": (lambda saxpy, x, y: saxpy(X, y, a=2, over=100), "ndarray"),
    "None": (lambda saxpy, x, y: saxpy(None, y, a=2, over=100), r"\bx\b"),
    "dtype": (
        lambda saxpy, x, y: saxpy(x.view("i4"), y, a=2, over=100),
        "float32.*int32|int32.*float",
    ),
    "no grid": (lambda saxpy, x, y: saxpy(x, y, a=2), "over.*groups"),
    "two grids": (lambda saxpy, x, y: saxpy(x, y, a=2, over=100, groups=(2,)), "over.*groups"),
    "negative": (lambda saxpy, x, y: saxpy(x, y, a=2, over=-1), "over"),
    "fraction": (lambda saxpy, x, y: saxpy(x, y, a=2, over=100.5), "over"),
    "four sides": (lambda saxpy, x, y: saxpy(x, y, a=2, groups=(1, 1, 1, 1)), "groups"),
}


@pytest.mark.parametrize("call", GOOD_CALLS)
def test_ways_to_call(mgr, call):
    saxpy, x, y = mgr.kernel(glsl.SAXPY), mgr.array(X), mgr.array(Y)
    assert GOOD_CALLS[call](saxpy, x, y) is None
    same(y, Y + 2 * X)


@pytest.mark.parametrize("call", BAD_CALLS)
def test_a_wrong_call_raises_before_anything_is_recorded(mgr, call):
    saxpy, x, y = mgr.kernel(glsl.SAXPY), mgr.array(X), mgr.array(Y)
    attempt, cause = BAD_CALLS[call]
    with counting(mgr) as growth, raises(BAD_ARGUMENT, cause):
        attempt(saxpy, x, y)
    assert growth["commands"] == 0
    same(y, Y)


def test_view_reinterprets_on_purpose(mgr):
    array = mgr.array(X)
    mgr.kernel(glsl.INCREMENT)(array.view(np.uint32), over=100)
    same(array, np.nextafter(X, np.float32(np.inf)))


def test_positions_follow_binding_numbers_not_declarations(mgr):
    source = glsl.shader(
        """layout(binding = 7) buffer T { uint target[]; };
        layout(binding = 2) readonly buffer S { uint source[]; };""",
        "target[0] = source[1];",
        glsl.SINGLE,
    )
    target = mgr.zeros(1, np.uint32)
    mgr.kernel(source)(mgr.array(distinct(2)), target, over=1)
    same(target, [2])


def test_push_reaches_names_that_collide(mgr):
    source = glsl.shader(
        """layout(binding = 0) buffer V { uint v[]; };
        layout(push_constant) uniform P { uint over; uint groups; uint push; uint v; } p;""",
        "v[0] = p.over; v[1] = p.groups; v[2] = p.push; v[3] = p.v;",
        glsl.SINGLE,
    )
    array, kernel = mgr.zeros(4, np.uint32), mgr.kernel(source)
    kernel(v=array, push={"over": 5, "groups": 6, "push": 7, "v": 8}, over=1)
    same(array, [5, 6, 7, 8])
    assert "push" in inspect.signature(kernel).parameters


def test_a_kernel_uses_a_tensors_device_copy_and_syncs_nothing(mgr):
    tensor = on_device(mgr, distinct(5))
    tensor.data()[:] = distinct(5, start=50)
    mgr.kernel(glsl.STEP)(tensor, k=1, over=5)
    same(device_values(tensor), stepped(distinct(5), 1))
    same(tensor, distinct(5, start=50))


@pytest.mark.parametrize("key", [np.s_[::2], np.s_[::-1], np.s_[1:], np.s_[64:70]], ids=str)
def test_a_view_is_bound_exactly_or_refused(mgr, key):
    array, expected = mgr.array(distinct(100)), distinct(100)
    try:
        mgr.kernel(glsl.INCREMENT)(array[key], over=100)
    except ValueError as error:
        assert "contiguous" in str(error) or "align" in str(error)
    else:
        expected[key] += 1
    same(array, expected)


def test_overlapping_views_lose_no_write(mgr):
    source = glsl.shader(
        "layout(binding = 0) buffer A { uint a[]; }; layout(binding = 1) buffer B { uint b[]; };",
        "a[2] = 70u; b[0] = 80u;",
        glsl.SINGLE,
    )
    array, kernel = mgr.array(distinct(6)), mgr.kernel(source)
    with raises(ValueError, "overlap"):
        kernel(array, array[1:], over=1)
    kernel(array[::2], array[1::2], over=1)
    same(array, [1, 80, 3, 4, 70, 6])


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ({"over": 1}, [1, 1, 1]),
        ({"over": 8}, [2, 1, 1]),
        ({"over": 9}, [3, 1, 1]),
        ({"over": (9, 5)}, [3, 3, 1]),
        ({"over": (4, 2, 7)}, [1, 1, 7]),
        ({"groups": (2, 3, 4)}, [2, 3, 4]),
        ({"groups": (5,)}, [5, 1, 1]),
        ({"over": 0}, [0, 0, 0]),
        ({"over": (4, 0)}, [0, 0, 0]),
        ({"groups": (0, 1, 1)}, [0, 0, 0]),
    ],
    ids=str,
)
def test_grids(mgr, grid, expected):
    counts = mgr.zeros(3, np.uint32)
    mgr.kernel(glsl.GROUP_COUNTS)(counts, **grid)
    same(counts, expected)


def test_an_indirect_dispatch_reads_what_the_device_just_wrote(mgr):
    counts, groups = mgr.zeros(3, np.uint32), mgr.array(np.uint32([1, 2, 3]))
    mgr.kernel(glsl.INCREMENT)(groups, over=3)
    mgr.kernel(glsl.GROUP_COUNTS)(counts, groups=groups)
    mgr.kernel(glsl.INCREMENT)(groups, over=3)
    same(counts, [2, 3, 4])


@pytest.mark.parametrize("groups", [np.ones(2, "u4"), np.ones(4, "u4"), np.ones(3, "f4")], ids=repr)
def test_an_indirect_dispatch_needs_three_uint32(mgr, groups):
    with raises(BAD_ARGUMENT, "uint32"):
        mgr.kernel(glsl.GROUP_COUNTS)(mgr.zeros(3, np.uint32), groups=mgr.array(groups))


@pytest.mark.parametrize(
    ("spec", "scale", "shift"),
    [
        ({0: 32}, 2, 1),
        ({0: 32, "SCALE": 0.5, 9: -3}, 0.5, -3),
        ({0: 32, 4: 0.5, "SHIFT": -3}, 0.5, -3),
    ],
)
def test_spec_by_name_or_id_also_sets_the_group_that_over_divides_by(mgr, spec, scale, shift):
    kernel, array = mgr.kernel(SPECIALIZED, spec=spec), mgr.array(X)
    kernel(array, over=33)
    assert kernel.local_size == (32, 1, 1)
    same(array, np.concatenate([X[:64] * scale + shift, X[64:]]))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"SIZE": 1}, "SIZE"),
        ({5: 1}, "5"),
        ({"SHIFT": 0.5}, "SHIFT"),
        ({"SHIFT": 2**31}, "SHIFT"),
        ({"SHIFT": 1, 9: 2}, "SHIFT|9"),
        ({0: 0}, "0"),
    ],
    ids=str,
)
def test_bad_spec(mgr, spec, cause):
    with raises(REFUSAL, cause):
        mgr.kernel(SPECIALIZED, spec=spec)


def test_repr_and_signature_show_the_arguments(mgr):
    saxpy = mgr.kernel(glsl.SAXPY)
    assert isinstance(saxpy, kc.Kernel)
    parameters = inspect.signature(saxpy).parameters
    assert list(parameters)[:2] == ["x", "y"]
    for name in ("a", "over", "groups"):
        assert parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
    assert {"x", "y", "a"} <= set(re.findall(r"\w+", repr(saxpy)))


def test_names_that_are_python_keywords(mgr):
    source = glsl.shader(
        """layout(binding = 0) buffer V { uint from[]; };
        layout(push_constant) uniform P { uint lambda; };""",
        "from[0] = lambda;",
        glsl.SINGLE,
    )
    array, kernel = mgr.zeros(1, np.uint32), mgr.kernel(source)
    kernel(array, push={"lambda": 4}, over=1)
    same(array, [4])
    assert "lambda" in repr(kernel)
    assert "over" in inspect.signature(kernel).parameters
