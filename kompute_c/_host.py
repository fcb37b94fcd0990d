"""What the extension asks of Python on the host: logging, and conversions through numpy."""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import ArgumentTypeError, ArgumentValueError

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike, NDArray

# kc_message_kind, in csrc/core/base/messages.h.
_NOTICE, _WARNING, _ERROR, _PRINTF = range(4)

# print() in a Python kernel sends this word, the name of one of the `printers`, and 32-bit numbers.
PRINT_MARK = "kc_print"
printers: dict[str, Callable[[Sequence[int]], str]] = {}


def log(kind: int, text: str) -> None:
    import logging

    if kind == _PRINTF:
        print(_printed_text(text), file=sys.stdout)
        return
    logger = logging.getLogger("kompute_c" if kind == _NOTICE else "kompute_c.validation")
    logger.log(logging.ERROR if kind == _ERROR else logging.WARNING, "%s", text)


def _printed_text(message: str) -> str:
    """What the shader printed, without the preamble that each version of the layer adds."""
    import re

    preamble = r"\A.*?(?:DebugPrintf:\n|MessageID = \w+ \| (?:vk\w+\(\): +)?)"
    text = re.sub(preamble, "", message, count=1, flags=re.DOTALL).removesuffix("\n")
    sent = re.fullmatch(rf"{PRINT_MARK} (\w+)([ \d]*)", text)
    if sent and sent[1] in printers:
        return printers[sent[1]]([int(word) for word in sent[2].split()])
    return text


def device_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The native form of a dtype that is not a plain native number."""

    def is_numeric(part: np.dtype[Any]) -> bool:
        if part.names is None:
            return part.kind in "biufc"
        return all(is_numeric(part[name].base) for name in part.names)

    if not dtype.itemsize or not is_numeric(dtype):
        raise ArgumentTypeError(
            f"dtype {dtype} cannot go to a device: it must be numeric, bool or a structure of those"
        )
    # Always a copy, because the names of a structured dtype can be changed in place.
    return dtype.newbyteorder("=")


def is_masked(value: object) -> bool:
    """The first two tests spare the import of numpy.ma."""
    return (
        isinstance(value, np.ndarray) and type(value) is not np.ndarray and np.ma.is_masked(value)
    )


def unmasked(operand: Any) -> Any:
    """`operand` as it is, unless converting it would uncover masked elements."""
    if is_masked(operand):
        raise ArgumentValueError(
            "a masked array has masked elements, and Arrays have no mask: pass its filled(value)"
        )
    return operand


def host_operand(operand: object) -> NDArray[Any]:
    """Host data that a function was given to compute with."""
    return np.asarray(unmasked(operand))


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Points at the nearest line outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("kompute_c."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def warn_of_lost_write() -> None:
    warn_caller(
        "this writes into a copy: indexing by a 0-d Array, such as the result of argmax, or taking "
        "one record gives a copy and not a view; write to a[int(i)], or to a['field'][i]"
    )


def convert_view(view: NDArray[Any], dtype: DTypeLike | None, copy: bool | None) -> NDArray[Any]:
    """Finishes `__array__` for a view of a host copy."""
    converted = view.astype(view.dtype if dtype is None else dtype, copy=bool(copy))
    if copy is False and converted is not view:
        raise ArgumentValueError(f"converting {view.dtype} to {converted.dtype} needs a copy")
    return converted


def export_ndarray(array: NDArray[Any], max_version: tuple[int, int] | None, copy: int) -> object:
    array = array.copy() if copy else array
    if max_version is None or np.lib.NumpyVersion(np.__version__) < "2.1.0":
        return array.__dlpack__()
    return array.__dlpack__(max_version=max_version)
