"""Times the kernel library beside PyTorch and CuPy, wherever those import, and checks results."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import chart
import decomposition_cases
import elimination_cases
import numpy as np
import transform_cases
from harness import DOCS, make_parser, reporting, verdict
from kernel_cases import CASES, COMPOSED, LAGGING
from kernel_libraries import CuPy, Ours, Torch
from timing import Trial, race

GROUPS = {
    "charted": CASES,
    "lagging": (*[case for case in CASES if case.name == "half"], *LAGGING),
    "composed": COMPOSED,
    "fourier": transform_cases.CASES,
    "linalg": elimination_cases.CASES + decomposition_cases.CASES,
}
BY_NAME = {case.name: case for group in GROUPS.values() for case in group}
SECTIONS = {name: [case] for name, case in BY_NAME.items()} | GROUPS


@cache
def noise(seed, size):
    """Uniform in [-1, 1), from which every case cuts its inputs."""
    values = np.empty(size, np.float32)

    def fill(index, part):
        np.random.default_rng([seed, index]).random(dtype=np.float32, out=part)
        part *= 2
        part -= 1

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(16), np.array_split(values, 16)))
    return values


def inputs(case, size, small):
    """The host arrays, the result's shape, and the flat positions in it that are checked."""
    *input_shapes, result_shape = case.shapes(*size)
    hosts = [
        case.convert(noise(seed, 2**21 if small else 2**28)[: math.prod(shape)], *size)
        .reshape(shape)
        .astype(case.dtype, copy=False)
        for seed, shape in enumerate(input_shapes)
    ]
    if case.prepare:
        hosts, result_shape = case.prepare(*hosts, *size)
    count = math.prod(result_shape)
    # The ends are where a wrong tail or offset shows.
    at = np.union1d(np.random.default_rng(0).integers(count, size=case.samples), [0, count - 1])
    return hosts, result_shape, at


def measure(name, size, options, library):
    case = BY_NAME[name]
    function = getattr(library, case.method or name, None)
    if not function:
        assert library.optional, f"expected {library.name} to have a function for {name}"
        return {}
    hosts, result_shape, at = inputs(case, size, options.small)
    arguments = [library.upload(host) for host in hosts] or size

    def run():
        result = function(*arguments)
        library.wait(result)
        return result

    def check(result, _):
        assert tuple(result.shape) == result_shape, f"got the shape {result.shape}"
        values = library.sample(result, at)
        assert values.dtype == (case.result or case.dtype), f"got the dtype {values.dtype}"
        return {"samples": values.astype(np.promote_types(values.dtype, np.float64))}

    return race({library.name: Trial(run, check)}, options.seconds)


def judge_and_report(report, workload, case, size, results):
    hosts, _, at = inputs(case, size, report.options.small)
    judge, right = case.check(*hosts, at), {}
    for name, figures in results.items():
        with report.attempt(f"{workload}, {name}"):
            judge(figures.pop("samples"))
            right[name] = figures
    peers = [figures["seconds"] for name, figures in right.items() if name != Ours.name]
    speed = min(peers) / right[Ours.name]["seconds"] if peers and Ours.name in right else None
    text = speed and f"speed {verdict(speed, at_least=case.target)}"
    figures = {"kernel": case.title, "target": case.target, "charted": case in CASES}
    figures["awkward"] = case in CASES and size in case.sizes[1::2]
    report.compare(workload, right, text, speed=speed, **figures)


def parse_options():
    parser = make_parser(__doc__, SECTIONS, (Ours, Torch, CuPy), 0.1, only_when_named=GROUPS)
    parser.add_argument("--small", action="store_true", help="sizes for a CPU device")
    parser.add_argument("--round-only", action="store_true", help="leave the awkward sizes out")
    parser.add_argument("--chart", type=Path, default=DOCS / "kernel-ratios.svg")
    parser.add_argument("--redraw", type=Path, metavar="JSON", help="only draw these figures")
    return parser.parse_args()


def charted(rows):
    return [row for row in rows if row["charted"]]


def main():
    options = parse_options()
    if options.redraw:
        figures = json.loads(options.redraw.read_text())
        options.chart.write_text(
            chart.draw(charted(figures["rows"]), figures["devices"][Ours.name])
        )
        return
    chosen = {}
    for case in (case for section in options.only for case in SECTIONS[section]):
        middle = len(case.sizes) // 2
        sizes = case.sizes[middle:] if options.small else case.sizes[:middle]
        for size in sizes[:1] if options.round_only else sizes:
            chosen[f"{case.title}, {' x '.join(map(str, size))}"] = case, size
    workloads = {
        title: partial(measure, case.name, size, options) for title, (case, size) in chosen.items()
    }
    with reporting(options) as report:
        for title, results in report.survey(options.libs, workloads).items():
            judge_and_report(report, title, *chosen[title], results)
        rows = charted(report.rows)
        whole = len(rows) == 2 * len(CASES) and all(row["speed"] for row in rows)
        if whole and not options.small:
            options.chart.write_text(chart.draw(rows, report.devices[Ours.name]))
            print(f"drew {options.chart}")


if __name__ == "__main__":
    main()
