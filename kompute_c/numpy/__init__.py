"""numpy's names, results, broadcasting and type promotion, on Arrays."""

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
from numpy import bool_ as bool  # noqa: A004

from . import (
    _copying,
    _counting,
    _creation,
    _functions,
    _manipulation,
    _matmul,
    _reductions,
    _scan,
    _sorting,
    random,
)
from ._copying import *
from ._counting import *
from ._creation import *
from ._functions import *
from ._manipulation import *
from ._matmul import *
from ._reductions import *
from ._scan import *
from ._sorting import *

bool_ = bool

__all__ = ["bool", "bool_", "e", "inf", "nan", "newaxis", "pi", "random"]
__all__ += ["float16", "float32", "float64", "int8", "int16", "int32", "int64"]
__all__ += ["uint8", "uint16", "uint32", "uint64"]
__all__ += _copying.__all__
__all__ += _counting.__all__
__all__ += _creation.__all__
__all__ += _functions.__all__
__all__ += _manipulation.__all__
__all__ += _matmul.__all__
__all__ += _reductions.__all__
__all__ += _scan.__all__
__all__ += _sorting.__all__
