"""The distributions that Generator and RandomState share."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np

from ..._codegen.dtypes import INT64
from ..._core import Array
from ..._planners.widths import lacks
from .._arguments import Ints, Operand, is_found
from .._functions import add, exp, log1p, multiply, negative
from . import _samplers, _vectors
from ._parameters import (
    Parameter,
    not_negative,
    parameter,
    positive,
    probability,
    refuse,
)
from ._stream import Stream

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# Ten standard deviations below the largest int64, as in numpy.
_MOST_POISSON = 2.0**63 - 10 * 2**31.5


class Distributions(Stream):
    # numpy's Generator.uniform refuses high < low, and its RandomState's does not.
    _needs_ordered_bounds = True

    def _check_counts(self, reach: Callable[[], Parameter]) -> None:
        """Without int64, counts that may get as far as `reach` would wrap."""
        if lacks(self._manager, INT64):
            refuse(reach() >= 2.0**31, "counts that fit int32, because this device has no int64")

    def bytes(self, length: SupportsIndex) -> builtins.bytes:
        """Random bytes on the host, so the call waits."""
        return self._integers(0, 256, operator.index(length), np.uint8).numpy().tobytes()

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: Ints | None = None,
        dtype: DTypeLike = float,
    ) -> Array:
        """Floats uniform from `low` up to `high`."""
        wanted = self._float_dtype(dtype)
        start, end = parameter("low", low, wanted), parameter("high", high, wanted)
        shape = self._shape(size, start, end)
        with np.errstate(all="ignore"):
            width = end - start
        if is_found(~np.isfinite(width)):
            raise OverflowError("expected high - low to be finite")
        if self._needs_ordered_bounds:
            not_negative("high - low", width, wanted)
        return add(multiply(self.random(shape, wanted), width), start)

    def normal(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Ints | None = None,
        dtype: DTypeLike = float,
    ) -> Array:
        """Normal floats of mean `loc` and standard deviation `scale`."""
        wanted = self._float_dtype(dtype)
        mean, spread = parameter("loc", loc, wanted), not_negative("scale", scale, wanted)
        standard = self.standard_normal(self._shape(size, mean, spread), wanted)
        return add(multiply(standard, spread), mean)

    def lognormal(
        self, mean: Operand = 0.0, sigma: Operand = 1.0, size: Ints | None = None
    ) -> Array:
        """Floats whose logarithms are normal, with that mean and standard deviation."""
        wanted = self._float_dtype(float)
        centre, spread = parameter("mean", mean, wanted), not_negative("sigma", sigma, wanted)
        standard = self.standard_normal(self._shape(size, centre, spread))
        return exp(add(multiply(standard, spread), centre))

    def standard_exponential(
        self,
        size: Ints | None = None,
        dtype: DTypeLike = float,
        method: str = "zig",
        out: Array | None = None,
    ) -> Array:
        """Exponential floats of mean 1. Every `method` inverts the distribution function."""
        uniform = self.random(self._size_for(out, size, self._float_dtype(dtype)), dtype)
        return negative(log1p(negative(uniform)), out=out)

    def exponential(self, scale: Operand = 1.0, size: Ints | None = None) -> Array:
        """Exponential floats of mean `scale`."""
        mean = not_negative("scale", scale, self._float_dtype(float))
        return multiply(self.standard_exponential(self._shape(size, mean)), mean)

    def standard_gamma(
        self,
        shape: Operand,
        size: Ints | None = None,
        dtype: DTypeLike = float,
        out: Array | None = None,
    ) -> Array:
        """Gamma floats of scale 1."""
        size = self._size_for(out, size, self._float_dtype(dtype))
        parameters = not_negative("shape", shape), np.float64(1)
        return self._sample(
            _samplers.GAMMA, size, *parameters, dtype=self._float_dtype(dtype), out=out
        )

    def gamma(self, shape: Operand, scale: Operand = 1.0, size: Ints | None = None) -> Array:
        """Gamma floats of mean `shape * scale`."""
        parameters = not_negative("shape", shape), not_negative("scale", scale)
        return self._sample(_samplers.GAMMA, size, *parameters)

    def chisquare(self, df: Operand, size: Ints | None = None) -> Array:
        """Chi-squared floats of `df` degrees of freedom."""
        return self._sample(_samplers.GAMMA, size, positive("df", df) * 0.5, np.float64(2))

    def beta(self, a: Operand, b: Operand, size: Ints | None = None) -> Array:
        """Beta floats from 0 to 1, of mean `a / (a + b)`."""
        return self._sample(_samplers.BETA, size, positive("a", a), positive("b", b))

    def f(self, dfnum: Operand, dfden: Operand, size: Ints | None = None) -> Array:
        """Floats of Fisher's F distribution."""
        return self._sample(_samplers.F, size, positive("dfnum", dfnum), positive("dfden", dfden))

    def noncentral_chisquare(self, df: Operand, nonc: Operand, size: Ints | None = None) -> Array:
        """Sums of `df` squares of normal floats, whose means' squares sum to `nonc`."""
        parameters = positive("df", df), not_negative("nonc", nonc)
        return self._sample(_samplers.NONCENTRAL_CHISQUARE, size, *parameters)

    def noncentral_f(
        self, dfnum: Operand, dfden: Operand, nonc: Operand, size: Ints | None = None
    ) -> Array:
        """`f`, with a noncentral chi-squared numerator."""
        parameters = positive("dfnum", dfnum), positive("dfden", dfden), not_negative("nonc", nonc)
        return self._sample(_samplers.NONCENTRAL_F, size, *parameters)

    def standard_t(self, df: Operand, size: Ints | None = None) -> Array:
        """Floats of Student's t distribution."""
        return self._sample(_samplers.STUDENT, size, positive("df", df))

    def standard_cauchy(self, size: Ints | None = None) -> Array:
        """Cauchy floats of median 0 and quartiles -1 and 1."""
        return self._sample(_samplers.CAUCHY, size)

    def laplace(self, loc: Operand = 0.0, scale: Operand = 1.0, size: Ints | None = None) -> Array:
        """Floats that fall off exponentially on both sides of `loc`."""
        parameters = parameter("loc", loc), not_negative("scale", scale)
        return self._sample(_samplers.LAPLACE, size, *parameters)

    def logistic(self, loc: Operand = 0.0, scale: Operand = 1.0, size: Ints | None = None) -> Array:
        """Logistic floats of mean `loc`."""
        parameters = parameter("loc", loc), not_negative("scale", scale)
        return self._sample(_samplers.LOGISTIC, size, *parameters)

    def gumbel(self, loc: Operand = 0.0, scale: Operand = 1.0, size: Ints | None = None) -> Array:
        """Floats of Gumbel's distribution of maxima, with the mode `loc`."""
        parameters = parameter("loc", loc), not_negative("scale", scale)
        return self._sample(_samplers.GUMBEL, size, *parameters)

    def rayleigh(self, scale: Operand = 1.0, size: Ints | None = None) -> Array:
        """Rayleigh floats with the mode `scale`."""
        return self._sample(_samplers.RAYLEIGH, size, not_negative("scale", scale))

    def weibull(self, a: Operand, size: Ints | None = None) -> Array:
        """Weibull floats of shape `a` and scale 1."""
        return self._sample(_samplers.WEIBULL, size, not_negative("a", a))

    def pareto(self, a: Operand, size: Ints | None = None) -> Array:
        """Floats of Pareto's second kind of distribution, which starts at 0."""
        return self._sample(_samplers.PARETO, size, positive("a", a))

    def power(self, a: Operand, size: Ints | None = None) -> Array:
        """Floats from 0 to 1 with the density `a * x ** (a - 1)`."""
        return self._sample(_samplers.POWER, size, positive("a", a))

    def triangular(
        self, left: Operand, mode: Operand, right: Operand, size: Ints | None = None
    ) -> Array:
        """Floats whose density rises from `left` to `mode`, and falls to `right`."""
        low, peak, high = map(parameter, ("left", "mode", "right"), (left, mode, right))
        refuse((low > peak) | (peak > high) | (low == high), "left <= mode <= right, left < right")
        return self._sample(_samplers.TRIANGULAR, size, low, peak, high)

    def vonmises(self, mu: Operand, kappa: Operand, size: Ints | None = None) -> Array:
        """Angles from -pi to pi, which gather around `mu` as `kappa` grows."""
        parameters = parameter("mu", mu), not_negative("kappa", kappa)
        return self._sample(_samplers.VONMISES, size, *parameters)

    def wald(self, mean: Operand, scale: Operand, size: Ints | None = None) -> Array:
        """Inverse Gaussian floats, of variance `mean ** 3 / scale`."""
        return self._sample(_samplers.WALD, size, positive("mean", mean), positive("scale", scale))

    def poisson(self, lam: Operand = 1.0, size: Ints | None = None) -> Array:
        """Poisson counts of mean `lam`."""
        mean = parameter("lam", lam)
        refuse(~((mean >= 0) & (mean <= _MOST_POISSON)), f"0 <= lam <= {_MOST_POISSON}")
        self._check_counts(lambda: mean + 10 * np.sqrt(mean))
        return self._sample(_samplers.POISSON, size, mean)

    def binomial(self, n: Operand, p: Operand, size: Ints | None = None) -> Array:
        """The successes in `n` trials, each of probability `p`."""
        trials, chance = not_negative("n", n, np.int64), probability("p", p)
        self._check_counts(lambda: trials * chance + 10 * np.sqrt(trials * chance))
        return self._sample(_samplers.BINOMIAL, size, trials, chance)

    def geometric(self, p: Operand, size: Ints | None = None) -> Array:
        """The trials up to and including the first success."""
        chance = parameter("p", p)
        refuse(~((chance > 0) & (chance <= 1)), "0 < p <= 1")
        self._check_counts(lambda: 40 / chance)
        return self._sample(_samplers.GEOMETRIC, size, chance)

    def logseries(self, p: Operand, size: Ints | None = None) -> Array:
        """Counts from 1 on, with probabilities in proportion to `p ** k / k`."""
        ratio = parameter("p", p, self._float_dtype(float))
        refuse(~((ratio >= 0) & (ratio < 1)), "0 <= p < 1")
        self._check_counts(lambda: 40 / (1 - ratio))
        return self._sample(_samplers.LOGSERIES, size, ratio)

    def zipf(self, a: Operand, size: Ints | None = None) -> Array:
        """Counts from 1 to their dtype's largest, with probabilities in proportion to `k ** -a`."""
        power = parameter("a", a, self._float_dtype(float))
        refuse(~(power > 1), "a > 1")
        end = np.float64(2**31 if lacks(self._manager, INT64) else 2**63)
        return self._sample(_samplers.ZIPF, size, power, end)

    def negative_binomial(self, n: Operand, p: Operand, size: Ints | None = None) -> Array:
        """The failures before `n` successes."""
        count, chance = parameter("n", n), parameter("p", p)
        refuse(~((count > 0) & (chance > 0) & (chance <= 1)), "n > 0 and 0 < p <= 1")
        with np.errstate(all="ignore"):
            reach = (1 - chance) / chance * (count + 10 * np.sqrt(count))
        refuse(reach > _MOST_POISSON, "a smaller n or a larger p, whose counts fit int64")
        self._check_counts(lambda: reach)
        return self._sample(_samplers.NEGATIVE_BINOMIAL, size, count, chance)

    def dirichlet(self, alpha: Operand, size: Ints | None = None) -> Array:
        """Shares that sum to 1 along a last axis, in the mean as `alpha` does."""
        return _vectors.dirichlet(self, alpha, size)

    def multinomial(self, n: Operand, pvals: Operand, size: Ints | None = None) -> Array:
        """How many of `n` trials have each outcome. The last has what `pvals` leaves of 1."""
        return _vectors.multinomial(self, n, pvals, size)

    def multivariate_normal(
        self,
        mean: Operand,
        cov: Operand,
        size: Ints | None = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Array:
        """Normal vectors along a last axis, with that mean and covariance."""
        return _vectors.multivariate_normal(self, mean, cov, size, check_valid, tol, method)
