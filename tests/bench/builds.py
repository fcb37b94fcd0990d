"""Runs one benchmark on two builds of kompute_c in turns, to show what a change has cost."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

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


def run(build: Path, script: str, arguments: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "figures.json")
        done = subprocess.run(
            [sys.executable, HERE / script, *arguments, "--json", output],
            # A child that is started with -c looks in its working directory first.
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(build)},
            stdout=subprocess.PIPE,
            text=True,
        )
        if done.returncode:
            sys.exit(f"{done.stdout}{script} failed on {build}")
        return dict(times(json.loads(output.read_text())["rows"]))


def judge(old: list[float], new: list[float], at_most: float) -> str:
    if not old or not new:
        return f"only the {'new' if new else 'old'} build has it"
    sides = (
        f"{duration(statistics.median(side))} ({duration(min(side))} to {duration(max(side))})"
        for side in (old, new)
    )
    ratio = statistics.median(new) / statistics.median(old)
    mark = "" if ratio <= at_most else " SLOWER" if min(new) > max(old) else " UNCLEAR"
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
    turns = list(enumerate((options.old, options.new)))
    for _ in range(options.rounds):
        for side, build in turns:
            for title, seconds in run(build, options.script, options.arguments).items():
                samples[title][side].append(seconds)
        # Each goes first as often, so that a drift of the machine falls on both.
        turns.reverse()
    for title, (old, new) in samples.items():
        print(f"{title:<60}  {judge(old, new, options.at_most)}")


if __name__ == "__main__":
    main()
