"""Waiting for the device under asyncio, and reads that finish later."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Generator

    from numpy.typing import NDArray

    from ._core import Array, Event

# Polling needs no thread, so an await can be cancelled and never holds up the loop's shutdown.
_FIRST_PAUSE = 50e-6
_LONGEST_PAUSE = 2e-3


def await_event(event: Event) -> Generator[Any, None, None]:
    import asyncio

    pause = _FIRST_PAUSE
    while not event.done():
        yield from asyncio.sleep(pause).__await__()
        pause = min(2 * pause, _LONGEST_PAUSE)


class ArrayFuture:
    """An Array's values as they were at `numpy_async()`, on their way to the host."""

    def __init__(self, array: Array) -> None:
        self._shape = array.shape
        self._staging = array._snapshot()
        self._event = array.device.flush()
        self._values: NDArray[Any] | None = None

    def done(self) -> bool:
        """Whether `result()` would return at once."""
        return self._event.done()

    def result(self, timeout: float | None = None) -> NDArray[Any]:
        """Waits for the values; TimeoutError if `timeout` seconds run out first."""
        if self._values is None:
            if not self._event.wait(timeout):
                raise TimeoutError(f"the values did not arrive within {timeout} s")
            self._values = self._staging.data().reshape(self._shape)
        return self._values

    def __await__(self) -> Generator[Any, None, NDArray[Any]]:
        yield from await_event(self._event)
        return self.result()


def numpy_async(array: Array) -> ArrayFuture:
    return ArrayFuture(array)
