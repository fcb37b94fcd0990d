"""CuPy's ways of waiting for the device. Each waits for the default Manager, on any GPU."""

from __future__ import annotations

from typing import ClassVar

from .._manager import default_manager

__all__ = ["Device", "Stream", "get_current_stream"]


class Device:
    """The default Manager's device. To use another, make a Manager for it."""

    def __init__(self, device: int | None = None) -> None:
        if device not in (None, 0):
            raise ValueError(
                f"expected device 0, got {device!r}; use kompute_c.Manager({device!r})"
            )

    def synchronize(self) -> None:
        default_manager().synchronize()


class Stream:
    """A Manager orders its own work, so every Stream is the same."""

    null: ClassVar[Stream]

    def synchronize(self) -> None:
        default_manager().synchronize()


Stream.null = Stream()


def get_current_stream() -> Stream:
    return Stream.null
