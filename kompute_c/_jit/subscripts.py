"""Subscripts, attributes and unpacking, of arrays, images, tuples and constants."""

from __future__ import annotations

import ast
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._codegen.dtypes import BOOL
from . import memory
from .arithmetic import cast, choose, computed, zero
from .body import Body
from .cells import table
from .images import texture_of
from .operators import on_host, operate, part_of
from .promotion import common_type, type_of
from .terms import (
    Computed,
    Constant,
    Fleeting,
    Interval,
    Mistake,
    Term,
    View,
    describe,
    expanded,
    integer_of,
    is_known,
    is_number,
    items_of,
    map_numbers,
    numbers_in,
    structure,
)


@dataclass(frozen=True)
class Method(Fleeting):
    """`number.conjugate` or `number.astype`, before it is called."""

    name: str
    number: Term
    misuse = "a number's method must be called at once"


def _indices(key: Term) -> tuple[Term, ...]:
    items = items_of(key)
    indices = (key,) if items is None else items
    for index in indices:
        value = index.value if isinstance(index, Constant) else 0
        if isinstance(value, slice) or value is None or value is Ellipsis:
            raise Mistake("a kernel indexes single elements: slice the array before the call")
    return indices


def _name_of(key: Term) -> str | None:
    return key.value if isinstance(key, Constant) and isinstance(key.value, str) else None


def place(body: Body, base: Term, key: Term) -> View:
    """The memory that `base[key]` names."""
    if isinstance(base, Constant) and isinstance(base.value, np.ndarray):
        base = table(body, base.value)
    if not isinstance(base, View):
        raise Mistake(f"{describe(base)} cannot be {'changed' if items_of(base) else 'indexed'}")
    name = _name_of(key)
    return memory.element(body, base, _indices(key)) if name is None else memory.field(base, name)


def subscript(body: Body, base: Term, key: Term) -> Term:
    if texture := texture_of(base):
        indices = _indices(key)
        if texture.channels and len(indices) == texture.rank + 1:
            return subscript(body, texture.load(body, indices[:-1]), indices[-1])
        return texture.load(body, indices)
    items = items_of(base)
    if items is not None and isinstance(key, Constant) and not isinstance(key.value, tuple):
        try:
            return items[key.value]  # type: ignore[no-any-return]
        except IndexError:
            raise Mistake(f"index {key.value} is out of range for {describe(base)}") from None
        except TypeError:
            raise Mistake(f"expected an integer as an index, got {describe(key)}") from None
    if items is not None:
        return _pick(body, items, key)
    if isinstance(base, Constant) and _is_known_item(base.value, key):
        return on_host(operator.getitem, base, key)
    return memory.read(body, place(body, base, key))


def _is_known_item(container: object, key: Term) -> bool:
    """An ndarray's item is known only if it is one number, and in range."""
    if not isinstance(container, np.ndarray):
        return is_known(key)
    indices = [integer_of(index) for index in _indices(key)]
    pairs = zip(indices, container.shape, strict=False)
    is_inside = all(index is not None and -size <= index < size for index, size in pairs)
    return is_inside and len(indices) == container.ndim and not container.dtype.names


def _pick(body: Body, items: Sequence[Term], key: Term) -> Term:
    """An item of a tuple, by an index that only the device knows."""
    items = [expanded(item) for item in items]
    if len({structure(item) for item in items}) != 1:
        raise Mistake("a tuple takes an index that is not constant only if all its items are alike")
    columns = [numbers_in(item) for item in items]
    index, inside = memory.locate(body, key, Constant(len(items)), 0, "the tuple")
    index = body.held(index)

    def pick(_: object, path: tuple[int | str, ...]) -> Term:
        numbers = [column[path] for column in columns]
        kind = common_type(body.module, numbers)
        result: Term = Computed(zero(body, kind.dtype), *kind)
        if all(isinstance(number, Constant) for number in numbers):
            values = on_host(lambda *given: np.array(given, kind.dtype), *numbers).value
            at = Computed(
                index.code, index.dtype, False, index.varying, Interval(0, len(items) - 1)
            )
            view = memory.element(body, table(body, values), [at])
            view.inside = Computed(inside or "true", BOOL)
            return cast(body, memory.load(body, view), *kind)
        for position, number in enumerate(numbers):
            chosen = Computed(f"({index.code} == {position})", BOOL, varying=index.varying)
            result = choose(body, chosen, cast(body, number, *kind), result)
        return body.held(computed(body, result))  # type: ignore[arg-type]

    return map_numbers(items[0], pick)


def _of_array(body: Body, shape: tuple[Term, ...], name: str) -> Term:
    if name == "size":
        size: Term = shape[0] if shape else Constant(1)
        for extent in shape[1:]:
            size = operate(body, ast.Mult, size, extent)
        return size
    return shape if name == "shape" else Constant(len(shape))


def attribute(body: Body, base: Term, name: str) -> Term:
    if isinstance(base, View) and not base.shape and name in (base.dtype.names or ()):
        return memory.read(body, memory.field(base, name))
    if array := base if isinstance(base, View) else texture_of(base):
        if name == "dtype":
            return Constant(array.dtype)
        if name in ("shape", "size", "ndim"):
            return _of_array(body, array.shape, name)
        if isinstance(base, View) and (base.shape or base.dtype.names):
            return memory.field(base, name)
        if not isinstance(base, View):
            raise Mistake(f"an Image has no attribute {name!r} in a kernel")
    if isinstance(base, Constant):
        return on_host(getattr, base, Constant(name))
    if not isinstance(base, tuple):
        if name in ("real", "imag"):
            return part_of(body, base, name)
        if name in ("conjugate", "conj", "astype"):
            return Constant(Method(name, base))
        if name == "dtype":
            return Constant(type_of(body.module, memory.number_of(body, base)).dtype)
    raise Mistake(f"{describe(base)} has no attribute {name!r} in a kernel")


def unpack(body: Body, term: Term) -> tuple[Term, ...]:
    if isinstance(term, Constant) and isinstance(term.value, np.ndarray | range):
        term = on_host(tuple, term)
    items = items_of(term)
    if items is None and isinstance(term, View) and (term.shape or term.dtype.names):
        parts = memory.parts(body, term)
        items = None if parts is None else tuple([memory.read(body, part) for part in parts])
    if items is None:
        advice = "; on a 1-D grid an index is one int" if is_number(term) else ""
        raise Mistake(f"cannot unpack {describe(term)}{advice}")
    return items
