"""Packing truths into the bits of bytes, and back."""

from __future__ import annotations

import operator
from typing import Literal, SupportsIndex

import numpy as np

from .._core import Array
from ._arguments import Operand, as_arrays, normalize_axis
from ._copying import astype, copy
from ._functions import bitwise_or
from ._joining import concatenate
from ._views import expand_dims, ravel, reshape, section

__all__ = ["packbits", "unpackbits"]

_Order = Literal["big", "little"]


def _lines(array: Array, axis: SupportsIndex | None) -> tuple[Array, int]:
    lines = ravel(array) if axis is None or not array.ndim else array
    return lines, normalize_axis(0 if axis is None else axis, lines.ndim)


def _shifts(array: Array, axis: int, bitorder: str) -> Array:
    """Each bit's place in its byte, along a new axis after `axis`."""
    if bitorder not in ("big", "little"):
        raise ValueError(f"expected a bitorder of 'big' or 'little', got {bitorder!r}")
    places = np.arange(8, dtype=np.uint8)[:: -1 if bitorder == "big" else 1]
    return array.device.array(places.reshape(8, *(1,) * (array.ndim - 1 - axis)))


def _with_axis(array: Array, axis: int, *lengths: int) -> tuple[int, ...]:
    return (*array.shape[:axis], *lengths, *array.shape[axis + 1 :])


def _resized(array: Array, axis: int, length: int) -> Array:
    """`array` cut to `length` along `axis`, or extended with zeros."""
    missing = length - array.shape[axis]
    if missing <= 0:
        return copy(section(array, axis, 0, length)) if missing else array
    padding = array.device.zeros(_with_axis(array, axis, missing), array.dtype)
    return concatenate([array, padding], axis)


def packbits(a: Operand, /, axis: SupportsIndex | None = None, bitorder: _Order = "big") -> Array:
    """Each eight elements along `axis` as one uint8, with a bit set for each that is not zero."""
    array, along = _lines(as_arrays(a)[0], axis)
    if array.dtype.kind not in "biu":
        raise TypeError(f"packbits expected integers or bools, got dtype {array.dtype}")
    shifts, count = _shifts(array, along, bitorder), -(-array.shape[along] // 8)
    truths = _resized(astype(array, bool, copy=False), along, 8 * count)
    octets = reshape(truths, _with_axis(array, along, count, 8))
    return bitwise_or.reduce(octets << shifts, along + 1)


def unpackbits(
    a: Operand,
    /,
    axis: SupportsIndex | None = None,
    count: SupportsIndex | None = None,
    bitorder: _Order = "big",
) -> Array:
    """The bits of each uint8 along `axis`: the first `count`, or all but the last `-count`."""
    array, along = _lines(as_arrays(a)[0], axis)
    if array.dtype != np.uint8:
        raise TypeError(f"unpackbits expected dtype uint8, got {array.dtype}")
    total = 8 * array.shape[along]
    length = total if count is None else operator.index(count)
    if length < -total:
        raise ValueError(f"expected a count of at least {-total}, got {length}")
    bits = (expand_dims(array, along + 1) >> _shifts(array, along, bitorder)) & 1
    joined = reshape(bits, _with_axis(array, along, total))
    return _resized(joined, along, length + total if length < 0 else length)
