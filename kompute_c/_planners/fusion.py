"""Joins the loops of pending results into one. csrc/array/expression.c chooses them."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from .._codegen.program import Leaves, write_program
from .._codegen.values import Value, substituted
from .._manager import Manager
from . import map, reduce, rows
from .loops import Body, Loop

# A kc_step.
_STEP = struct.Struct("Q6hhbb")


def fused_loop(
    manager: Manager, bodies: Sequence[Body | None], steps: bytes, by_rows: bool
) -> Loop | None:
    """Its arrays are the leaves and then the outputs, and its numbers are each step's in turn.

    A step with no body is a copy. The last step is always an output.
    """
    arrays: dict[int, Value] = {}
    numbers: list[Value] = []
    values: list[Value] = []
    reductions: list[Body] = []
    outputs: list[tuple[Value, bool]] = []
    for body, (_, *sources, count, stored, per_row) in zip(
        bodies, _STEP.iter_unpack(steps), strict=True
    ):
        if body is None:
            values.append(values[sources[0]])
        else:
            given = {leaf: Value(leaf.dtype, number=leaf.number) for leaf in body.leaves.numbers}
            numbers += given.values()
            for leaf, source in zip(body.leaves.arrays, sources[:count], strict=True):
                if source < 0:
                    given[leaf] = arrays.setdefault(~source, Value(leaf.dtype, operand=~source))
                else:
                    given[leaf] = values[source]
            results = substituted(body.results, given)
            values.append(rows.answer(len(reductions), results[-1]) if body.fold else results[0])
            reductions += [body._replace(results=results)] * bool(body.fold)
        if stored or len(values) == len(bodies):
            outputs.append((values[-1], bool(per_row)))

    name = "+".join(dict.fromkeys(body.name for body in bodies if body))
    leaves = Leaves([arrays[number] for number in range(len(arrays))], numbers)
    if by_rows:
        return rows.rows_loop(manager, name, leaves, reductions, outputs)
    if reductions:
        (reduction,) = reductions
        return reduce.loop_of(reduce.reduce_program(reduction._replace(name=name, leaves=leaves)))
    results = [value for value, _ in outputs]
    return map.loop_of(write_program(name, results, leaves=leaves), results)
