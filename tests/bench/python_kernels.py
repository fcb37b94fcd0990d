"""Times kernels in Python beside the same ones written by hand in GLSL."""

import math
from functools import partial

import numpy as np
from harness import duration, make_parser, reporting, share, verdict
from libraries import Ours
from timing import Trial, race

import kompute_c as kc
from kompute_c import lang as kl

LEAST_SPEED, MOST_CALL_COST, MOST_TRANSLATION_SECONDS = 0.9, 1.3, 0.02
CALLS, TILE, BODIES_PER_TILE = 1000, 16, 256

STENCIL = """#version 450
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer U { float u[]; };
layout(binding = 1) writeonly buffer V { float v[]; };
layout(push_constant) uniform P { int height, width; float rate; };
void main() {
    int i = int(gl_GlobalInvocationID.y), j = int(gl_GlobalInvocationID.x), at = i * width + j;
    if (i > 0 && i < height - 1 && j > 0 && j < width - 1)
        v[at] = u[at] + rate * (u[at - width] + u[at + width] + u[at - 1] + u[at + 1] - 4 * u[at]);
}"""


def stencil(u, v, rate):
    i, j = kl.index()
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        v[i, j] = u[i, j] + rate * (
            u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]
        )


NBODY = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer B { vec4 bodies[]; };
layout(binding = 1) writeonly buffer A { vec4 pulls[]; };
layout(push_constant) uniform P { int count; float softening; };
shared vec4 tile[256];
void main() {
    int i = int(gl_GlobalInvocationID.x), own = int(gl_LocalInvocationID.x);
    vec3 position = bodies[min(i, count - 1)].xyz, pull = vec3(0);
    for (int first = 0; first < count; first += 256) {
        tile[own] = first + own < count ? bodies[first + own] : vec4(0);
        barrier();
        for (int k = 0; k < 256; k++) {
            vec3 offset = tile[k].xyz - position;
            float nearness = inversesqrt(dot(offset, offset) + softening);
            pull += offset * (tile[k].w * nearness * nearness * nearness);
        }
        barrier();
    }
    if (i < count) pulls[i] = vec4(pull, 0);
}"""


def nbody(bodies, pulls, softening):
    i, own = kl.index(), kl.local_index()
    tile = kl.shared((BODIES_PER_TILE, 4), bodies.dtype)
    x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
    ax = ay = az = 0.0
    for first in range(0, len(bodies), BODIES_PER_TILE):
        for part in range(4):
            tile[own, part] = bodies[first + own, part]
        kl.barrier()
        for k in range(BODIES_PER_TILE):
            dx, dy, dz = tile[k, 0] - x, tile[k, 1] - y, tile[k, 2] - z
            nearness = 1 / math.sqrt(dx * dx + dy * dy + dz * dz + softening)
            strength = tile[k, 3] * nearness * nearness * nearness
            ax, ay, az = ax + dx * strength, ay + dy * strength, az + dz * strength
        kl.barrier()
    pulls[i, 0], pulls[i, 1], pulls[i, 2] = ax, ay, az


MATMUL = """#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer C { float c[]; };
layout(binding = 1) readonly buffer A { float a[]; };
layout(binding = 2) readonly buffer B { float b[]; };
layout(push_constant) uniform P { int n; };
shared float left[16][16], right[16][16];
void main() {
    int i = int(gl_GlobalInvocationID.y), j = int(gl_GlobalInvocationID.x);
    int y = int(gl_LocalInvocationID.y), x = int(gl_LocalInvocationID.x);
    float total = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = i < n && start + x < n ? a[i * n + start + x] : 0;
        right[y][x] = start + y < n && j < n ? b[(start + y) * n + j] : 0;
        barrier();
        for (int k = 0; k < 16; k++) total += left[y][k] * right[k][x];
        barrier();
    }
    if (i < n && j < n) c[i * n + j] = total;
}"""


def matmul(c, a, b):
    (i, j), (y, x) = kl.index(), kl.local_index()
    left, right = kl.shared((TILE, TILE), a.dtype), kl.shared((TILE, TILE), b.dtype)
    total = 0.0
    for start in range(0, a.shape[1], TILE):
        left[y, x], right[y, x] = a[i, start + x], b[start + y, j]
        kl.barrier()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        kl.barrier()
    c[i, j] = total


def collide(position, velocity, counts, cells, radius, dt):
    """Thirty lines of the usual kinds, to be translated."""
    i = kl.index()
    x, y = position[i, 0], position[i, 1]
    vx, vy = velocity[i, 0], velocity[i, 1]
    side = counts.shape[0]
    row, column = int(y * side), int(x * side)
    fx = fy = 0.0
    touching = 0
    for r in range(max(row - 1, 0), min(row + 2, side)):
        for c in range(max(column - 1, 0), min(column + 2, side)):
            for slot in range(min(counts[r, c], cells.shape[2])):
                j = cells[r, c, slot]
                if j == i:
                    continue
                dx, dy = x - position[j, 0], y - position[j, 1]
                distance = math.sqrt(dx * dx + dy * dy)
                if 0 < distance < 2 * radius:
                    push = (2 * radius - distance) / distance
                    fx += push * dx
                    fy += push * dy
                    touching += 1
    damping = 0.99 if touching else 1.0
    vx = damping * vx + dt * fx
    vy = damping * vy + dt * (fy - 9.8)
    if x < radius or x > 1 - radius:
        vx = math.copysign(vx, 0.5 - x)
    if y < radius:
        vy = abs(vy)
    velocity[i, 0], velocity[i, 1] = vx, vy
    kl.atomic_max(counts, (0, 0), touching)


def contest(mgr, shape, by_hand, function, group, call, check, repeats=1):
    """`by_hand` and `call` each run once into an Array of `shape`, which `check` then gets."""

    def trial(once):
        out = mgr.zeros(shape, np.float32)

        def run():
            for _ in range(repeats):
                once(out)
            mgr.synchronize()

        return Trial(run, lambda _, __: check(out.numpy()), operations=repeats)

    exact, fast = (kc.jit(function, group=group, fastmath=flag) for flag in (False, True))
    return {
        "glsl": trial(by_hand),
        "python": trial(partial(call, exact)),
        "fastmath": trial(partial(call, fast)),
    }


def stencil_trials(mgr, side, repeats=1):
    host = np.random.default_rng(0).random((side, side), np.float32)
    u, kernel = mgr.array(host), mgr.kernel(STENCIL)
    around = host[:-2, 1:-1] + host[2:, 1:-1] + host[1:-1, :-2] + host[1:-1, 2:]
    expected = host[1:-1, 1:-1] + 0.1 * (around - 4 * host[1:-1, 1:-1])
    return contest(
        mgr,
        u.shape,
        lambda v: kernel(u, v, height=side, width=side, rate=0.1, over=(side, side)),
        stencil,
        None,
        lambda jitted, v: jitted(u, v, 0.1),
        lambda v: np.testing.assert_allclose(v[1:-1, 1:-1], expected, atol=1e-6),
        repeats,
    )


def nbody_trials(mgr, count):
    host = np.random.default_rng(0).random((count, 4), np.float32)
    bodies, kernel, some = mgr.array(host), mgr.kernel(NBODY), slice(None, None, count // 50)
    offsets = host[None, :, :3].astype(np.float64) - host[some, None, :3]
    expected = np.einsum("ij,ijk->ik", host[:, 3] * ((offsets**2).sum(2) + 0.01) ** -1.5, offsets)
    return contest(
        mgr,
        host.shape,
        lambda pulls: kernel(bodies, pulls, count=count, softening=0.01, over=count),
        nbody,
        BODIES_PER_TILE,
        lambda jitted, pulls: jitted(bodies, pulls, 0.01, over=count),
        lambda pulls: np.testing.assert_allclose(pulls[some, :3], expected, atol=1e-4 * count),
    )


def matmul_trials(mgr, n):
    first, second = np.random.default_rng(0).standard_normal((2, n, n), np.float32)
    a, b, kernel, expected = mgr.array(first), mgr.array(second), mgr.kernel(MATMUL), first @ second
    return contest(
        mgr,
        a.shape,
        lambda c: kernel(c, a, b, n=n, over=(n, n)),
        matmul,
        (TILE, TILE),
        lambda jitted, c: jitted(c, a, b),
        lambda c: np.testing.assert_allclose(c, expected, atol=1e-6 * n + 1e-4),
    )


def recording_trials(mgr, side):
    """The host's part alone, which a slow device would hide."""
    u, v = mgr.zeros((side, side), np.float32), mgr.zeros((side, side), np.float32)
    kernel, jitted = mgr.kernel(STENCIL), kc.jit(stencil)

    def by_hand():
        with mgr.capture() as sequence:
            for _ in range(CALLS):
                kernel(u, v, height=side, width=side, rate=0.1, over=(side, side))
        return sequence

    def in_python():
        with mgr.capture() as sequence:
            for _ in range(CALLS):
                jitted(u, v, 0.1)
        return sequence

    def check(sequence, _):
        before = mgr.stats()["dispatches"]
        sequence.eval()
        assert mgr.stats()["dispatches"] - before == CALLS

    return {"glsl": Trial(by_hand, check, CALLS), "python": Trial(in_python, check, CALLS)}


def translation_trials(mgr, count):
    points = mgr.zeros((count, 2), np.float32)
    grid = mgr.zeros((8, 8), np.int32), mgr.zeros((8, 8, 4), np.int32)

    def check(text, _):
        assert kc.reflect(text).push_constants

    return {
        "python": Trial(
            lambda: kc.jit(collide).glsl(points, points, *grid, 0.1, 0.1, over=count), check
        )
    }


# Each has its title, its trials, and its sizes for a GPU and for --small.
SECTIONS = {
    "stencil": ("Stencil, {0} x {0}", stencil_trials, (8192, 8191), (1024, 1023)),
    "nbody": ("N-body step, {0} bodies", nbody_trials, (65536, 50001), (2048, 2001)),
    "matmul": ("Tiled matmul, {0}^3", matmul_trials, (4096, 4001), (256, 251)),
    "call": ("Each of 1,000 small calls", partial(stencil_trials, repeats=CALLS), (8,), (8,)),
    "recording": ("The same, only recorded", recording_trials, (8,), (8,)),
    "translation": ("Translating 30 lines", translation_trials, (8,), (8,)),
}


def workload(section, size, seconds, library):
    trials = SECTIONS[section][1](library.mgr, size)
    return race(trials, seconds * len(trials))


def verdicts(section, results):
    if section in ("call", "recording"):
        return [share(results, "python", "glsl", MOST_CALL_COST)]
    if section == "translation":
        fraction = verdict(results["python"]["seconds"] / MOST_TRANSLATION_SECONDS, at_most=1)
        return [f"as a share of {duration(MOST_TRANSLATION_SECONDS)} {fraction}"]
    speeds = {name: results["glsl"]["seconds"] / one["seconds"] for name, one in results.items()}
    return [
        f"speed of {name} {verdict(speeds[name], at_least=LEAST_SPEED)}"
        for name in ("python", "fastmath")
    ]


def main():
    parser = make_parser(__doc__, SECTIONS, (Ours,), seconds=0.5)
    parser.add_argument("--small", action="store_true", help="sizes for a CPU device")
    options = parser.parse_args()
    rows = {
        SECTIONS[section][0].format(size): (section, size)
        for section in options.only
        for size in SECTIONS[section][2 + options.small]
    }
    workloads = {title: partial(workload, *row, options.seconds) for title, row in rows.items()}
    with reporting(options) as report:
        for title, results in report.survey(options.libs, workloads).items():
            report.compare(title, results, *(verdicts(rows[title][0], results) if results else ()))


if __name__ == "__main__":
    main()
