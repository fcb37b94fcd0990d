"""An edge-preserving filter, as a kernel in Python whose groups keep a tile in shared memory.

Give a file name to save the picture before and after.
"""

import math
import sys

import numpy as np
from PIL import Image

import kompute_c as kc
from kompute_c import lang as kl

GROUP, REACH = 16, 4
TILE = GROUP + 2 * REACH
OFFSETS = np.arange(-REACH, REACH + 1, dtype=np.float32)
NEARNESS = np.exp(-(OFFSETS[:, None] ** 2 + OFFSETS**2) / 12)


@kc.jit(group=(GROUP, GROUP))
def bilateral(picture, out, contrast):
    (i, j), (y, x) = kl.index(), kl.local_index()
    height, width = picture.shape
    top, left = i - y - REACH, j - x - REACH

    # Each pixel is needed 81 times, and the group fetches it once.
    tile = kl.shared((TILE, TILE), picture.dtype)
    for row in range(y, TILE, GROUP):
        for column in range(x, TILE, GROUP):
            at = np.clip(top + row, 0, height - 1), np.clip(left + column, 0, width - 1)
            tile[row, column] = picture[at]
    kl.barrier()

    centre = tile[y + REACH, x + REACH]
    total = weights = 0.0
    for row in range(2 * REACH + 1):
        for column in range(2 * REACH + 1):
            value = tile[y + row, x + column]
            weight = NEARNESS[row, column] * math.exp(-(((value - centre) / contrast) ** 2))
            total += weight * value
            weights += weight
    # Groups reach past the picture's edge, where this write is dropped.
    out[i, j] = total / weights


def reference(picture, contrast):
    padded = np.pad(picture, REACH, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, NEARNESS.shape)
    weights = NEARNESS * np.exp(-(((windows - picture[..., None, None]) / contrast) ** 2))
    return (weights * windows).sum((2, 3)) / weights.sum((2, 3))


def shapes(height, width):
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    disc, square = (
        np.hypot(x - 0.38, y - 0.4) < 0.27,
        np.maximum(abs(x - 0.66), abs(y - 0.66)) < 0.2,
    )
    return np.where(square, 0.15, 0.3 + 0.15 * x + 0.42 * disc).astype(np.float32)


def main():
    clean = shapes(203, 205) if len(sys.argv) > 1 else shapes(67, 90)
    noisy = clean + np.random.default_rng(0).normal(0, 0.06, clean.shape).astype(np.float32)
    mgr = kc.default_manager()
    out = mgr.empty(clean.shape, np.float32)
    bilateral(mgr.array(noisy), out, 0.2)
    result = out.numpy()
    np.testing.assert_allclose(result, reference(noisy, 0.2), atol=1e-5)
    before, after = (np.std(picture - clean) for picture in (noisy, result))
    print(f"the error fell from {before:.3f} to {after:.3f}, as it does with numpy")
    if len(sys.argv) > 1:
        levels = np.rint(np.hstack([noisy, result]).clip(0, 1) * 63).astype(np.uint8) * 4
        Image.fromarray(levels).save(sys.argv[1], optimize=True)


if __name__ == "__main__":
    main()
