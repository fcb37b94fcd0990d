"""Special functions as ufuncs on Arrays, with scipy.special's names, values and dtypes."""

from .numpy._special import erf, erfc, erfinv, expit, gammaln, logit, ndtr

__all__ = ["erf", "erfc", "erfinv", "expit", "gammaln", "logit", "ndtr"]
