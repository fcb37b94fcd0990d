"""Runs one benchmark on two builds of kompute_c in turns, to show what a change has cost."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import turns
from harness import duration

HERE = Path(__file__).resolve().parent


def build_folder(text: str) -> Path:
    # Python would quietly go on to an installed kompute_c, and compare it with itself.
    if not Path(text, "kompute_c", "__init__.py").is_file():
        raise argparse.ArgumentTypeError(f"expected a folder that holds kompute_c, got {text}")
    return Path(text).resolve()


def times(rows: list[dict]) -> Iterator[tuple[str, float]]:
    for row in rows:
        if isinstance(row.get("seconds"), float):
            yield row["workload"], row["seconds"]
        for contestant, figures in row.get("results", {}).items():
            yield f"{row['workload']}, {contestant}", figures["seconds"]
            if "first" in figures:
                yield f"{row['workload']}, {contestant}, first call", figures["first"]


def run(builds: list[Path], command: list[str | Path]) -> list[dict[str, float]]:
    """The times of each build. Both runs are alive throughout, but only one works at a time."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        pipes = [Path(folder, name) for name in ("first", "second")]
        for pipe in pipes:
            os.mkfifo(pipe)
            # A pipe that nobody holds open forgets what was written to it.
            stack.callback(os.close, os.open(pipe, os.O_RDWR))

        def run_one(side: int) -> subprocess.CompletedProcess[str]:
            own, other = pipes[side], pipes[1 - side]
            variables = {
                "PYTHONPATH": str(builds[side]),
                turns.VARIABLE: f"{own}{os.pathsep}{other}",
            }
            if side:
                turns.wait(own)
            try:
                return subprocess.run(
                    [sys.executable, *command, "--json", own.with_suffix(".json")],
                    # A child that is started with -c looks in its working directory first.
                    cwd=folder,
                    env=os.environ | variables,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            finally:
                turns.leave(other)

        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(run_one, (0, 1)))
        # One that hangs makes the other time out too.
        if failures := [
            f"{done.stdout}{command[0]} failed on {build}"
            for build, done in zip(builds, runs, strict=True)
            if done.returncode
        ]:
            sys.exit("\n".join(failures))
        reports = [json.loads(pipe.with_suffix(".json").read_text()) for pipe in pipes]
        return [dict(times(report["rows"])) for report in reports]


def judge(old: list[float], new: list[float], at_most: float) -> str:
    if not old or not new:
        return f"only the {'new' if new else 'old'} build has it"
    sides = (
        f"{duration(statistics.median(side))} ({duration(min(side))} to {duration(max(side))})"
        for side in (old, new)
    )
    ratios = [after / before for before, after in zip(old, new, strict=True)]
    # In logarithms, what going first is worth cancels between two rounds.
    ratio = math.exp(statistics.median(map(math.log, ratios)))
    mark = "" if ratio <= at_most else " SLOWER" if min(ratios) > at_most else " UNCLEAR"
    return f"{ratio:.3f}{mark}: {', then '.join(sides)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4, help="runs of each build")
    parser.add_argument("--at-most", type=float, default=1.03, help="new time over old")
    parser.add_argument("old", type=build_folder)
    parser.add_argument("new", type=build_folder)
    parser.add_argument("script", help="a benchmark of this folder, such as calls.py")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="go to the benchmark")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error(f"expected at least 2 rounds, to tell a change from noise: {options.rounds}")
    samples: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    builds, sides = (options.old, options.new), [0, 1]
    command = [HERE / options.script, *options.arguments]
    for _ in range(options.rounds):
        for side, figures in zip(sides, run([builds[at] for at in sides], command), strict=True):
            for title, seconds in figures.items():
                samples[title][side].append(seconds)
        # Each goes first as often, so that a drift of the machine falls on both.
        sides.reverse()
    for title, (old, new) in samples.items():
        print(f"{title:<60}  {judge(old, new, options.at_most)}")


if __name__ == "__main__":
    main()
