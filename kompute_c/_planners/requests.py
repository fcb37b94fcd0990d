"""All that the extension asks of the planners; see csrc/python/runtime/upcalls.c."""

from .device import traits
from .fusion import fused_loop
from .gather import plan_gather
from .map import CAST, map_kernel, map_loop
from .move import move_kernel
from .plan import make_plan
from .product.matmul import packer_kernel, product_choices, product_kernel
from .reduce import reduce_kernel, reduce_loop
from .rows import rows_kernel

__all__ = [
    "CAST",
    "fused_loop",
    "make_plan",
    "map_kernel",
    "map_loop",
    "move_kernel",
    "packer_kernel",
    "plan_gather",
    "product_choices",
    "product_kernel",
    "reduce_kernel",
    "reduce_loop",
    "rows_kernel",
    "traits",
]
