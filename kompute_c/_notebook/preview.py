"""An Array's values as numpy would print them, downloading only those that are printed."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .._core import Array

# numpy shortens only long axes, so it would print all of an array with many short ones.
_MOST_VALUES = 10_000


def values_text(array: Array, prefix: str) -> str:
    """`prefix` is the text that will stand before the values, for indenting their lines."""
    if array.device._is_capturing():
        return "<not read during capture>"
    options = np.get_printoptions()
    if array.size <= options["threshold"]:
        return np.array2string(array.numpy(), separator=", ", prefix=prefix)

    edge = max(options["edgeitems"], 1)
    # A shortened axis keeps one element between its edges, which numpy replaces with dots.
    shape = tuple(min(length, 2 * edge + 1) for length in array.shape)
    if math.prod(shape) > max(_MOST_VALUES, options["threshold"]):
        return "..."
    pieces = [
        (slice(None, edge), slice(-edge, None)) if length > 2 * edge else (slice(None),)
        for length in array.shape
    ]
    shown = np.zeros(shape, array.dtype)
    for corner in itertools.product(*pieces):
        shown[corner] = array[corner].numpy()
    return np.array2string(shown, separator=", ", prefix=prefix, threshold=0, edgeitems=edge)
