"""The geometry of a kernel that is compiled for one length: shaders/fourier/tiled.comp."""

from __future__ import annotations

from typing import NamedTuple

from ..device import Traits
from ..plan import ceil_div
from .butterflies import butterfly
from .factors import split

_LARGEST_RADIX = 16
# A CPU device runs that no faster, and takes twice as long to compile it.
_LARGEST_RADIX_ON_CPU = 8
# Two stages of these beat three of smaller ones. Three of them do not beat four.
_RADICES_OF_A_PAIR = range(10, 26)
# A stage with up to so many times the butterflies of the first gets a worker for each, because a
# second turn would be mostly idle.
_MOST_WORKERS_PER_BUTTERFLY = 1.4
# Invocations to aim for in a group whose lines lie along memory, and across it.
_THREADS_ALONG = 128
_THREADS_ACROSS = 256
# More would leave each too few registers.
_MOST_THREADS = 512
# A group takes enough lines that lie across memory to use whole cache lines. Where it cannot even
# use whole sectors, another pass costs less.
_CACHE_LINE_BYTES = 128
_SECTOR_BYTES = 32
# Shared memory serves this much at once, if no two addresses fall in the same bank.
_BANK_ROW_BYTES = 128
# Gaps take up at most one part in so many.
_POINTS_PER_GAP = 8


class Stage(NamedTuple):
    radix: int
    span: int
    gap: int


class Tile(NamedTuple):
    """tile.glsl and stage.glsl explain the fields."""

    length: int
    stages: tuple[Stage, ...]
    workers: int
    slots: int
    pitch: int
    loads_across: bool
    stores_across: bool

    @property
    def held(self) -> int:
        """The most points that a worker has in its registers."""
        radices = [stage.radix for stage in self.stages]
        return max(ceil_div(self.length // radix, self.workers) * radix for radix in radices)

    def defines(self) -> dict[str, object]:
        return {name.upper(): int(getattr(self, name)) for name in self._fields[2:]} | {
            "LENGTH": self.length,
            "HELD": self.held,
            "STAGES": " ".join(f"stage_{number}();" for number in range(len(self.stages))),
        }

    def functions(self) -> list[str]:
        lines = ['#include "fourier/tile.glsl"']
        lines += map(butterfly, sorted({stage.radix for stage in self.stages}))
        for number, stage in enumerate(self.stages):
            defines = {
                "STAGE": f"stage_{number}",
                "BUTTERFLY": f"butterfly_{stage.radix}",
                "RADIX": stage.radix,
                "SPAN": stage.span,
                "GAP_BEFORE": self.stages[number - 1].gap,
                "GAP_AFTER": stage.gap,
                "IS_FIRST": int(number == 0),
                "IS_LAST": int(number == len(self.stages) - 1),
            }
            lines += [f"#define {name} {value}" for name, value in defines.items()]
            lines.append('#include "fourier/stage.glsl"')
        return lines


def longest_tiled(device: Traits, itemsize: int, across: bool) -> int:
    """The longest line that one pass should take."""
    slots = _SECTOR_BYTES // itemsize if across else 1
    room = (device.shared_bytes // slots - _BANK_ROW_BYTES) // itemsize
    return room * _POINTS_PER_GAP // (_POINTS_PER_GAP + 1)


def choose_tile(
    device: Traits, itemsize: int, length: int, across: tuple[bool, bool], convolves: bool
) -> Tile:
    """`across` says of the source and of the target whether neighbours are in different lines."""
    banks, most_threads = _BANK_ROW_BYTES // itemsize, min(_MOST_THREADS, device.max_invocations)
    largest = _LARGEST_RADIX_ON_CPU if device.is_cpu else _LARGEST_RADIX
    if not all(across):
        # A short line needs enough workers to fill a sector.
        largest = min(largest, max(2, length * itemsize // _SECTOR_BYTES))
    radices = _radices(length, largest, itemsize)
    stages = _stages(length, radices, banks)
    if convolves:
        stages += _stages(length, radices[::-1], banks)
    fewest = length // radices[0]
    room = most_threads // (_SECTOR_BYTES // itemsize if any(across) else 1)
    most = max(fewest, min(fewest * _MOST_WORKERS_PER_BUTTERFLY, room))
    butterflies = max(length // radix for radix in radices if length // radix <= most)
    workers = ceil_div(butterflies, ceil_div(butterflies, most_threads))
    padded = max(length + length // (span * radix) * gap for radix, span, gap in stages)

    def pitch(slots: int) -> int:
        """A subgroup's part of each line begins at the bank after its part of the line before."""
        shift = max(banks // slots, 1) if any(across) else workers
        return padded + (shift - padded) % banks

    slots = ceil_div(_THREADS_ALONG, workers)
    if any(across):
        slots = max(
            _CACHE_LINE_BYTES // itemsize, 1 << (_THREADS_ACROSS // workers).bit_length() >> 1
        )
    while slots * workers > most_threads or slots * pitch(slots) * itemsize > device.shared_bytes:
        slots //= 2
    return Tile(length, stages, workers, slots, pitch(slots), *across)


def _radices(length: int, largest: int, itemsize: int) -> tuple[int, ...]:
    radices, pair = split(length, largest), split(length, _RADICES_OF_A_PAIR[-1])
    if largest < _LARGEST_RADIX or len(pair) != 2 or len(radices) <= 2:
        return radices
    # In double precision, the points of several turns would spill on AMD.
    fits = itemsize <= 8 or pair[0] <= pair[1] * _MOST_WORKERS_PER_BUTTERFLY
    return pair if fits and pair[1] in _RADICES_OF_A_PAIR else radices


def _stages(length: int, radices: tuple[int, ...], banks: int) -> tuple[Stage, ...]:
    stages, span = [], 1
    for radix in radices:
        # Runs of `span` points are written together. Single points need only an odd distance.
        merged = span * radix
        gap = (span - merged) % (2 if span == 1 else banks)
        pays = span < banks and merged < length and gap * _POINTS_PER_GAP <= merged
        stages.append(Stage(radix, span, gap if pays else 0))
        span = merged
    return tuple(stages)
