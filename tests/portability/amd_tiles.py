"""The tiles that only AMD's GPUs are given. They are slow to compile, so .ci/drivers runs this."""

import itertools

import numpy as np
import pytest
from support import same

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c._planners.device import AMD, NVIDIA
from kompute_c._planners.linalg import working
from kompute_c._planners.product import convolution, matmul, tiles


def whole_numbers(*shape):
    return np.random.default_rng(shape).integers(-9, 9, shape).astype("f8")


@pytest.mark.parametrize("tile", tiles.AMD_WIDE_TILES, ids=lambda one: f"{one.rows}x{one.columns}")
def test_each_tile(mgr, replan, tile):
    for module in matmul, convolution, working:
        replan(module, "register_tiles", lambda *_: [tile])
    for extra, a_order, b_order in itertools.product([3, 4], "CF", "CF"):
        k = 2 * tile.depth + extra
        a, b = whole_numbers(tile.rows + 8 + extra, k), whole_numbers(k, tile.columns + 8 + extra)
        x = mgr.array(a) if a_order == "C" else mgr.array(a.T.copy()).T
        y = mgr.array(b) if b_order == "C" else mgr.array(b.T.copy()).T
        same((x @ y).numpy(), a @ b)
    images, weight = whole_numbers(2, 19, 7, 11), whole_numbers(tile.rows + 3, 19, 1, 1)
    expected = np.einsum("ncyx,oc->noyx", images, weight[:, :, 0, 0])
    same(kc.conv2d(mgr.array(images), weight).numpy(), expected)
    if tile.rows == tile.columns:
        lower = np.tril(whole_numbers(100, 100), -1) / 64 + np.eye(100)
        factor = knp.linalg.cholesky(mgr.array(lower @ lower.T))
        np.testing.assert_allclose(factor.numpy(), lower, atol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("vendor", [AMD, NVIDIA])
def test_only_amd_gets_them_and_only_for_wide_sums(fresh_mgr, vendor, dtype):
    fresh_mgr._properties.update(device_type="discrete", vendor_id=vendor)
    offered = tiles.register_tiles(fresh_mgr, np.dtype(dtype), True)
    has_large_blocks = any(tile.options["TM"] > 4 for tile in offered)
    assert has_large_blocks == (vendor != AMD or dtype == "f4")
