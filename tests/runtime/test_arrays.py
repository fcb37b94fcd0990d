"""Arrays: creation, attributes, transfers, and sharing with Tensors."""

import asyncio

import glsl
import numpy as np
import pytest
from support import (
    BAD_ARGUMENT,
    MEMORY_TYPES,
    MIB,
    PARTICLE,
    Gate,
    counting,
    distinct,
    identical,
    on_device,
    raises,
    run,
    same,
    stepped,
)

import kompute_c as kc

SHAPES = [(), (0,), (3, 0, 2), (1,), (7,), (2, 3, 5)]
VALUES = distinct(12)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, np.complex128, PARTICLE], ids=str)
def test_shape_and_dtype_are_kept(mgr, shape, dtype):
    values = distinct(int(np.prod(shape)), dtype).reshape(shape)
    array = mgr.array(values)
    assert isinstance(array, kc.Array)
    assert array.device is mgr
    for name in ("shape", "dtype", "ndim", "size", "nbytes", "itemsize"):
        assert getattr(array, name) == getattr(values, name)
    if values.size:
        assert array.strides == values.strides
    identical(array.numpy(), values)
    identical(np.asarray(array), values)


def test_array_casts_on_request(mgr):
    identical(mgr.array([[1.9, -2.9]], np.int16).numpy(), np.int16([[1, -2]]))
    identical(mgr.array(VALUES, dtype="f8").numpy(), VALUES.astype("f8"))


@pytest.mark.parametrize("shape", [*SHAPES, 5, [2, 3], np.int64(4)], ids=str)
def test_empty_zeros_and_full_are_numpys(mgr, shape):
    assert (mgr.empty(shape).shape, mgr.empty(shape).dtype) == (np.empty(shape).shape, np.float64)
    identical(mgr.zeros(shape).numpy(), np.zeros(shape))
    identical(mgr.full(shape, 2.5, np.float32).numpy(), np.full(shape, 2.5, np.float32))


@pytest.mark.parametrize(
    ("value", "dtype"), [(7, None), (True, None), (-3, "i1"), (1.5, "f2"), (1 + 2j, None)]
)
def test_full_of_any_item_size(mgr, value, dtype):
    identical(mgr.full(7, value, dtype).numpy(), np.full(7, value, dtype))


@pytest.mark.parametrize("size", [1, 3, 1001])
def test_zeros_in_recycled_memory(mgr, size):
    mgr.array(distinct(size, np.uint8))
    same(mgr.zeros(size, np.uint8), np.zeros(size))


@pytest.mark.parametrize("shape", [-1, (2, -3), (-2, -3), 2.0, "3", None, (1,) * 100], ids=repr)
def test_bad_shapes(mgr, shape):
    for make in (mgr.empty, mgr.zeros):
        with raises(BAD_ARGUMENT):
            make(shape)


def test_reshape_shares_memory(mgr):
    array = mgr.array(VALUES)
    table = array.reshape(3, -1)
    assert (table.shape, table.strides, array.reshape((2, 6)).shape) == ((3, 4), (16, 4), (2, 6))
    mgr.kernel(glsl.INCREMENT)(table, over=12)
    same(array, VALUES + 1)
    with raises(ValueError, "12"):
        array.reshape(5, 2)


def test_view_reinterprets(mgr):
    array = mgr.array(VALUES.reshape(3, 4))
    for dtype in (np.float32, np.uint8, np.uint64):
        identical(array.view(dtype).numpy(), VALUES.reshape(3, 4).view(dtype))
    with raises(ValueError):
        mgr.array(distinct(3)).view(np.uint64)
    with raises(TypeError):
        array.view(object)
    with raises(BAD_ARGUMENT, "byte order|endian"):
        array.view(array.dtype.newbyteorder())


def test_item(mgr):
    assert mgr.array(np.float32(2.5)).item() == 2.5
    assert type(mgr.array([[7]]).item()) is int
    with raises(ValueError):
        mgr.array(VALUES).item()


@pytest.mark.parametrize("read", [kc.Array.numpy, np.asarray])
def test_values_once_read_are_independent_of_the_array(mgr, read):
    array = mgr.array(VALUES)
    before = read(array)
    mgr.kernel(glsl.STEP)(array, k=1, over=12)
    after = read(array)
    same(before, VALUES)
    after[:] = 0
    same(array, stepped(VALUES, 1))


def test_numpy_fills_out(mgr):
    array, out = mgr.array(VALUES.reshape(3, 4)), np.zeros((3, 4), np.uint32)
    assert array.numpy(out=out) is out
    same(out, VALUES.reshape(3, 4))


def test_a_strided_out_is_filled_in_its_own_places_or_refused(mgr):
    backing = np.zeros(24, np.uint32)
    try:
        mgr.array(VALUES).numpy(out=backing[::2])
    except ValueError as error:
        assert "contiguous" in str(error)
    else:
        same(backing[::2], VALUES)
    assert not backing[1::2].any()


@pytest.mark.parametrize(
    "out",
    [
        np.zeros(11, "u4"),
        np.zeros(13, "u4"),
        np.zeros(12, "u1"),
        np.frombuffer(bytes(48), "u4"),
        [],
    ],
    ids=["short", "long", "dtype", "read-only", "list"],
)
def test_an_unfit_out_is_refused_untouched(mgr, out):
    with raises(BAD_ARGUMENT, "out"):
        mgr.array(VALUES).numpy(out=out)
    assert not np.any(out)


@pytest.mark.parametrize("size", [12, 3 * MIB])
def test_the_caller_may_change_what_it_uploaded_at_once(mgr, size):
    host, target = distinct(size), mgr.empty(size, np.uint32)
    with Gate(mgr) as gate:
        gate.call()
        mgr.flush()
        gate.open_soon()
        made = mgr.array(host)
        target[...] = host
        host[:] = 0
    same(made, distinct(size))
    same(target, distinct(size))


def test_an_upload_takes_its_turn_among_calls(mgr):
    array, results = mgr.array(VALUES), [mgr.empty(12, np.uint32) for _ in range(3)]
    successor = mgr.kernel(glsl.SUCCESSOR)
    with Gate(mgr) as gate:
        gate.call()
        gate.open_soon()
        for n, result in enumerate(results):
            successor(array, result, over=12)
            array[...] = VALUES * (n + 2)
    same(results, [VALUES * n + 1 for n in (1, 2, 3)])


@pytest.mark.parametrize("size", [12, 3 * MIB])
def test_host_data_may_be_a_view_of_the_array_itself(mgr, size):
    values = distinct(size)
    tensor = mgr.tensor_t(values, kc.host)
    tensor.as_array()[1:] = tensor.data()[:-1]
    assert np.array_equal(tensor.data()[1:], values[:-1])
    tensor.as_array()[1:].numpy(out=tensor.data()[:-1])
    assert np.array_equal(tensor.data()[:-1], values[:-1])


def test_an_upload_of_the_wrong_shape_changes_nothing(mgr):
    array = mgr.array(VALUES)
    with raises(ValueError, "12", "11"):
        array[...] = distinct(11)
    same(array, VALUES)


def test_an_array_larger_than_any_staging_pool(fresh_mgr):
    values = np.arange(70 * MIB + 1, dtype=np.uint32)
    with counting(fresh_mgr) as growth:
        array = fresh_mgr.array(values)
        assert np.array_equal(array.numpy(), values)
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == values.nbytes
    assert growth["bytes_reserved"] < 1.6 * values.nbytes


def test_numpy_async_returns_at_once_with_the_values_at_the_call(mgr):
    array, step = mgr.array(VALUES.reshape(3, 4)), mgr.kernel(glsl.STEP)
    with Gate(mgr) as gate:
        gate.call()
        step(array, k=1, over=12)
        future = array.numpy_async()
        step(array, k=2, over=12)
        assert not mgr.flush().done()
    mgr.synchronize()
    identical(future.result(), stepped(VALUES, 1).reshape(3, 4))
    identical(future.result(), stepped(VALUES, 1).reshape(3, 4))


def test_numpy_async_is_awaitable(mgr):
    async def read(*arrays):
        return [await array.numpy_async() for array in arrays]

    full, empty = asyncio.run(read(mgr.array(VALUES), mgr.zeros((0, 2))))
    identical(full, VALUES)
    identical(empty, np.zeros((0, 2)))


@pytest.mark.parametrize("memory_type", MEMORY_TYPES)
def test_as_array_shares_the_device_copy(mgr, memory_type):
    tensor = on_device(mgr, VALUES, getattr(kc, memory_type))
    array = tensor.as_array((3, 4))
    identical(array.numpy(), VALUES.reshape(3, 4))
    array[...] = VALUES[::-1].reshape(3, 4)
    target = mgr.tensor_t(VALUES)
    run(mgr, kc.OpCopy([tensor, target]), kc.OpSyncLocal([target]))
    same(target, VALUES[::-1])
    with raises(ValueError, "12"):
        tensor.as_array((5, 2))
