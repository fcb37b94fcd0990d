"""Lets two runs of a benchmark take turns, so that a slow spell of the machine falls on both."""

import os
from pathlib import Path

# The named pipes on which this run and the other wait. Only builds.py sets it.
VARIABLE = "BENCHMARK_TURNS"
PIPES = os.environ.get(VARIABLE)
# Far more than a run takes, and few enough to fit in a pipe.
_MOST_TURNS = 1 << 14


def wait(pipe: str | Path) -> None:
    with open(pipe, "rb", buffering=0) as file:
        file.read(1)


def leave(pipe: Path) -> None:
    """Gives the run that waits on `pipe` every turn that it may still need."""
    pipe.write_bytes(bytes(_MOST_TURNS))


def give_way() -> None:
    """Returns when the other run has come as far."""
    if PIPES:
        own, other = PIPES.split(os.pathsep)
        Path(other).write_bytes(b"\0")
        wait(own)
