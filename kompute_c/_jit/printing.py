"""print(). The shader sends only a name for the call and its values' bits, which Python formats.

So the text never enters GLSL, and numbers look as they do on the host.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._codegen.dtypes import DType, accumulator, real_dtype
from .._host import PRINT_MARK, printers
from .arithmetic import cast, computed
from .body import Body
from .memory import contents, to_bits
from .terms import NONE, Constant, Fleeting, Mistake, Term, is_number, items_of


@dataclass(frozen=True)
class Text(Fleeting):
    """An f-string: each value, with its format."""

    pieces: tuple[tuple[Term, str], ...]
    misuse = "an f-string can only be given straight to print()"


@dataclass(frozen=True)
class _Sent:
    dtype: DType

    def take(self, words: Iterator[int]) -> Any:
        held = accumulator(self.dtype)
        bits = np.array([next(words) for _ in range(held.itemsize // 4)], np.uint32)
        return bits.view(held).astype(self.dtype)[0]


def _send(body: Body, term: Term, words: list[str]) -> Any:
    """What stands for `term` on the host."""
    if (items := items_of(term)) is not None:
        return tuple([_send(body, item, words) for item in items])
    if isinstance(term, Constant) and isinstance(term.value, Fleeting):
        raise Mistake(term.value.misuse)
    if isinstance(term, Constant):
        return term.value if is_number(term) else str(term.value)
    number = computed(body, term)  # type: ignore[arg-type]
    held = body.held(cast(body, number, accumulator(number.dtype)))
    part = real_dtype(held.dtype)
    for code in [f"{held.code}.x", f"{held.code}.y"] if part != held.dtype else [held.code]:
        bits = to_bits(code, part)
        words += [f"uint({bits})", f"uint({bits} >> 32)"] if part.itemsize == 8 else [bits]
    return _Sent(number.dtype)


def _shown(value: Any, form: str, words: Iterator[int]) -> str:
    if isinstance(value, tuple):
        items = [_shown(item, form, words) for item in value]
        return f"({', '.join(items)}{',' * (len(items) == 1)})"
    value = value.take(words) if isinstance(value, _Sent) else value
    return format(value, form) if form else str(value)


def _pieces(terms: Sequence[Term], separator: Term) -> Iterator[tuple[Term, str]]:
    for number, term in enumerate(terms):
        if number:
            yield separator, ""
        text = term.value if isinstance(term, Constant) else None
        yield from text.pieces if isinstance(text, Text) else [(term, "")]


_SPACE = Constant(" ")


def print_values(body: Body, *terms: Term, sep: Term = _SPACE) -> Term:
    if not (isinstance(sep, Constant) and isinstance(sep.value, str)):
        raise Mistake("sep must be a constant str")
    words: list[str] = []
    parts = [(_send(body, contents(body, one), words), form) for one, form in _pieces(terms, sep)]

    def line(sent: Sequence[int]) -> str:
        left = iter(sent)
        return "".join(_shown(value, form, left) for value, form in parts)

    try:
        line([0] * len(words))
    except (TypeError, ValueError) as error:
        raise Mistake(f"this format does not suit its value: {error}") from None
    # By content, so that the shader is the same in every process, and the disk cache has it.
    name = hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
    printers[name] = line
    arguments = "".join(f", {word}" for word in words)
    body.emit(f'debugPrintfEXT("{PRINT_MARK} {name}{" %u" * len(words)}"{arguments});')
    return NONE
