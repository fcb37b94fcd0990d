"""The dispatch of a convolution: a product of the weights and the input's patches."""

from __future__ import annotations

from typing import Any, NamedTuple

from ... import _core
from ..._codegen.access import VECTOR_BYTES
from ..._codegen.dtypes import DType
from ..._codegen.parameters import Address, Block, record
from ..._core import Array
from ..._manager import Manager
from ..kernels import kernel, per_manager
from ..plan import Plan, ceil_div
from .tiles import INDEX_LIMIT, Tile, register_tiles, rows_of, type_defines

_BLOCK = Block(
    (Address("image"), Address("weight"), Address("bias"), Address("result", True)),
    record(
        **dict.fromkeys(("images", "filters", "k", "chunk", "splits", "stride_y"), "u4"),
        **dict.fromkeys(("size", "result_size", "padding"), "2u4"),
    ),
)


class Geometry(NamedTuple):
    """Pairs are (height, width)."""

    image: tuple[int, ...]  # NCHW
    weight: tuple[int, ...]
    steps: tuple[int, ...]
    padding: tuple[int, ...]
    size: tuple[int, ...]  # of the result

    @property
    def terms(self) -> int:
        return self.weight[1] * self.weight[2] * self.weight[3]


class Tiling(NamedTuple):
    tile: Tile
    chunk: int
    splits: int
    groups: int


@per_manager
def tiling_of(manager: Manager, dtype: DType, geometry: Geometry) -> Tiling:
    (images, channels, height, width), filters = geometry.image, geometry.weight[0]
    columns = images * geometry.size[0] * ceil_div(geometry.size[1], 4) * 4
    counts = {
        "elements in an image": channels * height * width,
        "weights in a filter": geometry.terms,
        "filters": filters,
        "output pixels": columns,
    }
    for what, count in counts.items():
        if count > INDEX_LIMIT:
            raise ValueError(f"conv2d expected at most {INDEX_LIMIT} {what}, got {count}")
    tiles = register_tiles(manager, dtype, True)
    tile, *rest = _core.choose_tiling(manager, rows_of(tiles), filters, columns, geometry.terms)
    return Tiling(tiles[tile], *rest)


def plan_convolution(
    plan: Plan, image: Array, weight: Array, bias: Array | None, result: Array, geometry: Geometry
) -> None:
    """All are contiguous and aligned. `result` has room for each part of the sum."""
    dtype, terms = image.dtype, geometry.terms
    tile, chunk, splits, groups = tiling_of(plan.manager, dtype, geometry)
    quad_bytes = min(4 * dtype.itemsize, VECTOR_BYTES)
    defines: dict[str, Any] = type_defines(dtype, splits > 1) | tile.defines()
    convolve = kernel(
        plan.manager,
        "product/conv2d.comp",
        "conv2d",
        _BLOCK,
        KH=geometry.weight[2],
        KW=geometry.weight[3],
        STRIDE_X=f"{geometry.steps[1]}u",
        A_ALIGNED=int((weight._offset | terms * dtype.itemsize) % quad_bytes == 0),
        C_ALIGNED=int(geometry.size[1] % 4 == 0),
        **defines,
    )
    plan.dispatch(
        convolve,
        groups,
        splits > 1,
        cost=groups * tile.cost(dtype, min(chunk, terms)),
        image=0,
        weight=1,
        bias=None if bias is None else 2,
        result=3,
        images=geometry.image[0],
        filters=geometry.weight[0],
        k=terms,
        chunk=chunk,
        splits=splits,
        stride_y=geometry.steps[0],
        size=geometry.image[:1:-1],
        result_size=geometry.size[::-1],
        padding=geometry.padding[::-1],
    )
