"""DLPack in both directions, with numpy and with producers that stand in for other libraries."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from isolation import WINDOWS

import kompute_c as kc
from kompute_c._core import dlpack_host_view

DTYPES = ["bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64", "complex64"]
BASE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
VIEWS = {
    "whole": BASE,
    "transposed": BASE.transpose(2, 0, 1),
    "reversed": BASE[::-1, 1:, ::-2],
    "scalar": BASE[1, 2, 3, ...],
    "empty": BASE[:, :0],
}
VERSIONED = {"max_version": (1, 0)}
needs_numpy_2_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="numpy has DLPack 1.0 from 2.1"
)


class Producer:
    """Offers nothing but DLPack."""

    def __init__(self, host, device=(1, 0)):
        self.host, self.where = host, device

    def __dlpack_device__(self):
        return self.where

    def __dlpack__(self, **options):
        return self.host.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.host.__dlpack__()


class RemoteProducer(Producer):
    def __dlpack__(self, *, dl_device=None, **options):
        assert dl_device == (1, 0), "the host cannot read this memory"
        return self.host.__dlpack__(dl_device=dl_device, **options)


def values(dtype):
    return (np.arange(12) * 5 % 7).astype(dtype)


def assert_same(array, host):
    np.testing.assert_array_equal(array.numpy(), host, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_shares_a_host_copy(mgr, dtype):
    tensor = mgr.tensor_t(values(dtype))
    assert tensor.__dlpack_device__() == (1, 0)
    shared = np.from_dlpack(tensor)
    np.testing.assert_array_equal(shared, values(dtype), strict=True)
    assert shared.ctypes.data == tensor.data().ctypes.data


def test_export_waits_for_work_on_the_host_copy(mgr):
    source, target = mgr.tensor(np.arange(1 << 20)), mgr.tensor(np.zeros(1 << 20))
    sequence = mgr.sequence().record(kc.OpSyncDevice([source])).record(kc.OpCopy([source, target]))
    sequence.record(kc.OpSyncLocal([target])).eval_async()
    assert np.from_dlpack(target)[-1] == (1 << 20) - 1


def test_export_outlives_its_tensor_and_manager(fresh_mgr):
    tensor = fresh_mgr.tensor(np.arange(500))
    shared = np.from_dlpack(tensor)
    tensor.destroy()
    del tensor
    assert not np.shares_memory(fresh_mgr.tensor(-np.arange(500)).data(), shared)
    fresh_mgr.destroy()
    gc.collect()
    np.testing.assert_array_equal(shared, np.arange(500))


@pytest.mark.parametrize("max_version", [None, pytest.param((1, 0), marks=needs_numpy_2_1)])
def test_capsules_let_go_whether_consumed_or_not(fresh_mgr, max_version):
    tensor = fresh_mgr.tensor(np.arange(5000))
    capsule = tensor.__dlpack__(max_version=max_version)
    assert ("dltensor_versioned" in repr(capsule)) == (max_version is not None)
    shared = np.from_dlpack(tensor if max_version else OldProducer(tensor))
    del tensor
    assert fresh_mgr.stats()["bytes_in_use"] > 0
    del capsule, shared
    assert fresh_mgr.stats()["bytes_in_use"] == 0


@needs_numpy_2_1
def test_copy_of_a_tensor_is_independent(mgr):
    tensor = mgr.tensor([1, 2, 3])
    np.from_dlpack(tensor, copy=True)[0] = 50
    np.from_dlpack(tensor, copy=False)[1] = 60
    assert tensor.data().tolist() == [1, 60, 3]


def test_what_cannot_be_exported(mgr):
    with pytest.raises(BufferError, match="storage"):
        mgr.empty_tensor(3, np.float32, kc.storage).__dlpack__()
    with pytest.raises(BufferError, match="dtype"):
        mgr.tensor_t(np.zeros(3, "i4,f4")).__dlpack__()
    with pytest.raises(BufferError):
        mgr.tensor([1, 2]).__dlpack__(dl_device=(2, 0))
    for options in ({}, {"copy": False}, {"copy": False, "dl_device": (1, 0)}):
        with pytest.raises(BufferError, match="shareable|copy"):
            mgr.array(BASE).__dlpack__(**options)


def test_shareable_memory_is_made_or_refused_by_name(mgr):
    try:
        array = mgr.empty(3, shareable=True)
    except kc.Error as error:
        assert ("CUDA is not supported on Windows" if WINDOWS else "memory_fd") in str(error)
    else:
        assert array.shape == (3,) and not WINDOWS


@needs_numpy_2_1
def test_array_is_exported_as_a_copy_on_request(mgr):
    array = mgr.array(BASE)
    copied = np.from_dlpack(array[::-1, 1], device="cpu", copy=True)
    np.testing.assert_array_equal(copied, BASE[::-1, 1], strict=True)
    copied += 1
    assert_same(array, BASE)


@pytest.mark.parametrize("dtype", DTYPES)
def test_import_keeps_the_dtype(mgr, dtype):
    assert_same(kc.from_dlpack(Producer(values(dtype)), mgr), values(dtype))


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("producer", [np.asarray, Producer, OldProducer])
def test_import_follows_strides(mgr, producer, view):
    assert_same(kc.from_dlpack(producer(view), device=mgr), view)


def test_import_is_a_copy(mgr):
    host = BASE.copy()
    array = kc.from_dlpack(Producer(host), mgr)
    host[:] = 0
    assert_same(array, BASE)


def test_import_goes_to_the_default_manager(fresh_mgr):
    previous = kc.set_default_manager(fresh_mgr)
    try:
        assert kc.from_dlpack(Producer(BASE)).device is fresh_mgr
    finally:
        kc.set_default_manager(previous)


def test_import_of_our_own_objects(mgr, fresh_mgr):
    array = mgr.array(BASE)
    before = mgr.stats()["bytes_downloaded"]
    same = kc.from_dlpack(array, mgr)
    assert mgr.stats()["bytes_downloaded"] == before
    other = kc.from_dlpack(array, fresh_mgr)
    array[...] = -BASE
    assert other.device is fresh_mgr
    assert_same(same, BASE)
    assert_same(other, BASE)
    assert_same(kc.from_dlpack(mgr.tensor(BASE), mgr), BASE.ravel())


@needs_numpy_2_1
def test_producer_on_another_device_is_asked_for_a_host_copy(mgr):
    assert_same(kc.from_dlpack(RemoteProducer(BASE, device=(10, 0)), mgr), BASE)


def test_bad_imports(mgr):
    with pytest.raises(TypeError, match="__dlpack__.*got list"):
        kc.from_dlpack([1, 2], mgr)
    with pytest.raises(TypeError, match="Manager or None, got str"):
        kc.from_dlpack(BASE, "cuda")
    with pytest.raises(BufferError, match="move it to the CPU first"):
        kc.from_dlpack(OldProducer(BASE, device=(10, 0)), mgr)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("options", [{}, pytest.param(VERSIONED, marks=needs_numpy_2_1)])
def test_layout_read_from_a_capsule(view, options):
    read = dlpack_host_view(view.__dlpack__(**options))
    # The bytes that an import from CUDA would copy.
    span = read.base
    assert (read.shape, read.dtype) == (view.shape, view.dtype)
    if view.size:
        assert (read.ctypes.data, read.strides) == (view.ctypes.data, view.strides)
        # Each value of BASE is its own position.
        assert span.ctypes.data == BASE.ctypes.data + 4 * int(view.min())
    assert span.nbytes == (4 * (np.ptp(view) + 1) if view.size else 0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtype_read_from_a_capsule(dtype):
    assert dlpack_host_view(values(dtype).__dlpack__()).dtype == dtype


def field(capsule, offset, kind):
    """A member of the capsule's DLManagedTensorVersioned, by the specification's layout."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    return kind.from_address(pointer(capsule, b"dltensor_versioned") + offset)


@needs_numpy_2_1
def test_every_copy_is_flagged_as_one(mgr):
    def is_copied(exporter, **options):
        capsule = exporter.__dlpack__(**VERSIONED, **options)
        return bool(field(capsule, 24, ctypes.c_uint64).value & 2)

    tensor, array = mgr.tensor([1, 2, 3]), mgr.array(BASE)
    assert not is_copied(tensor)
    assert is_copied(tensor, copy=True)
    assert is_copied(array, copy=True)
    assert is_copied(array, dl_device=(1, 0))


@needs_numpy_2_1
def test_read_only_producer_is_asked_for_the_versioned_capsule(mgr):
    assert_same(kc.from_dlpack(Producer(np.broadcast_to(BASE, BASE.shape)), mgr), BASE)


@needs_numpy_2_1
def test_small_cuda_data_goes_through_the_host(mgr):
    requests = []

    class OnCuda(Producer):
        def __dlpack__(self, stream=None, **options):
            requests.append((stream, options.get("max_version"), options.get("dl_device")))
            capsule = self.host.__dlpack__(**options)
            if "dl_device" not in options:
                field(capsule, 40, ctypes.c_int32).value = 2
            return capsule

    assert_same(kc.from_dlpack(OnCuda(BASE, device=(2, 0)), mgr), BASE)
    assert requests == [(1, (1, 0), None), (None, (1, 0), (1, 0))]


def test_import_lets_go_of_the_producer(mgr):
    host = BASE.copy()
    alive = weakref.ref(host)
    array = kc.from_dlpack(Producer(host), mgr)
    del host
    assert alive() is None
    assert_same(array, BASE)


@needs_numpy_2_1
@pytest.mark.parametrize(
    ("offset", "kind", "value", "error", "message"),
    [
        (0, ctypes.c_uint32, 2, BufferError, "version 1, got 2"),
        (40, ctypes.c_int32, 2, BufferError, "on the host, got .* device type 2"),
        (48, ctypes.c_int32, 33, BufferError, "32 dimensions, got 33"),
        (52, ctypes.c_uint8, 4, TypeError, "dtype that numpy has"),
        (53, ctypes.c_uint8, 8, TypeError, "dtype that numpy has"),
        (54, ctypes.c_uint16, 4, TypeError, "dtype that numpy has"),
    ],
    ids=["version", "device", "dimensions", "bfloat", "float8", "vector"],
)
def test_capsule_that_cannot_be_read(mgr, offset, kind, value, error, message):
    class Odd(Producer):
        def __dlpack__(self, **options):
            capsule = self.host.__dlpack__(**options)
            field(capsule, offset, kind).value = value
            return capsule

    with pytest.raises(error, match=message):
        kc.from_dlpack(Odd(BASE), mgr)


def test_producer_that_returns_no_capsule(mgr):
    class Broken(Producer):
        def __dlpack__(self, **options):
            return self.host

    with pytest.raises(TypeError, match="an unused DLPack capsule.*ndarray"):
        kc.from_dlpack(Broken(BASE), mgr)
