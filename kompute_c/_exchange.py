"""from_dlpack: copies any DLPack producer's values into a new Array."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._manager import Manager, default_manager
from ._publish import publish

# Values of DLDeviceType.
_CPU = 1
_CUDA = 2
_ON_HOST = (_CPU, 3, 11)  # also pinned by CUDA or ROCm

_VERSION = (1, 0)
# DLPack's number for CUDA's legacy default stream, on which the extension copies.
_LEGACY_STREAM = 1


def from_dlpack(x: object, device: Manager | None = None) -> Array:
    """A new Array with the values of `x`, on `device` (by default the default Manager).

    The producer may change or free its memory as soon as this returns.
    """
    if device is not None and not isinstance(device, Manager):
        raise TypeError(f"device must be a Manager or None, got {type(device).__name__}")
    if not (hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__")):
        raise TypeError(
            f"expected an object with __dlpack__ and __dlpack_device__, got {type(x).__name__}"
        )
    manager = default_manager() if device is None else device
    if isinstance(x, Array):
        return x.copy() if x.device is manager else manager.array(x.numpy())
    if isinstance(x, np.ndarray):
        # numpy before 2.1 cannot export a read-only array.
        return manager.array(x)

    device_type, _ = x.__dlpack_device__()
    if device_type == _CUDA:
        # The producer makes this stream wait for its own work.
        copied = _core.dlpack_copy_from_cuda(manager, _capsule(x, stream=_LEGACY_STREAM))
        if copied is not None:
            return copied
    view = _core.dlpack_host_view(_capsule(x) if device_type in _ON_HOST else _download(x))
    if view is None:
        dtype = getattr(x, "dtype", "another")
        raise TypeError(f"expected a dtype that numpy has, got {dtype}: convert it first")
    return manager.array(view)


def _capsule(producer: Any, **options: object) -> object:
    try:
        return producer.__dlpack__(max_version=_VERSION, **options)
    except TypeError:
        # As the standard prescribes for a producer from before DLPack 1.0.
        return producer.__dlpack__(**options)


def _download(producer: Any) -> object:
    """Asks a producer on another device for a copy on the host."""
    try:
        return producer.__dlpack__(max_version=_VERSION, dl_device=(_CPU, 0), copy=True)
    except TypeError as error:
        raise BufferError(
            f"this {type(producer).__name__} cannot copy itself to the host through DLPack: move it"
            " to the CPU first"
        ) from error


publish("kompute_c", from_dlpack)
