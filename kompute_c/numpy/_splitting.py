"""Functions that cut an array into views."""

from __future__ import annotations

import itertools
from typing import Any, SupportsIndex

import numpy as np

from .._core import Array
from ._arguments import Operand, as_arrays, normalize_axis
from ._views import check_ndim

__all__ = ["array_split", "dsplit", "hsplit", "split", "vsplit"]


def _split(ary: Operand, cuts: Any, axis: SupportsIndex, must_be_equal: bool) -> list[Array]:
    array = ary if isinstance(ary, Array) else as_arrays(ary, beside=cuts)[0]
    along = normalize_axis(axis, array.ndim)
    cuts = cuts.tolist() if isinstance(cuts, Array) else cuts
    if np.iterable(cuts):
        edges = [0, *cuts, None]
    else:
        length, count = array.shape[along], int(cuts)
        if count <= 0:
            error = ZeroDivisionError if must_be_equal and cuts == 0 else ValueError
            raise error(f"expected 1 or more sections, got {cuts}")
        each, longer = divmod(length, count)
        if must_be_equal and length % cuts:
            raise ValueError(f"an axis of length {length} has no {cuts} equal sections")
        edges = [i * each + min(i, longer) for i in range(count + 1)]
    whole = (slice(None),) * along
    return [array[(*whole, slice(*ends))] for ends in itertools.pairwise(edges)]


def split(ary: Operand, indices_or_sections: Operand, axis: SupportsIndex = 0) -> list[Array]:
    """Views of so many equal sections along `axis`, or of those between the given indices."""
    return _split(ary, indices_or_sections, axis, must_be_equal=True)


def array_split(ary: Operand, indices_or_sections: Operand, axis: SupportsIndex = 0) -> list[Array]:
    """As `split`, but the first sections are one longer if they cannot all be equal."""
    return _split(ary, indices_or_sections, axis, must_be_equal=False)


def hsplit(ary: Operand, indices_or_sections: Operand) -> list[Array]:
    """`split` along the second axis, or the only one."""
    array = check_ndim(as_arrays(ary)[0], 1, "hsplit")
    return split(array, indices_or_sections, min(1, array.ndim - 1))


def vsplit(ary: Operand, indices_or_sections: Operand) -> list[Array]:
    """`split` along the first axis of two or more."""
    return split(check_ndim(as_arrays(ary)[0], 2, "vsplit"), indices_or_sections, 0)


def dsplit(ary: Operand, indices_or_sections: Operand) -> list[Array]:
    """`split` along the third axis."""
    return split(check_ndim(as_arrays(ary)[0], 3, "dsplit"), indices_or_sections, 2)
