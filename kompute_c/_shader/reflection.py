"""A shader's interface: as users see it, and as plans that the extension checks calls against."""

from __future__ import annotations

import hashlib
import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import ArgumentValueError
from .._publish import publish
from . import layouts
from .buffers import Element, check_buffer
from .layouts import Layout, Member, Scalar, Struct, Types

# kc_binding_kind in csrc/core/shader/shader.h, and FieldKind in csrc/python/runtime/shader.h.
# An image or sampler also has the stem of its type's name in GLSL.
_BINDING_KINDS = (
    ("storage_buffer", ""),
    ("uniform_buffer", ""),
    ("storage_image", "image"),
    ("sampled_image", "texture"),
    ("sampled_image", "sampler"),
    ("sampler", "sampler"),
)
_VALUE, _READER, _WRITER = range(3)


class _Declared(NamedTuple):
    """A binding as the extension describes it."""

    set: int
    number: int
    kind: int
    writable: int
    used: int
    image_kind: str
    image_dims: int
    image_format: str


class Binding(NamedTuple):
    name: str
    index: int  # type: ignore[assignment]
    kind: str
    dtype: np.dtype[Any] | None
    writable: bool
    glsl_type: str
    set: int = 0
    used: bool = True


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


def _opaque_type(declared: _Declared) -> tuple[np.dtype[Any] | None, str]:
    """The dtype and GLSL type of an image or sampler."""
    stem, kind, name = _BINDING_KINDS[declared.kind][1], declared.image_kind, declared.image_format
    if not declared.image_dims:
        return None, stem
    glsl = f"{name} {'' if kind == 'f' else kind}{stem}{declared.image_dims}D".lstrip()
    sized = re.fullmatch(r"[rgba]+(\d+)(f|i|ui|_snorm|)", name)
    if sized is None:
        return np.dtype(f"{kind}4"), glsl
    stored = {"": "u", "_snorm": "i"}.get(sized[2], kind)
    return np.dtype(f"{stored}{int(sized[1]) // 8}"), glsl


def _binding(
    types: Types, declared: _Declared, variables: list[tuple[str, int]]
) -> tuple[Binding, list[Element]]:
    kind, is_opaque = _BINDING_KINDS[declared.kind]
    # Where a texture and its sampler share a binding, it takes the texture's name.
    name, type_id = min(variables, key=lambda variable: variable[1] not in types.table)
    elements: list[Element] = []
    if is_opaque:
        dtype, glsl = _opaque_type(declared)
    else:
        blocks = [types.layout(block) for _, block in variables]
        elements = [Element.of(block) for block in blocks if isinstance(block, Struct)]
        _, block_name, members = types.table[type_id]
        name = name or (members[0][0] if len(members) == 1 else "") or block_name
        layout, stride = elements[0]
        dtype, glsl = _dtype_of(layout, stride), layout.glsl + ("[]" if stride else "")
    index, writable, used = declared.number, bool(declared.writable), bool(declared.used)
    name = name or f"binding{index}"
    return Binding(name, index, kind, dtype, writable, glsl, declared.set, used), elements


def _buffer_plan(
    name: str, elements: list[Element], block: Layout | None = None
) -> tuple[object, ...]:
    check = partial(check_buffer, name, elements)
    plain = elements[0].plain_dtype() if elements else None
    # A block that is not an array of something counts as wider than any dtype.
    width = max(
        (1 << 30 if p is None else p.itemsize for p in map(Element.plain_dtype, elements)),
        default=0,
    )
    if plain is None:
        return name, check, "\0", 0, width, block
    return name, check, plain.kind, plain.itemsize, width, block


def _field_plan(types: Types, member: Member) -> tuple[object, ...]:
    layout = member.layout
    kind, buffer = _VALUE, None
    if isinstance(layout, Scalar) and layout.target is not None:
        kind = _READER if types.is_readonly(layout.target) else _WRITER
        block = types.layout(layout.target)
        element = Element.of(block) if isinstance(block, Struct) else Element(block, 0)
        buffer = _buffer_plan(member.name, [element])
    found = layouts.scalars(layout, member.offset)
    slots = tuple(sorted((offset, dtype.kind, dtype.itemsize) for offset, dtype in found))
    return member.name, member.offset, layout, kind, slots, buffer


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
    for position, declared in enumerate(module["bindings"]):
        variables = [(label, kind) for at, label, kind in module["variables"] if at == position]
        binding, elements = _binding(types, _Declared(*declared), variables)
        while any(binding.name == other.name for other in bindings):
            binding = binding._replace(name=f"{binding.name}_{binding.index}")
        bindings.append(binding)
        uniform = types.layout(variables[0][1]) if binding.kind == "uniform_buffer" else None
        binding_plans.append(_buffer_plan(binding.name, elements, uniform))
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


publish("kompute_c", Binding, PushConstant, SpecConstant, Reflection)
