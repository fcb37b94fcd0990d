"""Manager, and the process's default one."""

from __future__ import annotations

import _thread
import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from . import _core, _shader
from ._errors import ArgumentTypeError
from ._kernel import required_subgroup_size, spec_by_id
from ._publish import publish

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from ._kernel import Kernel
    from ._shader import Defines, Directory, Source


class Manager(_core.ManagerBase):
    """One Vulkan device, and the maker of everything on it.

    `device` is an index or part of a name; by default KOMPUTE_C_DEVICE, or else the best device.
    `family_queue_indices` names the queue family behind each `queue_index` of `sequence()`.
    `validation` turns on Khronos validation, `printf` a shader's debugPrintfEXT, and
    `memory_limit` bounds the bytes that this Manager reserves. `boost`, or KOMPUTE_C_BOOST=1,
    keeps an NVIDIA GPU's clock up between calls, by holding an idle CUDA context.
    """

    _has_warned_of_narrowing = False

    @cached_property
    def _properties(self) -> dict[str, Any]:
        return self.get_device_properties()

    @cached_property
    def _has_64_bits(self) -> bool:
        return bool(self._properties["features"] >= {"shaderFloat64", "shaderInt64"})

    @cached_property
    def _supported_dtypes(self) -> set[object]:
        """Those that the library has found it can compute with."""
        return set()

    def kernel(
        self,
        shader: Source,
        *,
        spec: Mapping[Any, object] | None = None,
        defines: Defines | None = None,
        entry_point: str | None = None,
        include_dirs: Iterable[Directory] = (),
        name: str | None = None,
        subgroup_size: int | None = None,
    ) -> Kernel:
        """A shader (GLSL, SPIR-V or a path to either) as a function.

        `spec` sets specialization constants, by name or id. `subgroup_size` asks for full subgroups
        of that size.
        """
        loaded = _shader.load(
            shader, entry_point=entry_point, defines=defines, include_dirs=include_dirs, name=name
        )
        constants = spec_by_id(loaded.reflection, spec)
        return self._kernel(loaded, constants, subgroup_size=required_subgroup_size(subgroup_size))

    def list_devices(self) -> list[dict[str, Any]]:
        """Each Vulkan device's properties, in Vulkan's order."""
        return _core.list_devices()

    def purge(self) -> None:
        """Waits for all work, then drops the memory, shaders and pipelines that nothing uses."""
        _shader.forget()
        self._purge()

    def destroy(self) -> None:
        """Waits for all work, then destroys everything this Manager made. Views stay valid."""
        self._destroy()

    def __enter__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Manager cannot be copied or pickled: make one in each process")


_default: Manager | None = None
_default_lock = _thread.RLock()


def _renew_lock() -> None:
    global _default_lock
    _default_lock = _thread.RLock()


if sys.platform != "win32":
    # A thread of the parent may have held it at the fork.
    os.register_at_fork(after_in_child=_renew_lock)


def default_manager() -> Manager:
    """The process's own Manager, made on first use, and again if it was destroyed."""
    global _default
    with _default_lock:
        if _default is None or not _default.is_init():
            _default = Manager()
        return _default


def set_default_manager(manager: Manager | None) -> Manager | None:
    """Replaces the default Manager, and returns the one before it."""
    global _default
    if manager is not None and not isinstance(manager, Manager):
        raise ArgumentTypeError(f"expected a Manager or None, not {type(manager).__name__}")
    with _default_lock:
        previous, _default = _default, manager
    return previous


publish("kompute_c", Manager, default_manager, set_default_manager)
