"""Runs cases in a child process, so that a driver's crash or hang costs only the case at hand."""

from __future__ import annotations

import enum
import logging
import logging.handlers
import multiprocessing
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from typing import NamedTuple

from .._manager import Manager
from .case import Case, find_fault
from .table import FAMILIES

# Many times what the slowest case takes on a CPU device.
HANG_SECONDS = 180
# How the library and the runtime say that a call needs more than the device has.
_REFUSAL = re.compile("needs the device feature|this device lacks|the limit on this device")


class Verdict(enum.StrEnum):
    PASSED = "passed"
    REFUSED = "refused"
    WRONG = "wrong"
    FAILED = "failed"


class Outcome(NamedTuple):
    family: str
    case: str
    verdict: Verdict
    detail: str = ""


def run(device: int, families: Sequence[str]) -> Iterator[Outcome]:
    """The outcome of each case, as soon as it is known."""
    waiting = [(family, index) for family in families for index in range(len(FAMILIES[family]))]
    context = multiprocessing.get_context("spawn")
    while waiting:
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(device, waiting, sender), daemon=True)
        child.start()
        sender.close()
        try:
            while waiting:
                family, index = waiting.pop(0)
                name = FAMILIES[family][index].name
                if not receiver.poll(HANG_SECONDS):
                    yield Outcome(family, name, Verdict.FAILED, f"no answer in {HANG_SECONDS} s")
                    break
                yield Outcome(family, name, *receiver.recv())
            else:
                # It saves the driver's cache as it ends.
                child.join(HANG_SECONDS)
        except (EOFError, BrokenPipeError):  # the second is how poll() says it on Windows
            child.join()
            yield Outcome(family, name, Verdict.FAILED, _describe_exit(child.exitcode or 0))
        finally:
            child.kill()
            child.join()
            receiver.close()


def _describe_exit(status: int) -> str:
    cause = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
    return f"the process crashed: {cause}"


def is_refusal(error: BaseException) -> bool:
    return bool(_REFUSAL.search(str(error)))


def judge(manager: Manager, case: Case) -> tuple[Verdict, str]:
    try:
        fault = find_fault(manager, case)
    except Exception as error:
        if is_refusal(error):
            return Verdict.REFUSED, str(error)
        return Verdict.FAILED, f"{type(error).__name__}: {error}"
    return (Verdict.WRONG, fault) if fault else (Verdict.PASSED, "")


def _serve(device: int, cases: Sequence[tuple[str, int]], sender: Connection) -> None:
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    complaints = logging.handlers.BufferingHandler(sys.maxsize)
    complaints.setLevel(logging.WARNING)
    logging.getLogger("kompute_c.validation").addHandler(complaints)
    manager = None
    for family, index in cases:
        manager = manager or Manager(device)
        verdict, detail = judge(manager, FAMILIES[family][index])
        if complaints.buffer and verdict in (Verdict.PASSED, Verdict.REFUSED):
            verdict, detail = Verdict.FAILED, f"validation: {complaints.buffer[0].getMessage()}"
        complaints.flush()
        sender.send((verdict, detail))
        # The device may be lost.
        if verdict == Verdict.FAILED:
            manager = None
    if manager:
        manager.destroy()
