"""A seed gives the numbers that it gave in release 0.1.0."""

import numpy as np
import pytest
import specimens
from released import FIXTURES

# Normal values pass through the device's own log2, sin and cos.
TOLERANCES = {"normal float64": 1e-13, "normal float32": 5e-3}


@pytest.mark.parametrize("seed", specimens.SEEDS)
def test_stream(mgr, seed):
    with np.load(FIXTURES / "streams.npz") as recorded:
        for name, got in specimens.stream(seed).items():
            expected, tolerance = recorded[name], TOLERANCES.get(name.partition(", ")[2], 0)
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype), name
            if tolerance:
                np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=name)
            else:
                np.testing.assert_array_equal(got, expected, err_msg=name)
