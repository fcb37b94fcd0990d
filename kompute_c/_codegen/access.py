"""Operand access: the one writer of loads and stores.

For each operand there are kc_load_NAME and kc_store_NAME, which take an address, and kc_load_pack_
and kc_store_pack_NAME for an aligned vector. Kernels that run a Program get the same for all their
operands at once, at a place of the walk.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .dtypes import TYPES, DType
from .program import struct

# The widest load that devices have.
VECTOR_BYTES = 16


class Operand(NamedTuple):
    name: str  # of its address among the parameters
    dtype: DType
    writes: bool = False
    width: int = 1  # the elements of its vectors, if it has any


def operands_of(
    dtypes: Sequence[DType], inputs: int, width: int, packed: int
) -> tuple[Operand, ...]:
    """One for each track, the `inputs` first. `packed` has a bit for each that has vectors."""
    return tuple(
        Operand(f"x{track}", dtype, track >= inputs, width if packed >> track & 1 else 1)
        for track, dtype in enumerate(dtypes)
    )


def accessors(operand: Operand) -> str:
    name, dtype, writes, width = operand
    row = TYPES[dtype]
    declare, one = "WRITER" if writes else "READER", f"kc_To_{name}(address).at[0]"
    lines = [
        f"{declare}(kc_To_{name}, {row.storage}, {dtype.itemsize});",
        f"{row.value} kc_load_{name}(uint64_t address) {{ return {row.load.format(one)}; }}",
    ]
    if writes:
        stored = row.store.format("value")
        lines.append(
            f"void kc_store_{name}(uint64_t address, {row.value} value) {{ {one} = {stored}; }}"
        )
    if width == 1:
        return "\n".join(lines)
    if not row.vector:
        return "\n".join([*lines, *_complex_pack(operand, declare)])
    vector, pack = f"{row.vector}{width}", f"kc_ToPack_{name}(address).at[0]"
    alignment = min(width * dtype.itemsize, VECTOR_BYTES)
    lines.append(f"{declare}(kc_ToPack_{name}, {vector}, {alignment});")
    if writes:
        stored = ", ".join(row.store.format(f"values[{k}]") for k in range(width))
        lines.append(
            f"void kc_store_pack_{name}(uint64_t address, {row.value} values[{width}]) "
            f"{{ {pack} = {vector}({stored}); }}"
        )
    else:
        loaded = ", ".join(row.load.format(f"pack[{k}]") for k in range(width))
        lines.append(
            f"void kc_load_pack_{name}(uint64_t address, out {row.value} values[{width}]) "
            f"{{ {vector} pack = {pack}; values = {row.value}[]({loaded}); }}"
        )
    return "\n".join(lines)


def _complex_pack(operand: Operand, declare: str) -> list[str]:
    """GLSL has no vectors of vectors, so the pack is a run of the widest ones that there are."""
    name, dtype, writes, width = operand
    value, each = TYPES[dtype].value, VECTOR_BYTES // dtype.itemsize
    vector, swizzles = ("vec4", (".xy", ".zw")) if each == 2 else (value, ("",))
    places = [f"kc_ToPack_{name}(address).at[{i}]" for i in range(width // each)]
    if writes:
        head = f"kc_store_pack_{name}(uint64_t address, {value} values[{width}])"
        body = [
            f"{place} = {vector}({', '.join(f'values[{i * each + k}]' for k in range(each))});"
            for i, place in enumerate(places)
        ]
    else:
        head = f"kc_load_pack_{name}(uint64_t address, out {value} values[{width}])"
        body = [f"{vector} run{i} = {place};" for i, place in enumerate(places)]
        body += [f"values[{k}] = run{k // each}{swizzles[k % each]};" for k in range(width)]
    return [
        f"{declare}(kc_ToPack_{name}, {vector}, {VECTOR_BYTES});",
        f"void {head} {{ {' '.join(body)} }}",
    ]


def _address(operand: Operand, track: int, lane: int = 0) -> str:
    step = f" + {lane} * STRIDE(AXES - 1, {track})" if lane else ""
    return f"ADDRESS(P.{operand.name}, place.offsets[{track}]{step})"


def loads(inputs: Sequence[Operand], width: int, others_repeat: bool = False) -> str:
    """kc_Inputs, kc_load and kc_load_pack. The inputs are the first tracks.

    A pack runs along the last axis. With `others_repeat` it may run along any, since each input
    that has no vectors is then constant along it.
    """
    singles, packs = [], []
    for track, operand in enumerate(inputs):
        name, value, first = operand.name, TYPES[operand.dtype].value, _address(operand, track)
        singles.append(f"    inputs.v{track} = kc_load_{name}({first});")
        lanes = [f"kc_load_{name}({_address(operand, track, k)})" for k in range(width)]
        if operand.width > 1:
            packs.append(f"    {value} {name}[{width}]; kc_load_pack_{name}({first}, {name});")
            lanes = [f"{name}[{k}]" for k in range(width)]
        elif others_repeat:
            lanes[1:] = [f"pack[0].v{track}"] * (width - 1)
        packs += [f"    pack[{k}].v{track} = {lane};" for k, lane in enumerate(lanes)]
    return "\n".join(
        [
            struct("kc_Inputs", [operand.dtype for operand in inputs]),
            "kc_Inputs kc_load(kc_Place place) {\n    kc_Inputs inputs;",
            *singles,
            "    return inputs;\n}",
            f"void kc_load_pack(kc_Place place, out kc_Inputs pack[{width}]) {{",
            *packs,
            "}",
        ]
    )


def stores(outputs: Mapping[int, Operand], width: int) -> str:
    """kc_store and kc_store_pack, of kc_Outputs. `outputs` are by their tracks."""
    singles, packs = [], []
    for index, (track, operand) in enumerate(outputs.items()):
        name, value = operand.name, TYPES[operand.dtype].value
        places = [_address(operand, track, k) for k in range(width)]
        lanes = [f"pack[{k}].v{index}" for k in range(width)]
        singles.append(f"    kc_store_{name}({places[0]}, outputs.v{index});")
        if operand.width > 1:
            packs.append(f"    kc_store_pack_{name}({places[0]}, {value}[]({', '.join(lanes)}));")
        else:
            packs += map(f"    kc_store_{name}({{}}, {{}});".format, places, lanes)
    return "\n".join(
        [
            "void kc_store(kc_Place place, kc_Outputs outputs) {",
            *singles,
            "}",
            f"void kc_store_pack(kc_Place place, kc_Outputs pack[{width}]) {{",
            *packs,
            "}",
        ]
    )
