"""GLSL to SPIR-V, through the disk cache, with errors that show the line."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import _core
from .._errors import ArgumentTypeError, ArgumentValueError, CompileError
from .._settings import cache_directory
from . import files
from .includes import Expansion, SourceFile

if TYPE_CHECKING:
    from . import Defines, Directory

# Raise this when csrc/core/shader/glsl.c changes what it makes of the same source.
_OPTIONS_VERSION = 1
_COMPILER = f"{_core.build_info()['glslang']} {_OPTIONS_VERSION}".encode()
_ERRORS_SHOWN = 5
_LOGGED_ERROR = re.compile(r"ERROR: (?:(-?\d+):(\d+): )?(.*)")
_AFTERMATH = re.compile(r"compilation terminated|compilation errors?\.|missing #endif")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(.*)", re.MULTILINE)
_MAX_MACRO_TOKENS = 4 << 20
# Doubling passes that limit within 22 levels, so following this many is enough.
_MACRO_LEVELS = 64
_PATH_LIKE = re.compile(r"[^\n#;{]+\.(?:comp|glsl|spv)")

_compiles = 0


def compile_count() -> int:
    """How many times glslang has run in this process."""
    return _compiles


class Binary(NamedTuple):
    """A shader that came as SPIR-V."""

    key: bytes
    name: str | None
    is_self_contained: bool = True

    def spirv(self) -> bytes:
        return self.key


class Text:
    """A shader that came as GLSL."""

    def __init__(self, name: str | None, expansion: Expansion, preamble: str) -> None:
        self.name = name
        self.is_self_contained = not expansion.includes
        self._expansion = expansion
        self._inputs = expansion.text.encode(errors="replace"), preamble.encode(errors="replace")
        self.key = hashlib.sha256(b"\0".join((_COMPILER, *self._inputs))).hexdigest()

    def spirv(self) -> bytes:
        global _compiles
        directory, entry = cache_directory(), f"spirv-{self.key[:40]}"
        spirv = _core.cache_load(directory, entry)
        if spirv is None:
            _check_macros(self._expansion.text)
            _compiles += 1
            try:
                spirv = _core.compile_glsl(*self._inputs)
            except CompileError as error:
                raise CompileError(_explain(str(error), self._expansion)) from None
            _core.cache_store(directory, entry, spirv)
        return spirv


def _check_macros(text: str) -> None:
    """Refuses macros that multiply each other, which glslang would expand until memory ran out."""
    bodies = {name: re.findall(r"\w+|\S", body) for name, body in _MACRO.findall(text)}
    tokens: dict[str, int] = {}

    def count(name: str, depth: int) -> int:
        if name in bodies and name not in tokens and depth < _MACRO_LEVELS:
            # As in the preprocessor, a macro is not expanded within itself.
            tokens[name] = 1
            tokens[name] += sum(count(word, depth + 1) for word in bodies[name])
        return tokens.get(name, 1)

    for name in bodies:
        if count(name, 0) > _MAX_MACRO_TOKENS:
            raise CompileError(f"macro {name} expands past the limit of {_MAX_MACRO_TOKENS} tokens")


def _explain(log: str, expansion: Expansion) -> str:
    """glslang's errors as `file:line: message`, each followed by its source line."""
    found = _LOGGED_ERROR.findall(log)
    main = expansion.files[0]
    explained = []
    for number, line, message in [e for e in found if not _AFTERMATH.search(e[2])] or found:
        problem = re.search(r"KC_PROBLEM_(\d+)", message)
        if problem and int(problem[1]) < len(expansion.problems):
            message = expansion.problems[int(problem[1])]
        message = message.strip().removeprefix("'' : ").strip()
        if not line or not 0 <= int(number) < len(expansion.files):
            explained.append(f"{main.name}: {message}")
            continue
        file = expansion.files[int(number)]
        lines = file.text.rstrip().split("\n")
        at = min(max(int(line), 1), len(lines))
        explained.append(f"{file.name}:{at}: {message}\n    {lines[at - 1].strip()[:200]}")
    return "\n".join(explained[:_ERRORS_SHOWN]) or f"{main.name}: {log.strip()}"


def _define(name: object, value: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name, re.ASCII):
        raise ArgumentValueError(f"{name!r} cannot be the name of a define")
    if isinstance(value, (bool, np.bool_)):
        # An integer suits both #if and GLSL's bool().
        value = int(value)
    if value is not None and not isinstance(value, (str, int, float, np.integer, np.floating)):
        raise ArgumentTypeError(f"define {name} must be a str or a number, not {value!r}")
    text = "" if value is None else str(value)
    if isinstance(value, (int, np.integer)) and not -(2**31) <= value < 2**31:
        # With no suffix the literal would be an int, and wrap.
        text += "u" if 0 < value < 2**32 else "l" if value < 2**63 else "ul"
    if re.search(r"[\n\r\0]|\\$", text):
        raise ArgumentValueError(f"define {name} must be one line, but is {text!r}")
    return f"#define {name} {text}\n"


def _preamble(defines: Defines | None) -> str:
    if defines is not None and not isinstance(defines, Mapping):
        raise ArgumentTypeError(f"defines must be a dict, not {type(defines).__name__}")
    return "".join(_define(name, value) for name, value in (defines or {}).items())


def _to_bytes(source: object) -> bytes:
    try:
        return memoryview(source).tobytes()  # type: ignore[arg-type]
    except TypeError:
        raise ArgumentTypeError(
            "a shader must be GLSL as a str, SPIR-V as bytes, or a pathlib.Path, not "
            + type(source).__name__
        ) from None


def prepare(
    source: object,
    defines: Defines | None,
    include_dirs: Iterable[Directory],
    name: str | None,
    virtual_files: Mapping[str, str],
) -> Binary | Text:
    """Reads and expands a shader, which is all that is needed to know whether it is cached."""
    path = Path(os.fsdecode(source)) if isinstance(source, os.PathLike) else None
    if isinstance(source, str) and _PATH_LIKE.fullmatch(source):
        raise CompileError(f"a str is GLSL, but {source!r} looks like a file: pass a pathlib.Path")
    content = files.read_shader(path) if path else source
    short_name = (name or (path.stem if path else "")).encode(errors="replace").decode() or None
    if not isinstance(content, str):
        if defines:
            raise ArgumentValueError("defines need GLSL, but this shader is SPIR-V")
        return Binary(_to_bytes(content), short_name)
    if isinstance(include_dirs, (str, os.PathLike)):
        include_dirs = [include_dirs]
    main = SourceFile(name or (str(path) if path else "<shader>"), content, path)
    expansion = Expansion(main, [Path(folder) for folder in include_dirs], virtual_files)
    if not expansion.text.strip():
        raise CompileError(f"{main.name} is empty")
    return Text(short_name, expansion, _preamble(defines))
