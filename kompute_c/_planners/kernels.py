"""Builds the library's kernels: a file of shaders/, around text that is generated for it."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from .. import _core
from .._codegen.dtypes import FLOAT64, check_features
from .._codegen.narrowing import in_single
from .._codegen.parameters import Block
from .._codegen.program import Function
from .._codegen.snippets import snippets_text
from .._errors import Error, ShaderError
from .._manager import Manager
from .._shader import load
from .._shader.files import LIBRARY_DIR
from .._shader.lowering import lowered
from .device import NVIDIA, SWIFTSHADER, is_cpu, masks_loads, vendor_of
from .widths import lacks

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

NEEDED_FEATURES = ("bufferDeviceAddress", "scalarBlockLayout")
# SPIR-V's numbers for the capability and the execution mode SignedZeroInfNanPreserve. Asked for one
# width, csrc/core/shader/special_values.c asks for the others.
_KEEP_SPECIAL_VALUES = """#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(capabilities = [4466], 4461, {bits});"""
# The shaders that can hold a snippet are made of these.
_SNIPPET_HOSTS = ("access", "map", "math", "reduce")
_SAMPLERS = ("generate/continuous.glsl", "generate/discrete.glsl")
_INCLUDE, _ONCE = re.compile(r'^#include "(.+?)".*', re.MULTILINE), "#pragma once\n"


class Kernel(NamedTuple):
    pipeline: object  # the extension's
    block: Block


def per_manager(
    function: Callable[Concatenate[Manager, _Arguments], _Result],
) -> Callable[Concatenate[Manager, _Arguments], _Result]:
    """Keeps results in the Manager's cache. They must not refer to the Manager."""

    def cached(manager: Manager, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        key = (function, args, *kwargs.items())
        result: _Result | None = manager._cached(key)
        if result is None:
            result = manager._cache(key, function(manager, *args, **kwargs))
        return result

    return cached


def build(
    manager: Manager,
    file: str,
    label: str,
    block: Block | None,
    defines: Mapping[str, Any],
    parts: Sequence[Function | str] = (),
    subgroup_size: int = 0,
) -> object:
    """The pipeline for shaders/`file`, whose `#include "generated"` gives it all the rest.

    Profiles show `label`. Without a `block`, the shader declares its own parameters. A
    `subgroup_size` above 1 asks for full subgroups of that size.
    """
    generated, spills = _generated(manager, block, defines, parts)
    functions = [part for part in parts if isinstance(part, Function)]
    snippets = [snippet for function in functions for snippet in function.snippets]
    ending = snippets_text(snippets, (generated, _host_text())) if snippets else ""
    shader = load(
        LIBRARY_DIR / file,
        include_dirs=(LIBRARY_DIR,),
        virtual_files={"generated": generated, "snippets": ending} | _in_single(manager),
    )
    if snippets and any(binding.used for binding in shader.reflection.bindings):
        raise ShaderError("a snippet cannot have bindings of its own")
    features, unrolls = manager._properties["features"], vendor_of(manager) != SWIFTSHADER
    shader = lowered(shader, features, is_cpu(manager), unrolls, masks_loads(manager))
    name = label.encode(errors="replace")
    return _core.library_kernel(manager, shader, name, subgroup_size * (subgroup_size > 1), spills)


def _generated(
    manager: Manager,
    block: Block | None,
    defines: Mapping[str, Any],
    parts: Sequence[Function | str],
) -> tuple[str, bool]:
    """With whether the parameters spill."""
    properties = manager._properties
    for feature in NEEDED_FEATURES:
        if feature not in properties["features"]:
            raise Error(f"the kernel library needs the device feature {feature}")
    check_features(block.dtypes if block else (), properties["features"])
    spills = block is not None and block.size > properties["max_push_constants"]
    lines = [
        '#include "access/pointers.glsl"',
        *preamble(manager, [part for part in parts if isinstance(part, Function)]),
        *[f"#define {name} {value}" for name, value in defines.items()],
        block.text(spills) if block else "",
        *[part.source if isinstance(part, Function) else part for part in parts],
    ]
    return "\n".join(lines) + "\n", spills


def source_text(
    manager: Manager,
    file: str,
    block: Block | None,
    defines: Mapping[str, Any],
    parts: Sequence[Function | str] = (),
) -> str:
    """What `build` compiles, with each include in its place, for a person to read or to reuse."""
    generated, seen = _Text.of(_generated(manager, block, defines, parts)[0], LIBRARY_DIR), set()

    def expanded(source: _Text) -> Iterator[str]:
        if source.is_once and source in seen:
            return
        seen.add(source)
        yield source.pieces[0]
        for name, after in zip(source.pieces[1::2], source.pieces[2::2], strict=True):
            yield from expanded(generated if name == "generated" else _file(name, source.folder))
            yield after

    return "".join(expanded(_file(file, LIBRARY_DIR)))


class _Text(NamedTuple):
    folder: Path
    is_once: bool
    pieces: tuple[str, ...]  # by turns, text and the name of a file that it includes

    @classmethod
    def of(cls, text: str, folder: Path) -> _Text:
        return cls(folder, _ONCE in text, tuple(_INCLUDE.split(text.replace(_ONCE, ""))))


@functools.cache
def _file(name: str, folder: Path) -> _Text:
    path = folder / name if (folder / name).exists() else LIBRARY_DIR / name
    return _Text.of(path.read_text("utf-8"), path.parent)


@per_manager
def kernel(
    manager: Manager, /, file: str, label: str, block: Block, lanes: int = 0, **defines: str | int
) -> Kernel:
    """A plan's kernel. With `lanes`, it includes access/lanes.glsl."""
    defines |= {"LANES": lanes} if lanes else {}
    return Kernel(build(manager, file, label, block, defines, subgroup_size=lanes), block)


def preamble(manager: Manager, functions: Sequence[Function]) -> list[str]:
    """What a kernel needs on this device to compute as numpy does, ahead of any `functions`."""
    features = manager._properties["features"]
    kept = [n for n in (32, 64, 16) if f"shaderSignedZeroInfNanPreserveFloat{n}" in features]
    lines = [_KEEP_SPECIAL_VALUES.format(bits=kept[0])] if kept else []
    if not functions:
        return lines
    has_doubles = any(FLOAT64 in one.dtypes and one.includes for one in functions)
    lines += [
        f"#define KC_FLOAT64 {int(has_doubles)}",
        f"#define KC_EXACT_DIVISION {int(is_cpu(manager))}",
        # Vulkan does not promise it, and a driver may decide anew for each instruction.
        f"#define KC_FUSED_FMA {int(vendor_of(manager) == NVIDIA)}",
    ]
    files = dict.fromkeys(file for one in functions for file in one.includes)
    return lines + [f'#include "{file}"' for file in files]


def _in_single(manager: Manager) -> dict[str, str]:
    """The samplers are written in double, and are read as float on a device that has none."""
    return _single_samplers() if lacks(manager, FLOAT64) else {}


@functools.cache
def _single_samplers() -> dict[str, str]:
    return {name: in_single((LIBRARY_DIR / name).read_text("utf-8")) for name in _SAMPLERS}


@functools.cache
def _host_text() -> str:
    files = [file for folder in _SNIPPET_HOSTS for file in (LIBRARY_DIR / folder).iterdir()]
    return "\n".join(file.read_text("utf-8") for file in files)
