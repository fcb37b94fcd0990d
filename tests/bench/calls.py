"""Times one small call beside numpy and CuPy, and on new shapes beside a repeated one."""

import itertools
import math
import os
from functools import partial

import numpy as np
from harness import make_parser, reporting, share
from libraries import CuPy, Numpy, Ours
from numpy.testing import assert_array_equal
from timing import Trial, race

SIDE = 32
# Calls in a run: enough to spread the cost of one wait for the device.
BATCH = 1000
# For host time alone: few enough that no call has to wait for the device to catch up.
HOST_BATCH = 20
NEW_SIDES = range(SIDE // 2 + 1, SIDE * 3 // 2 + 1)


def assign(arrays):
    for a in arrays:
        a[1:-1] = 0.5
    return arrays


# Each makes its call once for every operand. The loop is inside, since a call of a Python function
# would take as long as numpy's view.
VIEWS = {
    "a[1:]": lambda arrays: [a[1:] for a in arrays],
    "a[3, 2:9]": lambda arrays: [a[3, 2:9] for a in arrays],
    "a.T": lambda arrays: [a.T for a in arrays],
    "a.reshape(16, 64)": lambda arrays: [a.reshape(16, 64) for a in arrays],
}
OPERATIONS = {
    "a * 2.0": lambda arrays: [a * 2.0 for a in arrays],
    "a[1:] - a[:-1]": lambda arrays: [a[1:] - a[:-1] for a in arrays],
    "a[1:-1] = 0.5": assign,
    "a.sum(0)": lambda arrays: [a.sum(0) for a in arrays],
    "a @ a": lambda arrays: [a @ a for a in arrays],
}
# With the most that a new shape may cost, in repeated calls. b has the shape of a.T.
SHAPES = {
    "a * 2.0": (lambda pairs: [a * 2.0 for a, _ in pairs], 2),
    "a.sum(0)": (lambda pairs: [a.sum(0) for a, _ in pairs], 4),
    "a @ b": (lambda pairs: [a @ b for a, b in pairs], 4),
}


def whole_numbers(size):
    """Sums and products of these are exact in any order."""
    return np.random.default_rng(0).integers(-9, 10, size).astype(np.float32)


def check_all(library, results, expected):
    for result, values in zip(results, expected, strict=True):
        assert_array_equal(library.download(result), values, strict=True)


def repeated_call(title, seconds, library):
    calls, host = (VIEWS | OPERATIONS)[title], whole_numbers((SIDE, SIDE))
    operands = [library.upload(host)] * BATCH

    def run():
        results = calls(operands)
        library.wait(results)
        return results

    trial = Trial(run, lambda results, _: check_all(library, results, calls([host]) * BATCH), BATCH)
    return race({library.name: trial}, seconds)


def host_time(library, calls, shapes):
    """A Trial that takes each of `shapes` once, and ends a run without waiting for the device."""
    host = whole_numbers(max(NEW_SIDES) ** 2)
    flat, unused = library.upload(host), iter(shapes)
    batch, operands, results = [], [], []

    def cut(values):
        return [(values[: m * n].reshape(m, n), values[: m * n].reshape(n, m)) for m, n in batch]

    def prepare():
        library.wait(results)
        results.clear()
        batch[:] = itertools.islice(unused, HOST_BATCH)
        operands[:] = cut(flat)

    def check(*_):
        check_all(library, results, calls(cut(host)))

    runs = len(shapes) // HOST_BATCH
    return Trial(lambda: results.extend(calls(operands)), check, HOST_BATCH, runs, prepare)


def new_shapes(title, library):
    calls = SHAPES[title][0]
    shapes = [shape for shape in itertools.product(NEW_SIDES, repeat=2) if shape != (SIDE, SIDE)]
    np.random.default_rng(0).shuffle(shapes)
    trials = {
        f"{library.name} new": host_time(library, calls, shapes),
        f"{library.name} repeated": host_time(library, calls, [(SIDE, SIDE)] * len(shapes)),
    }
    # Every shape is used, so that the few that build a pipeline do not decide the median.
    return race(trials, math.inf)


def rows(section, seconds):
    """By title, a workload and what `share` needs to judge it."""
    if section == "shapes":
        names = f"{Ours.name} new", f"{Ours.name} repeated"
        return {
            f"{title}, host time": (partial(new_shapes, title), (*names, at_most))
            for title, (_, at_most) in SHAPES.items()
        }
    calls, peer, at_most = (VIEWS, Numpy, 3) if section == "views" else (OPERATIONS, CuPy, 0.25)
    return {
        title: (partial(repeated_call, title, seconds), (Ours.name, peer.name, at_most))
        for title in calls
    }


def main():
    sections = "views", "operations", "shapes"
    options = make_parser(__doc__, sections, (Ours, Numpy, CuPy), seconds=0.1).parse_args()
    # These are the costs of a call that runs at once.
    os.environ["KOMPUTE_C_DISABLE"] = os.environ.get("KOMPUTE_C_DISABLE", "") + ",fusion"
    chosen = {k: v for section in options.only for k, v in rows(section, options.seconds).items()}
    with reporting(options) as report:
        results = report.survey(options.libs, {title: row[0] for title, row in chosen.items()})
        for title, (_, target) in chosen.items():
            report.compare(title, results[title], share(results[title], *target))


if __name__ == "__main__":
    main()
