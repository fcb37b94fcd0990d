"""From a function and the kinds of its arguments to a whole shader, and what a call passes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._codegen.dtypes import FLOAT32, INT32, INT64, DType, accumulator, real_dtype, value_type
from .._codegen.narrowing import NARROWING_MATH, in_single
from .._codegen.parameters import Address, Block, record
from .._codegen.program import Function
from .._codegen.values import Conversion, Number
from . import grids
from .body import indented
from .calls import declarations, translate
from .cells import Cells
from .images import Texture
from .memory import Global, leaf_fields
from .module import Module, NeedsInt64, Options, Origin, Parameter, Target
from .promotion import check_computable
from .source import Source
from .terms import NONE, Argument, Computed, Constant, Mistake, Term

# As csrc/core/shader/shader_limits.c allows, less room for the other variables.
_MOST_LOCAL_BYTES = 64 << 10
# As csrc/python/array/jit_call.c holds.
_MOST_VALUE_BYTES = 4096


class Kind(NamedTuple):
    """What a kernel is compiled for, of one argument. The extension gives these as plain tuples."""

    role: str  # "array", "image", "number" or "none"
    dtype: Any = None  # or Python's type, for its own numbers
    rank: int = 0
    detail: int = 0  # an array's alignment, or an image's channels
    layout: str = ""  # an image's format


class Signature(NamedTuple):
    kinds: tuple[Kind, ...]
    rank: int  # of the grid
    wide: bool  # an array, the grid or an integer needs 64 bits


class Program(NamedTuple):
    block: Block
    defines: dict[str, Any]
    code: Function
    slots: bytes  # as Slot, in csrc/python/array/jit_call.c
    threads: int
    written: frozenset[int]
    read_floats: list[DType]  # the dtypes of the arguments' floats that it reads
    checks: Sequence[tuple[str, str, bool, list[tuple[str, str]]]]


def _floats_of(kinds: Sequence[Kind]) -> list[DType]:
    arrays = [kind.dtype for kind in kinds if kind.role == "array"]
    leaves = [real_dtype(leaf) for dtype in arrays for _, leaf, _ in leaf_fields(dtype)]
    return [leaf for leaf in leaves if leaf.char in "fd"]


def _argument(module: Module, position: int, name: str, kind: Kind) -> Term:
    module.stems.append(module.names.new(name))
    if kind.role == "array":
        return Global(module, position, name, kind.dtype, kind.detail).view(kind.rank)
    if kind.role == "image":
        return Constant(Texture(module, position, name, *kind[1:]))
    if kind.role == "none" or isinstance(kind.dtype, type):
        return NONE if kind.role == "none" else Argument(position, kind.dtype)
    dtype = check_computable(kind.dtype)
    code = module.number(Number(position, dtype, Conversion.CHECKED))
    return Computed(code if dtype == accumulator(dtype) else f"{value_type(dtype)}({code})", dtype)


def _check_room(arrays: Sequence[Cells], qualifier: str, limit: int) -> None:
    total = 0
    for cells in arrays:
        total += cells.bytes if cells.qualifier == qualifier else 0
        if total > limit:
            whose = (
                "shared memory, and this device has" if qualifier else "local arrays, of at most"
            )
            mistake = Mistake(f"this makes {total} bytes of {whose} {limit}")
            mistake.places = cells.places
            raise mistake


def _slots(
    module: Module, parameters: dict[str, Parameter], images: list[Parameter]
) -> tuple[Block, bytes]:
    pointers = {name: one for name, one in parameters.items() if one.origin <= Origin.REPORT}
    values = {name: one for name, one in parameters.items() if name not in pointers}
    # The widest first, which leaves no gaps, so that numpy's layout and GLSL's agree.
    order = sorted(values, key=lambda name: -values[name].dtype.itemsize)
    block = Block(
        tuple(map(Address, pointers)), record(**{name: values[name].dtype for name in order})
    )
    if block.values.itemsize > _MOST_VALUE_BYTES:
        raise Mistake(
            f"the shapes, strides and numbers pass the limit of {_MOST_VALUE_BYTES} bytes"
        )
    rows = []
    for origin, _, position, _ in pointers.values():
        is_written = origin == Origin.READ and position in module.written
        rows.append((Origin.WRITTEN if is_written else origin, position, 0, 0, 0))
    rows += [
        (Origin.IMAGE, one.position, 0, 0, 0) for one in sorted(images, key=lambda x: x.detail)
    ]
    rows += [
        (origin, position, detail, dtype.itemsize, block.offset_of(name))
        for name, (origin, dtype, position, detail) in values.items()
    ]
    return block, np.array(rows, np.int32).tobytes()


def _in_single(text: str) -> str:
    """With float for double, whose bits in memory stay those of a double."""
    if "BitsToDouble" not in text and "doubleBitsTo" not in text:
        return in_single(text)
    text = text.replace("uint64BitsToDouble(", "kc_narrow(").replace(
        "doubleBitsToUint64(", "kc_widen("
    )
    return f'#include "{NARROWING_MATH}"\n{in_single(text)}'


def _write(source: Source, signature: Signature, module: Module) -> Program:
    threads, target = grids.threads(module), module.target
    if threads > target.max_invocations:
        raise Mistake(
            f"a group of {threads} is past this device's limit of {target.max_invocations}"
        )
    names = enumerate(zip(source.signature.parameters, signature.kinds, strict=True))
    body, _ = translate(
        module, source, {name: _argument(module, i, name, k) for i, (name, k) in names}
    )
    if body.doubt:
        raise body.doubt
    lines = [*declarations(body), *body.lines]
    statements = "\n".join(indented(lines))
    linked, _ = module.link([statements])
    arrays = list(dict.fromkeys(one.owner for one in linked if isinstance(one.owner, Cells)))
    _check_room(arrays, "shared", target.shared_bytes)
    _check_room(arrays, "", _MOST_LOCAL_BYTES)
    place, entry = grids.entry(
        module, any("kc_place" in text for text in (statements, *linked.values()))
    )
    for cells in arrays:
        entry += cells.clearing("int(gl_LocalInvocationID.x)", "GROUP") * cells.starts_as_zeros
    entry += ["barrier();"] * any(cells.starts_as_zeros for cells in arrays)
    opening = "\n".join(["void main() {", *indented(entry)])
    linked, parameters = module.link([opening, statements])
    main = f"{opening}\n{statements}\n}}"
    images = [one.owner for one in linked if isinstance(one.owner, Parameter)]
    block, slots = _slots(module, parameters, images)
    parts = ['#include "jit/language.glsl"', place, *linked.values(), main]
    text = "\n\n".join(filter(None, parts))
    code = Function(
        _in_single(text) if module.lacks_doubles else text,
        frozenset(body.dtypes.union(*[one.dtypes for one in linked])),
        tuple(sorted(body.includes.union(*[one.includes for one in linked]))),
        snippets=(),
        loops=False,
        discards=False,
    )
    read = _floats_of([signature.kinds[position] for position in module.read])
    is_in_place = not module.read.isdisjoint(module.written)
    defines = {
        "GROUP": threads,
        "INDEX": value_type(module.index),
        # A group sees its own writes to an argument only if they pass the caches.
        "SHARES_WRITES": int(module.shares_writes or (module.has_barrier and is_in_place)),
        "CHECKS": int("report" in parameters),
    }
    return Program(
        block, defines, code, slots, threads, frozenset(module.written), read, module.checks
    )


def write_program(
    source: Source, options: Options, signature: Signature, target: Target
) -> Program:
    index, real = (
        INT64 if signature.wide else INT32,
        np.result_type(FLOAT32, *_floats_of(signature.kinds)),
    )
    line = source.tree.lineno
    try:
        try:
            return _write(
                source, signature, Module(target, options, signature.rank, index, index, real)
            )
        except NeedsInt64:
            return _write(
                source, signature, Module(target, options, signature.rank, index, INT64, real)
            )
    except RecursionError:
        raise source.place(Mistake("its expressions or calls nest too deeply"), line) from None
    except Mistake as mistake:
        raise (mistake if mistake.places else source.place(mistake, line)) from None
