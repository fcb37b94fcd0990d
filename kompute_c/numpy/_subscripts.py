"""What einsum's subscripts mean, and in which order to contract. A label is one character."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import string
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

Shape: TypeAlias = tuple[int, ...]
Path: TypeAlias = tuple[tuple[int, ...], ...]

# In the order of sublists' numbers, which is also that of an implicit output.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
# The axes under an ellipsis get labels from here up, counted from the right as they broadcast.
_FIRST_UNNAMED = 0x100


class Input(NamedTuple):
    """An operand as a view with one axis for each label, and none of length 1."""

    shape: Shape
    axes: tuple[Shape, ...] | None  # of the operand, behind each axis; None if they are its own
    summed: Shape  # the axes that nothing else has


class Factor(NamedTuple):
    """One side of a product: the term at `place`, transposed and then reshaped."""

    place: int
    axes: Shape
    shape: Shape


class Step(NamedTuple):
    """A product of two terms, which are taken from the list as it joins the end."""

    left: Factor
    right: Factor
    sums: bool
    shape: Shape


class Contraction(NamedTuple):
    """The steps, and the transposition and shape that make the result of the last term."""

    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]
    axes: Shape
    shape: Shape
    is_view: bool  # there is one operand, and the output has all its labels


def from_sublists(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """(subscripts, operands) for einsum's form `a, [0, 1], b, [1, 2], [0, 2]`."""
    paired = len(arguments) // 2 * 2
    inputs = ",".join(map(_spelled, arguments[1:paired:2]))
    output = "".join(f"->{_spelled(last)}" for last in arguments[paired:])
    return inputs + output, arguments[:paired:2]


def _spelled(sublist: Iterable[Any]) -> str:
    labels = [label if label is ... else operator.index(label) for label in sublist]
    if not all(label is ... or 0 <= label < len(_LETTERS) for label in labels):
        raise ValueError(f"expected subscripts from 0 to {len(_LETTERS) - 1}, got {sublist}")
    return "".join("..." if label is ... else _LETTERS[label] for label in labels)


def _expanded(term: str, unnamed: int) -> str:
    """`term` with `unnamed` labels in place of its ellipsis."""
    before, ellipsis, after = term.partition("...")
    if wrong := set(before + after).difference(_LETTERS):
        raise ValueError(f"expected letters and at most one '...' in {term!r}, got {min(wrong)!r}")
    labels = [chr(_FIRST_UNNAMED + i) for i in reversed(range(unnamed if ellipsis else 0))]
    return before + "".join(labels) + after


@functools.lru_cache(maxsize=1024)
def parse(subscripts: str, ndims: Shape) -> tuple[tuple[str, ...], str]:
    """(the labels of each operand's axes, those of the result's)"""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    given = inputs.split(",")
    if len(given) != len(ndims):
        raise ValueError(f"{subscripts!r} expected {len(given)} operands, got {len(ndims)}")
    terms, unnamed = [], 0
    for place, (term, ndim) in enumerate(zip(given, ndims, strict=True)):
        extra = ndim - len(term.replace("...", ""))
        terms.append(_expanded(term, extra))
        if len(terms[-1]) != ndim:
            raise ValueError(
                f"subscripts {term!r} do not fit operand {place}, of {ndim} dimensions"
            )
        unnamed = max(unnamed, extra)
    if not arrow:
        output = "..." + "".join(letter for letter in _LETTERS if inputs.count(letter) == 1)
    if unnamed and "..." not in output:
        raise ValueError(f"expected '...' in the output of {subscripts!r}, for the operands' own")
    labels = _expanded(output, unnamed)
    if len(set(labels)) != len(labels) or not set(labels) <= set("".join(terms)):
        raise ValueError(f"expected distinct output labels that the operands have, got {output!r}")
    return tuple(terms), labels


def _lengths(terms: Sequence[str], shapes: Sequence[Shape]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for term, shape in zip(terms, shapes, strict=True):
        own: dict[str, int] = {}
        for label, length in zip(term, shape, strict=True):
            if own.setdefault(label, length) != length:
                raise ValueError(f"expected axes of one length for {label!r}, got shape {shape}")
            if lengths.get(label, 1) == 1:
                lengths[label] = length
            elif length not in (1, lengths[label]):
                name = repr(label) if label in _LETTERS else "'...'"
                raise ValueError(f"the axes {name} of shapes {shapes} do not broadcast")
    return lengths


class _Planner:
    """Follows the labels of the terms as pairs of them are replaced by their product."""

    def __init__(self, terms: list[str], output: str, lengths: dict[str, int]) -> None:
        self.terms, self.output, self.lengths = terms, output, lengths
        self.steps: list[Step] = []

    def shape(self, labels: Iterable[str]) -> Shape:
        return tuple(self.lengths[label] for label in labels)

    def size(self, labels: Iterable[str]) -> int:
        return math.prod(self.shape(labels))

    def needed(self, *places: int) -> set[str]:
        """The labels that the output has, or a term that is not at `places`."""
        return set(self.output).union(*[t for i, t in enumerate(self.terms) if i not in places])

    def cost(self, pair: tuple[int, int]) -> tuple[bool, int, int]:
        """Outer products come last. Before them comes what frees most memory, then least work."""
        a, b = (set(self.terms[place]) for place in pair)
        growth = self.size((a | b) & self.needed(*pair)) - self.size(a) - self.size(b)
        return a.isdisjoint(b), growth, self.size(a | b)

    def contract(self, group: Sequence[int]) -> None:
        """Replaces the terms at the places in `group` by one at the end."""
        while len(group) > 1:
            pair = min(itertools.combinations(group, 2), key=self.cost)
            self.multiply(*pair)
            group = [i - (i > pair[0]) - (i > pair[1]) for i in group if i not in pair]
            group.append(len(self.terms) - 1)

    def multiply(self, first: int, second: int) -> None:
        a, b, needed = self.terms[first], self.terms[second], self.needed(first, second)
        rank = (self.output + a + b).index
        shared = set(a) & set(b)
        summed = "".join(label for label in a if label in shared - needed)
        labels = "".join(sorted(set(a + b) & needed, key=rank))
        if summed:
            batch = "".join(label for label in labels if label in shared)
            # Rows and columns keep their operands' order, in which they can merge with no copy.
            rows, columns = ("".join(c for c in term if c not in shared) for term in (a, b))
            if rows and columns and rank(columns[0]) < rank(rows[0]):
                first, second, rows, columns = second, first, columns, rows
            left = self.matrices(first, batch, rows, summed)
            right = self.matrices(second, batch, summed, columns)
            labels = batch + rows + columns
        else:
            left, right = self.spread(first, labels), self.spread(second, labels)
        self.steps.append(Step(left, right, bool(summed), self.shape(labels)))
        self.terms = [t for i, t in enumerate(self.terms) if i not in (first, second)] + [labels]

    def matrices(self, place: int, batch: str, rows: str, columns: str) -> Factor:
        axes = tuple(map(self.terms[place].index, batch + rows + columns))
        return Factor(place, axes, (*self.shape(batch), self.size(rows), self.size(columns)))

    def spread(self, place: int, labels: str) -> Factor:
        term = self.terms[place]
        axes = tuple(term.index(label) for label in labels if label in term)
        return Factor(place, axes, tuple(self.lengths[c] if c in term else 1 for c in labels))


@functools.lru_cache(maxsize=1024)
def plan(subscripts: str, shapes: tuple[Shape, ...], path: Path | None) -> Contraction:
    """Without a `path` as `np.einsum_path` gives one, the order is greedy."""
    terms, output = parse(subscripts, tuple(map(len, shapes)))
    lengths = _lengths(terms, shapes)
    # An axis of length 1 is left out, and so it broadcasts.
    distinct = [
        "".join(dict.fromkeys(label for label, n in zip(term, shape, strict=True) if n != 1))
        for term, shape in zip(terms, shapes, strict=True)
    ]
    planner = _Planner(distinct, output, lengths)
    inputs = []
    for place, (term, labels) in enumerate(zip(terms, tuple(distinct), strict=True)):
        needed = planner.needed(place)
        axes = tuple(tuple(i for i, own in enumerate(term) if own == label) for label in labels)
        summed = tuple(i for i, label in enumerate(labels) if label not in needed)
        inputs.append(Input(planner.shape(labels), None if labels == term else axes, summed))
        planner.terms[place] = "".join(label for label in labels if label in needed)

    _follow(planner, [range(len(terms))] if path is None else path)
    (last,) = planner.terms
    order = tuple(last.index(label) for label in output if label in last)
    is_view = len(terms) == 1 and set(terms[0]) == set(output)
    return Contraction(tuple(inputs), tuple(planner.steps), order, planner.shape(output), is_view)


def _follow(planner: _Planner, path: Sequence[Sequence[int]]) -> None:
    # The places of the planner's terms as the path numbers them: it moves a lone term to the end.
    places = list(range(len(planner.terms)))
    for group in path:
        if not group or len(set(group) & set(range(len(places)))) != len(group):
            raise ValueError(f"expected distinct terms below {len(places)} in a path, got {group}")
        chosen = [places[i] for i in group]
        planner.contract(chosen)
        places = [place for place in places if place not in chosen]
        if len(chosen) > 1:
            places = [place - sum(one < place for one in chosen) for place in places]
        places.append(len(places) if len(chosen) > 1 else chosen[0])
    if len(places) > 1:
        raise ValueError(f"expected a path that contracts every operand, got {path}")
