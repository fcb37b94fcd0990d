"""Rewrites a library shader for a device that lacks integer types, or has a known fault."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Set
from pathlib import Path

from ... import _core
from ..._settings import cache_directory
from .. import load
from ..files import LIBRARY_DIR

FEATURES = frozenset(
    [
        "shaderInt8",
        "shaderInt16",
        "shaderInt64",
        "storageBuffer8BitAccess",
        "storageBuffer16BitAccess",
    ]
)


@functools.cache
def _revision() -> bytes:
    """Changes with the lowering itself, so that the disk cache never holds a stale module."""
    files = [*Path(__file__).parent.glob("*.py"), *(LIBRARY_DIR / "lowering").iterdir()]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).digest()


def lowered(
    shader: _core.Shader,
    features: Set[str],
    is_cpu: bool = False,
    unrolls: bool = True,
    masks_loads: bool = True,
) -> _core.Shader:
    """`shader` itself, unless it uses one of FEATURES that is not among the device's `features`, or
    the driver needs loads.py.

    The other arguments describe the driver, for loops.py and loads.py.
    """
    lacking = FEATURES - features
    if not lacking and masks_loads:
        return shader
    original = shader.spirv
    options = repr((sorted(lacking), is_cpu, unrolls, masks_loads)).encode()
    key = hashlib.sha256(_revision() + options + original).hexdigest()
    directory, entry = cache_directory(), f"spirv-{key[:40]}"
    spirv = _core.cache_load(directory, entry)
    if spirv is None:
        from .passes import lower  # slow to import, and a warm cache never needs it

        spirv = lower(original, lacking, is_cpu, unrolls, masks_loads)
        _core.cache_store(directory, entry, spirv)
    return shader if spirv == original else load(spirv, name=shader.reflection.name)
