"""numpy.fft on Arrays."""

# ruff: noqa: F403

from ..._publish import publish as _publish
from ._frequencies import *
from ._transforms import *

__all__ = [name for name in dir() if name[0].isalpha()]

_publish(__name__, *[globals()[name] for name in __all__])
