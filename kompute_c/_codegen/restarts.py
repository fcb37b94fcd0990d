"""Finds the variables that a snippet's preamble initializes.

GLSL initializes them once for each invocation, but one invocation takes several elements.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)|#(?:\\\n|[^\n])*|\w+|[=!<>]=|\S", re.DOTALL)
_NAME = re.compile(r"(?<![\w.])\w+")
# A macro of this sort may make a constant of a declaration, or stand for others before it.
_OPAQUE_MACRO = re.compile(r"#\s*define\s+(\w++)(?:\\\n|.)*?(?:\bconst\b|[;{])")
_NOT_VARIABLES = {"const", "struct", "shared", "("}


class _Token(NamedTuple):
    text: str
    depth: int  # in brackets
    start: int


def restarting_statements(preamble: str) -> Iterator[tuple[int, str]]:
    """Where each such declaration ends, and GLSL that gives its variables their first values."""
    macros = map(_OPAQUE_MACRO.match, _TOKEN.findall(preamble))
    opaque = _NOT_VARIABLES | {macro[1] for macro in macros if macro}
    for tokens in _declarations(preamble):
        outer = [text for text, depth, _ in tokens if depth == 0 and text not in "[]"]
        places = [i for i, text in enumerate(outer) if i and text == "="]
        has_directive = any(token.text[0] == "#" for token in tokens)
        if places and not has_directive and opaque.isdisjoint(outer[: places[0]]):
            start, end = tokens[0].start, tokens[-1].start + 1
            yield end, _restart(preamble[start:end], [outer[place - 1] for place in places])


def _restart(declaration: str, names: list[str]) -> str:
    """It declares them again under other names, since a list in braces cannot be assigned."""
    fresh = {name: f"kc_first{i}" for i, name in enumerate(names)}
    again = _NAME.sub(lambda name: fresh.get(name[0], name[0]), declaration)
    return again + "".join(f" {name} = {first};" for name, first in fresh.items())


def _declarations(preamble: str) -> Iterator[list[_Token]]:
    """The statements at file scope, but for functions."""
    tokens: list[_Token] = []
    depth, in_function = 0, False
    for match in _TOKEN.finditer(preamble):
        text = match[0]
        if text.startswith(("//", "/*")) or (text[0] == "#" and not tokens):
            continue
        if text == "{" and depth == 0:
            in_function = bool(tokens) and tokens[-1].text == ")"
        depth -= text in ")]}"
        tokens.append(_Token(text, depth, match.start()))
        depth += text in "([{"
        if depth == 0 and (text == ";" or (text == "}" and in_function)):
            if text == ";":
                yield tokens
            tokens = []
