"""Methods of the extension's types that are the library's functions."""

from .._array import Array as Array
from ._creation import full as _full


def full(manager, shape, fill_value, dtype):
    return _full(shape, fill_value, dtype, device=manager)
