"""Without float64 or int64, random draws are 32-bit, and counts that would wrap are refused."""

import numpy as np
import pytest
from narrowing_support import LONG_RUN, NARROWER

import kompute_c.numpy as knp

pytestmark = pytest.mark.filterwarnings("error")


def test_zipf_ends_with_int32_and_parameters_are_checked_as_float32(lesser):
    rng = knp.random.default_rng(0)
    counts = rng.zipf(1.01, 5000).numpy()
    assert counts.dtype == np.int32 and counts.min() == 1 and counts.max() > 2**30
    for draw in lambda: rng.zipf(1 + 1e-8), lambda: rng.logseries(1 - 2e-8):
        with pytest.raises(ValueError, match="a > 1|p < 1"):
            draw()


DRAWS = [("random", ()), ("integers", (9,)), ("gamma", (2.5,)), ("poisson", (30.0,))]
DRAWS += LONG_RUN * [
    *[
        (name, ())
        for name in (
            "normal",
            "uniform",
            "exponential",
            "lognormal",
            "laplace",
            "logistic",
            "gumbel",
        )
    ],
    *[
        (name, (5.0,))
        for name in ("chisquare", "standard_t", "weibull", "pareto", "power", "rayleigh", "poisson")
    ],
    ("standard_gamma", (0.3,)),
    ("poisson", (1e7,)),
    ("beta", (0.5, 2)),
    ("f", (5, 9)),
    ("triangular", (0, 1, 3)),
    ("binomial", (1000, 0.3)),
    ("binomial", (10, 0.3)),
    ("geometric", (0.1,)),
    ("negative_binomial", (5, 0.2)),
    ("choice", (9,)),
    ("dirichlet", ([1, 2.0],)),
    ("multinomial", (20, [0.3, 0.7])),
    ("multivariate_normal", ([0, 1], [[1, 0.5], [0.5, 2]])),
]


@pytest.mark.parametrize(("name", "arguments"), DRAWS)
def test_random_draws(lesser, name, arguments):
    ours = getattr(knp.random.default_rng(0), name)(*arguments, size=20000).numpy()
    theirs = getattr(np.random.default_rng(0), name)(*arguments, size=20000)
    assert ours.dtype == NARROWER[theirs.dtype.name]
    marks = np.quantile(theirs, np.linspace(0.05, 0.95, 10), method="lower")
    shares = [(sample[..., None] <= marks).reshape(-1, 10).mean(0) for sample in (ours, theirs)]
    np.testing.assert_allclose(*shares, atol=0.02)
