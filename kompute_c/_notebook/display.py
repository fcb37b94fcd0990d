"""Text, HTML and PNG reprs. None raises, as debuggers and tracebacks call them in any state."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Array, Image, Sequence, Tensor
from .._enums import MemoryTypes
from .._errors import Error
from .._kernel import Kernel
from .._manager import Manager
from .._shader.reflection import Binding
from . import picture as pictures
from .markup import Html, card, counted, element, note, printable, size_text, table
from .preview import values_text

# How many of a Sequence's ops are listed.
_OPS_IN_TEXT = 6
_OPS_IN_HTML = 20
# Pictures are magnified by a whole factor up to this many pixels a side.
_MAGNIFIED_SIDE = 256


def text(obj: object) -> str:
    try:
        return _renderers(obj)[0](obj)
    except Exception as error:
        return f"<{type(obj).__name__}: {_cause(error)}>"


def html(obj: object) -> str:
    try:
        return str(_renderers(obj)[1](obj))
    except Exception as error:
        return str(card(type(obj).__name__, _cause(error)))


def png(image: Image) -> bytes | None:
    try:
        return _draw(image).png
    except Exception:
        return None


def _cause(error: Exception) -> str:
    return printable(str(error).partition("\n")[0]) or type(error).__name__


class _Destroyed(Exception):
    def __str__(self) -> str:
        return "destroyed"


def _renderers(obj: object) -> tuple[Callable[[Any], str], Callable[[Any], Html]]:
    if isinstance(obj, Manager | Tensor | Image | Sequence) and not obj.is_init():
        raise _Destroyed
    return next(pair for kind, pair in _RENDERERS.items() if isinstance(obj, kind))


def _device_name(manager: Manager) -> str:
    return printable(manager._properties["device_name"])


def _manager_text(manager: Manager) -> str:
    kind, used = manager._properties["device_type"], size_text(manager.stats()["bytes_in_use"])
    return f"<Manager on {_device_name(manager)}, {kind}, {used} in use>"


def _manager_html(manager: Manager) -> Html:
    properties, stats = manager._properties, manager.stats()
    used, reserved, up, down = (
        size_text(stats[f"bytes_{name}"])
        for name in ("in_use", "reserved", "uploaded", "downloaded")
    )
    group = (
        f"up to {properties['max_work_group_invocations']:,} invocations"
        f" and {size_text(properties['max_shared_memory'])} of shared memory"
    )
    rows = [
        ("Device type", properties["device_type"]),
        ("Work group", group),
        ("Subgroup", counted(properties["subgroup_size"], "invocation")),
        ("Memory", f"{used} in use, {reserved} reserved"),
        ("Transfers", f"{up} uploaded, {down} downloaded"),
        (
            "Work",
            f"{counted(stats['pipelines'], 'pipeline')}, {counted(stats['submits'], 'submit')}",
        ),
    ]
    return card("Manager", f"on {_device_name(manager)}", table((), rows))


def _values(holder: Array | Tensor, prefix: str = "") -> str:
    """The values, or in their place the reason why they cannot be read."""
    try:
        if isinstance(holder, Array):
            return values_text(holder, prefix)
        if holder.memory_type() == MemoryTypes.storage:
            return "<no host copy>"
        # Unlike data(), the buffer protocol lets go of the host copy afterwards.
        return np.array2string(np.asarray(holder), separator=", ", prefix=prefix)
    except Exception as error:
        return f"<{_cause(error)}>"


def _values_html(holder: Array | Tensor) -> Html:
    return element("pre", _values(holder), style="margin:0.4em 0;font-family:monospace")


def _array_text(array: Array) -> str:
    return f"Array({_values(array, 'Array(')}, shape={array.shape}, dtype={array.dtype})"


def _array_html(array: Array) -> Html:
    facts = f"{array.shape} {array.dtype}, {size_text(array.nbytes)}"
    return card("Array", f"{facts} on {_device_name(array.device)}", _values_html(array))


def _tensor_text(tensor: Tensor) -> str:
    facts = f"size={tensor.size()}, dtype={tensor.dtype}, memory_type={tensor.memory_type().name}"
    return f"Tensor({_values(tensor, 'Tensor(')}, {facts})"


def _memory_facts(memory: Tensor | Image) -> str:
    kind = memory.memory_type()
    # Only this type has two copies, which differ until they are synced.
    which = "; its host copy is shown" if kind == MemoryTypes.device else ""
    return f"{memory.dtype}, {size_text(memory.nbytes)}, memory type {kind.name}{which}"


def _tensor_html(tensor: Tensor) -> Html:
    return card("Tensor", f"{tensor.size():,} x {_memory_facts(tensor)}", _values_html(tensor))


def _draw(image: Image) -> pictures.Picture:
    shape = image.depth, image.height, image.width, -1
    if image.memory_type() != MemoryTypes.storage:
        return pictures.draw(np.asarray(image).reshape(shape)[0])
    if image.device._is_capturing():
        raise Error("not read during capture")
    return pictures.draw(image.to_array().reshape(shape)[image.depth // 2], image.normalized)


def _image_text(image: Image) -> str:
    depth = f" depth={image.depth}," if image.dims == 3 else ""
    normalized = " normalized=True," if image.normalized else ""
    return (
        f"Image(width={image.width}, height={image.height},{depth}"
        f" num_channels={image.num_channels}, dtype={image.dtype},{normalized}"
        f" memory_type={image.memory_type().name})"
    )


def _image_html(image: Image) -> Html:
    sides = " x ".join(map(str, (image.width, image.height, image.depth)[: image.dims]))
    channels = counted(image.num_channels, "channel")
    facts = f"{sides}, {channels} of {'normalized ' * image.normalized}{_memory_facts(image)}"
    if image.dims == 3:
        facts += f"; slice {image.depth // 2} is shown"
    try:
        picture = _draw(image)
    except Exception as error:
        return card("Image", facts, element("div", _cause(error)))
    # Notebooks prefer HTML to PNG, so the HTML has to hold the picture too.
    shown = element(
        "img",
        src=f"data:image/png;base64,{base64.b64encode(picture.png).decode()}",
        alt="The image's pixels",
        width=picture.width * max(_MAGNIFIED_SIDE // max(picture.width, picture.height), 1),
        style="display:block;margin:0.4em 0;max-width:100%;image-rendering:pixelated",
    )
    scale = note(f"{picture.black:.6g} is darkest, {picture.white:.6g} is brightest")
    return card("Image", facts, shown, scale)


def _kernel_text(kernel: Kernel) -> str:
    reflection = kernel.reflection
    arguments = [
        f"{binding.name}: {'' if binding.writable else 'readonly '}{binding.glsl_type}"
        for binding in reflection.bindings
    ]
    if reflection.push_constants:
        arguments += ["*", *(f"{c.name}: {c.glsl_type}" for c in reflection.push_constants)]
    call = f"{reflection.name}({', '.join(arguments)})"
    return printable(f"<Kernel {call}, local_size={kernel.local_size}>")


def _role(binding: Binding) -> str:
    where = f"set {binding.set}, " if binding.set else ""
    use = "writable" if binding.writable else "read-only" if binding.used else "unused"
    return f"{where}binding {binding.index}, {use}"


def _kernel_html(kernel: Kernel) -> Html:
    reflection = kernel.reflection
    arguments = [
        *((b.name, b.glsl_type, _role(b)) for b in reflection.bindings),
        *((c.name, c.glsl_type, "push constant") for c in reflection.push_constants),
        *(
            (c.name, c.glsl_type, f"specialized to {kernel._spec.get(c.id, c.default)}")
            for c in reflection.spec_constants
        ),
    ]
    rows = [
        (element("code", printable(name)), element("code", printable(glsl_type)), role)
        for name, glsl_type, role in arguments
    ]
    groups = " x ".join(map(str, kernel.local_size))
    body = table(("Name", "Type", "Role"), rows) if rows else ""
    return card(f"Kernel {printable(reflection.name)}", f"in groups of {groups}", body)


def _sequence_facts(sequence: Sequence) -> tuple[str, list[str]]:
    names = sequence._names()
    state = (
        "recording" if sequence.is_recording() else "running" if sequence.is_running() else "idle"
    )
    return f"{counted(len(names), 'op')}, {state}", names


def _sequence_text(sequence: Sequence) -> str:
    facts, names = _sequence_facts(sequence)
    listed = names[:_OPS_IN_TEXT] + ["..."] * (len(names) > _OPS_IN_TEXT)
    return printable(f"<Sequence of {facts}{': ' if names else ''}{', '.join(listed)}>")


def _sequence_html(sequence: Sequence) -> Html:
    facts, names = _sequence_facts(sequence)
    rows = [(str(index), printable(name)) for index, name in enumerate(names[:_OPS_IN_HTML])]
    if len(names) > _OPS_IN_HTML:
        rows.append(("", f"and {len(names) - _OPS_IN_HTML:,} more"))
    return card("Sequence", facts, table((), rows, numeric={0}) if rows else "")


_RENDERERS: dict[type, tuple[Callable[[Any], str], Callable[[Any], Html]]] = {
    Manager: (_manager_text, _manager_html),
    Array: (_array_text, _array_html),
    Tensor: (_tensor_text, _tensor_html),
    Image: (_image_text, _image_html),
    Kernel: (_kernel_text, _kernel_html),
    Sequence: (_sequence_text, _sequence_html),
}
