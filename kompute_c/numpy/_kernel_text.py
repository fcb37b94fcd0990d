"""The GLSL that elementwise.comp includes: parameters, loads and stores around a Program."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

from ._kernels import glsl_type
from ._program import FLOAT32, FLOAT64, DType, Program, storage_type

if TYPE_CHECKING:
    from .._manager import Manager

POINTER_BYTES = 8
# SPIR-V's numbers for the capability and the execution mode SignedZeroInfNanPreserve.
_KEEP_SPECIAL_VALUES = """#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(capabilities = [4466], 4461, {bits});
"""


class Variant(NamedTuple):
    """What a kernel's text depends on besides its Program. Operands are inputs, then outputs."""

    rank: int
    group_size: int
    width: int
    unroll: int
    packed: tuple[bool, ...]  # per operand: a pack is one aligned vector in memory
    index_type: DType  # holds every index and byte offset
    spilled: bool  # the numbers do not fit in push constants, and are read from a table


def preamble(manager: Manager, program: Program) -> str:
    """What must precede `program.source` on this device. TypeError if it lacks one of the types."""
    for dtype in program.dtypes:
        glsl_type(manager, dtype)
    properties = manager._properties
    text = f"#define KC_FLOAT64 {int(FLOAT64 in program.dtypes)}\n"
    text += f"#define KC_EXACT_DIVISION {int(properties['device_type'] == 'cpu')}\n"
    # glslang can state an execution mode for only one width.
    bits = 64 if FLOAT64 in program.dtypes else 32 if FLOAT32 in program.dtypes else 0
    if f"shaderSignedZeroInfNanPreserveFloat{bits}" in properties["features"]:
        text += _KEEP_SPECIAL_VALUES.format(bits=bits)
    return text


def number_fields(
    program: Program, rank: int, index: DType
) -> list[tuple[str, DType, tuple[int, ...]]]:
    """(name, dtype, shape) of each parameter that is not a pointer, in an order with no padding.

    `geometry` is the element count, the extents after the first, then each operand's strides.
    """
    length = rank * (1 + len(program.arrays) + len(program.outputs))
    fields: list[tuple[str, DType, tuple[int, ...]]] = [("geometry", index, (length,))]
    fields += [(f"s{i}", dtype, ()) for i, (_, dtype, _) in enumerate(program.scalars)]
    return sorted(fields, key=lambda field: -field[1].itemsize)


@functools.lru_cache(maxsize=256)
def kernel_text(program: Program, variant: Variant) -> str:
    operands = [(f"x{i}", dtype) for i, (_, dtype) in enumerate(program.arrays)]
    operands += [(f"y{i}", dtype) for i, dtype in enumerate(program.outputs)]
    # These are not compiler defines, which would also replace such words in a user's snippet.
    lines = [
        program.source,
        f"#define RANK {variant.rank}",
        f"#define GROUP_SIZE {variant.group_size}",
        f"#define WIDTH {variant.width}",
        f"#define UNROLL {variant.unroll}",
        f"#define INDEX {storage_type(variant.index_type)}",
        f"#define UNSIGNED_INDEX u{storage_type(variant.index_type)}",
        "struct Position { INDEX along[RANK]; };",
    ]
    for (name, dtype), packed in zip(operands, variant.packed, strict=True):
        access = "READER" if name[0] == "x" else "WRITER"
        lines.append(f"{access}(To_{name}, {storage_type(dtype)}, {dtype.itemsize});")
        if packed:
            size = dtype.itemsize * variant.width
            lines.append(f"{access}(ToPack_{name}, {_vector(dtype, variant.width)}, {size});")

    numbers = "".join(
        f" {storage_type(dtype)} {name}{list(shape) or ''};"
        for name, dtype, shape in number_fields(program, variant.rank, variant.index_type)
    )
    if variant.spilled:
        layout = "layout(buffer_reference, scalar, buffer_reference_align = 8)"
        lines.append(f"{layout} readonly buffer Table {{{numbers} }};")
        numbers = " Table table;"
    pointers = "".join(f" To_{name} {name};" for name, _ in operands)
    lines += [
        f"layout(push_constant, scalar) uniform Parameters {{{pointers}{numbers} }} parameters;",
        f"#define NUMBERS {'parameters.table' if variant.spilled else 'parameters'}",
        "#define COUNT NUMBERS.geometry[0]",
        "#define EXTENT(axis) NUMBERS.geometry[axis]",
    ]
    for number, (name, _) in enumerate(operands, 1):
        offset = " + ".join(
            f"at.along[{axis}] * NUMBERS.geometry[{number * variant.rank + axis}]"
            for axis in range(variant.rank)
        )
        step = f"lane * NUMBERS.geometry[{(number + 1) * variant.rank - 1}]"
        lines.append(
            f"uint64_t address_{name}(Position at, int lane) "
            f"{{ return uint64_t(parameters.{name}) + uint64_t(int64_t({offset} + {step})); }}"
        )
    lines += _accessors("Pack", program, operands, variant.width, variant.packed)
    if variant.width > 1:
        lines += _accessors("Single", program, operands, 1, (False,) * len(operands))
    return "\n".join(lines) + "\n"


def _vector(dtype: DType, width: int) -> str:
    return f"{'u' if dtype.kind == 'b' else dtype.kind}{8 * dtype.itemsize}vec{width}"


def _accessors(
    unit: str,
    program: Program,
    operands: list[tuple[str, DType]],
    width: int,
    packed: tuple[bool, ...],
) -> list[str]:
    """Loaded`unit`, load`unit` and store`unit`, which evaluates as well, for `width` neighbours."""
    members, loads, results, stores = ["bool unused;"], [], [], []
    for (name, dtype), whole in zip(operands, packed, strict=True):
        declaration = f"{storage_type(dtype)} {name}[{width}];"
        vector, pack = _vector(dtype, width), f"ToPack_{name}(address_{name}(at, 0)).at[0]"
        elements = [f"To_{name}(address_{name}(at, {lane})).at[0]" for lane in range(width)]
        if name[0] == "x":
            members.append(declaration)
            if whole:
                loads.append(f"{vector} {name} = {pack};")
                elements = [f"{name}[{lane}]" for lane in range(width)]
            loads += [f"loaded.{name}[{lane}] = {code};" for lane, code in enumerate(elements)]
            continue
        results.append(declaration)
        values = [f"{name}[{lane}]" for lane in range(width)]
        if whole:
            stores.append(f"{pack} = {vector}({', '.join(values)});")
        else:
            stores += [f"{place} = {value};" for place, value in zip(elements, values, strict=True)]

    calls = [
        program.call(
            [f"loaded.x{i}[{lane}]" for i in range(len(program.arrays))],
            [f"NUMBERS.s{i}" for i in range(len(program.scalars))],
            [f"y{i}[{lane}]" for i in range(len(program.outputs))],
        )
        for lane in range(width)
    ]
    return [
        f"struct Loaded{unit} {{ {' '.join(members)} }};",
        f"Loaded{unit} load{unit}(Position at) {{",
        f"Loaded{unit} loaded;",
        *loads,
        "return loaded; }",
        f"void store{unit}(Position at, Loaded{unit} loaded) {{",
        *results,
        *calls,
        *stores,
        "}",
    ]
