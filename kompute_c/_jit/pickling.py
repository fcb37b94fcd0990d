"""A kernel as plain data, so that one from a notebook or a closure loads in any process.

Version 1 is a list of functions, the kernel first. Each has its name, file, line and text, its
defaults, and the outer names that it reads: modules by name, functions by their place in the list,
and all else as values.
"""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from .._core import JitBase
from .._errors import ArgumentValueError
from .source import Source
from .texts import is_translatable

VERSION = 1


def to_data(kernel: Source) -> list[dict[str, Any]]:
    sources, numbers = [kernel], {id(kernel): 0}

    def encode(value: Any) -> tuple[str, Any]:
        if isinstance(value, ModuleType):
            return "module", value.__name__
        if type(value) in (tuple, list):
            return "tuple", [encode(item) for item in value]
        value = value._source if isinstance(value, JitBase) else value  # type: ignore[attr-defined]
        if not isinstance(value, Source) and not is_translatable(value):
            return "value", value
        if id(value) not in numbers:
            numbers[id(value)] = len(sources)
            sources.append(value if isinstance(value, Source) else Source.of(value))
        return "function", numbers[id(value)]

    # The list grows as functions are met.
    return [
        {
            "name": source.name,
            "file": source.filename,
            "line": source.line,
            "text": source.text,
            "defaults": {name: encode(value) for name, value in source.defaults.items()},
            "names": {name: encode(value) for name, value in source.outer_names().items()},
        }
        for source in sources
    ]


def from_data(version: int, functions: Sequence[Mapping[str, Any]]) -> Source:
    if version != VERSION:
        raise ArgumentValueError(
            f"this kernel was pickled in format {version}, and this release reads {VERSION}"
        )
    sources = [Source(x["name"], x["file"], x["line"], x["text"], {}, {}) for x in functions]

    def decode(kind: str, value: Any) -> Any:
        if kind == "tuple":
            return tuple([decode(*item) for item in value])
        if kind == "module":
            return importlib.import_module(value)
        return sources[value] if kind == "function" else value

    for source, function in zip(sources, functions, strict=True):
        source.scope = {name: decode(*value) for name, value in function["names"].items()}
        source.defaults = {name: decode(*value) for name, value in function["defaults"].items()}
    return sources[0]
