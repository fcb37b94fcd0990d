"""Shares a group and its shared memory out among small matrices; see shaders/linalg/teams.glsl."""

from __future__ import annotations

from typing import Any

from ..._codegen.dtypes import DType
from ..._manager import Manager
from ..cost import UNTILED, term_cost
from ..device import traits
from ..kernels import Kernel
from ..plan import Plan, ceil_div

# Every device allows a group of this size.
_GROUP = 128
# Small enough for a dozen groups on a compute unit, and large enough that each of a group's
# invocations can have a 3 x 3 matrix of float32.
_POOL_BYTES = 18 * 1024
# For a kernel's other shared variables.
_RESERVED_BYTES = 64
# Invocations that keep a compute unit busy. With fewer matrices, each gets a larger team.
_BUSY_INVOCATIONS = 256
# Keeps a dispatch short on the slowest of GPUs.
_GROUPS_AT_ONCE = 1 << 13

TEAM_VALUES = {"first": "u8", "end": "u8", "team": "u4", "room": "u4"}


def pool_size(manager: Manager, dtype: DType) -> int:
    """The elements in a group's pool, which is the most room that a matrix can have."""
    wanted = _POOL_BYTES * (2 if dtype.itemsize == 16 else 1)
    return min(wanted, traits(manager).shared_bytes - _RESERVED_BYTES) // dtype.itemsize


def team_defines(manager: Manager, dtype: DType) -> dict[str, Any]:
    return {"GROUP": _GROUP, "POOL": pool_size(manager, dtype)}


def dispatch_teams(
    plan: Plan,
    kernel: Kernel,
    dtype: DType,
    matrices: int,
    room: int,
    tasks: int,
    terms: int,
    **arguments: Any,
) -> None:
    """Each of `matrices` needs `room` elements, and has `terms` for up to `tasks` invocations."""
    pool = pool_size(plan.manager, dtype)
    # At an odd distance, the teams' elements fall in different banks.
    room = min(room | 1, pool)
    wanted = min(tasks, traits(plan.manager).compute_units * _BUSY_INVOCATIONS // matrices)
    team = 1
    while team < _GROUP and (team < wanted or _GROUP // team * room > pool):
        team *= 2
    at_once = _GROUPS_AT_ONCE * (_GROUP // team)
    for first in range(0, matrices, at_once):
        end = min(first + at_once, matrices)
        groups = ceil_div(end - first, _GROUP // team)
        cost = (end - first) * terms * UNTILED * term_cost(dtype)
        plan.dispatch(
            kernel, groups, cost=cost, first=first, end=end, team=team, room=room, **arguments
        )
