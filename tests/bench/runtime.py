"""Times the runtime beside CuPy, wgpu and kp, wherever those import. Every result is checked."""

import argparse
from pathlib import Path

import endurance
import saxpy
import scenarios
from harness import Report, listing, verdict

# Each workload's method, and its targets as a share of CuPy's time.
ROWS = {
    "Replay one dispatch and wait": ("replay", {"Tensors": 1.3, "Arrays": 1.3}),
    "One fresh dispatch and wait": ("fresh", {"Tensors": 2.5, "Arrays": 2.5}),
    "Each of 1,000 dependent dispatches": ("chain", {"Tensors": 0.7, "Arrays": 0.5}),
    "Make and drop 4 KiB": ("create", {"Tensors": 0.1, "Arrays": 0.1}),
    "An Algorithm for a shader already seen": ("algorithm", {}),
    "Small job": ("small_job", {"Tensors": 1.0, "Arrays": 1.0}),
    "Large job": ("large_job", {"Tensors": 0.8, "Arrays": 0.5}),
}
ALGORITHM_MICROSECONDS = 5
PEERS = {"cupy": saxpy.CuPy, "wgpu": saxpy.Wgpu, "kp": saxpy.Kp}


def rows(report, options):
    peers = (PEERS[name] for name in options.peers)
    contestants = report.enlist(saxpy.Tensors, saxpy.Arrays, *peers)
    for workload, (method, targets) in ROWS.items():
        makers = {
            name: getattr(contestant, method)
            for name, contestant in contestants.items()
            if hasattr(contestant, method)
        }
        medians = report.race(workload, makers, options.seconds)
        report.add(workload, listing(medians), seconds=medians, targets=targets)
        for ours, target in targets.items():
            shares = [
                f"{ours} / {peer} {verdict(medians[ours] / medians[peer], at_most=bound)}"
                for peer, bound in (("CuPy", target), ("wgpu", 1.0))
                if ours in medians and peer in medians
            ]
            if shares:
                print("   ", "    ".join(shares))
        if method == "algorithm" and "Tensors" in medians:
            microseconds = medians["Tensors"] * 1e6
            print(f"    microseconds {verdict(microseconds, at_most=ALGORITHM_MICROSECONDS)}")


SECTIONS = {
    "rows": rows,
    "add": scenarios.small_add,
    "heat": scenarios.heat,
    "streaming": scenarios.streaming,
    "start": scenarios.start,
    "import": scenarios.import_time,
    "scaling": endurance.scaling,
    "leaks": endurance.leaks,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all but leaks)"
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seconds", type=float, default=0.25, help="per contestant and workload")
    parser.add_argument("--leak-share", type=float, default=1.0, help="shortens the leak loops")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"expected sections among {', '.join(SECTIONS)}, got {', '.join(unknown)}")
    report = Report()
    for section in options.sections or [name for name in SECTIONS if name != "leaks"]:
        with report.attempt(section):
            SECTIONS[section](report, options)
    report.finish(options.json)


if __name__ == "__main__":
    main()
