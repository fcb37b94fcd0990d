"""Builds kernels that are written once for real and complex matrices of both precisions."""

from __future__ import annotations

from ..._codegen.dtypes import DType, real_dtype, value_type
from ..._codegen.parameters import Block
from ..._codegen.program import Function
from ..._codegen.values import COMPLEX_MATH, FLOAT_MATH
from ..._manager import Manager
from ..kernels import Kernel, build, per_manager


@per_manager
def scalar_kernel(
    manager: Manager,
    /,
    file: str,
    label: str,
    block: Block,
    dtype: DType,
    lanes: int = 0,
    **defines: str | int,
) -> Kernel:
    """As `kernel`, with linalg/scalars.glsl for `dtype` at the end of "generated"."""
    real, is_complex = real_dtype(dtype), dtype.kind == "c"
    defines |= {"LANES": lanes} if lanes else {}
    defines |= {"T": value_type(dtype), "T_BYTES": dtype.itemsize, "COMPLEX": int(is_complex)}
    defines |= {"R": value_type(real), "R_BYTES": real.itemsize}
    scalars = Function(
        source='#include "linalg/scalars.glsl"',
        dtypes=frozenset({dtype, real}),
        includes=(COMPLEX_MATH if is_complex else FLOAT_MATH,),
        snippets=(),
        loops=False,
        discards=False,
    )
    return Kernel(build(manager, file, label, block, defines, [scalars], lanes), block)
