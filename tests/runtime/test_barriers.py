"""Barriers appear where commands conflict, and only there."""

import itertools

import glsl
import numpy as np
import pytest
from isolation import needs_layer
from support import counting, device_values, distinct, on_device, recorded, run, same, step_op

import kompute_c as kc
from kompute_c import _core

UNDECLARED_READER = glsl.SUCCESSOR.replace("readonly ", "")


def successor(mgr, source, target, shader=glsl.SUCCESSOR):
    return kc.OpAlgoDispatch(mgr.algorithm([source, target], shader, (1, 1, 1)))


def tensors(mgr, count):
    return [on_device(mgr, distinct(8, start=10 * n)) for n in range(count)]


def barriers_among(mgr, ops):
    sequence = recorded(mgr, *ops)
    with counting(mgr) as growth:
        sequence.eval()
    return growth["barriers"]


def test_a_chain_is_right(mgr):
    chain = tensors(mgr, 4)
    assert barriers_among(mgr, [successor(mgr, *pair) for pair in itertools.pairwise(chain)]) == 2
    same(device_values(chain[3]), distinct(8, start=3))


@needs_layer
def test_validation_reports_a_chain_without_barriers(fresh_mgr, validation_messages):
    chain = tensors(fresh_mgr, 4)
    ops = [successor(fresh_mgr, *pair) for pair in itertools.pairwise(chain)]
    _core.inject_fault("barriers", 1)
    try:
        run(fresh_mgr, *ops)
    finally:
        _core.inject_fault("barriers", 0)
    fresh_mgr.synchronize()
    reported = " ".join(map(str, validation_messages))
    validation_messages.clear()
    assert "READ_AFTER_WRITE" in reported.replace("-", "_")


def test_repeated_writes_to_one_tensor_are_separated(mgr):
    source, target = tensors(mgr, 2)
    assert barriers_among(mgr, [successor(mgr, source, target)] * 10) == 9


def test_a_write_waits_for_an_earlier_read(mgr):
    a, b, c = tensors(mgr, 3)
    assert barriers_among(mgr, [successor(mgr, a, b), successor(mgr, c, a)]) == 1


def test_unrelated_dispatches_have_none(mgr):
    assert barriers_among(mgr, [step_op(mgr, tensor, 1) for tensor in tensors(mgr, 100)]) == 0


@pytest.mark.parametrize("shader", [glsl.SUCCESSOR, UNDECLARED_READER], ids=["declared", "proven"])
def test_readers_of_one_tensor_have_none(mgr, shader):
    source, *targets = tensors(mgr, 6)
    assert barriers_among(mgr, [successor(mgr, source, target, shader) for target in targets]) == 0


def test_one_barrier_serves_every_earlier_command(mgr):
    ops = [step_op(mgr, tensor, 1) for tensor in tensors(mgr, 10)]
    assert barriers_among(mgr, ops * 3) == 2


def test_disjoint_ranges_of_one_tensor_have_none(mgr):
    source, target = tensors(mgr, 2)

    def copy_to(index):
        return kc.OpTensorCopyRegion(source, [kc.TensorRegion(target, 0, index, 4)])

    assert barriers_among(mgr, [copy_to(0), copy_to(4)]) == 0
    assert barriers_among(mgr, [copy_to(0), copy_to(3)]) == 1


def test_captured_calls_follow_the_same_rule(mgr):
    increment = mgr.kernel(glsl.INCREMENT)
    arrays = [mgr.array(distinct(8)) for _ in range(20)]
    with mgr.capture() as sequence:
        for array in arrays * 2:
            increment(array, over=8)
    with counting(mgr) as growth:
        sequence.eval()
    assert growth["barriers"] == 1


def test_a_memory_barrier_orders_buffers_reached_by_address(mgr):
    by_address = glsl.shader(
        """layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint w[]; };
        layout(push_constant) uniform P { uvec2 address; };""",
        "Words(address).w[i] += 1u;",
        "local_size_x = 8",
        ["GL_EXT_buffer_reference", "GL_EXT_buffer_reference_uvec2"],
    )
    (tensor,) = tensors(mgr, 1)
    address = np.uint64(tensor.device_address).tobytes()
    increment = kc.OpAlgoDispatch(mgr.algorithm([], by_address, (1, 1, 1), push_consts=address))
    barrier = kc.OpMemoryBarrier([tensor])
    run(mgr, increment, barrier, increment, barrier, kc.OpSyncLocal([tensor]))
    same(tensor, distinct(8, start=2))
