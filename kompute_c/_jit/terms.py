"""What the translator knows of a Python expression's value."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from .._codegen.dtypes import DType
from .._core import Array, Memory
from .._host import is_masked


class Interval(NamedTuple):
    """The least and the greatest value that an integer can have."""

    low: int
    high: int
    # Lengths of axes, by their GLSL, each with how far below it the integer is at least.
    gaps: frozenset[tuple[str, int]] = frozenset()


# What a condition says of variables, by their GLSL names: when it is false, and when it is true.
Facts: TypeAlias = tuple[dict[str, Interval], dict[str, Interval]]
# Which number within a tuple or a view.
Path: TypeAlias = tuple[int | str, ...]


class Mistake(Exception):
    """Something wrong in the user's function. `places` has its line, and then the calls to it."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.places: list[tuple[str, str]] = []
        self.is_placed = False


class Type(NamedTuple):
    """A weak number takes the dtype of what it meets, as Python's numbers do in numpy."""

    dtype: DType
    weak: bool = False


@dataclass(slots=True, eq=False)
class Constant:
    """Any Python object that is known while translating."""

    value: Any


@dataclass(slots=True, eq=False)
class Argument:
    """A Python number that each call passes. The extension converts it to each dtype it meets."""

    position: int
    kind: type


def bare(code: str) -> str:
    """An operand without the parentheses that it has as one."""
    return code[1:-1] if code[0] == "(" and code[-1] == ")" else code


@dataclass(slots=True, eq=False)
class Computed:
    """A number that only the device knows. Its GLSL has no effects, and reads no memory."""

    code: str  # it can be an operand as it stands, with parentheses if it needs them
    dtype: DType
    weak: bool = False
    varying: bool = False  # it may differ within a group
    bounds: Interval | None = None
    facts: Facts | None = None

    @property
    def bare(self) -> str:
        return bare(self.code)

    def named(self, code: str) -> Computed:
        return Computed(code, self.dtype, self.weak, self.varying, self.bounds)


Numeric: TypeAlias = Constant | Argument | Computed


@dataclass(slots=True, eq=False)
class View:
    """An array, a field of one, or one record. It refers to memory, as numpy's views do."""

    storage: Any  # a memory.Storage
    dtype: DType
    shape: tuple[Numeric, ...]
    strides: tuple[str, ...]
    fields: tuple[str, ...] = ()
    offset: Computed | None = None
    inside: Computed | None = None  # whether the indices so far were in range


class Fleeting:
    """A Constant's value that holds other terms, out of sight, and so cannot be kept."""

    misuse: ClassVar[str]


Term: TypeAlias = "Numeric | View | tuple[Term, ...]"

NONE = Constant(None)
_PYTHON_NUMBERS = (bool, int, float, complex)


def constant(value: Any) -> Constant:
    """A global, an attribute of one, or a default."""
    if isinstance(value, Array | Memory):
        raise Mistake(
            "a global or closure cannot be an Array, Tensor or Image: make it an argument"
        )
    if is_masked(value):
        raise Mistake("a masked array has masked elements, and kernels have no mask: fill it first")
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if not isinstance(value, np.generic) and type(value) not in _PYTHON_NUMBERS:
        # Such as the members of an IntEnum.
        value = next((kind(value) for kind in (int, float) if isinstance(value, kind)), value)
    return Constant(value)


def is_number(term: Term) -> bool:
    if isinstance(term, Constant):
        return type(term.value) in _PYTHON_NUMBERS or isinstance(term.value, np.number | np.bool_)
    return isinstance(term, Computed | Argument)


def integer_of(term: Term) -> int | None:
    """Its value, if it is a constant integer."""
    if isinstance(term, Constant) and isinstance(term.value, numbers.Integral):
        return int(term.value)
    return None


def items_of(term: Term) -> tuple[Term, ...] | None:
    """Its items, if it is a tuple. A constant list counts as one."""
    if isinstance(term, Constant) and isinstance(term.value, tuple | list):
        return tuple(map(constant, term.value))
    return term if isinstance(term, tuple) else None


def count_items(term: Term) -> int:
    """Those of nested tuples too."""
    return 1 + sum(map(count_items, term)) if isinstance(term, tuple) else 1


def is_known(term: Term) -> bool:
    return all(map(is_known, term)) if isinstance(term, tuple) else isinstance(term, Constant)


def known_value(term: Term) -> Any:
    """The Python object for a term that `is_known`."""
    if isinstance(term, tuple):
        return tuple(map(known_value, term))
    assert isinstance(term, Constant)
    return term.value


def map_numbers(term: Term, change: Callable[[Any, Path], Any], path: Path = ()) -> Term:
    """A copy of `term`, in which `change` has replaced each number."""
    if isinstance(term, tuple):
        return tuple([map_numbers(item, change, (*path, i)) for i, item in enumerate(term)])
    if isinstance(term, View):
        offset = term.offset and change(term.offset, (*path, "offset"))
        inside = term.inside and change(term.inside, (*path, "inside"))
        return replace(term, offset=offset, inside=inside)
    return change(term, path) if is_number(term) else term


def numbers_in(term: Term) -> dict[Path, Any]:
    found: dict[Path, Any] = {}
    map_numbers(term, lambda number, path: found.setdefault(path, number))
    return found


def expanded(term: Term) -> Term:
    """With each constant tuple taken apart, so that its numbers can become variables."""
    items = items_of(term)
    return term if items is None else tuple(map(expanded, items))


def structure(term: Term) -> Hashable:
    """All that two values of one variable must have in common."""
    if isinstance(term, tuple):
        return tuple(map(structure, term))
    if isinstance(term, View):
        return term.storage, term.fields, len(term.shape), term.offset is None, term.inside is None
    if isinstance(term, Constant) and not is_number(term):
        return term.value if isinstance(term.value, str) else id(term.value)
    return float


def describe(term: Term) -> str:
    """What to call it in an error."""
    if (items := items_of(term)) is not None:
        return f"a tuple of {len(items)}"
    if isinstance(term, View):
        kind = f"a {len(term.shape)}-D array" if term.shape or not term.dtype.names else "a record"
        return f"{kind} of {term.storage.label}" if term.fields or term.offset else kind
    if isinstance(term, Computed):
        names = {"b": "a bool", "i": "an int", "f": "a float", "c": "a complex number"}
        return names[term.dtype.kind] if term.weak else f"a number of dtype {term.dtype}"
    if isinstance(term, Argument):
        return f"{'an' if term.kind is int else 'a'} {term.kind.__name__}"
    assert isinstance(term, Constant)
    value = term.value
    if value is None or is_number(term):
        return str(value)
    if callable(value) or isinstance(value, ModuleType):
        return str(getattr(value, "__name__", f"an object of type {type(value).__name__}"))
    return str(getattr(value, "description", f"an object of type {type(value).__name__}"))
