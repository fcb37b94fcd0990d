"""Times the trials of one process."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import clock
import turns

# Trials take turns, so that a slow spell of the machine falls on all of them.
ROUNDS = 12 if turns.PIPES else 5
# After the GPU was idle, its clock comes up within about 0.3 s of heavy work, and later with less.
WARM_UP_SECONDS, CLOCK_SECONDS = 3, 0.1


@dataclass
class Trial:
    """One way through a workload.

    `run` holds every result until the device has drained, since one that is dropped unread need
    never be computed. `check` gets the last run's result and the number of runs. It raises if the
    result is wrong, and may return more figures.
    """

    run: Callable[[], object]
    check: Callable[[object, int], dict | None]
    operations: int = 1  # per run; times are reported per operation
    most_runs: int = 60_000
    prepare: Callable[[], object] = lambda: None  # before each run, and not timed
    runs: int = 0

    def once(self):
        self.prepare()
        self.runs += 1
        return self.run()

    @property
    def most_in_turn(self):
        # The first run, the warm-up and the checked run come out of `most_runs` too.
        return (self.most_runs - 2) // (ROUNDS + 1)

    def warm_up(self):
        start = asked = time.perf_counter()
        for _ in range(self.most_in_turn if clock.is_low() else 0):
            self.once()
            if (now := time.perf_counter()) > asked + CLOCK_SECONDS:
                if now > start + WARM_UP_SECONDS or not clock.is_low():
                    break
                asked = now

    def take_turn(self, seconds):
        samples = []
        prepare, run, now = self.prepare, self.run, time.perf_counter
        deadline = now() + seconds
        for _ in range(self.most_in_turn):
            prepare()
            start = now()
            run()
            end = now()
            samples.append(end - start)
            if end > deadline:
                break
        self.runs += len(samples)
        return samples


def race(trials, seconds):
    """For each trial, the median seconds per operation and the median clock in MHz."""
    samples, clocks = ({name: [] for name in trials} for _ in range(2))
    for trial in trials.values():
        trial.once()
    # The clock can fall while the other run makes its inputs.
    turns.give_way()
    for trial in trials.values():
        trial.warm_up()
    for _ in range(ROUNDS):
        turns.give_way()
        for name, trial in trials.items():
            samples[name] += trial.take_turn(seconds / ROUNDS)
            clocks[name].append(clock.megahertz())
    turns.give_way()
    return {
        name: {
            "seconds": statistics.median(samples[name]) / trial.operations,
            "megahertz": None if None in clocks[name] else statistics.median(clocks[name]),
            **(trial.check(trial.once(), trial.runs) or {}),
        }
        for name, trial in trials.items()
    }
