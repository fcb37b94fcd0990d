"""What planning needs to know of a device."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from .._codegen.dtypes import DType, check_dtype, check_features
from .._manager import Manager
from .widths import narrow

AMD, NVIDIA, LAVAPIPE, SWIFTSHADER = 0x1002, 0x10DE, 0x10005, 0x1AE0

_GROUP_SIZE = 256
# Packs for each invocation. Memory reaches its speed only with several loads in flight.
_UNROLL = 4
# A CPU device gains nothing from that, and takes longer to compile it.
_UNROLL_ON_CPU = 1
# Leaves room for a grid's surplus groups to count past the end.
_NARROW_LIMIT = (1 << 31) - (1 << 20)
# By then, the time that transfer commands have lost would have paid for a pipeline.
_TRANSFER_ALLOWANCE = 256
_ASSUMED_COMPUTE_UNITS = 32
_LAST_MASKING_LAVAPIPE = 25, 0

_LANE_FEATURES = {"subgroupBasic", "subgroupBallot", "subgroupShuffle", "computeFullSubgroups"}
# A ballot of this many fits one word.
_PREFERRED_LANES = 32
_MAX_LANES = 64


class Traits(NamedTuple):
    """As kc_traits, in csrc/array/traits.h."""

    is_cpu: int
    compute_units: int
    max_invocations: int
    shared_bytes: int
    group_size: int
    unroll: int
    narrow_limit: int
    transfer_allowance: int


def is_cpu(manager: Manager) -> bool:
    return bool(manager._properties["device_type"] == "cpu")


def vendor_of(manager: Manager) -> int:
    return int(manager._properties["vendor_id"])


def masks_loads(manager: Manager) -> bool:
    """Whether the driver reads no memory for code that no invocation runs."""
    mesa = re.match(r"llvmpipe Mesa (\d+)\.(\d+)", manager._properties["driver"])
    return not mesa or (int(mesa[1]), int(mesa[2])) <= _LAST_MASKING_LAVAPIPE


def traits(manager: Manager) -> Traits:
    properties, cpu = manager._properties, is_cpu(manager)
    widest = min(properties["max_work_group_invocations"], properties["max_work_group_size"][0])
    return Traits(
        is_cpu=int(cpu),
        compute_units=1 if cpu else properties["compute_units"] or _ASSUMED_COMPUTE_UNITS,
        max_invocations=widest,
        shared_bytes=properties["max_shared_memory"],
        group_size=min(_GROUP_SIZE, widest),
        unroll=_UNROLL_ON_CPU if cpu else _UNROLL,
        narrow_limit=_NARROW_LIMIT,
        transfer_allowance=1 << 62 if cpu else _TRANSFER_ALLOWANCE,
    )


def lanes_of(manager: Manager) -> int:
    """The size of the full subgroups to ask for, or 1 where the kernels must do without."""
    properties = manager._properties
    smallest: int = properties["min_subgroup_size"]
    largest: int = properties["max_subgroup_size"]
    features = properties["features"]
    is_certain = smallest == largest or "subgroupSizeControl" in features
    if not (features >= _LANE_FEATURES and is_certain and 0 < smallest <= _MAX_LANES):
        return 1
    return max(smallest, min(largest, _PREFERRED_LANES))


def most_subgroups(manager: Manager, lanes: int) -> int:
    """How many subgroups of `lanes` a group may have."""
    fitting = traits(manager).max_invocations // lanes
    # The device's limit binds only a pipeline that is held to a size.
    is_held = lanes > 1 and "subgroupSizeControl" in manager._properties["features"]
    limit = manager._properties["max_work_group_subgroups"]
    return min(fitting, limit) if is_held else fitting


def check_supported(manager: Manager, dtypes: Iterable[DType], takes_complex: bool = False) -> None:
    """TypeError unless the library computes with each of `dtypes` here, if only narrowed.

    A kernel that was written for real numbers would take complex ones for vectors, with no error.
    """
    for dtype in dtypes:
        if dtype.kind == "c" and not takes_complex:
            raise TypeError(f"expected a bool, integer or real floating dtype, got {dtype}")
        if dtype not in manager._supported_dtypes:
            check_features([narrow(manager, check_dtype(dtype))], manager._properties["features"])
            manager._supported_dtypes.add(dtype)
