"""The parts of `numpy.lib` that work on Arrays."""

from . import stride_tricks

__all__ = ["stride_tricks"]
