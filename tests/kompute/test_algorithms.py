"""Algorithms: what is bound where, and how many groups run."""

import glsl
import numpy as np
import pytest
from support import (
    BAD_ARGUMENT,
    REFUSAL,
    assert_usable,
    dispatch,
    distinct,
    on_device,
    raises,
    run,
    same,
    stepped,
)

import kompute_c as kc

SPARSE = glsl.shader(
    """layout(binding = 3) writeonly buffer T { uint target[]; };
    layout(binding = 1) readonly buffer S { uint source[]; };
    layout(binding = 5) buffer U { uint unused[]; };""",
    "if (i < target.length()) target[i] = source[i] * 2u;",
)


def test_a_kp_0_9_program_runs_unchanged(mgr):
    kp = kc
    x, y = mgr.tensor([1, 2, 3]), mgr.tensor([10, 20, 30], tensor_type=kp.TensorTypes.device)
    algorithm = mgr.algorithm([x, y], kc.compile(glsl.SAXPY), (1, 1, 1), [], [2.0])
    (
        mgr.sequence()
        .record(kp.OpTensorSyncDevice([x, y]))
        .record(kp.OpAlgoDispatch(algorithm))
        .record(kp.OpAlgoDispatch(algorithm, [3.0]))
        .eval()
    )
    sequence = mgr.sequence()
    sequence.eval_async(kp.OpTensorSyncLocal([y]))
    sequence.eval_await()
    assert y.data().tolist() == [15, 30, 45]
    assert algorithm.get_tensors() == algorithm.get_mem_objects() == [x, y]
    assert algorithm.is_init()


@pytest.mark.parametrize(
    ("workgroup", "expected"),
    [
        ((2, 3, 4), [2, 3, 4]),
        ([2, 0, 0], [2, 1, 1]),
        ((2, 0, 3), [2, 1, 3]),
        (np.array([2, 3, 1]), [2, 3, 1]),
        ((0, 0, 0), [5, 1, 1]),
        ((0, 7, 7), [5, 1, 1]),
        ([], [5, 1, 1]),
    ],
)
def test_workgroup_counts_groups(mgr, workgroup, expected):
    counts = mgr.tensor_t(np.zeros(5, np.uint32))
    dispatch(mgr, [counts, mgr.tensor(distinct(9))], glsl.GROUP_COUNTS, workgroup)
    same(counts.data()[:3], expected)


def test_workgroup_defaults_to_the_size_of_the_first_tensor(mgr):
    counts = mgr.tensor_t(np.zeros(6, np.uint32), kc.host)
    run(mgr, kc.OpAlgoDispatch(mgr.algorithm([counts], glsl.GROUP_COUNTS)))
    same(counts.data()[:3], [6, 1, 1])


@pytest.mark.parametrize("workgroup", [(-1, 1, 1), (1, 1, 1, 1), (1.5, 1, 1), "abc"])
def test_malformed_workgroup_is_refused(mgr, workgroup):
    with raises(BAD_ARGUMENT):
        mgr.algorithm([mgr.tensor_t(distinct(3))], glsl.GROUP_COUNTS, workgroup)


def test_none_fills_a_gap_and_unused_bindings_need_nothing(mgr):
    source, target = mgr.tensor_t(distinct(5)), mgr.tensor_t(distinct(5, start=50))
    algorithm = dispatch(mgr, [None, source, None, target], SPARSE)
    same(target, distinct(5) * 2)
    assert algorithm.get_mem_objects() == [None, source, None, target]


def test_surplus_tensors_and_constants_are_ignored(mgr):
    values, surplus = mgr.tensor_t(distinct(5)), mgr.tensor(distinct(2))
    dispatch(mgr, [values, surplus], glsl.STEP, spec_consts=[1.5, 2], push_consts=[4, 5, 6])
    same(values, stepped(distinct(5), 4))
    dispatch(mgr, [values], glsl.INCREMENT, push_consts=[0.5])
    same(values, stepped(distinct(5), 4) + 1)
    same(surplus, distinct(2))


def test_a_used_binding_left_empty_is_named(mgr):
    tensor = mgr.tensor_t(distinct(5))
    for tensors in ([None, tensor], [None, tensor, tensor, None]):
        with raises(ValueError, "target", "3"):
            mgr.algorithm(tensors, SPARSE)
    assert_usable(mgr)


def test_a_tensor_of_another_dtype_may_be_bound(mgr):
    values = distinct(4, np.float32)
    tensor = mgr.tensor(values)
    dispatch(mgr, [tensor], glsl.INCREMENT)
    same(tensor.data().view(np.uint32), values.view(np.uint32) + 1)


def test_one_tensor_may_fill_two_bindings(mgr):
    tensor = mgr.tensor(distinct(4))
    dispatch(mgr, [tensor, tensor], glsl.SAXPY, push_consts=[2])
    same(tensor, distinct(4) * 3)


def test_arrays_may_be_bound(mgr):
    source, target = mgr.array(distinct(5)), mgr.zeros(5, np.uint32)
    run(mgr, kc.OpAlgoDispatch(mgr.algorithm([source, target], glsl.SUCCESSOR, (1, 1, 1))))
    same(target, distinct(5) + 1)


def test_changing_the_list_afterwards_changes_nothing(mgr):
    tensors = [on_device(mgr, distinct(5), kc.host)]
    algorithm = mgr.algorithm(tensors, glsl.INCREMENT)
    tensor = tensors.pop()
    algorithm.get_mem_objects().clear()
    run(mgr, kc.OpAlgoDispatch(algorithm))
    same(tensor, distinct(5) + 1)


@pytest.mark.parametrize("stranger", [np.zeros(3), [1.0], 3, "x"], ids=lambda x: type(x).__name__)
def test_host_data_cannot_be_bound(mgr, stranger):
    with raises(TypeError, type(stranger).__name__):
        mgr.algorithm([stranger], glsl.INCREMENT)


def test_a_placeholder_cannot_be_dispatched(mgr):
    placeholder = mgr.algorithm([], b"")
    with raises(REFUSAL, "placeholder|no shader"):
        run(mgr, kc.OpAlgoDispatch(placeholder))
