"""numpy's names, results, broadcasting and type promotion, on Arrays."""

# ruff: noqa: F401, F403

from numpy import bool_ as bool
from numpy import (
    e,
    float16,
    float32,
    float64,
    inf,
    int8,
    int16,
    int32,
    int64,
    nan,
    newaxis,
    pi,
    uint8,
    uint16,
    uint32,
    uint64,
)

from .._publish import publish as _publish
from . import random as random
from ._copying import *
from ._counting import *
from ._creation import *
from ._functions import *
from ._gathering import *
from ._joining import *
from ._matmul import *
from ._queries import *
from ._reductions import *
from ._scan import *
from ._searching import *
from ._sorting import *
from ._views import *

bool_ = bool

__all__ = [name for name in dir() if name[0].isalpha()]

_members = map(globals().__getitem__, __all__)
_publish(__name__, *[one for one in _members if callable(one) and not isinstance(one, type)])
