"""Reduces the shapes and strides of two operands to the batch of products that shaders take."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ._arguments import collapse


class Layout(NamedTuple):
    """Where an operand's elements lie, in bytes."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    # A copy made for the kernel: C order, each line starting on 16 bytes and zero up to the next.
    packed: bool = False


def packed_layout(shape: tuple[int, ...], itemsize: int) -> Layout:
    strides = [itemsize, -(-shape[-1] * itemsize // 16) * 16]
    for length in shape[-2:0:-1]:
        strides.append(strides[-1] * length)
    return Layout(shape, tuple(reversed(strides[: len(shape)])), 0, packed=True)


class Factor(NamedTuple):
    """One operand: `extent` rows of a or columns of b, and its strides in bytes."""

    extent: int
    outer: int
    depth: int
    batch: tuple[int, ...]
    layout: Layout

    def line_starts(self, itemsize: int) -> tuple[int, ...]:
        """Distances whose multiples add up to where each contiguous line starts; pitch first."""
        pitch = self.outer if self.depth == itemsize else self.depth
        return pitch, self.layout.offset, *self.batch


class Problem(NamedTuple):
    a: Factor
    b: Factor
    k: int
    batch: tuple[int, ...]

    @property
    def batches(self) -> int:
        return math.prod(self.batch)

    def constants(self) -> dict[str, object]:
        """The push constants of matmul_problem.glsl, which has two batch axes."""
        a, b = self.a, self.b
        return {
            "a_outer": a.outer,
            "a_depth": a.depth,
            "a_batch": (0, 0, *a.batch)[-2:],
            "b_outer": b.outer,
            "b_depth": b.depth,
            "b_batch": (0, 0, *b.batch)[-2:],
            "m": a.extent,
            "n": b.extent,
            "k": self.k,
            "batches": self.batches,
            "inner_batches": (1, *self.batch)[-1],
        }


def result_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of a @ b; ValueError if there is none."""
    if not a or not b:
        raise ValueError(f"matmul expected at least one dimension each, got shapes {a} and {b}")
    if a[-1] != b[-2:][0]:
        raise ValueError(
            f"matmul expected the summed axes to match, got {a[-1]} and {b[-2:][0]}"
            f" from shapes {a} and {b}"
        )
    try:
        batch = np.broadcast_shapes(a[:-2], b[:-2])
    except ValueError:
        raise ValueError(
            f"matmul expected batch axes that broadcast, got shapes {a} and {b}"
        ) from None
    return (*batch, *a[-2:-1], *b[1:][-1:])


def _batch_strides(layout: Layout, rank: int) -> tuple[int, ...]:
    own = zip(layout.shape[:-2], layout.strides[:-2], strict=True)
    strides = [0 if length == 1 else stride for length, stride in own]
    return (0,) * (rank - len(strides)) + tuple(strides)


def describe(a: Layout, b: Layout, itemsize: int) -> Problem:
    """The product of two operands that are not empty, in as few and as large matrices as can be."""
    whole = batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    m, a_outer = (a.shape[-2], a.strides[-2]) if len(a.shape) > 1 else (1, 0)
    n, b_outer = (b.shape[-1], b.strides[-1]) if len(b.shape) > 1 else (1, 0)
    # Rows are one more axis along which b stays the same, so batch axes can merge with them.
    batch, (a_batch, b_batch) = collapse(
        (*batch, m), (*_batch_strides(a, len(batch)), a_outer), (*_batch_strides(b, len(batch)), 0)
    )
    if batch and b_batch[-1] == 0:
        m, a_outer = batch[-1], a_batch[-1]
        batch, a_batch, b_batch = batch[:-1], a_batch[:-1], b_batch[:-1]
    if len(batch) > 2:
        # Copies with the whole batch shape have only one batch axis between them.
        a, b = (packed_layout((*whole, *one.shape[-2:]), itemsize) for one in (a, b))
        return describe(a, b, itemsize)
    return Problem(
        Factor(m, a_outer, a.strides[-1], a_batch, a),
        Factor(n, b_outer, b.strides[-2:][0], b_batch, b),
        a.shape[-1],
        batch,
    )
