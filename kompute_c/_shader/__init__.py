"""From what a user has (GLSL, SPIR-V or a path) to a checked and reflected Shader."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _core
from .._errors import ArgumentTypeError
from .._publish import publish
from .scalars import GLSL_NAMES

if TYPE_CHECKING:
    import numpy as np
    from typing_extensions import Buffer

    from .reflection import Reflection

Source: TypeAlias = "str | Buffer | os.PathLike[str]"
Directory: TypeAlias = "str | os.PathLike[str]"
Defines: TypeAlias = Mapping[str, object]

# As many as a device keeps pipelines.
_SHADERS_KEPT = 512

# By SPIR-V, or by GLSL that includes nothing, with no options. The extension looks here first.
known_shaders = _core.known_shaders


def _remember(key: object, shader: _core.Shader) -> None:
    if len(known_shaders) >= _SHADERS_KEPT:
        for oldest in list(known_shaders)[: _SHADERS_KEPT // 4]:
            known_shaders.pop(oldest, None)
    known_shaders[key] = shader


def _check_name(argument: str, value: object) -> None:
    if value is not None and not isinstance(value, str):
        raise ArgumentTypeError(f"{argument} must be a str, not {type(value).__name__}")


def forget() -> None:
    known_shaders.clear()


def load(
    source: object,
    *,
    entry_point: str | None = None,
    defines: Defines | None = None,
    include_dirs: Iterable[Directory] = (),
    name: str | None = None,
    virtual_files: Mapping[str, str] | None = None,
) -> _core.Shader:
    """`virtual_files` are includes that are given as text."""
    _check_name("entry_point", entry_point)
    _check_name("name", name)
    plain = entry_point is None and name is None and not defines
    if plain and isinstance(source, (str, bytes)) and (shader := known_shaders.get(source)):
        return shader
    # These are slow to import.
    from .compiler import prepare
    from .reflection import create_shader

    program = prepare(source, defines, include_dirs, name, virtual_files or {})
    key = (program.key, entry_point, program.name)
    shader = known_shaders.get(key)
    if shader is None:
        shader = create_shader(program.spirv(), entry_point, program.name)
        _remember(key, shader)
    if plain and isinstance(source, (str, bytes)) and program.is_self_contained:
        _remember(source, shader)
    return shader


def load_shader(source: object, entry_point: str | None) -> _core.Shader:
    """`load`, for an Algorithm."""
    return load(source, entry_point=entry_point)


def compile(
    source: str | os.PathLike[str],
    *,
    defines: Defines | None = None,
    include_dirs: Iterable[Directory] = (),
    name: str | None = None,
) -> bytes:
    """Compiles a GLSL compute shader, given as text or as a path, to SPIR-V.

    `name` is what errors call the source.
    """
    if not isinstance(source, (str, os.PathLike)):
        raise ArgumentTypeError(
            f"source must be GLSL as a str, or a pathlib.Path, not {type(source).__name__}"
        )
    _check_name("name", name)
    from .compiler import Binary, prepare  # slow to import

    program = prepare(source, defines, include_dirs, name, {})
    # GLSL is not loaded, so that it compiles even if it declares what a Kernel cannot bind.
    return load(program.spirv()).spirv if isinstance(program, Binary) else program.spirv()


def reflect(shader: Source, *, entry_point: str | None = None) -> Reflection:
    """A shader's name, local size, bindings and constants. It needs no device."""
    return load(shader, entry_point=entry_point).reflection


@cache
def multiply_spirv(dtype: np.dtype[Any]) -> bytes:
    """OpMult's shader."""
    from .files import LIBRARY_DIR

    stored = GLSL_NAMES.get("uint8" if dtype.kind == "b" else dtype.name)
    if stored is None:
        raise ArgumentTypeError(f"OpMult needs a real numeric or bool dtype, not {dtype}")
    # Narrow types are multiplied in 32 bits, so that the device need only store them.
    wide = stored if dtype.itemsize >= 4 else {"f": "float", "i": "int"}.get(dtype.kind, "uint")
    defines = {
        "T": stored,
        "W": wide,
        "BITS": 8 * dtype.itemsize,
        "LOGICAL": int(dtype.kind == "b"),
    }
    return compile(LIBRARY_DIR / "kompute/multiply.comp", defines=defines)


publish("kompute_c", compile, reflect)
