"""Runtime benchmarks beyond saxpy: small library calls, capture, overlap and start-up."""

import os
import secrets
import statistics
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import saxpy
from harness import Trial, duration, example, listing, verdict
from numpy.testing import assert_allclose, assert_array_equal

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


def on_cpu(mgr):
    return mgr.get_device_properties()["device_type"] == "cpu"


def compare(report, workload, medians, ours, other, at_most):
    text = listing(medians)
    if ours in medians and other in medians:
        text += f"  ratio {verdict(medians[ours] / medians[other], at_most=at_most)}"
    report.add(workload, text, seconds=medians)


def small_add(report, options):
    host_a, host_b = saxpy.inputs(1024)

    def trial(library):
        a, b = library.upload(host_a), library.upload(host_b)

        def run():
            for _ in range(saxpy.CHAIN):
                c = a + b
            library.synchronize()
            return c

        def check(c, _):
            assert_array_equal(library.download(c), host_a + host_b)

        return Trial(run, check, saxpy.CHAIN)

    libraries = report.enlist(saxpy.Arrays, *[saxpy.CuPy] * ("cupy" in options.peers))
    workload = "a + b on 1,024 elements, each call"
    makers = {name: partial(trial, library) for name, library in libraries.items()}
    compare(report, workload, report.race(workload, makers, options.seconds), "Arrays", "CuPy", 1.0)


def heat(report, options):
    script = example("heat")
    with kc.Manager() as mgr:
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

        workload = "Heat equation, 256 x 256, each step"
        makers = {"captured": partial(trial, True), "eager": partial(trial, False)}
        medians = report.race(workload, makers, options.seconds)
    compare(report, workload, medians, "captured", "eager", 1.0)


def streaming(report, options):
    script = example("streaming")
    families = script.choose_families()
    with kc.Manager(family_queue_indices=families) as mgr:
        print(f"queue families for compute, upload and download: {families}")
        chunk_size, term_counts = (2**16, (8,)) if on_cpu(mgr) else (2**23, (8, 2048))
        chunks = np.random.default_rng(0).random((16, chunk_size), np.float32) * np.float32(0.9)

        def trial(terms, queues):
            stream = script.Stream(mgr, chunks, terms, queues)

            def check(results, _):
                # A prime stride samples every position within a group.
                for got, chunk in zip(results, chunks, strict=True):
                    assert_allclose(got[::101], script.reference(chunk[::101], terms), rtol=1e-5)

            return Trial(stream.run_serially if queues == (0, 0, 0) else stream.run, check)

        for terms in term_counts:
            workload = f"Stream 16 x {chunks[0].nbytes // 1024:,} KiB, {terms} terms"
            makers = {
                "overlapped": partial(trial, terms, (1, 0, 2)),
                "serial": partial(trial, terms, (0, 0, 0)),
            }
            medians = report.race(workload, makers, options.seconds)
            compare(report, workload, medians, "overlapped", "serial", 0.65)


def seconds_in_child(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    return float(subprocess.check_output(command, env=os.environ | environment))


def start(report, options):
    # Constants of this run's own keep the driver's private cache cold as well.
    first = str(secrets.randbelow(300_000))
    with tempfile.TemporaryDirectory() as cache:
        seconds = {
            state: seconds_in_child(START_SCRIPT, saxpy.GLSL, first, KOMPUTE_C_CACHE_DIR=cache)
            for state in ("cold", "warm")
        }
    report.add("Build and run 50 shaders in a new process", listing(seconds), seconds=seconds)


def import_time(report, options):
    # An installed package has bytecode, which the first of these runs writes.
    with tempfile.TemporaryDirectory() as cache:
        environment = {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        times = [seconds_in_child(IMPORT_SCRIPT, **environment) for _ in range(8)]
    seconds = statistics.median(times[1:])
    text = f"{duration(seconds)}  milliseconds {verdict(seconds * 1e3, at_most=20)}"
    report.add("import kompute_c, after numpy", text, seconds=seconds)
