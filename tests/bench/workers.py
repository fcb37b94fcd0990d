"""A library in a process of its own, where a crash or a hang costs only one figure."""

import multiprocessing
import traceback
from operator import attrgetter

EXIT_SECONDS = 5


class WorkerError(Exception):
    """The other process raised, died or ran out of time."""


def serve(kind, pipe):
    library = None
    while function := pipe.recv():
        try:
            library = library or kind()
            pipe.send((True, function(library)))
        except Exception:
            pipe.send((False, traceback.format_exc(limit=-3).strip()))


class Worker:
    """Holds an instance of `kind`. The process starts on the first call, and again if it died."""

    def __init__(self, kind, timeout):
        self.kind, self.timeout, self.process = kind, timeout, None

    def describe(self):
        return self.call(attrgetter("description"))

    def call(self, function):
        """The result of function(library). Both travel as pickles."""
        if not self.process:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=serve, args=(self.kind, theirs), daemon=True)
            self.process.start()
            theirs.close()
        try:
            self.pipe.send(function)
            if not self.pipe.poll(self.timeout):
                self.stop(0)
                raise WorkerError(f"no answer within {self.timeout} s")
            succeeded, answer = self.pipe.recv()
        except (EOFError, OSError):
            raise WorkerError(f"the process died with status {self.stop(EXIT_SECONDS)}") from None
        if not succeeded:
            raise WorkerError(answer)
        return answer

    def stop(self, seconds):
        process, self.process = self.process, None
        process.join(seconds)
        process.kill()
        process.join()
        return process.exitcode

    def close(self):
        if self.process:
            if self.process.is_alive():
                self.pipe.send(None)
            self.stop(EXIT_SECONDS)
