"""Runtime benchmarks that show whether time and memory grow with the amount of work done."""

import os
import resource
import time
from functools import partial
from pathlib import Path
from unittest import mock

import clock
import saxpy
from harness import at_clock, duration
from numpy.testing import assert_array_equal

import kompute_c as kc


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def record_and_run(count, library):
    host_x, host_y = saxpy.inputs(256)
    x, y = library.upload(host_x), library.upload(host_y)
    algorithm = library.bind(x, y)
    library.mgr.sequence().eval(kc.OpAlgoDispatch(algorithm))
    before, start = resident_bytes(), time.perf_counter()
    sequence = library.mgr.sequence()
    for _ in range(count):
        sequence.record(kc.OpAlgoDispatch(algorithm))
    sequence.eval()
    seconds, grown = time.perf_counter() - start, resident_bytes() - before
    assert_array_equal(library.download(y), host_y + (count + 1) * saxpy.A * host_x)
    return {"seconds": seconds / count, "bytes": grown / count, "megahertz": clock.megahertz()}


def scaling(report, options):
    # A process each, so that the longer recording cannot reuse the shorter one's memory.
    for count in (10_000, 100_000):
        with report.worker(saxpy.Tensors) as worker:
            figures = worker.call(partial(record_and_run, count))
        text = f"{duration(figures['seconds'])} and {figures['bytes']:.0f} bytes an op"
        report.add(
            f"Record and run {count:,} ops", text + at_clock(figures["megahertz"]), **figures
        )


def long_loops(share, library):
    mgr = library.mgr
    host_x, host_y = saxpy.inputs(saxpy.SMALL)
    x, y = library.upload(host_x), library.upload(host_y)
    replay = library.replayer(x, y, 1)
    source = mgr.array(host_x)

    def shader(index):
        target = mgr.array(host_y)
        kernel = mgr.kernel(saxpy.GLSL.replace("a * x[i]", f"a * x[i] + {index}.0"))
        kernel(source, target, a=1.0, over=target.size)
        assert_array_equal(target.numpy(), host_y + host_x + index)

    def manager(_):
        with kc.Manager() as another:
            assert_array_equal(another.array(host_y).numpy(), host_y)

    loops = {
        "evals": (100_000, lambda _: replay()),
        "tensors": (100_000, lambda _: mgr.tensor(host_x)),
        "distinct shaders": (5_000, shader),
        "Managers": (500, manager),
    }
    done, rows = {}, {}
    for name, (count, body) in loops.items():
        fifth = max(1, round(count * share / 5))
        seconds, sizes = [], []
        for first in range(0, 5 * fifth, fifth):
            start = time.perf_counter()
            for index in range(first, first + fifth):
                body(index)
            seconds.append((time.perf_counter() - start) / fifth)
            sizes.append(resident_bytes())
        done[name] = 5 * fifth
        figures = {"seconds": seconds, "bytes": sizes, "megahertz": clock.megahertz()}
        rows[f"{done[name]:,} {name}, by fifths"] = figures
    assert_array_equal(library.download(y), host_y + done["evals"] * saxpy.A * host_x)
    return rows


def leaks(report, options):
    # The disk cache is bounded by other means, and is no place for these shaders.
    with (
        mock.patch.dict(os.environ, KOMPUTE_C_CACHE_DIR=""),
        report.worker(saxpy.Tensors) as worker,
    ):
        rows = worker.call(partial(long_loops, options.leak_share))
    for workload, figures in rows.items():
        text = ", ".join(map(duration, figures["seconds"]))
        text += f" each{at_clock(figures['megahertz'])};  MiB resident "
        text += ", ".join(f"{size / 2**20:.1f}" for size in figures["bytes"])
        report.add(workload, text, **figures)
