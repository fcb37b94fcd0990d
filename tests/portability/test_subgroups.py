"""Kernels count on a subgroup size only where the device can be held to it."""

import numpy as np
import pytest
from shim import behind_shim, posing

import kompute_c as kc
import kompute_c.numpy as knp

VALUES = np.random.default_rng(0).integers(0, 200, 1500, dtype="u1")
WIDE_GROUP = "#version 450\nlayout(local_size_x = 64) in;\nvoid main() {}"


@behind_shim
def test_a_size_that_cannot_be_asked_for_is_not_assumed():
    """MoltenVK has subgroupSizeControl, for no stage."""
    with posing(uncontrolled_subgroups=32) as (mgr, _):
        values = mgr.array(VALUES)
        np.testing.assert_array_equal(knp.cumsum(values, dtype="u4").numpy(), np.cumsum(VALUES))
        np.testing.assert_array_equal(knp.sort(values).numpy(), np.sort(VALUES))
        with pytest.raises(kc.ShaderError, match="cannot be held to subgroups of 32"):
            mgr.kernel(WIDE_GROUP, subgroup_size=32)


@behind_shim
def test_a_group_has_no_more_subgroups_than_the_device_allows():
    """.ci/drivers checks the values, which takes longer."""
    with posing(max_subgroups=2, dry=1) as (mgr, log):
        for function in knp.cumsum, knp.sort:
            function(mgr.array(VALUES))
            assert log.take("pipeline")
        size = mgr.get_device_properties()["subgroup_size"]
        with pytest.raises(kc.ShaderError, match=f"needs {64 // size} subgroups.* is 2"):
            mgr.kernel(WIDE_GROUP, subgroup_size=size)
