"""Keeps a multiprocessing Pool from hanging on an object that its worker cannot load.

A Pool's worker dies if unpickling a task raises, and the Pool then waits for that task for ever.
A forked worker can load nothing that needs the device. So on multiprocessing's queues, and nowhere
else, a failure to load is put off until the object is used, whose error reaches the parent.
"""

from __future__ import annotations

import os
import sys
from typing import Any, NoReturn

from ._errors import Error

_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or"
_OTHER_USES = (
    "lt le eq ne gt ge neg pos abs invert bool int float index len iter getitem setitem call"
    " array array_ufunc array_function dlpack dlpack_device reduce_ex"
)


class Unloaded:
    """Takes the place of an object that failed to load. Any use of it raises that failure."""

    def __init__(self, error: Error) -> None:
        self._error = error

    def __repr__(self) -> str:
        return f"<not loaded: {self._error}>"

    def __getattr__(self, name: str) -> Unloaded:
        if name.startswith("_"):
            raise AttributeError(name)
        # Loading a bound method looks it up, so that must not raise either.
        return self

    def _fail(self, *args: object, **kwargs: object) -> NoReturn:
        raise type(self._error)(*self._error.args)


for _name in _OPERATORS.split():
    setattr(Unloaded, f"__r{_name}__", Unloaded._fail)
for _name in f"{_OPERATORS} {_OTHER_USES}".split():
    setattr(Unloaded, f"__{_name}__", Unloaded._fail)


def _load(payload: bytes) -> Any:
    import pickle

    try:
        return pickle.loads(payload)
    except Error as error:
        return Unloaded(error)


def _reduce(thing: object) -> tuple[Any, ...]:
    import pickle

    return _load, (pickle.dumps(thing, pickle.HIGHEST_PROTOCOL),)


def defer_load_errors(*types: type) -> None:
    """Applies this to `types`, without the cost of importing multiprocessing."""

    def register() -> None:
        if reduction := sys.modules.get("multiprocessing.reduction"):
            for kind in types:
                reduction.register(kind, _reduce)

    # A Pool has imported it by the time it forks. With a fork server, this process never forks.
    if sys.platform != "win32":
        os.register_at_fork(before=register)
    register()
