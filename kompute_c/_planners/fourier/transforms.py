"""The passes that make up a transform over some axes of an array.

Every pass is a forward complex transform. Conjugates at both ends make it an inverse one.
"""

from __future__ import annotations

import enum
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..._codegen.dtypes import complex_dtype, real_dtype
from ..._core import Array
from ..plan import Plan
from .factors import convolution_length, is_smooth, split
from .passes import PLAIN, Batch, Mode, Source, Target, add_chirp, add_pass

# Shaders count in 32 bits. This leaves room for a convolution of twice the length.
LONGEST = 2**29


class Kind(enum.IntEnum):
    COMPLEX = 0
    REAL = 1  # from real elements to half of their spectrum
    HERMITIAN = 2  # from such a half to real elements


class Transform(NamedTuple):
    axis: int
    length: int  # numpy's n
    kind: Kind
    inverse: bool
    scale: float

    @property
    def result_length(self) -> int:
        return self.length // 2 + 1 if self.kind == Kind.REAL else self.length

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[: self.axis], self.result_length, *shape[self.axis + 1 :])


def merged_strides(array: Array, axis: int) -> tuple[int, int, int] | None:
    """The strides of the axes before `axis` as one, of it, and of those after it as one, if any."""
    merged = []
    for part in slice(axis), slice(axis, axis + 1), slice(axis + 1, None):
        axes = [
            one for one in zip(array.shape[part], array.strides[part], strict=True) if one[0] > 1
        ]
        if any(outer != n * inner for (_, outer), (n, inner) in itertools.pairwise(axes)):
            return None
        merged.append(axes[-1][1] if axes else 0)
    return merged[0], merged[1], merged[2]


def plan_transforms(plan: Plan, array: Array, result: Array, *transforms: Transform) -> None:
    """Both are aligned, apart, of one precision and not empty.

    `array` has merged strides for the first axis, and `result` is contiguous and aligned to a
    complex number.
    """
    dtype = complex_dtype(result.dtype)
    shapes = [array.shape]
    for transform in transforms:
        shapes.append(transform.result_shape(shapes[-1]))
    source, buffer = _first_source(plan, array, transforms[0]), None
    for number, transform in enumerate(transforms):
        shape, axis = shapes[number], transform.axis
        outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
        batch = Batch(plan, dtype, outer, transform.length, inner)
        if buffer is not None:
            source = batch.written(Target(buffer, shape[axis]))
        # A transform that keeps its shape works in place, which spares memory and the cache.
        moves = sum(
            shapes[later] != shapes[later + 1] or transforms[later].kind != Kind.COMPLEX
            for later in range(number + 1, len(transforms))
        )
        buffer = batch.scratch(f"axis {moves % 2}", transform.result_length).buffer if moves else 1
        sign = -1 if transform.inverse else 1
        target = Target(buffer, transform.result_length, PLAIN, (transform.scale,) * 2)
        if transform.kind != Kind.REAL:
            source = source._replace(sign=sign)
        if transform.kind != Kind.HERMITIAN:
            target = target._replace(scale=(transform.scale, sign * transform.scale))
        _PLANNERS[transform.kind](batch, source, target)


def _first_source(plan: Plan, array: Array, transform: Transform) -> Source:
    size, length = real_dtype(array.dtype).itemsize, array.shape[transform.axis]
    strides = merged_strides(array, transform.axis)
    assert strides
    outer, along, inner = (stride // size for stride in strides)
    source = Source(0, length, (outer, along, inner))
    if array.dtype.kind == "c":
        return source
    # Aligned neighbours are loaded as complex numbers are.
    starts = array._offset // size, outer, inner, transform.length
    is_paired = transform.kind == Kind.REAL and along == 1 and length >= transform.length
    if is_paired and not plan.inlined and not any(start % 2 for start in starts):
        return Source(0, length // 2, (outer, 2, inner))
    return source._replace(modes=Mode.LOADS_REAL)


def _reading(source: Source, needed: int, modes: Mode = PLAIN) -> Source:
    return source._replace(modes=modes | Mode.PADS * (source.length < needed))


def _complex(batch: Batch, source: Source, target: Target) -> None:
    _any_length(batch, _reading(source, batch.points, source.modes), target)


def _real(batch: Batch, source: Source, target: Target) -> None:
    if batch.points % 2:
        _complex(batch, source, target._replace(modes=Mode.STORES_HALF))
        return
    if Mode.LOADS_REAL in source.modes:
        source = _reading(source, batch.points, Mode.LOADS_PAIRS)
    batch = batch._replace(points=batch.points // 2)
    target = target._replace(scale=(target.scale[0] / 2, target.scale[1] / 2))
    if is_smooth(batch.points, batch.largest_prime) and _fits(batch, source, batch.points):
        add_pass(batch, source, target._replace(modes=Mode.STORES_UNPACKED), batch.points)
        return
    packed = batch.scratch("packed", batch.points)
    _any_length(batch, source, packed)
    source = batch.written(packed)._replace(modes=Mode.LOADS_UNPACKED)
    add_pass(batch, source, target, 1, target.length)


def _hermitian(batch: Batch, source: Source, target: Target) -> None:
    half, is_odd = divmod(batch.points, 2)
    modes = source.modes | (Mode.LOADS_HERMITIAN if is_odd else Mode.LOADS_PACKED)
    if is_odd:
        target = target._replace(modes=Mode.STORES_REAL)
    else:
        batch = batch._replace(points=half)
        is_paired = batch.inner == 1
        target = (
            target._replace(length=half) if is_paired else target._replace(modes=Mode.STORES_PAIRS)
        )
    _any_length(batch, _reading(source, half + 1, modes), target)


_PLANNERS = {Kind.COMPLEX: _complex, Kind.REAL: _real, Kind.HERMITIAN: _hermitian}


def _any_length(batch: Batch, source: Source, target: Target) -> None:
    if is_smooth(batch.points, batch.largest_prime):
        _smooth(batch, source, target, batch.points)
    else:
        _bluestein(batch, source, target)


def _fits(batch: Batch, source: Source, length: int) -> bool:
    return length <= batch.longest_line(batch.inner > 1 or batch.lies_across(source))


def _smooth(batch: Batch, source: Source, target: Target, total: int) -> None:
    """Only the first pass reads `source` and only the last writes `target`, so they may be one."""
    lengths: Sequence[int] = [total]
    if not _fits(batch, source, total):
        lengths = split(total, batch.longest_line(across=True))
    for number, length in enumerate(lengths):
        is_last = number == len(lengths) - 1
        written = target if is_last else batch.scratch(f"pass {number % 2}", total)
        add_pass(batch, source, written, length, total // length, math.prod(lengths[:number]))
        source = batch.written(written)


def _bluestein(batch: Batch, source: Source, target: Target) -> None:
    """As jk = (j² + k² - (k - j)²) / 2, a transform is a convolution between two chirps."""
    total = convolution_length(batch.points)
    single = Batch(batch.plan, batch.dtype, 1, total, 1)
    chirp, response = single.scratch("chirp", total), single.scratch("response", total)
    add_chirp(batch, chirp)
    conjugate = single.written(chirp)._replace(sign=-1)
    _smooth(single, conjugate, response._replace(scale=(1 / total, -1 / total)), total)

    batch = batch._replace(chirp=chirp.buffer, response=response.buffer)
    source = source._replace(modes=source.modes | Mode.CHIRP_BEFORE)
    target = target._replace(modes=target.modes | Mode.CHIRP_AFTER)
    if _fits(batch, source, total):
        add_pass(batch, source, target._replace(modes=target.modes | Mode.CONVOLVES), total)
        return
    filtered = batch.scratch("filtered", total)
    _smooth(batch, source, filtered._replace(modes=Mode.FILTER_AFTER), total)
    _smooth(batch, batch.written(filtered), target, total)
