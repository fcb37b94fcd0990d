"""Packs float16 operands into the fragments of shaders/include/fragments.glsl."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ._kernels import library_kernel
from ._product_tiles import Tile, ceil_div, checked_grid, quads_aligned, type_defines

if TYPE_CHECKING:
    from .._array import Array
    from .._kernel import Kernel
    from .._manager import Manager
    from ._matmul_problem import Factor, Problem

_PANEL = 64
_NVIDIA = 0x10DE

FRAGMENT_TILES = (Tile(128, 256, 16, 10.6, 1, {}), Tile(128, 128, 16, 10.0, 2, {}))


class Packer(NamedTuple):
    kernel: Kernel
    constants: dict[str, object]
    nbytes: int

    def pack(self, operand: Array) -> Array:
        fragments = operand.device.empty(self.nbytes, np.uint8)
        self.kernel(source=operand, target=fragments, **self.constants)
        return fragments


def has_fragments(manager: Manager) -> bool:
    """Whether each invocation is known to hold eight elements of a 16 x 16 cooperative matrix.

    Vulkan has no query for that. It holds on the NVIDIA devices that have the shape 16 x 8 x 16.
    """
    properties = manager._properties
    return bool(
        properties["vendor_id"] == _NVIDIA
        and "subgroupSizeControl" in properties["features"]
        and {(16, 16, 16), (16, 8, 16)} <= set(properties["cooperative_matrix_shapes"])
    )


def plan_packer(manager: Manager, problem: Problem, use: str) -> tuple[Packer, Factor]:
    """The call that packs operand `use` ("A" or "B"), and the strides of what it writes."""
    factor = problem.a if use == "A" else problem.b
    along_k, starts = factor.depth == 2, factor.line_starts(2)
    # A matrix that is broadcast along a batch axis is packed once.
    strides = (0, 0, *factor.batch)[-2:]
    outer, inner = (
        length if stride else 1
        for length, stride in zip((1, 1, *problem.batch)[-2:], strides, strict=True)
    )
    panels, blocks = ceil_div(factor.extent, _PANEL), ceil_div(problem.k, _PANEL)
    row_bytes = (blocks + 1) * _PANEL * 2
    matrix_bytes = panels * _PANEL * row_bytes
    kernel = library_kernel(
        manager,
        "matmul_pack.comp",
        generated=None,
        subgroup_size=32,
        followed=True,
        USE=f"gl_MatrixUse{use}",
        ALONG_K=int(along_k),
        ALIGNED=quads_aligned(2, *starts),
        **type_defines(manager, np.dtype(np.float16), 1),
    )
    constants: dict[str, object] = {
        "pitch": starts[0],
        "batch_strides": strides,
        "lines": factor.extent if along_k else problem.k,
        "width": problem.k if along_k else factor.extent,
        "matrices": outer * inner,
        "inner_matrices": inner,
        "groups": checked_grid(outer * inner * panels * blocks),
    }
    batch = (inner * matrix_bytes if outer > 1 else 0, matrix_bytes if inner > 1 else 0)
    packed = factor._replace(outer=row_bytes, depth=_PANEL * 2, batch=batch)
    return Packer(kernel, constants, outer * inner * matrix_bytes), packed
