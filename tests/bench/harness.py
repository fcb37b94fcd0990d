"""Options, the order of running, and reporting, shared by the benchmarks."""

import argparse
import json
import runpy
import sys
import traceback
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

from libraries import CuPy
from workers import Worker, WorkerError

DOCS = Path(__file__).resolve().parents[2] / "docs"


def make_parser(description, sections, libraries, seconds, only_when_named=()):
    """The options of every benchmark. `only` becomes a list of names, and `libs` one of classes."""

    def add_choice(flag, choices):
        def parse(text):
            if unknown := [name for name in text.split(",") if name not in choices]:
                raise argparse.ArgumentTypeError(
                    f"expected names among {', '.join(choices)}, got {', '.join(unknown)}"
                )
            return [choices[name] for name in dict.fromkeys(text.split(","))]

        default = ",".join(name for name in choices if name not in only_when_named)
        others = "".join(f"; also {name}" for name in choices if name in only_when_named)
        text = f"with commas between (default: {default.replace(',', ', ')}{others})"
        parser.add_argument(flag, type=parse, default=default, metavar="NAMES", help=text)

    parser = argparse.ArgumentParser(description=description)
    add_choice("--only", {name: name for name in sections})
    add_choice("--libs", {kind.name: kind for kind in libraries})
    parser.add_argument("--seconds", type=float, default=seconds, help="per library and workload")
    parser.add_argument("--timeout", type=float, default=300, help="seconds until one is given up")
    parser.add_argument(
        "--hold-clock",
        action="store_true",
        help="keep the GPU's clock up with an idle CuPy in another process",
    )
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    return parser


class Report:
    """Collects rows for the JSON file, and failures for the exit status."""

    def __init__(self, options):
        self.options = options
        self.devices, self.rows, self.failures = {}, [], []

    @contextmanager
    def attempt(self, what):
        """Lets the other libraries and rows go on after a failure."""
        try:
            yield
        except Exception as error:
            self.failures.append(what)
            text = error if isinstance(error, WorkerError) else traceback.format_exc(limit=-3)
            print(f"FAILED: {what}\n{text}", flush=True)

    @contextmanager
    def worker(self, kind):
        with closing(Worker(kind, self.options.timeout)) as worker:
            yield worker

    def survey(self, kinds, workloads):
        """The figures by workload, and then by contestant.

        A workload is a function of a library that returns figures by contestant, as `race` does.
        One library's process ends before the next one starts, because even an idle CUDA context
        holds the clock up for the others.
        """
        results = {title: {} for title in workloads}
        for kind in kinds:
            with self.attempt(kind.name), self.worker(kind) as worker:
                if self.enlist(worker):
                    for title, workload in workloads.items():
                        with self.attempt(f"{title}, {kind.name}"):
                            results[title] |= worker.call(workload)
        return results

    def enlist(self, worker):
        name = worker.kind.name
        try:
            self.devices[name] = worker.describe()
        except WorkerError as error:
            if not worker.kind.optional:
                raise
            print(f"{name}: left out ({str(error).splitlines()[-1]})", flush=True)
            return False
        print(f"{name}: {self.devices[name]}", flush=True)
        return True

    def add(self, workload, text, **figures):
        self.rows.append({"workload": workload, "text": text, **figures})
        print(f"{workload:<42}  {text}", flush=True)

    def compare(self, workload, results, *verdicts, **figures):
        """A row of each contestant's time and clock, with a line for each verdict."""
        if results:
            text = "\n    ".join([listing(results), *filter(None, verdicts)])
            self.add(workload, text, results=results, **figures)


@contextmanager
def reporting(options):
    """A Report, which is written and sets the exit status when the block ends."""
    report = Report(options)
    with ExitStack() as stack:
        if options.hold_clock:
            stack.enter_context(report.worker(CuPy)).describe()
        yield report
    if options.json:
        figures = {name: getattr(report, name) for name in ("devices", "rows", "failures")}
        figures["clock_held"] = options.hold_clock
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    if report.failures:
        sys.exit("failed: " + "; ".join(report.failures))


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def at_clock(megahertz):
    return f" at {megahertz} MHz" if megahertz else ""


def listing(results):
    return "  ".join(
        f"{name} {duration(figures['seconds'])}{at_clock(figures['megahertz'])}"
        for name, figures in results.items()
    )


def verdict(value, *, at_most=None, at_least=None):
    if at_most is not None:
        return f"{value:.2f} (at most {at_most}: {'met' if value <= at_most else 'MISSED'})"
    return f"{value:.2f} (at least {at_least}: {'met' if value >= at_least else 'MISSED'})"


def share(results, ours, other, at_most):
    """The verdict on one contestant's time as a share of another's."""
    if ours not in results:
        return None
    if other not in results:
        return f"{ours} / {other} not measured (at most {at_most})"
    ratio = results[ours]["seconds"] / results[other]["seconds"]
    return f"{ours} / {other} {verdict(ratio, at_most=at_most)}"


def example(name):
    """The globals of a script in docs/examples, so that what is timed is what is shown."""
    return SimpleNamespace(**runpy.run_path(str(DOCS / "examples" / f"{name}.py")))
