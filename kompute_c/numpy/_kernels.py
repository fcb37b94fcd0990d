"""Builds the library's kernels, once per Manager."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import Error
from .._shader import LIBRARY_DIR, load
from .._shader.scalars import GLSL_NAMES

if TYPE_CHECKING:
    from .._kernel import Kernel
    from .._manager import Manager

# Every device allows this many groups along each axis.
_GRID_WIDTH = 65535
# Generated kernels are without number, so the oldest are let go.
_KERNELS_KEPT = 1024

_FEATURES_BY_DTYPE = {
    "int8": ("shaderInt8", "storageBuffer8BitAccess"),
    "uint8": ("shaderInt8", "storageBuffer8BitAccess"),
    "int16": ("shaderInt16", "storageBuffer16BitAccess"),
    "uint16": ("shaderInt16", "storageBuffer16BitAccess"),
    "float16": ("shaderFloat16", "storageBuffer16BitAccess"),
    "float64": ("shaderFloat64",),
}


@cache
def _storage(dtype: np.dtype[Any]) -> tuple[str, tuple[str, ...]]:
    name = "uint8" if dtype.kind == "b" else dtype.name
    if name not in GLSL_NAMES:
        raise TypeError(f"the kernel library does not support dtype {dtype}")
    return GLSL_NAMES[name], _FEATURES_BY_DTYPE.get(name, ())


def glsl_type(manager: Manager, dtype: np.dtype[Any]) -> str:
    """The GLSL type that stores `dtype` (uint8_t for bool); TypeError if the device has none."""
    name, features = _storage(dtype)
    for feature in features:
        if feature not in manager._properties["features"]:
            raise TypeError(f"dtype {dtype} needs the device feature {feature}")
    return name


def grid(groups: int) -> tuple[int, int]:
    """A grid of at least `groups` groups; shaders read GROUP_INDEX and skip the surplus."""
    if groups <= _GRID_WIDTH:
        return groups, 1
    rows = -(-groups // _GRID_WIDTH)
    return -(-groups // rows), rows


def library_kernel(
    manager: Manager,
    file: str,
    /,
    *,
    generated: str | None = None,
    subgroup_size: int = 0,
    followed: bool = False,
    **defines: str | int,
) -> Kernel:
    """The Kernel for shaders/`file` with `defines`.

    `generated` is the text that the shader gets from `#include "generated"`. A `subgroup_size`
    asks for full subgroups of that size. `followed` says that another pass comes right after each
    call, so that both go in one submit.
    """
    key = (file, generated, subgroup_size, followed, *defines.items())
    kernels = manager._library
    kernel: Kernel | None = kernels.get(key)
    if kernel is None:
        for feature in ("bufferDeviceAddress", "shaderInt64", "scalarBlockLayout"):
            if feature not in manager._properties["features"]:
                raise Error(f"the kernel library needs the device feature {feature}")
        shader = load(
            LIBRARY_DIR / file,
            defines=defines,
            include_dirs=(LIBRARY_DIR / "include",),
            virtual_files={} if generated is None else {"generated": generated},
        )
        kernel = manager._kernel(shader, {}, True, subgroup_size, followed)
        remember(manager, key, kernel)
    return kernel


def remember(manager: Manager, key: object, value: object) -> None:
    """Keeps a kernel or plan in `manager._library`, which is bounded and emptied by purge()."""
    kernels = manager._library
    if len(kernels) >= _KERNELS_KEPT:
        for oldest in list(kernels)[: _KERNELS_KEPT // 4]:
            kernels.pop(oldest, None)
    kernels[key] = value
