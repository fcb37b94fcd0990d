"""Runs glslang in a child process (csrc/compiler), under limits on its time and memory.

One child serves every compile, because building glslang's tables takes longer than most shaders.
A request is `_REQUEST` and then texts that each end in a null: the preamble, the source and the
headers. A reply is `_REPLY` and then the SPIR-V or the log.
"""

from __future__ import annotations

import atexit
import errno
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from .._errors import CompileError, Error

if sys.platform == "win32":
    import _winapi
    import msvcrt

    _PROGRAM = Path(__file__).parents[1] / "kompute-glslang.exe"
    _DETACHED: dict[str, Any] = {"creationflags": subprocess.DETACHED_PROCESS}
    _EXIT_OUT_OF_TIME = 1460  # ERROR_TIMEOUT

    def _await_reply(replies: IO[bytes]) -> None:
        """Ctrl-C ends a sleep here, but not a read."""
        pipe = msvcrt.get_osfhandle(replies.fileno())
        with suppress(BrokenPipeError):
            while not _winapi.PeekNamedPipe(pipe)[0]:
                time.sleep(0.0005)

else:
    _PROGRAM = Path(__file__).parents[1] / "kompute-glslang"
    _DETACHED: dict[str, Any] = {"start_new_session": True}
    _EXIT_OUT_OF_TIME = -signal.SIGPROF

    def _await_reply(replies: IO[bytes]) -> None:
        """The read itself waits, and a signal ends it."""


# The action, milliseconds, MiB, the number of texts and their size.
_REQUEST = struct.Struct("5I")
# Whether the action succeeded, and the size of what follows.
_REPLY = struct.Struct("2I")
_EXIT_OUT_OF_MEMORY = 4
# A child keeps much of the memory that a long compile took, and a new one costs less than this.
_RETIRING_SECONDS = 2


class Step(NamedTuple):
    action: int
    description: str
    seconds: float  # of processor time, so that a busy machine refuses nothing more
    mebibytes: int


# Both leave room for any shader whose SPIR-V is within its own limit.
MEASURE = Step(0, "expanding the shader's macros", 5, 1024)
COMPILE = Step(1, "compiling the shader", 120, 2048)


@contextmanager
def _unless_ended() -> Iterator[None]:
    """Lets a write to a child that has ended fail quietly. Windows reports that as EINVAL."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise


def _describe_exit(status: int) -> str | None:
    if status < 0:
        return signal.strsignal(-status)
    # Windows gives a crash as a status such as 0xc0000005.
    return f"exit status {status if status < 256 else hex(status)}"


class _Worker:
    def __init__(self) -> None:
        try:
            # Away from the terminal, Ctrl-C at a prompt does not reach it.
            self.process = subprocess.Popen(
                [_PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **_DETACHED
            )
        except OSError as error:
            raise Error(f"cannot start the shader compiler, {_PROGRAM}: {error.strerror}") from None
        self._requests = cast(IO[bytes], self.process.stdin)
        self._replies = cast(IO[bytes], self.process.stdout)

    def run(self, step: Step, texts: Sequence[bytes]) -> tuple[bool, bytes]:
        body = b"\0".join((*texts, b""))
        limits = round(1000 * step.seconds), step.mebibytes
        # A child that has ended is noticed below, where its status gives the reason.
        with _unless_ended():
            self._requests.write(_REQUEST.pack(step.action, *limits, len(texts), len(body)) + body)
            self._requests.flush()
        _await_reply(self._replies)
        succeeded, size = _REPLY.unpack(self._read(_REPLY.size, step))
        return bool(succeeded), self._read(size, step)

    def _read(self, size: int, step: Step) -> bytes:
        data = self._replies.read(size)
        if len(data) == size:
            return data
        status = self.process.wait()
        if status == _EXIT_OUT_OF_TIME:
            reason = f"takes more than the limit of {step.seconds:g} s"
        elif status == _EXIT_OUT_OF_MEMORY:
            reason = f"needs more memory than is free, or than the limit of {step.mebibytes} MiB"
        else:
            reason = f"ended the compiler, {_PROGRAM.name} ({_describe_exit(status)})"
        raise CompileError(f"{step.description} {reason}")

    def close(self) -> None:
        # In a forked child Popen finds that the process is not its own, and sends no signal.
        self.process.kill()
        self.process.wait()
        self._replies.close()
        with _unless_ended():
            self._requests.close()


# A worker is taken out while in use, and comes back only once its reply has been read in full.
_idle: list[_Worker] = []
_lock = threading.RLock()


@atexit.register
def _close_idle() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().close()


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    _close_idle()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)


def _take_worker() -> _Worker:
    while _idle:
        worker = _idle.pop()
        if worker.process.poll() is None:
            return worker
        worker.close()
    return _Worker()


def compile_glsl(preamble: bytes, source: bytes, headers: Sequence[bytes]) -> bytes:
    """SPIR-V, or a CompileError that holds glslang's log. `#include "2"` gets `headers[2]`."""
    texts = preamble, source, *headers
    with _lock:
        worker, start = _take_worker(), time.monotonic()
        try:
            succeeded, output = worker.run(MEASURE, texts)
            if succeeded:
                succeeded, output = worker.run(COMPILE, texts)
        except BaseException:
            worker.close()
            raise
        if time.monotonic() - start < _RETIRING_SECONDS:
            _idle.append(worker)
        else:
            worker.close()
    if not succeeded:
        raise CompileError(output.decode(errors="replace"))
    return output
