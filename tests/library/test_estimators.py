"""Histograms that choose their own number of bins."""

import numpy as np
import pytest
from expression_checks import assert_agrees, check_error, lines

import kompute_c.numpy as knp

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="the reference is numpy 2.3"
)

_rng = np.random.default_rng(0)
HOSTS = {
    "skewed": _rng.gamma(2, size=(16, 32)).astype("f4"),
    "whole": _rng.integers(-128, 128, 700).astype("i1"),
    "tenths": np.float32([0.1, 0.2, 0.4, 0.7]),
    "few": np.int32([0, 1, 2] * 300),
    "spike": np.float32([0, *[1] * 50, 9]),
}


@pytest.mark.parametrize("name", ["auto", "doane", "fd", "rice", "scott", "sqrt", "sturges"])
@pytest.mark.parametrize(
    "data", [*HOSTS, "spike[1:9]", "spike[:2]", "spike[:0]", "skewed / (skewed < 6), range=(1, 5)"]
)
def test_counts_are_numpys(mgr, name, data):
    assert_agrees(mgr, f"np.histogram({data}, bins='{name}')[0]", HOSTS)


@lines("""
np.histogram(skewed, "stone")
np.histogram(skewed, "stone", (1, 3))
np.histogram(tenths, "sqrt", (tenths.min(), tenths.max()))[0]
np.histogram(tenths, "sqrt", (0.5, 0.5))[0]
np.histogram_bin_edges(skewed, "auto"), np.histogram_bin_edges(spike, "fd", (20, 30))
""")
def test_edges_are_numpys(mgr, expression):
    assert_agrees(mgr, expression, HOSTS)


def test_stone_says_when_it_runs_out_of_bins(mgr):
    with pytest.warns(RuntimeWarning, match="at most 100 bins"):
        assert len(knp.histogram(mgr.array(HOSTS["spike"]), "stone")[0]) == 100


@lines("""
np.histogram(spike, "span") # an estimator among
np.histogram(spike, "auto", weights=spike) # takes no weights
np.histogram(spike, "auto", (2, 1)) # larger than min
np.histogram(spike / 0, "auto") # not finite
np.histogram2d(spike, spike, ["auto", "auto"]) # for each axis
""")
def test_bad_arguments(mgr, expression):
    check_error(mgr, expression, HOSTS)
