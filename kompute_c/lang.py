"""What a function under `kompute_c.jit` can call, beside `math` and numpy's elementwise functions.

These names only have a meaning on the device. Calling one from ordinary Python raises.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ._errors import Error

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from ._core import Array, Image, SampledImage, Tensor

    _Memory: TypeAlias = Array | Tensor | NDArray[Any]
    _Index: TypeAlias = int | tuple[int, ...]

__all__ = [
    "atomic_add",
    "atomic_compare_exchange",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "barrier",
    "grid",
    "group_index",
    "group_max",
    "group_min",
    "group_sum",
    "index",
    "local",
    "local_index",
    "random",
    "sample",
    "shared",
]

_Number = TypeVar("_Number")


def _outside(name: str) -> Error:
    return Error(f"kompute_c.lang.{name}() works only within a function that kc.jit compiles")


def index() -> Any:
    """This invocation's point of the grid: an int if the grid is 1-D, and else a tuple."""
    raise _outside("index")


def grid() -> Any:
    """The shape that `over=` gave, before any rounding up to groups: an int or a tuple."""
    raise _outside("grid")


def local_index() -> Any:
    """This invocation's place within its group: an int or a tuple, as `index()` is."""
    raise _outside("local_index")


def group_index() -> Any:
    """This group's place among the groups: an int or a tuple, as `index()` is."""
    raise _outside("group_index")


def local(shape: _Index, dtype: DTypeLike) -> NDArray[Any]:
    """A new array of zeros that only this invocation sees. Its shape must be constant."""
    raise _outside("local")


def shared(shape: _Index, dtype: DTypeLike) -> NDArray[Any]:
    """An array that the whole group sees, which holds zeros when the group starts.

    Its shape must be constant. Each place that calls this makes one array, however often it runs.
    """
    raise _outside("shared")


def barrier() -> None:
    """Waits until the whole group is here, after which it sees all that the group has written."""
    raise _outside("barrier")


def group_sum(x: _Number) -> _Number:
    """The sum of `x` over the group, in numpy's dtype for a sum. The whole group must call it."""
    raise _outside("group_sum")


def group_min(x: _Number) -> _Number:
    """The least `x` of the group, or NaN if there is one. The whole group must call it."""
    raise _outside("group_min")


def group_max(x: _Number) -> _Number:
    """The greatest `x` of the group, or NaN if there is one. The whole group must call it."""
    raise _outside("group_max")


def atomic_add(a: _Memory, index: _Index, value: Any) -> Any:
    """Does `a[index] += value` in one indivisible step, and returns the old element."""
    raise _outside("atomic_add")


def atomic_min(a: _Memory, index: _Index, value: Any) -> Any:
    """Lowers `a[index]` to `value` in one indivisible step, and returns the old element."""
    raise _outside("atomic_min")


def atomic_max(a: _Memory, index: _Index, value: Any) -> Any:
    """Raises `a[index]` to `value` in one indivisible step, and returns the old element."""
    raise _outside("atomic_max")


def atomic_exchange(a: _Memory, index: _Index, value: Any) -> Any:
    """Does `a[index] = value` in one indivisible step, and returns the old element."""
    raise _outside("atomic_exchange")


def atomic_compare_exchange(a: _Memory, index: _Index, expected: Any, value: Any) -> Any:
    """Stores `value` if `a[index]` has the bits of `expected`, and returns the old element."""
    raise _outside("atomic_compare_exchange")


def sample(image: Image | SampledImage, *coordinates: float) -> Any:
    """The image at `y, x` or `z, y, x`, in pixels, with whole numbers at their centres.

    It gives a number, or a tuple if the image has an axis of channels. To choose the filter, pass
    `image.sampled(sampler)` to the kernel.
    """
    raise _outside("sample")


def random(seed: int, counter: _Index) -> float:
    """A number that is uniform over [0, 1), and depends only on `seed` and `counter`.

    `counter` is an integer, or a tuple of up to four 32-bit ones, such as `(i, j, step)`.
    """
    raise _outside("random")
