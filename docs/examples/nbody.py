"""Gravity between all pairs of bodies, with a structured dtype and tiles in shared memory.

Give a file name to save a picture of the bodies' paths.
"""

import sys

import numpy as np

import kompute_c as kc

SOFTENING = 0.01  # added to squared distances, so that close pairs stay finite

# A vec3 is aligned to 16 bytes: the mass fills the first gap, and `unused` the second.
BODY = np.dtype([("position", "f4", 3), ("mass", "f4"), ("velocity", "f4", 3), ("unused", "f4")])

STEP = """#version 450
layout(local_size_x = 128) in;
struct Body { vec3 position; float mass; vec3 velocity; float unused; };
layout(binding = 0) readonly buffer Now { Body now[]; };
layout(binding = 1) writeonly buffer Next { Body next[]; };
layout(push_constant) uniform Parameters { float dt, softening; };
shared vec4 tile[128];

void main() {
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationID.x, count = now.length();
    // Invocations past the end stay to help load tiles, since all must reach each barrier.
    Body body = now[min(i, count - 1)];
    vec3 acceleration = vec3(0.0);
    for (uint first = 0; first < count; first += 128) {
        uint j = first + lane;
        tile[lane] = j < count ? vec4(now[j].position, now[j].mass) : vec4(0.0);
        barrier();
        for (uint k = 0; k < 128; k++) {
            vec3 offset = tile[k].xyz - body.position;
            float nearness = inversesqrt(dot(offset, offset) + softening);
            acceleration += offset * (tile[k].w * nearness * nearness * nearness);
        }
        barrier();
    }
    body.velocity += dt * acceleration;
    body.position += dt * body.velocity;
    if (i < count) next[i] = body;
}"""


def simulate(mgr, bodies, dt, steps):
    step, now, after = mgr.kernel(STEP), mgr.array(bodies), mgr.empty(len(bodies), BODY)
    for _ in range(steps):
        step(now, after, dt=dt, softening=SOFTENING, over=len(bodies))
        now, after = after, now
    return now.numpy()


def reference(bodies, dt, steps):
    position, velocity = (bodies[field].astype(np.float64) for field in ("position", "velocity"))
    for _ in range(steps):
        offsets = position[None] - position[:, None]
        pull = bodies["mass"] * ((offsets**2).sum(axis=2) + SOFTENING) ** -1.5
        velocity += dt * np.einsum("ij,ijk->ik", pull, offsets)
        position += dt * velocity
    return position, velocity


def save(mgr, bodies, path):
    from matplotlib.figure import Figure

    history = [bodies]
    for _ in range(40):
        history.append(simulate(mgr, history[-1], 0.01, 4))
    x, y, _ = np.array([frame["position"] for frame in history]).transpose(2, 0, 1)
    figure = Figure((4, 3), facecolor="black")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-2.8, 2.8), ylim=(-2.1, 2.1), frameon=False)
    axes.plot(x, y, color="lightskyblue", linewidth=0.5, alpha=0.5)
    axes.plot(x[-1], y[-1], "w.", markersize=2)
    figure.savefig(path, dpi=90)


def main():
    count, dt, steps = 500, 0.01, 20
    rng = np.random.default_rng(0)
    bodies = np.zeros(count, BODY)
    bodies["position"] = rng.normal(0, 1, (count, 3))
    bodies["velocity"] = rng.normal(0, 0.3, (count, 3))
    bodies["mass"] = rng.uniform(0.5, 1.5, count) / count
    with kc.Manager() as mgr:
        result = simulate(mgr, bodies, dt, steps)
        if len(sys.argv) > 1:
            save(mgr, bodies, sys.argv[1])
    position, velocity = reference(bodies, dt, steps)
    np.testing.assert_allclose(result["position"], position, atol=1e-5)
    np.testing.assert_allclose(result["velocity"], velocity, atol=1e-5)
    error = np.abs(result["position"] - position).max()
    print(f"{count} bodies, {steps} steps: positions within {error:.1e} of numpy's in float64")


if __name__ == "__main__":
    main()
