"""The functions that rearrange elements: as views, by joining, or by indices."""

from . import _gathering, _joining, _views
from ._gathering import *  # noqa: F403
from ._joining import *  # noqa: F403
from ._views import *  # noqa: F403

__all__: list[str] = []
__all__ += _gathering.__all__
__all__ += _joining.__all__
__all__ += _views.__all__
