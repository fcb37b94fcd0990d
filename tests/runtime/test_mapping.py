"""Mapping Tensors and Arrays into host memory."""

import glsl
import numpy as np
import pytest
from support import (
    MEMORY_TYPES,
    REFUSAL,
    Gate,
    counting,
    device_values,
    distinct,
    identical,
    on_device,
    raises,
    recorded,
    same,
    step_op,
    stepped,
)

import kompute_c as kc

OLD, NEW = distinct(100), distinct(100, start=500)


@pytest.fixture(params=[*MEMORY_TYPES, "array"])
def memory(request, mgr):
    if request.param == "array":
        return mgr.array(OLD)
    return on_device(mgr, OLD, getattr(kc, request.param))


def current(memory):
    return memory.numpy() if isinstance(memory, kc.Array) else device_values(memory)


def test_read_sees_earlier_work_and_uploads_nothing(mgr, memory):
    mgr.kernel(glsl.STEP)(memory, k=1, over=100)
    with counting(mgr) as growth, memory.map("read") as view:
        identical(view, stepped(OLD, 1))
        assert not view.flags.writeable
    assert growth["bytes_uploaded"] == 0


def test_discard_writes_back_and_downloads_nothing(mgr, memory):
    with counting(mgr) as growth, memory.map("discard") as view:
        view[:] = NEW
    assert growth["bytes_downloaded"] == 0
    same(current(memory), NEW)


def test_readwrite_is_the_default_and_unmap_gives_an_event(mgr, memory):
    step = mgr.kernel(glsl.STEP)
    step(memory, k=1, over=100)
    mapping = memory.map()
    assert isinstance(mapping, kc.Mapping)
    mapping.array[::2] = NEW[::2]
    event = mapping.unmap()
    step(memory, k=2, over=100)
    assert event.wait()
    same(current(memory), stepped(np.where(np.arange(100) % 2, stepped(OLD, 1), NEW), 2))


@pytest.mark.parametrize(
    ("mode", "down", "up"), [("read", 400, 0), ("discard", 0, 400), ("readwrite", 400, 400)]
)
def test_each_mode_moves_what_it_says(mgr, mode, down, up):
    tensor = on_device(mgr, OLD)
    with counting(mgr) as growth:
        tensor.map(mode).unmap()
    assert (growth["bytes_downloaded"], growth["bytes_uploaded"]) == (down, up)


def test_an_array_is_mapped_in_its_shape(mgr):
    for values in (OLD.reshape(4, 5, 5), np.array(2.5), np.zeros((0, 3), np.int16)):
        with mgr.array(values).map("read") as view:
            identical(view, values)


def test_mapping_a_slice_leaves_the_rest_alone(mgr):
    array = mgr.array(distinct(11, np.uint8))
    with array[3:6].map("discard") as view:
        view[:] = [70, 80, 90]
    same(array, [1, 2, 3, 70, 80, 90, 7, 8, 9, 10, 11])


def test_work_on_mapped_memory_raises_until_it_is_unmapped(mgr, memory):
    kernel = mgr.kernel(glsl.STEP)
    sequence = recorded(mgr, step_op(mgr, memory, 1))
    with memory.map():
        for submit in (sequence.eval, sequence.eval_async, lambda: kernel(memory, k=9, over=100)):
            with raises(REFUSAL, "mapped"):
                submit()
    sequence.eval()
    same(current(memory), stepped(OLD, 1))


def test_a_mapped_tensor_cannot_be_reached_through_its_array(mgr):
    tensor = on_device(mgr, OLD)
    array = tensor.as_array()
    with tensor.map():
        with raises(REFUSAL, "mapped"):
            mgr.kernel(glsl.STEP)(array, k=1, over=100)
        with raises(REFUSAL, "mapped"):
            array[...] = NEW
    same(array, OLD)


def test_mapping_twice_raises(memory):
    with memory.map(), raises(REFUSAL, "mapped"):
        memory.map()


def test_unmapping_twice_writes_back_once(mgr, memory):
    with (mapping := memory.map()) as view:
        view[:] = NEW
        mapping.unmap()
        mgr.kernel(glsl.STEP)(memory, k=1, over=100)
    same(current(memory), stepped(NEW, 1))


def test_an_exception_in_the_block_unmaps(memory):
    with pytest.raises(KeyError), memory.map():
        raise KeyError
    same(current(memory), OLD)


def test_a_dropped_mapping_does_not_hold_the_memory_for_ever(mgr, memory):
    memory.map("read")
    mgr.kernel(glsl.STEP)(memory, k=1, over=100)
    same(current(memory), stepped(OLD, 1))


def test_a_view_kept_after_unmap_never_reaches_other_memory(mgr):
    with mgr.array(OLD).map() as view:
        pass
    mgr.synchronize()
    others = [mgr.array(NEW) for _ in range(20)] + [mgr.tensor_t(NEW) for _ in range(20)]
    if view.flags.writeable:
        view[:] = 0
    for other in others:
        same(other, NEW)


@pytest.mark.parametrize("mode", ["read", "discard"])
def test_map_waits_for_its_dependencies(mgr, memory, mode):
    with Gate(mgr) as gate:
        event = mgr.sequence().eval_async(gate.op).event()
        gate.open_soon()
        with memory.map(mode, after=[event]):
            assert event.done()


def test_discard_does_not_disturb_work_that_still_reads(mgr, memory):
    target, successor = mgr.zeros(100, np.uint32), mgr.kernel(glsl.SUCCESSOR)
    with Gate(mgr) as gate:
        gate.call()
        successor(memory, target, over=100)
        gate.open_soon()
        with memory.map("discard") as view:
            view[:] = NEW
    same(target, OLD + 1)


def test_bad_arguments_leave_it_unmapped(memory):
    with raises(ValueError, "write", "discard"):
        memory.map("write")
    with raises(TypeError, "Event"):
        memory.map(after=[1])
    same(current(memory), OLD)
