"""numpy's names, results, broadcasting and type promotion, on Arrays."""

# ruff: noqa: F401, F403

import importlib as _importlib
import typing as _typing

import numpy as _numpy
from numpy import (
    False_,
    True_,
    broadcast_shapes,
    e,
    errstate,
    euler_gamma,
    exceptions,
    float16,
    float32,
    float64,
    geterr,
    inf,
    int8,
    int16,
    int32,
    int64,
    nan,
    ndindex,
    newaxis,
    pi,
    seterr,
    uint8,
    uint16,
    uint32,
    uint64,
)
from numpy import bool_ as bool

from .._core import Array as _Array
from .._publish import publish as _publish
from . import _special as special
from . import cuda as cuda
from . import lib as lib
from ._applying import *
from ._bits import *
from ._calculus import *
from ._closeness import *
from ._complex import *
from ._conversion import *
from ._copying import *
from ._counting import *
from ._creation import *
from ._cupy import *
from ._dtypes import *
from ._editing import *
from ._einsum import *
from ._files import *
from ._functions import *
from ._gathering import *
from ._grids import *
from ._index_arrays import *
from ._inspection import __array_api_version__, __array_namespace_info__
from ._interpolation import *
from ._joining import *
from ._mathematics import *
from ._matmul import *
from ._matrices import *
from ._nan import *
from ._nonzero import *
from ._ordering import *
from ._orders import *
from ._padding import *
from ._polynomials import *
from ._printing import *
from ._products import *
from ._quantiles import *
from ._queries import *
from ._ranges import *
from ._reductions import *
from ._running_products import *
from ._scan import *
from ._scattering import *
from ._searching import *
from ._selecting import *
from ._sets import *
from ._signals import *
from ._sorting import *
from ._splitting import *
from ._statistics import *
from ._views import *
from ._windows import *

# isort: split
from . import fft as fft
from . import linalg as linalg

bool_ = bool
ndarray = _Array

__all__ = [name for name in dir() if name[0].isalpha()]

_members = [globals()[name] for name in __all__ if globals()[name] is not vars(_numpy).get(name)]
_publish(__name__, *[one for one in _members if callable(one) and not isinstance(one, type)])

__all__ += ["random"]

if _typing.TYPE_CHECKING:
    from . import random as random
else:

    def __dir__():
        return sorted({*globals(), "random"})

    def __getattr__(name):
        # It needs numpy.random, whose import is slow and can swallow a Ctrl-C.
        if name == "random":
            return _importlib.import_module(".random", __name__)
        # The modules are slow to import, and do no arithmetic on Arrays. A program that checks
        # the version asks which of numpy's rules hold.
        if name in ("testing", "typing", "__version__"):
            return getattr(_numpy, name)
        message = f"module {__name__!r} has no attribute {name!r}"
        if name in ("vectorize", "frompyfunc"):
            message += ": it is not implemented; call the function from a kernel made by kc.jit"
        elif name in _numpy.__all__ and name[0] != "_":
            message += ": it is not implemented; use numpy's on a.numpy(), and upload with asarray"
        raise AttributeError(message)
