"""Choosing a device, its properties and queues, and the error classes."""

import numpy as np
import pytest
from isolation import isolated
from support import (
    REFUSAL,
    assert_usable,
    distinct,
    raises,
    raises_as_kp_does,
    same,
    step_op,
    stepped,
)

import kompute_c as kc

PREFERENCE = ["discrete", "integrated", "virtual", "cpu", "other"]


def name_of(mgr):
    with mgr:
        return mgr.get_device_properties()["device_name"]


def test_device_dicts_hold_kps_keys(mgr):
    assert mgr.list_devices() == kc.list_devices()
    for device in [*kc.list_devices(), mgr.get_device_properties()]:
        assert device["device_name"]
        assert len(device["max_work_group_count"]) == len(device["max_work_group_size"]) == 3
        assert min(device["max_work_group_count"]) >= 65_535
        assert device["max_work_group_invocations"] >= 128
        assert isinstance(device["timestamps_supported"], bool)


def test_changing_the_properties_changes_nothing(mgr):
    mgr.get_device_properties().clear()
    assert "device_name" in mgr.get_device_properties()


def test_the_default_is_the_best_device(monkeypatch):
    monkeypatch.delenv("KOMPUTE_C_DEVICE", raising=False)
    best = min(kc.list_devices(), key=lambda device: PREFERENCE.index(device["device_type"]))
    assert name_of(kc.Manager()) == best["device_name"]


def test_a_device_by_index_name_or_environment(monkeypatch):
    index, device = list(enumerate(kc.list_devices()))[-1]
    name = device["device_name"]
    assert name_of(kc.Manager(index)) == name_of(kc.Manager(device=name[1:-1])) == name
    for setting in (str(index), name[1:-1]):
        monkeypatch.setenv("KOMPUTE_C_DEVICE", setting)
        assert name_of(kc.Manager()) == name
    monkeypatch.setenv("KOMPUTE_C_DEVICE", "no such device")
    with raises(REFUSAL, "no such device"):
        kc.Manager()
    assert name_of(kc.Manager(index)) == name


@pytest.mark.parametrize("device", [99, -1, 2**32, "no such device"])
def test_an_unknown_device_is_named(device):
    with raises(REFUSAL, device):
        kc.Manager(device)


def test_an_unknown_device_is_a_runtime_error_as_in_kp():
    with raises(RuntimeError):
        kc.Manager(99)


@pytest.mark.parametrize("family", [99, -1, 2**32])
def test_an_unknown_queue_family_is_named(family):
    with raises(ValueError, family):
        kc.Manager(family_queue_indices=[family])


@pytest.mark.parametrize("index", [1, -1, 2**32])
def test_an_unknown_queue_index_is_named(mgr, index):
    with raises(ValueError, "queue", index):
        mgr.sequence(index)


def test_repeats_beyond_a_familys_count_share_a_queue(mgr):
    count = mgr.get_device_properties()["queue_families"][0]["count"] + 2
    with kc.Manager(family_queue_indices=[0] * count) as shared:
        tensor = shared.tensor_t(distinct(5), kc.host)
        for index in range(count):
            shared.sequence(queue_index=index).eval_async(step_op(shared, tensor, index))
        same(tensor, stepped(distinct(5), *range(count)))


def test_desired_extensions_are_wishes(caplog):
    with kc.Manager(desired_extensions=["VK_KHR_push_descriptor", "VK_NO_such_extension"]) as mgr:
        assert_usable(mgr)
    assert "VK_NO_such_extension" in caplog.text


@isolated
def test_the_default_manager_is_one_per_process_and_outlives_a_destroy():
    first = kc.default_manager()
    assert kc.default_manager() is first
    assert first.zeros(1, np.uint32).device is first
    first.destroy()
    assert_usable(kc.default_manager())


def test_error_classes(mgr):
    assert issubclass(kc.Error, RuntimeError)
    for error in (kc.CompileError, kc.NoDeviceError, kc.DeviceLostError, kc.OutOfMemoryError):
        assert issubclass(error, kc.Error)
    assert issubclass(kc.OutOfMemoryError, MemoryError)
    with raises_as_kp_does():
        mgr.tensor_t(np.zeros(0))
