"""Arrays and Kernels pickle by value, and arrive on the default Manager."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from isolation import output_of

import kompute_c as kc

AFFINE = """#version 450
#include "gain.glsl"
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float SHIFT = 0;
layout(binding = 0) buffer X { float x[]; };
layout(push_constant) uniform P { float extra; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < x.length()) x[i] = x[i] * GAIN * SIGN + SHIFT + extra;
}"""
RECEIVER = """
import pathlib, pickle, sys
kernel, array = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
kernel(array, extra=1, over=array.size)
print(array.numpy().tolist())
"""
HOST = np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.fixture
def receiver(fresh_mgr):
    previous = kc.set_default_manager(fresh_mgr)
    yield fresh_mgr
    kc.set_default_manager(previous)


@pytest.fixture
def affine(mgr, tmp_path):
    """A Kernel whose include file no longer exists."""
    (tmp_path / "gain.glsl").write_text("#define GAIN 3\n")
    options = {"defines": {"SIGN": -1}, "spec": {0: 16, "SHIFT": 0.5}, "include_dirs": [tmp_path]}
    kernel = mgr.kernel(AFFINE, name="affine", **options)
    (tmp_path / "gain.glsl").unlink()
    return kernel


@pytest.mark.parametrize(
    "host",
    [HOST, HOST > 7, HOST.astype("i2,f8"), HOST[:0], HOST[1, 2, ...]],
    ids=["float", "bool", "structured", "empty", "scalar"],
)
@pytest.mark.parametrize("protocol", [2, 5])
def test_array(mgr, receiver, host, protocol):
    array = pickle.loads(pickle.dumps(mgr.array(host), protocol))
    assert array.device is receiver
    np.testing.assert_array_equal(array.numpy(), host, strict=True)


def test_view_carries_only_its_own_values(mgr, receiver):
    host = np.arange(100_000, dtype=np.float32)
    payload = pickle.dumps(mgr.array(host)[::-5000])
    assert len(payload) < 1000
    np.testing.assert_array_equal(pickle.loads(payload).numpy(), host[::-5000])


def test_values_can_travel_out_of_band(mgr, receiver):
    host, buffers = np.arange(100_000, dtype=np.int32), []
    payload = pickle.dumps(mgr.array(host), 5, buffer_callback=buffers.append)
    assert len(payload) < 1000
    np.testing.assert_array_equal(pickle.loads(payload, buffers=buffers).numpy(), host)


def test_kernel_keeps_its_name_and_specialization(affine, receiver):
    kernel = pickle.loads(pickle.dumps(affine))
    assert kernel.device is receiver
    assert (kernel.reflection.name, kernel.local_size) == ("affine", (16, 1, 1))
    assert inspect.signature(kernel) == inspect.signature(affine)
    array = receiver.array(HOST)
    kernel(array, extra=10, over=array.size)
    np.testing.assert_array_equal(array.numpy(), HOST * -3 + 10.5)


def test_unpickling_a_kernel_again_builds_nothing(affine, receiver):
    payload = pickle.dumps(affine)
    for _ in range(5):
        pickle.loads(payload)(receiver.array(HOST), extra=0, over=1)
    assert receiver.stats()["pipelines"] == 1


def test_another_process(mgr, affine, tmp_path):
    path = tmp_path / "job.pickle"
    path.write_bytes(pickle.dumps((affine, mgr.array(HOST[0]))))
    assert output_of(RECEIVER, path).strip() == str((HOST[0] * -3 + 1.5).tolist())


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_stay_on_their_manager(mgr, affine, receiver, duplicate):
    array = mgr.array(HOST)
    twin = duplicate(array)
    duplicate(affine)(twin, extra=0, over=twin.size)
    np.testing.assert_array_equal(array.numpy(), HOST)
    np.testing.assert_array_equal(twin.numpy(), HOST * -3 + 0.5)


def test_what_belongs_to_one_device_is_refused(mgr):
    for obj in (mgr, mgr.sequence(), mgr.tensor([1, 2])):
        with pytest.raises(
            TypeError, match=f"{type(obj).__name__}.*pickle|pickle.*{type(obj).__name__}"
        ):
            pickle.dumps(obj)
