"""Tensors: their two copies, memory types, dtypes and views."""

import glsl
import numpy as np
import pytest
from support import (
    BAD_ARGUMENT,
    HOST_VISIBLE,
    MEMORY_TYPES,
    PARTICLE,
    Gate,
    counting,
    device_values,
    distinct,
    identical,
    on_device,
    raises,
    raises_as_kp_does,
    run,
    same,
    step_op,
    stepped,
)

import kompute_c as kc

DATA_TYPES = {
    "bool": (0, np.bool_),
    "int": (1, np.int32),
    "uint": (2, np.uint32),
    "float": (3, np.float32),
    "double": (4, np.float64),
    "custom": (5, np.int64),
    "short": (6, np.int16),
    "ushort": (7, np.uint16),
    "char": (8, np.int8),
    "uchar": (9, np.uint8),
}
PADDED = np.dtype([("flag", "u1"), ("value", "f8")], align=True)
DTYPES = [*"?bBhHiIqQefdFD", PARTICLE, np.dtype([("a", "u1"), ("b", "u2")])]


@pytest.mark.parametrize("name", DATA_TYPES)
def test_data_types_have_kp_values_and_are_module_attributes(mgr, name):
    value, dtype = DATA_TYPES[name]
    member = getattr(kc.DataTypes, name)
    assert int(member) == value
    assert getattr(kc, name) is member
    assert mgr.tensor_t(distinct(3, dtype)).data_type() is member


@pytest.mark.parametrize("dtype", [np.float16, np.uint64, np.complex64, PARTICLE])
def test_other_dtypes_report_custom(mgr, dtype):
    assert mgr.tensor_t(distinct(3, dtype)).data_type() is kc.DataTypes.custom


@pytest.mark.parametrize(
    ("name", "value"), [("device", 0), ("host", 1), ("storage", 2), ("deviceAndHost", 3)]
)
def test_memory_types_under_both_generations_of_names(mgr, name, value):
    member = getattr(kc.MemoryTypes, name)
    assert int(member) == value
    assert getattr(kc, name) is getattr(kc.TensorTypes, name) is member
    for make in (mgr.tensor, mgr.tensor_t):
        for tensor in (
            make([1.0], member),
            make([1.0], memory_type=member),
            make([1.0], tensor_type=member),
        ):
            assert tensor.memory_type() is tensor.tensor_type() is member


def test_star_import_leaves_the_builtins_alone():
    namespace = {}
    exec("from kompute_c import *", namespace)
    assert {"Manager", "device", "uint", "OpTensorCopy"} <= namespace.keys()
    assert not {"bool", "int", "float"} & namespace.keys()


@pytest.mark.parametrize("memory_type", [4, -1, "device", None, 1.0])
def test_unknown_memory_type_is_refused(mgr, memory_type):
    with raises(BAD_ARGUMENT, "memory.?type"):
        mgr.tensor([1.0], memory_type)


def test_tensor_casts_to_float32_and_flattens(mgr):
    tensor = mgr.tensor(np.arange(6, dtype=np.int64).reshape(2, 3))
    identical(tensor.data(), np.arange(6, dtype=np.float32))
    assert (tensor.size(), len(tensor), tensor.nbytes, tensor.dtype) == (6, 6, 24, np.float32)
    assert tensor.memory_type() is kc.device
    assert tensor.is_init()
    assert isinstance(tensor, kc.Tensor)
    assert isinstance(tensor, kc.Memory)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_tensor_t_keeps_the_dtype_through_the_device(mgr, dtype):
    values = distinct(7, dtype)
    tensor = on_device(mgr, values)
    tensor.data().view(np.uint8)[:] = 0
    run(mgr, kc.OpSyncLocal([tensor]))
    identical(tensor.data(), values)
    identical(np.asarray(tensor), values)
    assert memoryview(tensor).tobytes() == values.tobytes()


def test_a_padded_struct_keeps_its_layout_through_the_buffer_protocol(mgr):
    values = np.array([(1, 2.5), (3, 4.5)], PADDED)
    identical(np.asarray(mgr.tensor_t(values)), values)


def test_input_is_copied(mgr):
    values = distinct(4, np.float32)
    tensor = mgr.tensor(values)
    values[:] = -1
    same(tensor, distinct(4))


def test_only_a_sync_moves_data_between_the_copies(mgr):
    tensor = mgr.tensor_t(distinct(9))
    same(device_values(tensor), np.zeros(9))
    run(mgr, kc.OpSyncDevice([tensor]), step_op(mgr, tensor, 5))
    same(tensor, distinct(9))
    run(mgr, kc.OpSyncLocal([tensor]))
    same(tensor, stepped(distinct(9), 5))


def test_device_copy_starts_as_zeros_in_recycled_memory(mgr):
    for memory_type in (kc.device, kc.storage):
        on_device(mgr, distinct(1000)).destroy()
        mgr.synchronize()
        same(device_values(mgr.tensor_t(distinct(1000), memory_type)), np.zeros(1000))


@pytest.mark.parametrize("memory_type", ["host", "deviceAndHost"])
def test_shared_memory_types_have_one_copy_and_syncs_move_nothing(mgr, memory_type):
    tensor = mgr.tensor_t(distinct(9), getattr(kc, memory_type))
    run(mgr, step_op(mgr, tensor, 5))
    same(tensor, stepped(distinct(9), 5))
    with counting(mgr) as growth:
        run(mgr, kc.OpSyncDevice([tensor]), kc.OpSyncLocal([tensor]))
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 0
    same(tensor, stepped(distinct(9), 5))


def test_syncs_are_counted_in_bytes(mgr):
    tensor = mgr.tensor_t(distinct(100))
    with counting(mgr) as growth:
        run(mgr, kc.OpSyncDevice([tensor]), kc.OpSyncLocal([tensor])).eval()
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 800
    assert growth["submits"] >= 2


@pytest.mark.parametrize("memory_type", HOST_VISIBLE)
def test_all_views_are_the_host_copy(mgr, memory_type):
    tensor = mgr.tensor_t(distinct(6, np.int16), getattr(kc, memory_type))
    data, array, view = tensor.data(), np.asarray(tensor), memoryview(tensor)
    assert data.ctypes.data == array.ctypes.data == np.asarray(view).ctypes.data
    assert data.base is tensor
    assert (view.format, view.shape, view.readonly) == ("h", (6,), False)
    data[0], array[1], view[2] = -1, -2, -3
    same(tensor.data(), [-1, -2, -3, 4, 5, 6])


def test_np_array_copies_and_casts(mgr):
    tensor = mgr.tensor_t(distinct(4))
    assert not np.shares_memory(np.array(tensor), tensor.data())
    assert not np.shares_memory(tensor.__array__(copy=True), tensor.data())
    identical(tensor.__array__(np.float64), distinct(4, np.float64))


@pytest.mark.parametrize("view", [kc.Tensor.data, memoryview, np.asarray, kc.Tensor.__array__])
def test_storage_has_no_host_copy_to_view(mgr, view):
    with raises(BufferError, "storage"):
        view(mgr.tensor([1, 2], kc.storage))


@pytest.mark.parametrize("view", [kc.Tensor.data, memoryview, np.asarray])
@pytest.mark.parametrize("memory_type", HOST_VISIBLE)
def test_views_wait_for_submitted_work(mgr, view, memory_type):
    with Gate(mgr, getattr(kc, memory_type)) as gate:
        mgr.sequence().record(gate.op).record(kc.OpSyncLocal([gate.result])).eval_async()
        gate.open_soon()
        assert view(gate.result)[0] == Gate.MARK


def test_data_waits_for_an_upload_that_still_has_to_read_it(mgr):
    tensor = mgr.tensor_t(distinct(4))
    with Gate(mgr) as gate:
        mgr.sequence().record(gate.op).record(kc.OpSyncDevice([tensor])).eval_async()
        gate.open_soon()
        tensor.data()[:] = 0
    same(device_values(tensor), distinct(4))


def test_data_does_not_wait_for_unrelated_work(mgr):
    tensor = mgr.tensor_t(distinct(4))
    with Gate(mgr) as gate:
        sequence = mgr.sequence().eval_async(gate.op)
        same(tensor.data(), distinct(4))
        assert sequence.is_running()


def test_tensors_compare_and_hash_by_identity(mgr):
    first, second = mgr.tensor([1, 2]), mgr.tensor([1, 2])
    assert (first == second) is False
    assert (first != second) is True
    assert {first: "first", second: "second"}[first] == "first"


@pytest.mark.parametrize("memory_type", MEMORY_TYPES)
def test_empty_tensor_needs_no_host_array(mgr, memory_type):
    tensor = mgr.empty_tensor(70, np.uint32, getattr(kc, memory_type))
    assert (tensor.size(), tensor.dtype, tensor.nbytes) == (70, np.uint32, 280)
    assert tensor.memory_type() is getattr(kc, memory_type)
    mgr.kernel(glsl.SUCCESSOR)(mgr.array(distinct(70)), tensor, over=70)
    same(device_values(tensor), distinct(70) + 1)


def test_a_tensor_needs_an_element(mgr):
    with raises_as_kp_does("empty|0|zero|at least"):
        mgr.tensor([])
    with raises(ValueError):
        mgr.empty_tensor(0, np.float32)
    with raises(ValueError, "-3"):
        mgr.empty_tensor(-3, np.float32)


def test_many_small_tensors_share_few_allocations(fresh_mgr):
    tensors = [fresh_mgr.tensor_t(distinct(16, start=n)) for n in range(20_000)]
    assert fresh_mgr.stats()["device_allocations"] < 20
    same([tensor.data()[0] for tensor in tensors], np.arange(20_000))
