"""Times the runtime beside CuPy, wgpu and kp, wherever those import. Every result is checked."""

from functools import partial

import endurance
import saxpy
import scenarios
from harness import make_parser, reporting, share, verdict
from timing import race

# Each workload's method, and its targets as a share of CuPy's time.
ROWS = {
    "Replay one dispatch and wait": ("replay", {"tensors": 1.3, "arrays": 1.3}),
    "One fresh dispatch and wait": ("fresh", {"tensors": 2.5, "arrays": 2.5}),
    "Each of 1,000 dependent dispatches": ("chain", {"tensors": 0.7, "arrays": 0.5}),
    "Make and drop 4 KiB": ("create", {"tensors": 0.1, "arrays": 0.1}),
    "An Algorithm for a shader already seen": ("algorithm", {}),
    "Small job": ("small_job", {"tensors": 1.0, "arrays": 1.0}),
    "Large job": ("large_job", {"tensors": 0.8, "arrays": 0.5}),
    "a + b on 1,024 elements, each call": ("add", {"arrays": 1.0}),
}
ALGORITHM_MICROSECONDS = 5
LIBRARIES = saxpy.Tensors, saxpy.Arrays, saxpy.CuPy, saxpy.Wgpu, saxpy.Kp


def measure(method, seconds, library):
    if not hasattr(library, method):
        return {}
    return race({library.name: getattr(library, method)()}, seconds)


def rows(report, options):
    workloads = {title: partial(measure, row[0], options.seconds) for title, row in ROWS.items()}
    for title, results in report.survey(options.libs, workloads).items():
        method, targets = ROWS[title]
        verdicts = [
            share(results, ours, peer, bound)
            for ours, target in targets.items()
            for peer, bound in (("cupy", target), ("wgpu", 1.0))
            if peer in results
        ]
        if method == "algorithm" and "tensors" in results:
            microseconds = results["tensors"]["seconds"] * 1e6
            verdicts.append(f"microseconds {verdict(microseconds, at_most=ALGORITHM_MICROSECONDS)}")
        report.compare(title, results, *verdicts, targets=targets)


SECTIONS = {
    "rows": rows,
    "heat": scenarios.heat,
    "streaming": scenarios.streaming,
    "start": scenarios.start,
    "boost": scenarios.boost,
    "import": scenarios.import_time,
    "scaling": endurance.scaling,
    "leaks": endurance.leaks,
}


def main():
    parser = make_parser(__doc__, SECTIONS, LIBRARIES, seconds=0.25, only_when_named=["leaks"])
    parser.add_argument("--leak-share", type=float, default=1.0, help="shortens the leak loops")
    options = parser.parse_args()
    with reporting(options) as report:
        for section in options.only:
            with report.attempt(section):
                SECTIONS[section](report, options)


if __name__ == "__main__":
    main()
