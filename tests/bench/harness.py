"""Timing and reporting, shared by the benchmarks."""

import json
import runpy
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

DOCS = Path(__file__).resolve().parents[2] / "docs"
# Contestants take turns, so that a slow spell of the machine falls on all of them.
ROUNDS = 5


@dataclass
class Trial:
    """One contestant's way through a workload. `run` returns with the device drained."""

    run: Callable[[], object]
    check: Callable[[object, int], None]  # given the last result and the number of runs so far
    operations: int = 1  # per run; times are reported per operation
    most_runs: int = 5000


class Report:
    """Collects rows for the JSON file, and failures for the exit status."""

    def __init__(self):
        self.devices = {}
        self.rows = []
        self.failures = []

    @contextmanager
    def attempt(self, what):
        """Lets the other contestants and rows go on after a failure."""
        try:
            yield
        except Exception:
            self.failures.append(what)
            print(f"FAILED: {what}\n{traceback.format_exc(limit=-3)}", flush=True)

    def enlist(self, *kinds):
        """The contestants that can run here, by name."""
        contestants = {}
        for kind in kinds:
            try:
                contestant = kind()
            except Exception as error:
                if not getattr(kind, "optional", True):
                    raise
                print(f"{kind.name}: left out ({type(error).__name__}: {error})")
                continue
            contestants[kind.name] = contestant
            self.devices[kind.name] = contestant.description
            print(f"{kind.name}: {contestant.description}", flush=True)
        return contestants

    def race(self, workload, makers, seconds):
        """Median seconds per operation of each contestant whose result was right."""
        trials, samples, medians = {}, {}, {}
        for name, make in makers.items():
            with self.attempt(f"{workload}, {name}"):
                trial = make()
                trial.run()
                trials[name], samples[name] = trial, []
        for _ in range(ROUNDS):
            for name, trial in list(trials.items()):
                with self.attempt(f"{workload}, {name}"):
                    del trials[name]
                    samples[name] += take_turn(trial, seconds / ROUNDS)
                    trials[name] = trial
        for name, trial in trials.items():
            with self.attempt(f"{workload}, {name}"):
                trial.check(trial.run(), len(samples[name]) + 2)
                medians[name] = statistics.median(samples[name]) / trial.operations
        return medians

    def add(self, workload, text, **figures):
        self.rows.append({"workload": workload, **figures})
        print(f"{workload:<44}{text}", flush=True)

    def finish(self, json_path):
        if json_path:
            json_path.write_text(json.dumps(vars(self), indent=1) + "\n")
        if self.failures:
            sys.exit("failed: " + "; ".join(self.failures))


def take_turn(trial, seconds):
    samples = []
    run, clock = trial.run, time.perf_counter
    deadline = clock() + seconds
    for _ in range(trial.most_runs // ROUNDS):
        start = clock()
        run()
        end = clock()
        samples.append(end - start)
        if end > deadline:
            break
    return samples


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us" if seconds < 999e-6 else "1 ms"


def listing(medians):
    return "  ".join(f"{name} {duration(seconds)}" for name, seconds in medians.items())


def verdict(value, *, at_most=None, at_least=None):
    if at_most is not None:
        return f"{value:.2f} (at most {at_most}: {'met' if value <= at_most else 'MISSED'})"
    return f"{value:.2f} (at least {at_least}: {'met' if value >= at_least else 'MISSED'})"


def example(name):
    """The globals of a script in docs/examples, so that what is timed is what is shown."""
    return SimpleNamespace(**runpy.run_path(str(DOCS / "examples" / f"{name}.py")))
