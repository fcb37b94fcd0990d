"""The methods of the extension's types that are written in Python; see upcalls.c."""

# The extension looks up the imported names too.
# ruff: noqa: F401

from __future__ import annotations

import builtins
import math
import operator
import pickle
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from .. import numpy as library
from .._core import Array
from .._manager import Manager
from ._arguments import Ints, Operand, as_ints, check_writable, manager_of
from ._attributes import Flags as flags
from ._attributes import Flat as flat
from ._cupy import asnumpy as download
from ._functions import round
from ._indexing import getitem, setitem
from ._inspection import VERSIONS
from ._matmul import dot_with_stack
from ._orders import astype_in_order, copy_in_order, ravel_in_order, reshape_in_order
from ._statistics import spread_about_mean
from ._ufunc_methods import accumulate as ufunc_accumulate
from ._ufunc_methods import at as ufunc_at
from ._ufunc_methods import call_in_order as ufunc_call_in_order
from ._ufunc_methods import call_with_other_count as ufunc_call_with_other_count
from ._ufunc_methods import outer as ufunc_outer
from ._ufunc_methods import reduce as ufunc_reduce
from ._ufunc_methods import reduceat as ufunc_reduceat

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def construct(
    kind: type,
    shape: Ints,
    dtype: DTypeLike | None = None,
    buffer: Array | None = None,
    offset: int = 0,
    strides: Ints | None = None,
    order: str | None = None,
    *,
    device: Manager | None = None,
) -> Array:
    manager, lengths = manager_of(buffer, device=device), as_ints(shape)
    if order not in (None, "C", "F"):
        raise ValueError(f"expected the order 'C' or 'F', got {order!r}")
    if order == "F" and strides is None:
        return construct(kind, lengths[::-1], dtype, buffer, offset, device=device).T
    if buffer is None:
        buffer, offset = manager.empty(lengths, dtype), 0
    elif not isinstance(buffer, Array) or not buffer._contiguous:
        raise TypeError("buffer must be a contiguous Array; frombuffer uploads host memory")
    steps = None if strides is None else as_ints(strides)
    view = buffer._view(lengths, steps, offset, np.dtype(dtype))
    reaches = [(n - 1) * step for n, step in zip(view.shape, view.strides, strict=True)]
    first = offset + sum(reach for reach in reaches if reach < 0)
    end = offset + sum(reach for reach in reaches if reach > 0) + view.itemsize
    if view.size and (first < 0 or end > buffer.nbytes):
        error = TypeError if strides is None else ValueError
        raise error(f"the view takes bytes {first} to {end} of a buffer of {buffer.nbytes}")
    return view


def namespace(array: Array, /, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, *VERSIONS):
        raise ValueError(f"expected an array API version among {VERSIONS}, got {api_version!r}")
    return library


def reshaped_view(array: Array, shape: Ints) -> Array:
    view = array.reshape(shape)
    if array.size and not view._overlaps(array):
        raise AttributeError(
            f"strides {array.strides} allow no view of shape {shape}; use reshape(), which copies"
        )
    return array._view(view.shape, view.strides)


def assign_part(array: Array, name: str, value: Operand) -> None:
    if name == "imag" and array.dtype.kind != "c":
        raise TypeError(f"an array of dtype {array.dtype} has no imaginary part to set")
    getattr(array, name)[...] = value


def full(manager: Manager, shape: Any, fill_value: Any, dtype: Any) -> Array:
    return library.full(shape, fill_value, dtype, device=manager)


def sort(array: Array, axis: int = -1, **options: Any) -> None:
    array[...] = library.sort(array, operator.index(axis), **options)


def partition(array: Array, kth: Any, axis: int = -1, *options: Any, **named: Any) -> None:
    array[...] = library.partition(array, kth, operator.index(axis), *options, **named)


def compress(
    array: Array, condition: Operand, axis: SupportsIndex | None = None, out: Array | None = None
) -> Array:
    return library.compress(condition, array, axis, out)


def conjugate(array: Array) -> Array:
    return library.conjugate(array) if array.dtype.kind == "c" else array


conj = conjugate


def tobytes(array: Array, order: Any = "C") -> bytes:
    return array.numpy().tobytes("F" if order == "A" and flags(array).fnc else order)


def tofile(array: Array, *args: Any, **kwargs: Any) -> None:
    array.numpy().tofile(*args, **kwargs)


def dump(array: Array, file: Any) -> None:
    if hasattr(file, "write"):
        pickle.dump(array, file)
    else:
        Path(file).write_bytes(dumps(array))


def dumps(array: Array) -> bytes:
    return pickle.dumps(array)


def byteswap(array: Array, inplace: bool = False) -> Array:
    result = check_writable(array, "the array") if inplace else array.copy()
    if array.dtype.names:
        for name in array.dtype.names:
            byteswap(result[name], True)
        return result
    parts = 2 if array.dtype.kind == "c" else 1
    size = array.itemsize // parts
    octets = result._view((*array.shape, parts, size), (*result.strides, size, 1), 0, np.uint8)
    octets[...] = octets[..., ::-1]
    return result


def getfield(array: Array, dtype: DTypeLike, offset: int = 0) -> Array:
    size = np.dtype(dtype).itemsize
    if not 0 <= offset <= array.itemsize - size:
        raise ValueError(f"{size} bytes at offset {offset} do not fit items of {array.itemsize}")
    return array._view(array.shape, array.strides, offset if array.size else 0, dtype)


def setfield(array: Array, val: Operand, dtype: DTypeLike, offset: int = 0) -> None:
    getfield(array, dtype, offset)[...] = val


def setflags(
    array: Array, write: bool | None = None, align: bool | None = None, uic: bool | None = None
) -> None:
    if uic or (align is not None and bool(align) != flags(array).aligned):
        raise ValueError("of an Array's flags, only WRITEABLE can be changed")
    if write is not None:
        flags(array).writeable = write


def upload(array: Array, host: object, /) -> None:
    if not isinstance(host, np.ndarray) or host.dtype != array.dtype:
        got = getattr(host, "dtype", type(host).__name__)
        raise TypeError(f"set expected an ndarray of dtype {array.dtype}, got {got}")
    if host.shape != array.shape:
        raise ValueError(f"set expected the shape {array.shape}, got {host.shape}")
    array[...] = host


def to_device(array: Array, device: Manager, /, *, stream: None = None) -> Array:
    if stream is not None:
        raise ValueError(f"expected no stream, since a Manager orders its own work, got {stream!r}")
    return library.asarray(array, device=device)


def item(array: Array, *index: Any) -> Any:
    key = index[0] if len(index) == 1 else index
    return (array[key] if isinstance(key, tuple) else array.flat[operator.index(key)]).item()


def _scalar(array: Array, function: str) -> Array:
    if array.ndim:
        raise TypeError(
            f"Python's {function}() needs a 0-d Array, got shape {array.shape}; use knp.{function}"
        )
    return array


def round_scalar(array: Array, ndigits: int | None = None, /) -> int | Array:
    scalar = _scalar(array, "round")
    return builtins.round(scalar.item()) if ndigits is None else round(scalar, ndigits)


def truncate(array: Array) -> int:
    return int(_scalar(array, "trunc"))


def floor_scalar(array: Array) -> int:
    """Without it Python goes through a float, which a large integer does not fit."""
    value: float = array.item()
    return math.floor(value)


def ceil_scalar(array: Array) -> int:
    value: float = array.item()
    return math.ceil(value)


def to_complex(array: Array) -> complex:
    return complex(array.item())


def to_bytes(array: Array) -> bytes:
    return bytes(array.numpy())


def contains(array: Array, value: object) -> bool:
    return bool(np.any(array == value))


def format_array(array: Array, spec: str) -> str:
    return format(array.item(), spec) if spec and not array.ndim else object.__format__(array, spec)


def reduce_array(array: Array) -> tuple[Any, ...]:
    return library.asarray, (array.numpy(),)
