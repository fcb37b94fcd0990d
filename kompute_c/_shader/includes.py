"""Expands #include, which glslang 12's C interface cannot, and keeps track of where lines are from.

Conditions are not evaluated here. An include that cannot be had becomes an #error, which the
compiler raises only if it reaches it.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .._errors import CompileError
from . import files

MAX_SOURCE_LENGTH = 4 << 20
MAX_INCLUDE_DEPTH = 32
_MAX_INCLUDES = 10_000

# A line comment goes on after a backslash, unless that is half of a character in a legacy encoding.
_COMMENT_OR_STRING = re.compile(
    r'"(?:[^"\\\n]|\\.)*"|//(?:(?<!\ufffd)\\\n|[^\n])*+|/\*.*?(?:\*/|\Z)', re.DOTALL
)
_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(.*?)\s*$")
_CONTINUABLE = re.compile(r"[ \t]*#[ \t]*(?:define|if|elif)\b")
_INCLUDED_NAME = re.compile(r'"([^"]+)"|<([^>]+)>')
_GUARD = re.compile(
    r"^[ \t]*#\s*pragma\s+once\b"
    r"|\A\s*#\s*(?:ifndef\s+|if\s*!\s*defined\W+)(\w+)\W*#\s*define\s+\1\b",
    re.MULTILINE,
)
_PRAGMA_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)


class SourceFile(NamedTuple):
    name: str
    text: str
    path: Path | None


def _blank_comment(match: re.Match[str]) -> str:
    found = match[0]
    if found[0] == '"':
        return found
    if found[1] == "*" and (len(found) < 4 or not found.endswith("*/")):
        return "\n#error a comment is never closed\n"
    # A comment's line breaks are kept for the line numbers, but must not end a macro.
    text, start = match.string, match.string.rfind("\n", 0, match.start()) + 1
    in_macro = text.endswith("\\\n", 0, start) or _CONTINUABLE.match(text, start)
    return " " + ("\\\n" if in_macro else "\n") * found.count("\n")


class Expansion:
    """One shader as a single text. `#line` gives each line the number of its file in `files`."""

    def __init__(
        self, main: SourceFile, include_dirs: list[Path], virtual_files: Mapping[str, str]
    ) -> None:
        self.files: list[SourceFile] = []
        self.includes = 0
        self.problems: list[str] = []
        self._include_dirs = include_dirs
        self._virtual_files = virtual_files
        self._numbers: dict[object, int] = {}
        self._code: list[str] = []
        self._lines: list[str] = []
        self._length = 0
        self._expand((self._add(main),))
        self.text = "\n".join(self._lines) + "\n"

    def _add(self, file: SourceFile) -> int:
        self._count(len(file.text))
        text = file.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._numbers[file.path.resolve() if file.path else file.name] = len(self.files)
        self.files.append(file._replace(text=text))
        # Pasting from a web page or a word processor brings these spaces.
        code = _COMMENT_OR_STRING.sub(_blank_comment, text).replace("\u00a0", " ")
        if "\0" in code:
            raise CompileError(
                f"{file.name} has null characters: it is not text, or is UTF-16 with no "
                "byte-order mark"
            )
        self._code.append(code)
        return len(self.files) - 1

    def _count(self, length: int) -> None:
        if self._length + length > MAX_SOURCE_LENGTH:
            raise CompileError(
                f"the shader with its includes is past the limit of {MAX_SOURCE_LENGTH >> 20} MiB"
            )

    def _expand(self, stack: tuple[int, ...]) -> None:
        number = stack[-1]
        code = self._code[number]
        self._count(len(code))
        self._length += len(code)
        has_included = False
        for line_number, line in enumerate(code.split("\n"), 1):
            directive = _DIRECTIVE.match(line) if "#" in line else None
            keyword, rest = directive.groups() if directive else ("", "")
            if keyword == "include":
                has_included = True
                self._include(rest, stack)
            elif (keyword, rest) == ("pragma", "once") or "_include_directive" in rest:
                self._lines.append("")
            else:
                self._lines.append(line)
            # A #line within a skipped branch is skipped too, so each branch's end repeats it.
            if has_included and keyword in ("include", "else", "elif", "endif"):
                self._lines.append(f"#line {line_number + 1} {number}")

    def _find(self, name: str, includer: SourceFile) -> int | None:
        if name in self._virtual_files:
            known = self._numbers.get(name)
            return known or self._add(SourceFile(name, self._virtual_files[name], None))
        beside = includer.path.parent if includer.path else None
        # Text has no folder of its own; the working directory is the last place to look.
        for folder in (beside, *self._include_dirs, None if beside else Path()):
            path = folder and folder / name.replace("\\", "/")
            if path and path.is_file():
                known = self._numbers.get(path.resolve())
                if known is not None:
                    return known
                return self._add(SourceFile(str(path), files.decode(files.read(path)), path))
        return None

    def _include(self, argument: str, stack: tuple[int, ...]) -> None:
        self.includes += 1
        if self.includes > _MAX_INCLUDES:
            raise CompileError(f"the shader is past the limit of {_MAX_INCLUDES} includes")
        match = _INCLUDED_NAME.fullmatch(argument)
        name = match and (match[1] or match[2])
        number = self._find(name, self.files[stack[-1]]) if name else None
        if not name:
            self._fail('#include needs a "file" or a <file>')
        elif number is None:
            self._fail(f"cannot find the include file '{name}'; pass its folder in include_dirs")
        elif number in stack:
            chain = " -> ".join(Path(self.files[i].name).name for i in (*stack, number))
            if not _GUARD.search(self._code[number]):
                self._fail(f"include cycle: {chain}")
        elif len(stack) > MAX_INCLUDE_DEPTH:
            self._fail(f"includes are nested past the limit of {MAX_INCLUDE_DEPTH} deep")
        else:
            once = _PRAGMA_ONCE.search(self._code[number])
            if once:
                self._lines += [f"#ifndef KC_ONCE_{number}", f"#define KC_ONCE_{number}"]
            self._lines.append(f"#line 1 {number}")
            self._expand((*stack, number))
            if once:
                self._lines.append("#endif")

    def _fail(self, problem: str) -> None:
        # glslang would split the text into tokens, so it is kept here and the #error names it.
        self._lines.append(f"#error KC_PROBLEM_{len(self.problems)}")
        self.problems.append(problem)
