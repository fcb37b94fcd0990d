"""Arrays to and from files, buffers and text. numpy does the work, with its own arguments."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core import Array
from .._host import host_operand
from ._arguments import Operand
from ._conversion import manager_for

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.lib.npyio import NpzFile

    from .._manager import Manager

__all__ = [
    "frombuffer",
    "fromfile",
    "fromiter",
    "fromstring",
    "genfromtxt",
    "load",
    "loadtxt",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
]


def downloaded(value: Any) -> Any:
    """An ndarray in place of an Array; anything else as it is."""
    return value.numpy() if isinstance(value, Array) else value


def save(file: Any, arr: Operand, *args: Any, **options: Any) -> None:
    """Writes an .npy file."""
    np.save(file, downloaded(arr), *args, **options)


def savetxt(fname: Any, X: Operand, *args: Any, **options: Any) -> None:
    """Writes a text file."""
    np.savetxt(fname, downloaded(X), *args, **options)


def savez(file: Any, *args: Operand, **kwds: Any) -> None:
    """Writes an .npz archive, whose arrays are named by their keywords, or else `arr_0` and on."""
    np.savez(file, *map(downloaded, args), **{k: downloaded(v) for k, v in kwds.items()})


def savez_compressed(file: Any, *args: Operand, **kwds: Any) -> None:
    """As `savez`, but compressed."""
    np.savez_compressed(file, *map(downloaded, args), **{k: downloaded(v) for k, v in kwds.items()})


def _uploaded(value: Any, manager: Manager) -> Any:
    return manager.array(host_operand(value)) if isinstance(value, np.ndarray) else value


class Archive(Mapping[str, Array]):
    """The arrays of an .npz file by name. Each look-up reads and uploads one."""

    def __init__(self, file: NpzFile, manager: Manager) -> None:
        self._file, self._manager = file, manager
        self.files = file.files

    def __getitem__(self, name: str) -> Array:
        array: Array = _uploaded(self._file[name], self._manager)
        return array

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return f"<archive of the Arrays {', '.join(self.files)}>"

    def close(self) -> None:
        """Closes the file."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(file: Any, *args: Any, device: Manager | None = None, **options: Any) -> Any:
    """The Array in an .npy file, or a mapping of those in an .npz archive."""
    manager = manager_for(device)
    found = np.load(file, *args, **options)
    is_archive = isinstance(found, np.lib.npyio.NpzFile)
    return Archive(found, manager) if is_archive else _uploaded(found, manager)


def _reader(name: str, description: str) -> Callable[..., Any]:
    def read(*args: Any, device: Manager | None = None, like: object = None, **options: Any) -> Any:
        manager = manager_for(device, like)
        found = getattr(np, name)(*args, **options)
        # Unpacking a table of several dtypes gives a list of columns.
        if isinstance(found, list):
            return [_uploaded(column, manager) for column in found]
        return _uploaded(found, manager)

    read.__name__ = read.__qualname__ = name
    read.__doc__ = f"{description} The arguments are those of `np.{name}`."
    return read


frombuffer = _reader("frombuffer", "A copy of a buffer's elements.")
fromfile = _reader("fromfile", "The elements in a file of raw bytes or text.")
fromiter = _reader("fromiter", "The elements that an iterable gives.")
fromstring = _reader("fromstring", "The numbers in a string.")
genfromtxt = _reader("genfromtxt", "The table in a text file that may have missing values.")
loadtxt = _reader("loadtxt", "The table in a text file.")
