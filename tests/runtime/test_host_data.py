"""Host arrays in every layout arrive with their logical C-order values."""

import array
import pickle

import numpy as np
import pytest
from support import MIB, device_values, distinct, identical, on_device, raises, same

BASE = distinct(60, np.int32).reshape(3, 4, 5)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"x" + values.tobytes(), values.dtype, offset=1)


LAYOUTS = {
    "strided": BASE[::2, 1:, ::2],
    "reversed": BASE[::-1, :, ::-1],
    "fortran": np.asfortranarray(BASE),
    "transposed": BASE.transpose(1, 2, 0),
    "broadcast": np.broadcast_to(BASE[0, 0], (3, 5)),
    "read-only": read_only(BASE),
    "big-endian": BASE.astype(">i4"),
    "big-endian float": BASE.astype(">f4"),
    "big-endian field": np.array([(1, 2.5), (3, 4.5)], [("a", ">i4"), ("b", "<f4")]),
    "unaligned": unaligned(BASE),
    "unpickled": pickle.loads(pickle.dumps(BASE.astype(np.float32))),
    "0-d": np.array(7, np.int32),
    "scalar": np.float32(2.5),
    "list": [3, 1, 2],
    "nested list": [[1.5, 2.5], [3.5, 4.5]],
    "range": range(4, 9),
    "array.array": array.array("h", [5, 6, 7]),
    "memoryview": memoryview(BASE.ravel())[::3],
    "one byte": distinct(1, np.uint8),
    "odd bytes": distinct(1001, np.uint8),
    "odd shorts": distinct(3, np.int16),
}
NOT_NUMBERS = {
    "object": np.array([1, None], object),
    "str": np.array(["1", "2"]),
    "bytes": np.array([b"1", b"2"]),
    "list of str": ["1.5", "2"],
    "object field": np.zeros(2, [("a", "f4"), ("b", object)]),
    "None": None,
    "dict": {"a": 1},
}


def native(data):
    values = np.asarray(data)
    return values.astype(values.dtype.newbyteorder("="), order="C")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tensors(mgr, layout):
    expected = native(LAYOUTS[layout]).ravel()
    tensor = on_device(mgr, LAYOUTS[layout])
    identical(tensor.data(), expected)
    identical(device_values(tensor), expected)
    if not expected.dtype.names:
        identical(mgr.tensor(LAYOUTS[layout]).data(), expected.astype(np.float32))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arrays(mgr, layout):
    expected = native(LAYOUTS[layout])
    identical(mgr.array(LAYOUTS[layout]).numpy(), expected)
    target = mgr.empty(expected.shape, expected.dtype)
    target[...] = LAYOUTS[layout]
    identical(target.numpy(), expected)


@pytest.mark.parametrize("layout", ["strided", "reversed", "fortran", "big-endian"])
def test_images(mgr, layout):
    expected = native(LAYOUTS[layout]).ravel()
    identical(mgr.image_t(LAYOUTS[layout], expected.size // 3, 3, 1).data(), expected)


def test_large_copies_keep_every_element(mgr):
    values = distinct(6 * MIB + 3)
    same(mgr.tensor_t(values), values)
    same(mgr.tensor_t(values[::-1]), values[::-1])
    same(mgr.array(values[::-2]), values[::-2])


@pytest.mark.parametrize("kind", NOT_NUMBERS)
def test_objects_and_strings_are_refused(mgr, kind):
    for make in (
        mgr.tensor,
        mgr.tensor_t,
        mgr.array,
        lambda data: mgr.image(data, 2, 1, 1),
        lambda data: mgr.image_t(data, 2, 1, 1),
    ):
        with raises(TypeError):
            make(NOT_NUMBERS[kind])


@pytest.mark.parametrize("dtype", [object, "U3", "S3", [("a", object)]], ids=str)
def test_object_and_string_dtypes_are_refused(mgr, dtype):
    for make in (mgr.empty_tensor, mgr.empty, mgr.zeros):
        with raises(TypeError, "dtype"):
            make(4, dtype)


def test_ragged_lists_are_refused(mgr):
    for make in (mgr.tensor, mgr.tensor_t, mgr.array):
        with raises(ValueError):
            make([[1, 2], [3]])
