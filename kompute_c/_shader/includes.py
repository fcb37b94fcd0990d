"""Gathers the files that a shader may include, so that they can be hashed before any compile.

Conditions are left to glslang. Each #include is rewritten to name its file by number, or, if the
file cannot be had, becomes an #error that glslang raises only if it reaches it.
"""

import functools
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from .._errors import CompileError
from .files import LIBRARY_DIR, decode, read

MAX_SOURCE_LENGTH = 4 << 20
_Result = TypeVar("_Result")

# No pattern here goes back over what it has read, so that time is linear in a line's length.
_COMMENT_OR_STRING = re.compile(
    r'"(?:[^"\\\n]|\\.)*+"?'
    # A backslash continues a line comment, unless it is half of a character in a legacy encoding.
    r"|//(?:(?<!\ufffd)\\\n|[^\n])*+"
    r"|/\*.*?(?:(?P<closed>\*(?:\\\n)*+/)|\Z)"
    # Pasting from a web page or a word processor brings these spaces.
    r"|\u00a0",
    re.DOTALL,
)
# What _blank leaves of a comment that spans lines.
_GAP = r"/\*\n++\*/"
_DIRECTIVE = re.compile(
    rf"^(?<!\\\n)(?:[ \t]|\\\n|{_GAP})*+#(?P<text>(?:\\\n|{_GAP}|.)*+)", re.MULTILINE
)
_INCLUDE = re.compile(r'include\b\s*+(?:(?:"([^"]++)"|<([^>]++)>)$)?')


class SourceFile(NamedTuple):
    name: str
    text: str
    path: Path | None
    outer_folders: tuple[Path, ...] = ()  # of the files through which it was first included


def _blank(match: re.Match[str]) -> str:
    """Empties a comment. Its line breaks stay for the line numbers, but must not end a macro."""
    found = match[0]
    breaks = found.count("\n")
    if found[0] == '"':
        return found
    if not found.startswith("/*"):
        return " " + "\\\n" * breaks
    if not match["closed"]:
        return "\n#error a comment is never closed\n"
    return "/*" + "\n" * breaks + "*/" if breaks else " "


def _kept_for_library(function: Callable[[Path], _Result]) -> Callable[[Path], _Result]:
    """A user's file may change between two compiles. The library's, which most use, do not."""
    kept = functools.cache(function)
    return lambda path: (kept if path.is_relative_to(LIBRARY_DIR) else function)(path)


_identity = _kept_for_library(Path.resolve)
_text = _kept_for_library(lambda path: decode(read(path)))


class Sources:
    """A shader's `text` and its `headers`, which are numbered as `files` are."""

    def __init__(
        self, main: SourceFile, include_dirs: list[Path], virtual_files: Mapping[str, str]
    ) -> None:
        self.files: list[SourceFile] = []
        self.has_includes = False
        self.problems: list[str] = []
        self._include_dirs = include_dirs
        self._virtual_files = virtual_files
        self._numbers: dict[object, int] = {}
        self._length = 0
        self._add(main)
        # Rewriting a file adds those that it includes to the list.
        texts = [self._rewrite(number, file) for number, file in enumerate(self.files)]
        self.text = texts[0]
        self.headers = [_guarded(*each) for each in enumerate(texts)] if self.has_includes else []

    def _add(self, file: SourceFile) -> int:
        self._length += len(file.text)
        if self._length > MAX_SOURCE_LENGTH:
            raise CompileError(
                f"the shader with its includes is past the limit of {MAX_SOURCE_LENGTH >> 20} MiB"
            )
        text = file.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._numbers[_identity(file.path) if file.path else file.name] = len(self.files)
        self.files.append(file._replace(text=text))
        return len(self.files) - 1

    def _rewrite(self, number: int, file: SourceFile) -> str:
        code = _COMMENT_OR_STRING.sub(_blank, file.text)
        if "\0" in code:
            raise CompileError(
                f"{file.name} has null characters: it is not text, or is UTF-16 with no "
                "byte-order mark"
            )

        def rewrite(directive: re.Match[str]) -> str:
            text = re.sub(_GAP, " ", directive["text"]).replace("\\\n", "").strip()
            breaks = "\n" * directive[0].count("\n")
            if include := _INCLUDE.match(text):
                return self._include(include[1] or include[2], file) + breaks
            if text.split() == ["pragma", "once"]:
                return _once(number) + breaks
            return directive[0]

        return _DIRECTIVE.sub(rewrite, code) + "\n"

    def _include(self, name: str | None, includer: SourceFile) -> str:
        self.has_includes = True
        if not name:
            return self._fail('#include needs a "file" or a <file>')
        number = self._find(name, includer)
        if number is None:
            return self._fail(
                f"cannot find the include file '{name[:200]}'; pass its folder in include_dirs"
            )
        return f'#include "{number}"'

    def _find(self, name: str, includer: SourceFile) -> int | None:
        if name in self._virtual_files:
            known = self._numbers.get(name)
            return known or self._add(SourceFile(name, self._virtual_files[name], None))
        # Text has no folder of its own; the working directory is the last place to look.
        own = includer.path.parent if includer.path else Path()
        outer = tuple(dict.fromkeys((own, *includer.outer_folders)))
        for folder in (*([own] if includer.path else []), *self._include_dirs, *outer):
            path = folder / name.replace("\\", "/")
            if os.path.isfile(path):
                known = self._numbers.get(_identity(path))
                if known is not None:
                    return known
                return self._add(SourceFile(str(path), _text(path), path, outer))
        return None

    def _fail(self, problem: str) -> str:
        # glslang would split the text into tokens, so it is kept here and the #error names it.
        self.problems.append(problem)
        return f"#error KC_PROBLEM_{len(self.problems) - 1}"


def _once(number: int) -> str:
    """Stands for #pragma once, which glslang lacks."""
    return f"#define KC_ONCE_{number}"


def _guarded(number: int, text: str) -> str:
    return f"#ifndef KC_ONCE_{number}\n#line 1\n{text}#endif\n" if _once(number) in text else text
