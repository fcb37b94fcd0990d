"""Times calls that give a uniform block new values, beside calls with push constants."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from harness import Report, Trial, listing, verdict

import kompute_c as kc

CALLS = 1000
MOST_COST = 2  # as a multiple of a call with push constants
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="per contestant and workload")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options, report = parser.parse_args(), Report()
    with kc.Manager() as mgr:
        report.devices["kompute_c"] = mgr.get_device_properties()["device_name"]
        print(report.devices["kompute_c"])
        for workload, captured in (("Each of 1,000 calls", False), ("Captured and run", True)):
            makers = {n: partial(trial, mgr, calls, captured) for n, calls in CONTESTANTS.items()}
            medians = report.race(workload, makers, options.seconds)
            report.add(workload, listing(medians), seconds=medians)
            for name in medians if "push" in medians else ():
                if name != "push":
                    ratio = medians[name] / medians["push"]
                    print(f"    {name} / push {verdict(ratio, at_most=MOST_COST)}")
    report.finish(options.json)


if __name__ == "__main__":
    main()
