"""A shader's interface: as users see it, and as plans that the extension checks calls against."""

from __future__ import annotations

import hashlib
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import ArgumentValueError
from . import layouts
from .buffers import Element, check_buffer
from .layouts import Layout, Member, Repeat, Scalar, Struct, Types

# kc_binding_kind in csrc/core/shader/shader.h, and FieldKind in csrc/python/runtime/shader.h.
_BINDING_KINDS = ("storage_buffer", "uniform_buffer", "storage_image")
_FLAT, _NESTED, _READER, _WRITER = range(4)


class Binding(NamedTuple):
    name: str
    index: int  # type: ignore[assignment]
    kind: str
    dtype: np.dtype[Any] | None
    writable: bool
    glsl_type: str


class PushConstant(NamedTuple):
    name: str
    offset: int
    dtype: np.dtype[Any] | None
    shape: tuple[int, ...]
    glsl_type: str


class SpecConstant(NamedTuple):
    name: str
    id: int
    dtype: np.dtype[Any]
    default: bool | int | float
    glsl_type: str


class Reflection(NamedTuple):
    name: str
    local_size: tuple[int, int, int]
    bindings: tuple[Binding, ...]
    push_constants: tuple[PushConstant, ...]
    spec_constants: tuple[SpecConstant, ...]
    entry_point: str


def _dtype_of(layout: Layout, room: int = 0) -> np.dtype[Any] | None:
    """The scalar or structure that a layout repeats; None for one that numpy cannot express."""
    try:
        return layouts.to_dtype(layout, room).base
    except ValueError:
        return None


def _image(types: Types, type_id: int) -> tuple[np.dtype[Any], str]:
    _, component, declared = types.table[type_id]
    kind = types.table[component][1][0]
    bits = "".join(filter(str.isdigit, declared))
    size = int(bits) // 8 if bits and kind != "f" else 4
    glsl = f"{declared} {'' if kind == 'f' else kind}image2D".lstrip()
    return np.dtype(f"{kind}{size}"), glsl


def _binding(
    types: Types, index: int, kind: str, writable: bool, variables: list[tuple[str, int]]
) -> tuple[Binding, list[Element]]:
    name, type_id = variables[0]
    if kind == "storage_image":
        dtype, glsl = _image(types, type_id)
        return Binding(name or f"binding{index}", index, kind, dtype, writable, glsl), []
    blocks = [types.layout(block) for _, block in variables]
    elements = [Element.of(block) for block in blocks if isinstance(block, Struct)]
    _, block_name, members = types.table[type_id]
    name = name or (members[0][0] if len(members) == 1 else "") or block_name or f"binding{index}"
    layout, stride = elements[0]
    glsl = layout.glsl + ("[]" if stride else "")
    return Binding(name, index, kind, _dtype_of(layout, stride), writable, glsl), elements


def _buffer_plan(name: str, elements: list[Element]) -> tuple[object, ...]:
    check = partial(check_buffer, name, elements)
    plain = elements[0].plain_dtype() if elements else None
    # A block that is not an array of something counts as wider than any dtype.
    width = max(
        (1 << 30 if p is None else p.itemsize for p in map(Element.plain_dtype, elements)),
        default=0,
    )
    if plain is None:
        return name, check, "\0", 0, width
    return name, check, plain.kind, plain.itemsize, width


def _field_plan(types: Types, member: Member) -> tuple[object, ...]:
    layout = member.layout
    found = list(layouts.scalars(layout, member.offset))
    order = sorted(range(len(found)), key=lambda i: found[i][0])

    def flatten(value: object) -> tuple[object, ...]:
        numbers = layouts.flatten(layout, value, member.name)
        return tuple(numbers[i] for i in order)

    buffer = None
    if isinstance(layout, Scalar) and layout.target is not None:
        kind = _READER if types.is_readonly(layout.target) else _WRITER
        block = types.layout(layout.target)
        element = Element.of(block) if isinstance(block, Struct) else Element(block, 0)
        buffer = _buffer_plan(member.name, [element])
    else:
        is_flat = isinstance(layout.item if isinstance(layout, Repeat) else layout, Scalar)
        kind = _FLAT if is_flat else _NESTED
    slots = tuple((found[i][0], found[i][1].kind, found[i][1].itemsize) for i in order)
    return member.name, flatten, kind, slots, buffer


def _push_constant(member: Member) -> PushConstant:
    shape, part = layouts.unrepeated(member.layout)
    return PushConstant(member.name, member.offset, _dtype_of(part), shape, member.layout.glsl)


def _spec_constant(constant_id: int, name: str, code: str, bits: int) -> SpecConstant:
    glsl, dtype, _ = layouts.scalar(code)
    default = np.frombuffer(np.uint64(bits).tobytes(), dtype)[0].item()
    return SpecConstant(name or f"constant{constant_id}", constant_id, dtype, default, glsl)


def _spec_constants(specs: list[tuple[int, str, str, int]]) -> tuple[SpecConstant, ...]:
    # local_size_x_id declares its constant with no name; a named twin is the one to show.
    by_id = {spec[0]: spec for spec in sorted(specs, key=lambda spec: (spec[0], bool(spec[1])))}
    return tuple(_spec_constant(*spec) for spec in by_id.values())


def _describe(name: str | None, module: dict[str, Any]) -> tuple[Reflection, object, object]:
    types = Types(module["types"])
    bindings: list[Binding] = []
    binding_plans = []
    for index, kind, writable in module["bindings"]:
        variables = [(label, type_id) for at, label, type_id in module["variables"] if at == index]
        binding, elements = _binding(types, index, _BINDING_KINDS[kind], bool(writable), variables)
        if any(binding.name == other.name for other in bindings):
            binding = binding._replace(name=f"{binding.name}_{index}")
        bindings.append(binding)
        binding_plans.append(_buffer_plan(binding.name, elements))
    block = types.layout(module["push_type"]) if module["push_type"] else None
    members = block.members if isinstance(block, Struct) else ()
    reflection = Reflection(
        name or module["entry_point"],
        module["local_size"],
        tuple(bindings),
        tuple(map(_push_constant, members)),
        _spec_constants(module["specs"]),
        module["entry_point"],
    )
    return reflection, tuple(binding_plans), tuple(_field_plan(types, m) for m in members)


def create_shader(spirv: bytes, entry_point: str | None, name: str | None) -> _core.Shader:
    """A shader with no name of its own is called after its entry point."""
    if "\0" in f"{entry_point}{name}":
        raise ArgumentValueError("a shader's name and entry point cannot hold a null character")
    digest = hashlib.blake2b(spirv, digest_size=16).digest()
    return _core.Shader(spirv, entry_point, digest, partial(_describe, name))
