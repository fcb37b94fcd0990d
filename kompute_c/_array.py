"""Array: shapes, indexing and reading. Its memory and transfers are the extension's."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._errors import ArgumentValueError
from ._futures import ArrayFuture
from ._lazy import LazyModule
from ._operators import Operators

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import DTypeLike, NDArray

    from . import _manager
    from . import numpy as _library
    from .numpy import _indexing
else:
    _indexing = LazyModule(".numpy._indexing")
    _library = LazyModule(".numpy")
    _manager = LazyModule("._manager")


class Array(Operators, _core.ArrayBase):
    """An n-dimensional array on the device, with numpy's habits. Made by `Manager.array()`."""

    __module__ = "kompute_c"
    __slots__ = ()

    def reshape(self, *shape: Any, **options: Any) -> Array:
        """The same values in another shape: a view where the strides allow it, else a copy."""
        return _library.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Array:
        """A view with its axes permuted, by default reversed."""
        return _library.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Array:
        """A view with its axes reversed."""
        return _library.transpose(self)

    @property
    def mT(self) -> Array:
        """A view with its last two axes swapped."""
        return _library.swapaxes(self, -1, -2)

    def flatten(self) -> Array:
        """A flat copy."""
        return self.copy().reshape(-1)

    def fill(self, value: Any) -> None:
        """Sets every element."""
        self[...] = value

    def sort(self, axis: int = -1, **options: Any) -> None:
        """Sorts in place."""
        self[...] = _library.sort(self, operator.index(axis), **options)

    def view(self, dtype: DTypeLike | None = None) -> Array:
        """The same bytes as another dtype; the last axis changes length with the item size."""
        new = self.dtype if dtype is None else np.dtype(dtype)
        if new != new.newbyteorder("="):
            raise ArgumentValueError(f"cannot view as {new}: devices use the native byte order")
        shape, strides = self.shape, self.strides
        if new.itemsize != self.itemsize and new.itemsize:
            if not shape or (self.size and shape[-1] > 1 and strides[-1] != self.itemsize):
                raise ArgumentValueError(
                    f"viewing {self.dtype} as {new} needs a contiguous last axis"
                )
            length, rest = divmod(shape[-1] * self.itemsize, new.itemsize)
            if rest:
                raise ArgumentValueError(
                    f"the last axis has {shape[-1] * self.itemsize} bytes, which is not a multiple "
                    f"of the {new.itemsize} of {new}"
                )
            shape, strides = (*shape[:-1], length), (*strides[:-1], new.itemsize)
        # Shaders cannot load a number from an address that is not a multiple of its size.
        steps = [stride for stride, length in zip(strides, shape, strict=True) if length > 1]
        if any(step % new.alignment for step in (self._offset, *steps)):
            raise ArgumentValueError(f"this view is not aligned for {new}: copy() it first")
        return self._view(shape, strides, 0, new)

    def numpy_async(self) -> ArrayFuture:
        """Starts reading the current values, and returns a future for them."""
        return ArrayFuture(self)

    def item(self, *index: Any) -> Any:
        """One element as a Python number: the only one, or the one at a flat or full index."""
        if index:
            key = index[0] if len(index) == 1 else index
            return self[key if isinstance(key, tuple) else self._unravel(key)].item()
        if self.size != 1:
            raise ArgumentValueError(
                f"only an Array of size 1 is a single value, but this has shape {self.shape}"
            )
        return self.numpy().item()

    def _unravel(self, index: int) -> tuple[Any, ...]:
        if not -self.size <= index < self.size:
            raise IndexError(f"index {index} is out of bounds for size {self.size}")
        return np.unravel_index(index % self.size, self.shape)

    def tolist(self) -> Any:
        """The values as nested lists."""
        return self.numpy().tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentValueError("an Array is on the device: reading it needs a copy")
        return np.asarray(self.numpy(), dtype)

    def __getitem__(self, key: Any) -> Array:
        return _indexing.getitem(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _indexing.setitem(self, key, value)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a 0-d Array has no len()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: object) -> bool:
        return bool((self == value).any())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only a 0-d integer Array can be an index")
        return int(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec and not self.ndim else super().__format__(spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.numpy(),)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()


def _unpickle(values: NDArray[Any]) -> Array:
    return _manager.default_manager().array(values)
