"""A small path tracer, as a kernel in Python: spheres under a sky, with vectors as tuples.

Give a file name to save a picture, which takes many more rays.
"""

import math
import sys

import numpy as np
from PIL import Image

import kompute_c as kc
from kompute_c import lang as kl

SPHERE = np.dtype([("centre", "f4", 3), ("radius", "f4"), ("colour", "f4", 3), ("mirror", "f4")])
SCENE = [
    ((0, -200, 0), 200, (0.62, 0.6, 0.56), 0),
    ((-1.15, 0.5, 0.1), 0.5, (0.85, 0.22, 0.16), 0),
    ((0, 0.62, -0.45), 0.62, (0.9, 0.9, 0.92), 1),
    ((1.15, 0.42, 0.2), 0.42, (0.14, 0.38, 0.8), 0.15),
    ((0.3, 0.2, 0.85), 0.2, (0.95, 0.72, 0.25), 0.85),
    ((-0.45, 0.14, 1.0), 0.14, (0.2, 0.65, 0.35), 0),
]
EYE, SUN, BOUNCES = (0.0, 0.9, 4.2), (-0.48, 0.8, 0.36), 6


def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def along(start, direction, distance):
    x, y, z = start
    return x + distance * direction[0], y + distance * direction[1], z + distance * direction[2]


def unit(a):
    return along((0, 0, 0), a, 1 / math.sqrt(dot(a, a)))


def nearest_hit(spheres, origin, direction):
    nearest, distance = -1, math.inf
    for k in range(len(spheres)):
        offset = along(origin, spheres[k].centre, -1)
        half = dot(offset, direction)
        square = half * half - dot(offset, offset) + spheres[k].radius ** 2
        if square > 0 and 1e-3 < -half - math.sqrt(square) < distance:
            nearest, distance = k, -half - math.sqrt(square)
    return nearest, distance


def random_direction(seed, ray):
    z, angle = 2 * kl.random(seed, (*ray, 0)) - 1, math.tau * kl.random(seed, (*ray, 1))
    across = math.sqrt(1 - z * z)
    return across * math.cos(angle), across * math.sin(angle), z


def sky(direction, variety):
    sun = 7 if dot(direction, SUN) > 0.94 else 0
    up = max(direction[1], 0) ** 0.5
    return along((1, 1, 1), (sun - 0.1 - 0.6 * up, 0.9 * sun - 0.1 - 0.4 * up, 0.7 * sun), variety)


@kc.jit(fastmath=True)
def trace(light, spheres, seed, variety):
    """Adds one path to each pixel. With a `variety` of 0 the sky is plain white."""
    i, j = kl.index()
    height, width, _ = light.shape
    x = (j + kl.random(seed, (i, j, -1, 0)) - width / 2) / height
    y = (height / 2 - i - kl.random(seed, (i, j, -1, 1))) / height
    origin, direction, carried = EYE, unit((x, y - 0.2, -1.9)), (1, 1, 1)
    for bounce in range(BOUNCES):
        k, distance = nearest_hit(spheres, origin, direction)
        if k < 0:
            shine = sky(direction, variety)
            for channel in range(3):
                light[i, j, channel] += carried[channel] * shine[channel]
            return
        sphere, origin = spheres[k], along(origin, direction, distance)
        normal = unit(along(origin, sphere.centre, -1))
        if kl.random(seed, (i, j, bounce, 2)) < sphere.mirror:
            direction = along(direction, normal, -2 * dot(direction, normal))
        else:
            direction = unit(along(normal, random_direction(seed, (i, j, bounce)), 0.999))
        red, green, blue = sphere.colour
        carried = carried[0] * red, carried[1] * green, carried[2] * blue


def render(scene, shape, paths, variety):
    mgr = kc.default_manager()
    spheres, light = mgr.array(np.array(scene, SPHERE)), mgr.zeros((*shape, 3), np.float32)
    for seed in range(paths):
        trace(light, spheres, seed, variety, over=shape)
    return (light / paths).numpy()


def main():
    # Under a white sky, a lone sphere must show its own colour, and cover what geometry says.
    colour, radius, away = (0.8, 0.5, 0.2), 1.0, 6.0
    ahead = np.array([0, -0.2, -1.9]) / math.hypot(0.2, 1.9)
    lone = render([(EYE + away * ahead, radius, colour, 0.5)], (48, 48), 8, 0)
    np.testing.assert_allclose(lone[20:28, 20:28], np.broadcast_to(colour, (8, 8, 3)), atol=1e-5)
    covered = (1 - lone[..., 2]).mean() / (1 - colour[2])
    expected = math.pi * (math.hypot(0.2, 1.9) * math.tan(math.asin(radius / away))) ** 2
    assert abs(covered / expected - 1) < 0.02, (covered, expected)
    print(f"a sphere covers {covered:.1%} of the picture, and should cover {expected:.1%}")
    if len(sys.argv) > 1:
        picture = render(SCENE, (270, 540), 512, 1).clip(0, 1) ** (1 / 2.2)
        Image.fromarray(np.rint(255 * picture).astype(np.uint8)).save(sys.argv[1], quality=90)


if __name__ == "__main__":
    main()
