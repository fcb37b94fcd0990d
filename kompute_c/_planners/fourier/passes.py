"""One dispatch of a transform, and the kernels that can do it."""

from __future__ import annotations

import enum
import math
from typing import Any, NamedTuple

from ..._codegen.access import Operand
from ..._codegen.dtypes import DType, real_dtype, value_type
from ..._codegen.parameters import Block, record
from ..._codegen.program import Function
from ..._manager import Manager
from ..cost import UNTILED, term_cost
from ..device import traits
from ..kernels import Kernel, build, per_manager
from ..plan import Buffer, Inlined, Plan, ceil_div
from .factors import split
from .tiles import Tile, choose_tile, longest_tiled

# From this many points on, a kernel is compiled for the length. Below it a device is not full, so
# the general kernel's extra arithmetic costs little, and a new length compiles nothing.
_FEWEST_TILED_POINTS = 2**16
# A butterfly's code grows as the square of a prime, and so does the general kernel's work.
_LARGEST_TILED_PRIME = 19
_LARGEST_GENERAL_PRIME = 61
# A pending expression is repeated for each point of a worker. With more loads than this it would
# take seconds to compile, so it gets a pass of its own.
_MOST_INLINED_LOADS = 192
_MOST_INLINED_LOADS_ON_CPU = 48
_GENERAL_RADIX = 4
# Its eight bytes of radices hold any length up to this.
_GENERAL_CAPACITY = 1024
# Shaders number the lines in 32 bits, and a grid may have a few too many.
_MOST_LINES = 2**32 - 2**24

_STRIDES = ("outer_stride", "stride", "inner_stride")


class Mode(enum.IntFlag):
    """What a pass does besides transforming complex lines. n is the transform's `points`."""

    LOADS_REAL = enum.auto()
    LOADS_PAIRS = enum.auto()  # two real elements make a point
    LOADS_HERMITIAN = enum.auto()  # the second half mirrors the first
    LOADS_PACKED = enum.auto()  # n + 1 elements of a Hermitian sequence make n points
    LOADS_UNPACKED = enum.auto()  # the transform of n pairs makes n + 1 points of the real one
    PADS = enum.auto()  # zeros follow the source
    CHIRP_BEFORE = enum.auto()
    SPLIT = enum.auto()  # it is one of several passes
    CONTINUES = enum.auto()  # and not the first
    CONVOLVES = enum.auto()  # it transforms, filters by the response and transforms again
    FILTER_AFTER = enum.auto()
    CHIRP_AFTER = enum.auto()
    STORES_REAL = enum.auto()
    STORES_PAIRS = enum.auto()
    STORES_HALF = enum.auto()  # of the transform of real elements
    STORES_UNPACKED = enum.auto()  # as LOADS_UNPACKED, from a line that is a whole transform


PLAIN = Mode(0)
_LOADS_TWO = Mode.LOADS_PAIRS | Mode.LOADS_PACKED


class Source(NamedTuple):
    """An array of the shape (outer, length, inner), with strides that count real numbers."""

    buffer: Buffer
    length: int
    strides: tuple[int, int, int]
    modes: Mode = PLAIN
    sign: int = 1  # of the imaginary parts


class Target(NamedTuple):
    """A contiguous array of the shape (outer, length, inner)."""

    buffer: Buffer
    length: int
    modes: Mode = PLAIN
    scale: tuple[float, float] = (1, 1)  # of the real and the imaginary parts


class Batch(NamedTuple):
    """The transforms along one axis, and what all their passes share."""

    plan: Plan
    dtype: DType  # complex
    outer: int
    points: int
    inner: int
    chirp: Buffer = None
    response: Buffer = None

    @property
    def is_tiled(self) -> bool:
        return self.outer * self.points * self.inner >= _FEWEST_TILED_POINTS

    @property
    def largest_prime(self) -> int:
        return _LARGEST_TILED_PRIME if self.is_tiled else _LARGEST_GENERAL_PRIME

    def longest_line(self, across: bool) -> int:
        if self.is_tiled:
            return longest_tiled(traits(self.plan.manager), self.dtype.itemsize, across)
        return _general_capacity(self.plan.manager, self.dtype)

    def lies_across(self, source: Source) -> bool:
        """Whether the next line is nearer in memory than the next point."""
        outer, along, inner = map(abs, source.strides)
        return 0 < (inner if self.inner > 1 else outer if self.outer > 1 else 0) < along

    def scratch(self, name: str, length: int) -> Target:
        size = self.outer * length * self.inner * self.dtype.itemsize
        return Target(self.plan.scratch(name, size), length)

    def written(self, target: Target) -> Source:
        row = 2 * self.inner
        return Source(target.buffer, target.length, (target.length * row, row, 2))


def add_pass(
    batch: Batch, source: Source, target: Target, length: int, columns: int = 1, earlier: int = 1
) -> None:
    """A pass of Stockham's algorithm over `length` * `columns` points, with `length` as its radix.

    `earlier` is the product of the lengths of the passes before it.
    """
    plan, dtype, device = batch.plan, batch.dtype, traits(batch.plan.manager)
    modes = (
        source.modes | target.modes | Mode.SPLIT * (columns > 1) | Mode.CONTINUES * (earlier > 1)
    )
    lines = batch.outer * columns * batch.inner
    if lines > _MOST_LINES:
        raise ValueError(f"expected at most {_MOST_LINES} lines to transform, got {lines}")
    extents = batch.outer, source.length, batch.inner
    reach = sum(abs(stride) * n for stride, n in zip(source.strides, extents, strict=True))
    wide = max(reach, 2 * batch.outer * target.length * batch.inner) >= device.narrow_limit
    tile: Tile | None = None
    values: dict[str, Any] = dict(zip(_STRIDES, source.strides, strict=True))
    if batch.is_tiled:
        loads_across = columns > 1 or batch.lies_across(source)
        across = loads_across, batch.inner > 1 or earlier > 1 or length == 1
        tile = choose_tile(device, dtype.itemsize, length, across, Mode.CONVOLVES in modes)
        slots = tile.slots
    else:
        slots = max(min(device.group_size, batch.longest_line(False)) // length, 1)
        radices = int.from_bytes(bytes(split(length, _GENERAL_RADIX)), "little")
        values |= {"radices": radices, "line_length": length, "slots": slots, "modes": modes}
    inlined = plan.inlined if source.buffer == 0 else None
    if inlined and tile and length > 1:
        loads = tile.held * len(inlined.program.arrays) * (2 if modes & _LOADS_TWO else 1)
        if loads > (_MOST_INLINED_LOADS_ON_CPU if device.is_cpu else _MOST_INLINED_LOADS):
            loaded = batch.scratch("loaded", length * columns)
            add_pass(batch, source, loaded, 1, loaded.length)
            add_pass(batch, batch.written(loaded), target, length, columns)
            return
    plan.dispatch(
        _kernel(plan.manager, dtype, tile, modes if tile else PLAIN, wide, inlined),
        ceil_div(lines, slots),
        cost=lines * length * length.bit_length() * UNTILED * term_cost(real_dtype(dtype)),
        source=source.buffer,
        target=target.buffer,
        chirp=batch.chirp,
        response=batch.response,
        scale=target.scale,
        unit=_unit(earlier * length),
        mirror_unit=_unit(2 * batch.points),
        source_sign=source.sign,
        source_count=source.length,
        target_count=target.length,
        points=batch.points,
        lines=lines,
        inner=batch.inner,
        columns=columns,
        earlier=earlier,
        **values,
    )


def add_chirp(batch: Batch, target: Target) -> None:
    manager = batch.plan.manager
    batch.plan.dispatch(
        _chirp_kernel(manager, batch.dtype),
        ceil_div(target.length, traits(manager).group_size),
        chirp=target.buffer,
        unit=_unit(2 * batch.points),
        points=batch.points,
        circle=target.length,
    )


def _unit(order: int) -> float:
    """As UNIT_OF in roots.glsl."""
    return math.pi / 2 / order


def _general_capacity(manager: Manager, dtype: DType) -> int:
    return min(_GENERAL_CAPACITY, traits(manager).shared_bytes // (3 * dtype.itemsize))


def _arithmetic(dtype: DType) -> tuple[dict[str, Any], Function]:
    """The defines that roots.glsl needs, and a function of no text that brings in the series."""
    real = real_dtype(dtype)
    defines = {"REAL": value_type(real), "COMPLEX": value_type(dtype), "REAL_BYTES": real.itemsize}
    return defines, Function("", frozenset([real]), ("math/float.glsl",), (), False, False)


@per_manager
def _chirp_kernel(manager: Manager, /, dtype: DType) -> Kernel:
    values = record(unit=real_dtype(dtype), points="u4", circle="u4")
    block = Block((Operand("chirp", dtype, True),), values)
    defines, series = _arithmetic(dtype)
    defines["THREADS"] = traits(manager).group_size
    return Kernel(
        build(manager, "fourier/chirp.comp", "fft chirp", block, defines, [series]), block
    )


def _block(dtype: DType, wide: bool) -> Block:
    real = real_dtype(dtype)
    # An inlined expression's numbers go before these, and need the first to have 8 bytes.
    fields: dict[str, DType | str] = {"radices": "u8", "scale": f"2f{real.itemsize}"}
    fields |= {"unit": real, "mirror_unit": real} | dict.fromkeys(_STRIDES, "i8" if wide else "i4")
    counts = ["source_count", "target_count", "points", "lines", "inner", "columns", "earlier"]
    counts += ["line_length", "slots", "modes"]
    pointers = (
        Operand("source", real, width=2),
        Operand("target", real, True, 2),
        Operand("chirp", dtype),
        Operand("response", dtype),
    )
    return Block(pointers, record(**fields, source_sign="f4", **dict.fromkeys(counts, "u4")))


@per_manager
def _kernel(
    manager: Manager,
    /,
    dtype: DType,
    tile: Tile | None,
    modes: Mode,
    wide: bool,
    inlined: Inlined | None,
) -> Kernel:
    """Without a `tile` it is the general kernel, which takes its modes as a parameter."""
    block = expanded = _block(dtype, wide)
    defines, series = _arithmetic(dtype)
    defines |= {name: int(mode) for name, mode in Mode.__members__.items()}
    defines |= {"OFFSET": "int64_t" if wide else "int", "INLINED": 0}
    parts: list[Function | str] = [series]
    file, label = "fourier/general.comp", "fft"
    if inlined:
        expanded, expression = inlined.expand(block, 1)
        parts += expression
        defines["INLINED"] = 2 if inlined.program.outputs[0].kind == "c" else 1
        label = f"{inlined.program.name}+fft"
    if tile:
        file = "fourier/tiled.comp"
        defines |= tile.defines() | {"MODES": int(modes)}
        parts += tile.functions()
    else:
        defines["THREADS"] = traits(manager).group_size
        defines["CAPACITY"] = _general_capacity(manager, dtype)
    return Kernel(build(manager, file, label, expanded, defines, parts), block)
