"""Builds the kernels that include lanes.glsl, for a subgroup size that the device guarantees."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._kernels import library_kernel

if TYPE_CHECKING:
    from .._kernel import Kernel
    from .._manager import Manager

_NEEDED = frozenset({"subgroupBasic", "subgroupBallot", "subgroupShuffle", "computeFullSubgroups"})
# A ballot of this many fits one word.
_PREFERRED_LANES = 32
_MAX_LANES = 64


def is_cpu(manager: Manager) -> bool:
    """Whether the device's lanes are those of a CPU's vector registers."""
    return bool(manager._properties["device_type"] == "cpu")


def lanes_of(manager: Manager) -> int:
    """The size of the full subgroups to ask for, or 1 where the kernels must do without."""
    properties = manager._properties
    smallest: int = properties["min_subgroup_size"]
    largest: int = properties["max_subgroup_size"]
    features = properties["features"]
    is_certain = smallest == largest or "subgroupSizeControl" in features
    if not (features >= _NEEDED and is_certain and 0 < smallest <= _MAX_LANES):
        return 1
    return max(smallest, min(largest, _PREFERRED_LANES))


def lanes_kernel(
    manager: Manager, file: str, lanes: int, followed: bool, /, **defines: str | int
) -> Kernel:
    """The library kernel `file`, for subgroups of `lanes`."""
    required = lanes if lanes > 1 else 0
    return library_kernel(
        manager,
        file,
        generated=None,
        subgroup_size=required,
        followed=followed,
        LANES=lanes,
        **defines,
    )
