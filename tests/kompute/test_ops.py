"""Whole-tensor syncs, copies and OpMult."""

import glsl
import numpy as np
import pytest
from support import (
    HOST_VISIBLE,
    MEMORY_TYPE_PAIRS,
    MIB,
    REFUSAL,
    Gate,
    device_values,
    distinct,
    identical,
    on_device,
    raises,
    raises_as_kp_does,
    recorded,
    run,
    same,
    step_op,
    stepped,
)

import kompute_c as kc

SYNCS = [kc.OpSyncDevice, kc.OpSyncLocal]
FIRST, SECOND, THIRD = (distinct(7, start=start) for start in (10, 20, 30))


def split_tensor(mgr, *, device, host):
    tensor = on_device(mgr, device)
    tensor.data()[:] = host
    return tensor


def test_both_generations_of_names_are_the_same_ops():
    assert kc.OpTensorSyncDevice is kc.OpSyncDevice
    assert kc.OpTensorSyncLocal is kc.OpSyncLocal
    assert kc.OpTensorCopy is kc.OpCopy
    for op in (*SYNCS, kc.OpCopy, kc.OpAlgoDispatch, kc.OpMult, kc.OpMemoryBarrier):
        assert issubclass(op, kc.OpBase)


@pytest.mark.parametrize("sync", SYNCS)
def test_syncs_refuse_what_they_cannot_sync(mgr, sync):
    with raises_as_kp_does():
        sync([])
    with raises(TypeError, "ndarray"):
        sync([np.zeros(3)])
    with raises(TypeError):
        sync(mgr.tensor([1.0]))
    destroyed = mgr.tensor([1.0])
    destroyed.destroy()
    with raises(REFUSAL, "destroyed"):
        sync([destroyed])


@pytest.mark.parametrize("sync", SYNCS)
def test_syncing_storage_warns_and_the_rest_is_synced(mgr, sync, caplog):
    storage = on_device(mgr, THIRD, kc.storage)
    tensor = split_tensor(mgr, device=FIRST, host=SECOND)
    run(mgr, sync([storage, tensor]))
    assert [record.name.split(".")[0] for record in caplog.records] == ["kompute_c"]
    assert "storage" in caplog.text
    same(tensor, device_values(tensor))
    same(device_values(storage), THIRD)


@pytest.mark.parametrize(("source_type", "target_type"), MEMORY_TYPE_PAIRS)
def test_copy_between_all_memory_types(mgr, source_type, target_type):
    source = on_device(mgr, FIRST, getattr(kc, source_type))
    target = on_device(mgr, SECOND, getattr(kc, target_type))
    run(mgr, kc.OpCopy([source, target]))
    same(device_values(target), FIRST)
    same(device_values(source), FIRST)
    if source_type in HOST_VISIBLE and target_type in HOST_VISIBLE:
        same(target, FIRST)


def test_copy_keeps_the_two_copies_apart_in_every_target(mgr):
    source = split_tensor(mgr, device=FIRST, host=SECOND)
    targets = [mgr.tensor_t(THIRD) for _ in range(3)]
    run(mgr, kc.OpCopy([source, *targets]))
    for target in targets:
        same(device_values(target), FIRST)
        same(target, SECOND)


def test_copy_takes_the_host_copy_as_it_stands_at_that_op(mgr):
    source = split_tensor(mgr, device=FIRST, host=SECOND)
    early, late = mgr.tensor_t(THIRD), mgr.tensor_t(THIRD)
    run(mgr, kc.OpCopy([source, early]), kc.OpSyncLocal([source]), kc.OpCopy([source, late]))
    same(early, SECOND)
    same(late, FIRST)


def test_a_later_sync_wins_over_a_copy(mgr):
    source, target = split_tensor(mgr, device=FIRST, host=SECOND), mgr.tensor_t(THIRD)
    run(mgr, kc.OpCopy([source, target]), step_op(mgr, target, 1), kc.OpSyncLocal([target]))
    same(target, stepped(FIRST, 1))


def test_a_replayed_copy_takes_the_current_host_copy(mgr):
    source, target = mgr.tensor_t(FIRST), mgr.tensor_t(THIRD)
    sequence = run(mgr, kc.OpCopy([source, target]))
    source.data()[:] = SECOND
    sequence.eval()
    same(target, SECOND)


def test_the_host_waits_for_a_copy_into_the_host_copy(mgr):
    source, target = mgr.tensor_t(FIRST), mgr.tensor_t(THIRD)
    with Gate(mgr) as gate:
        recorded(mgr, gate.op, kc.OpCopy([source, target])).eval_async()
        gate.open_soon()
        same(target, FIRST)


@pytest.mark.parametrize("size", [1, 3, 1001, 9 * MIB + 1])
def test_copies_of_odd_byte_lengths(mgr, size):
    values = distinct(size, np.uint8)
    target = mgr.empty_tensor(size, np.uint8)
    run(mgr, kc.OpCopy([on_device(mgr, values), target]))
    same(device_values(target), values)


def test_copy_needs_two_tensors_of_one_size_and_dtype(mgr):
    source = mgr.tensor_t(FIRST)
    with raises_as_kp_does():
        kc.OpCopy([source])
    with raises_as_kp_does("7", "9"):
        kc.OpCopy([source, mgr.tensor_t(SECOND), mgr.tensor_t(distinct(9))])
    with raises_as_kp_does("uint32", "float32"):
        kc.OpCopy([source, mgr.tensor(FIRST)])


def test_copying_a_tensor_onto_itself_loses_nothing(mgr):
    tensor, target = on_device(mgr, FIRST), mgr.tensor_t(SECOND)
    for tensors in ([tensor, tensor], [tensor, target, target]):
        try:
            run(mgr, kc.OpCopy(tensors))
        except ValueError:
            continue
        same(device_values(tensors[-1]), FIRST)
    same(device_values(tensor), FIRST)


def product(mgr, a, b, algorithm):
    tensors = [mgr.tensor_t(values) for values in (a, b, np.zeros_like(a))]
    run(mgr, kc.OpSyncDevice(tensors), kc.OpMult(tensors, algorithm), kc.OpSyncLocal(tensors))
    return tensors


@pytest.mark.parametrize("size", [1, 3, 70_001, 65_535 * 256 + 1])
def test_mult_at_any_size(mgr, size):
    a = distinct(size, np.float32)
    b = a % 7 - 3
    same(product(mgr, a, b, mgr.algorithm([], b""))[2].data(), a * b)


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_mult_of_other_dtypes_is_right_or_refused(mgr, dtype):
    a, b = distinct(5, dtype), distinct(5, dtype, start=-9)
    try:
        tensors = product(mgr, a, b, mgr.algorithm([], b""))
    except TypeError as error:
        assert np.dtype(dtype).name in str(error)
    else:
        identical(tensors[2].data(), a * b)


def test_mult_rebuilds_the_algorithm_it_is_given(mgr):
    other = mgr.tensor_t(FIRST, kc.host)
    algorithm = mgr.algorithm([other], glsl.INCREMENT)
    earlier = recorded(mgr, kc.OpAlgoDispatch(algorithm))
    a, b, out = product(mgr, np.float32([1, 2]), np.float32([3, 4]), algorithm)
    assert algorithm.get_tensors() == [a, b, out]
    a.data()[:] = [5, 6]
    run(mgr, kc.OpSyncDevice([a]), kc.OpAlgoDispatch(algorithm), kc.OpSyncLocal([out]))
    same(out, [15, 24])
    earlier.eval()
    same(other, FIRST + 1)


def test_mult_needs_three_tensors_of_one_size(mgr):
    a, short = mgr.tensor(FIRST), mgr.tensor([1, 2])
    with raises_as_kp_does("3|three"):
        kc.OpMult([a, a], mgr.algorithm([], b""))
    with raises(ValueError, "7", "2"):
        kc.OpMult([a, a, short], mgr.algorithm([], b""))
