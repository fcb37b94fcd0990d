"""One kernel's file scope: its parameters and declarations, of which only the used ones stay.

A function is translated several times while its types settle, so much is declared and then dropped.
"""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._codegen.dtypes import COMPLEX64, DType, complex_dtype
from .._codegen.narrowing import SINGLE
from .._codegen.values import Conversion, Number

_IDENTIFIER = re.compile(r"(?:P\.)?[A-Za-z]\w*")
_COMMENT = re.compile(r"//.*")


class Target(NamedTuple):
    """What the translation needs to know of a device."""

    features: frozenset[str]
    group_size: int
    max_invocations: int
    shared_bytes: int


class Options(NamedTuple):
    """The keywords of `jit`."""

    group: tuple[int, ...] = ()
    check: bool = False
    fastmath: bool = False


class Origin(enum.IntEnum):
    """Where a call finds a parameter; as in csrc/python/array/jit_call.c."""

    READ = 0
    WRITTEN = 1
    REPORT = 2
    IMAGE = 3
    LAYOUT = 4  # `detail` counts through an argument's shape, and then its strides
    GRID = 5
    NUMBER = 6


class Parameter(NamedTuple):
    origin: Origin
    dtype: DType
    position: int = 0
    detail: int = 0


class NeedsInt64(Exception):
    """A constant that meets only weak integers does not fit int32."""


@dataclass(eq=False)
class Declaration:
    # A function gives the text once the whole kernel is known.
    text: str | Callable[[], str]
    includes: set[str] = field(default_factory=set)
    dtypes: set[DType] = field(default_factory=set)
    owner: Any = None


class Names:
    """Makes GLSL identifiers of Python's. None is a keyword, a macro or a name of the library."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, wanted: str, suffix: str = "_") -> str:
        stem = re.sub(r"[\W_]+", "_", wanted[:40], flags=re.ASCII).strip("_")
        if not re.match(r"(?!(?:gl|kc)(?:_|$))[a-z]", stem, re.IGNORECASE):
            stem = f"v{stem}"
        name, number = stem + suffix, 1
        while name in self._taken:
            number += 1
            name = f"{stem}{number}{suffix}"
        self._taken.add(name)
        return name


def _identifiers(text: str) -> dict[str, None]:
    return dict.fromkeys(_IDENTIFIER.findall(_COMMENT.sub("", text)))


class Module:
    def __init__(
        self, target: Target, options: Options, rank: int, index: DType, integer: DType, real: DType
    ) -> None:
        """`index` holds offsets. `integer` and `real` are what weak numbers have when alone."""
        self.target, self.options, self.rank = target, options, rank
        self.index, self.integer, self.real = index, integer, real
        self.complex = complex_dtype(real) if real.itemsize > 4 else COMPLEX64
        self.group = (1,) * (rank - len(options.group)) + options.group if options.group else ()
        # Then a float64 is a float, in all but memory; see `_in_single` in program.py.
        self.lacks_doubles = "shaderFloat64" not in target.features
        self.names = Names()
        self.stems: list[str] = []  # each argument's, in the names of its parameters
        self.parameters: dict[str, Parameter] = {}
        self.declarations: dict[str, Declaration] = {}
        self.written: set[int] = set()
        self.read: set[int] = set()
        self.has_barrier = self.shares_writes = False
        # What check=True may report: a message, the array, whether it is unsigned, and where.
        self.checks: list[tuple[str, str, bool, list[tuple[str, str]]]] = []
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """The same object on each pass."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def parameter(self, name: str, parameter: Parameter) -> str:
        self.parameters[f"P.{name}"] = parameter
        return f"P.{name}"

    def number(self, number: Number) -> str:
        """A number that the call passes, once the extension has converted it."""
        if self.lacks_doubles:
            number = number._replace(dtype=SINGLE.get(number.dtype, number.dtype))
        position, dtype, conversion = number
        manner = "" if conversion == Conversion.CHECKED else f"_{conversion.name.lower()}"
        detail = ord(dtype.kind) | dtype.itemsize << 8 | conversion << 16
        return self.parameter(
            f"{self.stems[position]}{dtype.name}{manner}",
            Parameter(Origin.NUMBER, number.carrier, position, detail),
        )

    def declare(self, names: Iterable[str], declaration: Declaration) -> None:
        for name in names:
            self.declarations.setdefault(name, declaration)

    def link(self, roots: Iterable[str]) -> tuple[dict[Declaration, str], dict[str, Parameter]]:
        """What the GLSL of `roots` uses, with each declaration after those that it uses."""
        linked: dict[Declaration, str] = {}
        used: set[str] = set()

        def visit(text: str) -> None:
            for name in self.once(text, lambda: _identifiers(text)):
                declaration = self.declarations.get(name)
                is_new = name not in used
                used.add(name)
                if is_new and declaration and declaration not in linked:
                    own = declaration.text
                    own = own if isinstance(own, str) else own()
                    visit(own)
                    linked[declaration] = own

        for root in roots:
            visit(root)
        return linked, {name[2:]: one for name, one in self.parameters.items() if name in used}
