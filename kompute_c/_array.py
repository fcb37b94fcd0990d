"""Names that pickles of release 0.1.0 refer to."""

from typing import Any

from numpy.typing import NDArray

from ._core import Array
from ._manager import default_manager


def _unpickle(values: NDArray[Any]) -> Array:
    return default_manager().array(values)
