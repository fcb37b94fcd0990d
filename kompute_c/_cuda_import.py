"""Copies a CUDA producer's memory into an Array without leaving the GPU.

Vulkan cannot import memory that CUDA allocated, so CUDA copies it into a shareable Array.
"""

from __future__ import annotations

import ctypes
import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._errors import Error

if TYPE_CHECKING:
    from ._core import Array
    from ._manager import Manager

# Below this size, going through the host is quicker than allocating and sharing memory.
_SMALLEST_BYTES = 4 << 20
# The gaps of a strided view are copied too, so a sparser one goes through the host.
_MOST_SPAN_PER_BYTE = 4
# DLPack's number for CUDA's legacy default stream, and also CUDA's handle for it.
_LEGACY_STREAM = 1

_KIND_BY_TYPE_CODE = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}


class _DLTensor(ctypes.Structure):
    """The first member of a DLManagedTensor, with DLDevice and DLDataType written out."""

    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Layout(NamedTuple):
    """Where a capsule's elements are. `strides` and `span` are in bytes."""

    first: int
    lowest: int
    span: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def read_layout(capsule: object) -> Layout | None:
    """None if numpy has no such dtype. The capsule stays unconsumed, and so owns the memory."""
    tensor = _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    if tensor.code not in _KIND_BY_TYPE_CODE or tensor.lanes != 1 or tensor.bits % 8:
        return None
    try:
        dtype = np.dtype(f"{_KIND_BY_TYPE_CODE[tensor.code]}{tensor.bits // 8}")
    except TypeError:
        return None
    axes = range(tensor.ndim)
    shape = tuple(tensor.shape[axis] for axis in axes)
    strides = tuple(
        dtype.itemsize * (tensor.strides[axis] if tensor.strides else math.prod(shape[axis + 1 :]))
        for axis in axes
    )
    reaches = [stride * (length - 1) for length, stride in zip(shape, strides, strict=True)]
    first = tensor.data + tensor.byte_offset
    lowest = first + sum(reach for reach in reaches if reach < 0)
    span = sum(map(abs, reaches)) + dtype.itemsize if all(shape) else 0
    return Layout(first, lowest, span, shape, strides, dtype)


def copy_on_device(producer: Any, device_id: int, manager: Manager) -> Array | None:
    """None where the way through the host is the better or the only one."""
    # A capture would replay the last copy, and overwrite what was since written to the result.
    if manager._is_capturing():
        return None
    # The producer makes this stream wait for its own work.
    capsule = producer.__dlpack__(stream=_LEGACY_STREAM)
    layout = read_layout(capsule)
    if layout is None:
        return None
    nbytes = math.prod(layout.shape) * layout.dtype.itemsize
    if nbytes < _SMALLEST_BYTES or layout.span > nbytes * _MOST_SPAN_PER_BYTE:
        return None
    try:
        shared = manager.empty(layout.span, np.uint8, shareable=True)
        shared_capsule = shared.__dlpack__(stream=_LEGACY_STREAM)
    except (Error, BufferError):
        return None
    target = read_layout(shared_capsule)
    if target is None or shared.__dlpack_device__()[1] != device_id:
        return None
    _cuda_copy(device_id, target.first, layout.lowest, layout.span)
    view = shared._view(layout.shape, layout.strides, layout.first - layout.lowest, layout.dtype)
    return view.copy()


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    status = getattr(_driver(), function)(*arguments)
    if status != 0:
        raise Error(f"{function} failed with CUDA error {status}")


def _cuda_copy(device_id: int, target: int, source: int, nbytes: int) -> None:
    device, context = ctypes.c_int(), ctypes.c_void_p()
    stream = ctypes.c_void_p(_LEGACY_STREAM)
    _call("cuDeviceGet", ctypes.byref(device), device_id)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    try:
        _call("cuCtxPushCurrent_v2", context)
        try:
            addresses = ctypes.c_uint64(target), ctypes.c_uint64(source)
            _call("cuMemcpyDtoDAsync_v2", *addresses, ctypes.c_size_t(nbytes), stream)
            _call("cuStreamSynchronize", stream)
        finally:
            _driver().cuCtxPopCurrent_v2(ctypes.byref(context))
    finally:
        _driver().cuDevicePrimaryCtxRelease_v2(device)
