"""Times whole numpy programs beside PyTorch, CuPy and JAX, with no fusion or capture by hand."""

import os
import statistics
import tempfile
import time
from functools import partial

import numpy as np
from chart import draw
from harness import DOCS, duration, make_parser, reporting, share, verdict
from libraries import CuPy, Jax, JaxJit, Numpy, Ours, Torch
from program_cases import PROGRAMS, TUNED
from timing import Trial, race

# In the order in which they serve as the reference.
LIBRARIES = Numpy, Torch, CuPy, Jax, JaxJit, Ours
CACHE_VARIABLES = (
    "KOMPUTE_C_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "__GL_SHADER_DISK_CACHE_PATH",
    "MESA_SHADER_CACHE_DIR",
)
SAMPLES = 100_000

# The most of PyTorch's time. The two programs that are all host time have the tighter target.
TORCH_SHARES = dict.fromkeys(PROGRAMS, 1.18) | {"small_loop": 0.5, "gpt2_decode": 0.5}
# The least speed, in geometric mean.
MEAN_SPEEDS = {Torch.name: 2.5, JaxJit.name: 0.8}


def load(library, name, small):
    """The program as a function of no arguments, with its arrays on the device."""

    def upload(tree):
        return [upload(each) for each in tree] if isinstance(tree, list) else library.upload(tree)

    program = PROGRAMS[name]
    run, hosts = program.make(np.random.default_rng(0), *(program.small if small else program.full))
    arrays = upload(hosts)
    library.wait(arrays)
    return partial(library.wrap(lambda *arrays: run(library.xp, *arrays)), *arrays)


def sample(library, results):
    hosts = map(library.download, results)
    return [(a.shape, a.reshape(-1)[:: (a.size // SAMPLES) | 1].copy()) for a in hosts]


def measure(name, options, library):
    function, host_times = load(library, name, options.small), []

    def run():
        start = time.perf_counter()
        results = function()
        host_times.append(time.perf_counter() - start)
        library.wait(results)
        return results

    def counted_run():
        before, start = library.stats(), time.perf_counter()
        run()
        seconds = time.perf_counter() - start
        return seconds, {key: value - before[key] for key, value in library.stats().items()}

    def check(results, _):
        figures = {"first": first, "host": statistics.median(host_times[1:])}
        if built:
            figures |= {"pipelines": built["pipelines"], "commands": counted_run()[1]["commands"]}
        samples = sample(library, results)
        wide = any(values.dtype == np.float64 for _, values in samples)
        return figures | {"samples": samples, "float64": wide}

    first, built = counted_run()
    return race({library.name: Trial(run, check)}, options.seconds)


def numpy_samples(name, small):
    library = Numpy()
    # Down an outer axis numpy adds in order, and a float32 total of millions drifts by a percent.
    library.xp.mean = lambda a, **options: np.mean(a, dtype=np.float64, **options).astype(a.dtype)
    return sample(library, load(library, name, small)())


def distance(got, expected):
    """The largest relative L2 distance of any result, or NaN."""
    distances = []
    for (shape, a), (expected_shape, b) in zip(got, expected, strict=True):
        assert shape == expected_shape, f"expected the shape {expected_shape}, got {shape}"
        a, b = a.astype(np.float64), b.astype(np.float64)
        distances.append(np.linalg.norm(a - b) / max(np.linalg.norm(b), 1e-30))
    return float(np.max(distances))


def drop_wrong(report, name, results):
    """Compares the libraries with the first of them. One alone is compared with numpy."""
    samples = {
        kind.name: results[kind.name].pop("samples") for kind in LIBRARIES if kind.name in results
    }
    if len(samples) == 1:
        samples = {Numpy.name: numpy_samples(name, report.options.small)} | samples
    tolerance, reference = PROGRAMS[name].tolerance, next(iter(samples), None)
    for library in list(results):
        figures = results.pop(library)
        with report.attempt(f"{name}, {library}"):
            error = distance(samples[library], samples[reference])
            assert error <= tolerance, f"expected to be {tolerance} from {reference}, got {error}"
            results[library] = figures | {"error": error, "reference": reference}


def details(results):
    firsts = "  ".join(f"{name} {duration(each['first'])}" for name, each in results.items())
    yield f"first call: {firsts}"
    if wide := [name for name, each in results.items() if each["float64"]]:
        yield f"computed in float64, so not comparable: {', '.join(wide)}"
    if ours := results.get(Ours.name):
        counts = f"{ours['commands']} commands, {ours['pipelines']} new pipelines"
        yield f"{Ours.name}: {duration(ours['host'])} until the call returns, {counts}"


def summarize(report, table, has_targets):
    for peer in (kind.name for kind in LIBRARIES if kind is not Ours):
        pairs = [(row[Ours.name], row[peer]) for row in table if {Ours.name, peer} <= set(row)]
        if not pairs:
            continue
        speed = statistics.geometric_mean(
            theirs["seconds"] / ours["seconds"] for ours, theirs in pairs
        )
        firsts = [sum(each["first"] for each in side) for side in zip(*pairs, strict=True)]
        target = has_targets and MEAN_SPEEDS.get(peer)
        text = verdict(speed, at_least=target) if target else f"{speed:.2f}"
        text += f"; first calls {duration(firsts[0])} against {duration(firsts[1])}"
        if peer == CuPy.name and has_targets:
            text += f", {verdict(firsts[0] / firsts[1], at_most=1)}"
        title = f"Speed against {peer}, mean of {len(pairs)}{'' if has_targets else ' untuned'}"
        report.add(title, text, speed=speed, first_calls=firsts)


def draw_chart(table, device):
    """Only a whole run beside both peers replaces the manual's chart."""
    peers = Torch.name, JaxJit.name
    if not all({Ours.name, *peers} <= set(table.get(name, ())) for name in PROGRAMS):
        return
    rows = [
        {
            "kernel": name + "*" * (name not in TUNED),
            "awkward": peer == JaxJit.name,
            "speed": row[peer]["seconds"] / row[Ours.name]["seconds"],
            "target": 1 / TORCH_SHARES[name],
        }
        for name, row in table.items()
        for peer in peers
    ]
    chart = draw(rows, device, "Speed of plain numpy programs", ("to PyTorch", "to jax.jit"))
    (DOCS / "program-ratios.svg").write_text(chart)


def main():
    parser = make_parser(__doc__, PROGRAMS, LIBRARIES, 0.3, only_when_named=(Numpy.name, Jax.name))
    parser.add_argument("--small", action="store_true", help="sizes for a CPU device")
    parser.add_argument("--keep-caches", action="store_true", help="use the usual disk caches")
    options = parser.parse_args()
    workloads = {name: partial(measure, name, options) for name in options.only}
    with reporting(options) as report:
        table = {name: {} for name in workloads}
        for kind in options.libs:
            # Each library gets its own, since the CUDA driver's cache serves several of them.
            with tempfile.TemporaryDirectory() as caches:
                if not options.keep_caches:
                    os.environ.update({v: tempfile.mkdtemp(dir=caches) for v in CACHE_VARIABLES})
                for name, results in report.survey([kind], workloads).items():
                    table[name] |= results
        for name, results in table.items():
            drop_wrong(report, name, results)
            target = share(results, Ours.name, Torch.name, TORCH_SHARES[name])
            report.compare(name, results, *details(results), target)
        for is_tuned in (True, False):
            rows = [row for name, row in table.items() if (name in TUNED) == is_tuned]
            summarize(report, rows, is_tuned)
        if not options.small:
            draw_chart(table, report.devices.get(Ours.name))


if __name__ == "__main__":
    main()
