"""Users' GLSL, kept apart from the library's and from each other's.

Snippets come last in a shader, behind prototypes, so nothing that they declare reaches the library.
The library's macros are undefined before them, and its own names all begin with kc_.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from .dtypes import DType, value_type
from .restarts import restarting_statements

Variables: TypeAlias = tuple[tuple[str, DType], ...]

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_CONTINUATION = re.compile(r"\\(?:\r?\n|\r)")
_TOKEN = re.compile(r"\w+|[(){}]")
_MACRO = re.compile(r"#\s*(?:define|undef)\s+(\w+)(\(?)")
_INCLUDE = re.compile(r"#\s*include\b")
# Words that lie at file scope without being declared there.
_KEYWORD = re.compile(
    r"\d\w*|void|bool|double|(?:float|u?int)(?:\d+_t)?|const|precise|struct"
    r"|(?:[bdiu]|[iu]8|[fiu](?:16|32|64))?vec[234]|(?:d|f16|f32|f64)?mat[234](?:x[234])?"
    r"|define|undef|if|ifdef|ifndef|elif|else|endif"
)
_LOOPING = {"for", "while", "kc_fmod", "kc_remainder", "kc_floor_divide", "kc_power", "include"}


def _plain(text: str) -> str:
    """As the preprocessor reads it."""
    return _COMMENT.sub(" ", _CONTINUATION.sub("", text))


def listed(variables: Variables, qualifier: str = "") -> str:
    return ", ".join(f"{qualifier}{value_type(dtype)} {name}" for name, dtype in variables)


@dataclass(frozen=True)
class Snippet:
    inputs: Variables
    outputs: Variables
    code: str
    preamble: str
    name: str

    @cached_property
    def function(self) -> str:
        """It takes the inputs, and gives a `_results` struct whose members are v0, v1, ..."""
        return f"kc_snippet_{hashlib.sha256(repr(self).encode()).hexdigest()[:16]}"

    @cached_property
    def _text(self) -> str:
        return f"{_plain(self.preamble)}\n{_plain(self.code)}"

    @cached_property
    def words(self) -> frozenset[str]:
        tokens = _TOKEN.findall(self._text)
        variables = [name for name, _ in self.inputs + self.outputs]
        return frozenset([token for token in tokens if token not in "(){}"] + variables)

    @property
    def loops(self) -> bool:
        return not _LOOPING.isdisjoint(self.words)

    @cached_property
    def _file_scope(self) -> frozenset[str]:
        """At least every name that the preamble declares."""
        preamble = _plain(self.preamble)
        macros = _MACRO.findall(preamble)
        names, depth = {name for name, _ in macros}, 0
        # A macro with parameters can make a declaration out of any word.
        nests = not any(parenthesis for _, parenthesis in macros)
        for token in _TOKEN.findall(preamble):
            if token in "(){}":
                depth += nests * (1 if token in "({" else -1)
            elif depth <= 0 and not _KEYWORD.fullmatch(token):
                names.add(token)
        return frozenset(names)

    def reaches(self, other: Snippet) -> bool:
        """Whether this might change what `other` means, were they in one shader."""
        if self == other:
            return False
        names = {name for name, _ in _MACRO.findall(_plain(self.code))}
        if self.preamble != other.preamble:
            names |= self._file_scope
        includes = _INCLUDE.search(self._text)
        # Macros that the code defines could also change what a shared preamble's macros expand to.
        return bool(includes and self.preamble != other.preamble) or not names.isdisjoint(
            other.words
        )

    def declarations(self) -> str:
        """What the library's code calls. It uses none of the user's names."""
        name = self.function
        inputs = tuple((f"v{i}", dtype) for i, (_, dtype) in enumerate(self.inputs))
        outputs = tuple((f"v{i}", dtype) for i, (_, dtype) in enumerate(self.outputs))
        types = [value_type(dtype) for _, dtype in inputs]
        types += [f"inout {value_type(dtype)}" for _, dtype in outputs]
        arguments = [one for one, _ in inputs] + [f"results.{one}" for one, _ in outputs]
        zeros = ", ".join(f"{value_type(dtype)}(0)" for _, dtype in outputs)
        return (
            f"void {name}_body({', '.join(types)});\n"
            f"struct {name}_results {{ {listed(outputs).replace(',', ';')}; }};\n"
            f"{name}_results {name}({listed(inputs)}) {{\n"
            f"    {name}_results results = {name}_results({zeros});\n"
            f"    {name}_body({', '.join(arguments)});\n"
            "    return results;\n}"
        )

    def body(self, label: str, restarts: Sequence[str]) -> str:
        parameters = ", ".join(filter(None, [listed(self.inputs), listed(self.outputs, "inout ")]))
        calls = "".join(f"#ifdef {name}_exists\n{name}();\n#endif\n" for name in restarts)
        return (
            f'#line 1 "<variables of {label}>"\nvoid {self.function}_body({parameters}) {{\n{calls}'
            f'#line 1 "<code of {label}>"\n{self.code}\n;}}{_ending(self.function)}'
        )


def _ending(name: str) -> str:
    """A line for the error to show, which would otherwise point at the end of the shader."""
    return f"\n/* Something above is not closed. */ void {name}_end() {{}}"


def _preamble_text(preamble: str, label: str, number: int) -> tuple[str, list[str]]:
    """The preamble with a function after each variable that restarts it, and their names."""
    place = f'"<preamble of {label}>"'
    pieces, restarts, start = [f"#line 1 {place}\n"], [], 0
    for end, statements in restarting_statements(preamble):
        name, line = f"kc_restart_{number}_{end}", preamble.count("\n", 0, end) + 1
        # The macro says whether the preamble's conditions kept the variable.
        pieces += [
            f'{preamble[start:end]}\n#line 1 "{name}"\nvoid {name}() {{ {statements} }}\n',
            f"#define {name}_exists\n#line {line} {place}\n",
        ]
        restarts.append(name)
        start = end
    return "".join([*pieces, preamble[start:], _ending(f"kc_preamble_{number}")]), restarts


def snippets_text(snippets: Sequence[Snippet], library_texts: Iterable[str]) -> str:
    """The end of a shader that is otherwise made of `library_texts`."""
    macros = sorted({name for text in library_texts for name, _ in _MACRO.findall(text)})
    lines = [f"#undef {name}" for name in macros]
    labels: dict[Snippet, str] = {}
    for snippet in snippets:
        label = re.sub(r"[^\w .-]", "_", snippet.name[:100], flags=re.ASCII)
        labels[snippet] = f"{label} ({len(labels) + 1})" if label in labels.values() else label
    for number, preamble in enumerate(dict.fromkeys(snippet.preamble for snippet in snippets)):
        sharing = [one for one in snippets if one.preamble == preamble]
        text, restarts = _preamble_text(preamble, labels[sharing[0]], number)
        lines += [text, *[one.body(labels[one], restarts) for one in sharing]]
    return "\n".join(lines) + "\n"
