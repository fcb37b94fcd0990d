"""Runs Kernels over Dask arrays, on one device or on a cluster's."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import pickle
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._core import Array, list_devices
from ._errors import NoDeviceError
from ._jit.kernel import JitKernel
from ._kernel import Kernel
from ._manager import Manager, default_manager, set_default_manager

try:
    import dask.array as da
    import locket
    from distributed import WorkerPlugin
except ImportError as error:
    raise ImportError(
        f"kompute_c.dask needs Dask: pip install 'dask[array,distributed]' ({error})"
    ) from error

__all__ = ["Chunk", "DevicePlugin", "map_kernel"]

_DEVICE_TYPES_BEST_FIRST = ("discrete", "integrated", "virtual", "cpu", "other")

# Two chunks let one's transfers overlap the other's kernel. More would only take device memory.
_places_on_device = threading.BoundedSemaphore(2)


class DevicePlugin(WorkerPlugin):  # type: ignore[misc]
    """Gives each worker process a default Manager on one device of its machine.

    The workers of a machine take `devices` (indices or parts of names) in turn; by default, all
    its Vulkan 1.2 devices of the best type. `options`, such as `memory_limit`, go to each Manager.
    """

    name = "kompute_c"
    _turn_lock: Any = None

    def __init__(self, devices: Iterable[int | str] | None = None, **options: Any) -> None:
        if isinstance(devices, int | str):
            raise TypeError(f"devices must be a list of indices or names, got {devices!r}")
        self.devices = None if devices is None else tuple(devices)
        if self.devices == ():
            raise ValueError("devices must name at least one device, got none")
        self.options = options

    def setup(self, worker: Any) -> None:
        devices = self.devices or _best_devices()
        turn, self._turn_lock = _take_turn(Path(worker.local_directory).parent)
        try:
            set_default_manager(Manager(devices[turn % len(devices)], **self.options))
        except BaseException:
            self.teardown(worker)
            raise

    def teardown(self, worker: Any) -> None:
        # The Manager is not destroyed, as results that the worker holds may live on it.
        if self._turn_lock is not None:
            self._turn_lock.release()
            self._turn_lock = None


def _best_devices() -> tuple[int, ...]:
    devices = [d for d in list_devices() if _version(d["api_version"]) >= (1, 2)]
    for kind in _DEVICE_TYPES_BEST_FIRST:
        if indices := tuple(d["index"] for d in devices if d["device_type"] == kind):
            return indices
    raise NoDeviceError(
        f"no device on {socket.gethostname()} has Vulkan 1.2: install or update a Vulkan driver"
    )


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))


def _take_turn(folder: Path) -> tuple[int, Any]:
    """The lowest number that no other worker of this machine holds, and the lock that holds it.

    A lock ends with its process, so the worker that replaces a dead one takes over its device.
    """
    turn = 0
    while True:
        # The folder may be on a file system that several machines share.
        path = folder / f"kompute_c-{socket.gethostname()}-{turn}.turn"
        lock = locket.lock_file(path, timeout=0)
        try:
            lock.acquire()
        except locket.LockError:
            turn += 1
        else:
            return turn, lock


class Chunk(NamedTuple):
    """The chunk being processed: its shape, and where it starts in the whole array."""

    shape: tuple[int, ...]
    offset: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class KernelParcel:
    """Carries a Kernel as bytes, so that a scheduler that unpickles the graph needs no device."""

    def __init__(self, payload: bytes, kernel: Kernel | JitKernel | None = None) -> None:
        self._payload = payload
        self._kernel = kernel

    def __reduce__(self) -> tuple[type[KernelParcel], tuple[bytes]]:
        return KernelParcel, (self._payload,)

    def open(self, is_python: bool = False) -> Kernel | JitKernel:
        return self._kernel or (_load_once if is_python else pickle.loads)(self._payload)


# A kernel in Python holds no Manager, and would be translated anew after each load.
_load_once = functools.lru_cache(maxsize=16)(pickle.loads)


@dataclass(frozen=True)
class KernelTask:
    """A kernel call that waits for its chunks."""

    parcel: KernelParcel
    starts: tuple[tuple[int, ...], ...]
    # By position among the bindings: small arrays for every chunk, and the dtypes of new outputs.
    whole: dict[int, NDArray[Any]]
    created: dict[int, np.dtype[Any]]
    written: tuple[int, ...]
    grid: dict[str, object]
    constants: dict[str, object]
    names: tuple[str, ...] = ()  # of a JitKernel's arrays

    def __call__(self, *blocks: NDArray[Any], block_id: tuple[int, ...]) -> list[NDArray[Any]]:
        offset = tuple(starts[i] for starts, i in zip(self.starts, block_id, strict=True))
        chunk = Chunk(np.shape(blocks[0]), offset)
        with _places_on_device:
            return self._run(self.parcel.open(bool(self.names)), blocks, chunk)

    def _run(
        self, kernel: Kernel | JitKernel, blocks: tuple[NDArray[Any], ...], chunk: Chunk
    ) -> list[NDArray[Any]]:
        manager = kernel.device if isinstance(kernel, Kernel) else default_manager()
        remaining = iter(blocks)
        buffers = [
            manager.zeros(chunk.shape, self.created[i])
            if i in self.created
            else manager.array(self.whole[i] if i in self.whole else next(remaining))
            for i in range(len(blocks) + len(self.whole) + len(self.created))
        ]
        if chunk.size:
            grid, constants = _resolve(self.grid, chunk), _resolve(self.constants, chunk)
            if isinstance(kernel, Kernel):
                kernel(*buffers, push=constants, **grid or {"over": chunk.size})
            else:
                arrays = dict(zip(self.names, buffers, strict=True))
                kernel(**arrays, **constants, **grid or {"over": chunk.shape})
        return [buffers[i].numpy() for i in self.written]


# Their names in pickles of release 0.1.0.
_Parcel, _Call = KernelParcel, KernelTask


def _resolve(values: dict[str, object], chunk: Chunk) -> dict[str, object]:
    return {name: value(chunk) if callable(value) else value for name, value in values.items()}


_Grid = int | tuple[int, ...] | Callable[[Chunk], int | tuple[int, ...]]


def map_kernel(
    kernel: Kernel | JitKernel,
    /,
    *arrays: Any,
    over: _Grid | None = None,
    groups: _Grid | None = None,
    push: Mapping[str, object] | None = None,
    **constants: object,
) -> Any:
    """Runs `kernel` on each chunk, lazily, and returns what it writes: a Dask array, or a tuple.

    `arrays` go to the bindings in order. Dask arrays have one shape and are never changed; a numpy
    array goes whole to every chunk. Writable bindings left over get zeros of the chunk's shape.
    `over` (by default the chunk's size), `groups` and constants may be functions of a Chunk.

    A kernel from `jit` takes numbers among `arrays` too, and its grid is by default the chunk's
    shape. Its parameters that are left over get zeros of the first Dask array's dtype.
    """
    if not isinstance(kernel, Kernel | JitKernel):
        raise TypeError(f"expected a Kernel, got {type(kernel).__name__}")
    if over is not None and groups is not None:
        raise TypeError("expected one of over and groups, got both")
    if twice := sorted(constants.keys() & (push or {}).keys()):
        raise TypeError(f"got push constant {twice[0]!r} both by name and in push")
    constants.update(push or {})
    names: tuple[str, ...] = ()
    if isinstance(kernel, JitKernel):
        if groups is not None:
            raise TypeError(f"{kernel.__name__} is a Python kernel, whose grid is over, not groups")
        arrays, bindings = _bind(kernel, arrays, constants, over)
        name, names = kernel.__name__, tuple(binding.name for binding in bindings)
    else:
        _check_constants(kernel, constants)
        name = kernel.reflection.name
        bindings = [_Binding(x.name, x.writable, x.dtype) for x in kernel.reflection.bindings]
    whole, created = _plan_bindings(name, bindings, arrays)
    chunked = _align([array for array in arrays if isinstance(array, da.Array)])

    written = tuple(i for i, binding in enumerate(bindings) if binding.writable)
    call = KernelTask(
        KernelParcel(pickle.dumps(kernel), kernel),
        tuple(tuple(itertools.accumulate(sizes, initial=0)) for sizes in chunked[0].chunks),
        whole,
        created,
        written,
        {name: value for name, value in (("over", over), ("groups", groups)) if value is not None},
        constants,
        names,
    )
    meta = np.empty((0,) * chunked[0].ndim)
    lists = chunked[0].map_blocks(call, *chunked[1:], meta=meta, token=name)
    dtypes = [created[i] if i in created else arrays[i].dtype for i in written]
    results = tuple(
        lists.map_blocks(operator.getitem, place, meta=meta.astype(dtype), dtype=dtype)
        for place, dtype in enumerate(dtypes)
    )
    return results[0] if len(results) == 1 else results


def _check_constants(kernel: Kernel, constants: Mapping[str, object]) -> None:
    expected = [constant.name for constant in kernel.reflection.push_constants]
    if set(expected) != set(constants):
        raise TypeError(
            f"{kernel.reflection.name} expects the push constants {expected}, got {list(constants)}"
        )


class _Binding(NamedTuple):
    name: str
    writable: bool
    dtype: np.dtype[Any] | None


def _bind(
    kernel: JitKernel, given: tuple[Any, ...], constants: dict[str, object], over: _Grid | None
) -> tuple[tuple[Any, ...], list[_Binding]]:
    """The arrays that were given, and a binding for each it needs. Numbers join `constants`."""
    signature = kernel.__signature__
    values = signature.bind_partial(*given, **constants).arguments
    arrays = {x: y for x, y in values.items() if isinstance(y, da.Array | np.ndarray | Array)}
    constants.clear()
    constants.update({name: value for name, value in values.items() if name not in arrays})
    first = _align([array for array in arrays.values() if isinstance(array, da.Array)])[0]
    left = [x.name for x in signature.parameters.values() if x.default is x.empty]
    everything = arrays | {name: first for name in left if name not in values}
    chunk = Chunk(first.chunksize, (0,) * first.ndim)
    grid = chunk.shape if over is None else over(chunk) if callable(over) else over
    written = kernel._written(everything, _resolve(constants, chunk), np.size(grid))
    bindings = [_Binding(name, name in written, array.dtype) for name, array in everything.items()]
    return tuple(arrays.values()), bindings


def _plan_bindings(
    name: str, bindings: list[_Binding], arrays: tuple[Any, ...]
) -> tuple[dict[int, NDArray[Any]], dict[int, np.dtype[Any]]]:
    """The `whole` and `created` of a KernelTask."""
    if len(arrays) > len(bindings):
        raise TypeError(f"{name} expects at most {len(bindings)} arrays, got {len(arrays)}")
    if not any(binding.writable for binding in bindings):
        raise ValueError(f"{name} writes to none of its bindings, so it has no result")
    whole, created = {}, {}
    for i, binding in enumerate(bindings):
        if i >= len(arrays):
            if not binding.writable or binding.dtype is None:
                raise TypeError(f"{name} expects an array for {binding.name!r}, got none")
            created[i] = binding.dtype
        elif isinstance(arrays[i], np.ndarray | Array) and not binding.writable:
            whole[i] = np.array(arrays[i])
        elif not isinstance(arrays[i], da.Array):
            expected = "a Dask array" if binding.writable else "a Dask or numpy array"
            got = type(arrays[i]).__name__
            raise TypeError(f"{name} expects {expected} for {binding.name!r}, got {got}")
    return whole, created


def _align(arrays: list[Any]) -> list[Any]:
    """The arrays, all chunked as the first."""
    if not arrays:
        raise TypeError("expected at least one Dask array, got none")
    for array in arrays:
        if any(map(math.isnan, array.shape)):
            raise ValueError("expected known chunk sizes: call compute_chunk_sizes() first")
        if array.shape != arrays[0].shape:
            raise ValueError(
                f"expected arrays of one shape, got {arrays[0].shape} and {array.shape}"
            )
    return [array.rechunk(arrays[0].chunks) for array in arrays]
