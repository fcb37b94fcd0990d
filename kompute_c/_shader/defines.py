"""Turns `defines` into the lines that go before a shader."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import ArgumentTypeError, ArgumentValueError
from .scalars import GLSL_NAMES


def _as_dtype(name: str, value: object) -> np.dtype[Any] | None:
    """The dtype that `value` is, if any. A bool is stored as a byte."""
    is_scalar_type = isinstance(value, type) and issubclass(value, np.generic)
    if not is_scalar_type and not isinstance(value, np.dtype):
        return None
    for known in ("bool", *GLSL_NAMES):
        if np.dtype(known) == value:
            return np.dtype("uint8" if known == "bool" else known)
    raise ArgumentTypeError(
        f"define {name} is {value!r}, which has no GLSL scalar type; give a type's name as a str"
    )


def _text(name: str, value: object) -> str:
    if isinstance(value, (bool, np.bool_)):
        # An integer suits both #if and GLSL's bool().
        value = int(value)
    if value is not None and not isinstance(value, (str, int, float, np.integer, np.floating)):
        raise ArgumentTypeError(
            f"define {name} must be a str, a number or a numpy dtype, not {value!r}"
        )
    text = "" if value is None else str(value)
    if isinstance(value, (int, np.integer)) and not -(2**31) <= value < 2**31:
        # With no suffix the literal would be an int, and wrap.
        text += "u" if 0 < value < 2**32 else "l" if value < 2**63 else "ul"
    if re.search(r"[\n\r\0]|\\$", text):
        raise ArgumentValueError(f"define {name} must be one line, but is {text!r}")
    return text


def _define(name: object, value: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name, re.ASCII):
        raise ArgumentValueError(f"{name!r} cannot be the name of a define")
    dtype = _as_dtype(name, value)
    if dtype is None:
        return f"#define {name} {_text(name, value)}\n"
    glsl = GLSL_NAMES[dtype.name]
    # A shader written for any dtype cannot know which of these it needs.
    signed = dtype.name.removeprefix("u")
    extension = f"#extension GL_EXT_shader_explicit_arithmetic_types_{signed} : enable\n"
    return f"{extension if glsl.endswith('_t') else ''}#define {name} {glsl}\n"


def preamble(defines: Mapping[str, object] | None) -> str:
    if defines is not None and not isinstance(defines, Mapping):
        raise ArgumentTypeError(f"defines must be a dict, not {type(defines).__name__}")
    return "".join(_define(name, value) for name, value in (defines or {}).items())
