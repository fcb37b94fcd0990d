"""Manager(boost=True), which holds a CUDA context on NVIDIA's GPUs."""

import ctypes
import logging.handlers

import pytest
from isolation import WINDOWS, is_loaded, isolated
from support import assert_usable

import kompute_c as kc
from kompute_c._settings import manager_settings

NVIDIA = 0x10DE


def is_nvidia():
    with kc.Manager() as mgr:
        return mgr.get_device_properties()["vendor_id"] == NVIDIA


def active_contexts():
    cuda = ctypes.CDLL("nvcuda.dll" if WINDOWS else "libcuda.so.1")
    count, total = ctypes.c_int(), 0
    assert cuda.cuInit(0) == cuda.cuDeviceGetCount(ctypes.byref(count)) == 0
    for ordinal in range(count.value):
        flags, active = ctypes.c_uint(), ctypes.c_int()
        status = cuda.cuDevicePrimaryCtxGetState(ordinal, ctypes.byref(flags), ctypes.byref(active))
        assert status == 0
        total += active.value
    return total


@pytest.mark.parametrize(("setting", "is_on"), [("1", True), ("0", False), ("", False)])
def test_the_variable_boosts_every_manager(monkeypatch, setting, is_on):
    monkeypatch.setenv("KOMPUTE_C_BOOST", setting)
    assert manager_settings(None, False, False)[2] is is_on
    assert manager_settings(None, False, True)[2] is True


@isolated(KOMPUTE_C_BOOST="0")
def test_the_context_lasts_while_a_boosted_manager_does():
    if not is_nvidia():
        pytest.skip("needs an NVIDIA GPU")
    with kc.Manager():
        assert active_contexts() == 0
        first, second = kc.Manager(boost=True), kc.Manager(boost=True)
        first.destroy()
        first.destroy()
        assert_usable(second)
        assert active_contexts() == 1
        second.destroy()
        assert active_contexts() == 0


@isolated(KOMPUTE_C_BOOST="1")
def test_a_boosted_manager_may_be_left_open_at_exit():
    assert_usable(kc.default_manager())
    if is_nvidia():
        assert active_contexts() == 1
    elif all(device["vendor_id"] != NVIDIA for device in kc.list_devices()):
        assert not is_loaded("libcuda", "nvcuda.dll")


@isolated(KOMPUTE_C_BOOST="0", CUDA_VISIBLE_DEVICES="")
def test_without_cuda_only_nvidia_gives_a_warning():
    logger, handler = logging.getLogger("kompute_c"), logging.handlers.BufferingHandler(100)
    logger.addHandler(handler)
    logger.propagate = False
    assert_usable(kc.Manager(boost=True))
    messages = [record.getMessage().split(":")[0] for record in handler.buffer]
    assert messages == ["boost has no effect"] * is_nvidia()
