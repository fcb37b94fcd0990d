"""Arrays and numbers as text. numpy does the work, and takes the other arguments."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import (
    base_repr,
    binary_repr,
    get_printoptions,
    printoptions,
    set_printoptions,
    show_config,
)

from .._core import Array
from ._files import downloaded

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "base_repr",
    "binary_repr",
    "format_float_positional",
    "format_float_scientific",
    "get_printoptions",
    "printoptions",
    "set_printoptions",
    "show_config",
]


def array2string(a: Any, *args: Any, **options: Any) -> str:
    """The elements as text."""
    return str(np.array2string(downloaded(a), *args, **options))


def array_repr(arr: Any, *args: Any, **options: Any) -> str:
    """The `repr` of an ndarray with these elements."""
    return np.array_repr(downloaded(arr), *args, **options)


def array_str(a: Any, *args: Any, **options: Any) -> str:
    """The `str` of an ndarray with these elements."""
    return np.array_str(downloaded(a), *args, **options)


def _scalar(x: Any) -> Any:
    """As a Python float, a float32 would show digits that it does not have."""
    return x.numpy()[()] if isinstance(x, Array) else x


def format_float_positional(x: Any, *args: Any, **options: Any) -> str:
    """A number in decimal notation."""
    return np.format_float_positional(_scalar(x), *args, **options)


def format_float_scientific(x: Any, *args: Any, **options: Any) -> str:
    """A number in scientific notation."""
    return np.format_float_scientific(_scalar(x), *args, **options)
