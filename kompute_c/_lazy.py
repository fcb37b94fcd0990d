"""Modules that are imported on first use, which keeps `import kompute_c` quick."""

from importlib import import_module
from typing import Any


class LazyModule:
    """Stands for one of the package's modules. After the first use, an attribute costs no more."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(import_module(self._name, __package__), attribute)
        setattr(self, attribute, value)
        return value
