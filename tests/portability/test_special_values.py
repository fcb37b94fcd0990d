"""Library kernels ask the driver to keep NaN, infinities and signed zeros, in every float width."""

import numpy as np
from shim import behind_shim, posing

import kompute_c as kc
import kompute_c.numpy as knp

SPECIAL = np.float32([np.inf, np.nan, 1, -np.inf])
WIDENING = """#version 450
layout(binding = 0) buffer B { float x; double y; };
void main() { y = x; }"""


def test_a_kernel_of_two_widths_keeps_nan_in_the_narrower(mgr):
    """Mesa 22 keeps it unasked, and Mesa 26 does not."""
    widened = kc.fuse(lambda x: (x - x).astype("f8"))
    np.testing.assert_array_equal(widened(mgr.array(SPECIAL)).numpy(), [np.nan, np.nan, 0, np.nan])


@behind_shim
def test_the_driver_is_asked_for_each_width_that_it_can_keep():
    # The log has each module's widths and those asked for, as sums.
    with posing() as (mgr, log):
        halves = mgr.array(SPECIAL.astype("f2"))
        for widths, call in [
            (16 + 32 + 64, lambda: halves.astype("f8")),
            (16 + 32 + 64, halves.mean),
            (16 + 32, lambda: halves @ halves),
            (32, lambda: knp.arange(5, dtype="f4", device=mgr)),
            (0, halves[::-1].copy),
        ]:
            call().numpy()
            assert log.take("module") == [(widths, widths)]
    for lost in (32, 64):
        with posing(loses_nan=lost, dry=1) as (mgr, log):
            mgr.array(SPECIAL.astype("f2")).astype("f8").numpy()
            assert log.take("module") == [(16 + 32 + 64, 16 + 32 + 64 - lost)]
    with posing(dry=1) as (mgr, log):
        mgr.kernel(WIDENING)
        assert log.take("module") == [(32 + 64, 0)], "a user's shader is left as it is"
