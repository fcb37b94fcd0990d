"""Times the kernel library beside PyTorch and CuPy, wherever those import, and checks results."""

import argparse
import json
import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import chart
import numpy as np
from harness import DOCS, Report, Trial, listing, verdict
from kernel_cases import CASES
from kernel_libraries import CuPy, Ours, Torch

PEERS = {"torch": Torch, "cupy": CuPy}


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


def run_case(report, libraries, case, size, options):
    *input_shapes, result_shape = case.shapes(*size)
    hosts = [
        noise(seed, 2**21 if options.small else 2**28)[: math.prod(shape)]
        .reshape(shape)
        .astype(case.dtype, copy=False)
        for seed, shape in enumerate(input_shapes)
    ]
    count = math.prod(result_shape)
    # The ends are where a wrong tail or offset shows.
    at = np.union1d(np.random.default_rng(0).integers(count, size=case.samples), [0, count - 1])
    judge = case.check(*hosts, at)

    def trial(library):
        function, synchronize = getattr(library, case.name), library.synchronize
        arguments = [library.upload(host) for host in hosts] or size

        def run():
            result = function(*arguments)
            synchronize()
            return result

        def check(result, _):
            assert tuple(result.shape) == result_shape, f"got the shape {result.shape}"
            values = library.sample(result, at)
            assert values.dtype == case.dtype, f"got the dtype {values.dtype}"
            judge(values.astype(np.float64))

        return Trial(run, check)

    workload = f"{case.title}, {' x '.join(map(str, size))}"
    makers = {
        name: partial(trial, library)
        for name, library in libraries.items()
        if hasattr(library, case.name)
    }
    medians = report.race(workload, makers, options.seconds)
    peers = [seconds for name, seconds in medians.items() if name != Ours.name]
    speed = min(peers) / medians[Ours.name] if peers and Ours.name in medians else None
    text = listing(medians) + (f"  speed {verdict(speed, at_least=case.target)}" if speed else "")
    awkward = size in case.sizes[1::2]
    figures = {"kernel": case.title, "awkward": awkward, "speed": speed, "target": case.target}
    report.add(workload, text, seconds=medians, **figures)


def parse_options():
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--peers-only", action="store_true", help="leave kompute_c out")
    parser.add_argument("--small", action="store_true", help="sizes for a CPU device")
    parser.add_argument("--round-only", action="store_true", help="leave the awkward sizes out")
    parser.add_argument("--seconds", type=float, default=0.1, help="per contestant and workload")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    parser.add_argument("--chart", type=Path, default=DOCS / "kernel-ratios.svg")
    parser.add_argument("--redraw", type=Path, metavar="JSON", help="only draw these figures")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(names):
        parser.error(f"expected cases among {', '.join(names)}, got {', '.join(unknown)}")
    return options


def main():
    options = parse_options()
    if options.redraw:
        figures = json.loads(options.redraw.read_text())
        options.chart.write_text(chart.draw(figures["rows"], figures["devices"][Ours.name]))
        return
    os.environ["CUPY_TF32"] = "0"
    report = Report()
    ours = [] if options.peers_only else [Ours]
    libraries = report.enlist(*ours, *(PEERS[name] for name in options.peers))
    for case in CASES:
        if case.name in options.cases or not options.cases:
            sizes = case.sizes[2:] if options.small else case.sizes[:2]
            for size in sizes[:1] if options.round_only else sizes:
                run_case(report, libraries, case, size, options)
    whole = len(report.rows) == 2 * len(CASES) and all(row["speed"] for row in report.rows)
    if whole and not options.small:
        options.chart.write_text(chart.draw(report.rows, report.devices[Ours.name]))
        print(f"drew {options.chart}")
    report.finish(options.json)


if __name__ == "__main__":
    main()
