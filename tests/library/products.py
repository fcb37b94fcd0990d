"""Checks that the tests of matmul and conv2d share."""

import numpy as np
import pytest
from library_support import assert_computed, computed, narrowed


def assert_product(array, product, *operands, is_out=False):
    """`array` is product(*operands): exactly for integers, else within the manual's tolerance."""
    dtype = np.result_type(*operands)
    assert array.dtype == (dtype if is_out else computed(dtype))
    if dtype.kind != "f":
        exact = product(*[operand.astype(dtype) for operand in operands])
        assert_computed(narrowed(array), exact)
        return
    wide = [operand.astype("f8") for operand in operands]
    exact, scale = product(*wide), product(*map(np.abs, wide))
    actual = array.numpy()
    assert actual.shape == exact.shape
    own, summed = np.finfo(computed(dtype)), np.finfo(np.promote_types(computed(dtype), "f4"))
    allowed = 8 * float(summed.eps) * scale + float(own.eps) * np.abs(exact) + float(own.tiny)
    np.testing.assert_array_less(np.abs(actual - exact), allowed)


def use_tile(mgr, replan, module, tile, itemsize=4):
    """Makes `module` plan with `tile`, which the device might never be given otherwise."""
    # A CPU device takes seconds to compile a large tile in full.
    if mgr._properties["device_type"] == "cpu" and tile.rows * tile.columns > 1024:
        tile = tile._replace(options={**tile.options, "LEAN": 1})
    needed = 2 * itemsize * tile.depth * (tile.rows + tile.columns + 8)
    if needed > mgr._properties["max_shared_memory"]:
        pytest.skip("the tile does not fit in shared memory")
    replan(module, "register_tiles", lambda *_: [tile])
