"""Running out of memory, losing the device, and having no driver."""

import gc

import glsl
import numpy as np
import pytest
from isolation import DRIVER_HINT, isolated, no_driver
from scene import DEVICE_CALLS, VALUES, Scene, touch_everything
from support import MIB, REFUSAL, Gate, assert_usable, on_device, raises, same

import kompute_c as kc
from kompute_c import _core

LIMIT = 256 * MIB


@pytest.fixture
def small():
    with kc.Manager(memory_limit=LIMIT) as mgr:
        yield mgr


def test_out_of_memory_is_catchable_and_a_smaller_retry_works(small):
    bystander = on_device(small, VALUES)
    for make in (small.empty, small.zeros, small.empty_tensor):
        with raises(kc.OutOfMemoryError, "memory"):
            make(LIMIT + 1, np.uint8)
        assert make(LIMIT // 8, np.uint8).nbytes == LIMIT // 8
    assert small.stats()["bytes_reserved"] <= LIMIT
    same(bystander.as_array(), VALUES)
    assert_usable(small)


def test_a_request_beyond_any_device(mgr):
    with raises(kc.OutOfMemoryError, "memory"):
        mgr.empty(2**45, np.uint8)
    assert_usable(mgr)


def test_memory_filled_with_pieces_serves_one_large_request_once_they_go(small):
    pieces = []
    with raises(kc.OutOfMemoryError):
        for _ in range(LIMIT // MIB + 1):
            pieces.append(small.empty(MIB, np.uint8))
    assert len(pieces) > LIMIT // MIB // 2
    pieces.clear()
    assert small.empty(LIMIT * 3 // 4, np.uint8).size


def test_exhaustion_waits_for_work_that_holds_dropped_memory(small):
    increment = small.kernel(glsl.INCREMENT)
    with Gate(small) as gate:
        gate.call()
        increment(small.empty(LIMIT // 10, np.uint32), over=64)
        gate.open_soon()
        assert small.empty_tensor(LIMIT * 5 // 8, np.uint8, kc.host).size()


@isolated
def test_after_device_loss_every_call_raises_and_a_new_manager_works():
    scene = Scene(kc.Manager())
    view = scene.tensor.data()
    scene.mgr.synchronize()
    _core.inject_fault("loss", 1)
    with raises(kc.DeviceLostError, "lost"):
        scene.sequence.eval()
    assert _core.inject_fault("loss", 0)
    for call in DEVICE_CALLS.values():
        with raises(kc.DeviceLostError, "lost"):
            call(scene)
    assert_usable(kc.Manager())
    for thing in scene.objects()[::-1]:
        touch_everything(thing, (*REFUSAL, BufferError))
    del scene, thing
    gc.collect()
    assert len(view.tobytes()) == VALUES.nbytes


@isolated(**no_driver(), KOMPUTE_C_VALIDATION="0")
def test_without_a_driver_the_error_says_what_to_install_and_shaders_still_compile():
    for make in (kc.Manager, kc.default_manager, kc.Manager):
        with raises(kc.NoDeviceError, "driver|device") as caught:
            make()
        assert DRIVER_HINT in str(caught.value)
    assert kc.reflect(kc.compile(glsl.SAXPY)).local_size == (64, 1, 1)
