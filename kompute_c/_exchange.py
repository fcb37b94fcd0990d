"""from_dlpack: copies any DLPack producer's values into a new Array."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cuda_import
from ._core import Array
from ._manager import Manager, default_manager

# Values of DLDeviceType.
_CPU = 1
_CUDA = 2
_PINNED = (3, 11)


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

    device_type, device_id = x.__dlpack_device__()
    if device_type == _CPU or device_type in _PINNED:
        return manager.array(_host_view(x, x))
    if device_type == _CUDA:
        copied = _cuda_import.copy_on_device(x, device_id, manager)
        if copied is not None:
            return copied
    return manager.array(_host_view(_Download(x), x))


def _host_view(export: Any, producer: object) -> NDArray[Any]:
    try:
        return np.from_dlpack(export)
    except (BufferError, RuntimeError) as error:
        if "unsupported dtype" not in str(error).lower():
            raise
        dtype = getattr(producer, "dtype", "another")
        raise TypeError(f"expected a dtype that numpy has, got {dtype}: convert it first") from None


class _Download:
    """Asks a producer on another device for a copy on the host, as numpy 2.1 and later can."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU, 0

    def __dlpack__(self, max_version: tuple[int, int] | None = None, **_: object) -> object:
        try:
            return self._producer.__dlpack__(
                max_version=max_version, dl_device=(_CPU, 0), copy=True
            )
        except TypeError as error:
            raise BufferError(
                f"this {type(self._producer).__name__} cannot copy itself to the host through"
                " DLPack: move it to the CPU first"
            ) from error
