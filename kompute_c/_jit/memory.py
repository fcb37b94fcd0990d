"""Indexing, loads and stores. An index that is out of range reads zero and writes nothing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._codegen.access import Operand, accessors
from .._codegen.dtypes import (
    BOOL,
    FLOAT64,
    INT32,
    INT64,
    UINT64,
    DType,
    real_dtype,
    unit,
    value_type,
)
from .._codegen.narrowing import SINGLE
from .arithmetic import cast, computed, varies, zero
from .body import Body
from .intervals import bounds_of, fits, is_below, limits
from .module import Declaration, Module, Origin, Parameter
from .promotion import check_computable, type_of
from .terms import (
    Computed,
    Constant,
    Interval,
    Mistake,
    Numeric,
    Term,
    View,
    describe,
    integer_of,
    is_number,
    items_of,
)

# No length or grid passes these, so that adding a little to an index is known not to overflow.
MOST_LENGTH = {INT32: 2**31 - 2**19, INT64: 2**63 - 2**19}
_BITCASTS = {
    2: ("uint(float16BitsToUint16({}))", "uint16BitsToFloat16(uint16_t({}))"),
    4: ("floatBitsToUint({})", "uintBitsToFloat({})"),
    8: ("doubleBitsToUint64({})", "uint64BitsToDouble({})"),
}


def word_type(dtype: DType) -> str:
    """The unsigned GLSL type that holds the bits of a real `dtype`."""
    return "uint64_t" if dtype.itemsize == 8 else "uint"


def to_bits(code: str, dtype: DType) -> str:
    if dtype.kind in "fc":
        return _BITCASTS[real_dtype(dtype).itemsize][0].format(code)
    return f"{word_type(dtype)}({code})"


def from_bits(code: str, dtype: DType) -> str:
    if dtype.kind in "fc":
        return _BITCASTS[real_dtype(dtype).itemsize][1].format(code)
    return f"{value_type(dtype)}({code})"


def leaf_fields(dtype: DType) -> Iterator[tuple[tuple[str, ...], DType, int]]:
    """The way to each numeric field, its dtype, and how many of it one record has."""
    if dtype.names is None:
        yield (), dtype, 1
    for name in dtype.names or ():
        for fields, leaf, count in leaf_fields(dtype[name].base):
            yield (name, *fields), leaf, count * math.prod(dtype[name].shape)


def dense_strides(shape: Sequence[int], step: int) -> tuple[str, ...]:
    return tuple([str(step * math.prod(shape[axis + 1 :])) for axis in range(len(shape))])


def length(module: Module, code: str) -> Computed:
    """A length, or an index into the grid."""
    if module.integer != module.index:
        code = f"({value_type(module.integer)}({code}) | {value_type(module.integer)}(KC_ZERO))"
    bounds = Interval(0, MOST_LENGTH[module.index], frozenset([(code, 0)]))
    return Computed(code, module.integer, True, bounds=bounds)


class Storage:
    """What a View refers to. The methods take a View of one number."""

    label: str  # what errors call it
    offset_dtype: DType = INT32
    is_private = False

    def field(self, view: View, name: str) -> View:
        raise NotImplementedError

    def load(self, body: Body, view: View) -> str:
        raise NotImplementedError

    def store(self, body: Body, view: View, value: Computed) -> str:
        raise NotImplementedError

    def cell(self, body: Body, view: View, as_bits: bool) -> str:
        """What an atomic function takes: the element, or its bits."""
        raise Mistake(f"atomics need an argument or a shared array, which {self.label} is not")


class Global(Storage):
    """An argument. Offsets are in bytes, and all of its records are aligned to `alignment`."""

    def __init__(self, module: Module, position: int, name: str, dtype: DType, alignment: int):
        self.module, self.position, self.label = module, position, repr(name)
        self.dtype, self.alignment, self.offset_dtype = dtype, alignment, module.index
        self.stem, self._accessors = module.stems[position], dict[DType, str]()
        self.address = module.parameter(
            f"{self.stem}data", Parameter(Origin.READ, UINT64, position)
        )

    def view(self, rank: int) -> View:
        names = [f"{self.stem}{what}{axis}" for what in ("shape", "stride") for axis in range(rank)]
        words = [
            self.module.parameter(
                name, Parameter(Origin.LAYOUT, self.module.index, self.position, i)
            )
            for i, name in enumerate(names)
        ]
        shape = tuple([length(self.module, word) for word in words[:rank]])
        return View(self, self.dtype, shape, tuple(words[rank:]))

    def field(self, view: View, name: str) -> View:
        dtype = view.dtype[name]
        return replace(
            view,
            dtype=dtype.base,
            shape=view.shape + tuple(map(Constant, dtype.shape)),
            strides=view.strides + dense_strides(dtype.shape, dtype.base.itemsize),
            fields=(*view.fields, name),
        )

    def _place(self, view: View) -> tuple[int, int]:
        """The field's offset within a record, and the alignment that it is sure to have."""
        dtype, start, alignment = self.dtype, 0, self.alignment
        for name in view.fields:
            assert dtype.fields is not None
            start, field = start + dtype.fields[name][1], dtype[name]
            dtype = field.base
            alignment = math.gcd(alignment, dtype.itemsize if field.shape else 0)
        return start, math.gcd(alignment, start, view.dtype.itemsize)

    def _at(self, view: View, start: int) -> str:
        parts = ([view.offset.bare] if view.offset else []) + [str(start)] * bool(start)
        return f"ADDRESS({self.address}, {' + '.join(parts)})" if parts else self.address

    def _accessor(self, body: Body, dtype: DType) -> str:
        body.need(dtype)
        if dtype not in self._accessors:
            name = self._accessors[dtype] = f"{self.stem}{dtype.name}"
            self.module.declare(
                [f"kc_{what}_{name}" for what in ("To", "load", "store")],
                Declaration(
                    lambda: accessors(Operand(name, dtype, self.position in self.module.written))
                ),
            )
        return self._accessors[dtype]

    def load(self, body: Body, view: View) -> str:
        self.module.read.add(self.position)
        return self._load(body, view, view.dtype, *self._place(view))

    def _is_whole(self, dtype: DType, alignment: int) -> bool:
        return alignment >= dtype.itemsize and not (dtype in SINGLE and self.module.lacks_doubles)

    def _load(self, body: Body, view: View, dtype: DType, start: int, alignment: int) -> str:
        if dtype == FLOAT64 and self.module.lacks_doubles:
            return from_bits(self._load(body, view, UINT64, start, alignment), dtype)
        if self._is_whole(dtype, alignment):
            return f"kc_load_{self._accessor(body, dtype)}({self._at(view, start)})"
        # The fields of a packed record come in pieces.
        piece = real_dtype(dtype) if dtype.kind == "c" else unit(alignment)
        starts = range(0, dtype.itemsize, piece.itemsize)
        pieces = [self._load(body, view, piece, start + at, alignment) for at in starts]
        if dtype.kind == "c":
            return f"{value_type(dtype)}({', '.join(pieces)})"
        words = [
            f"{word_type(dtype)}({x}) << {8 * at}" for x, at in zip(pieces, starts, strict=True)
        ]
        return from_bits(" | ".join(words), dtype)

    def store(self, body: Body, view: View, value: Computed) -> str:
        body.note_write(self.position)
        start, alignment = self._place(view)
        code = body.operand(value if alignment == view.dtype.itemsize else body.held(value))
        return " ".join(self._store(body, view, view.dtype, start, alignment, code))

    def _store(
        self, body: Body, view: View, dtype: DType, start: int, alignment: int, code: str
    ) -> Iterator[str]:
        if dtype == FLOAT64 and self.module.lacks_doubles:
            yield from self._store(body, view, UINT64, start, alignment, to_bits(code, dtype))
            return
        if self._is_whole(dtype, alignment):
            yield f"kc_store_{self._accessor(body, dtype)}({self._at(view, start)}, {code});"
            return
        piece = real_dtype(dtype) if dtype.kind == "c" else unit(alignment)
        for at in range(0, dtype.itemsize, piece.itemsize):
            shifted = f"uint({to_bits(code, dtype)} >> {8 * at})"
            part = f"{code}.{'y' if at else 'x'}" if dtype.kind == "c" else shifted
            yield from self._store(body, view, piece, start + at, alignment, part)

    def cell(self, body: Body, view: View, as_bits: bool) -> str:
        start, alignment = self._place(view)
        if alignment < view.dtype.itemsize:
            raise Mistake(
                f"atomics need aligned elements, which {self.label} does not have: "
                "make a structured dtype with align=True"
            )
        body.note_write(self.position)
        self.module.read.add(self.position)
        dtype = np.dtype(f"u{view.dtype.itemsize}") if as_bits else view.dtype
        return f"kc_To_{self._accessor(body, dtype)}({self._at(view, start)}).at[0]"


def as_number(body: Body, term: Term) -> Term:
    """A 0-d array, such as a sum, is read. All else stays as it is."""
    return read(body, term) if isinstance(term, View) else term


def number_of(body: Body, term: Term, what: str = "a number") -> Numeric:
    term = as_number(body, term)
    if isinstance(term, Computed):
        return term
    if isinstance(term, tuple | View) or not is_number(term):
        advice = ": index it" if isinstance(term, View) and term.shape else ""
        if isinstance(term, tuple) and len(term) == body.module.rank:
            advice = f"; on a {len(term)}-D grid kl.index() is a tuple, and over= sets another grid"
        raise Mistake(f"expected {what}, got {describe(term)}{advice}")
    return term


def integer(body: Body, term: Term, what: str) -> Numeric:
    number = number_of(body, term, f"an integer as {what}")
    if type_of(body.module, number).dtype.kind not in "iu":
        raise Mistake(
            f"expected an integer as {what}, got {describe(number)}: convert it with int()"
        )
    return number


def locate(
    body: Body, term: Term, extent: Numeric, axis: int, label: str
) -> tuple[Computed, str | None]:
    """An index counted from the front, and GLSL for whether it is in range, unless it must be."""
    module, number = body.module, integer(body, term, "an index")
    value, fixed = integer_of(number), integer_of(extent)
    if value is not None:
        value += fixed if fixed is not None and -fixed <= value < 0 else 0
        # Beyond these it is out of range anyway.
        value = max(-MOST_LENGTH[module.index] - 1, min(value, MOST_LENGTH[module.index]))
        number = Constant(module.index.type(value))
    given = computed(body, number)
    low, high, _ = bounds = bounds_of(given) or limits(given.dtype)
    if low >= 0 and is_below(bounds, extent):
        return cast(body, given, INT32 if fixed is not None else module.index), None
    is_narrow = fits(low, high, INT32) and (fixed is not None or module.index == INT32)
    working = INT32 if is_narrow else INT64
    given, size = body.held(cast(body, given, working)), cast(body, extent, working).bare
    index = given
    # As a signed number, a huge uint64 would count from the end.
    if low < 0:
        index = given.named(body.temporary(working, f"FROM_END({given.code}, {size})"))
    inside = f"kc_inside({index.code}, {size})"
    if module.options.check:
        places = body.places()
        what = f"index {{}} is out of bounds for axis {axis} with size {{}}"
        entry = (what, label, high >= 2**63, places)
        if entry not in module.checks:
            module.checks.append(entry)
        report = module.parameter("report", Parameter(Origin.REPORT, UINT64))
        numbers = f"{module.checks.index(entry) + 1}u, int64_t({given.code}), int64_t({size})"
        body.emit(f"if (!{inside}) kc_report({report}, {numbers});")
    return Computed(index.code, working, index.weak, index.varying), inside


def check_count(indices: Sequence[Term], rank: int, label: str) -> None:
    if len(indices) != rank:
        wanted = "1 index" if rank == 1 else f"{rank} indices"
        advice = ", all within one pair of brackets" if 0 < len(indices) < rank else ""
        raise Mistake(f"{label} is {rank}-D and takes {wanted}{advice}, but got {len(indices)}")


def label_of(view: View) -> str:
    label: str = view.storage.label
    return f"field {view.fields[-1]!r} of {label}" if view.fields else label


def element(body: Body, view: View, indices: Sequence[Term]) -> View:
    """The View of one element."""
    check_count(indices, len(view.shape), label_of(view))
    dtype = view.storage.offset_dtype
    steps = [view.offset.bare] if view.offset else []
    checks = [view.inside.code] if view.inside else []
    varying = varies([view.offset, view.inside])
    for axis, (term, extent, stride) in enumerate(
        zip(indices, view.shape, view.strides, strict=True)
    ):
        index, inside = locate(body, term, extent, axis, label_of(view))
        code = index.code if index.dtype == dtype else f"{value_type(dtype)}({index.bare})"
        steps.append(code if stride == "1" else f"{code} * {stride}")
        checks += [inside] if inside else []
        varying |= index.varying
    # The same form whether or not an index needed a check, so that a variable can hold either.
    offset = Computed(f"({' + '.join(steps) or 0})", dtype, varying=varying)
    is_inside = Computed(f"({' && '.join(checks)})" if checks else "true", BOOL, varying=varying)
    return View(view.storage, view.dtype, (), (), view.fields, offset, is_inside)


def field(view: View, name: str) -> View:
    if name not in (view.dtype.names or ()):
        known = ", ".join(map(repr, view.dtype.names or ()))
        has = f"the fields {known}" if known else f"dtype {view.dtype}"
        raise Mistake(f"{label_of(view)} has no field or attribute {name!r}: it has {has}")
    result: View = view.storage.field(view, name)
    return result


def guard_of(view: View) -> str | None:
    return view.inside.bare if view.inside and view.inside.code != "true" else None


def load(body: Body, view: View) -> Computed:
    dtype = check_computable(view.dtype)
    code, guard = view.storage.load(body, view), guard_of(view)
    name = body.temporary(dtype, f"{guard} ? {code} : {zero(body, dtype)}" if guard else code)
    return Computed(
        name, dtype, False, view.storage.is_private or varies([view.offset, view.inside])
    )


def read(body: Body, view: View) -> Term:
    """What indexing gives: a number, or else a view of a record or of a field's own array."""
    return view if view.shape or view.dtype.names is not None else load(body, view)


def parts(body: Body, view: View) -> list[View] | None:
    """A record's fields, or the elements of a 1-D array whose length is constant."""
    if not view.shape:
        return [field(view, name) for name in view.dtype.names or ()]
    count = integer_of(view.shape[0])
    if count is None:
        return None
    first = replace(view, shape=view.shape[:1], strides=view.strides[:1])
    rest = {"shape": view.shape[1:], "strides": view.strides[1:]}
    return [replace(element(body, first, [Constant(i)]), **rest) for i in range(count)]  # type: ignore[arg-type]


def contents(body: Body, term: Term) -> Term:
    """With what each view holds now in its place, as far as their shapes are constant."""
    if (items := items_of(term)) is not None:
        return tuple([contents(body, item) for item in items])
    if not isinstance(term, View):
        return term
    if not term.shape and term.dtype.names is None:
        return load(body, term)
    inner = parts(body, term)
    if inner is None:
        raise Mistake(f"{label_of(term)} cannot be used whole: index it")
    return tuple([contents(body, part) for part in inner])


def store(body: Body, view: View, term: Term) -> None:
    """`term` has no views in it. A number goes to every part of a record, as in numpy."""
    if view.shape or view.dtype.names is not None:
        inner, items = parts(body, view), items_of(term)
        if inner is None:
            raise Mistake(f"{label_of(view)} cannot be assigned whole: index it")
        if items is not None and len(items) != len(inner):
            raise Mistake(f"{label_of(view)} takes {len(inner)} values here, but got {len(items)}")
        number = None if items is not None else number_of(body, term)
        number = body.held(number) if isinstance(number, Computed) else number
        for i, part in enumerate(inner):
            store(body, part, number or items[i])  # type: ignore[index]
        return
    value = cast(body, number_of(body, term), check_computable(view.dtype))
    statements, guard = view.storage.store(body, view, value), guard_of(view)
    statements = f"{{ {statements} }}" if statements.count(";") > 1 else statements
    body.emit(f"if ({guard}) {statements}" if guard else statements)
