"""Turns an Image's pixels into a PNG."""

from __future__ import annotations

import struct
import zlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .._core import Array

# A picture is stored in the notebook's file, so larger images are thinned to this many pixels.
_LONGEST_SIDE = 1024

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPE_BY_CHANNELS = {1: 0, 3: 2, 4: 6}


class Picture(NamedTuple):
    png: bytes
    width: int
    height: int
    black: float
    white: float


def draw(source: NDArray[Any] | Array, normalized: bool = False) -> Picture:
    """`source` is (height, width, channels): grey, red and green, RGB or RGBA."""
    step = -(-max(source.shape[:2]) // _LONGEST_SIDE)
    pixels = np.asarray(source[::step, ::step])
    if normalized:
        pixels = np.maximum(pixels / np.iinfo(pixels.dtype).max, -1)
    height, width, channels = pixels.shape
    colour, alpha = pixels[..., :3], pixels[..., 3:]
    black, white = _range(colour)
    planes = [_levels(colour, black, white)]
    if channels == 2:
        planes.append(np.zeros((height, width, 1), np.uint8))
    # A shader that leaves alpha at zero rarely means its picture to be invisible.
    if alpha.any():
        planes.append(_levels(alpha, 0, _range(alpha)[1]))
    return Picture(_encode(np.concatenate(planes, axis=2)), width, height, black, white)


def _range(values: NDArray[Any]) -> tuple[float, float]:
    """The values to show as black and as white."""
    if values.dtype == np.uint8:
        return 0, 255
    finite = values[np.isfinite(values)]
    if finite.size == 0:
        return 0, 1
    low, high = float(finite.min()), float(finite.max())
    if low >= 0 and high <= 1:
        return 0, 1
    return (low, high) if low < high else (min(low, 0), max(high, 0))


def _levels(values: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    # Uninitialised memory may hold signalling NaNs.
    with np.errstate(invalid="ignore"):
        shares = (values.astype(np.float64) - black) / ((white - black) or 1)
    levels: NDArray[np.uint8] = np.rint(np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)
    return levels


def _encode(levels: NDArray[np.uint8]) -> bytes:
    height, width, channels = levels.shape
    header = struct.pack(">IIBBBBB", width, height, 8, _COLOUR_TYPE_BY_CHANNELS[channels], 0, 0, 0)
    # Each row starts with the number of its filter, and 0 is none.
    rows = np.pad(levels.reshape(height, -1), ((0, 0), (1, 0)))
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND")
    return _SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
