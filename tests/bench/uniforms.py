"""Times calls that give a uniform block new values, beside calls with push constants."""

from functools import partial

import numpy as np
from harness import make_parser, reporting, share
from libraries import Ours
from timing import Trial, race

CALLS = 1000
MOST_COST = 2  # as a multiple of a call with push constants
TITLES = {"eager": "Each of 1,000 calls", "captured": "Captured and run"}
SOURCE = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Results { float results[]; };
layout(WHERE) uniform Values { uint at; float scale; vec2 shift; } values;
void main() { results[values.at] = values.scale * values.shift.x + values.shift.y; }"""
RECORD = np.dtype([("at", "u4"), ("scale", "f4"), ("shift", "f4", 2)])


def with_push_constants(kernel, results, scale):
    for at in range(CALLS):
        kernel(results, at=at, scale=scale, shift=(at, 1.0), groups=1)


def with_tuples(kernel, results, scale):
    for at in range(CALLS):
        kernel(results, (at, scale, (at, 1.0)), groups=1)


def with_dicts(kernel, results, scale):
    for at in range(CALLS):
        kernel(results, {"at": at, "scale": scale, "shift": (at, 1.0)}, groups=1)


def with_records(kernel, results, scale):
    records = np.ones(CALLS, RECORD)
    records["at"] = records["shift"][:, 0] = np.arange(CALLS)
    records["scale"] = scale
    for record in records:
        kernel(results, record, groups=1)


CONTESTANTS = {
    "push": with_push_constants,
    "tuple": with_tuples,
    "dict": with_dicts,
    "record": with_records,
}


def trial(mgr, calls, captured):
    where = "push_constant" if calls is with_push_constants else "binding = 1"
    kernel, results = mgr.kernel(SOURCE, defines={"WHERE": where}), mgr.zeros(CALLS, np.float32)
    runs = 0

    def run():
        nonlocal runs
        runs += 1
        if captured:
            with mgr.capture() as sequence:
                calls(kernel, results, float(runs))
            sequence.eval()
        else:
            calls(kernel, results, float(runs))
            mgr.synchronize()

    def check(_, count):
        np.testing.assert_array_equal(results.numpy(), np.arange(CALLS) * count + 1)

    return Trial(run, check, operations=CALLS)


def calls_of_each_kind(captured, seconds, library):
    trials = {name: trial(library.mgr, calls, captured) for name, calls in CONTESTANTS.items()}
    return race(trials, seconds * len(trials))


def main():
    options = make_parser(__doc__, TITLES, (Ours,), seconds=0.5).parse_args()
    workloads = {
        TITLES[section]: partial(calls_of_each_kind, section == "captured", options.seconds)
        for section in options.only
    }
    with reporting(options) as report:
        for title, results in report.survey(options.libs, workloads).items():
            uniforms = [name for name in CONTESTANTS if name != "push"]
            verdicts = [share(results, name, "push", MOST_COST) for name in uniforms]
            report.compare(title, results, *verdicts)


if __name__ == "__main__":
    main()
