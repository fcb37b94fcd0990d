"""DLPack with PyTorch and CuPy. Each test skips without its framework, or without CUDA."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest

import kompute_c as kc

# Large enough for from_dlpack to copy on the device, and for a missing wait to show.
HOST = np.arange(2048 * 4096, dtype=np.int32).reshape(2048, 4096)

ADD = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer X { int x[]; };
layout(push_constant) uniform P { int amount; };
void main() { if (gl_GlobalInvocationID.x < x.length()) x[gl_GlobalInvocationID.x] += amount; }"""


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["torch", "cupy"])
def cuda(request, gpu_mgr):
    """A CUDA framework behind one set of names."""
    module = pytest.importorskip(request.param)
    if not module.cuda.is_available() or gpu_mgr.get_device_properties()["vendor_id"] != 0x10DE:
        pytest.skip("needs an NVIDIA GPU")
    is_torch = request.param == "torch"
    return SimpleNamespace(
        from_dlpack=module.from_dlpack,
        upload=(lambda host: module.tensor(host).cuda()) if is_torch else module.asarray,
        download=(lambda x: x.cpu().numpy()) if is_torch else module.asnumpy,
        synchronize=module.cuda.synchronize if is_torch else module.cuda.runtime.deviceSynchronize,
        side_stream=lambda: (
            module.cuda.stream(module.cuda.Stream())
            if is_torch
            else module.cuda.Stream(non_blocking=True)
        ),
    )


def transfers(mgr):
    mgr.synchronize()
    stats = mgr.stats()
    return stats["bytes_uploaded"], stats["bytes_downloaded"]


def shareable(mgr):
    array = mgr.empty(HOST.shape, HOST.dtype, shareable=True)
    array[...] = HOST
    return array


def assert_same(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert np.array_equal(got, expected)


def test_torch_shares_a_host_copy(mgr, torch):
    tensor = mgr.tensor([1, 2, 3])
    torch.from_dlpack(tensor)[1] = 20
    assert tensor.data().tolist() == [1, 20, 3]


def test_import_from_torch_on_the_host(mgr, torch):
    source = torch.arange(12, dtype=torch.int16).reshape(3, 4).T
    assert_same(kc.from_dlpack(source, mgr).numpy(), source.numpy())
    with pytest.raises(TypeError, match="numpy has, got torch.bfloat16"):
        kc.from_dlpack(source.bfloat16(), mgr)


def test_export_waits_for_our_work_and_transfers_nothing(gpu_mgr, cuda):
    array, add = shareable(gpu_mgr), gpu_mgr.kernel(ADD)
    before = transfers(gpu_mgr)
    for _ in range(200):
        add(array, amount=1, over=array.size)
    assert_same(cuda.download(cuda.from_dlpack(array)), HOST + 200)
    assert transfers(gpu_mgr) == before


def test_taking_turns(gpu_mgr, cuda):
    array, add = shareable(gpu_mgr), gpu_mgr.kernel(ADD)
    shared, expected = cuda.from_dlpack(array), HOST.copy()
    for amount in range(1, 9):
        shared *= 3
        cuda.synchronize()
        add(array, amount=amount, over=array.size)
        gpu_mgr.synchronize()
        expected *= 3
        expected += amount
    assert_same(cuda.download(shared), expected)
    assert_same(array.numpy(), expected)


def test_view_is_exported_with_its_offset_and_strides(gpu_mgr, cuda):
    shared = cuda.from_dlpack(shareable(gpu_mgr)[3:50, 5::7].T)
    assert_same(cuda.download(shared), HOST[3:50, 5::7].T)


def test_export_outlives_its_array_and_manager(fresh_mgr, cuda):
    shared = cuda.from_dlpack(shareable(fresh_mgr))
    fresh_mgr.destroy()
    gc.collect()
    assert_same(cuda.download(shared + 1), HOST + 1)


def test_memory_is_released_with_the_last_user(fresh_mgr, cuda):
    shared = cuda.from_dlpack(shareable(fresh_mgr))
    fresh_mgr.synchronize()
    held = fresh_mgr.stats()["bytes_in_use"]
    del shared
    gc.collect()
    assert held - fresh_mgr.stats()["bytes_in_use"] >= HOST.nbytes


def test_ordinary_array_is_refused(gpu_mgr, cuda):
    # CuPy refuses Vulkan's device type, 7, without asking us.
    with pytest.raises((BufferError, TypeError), match="shareable|array type: 7"):
        cuda.from_dlpack(gpu_mgr.array(HOST[0]))


@pytest.mark.parametrize(
    ("view", "on_device"),
    [(lambda x: x, True), (lambda x: x[5:, 1::2].T, True), (lambda x: x[:, 7], False)],
    ids=["whole", "strided", "small"],
)
def test_import_from_cuda(gpu_mgr, cuda, view, on_device):
    source = cuda.upload(HOST)
    before = transfers(gpu_mgr)
    array = kc.from_dlpack(view(source), gpu_mgr)
    assert (transfers(gpu_mgr) == before) == on_device
    source *= 0
    cuda.synchronize()
    assert_same(array.numpy(), view(HOST))


def test_import_waits_for_the_current_stream(gpu_mgr, cuda):
    source = cuda.upload(HOST)
    cuda.synchronize()
    with cuda.side_stream():
        for _ in range(500):
            source += 1
        array = kc.from_dlpack(source, gpu_mgr)
    assert_same(array.numpy(), HOST + 500)
