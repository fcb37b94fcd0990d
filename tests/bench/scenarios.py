"""Runtime benchmarks beyond saxpy: capture, overlap, start-up and pauses."""

import os
import secrets
import statistics
import subprocess
import sys
import tempfile
from functools import partial

import clock
import numpy as np
import saxpy
from harness import duration, example, share, verdict
from numpy.testing import assert_allclose
from timing import Trial, race

import kompute_c as kc

START_SCRIPT = """
import sys, time
import numpy as np
import kompute_c as kc
source, first = sys.argv[1], int(sys.argv[2])
mgr = kc.Manager()
host = np.arange(256, dtype=np.float32)
x, y = mgr.array(host), mgr.zeros(256, np.float32)
start = time.perf_counter()
for constant in range(first, first + 50):
    mgr.kernel(source.replace("a * x[i]", f"a * x[i] + {constant}.0"))(x, y, a=1.0, over=256)
result = y.numpy()
print(time.perf_counter() - start)
np.testing.assert_array_equal(result, 50 * host + sum(range(first, first + 50)))
"""
IMPORT_SCRIPT = """
import time, numpy
start = time.perf_counter()
import kompute_c
print(time.perf_counter() - start)
"""
PAUSE_SCRIPT = """
import sys, time
import numpy as np
import kompute_c as kc
mgr = kc.Manager()
side = 256 if mgr.get_device_properties()["device_type"] == "cpu" else 4096
a = mgr.array(np.ones((side, side), np.float32))
for pause in (0, float(sys.argv[1])):
    time.sleep(pause)
    start = time.perf_counter()
    product = a @ a
    mgr.synchronize()
print(time.perf_counter() - start)
assert (product.numpy() == side).all()
"""
# Long enough for an idle GPU's clock to fall.
PAUSE_SECONDS = 5


def on_cpu(mgr):
    return mgr.get_device_properties()["device_type"] == "cpu"


def measure_heat(seconds, library):
    script, mgr = example("heat"), library.mgr
    plate, steps = script.hot_plate(256, 256), 100 if on_cpu(mgr) else 1000
    step = mgr.kernel(script.STEP)

    def trial(captured):
        u, v = mgr.array(plate), mgr.array(plate)

        def eager():
            script.advance(step, u, v, steps)
            mgr.synchronize()

        run = eager
        if captured:
            with mgr.capture() as sequence:
                script.advance(step, u, v, steps)
            run = sequence.eval

        def check(*_):
            u[...] = plate
            run()
            assert_allclose(u.numpy(), script.reference(plate, steps), atol=1e-3)

        return Trial(run, check, steps)

    return race({"captured": trial(True), "eager": trial(False)}, seconds)


def heat(report, options):
    with report.worker(saxpy.Arrays) as worker:
        results = worker.call(partial(measure_heat, options.seconds))
    workload = "Heat equation, 256 x 256, each step"
    report.compare(workload, results, share(results, "captured", "eager", 1.0))


class Streams:
    def __init__(self):
        self.script = example("streaming")
        families = self.script.choose_families()
        self.mgr = kc.Manager(family_queue_indices=families)
        self.description = f"queue families for compute, upload and download: {families}"

    def measure(self, seconds):
        script, mgr = self.script, self.mgr
        chunk_size, term_counts = (2**16, (8,)) if on_cpu(mgr) else (2**23, (8, 2048))
        chunks = np.random.default_rng(0).random((16, chunk_size), np.float32) * np.float32(0.9)

        def trial(terms, queues):
            stream = script.Stream(mgr, chunks, terms, queues)

            def check(results, _):
                # A prime stride samples every position within a group.
                for got, chunk in zip(results, chunks, strict=True):
                    assert_allclose(got[::101], script.reference(chunk[::101], terms), rtol=1e-5)

            return Trial(stream.run_serially if queues == (0, 0, 0) else stream.run, check)

        return {
            f"Stream 16 x {chunks[0].nbytes // 1024:,} KiB, {terms} terms": race(
                {"overlapped": trial(terms, (1, 0, 2)), "serial": trial(terms, (0, 0, 0))}, seconds
            )
            for terms in term_counts
        }


def streaming(report, options):
    with report.worker(Streams) as worker:
        print(worker.describe())
        rows = worker.call(partial(Streams.measure, seconds=options.seconds))
    for workload, results in rows.items():
        report.compare(workload, results, share(results, "overlapped", "serial", 0.65))


def seconds_in_child(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    return float(subprocess.check_output(command, env=os.environ | environment))


def start(report, options):
    # Constants of this run's own keep the driver's private cache cold as well.
    first = str(secrets.randbelow(300_000))
    with tempfile.TemporaryDirectory() as cache:
        results = {
            state: {
                "seconds": seconds_in_child(
                    START_SCRIPT, saxpy.GLSL, first, KOMPUTE_C_CACHE_DIR=cache
                ),
                "megahertz": clock.megahertz(),
            }
            for state in ("cold", "warm")
        }
    report.compare("Build and run 50 shaders in a new process", results)


def boost(report, options):
    results = {
        name: {
            "seconds": seconds_in_child(PAUSE_SCRIPT, str(PAUSE_SECONDS), KOMPUTE_C_BOOST=setting),
            "megahertz": None,
        }
        for name, setting in (("plain", "0"), ("boosted", "1"))
    }
    report.compare(f"A matrix product after {PAUSE_SECONDS} s idle", results)


def import_time(report, options):
    # An installed package has bytecode, which the first of these runs writes.
    with tempfile.TemporaryDirectory() as cache:
        environment = {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        times = [seconds_in_child(IMPORT_SCRIPT, **environment) for _ in range(8)]
    seconds = statistics.median(times[1:])
    text = f"{duration(seconds)}  milliseconds {verdict(seconds * 1e3, at_most=20)}"
    report.add("import kompute_c, after numpy", text, seconds=seconds)
