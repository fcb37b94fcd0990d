"""numpy.linalg, on stacks of matrices that stay on the device."""

# ruff: noqa: F401, F403

from numpy.linalg import LinAlgError as LinAlgError

from ..._publish import publish as _publish
from ._eigen import *
from ._eigen import EighResult, EigResult
from ._elimination import *
from ._elimination import SlogdetResult
from ._least_squares import *
from ._norms import *
from ._products import *
from ._qr import *
from ._qr import QRResult
from ._svd import *
from ._svd import SVDResult

_names = [name for name in dir() if name[0].isalpha()]
# The named tuples are here only for pickles to find.
__all__ = [name for name in _names if not name.endswith("Result")]

_publish(__name__, *[globals()[name] for name in _names if name != "LinAlgError"])
