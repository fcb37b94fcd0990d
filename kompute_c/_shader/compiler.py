"""GLSL to SPIR-V, through the disk cache, with errors that show the line."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from .. import _core
from .._errors import ArgumentTypeError, ArgumentValueError, CompileError
from .._settings import cache_directory
from .defines import preamble
from .files import read_shader
from .includes import SourceFile, Sources

_GLSLANG_VERSION = _core.build_info()["glslang"]
_INCLUDE_EXTENSION = "#extension GL_GOOGLE_include_directive : enable\n"
_ERRORS_SHOWN = 5
_LOGGED_ERROR = re.compile(r"ERROR: (?:([^'\n]+?):(\d+): )?(.*)")
_LINE_DIRECTIVE = re.compile(r'[ \t]*#[ \t]*line[ \t]+(\d{1,9})(?:[ \t]+(?:(\d+)|"([^"]*)"))?')
_AFTERMATH = re.compile(
    r"compilation terminated|compilation errors?\.|missing #endif|be preceded by"
)
_REFUSED_INCLUDE = re.compile(r"^'#include' : (.*) for header name: \d+")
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

    def __init__(self, name: str | None, sources: Sources, definitions: str) -> None:
        self.name = name
        self.is_self_contained = not sources.has_includes
        self._sources = sources
        before = _INCLUDE_EXTENSION + definitions if sources.has_includes else definitions
        compiler = f"{_GLSLANG_VERSION} {_revision(sources.text + before)}"
        texts = compiler, sources.text, before, *sources.headers
        self._texts = [text.encode(errors="replace") for text in texts]
        self.key = hashlib.sha256(b"\0".join(self._texts)).hexdigest()

    def spirv(self) -> bytes:
        directory, entry = cache_directory(), f"spirv-{self.key[:40]}"
        spirv = _core.cache_load(directory, entry)
        if spirv is None:
            spirv = self._compile()
            _core.cache_store(directory, entry, spirv)
        return spirv

    def _compile(self) -> bytes:
        from .glslang import compile_glsl  # slow to import, and a warm cache never needs it

        global _compiles
        _compiles += 1
        _, source, before, *headers = self._texts
        try:
            return compile_glsl(before, source, headers)
        except CompileError as error:
            raise CompileError(_explain(str(error), self._sources)) from None


def _revision(text: str) -> int:
    """Raise this for the sources of which csrc/compiler comes to make something else."""
    # Revision 1 undid a string's escapes twice, and had other values for these constants.
    return 2 if '"' in text or "gl_MaxComputeWorkGroup" in text else 1


def _explain(log: str, sources: Sources) -> str:
    """glslang's errors as `file:line: message`, each followed by its source line."""
    found = _LOGGED_ERROR.findall(log)
    causes = found[:1] + [error for error in found[1:] if not _AFTERMATH.search(error[2])]
    main = sources.files[0]
    explained = []
    for place, line, message in causes[:_ERRORS_SHOWN]:
        problem = re.search(r"KC_PROBLEM_(\d+)", message)
        if problem and int(problem[1]) < len(sources.problems):
            message = sources.problems[int(problem[1])]
        message = _REFUSED_INCLUDE.sub(r"\1", message).strip().removeprefix("'' : ").strip()
        lines = _numbered_lines(sources, place) if line else {}
        if not lines:
            explained.append(f"{main.name}: {message}")
            continue
        at = min(lines, key=lambda number: abs(number - int(line)))
        name, text = lines[at]
        explained.append(f"{name}:{at}: {message}\n    {text.strip()[:200]}")
    return "\n".join(explained) or f"{main.name}: {log.strip()}"


def _numbered_lines(sources: Sources, place: str) -> dict[int, tuple[str, str]]:
    """The lines that glslang takes to be in `place`, with their file's name. It obeys #line."""
    lines: dict[int, tuple[str, str]] = {}
    for index, file in enumerate(sources.files):
        current, name, number = str(index), file.name, 1
        for text in file.text.rstrip().split("\n"):
            if directive := _LINE_DIRECTIVE.match(text):
                current, name = directive[2] or directive[3] or current, directive[3] or name
                number = int(directive[1])
                continue
            if current == place:
                # A line that directives interrupt comes in parts.
                lines[number] = name, lines.get(number, ("", ""))[1] + text
            number += 1
    return lines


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
    defines: Mapping[str, object] | None,
    include_dirs: Iterable[str | os.PathLike[str]],
    name: str | None,
    virtual_files: Mapping[str, str],
) -> Binary | Text:
    """Reads a shader and its includes, which is all that is needed to know whether it is cached."""
    path = Path(os.fsdecode(source)) if isinstance(source, os.PathLike) else None
    if isinstance(source, str) and _PATH_LIKE.fullmatch(source):
        raise CompileError(f"a str is GLSL, but {source!r} looks like a file: pass a pathlib.Path")
    content = read_shader(path) if path else source
    short_name = (name or (path.stem if path else "")).encode(errors="replace").decode() or None
    if not isinstance(content, str):
        if defines:
            raise ArgumentValueError("defines need GLSL, but this shader is SPIR-V")
        return Binary(_to_bytes(content), short_name)
    if isinstance(include_dirs, (str, os.PathLike)):
        include_dirs = [include_dirs]
    main = SourceFile(name or (str(path) if path else "<shader>"), content, path)
    sources = Sources(main, [Path(folder) for folder in include_dirs], virtual_files)
    if not sources.text.strip():
        raise CompileError(f"{main.name} is empty")
    return Text(short_name, sources, preamble(defines))
