"""What the array API standard lets a program ask of a namespace."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._codegen.dtypes import TYPES, DType
from .._manager import Manager, default_manager
from .._planners.widths import lacks, narrow
from ._arguments import manager_of
from ._dtypes import isdtype

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
__array_api_version__ = VERSIONS[-1]

_MOST_DIMENSIONS = 32


class __array_namespace_info__:
    """A device is a Manager, and None stands for the default one."""

    __module__ = "kompute_c.numpy"

    def capabilities(self) -> dict[str, Any]:
        """The first two hold only outside a capture."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MOST_DIMENSIONS,
        }

    def default_device(self) -> Manager:
        return default_manager()

    def devices(self) -> tuple[Manager, ...]:
        """Only the default Manager, since listing another would mean opening it."""
        return (default_manager(),)

    def default_dtypes(self, *, device: Manager | None = None) -> dict[str, DType]:
        manager = manager_of(device=device)
        kinds = {"real floating": float, "complex floating": complex, "integral": int}
        return {
            name: narrow(manager, kind) for name, kind in (kinds | {"indexing": np.intp}).items()
        }

    def dtypes(self, *, device: Manager | None = None, kind: Any = None) -> dict[str, DType]:
        """Those of the standard's dtypes that the device computes with."""
        manager = manager_of(device=device)
        features = manager._properties["features"]
        return {
            dtype.name: dtype
            for dtype, row in TYPES.items()
            if row.arithmetic is not None and dtype != np.float16 and not lacks(manager, dtype)
            if features.issuperset(row.features) and (kind is None or isdtype(dtype, kind))
        }
