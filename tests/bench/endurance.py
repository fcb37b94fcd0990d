"""Runtime benchmarks that show whether time and memory grow with the amount of work done."""

import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import saxpy
from harness import duration
from numpy.testing import assert_array_equal

import kompute_c as kc


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def record_and_run(count):
    library = saxpy.Tensors()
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
    return seconds / count, grown / count


def scaling(report, options):
    # A process each, so that the longer recording cannot reuse the shorter one's memory.
    context = multiprocessing.get_context("spawn")
    for count in (10_000, 100_000):
        with ProcessPoolExecutor(1, context) as process:
            seconds, size = process.submit(record_and_run, count).result()
        text = f"{duration(seconds)} and {size:.0f} bytes an op"
        report.add(f"Record and run {count:,} ops", text, seconds=seconds, bytes=size)


def leaks(report, options):
    # The disk cache is bounded by other means, and is no place for these shaders.
    os.environ["KOMPUTE_C_CACHE_DIR"] = ""
    library = saxpy.Tensors()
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
    done = {}
    for name, (count, body) in loops.items():
        fifth = max(1, round(count * options.leak_share / 5))
        seconds, sizes = [], []
        for first in range(0, 5 * fifth, fifth):
            start = time.perf_counter()
            for index in range(first, first + fifth):
                body(index)
            seconds.append((time.perf_counter() - start) / fifth)
            sizes.append(resident_bytes())
        done[name] = 5 * fifth
        text = ", ".join(map(duration, seconds)) + " each;  MiB resident "
        text += ", ".join(f"{size / 2**20:.1f}" for size in sizes)
        report.add(f"{done[name]:,} {name}, by fifths", text, seconds=seconds, bytes=sizes)
    assert_array_equal(library.download(y), host_y + done["evals"] * saxpy.A * host_x)
