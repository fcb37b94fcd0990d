"""Grains pour over a peg: kernels in Python, with a structured dtype, a grid of cells and atomics.

Give a file name to save a picture, which takes more grains and a longer run.
"""

import math
import sys

import numpy as np
from PIL import Image, ImageDraw

import kompute_c as kc
from kompute_c import lang as kl

GRAIN = np.dtype([("position", "f4", 2), ("velocity", "f4", 2), ("layer", "i4")])
CELLS, SLOTS = 100, 8  # a cell is as wide as a grain, so that only its neighbours can touch it
RADIUS, PEG, PEG_RADIUS = 0.5 / CELLS, (0.5, 0.3), 0.1
DT, GRAVITY, STIFFNESS, DAMPING = 4e-4, 4.0, 6e5, 150.0


def cell_of(grain):
    return int(grain.position[1] * CELLS), int(grain.position[0] * CELLS)


@kc.jit
def sort_into_cells(grains, counts, members):
    i = kl.index()
    cell = cell_of(grains[i])
    # A full cell needs no test, since a write past the last slot is dropped.
    members[*cell, kl.atomic_add(counts, cell, 1)] = i


def contact(dx, dy, du, dv, reach):
    """The push on a grain that is at (dx, dy) from something, and moves at (du, dv) past it."""
    distance = math.sqrt(dx * dx + dy * dy)
    if not 0 < distance < reach:
        return 0.0, 0.0
    push = STIFFNESS * (reach - distance) - DAMPING * (du * dx + dv * dy) / distance
    return push * dx / distance, push * dy / distance


def wall(x, u):
    depth = max(RADIUS - x, 0) - max(x + RADIUS - 1, 0)
    return STIFFNESS * depth - DAMPING * u if depth else 0.0


@kc.jit
def move(grains, moved, counts, members):
    i = kl.index()
    (x, y), (u, v) = grains[i].position, grains[i].velocity
    ax, ay = contact(x - PEG[0], y - PEG[1], u, v, RADIUS + PEG_RADIUS)
    ax, ay = ax + wall(x, u), ay + wall(y, v) - GRAVITY
    row, column = cell_of(grains[i])
    for r in range(max(row - 1, 0), row + 2):
        for c in range(max(column - 1, 0), column + 2):
            for slot in range(min(counts[r, c], SLOTS)):
                other = grains[members[r, c, slot]]
                (ox, oy), (ou, ov) = other.position, other.velocity
                px, py = contact(x - ox, y - oy, u - ou, v - ov, 2 * RADIUS)
                ax, ay = ax + px, ay + py
    u, v = u + DT * ax, v + DT * ay
    moved[i] = (x + DT * u, y + DT * v), (u, v), grains[i].layer


def simulate(mgr, start, steps):
    grains, spare = mgr.array(start), mgr.array(start)
    counts, members = mgr.zeros((CELLS, CELLS), "i4"), mgr.zeros((CELLS, CELLS, SLOTS), "i4")
    with mgr.capture() as two_steps:
        for now, after in ((grains, spare), (spare, grains)):
            counts[...] = 0
            sort_into_cells(now, counts, members)
            move(now, after, counts, members)
    for _ in range(steps // 2):
        two_steps.eval()
    return grains.numpy()


def block(rows, columns, bottom, spacing):
    grains = np.zeros(rows * columns, GRAIN)
    row, column = np.divmod(np.arange(len(grains)), columns)
    grains["position"] = np.c_[column - columns / 2 + row % 2 / 2, 0.9 * row] * spacing
    grains["position"] += np.random.default_rng(0).normal((0.5, bottom), 1e-4, (len(grains), 2))
    grains["layer"] = row * 6 // rows
    return grains


def reference(grains, steps):
    """The same by all pairs, for grains that touch the peg but no wall."""
    position, velocity = (grains[name].astype(np.float64) for name in ("position", "velocity"))
    reach = np.r_[np.full(len(grains), 2 * RADIUS), RADIUS + PEG_RADIUS]
    for _ in range(steps):
        offset = position[:, None] - np.r_[position, [PEG]]
        distance = np.maximum(np.linalg.norm(offset, axis=2), 1e-30)
        closing = ((velocity[:, None] - np.r_[velocity, [(0, 0)]]) * offset).sum(2) / distance
        push = np.where(distance < reach, STIFFNESS * (reach - distance) - DAMPING * closing, 0)
        velocity += DT * (np.einsum("ij,ijk->ik", push / distance, offset) - (0, GRAVITY))
        position += DT * velocity
    return position


def save(grains, path, side=960):
    colours = ["#1b4f72", "#2e86c1", "#48c9b0", "#f4d03f", "#eb984e", "#c0392b"]
    picture = Image.new("RGB", (side, side), "white")
    circles = [(*grain["position"], RADIUS, colours[grain["layer"]]) for grain in grains]
    for x, y, r, colour in [(*PEG, PEG_RADIUS, "gray"), *circles]:
        box = [side * edge for edge in (x - r, 1 - y - r, x + r, 1 - y + r)]
        ImageDraw.Draw(picture).ellipse(box, colour)
    picture.crop((0, side // 4, side, side)).reduce(2).quantize(32).save(path, optimize=True)


def main():
    mgr, steps = kc.default_manager(), 10
    squeezed = block(12, 15, 0.403, 1.95 * RADIUS)
    result, expected = simulate(mgr, squeezed, steps), reference(squeezed, steps)
    error = np.abs(result["position"] - expected).max()
    assert error < 1e-5 < np.abs(squeezed["position"] - expected).max() / 100, error
    print(f"{len(result)} grains, {steps} steps: within {error:.1e} of numpy over all pairs")
    if len(sys.argv) > 1:
        save(simulate(mgr, block(54, 50, 0.46, 2.05 * RADIUS), 1150), sys.argv[1])


if __name__ == "__main__":
    main()
