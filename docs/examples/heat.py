"""The 2-D heat equation: two arrays swap roles at each step, and the loop is captured once.

Give a file name to save a picture of the plate as it cools.
"""

import sys

import numpy as np
from PIL import Image

import kompute_c as kc

RATE = 0.2  # the explicit scheme is stable up to 0.25

STEP = """#version 450
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer Now { float now[]; };
layout(binding = 1) writeonly buffer Next { float next[]; };
layout(push_constant) uniform Parameters { uvec2 size; float rate; };

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y, i = y * size.x + x;
    // The edges are held at their first temperature.
    if (x == 0 || y == 0 || x >= size.x - 1 || y >= size.y - 1) return;
    float around = now[i - 1] + now[i + 1] + now[i - size.x] + now[i + size.x];
    next[i] = now[i] + rate * (around - 4.0 * now[i]);
}"""


def simulate(mgr, plate, steps, frames):
    """Yields the plate after every `steps` steps (an even number)."""
    step, u, v = mgr.kernel(STEP), mgr.array(plate), mgr.array(plate)
    with mgr.capture() as sequence:
        advance(step, u, v, steps)
    for _ in range(frames):
        sequence.eval()
        yield u.numpy()


def advance(step, u, v, steps):
    for now, after in [(u, v), (v, u)] * (steps // 2):
        step(now, after, size=u.shape[::-1], rate=RATE, over=u.shape[::-1])


def hot_plate(height, width):
    plate = np.random.default_rng(0).uniform(15, 25, (height, width)).astype(np.float32)
    plate[height // 3 : height // 2, width // 4 : width // 2] = 100
    return plate


def reference(plate, steps):
    u = plate.astype(np.float64)
    for _ in range(steps):
        around = u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1]
        u[1:-1, 1:-1] += RATE * (around - 4 * u[1:-1, 1:-1])
    return u


def main():
    plate = hot_plate(150, 201)
    with kc.Manager() as mgr:
        frames = list(simulate(mgr, plate, steps=100, frames=4))
    for number, frame in enumerate(frames, 1):
        np.testing.assert_allclose(frame, reference(plate, 100 * number), atol=1e-3)
        print(f"step {100 * number}: hottest point {frame.max():.2f}, as numpy has it")
    if len(sys.argv) > 1:
        warmth = np.hstack([plate, frames[-1]])[..., None] / plate.max()
        glow = (warmth**0.7 * 3 - np.arange(3)).clip(0, 1)
        Image.fromarray((255 * glow).astype(np.uint8)).save(sys.argv[1], optimize=True)


if __name__ == "__main__":
    main()
