"""What the loops of a kernel cost, in the unit of csrc/core/submit/cost.h.

That file sees a kernel's code and its arrays, but not how often its loops turn. The figures are
for the slowest GPUs, and need only be right within a factor of a few.
"""

from __future__ import annotations

from .._codegen.dtypes import DType, real_dtype

# As DOUBLE_COST in csrc/core/shader/spirv.c. It also covers the multiplication of 64-bit integers.
_WIDE = 32
_INTEGER = 4
# A term whose operands come from shared memory or a cache, and not from registers.
UNTILED = 8
# An access at a random address moves a whole cache line.
RANDOM_ACCESS = 512


def term_cost(dtype: DType) -> int:
    """Of one multiply-add."""
    real = _WIDE if real_dtype(dtype).itemsize == 8 else 1 if dtype.kind in "fc" else _INTEGER
    return real * (4 if dtype.kind == "c" else 1)
