"""einsum, as views, sums and products of pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._codegen.promotion import Casting
from .._core import Array, deliver, matmul
from .._planners.widths import asked, narrow
from . import _reductions
from ._arguments import as_arrays, check_writable
from ._copying import astype
from ._functions import multiply
from ._orders import isfortran, order_letter
from ._subscripts import Input, Path, from_sublists, plan
from ._views import reshape, transpose, view

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["einsum"]


def einsum(
    *operands: Any,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    casting: Casting = "safe",
    optimize: Any = False,
) -> Array:
    """The sum of products that the subscripts describe. One operand with no sum gives a view.

    Operands are always contracted in pairs, in a greedy order unless `optimize` is a path.
    """
    if len(operands) < 2:
        raise ValueError("expected subscripts and at least one operand")
    is_text = isinstance(operands[0], str)
    subscripts, given = (operands[0], operands[1:]) if is_text else from_sublists(operands)
    arrays, letter = as_arrays(*given, beside=out), order_letter(order)
    contraction = plan(subscripts, tuple([array.shape for array in arrays]), _path(optimize))
    wanted, manager = _working_dtype(arrays, out, dtype, casting), arrays[0].device
    if dtype is not None:
        wanted = asked(manager, dtype)
    elif not contraction.is_view:
        wanted = narrow(manager, wanted, *[array.dtype for array in arrays])

    terms = [_term(*pair, wanted) for pair in zip(arrays, contraction.inputs, strict=True)]
    for step in contraction.steps:
        a, b = [
            reshape(transpose(terms[f.place], f.axes), f.shape) for f in (step.left, step.right)
        ]
        del terms[max(step.left.place, step.right.place)]
        del terms[min(step.left.place, step.right.place)]
        terms.append(reshape(matmul(a, b) if step.sums else multiply(a, b), step.shape))
    result = reshape(transpose(terms[0], contraction.axes), contraction.shape)

    if out is not None:
        return deliver(result, out, casting)
    if contraction.is_view and wanted == arrays[0].dtype:
        return result
    if letter == "A":
        letter = "F" if all(map(isfortran, arrays)) else "C"
    # A sum over axes of length 1 has done no work, and must not give a view all the same.
    is_borrowed = not contraction.steps and result._overlaps(arrays[0])
    return astype(result, wanted, copy=is_borrowed, order=letter)


def _path(optimize: Any) -> Path | None:
    name = optimize[0] if isinstance(optimize, (list, tuple)) and optimize else optimize
    if name == "einsum_path":
        return tuple(map(tuple, optimize[1:]))
    if name not in (None, False, True, "greedy", "optimal"):
        raise TypeError(f"expected a bool, 'greedy', 'optimal' or a path, got {optimize!r}")
    return None


def _working_dtype(
    arrays: tuple[Array, ...], out: Array | None, dtype: DTypeLike | None, casting: Casting
) -> np.dtype[Any]:
    dtypes = {array.dtype for array in arrays}
    outs = [] if out is None else [check_writable(out, "out").dtype]
    wanted = np.result_type(*dtypes, *outs) if dtype is None else np.dtype(dtype)
    for own in dtypes:
        if not np.can_cast(own, wanted, casting):
            raise TypeError(f"cannot cast {own} to {wanted} under the rule {casting!r}")
    return wanted


def _term(array: Array, recipe: Input, dtype: np.dtype[Any]) -> Array:
    if recipe.axes is not None:
        strides = [sum(array.strides[axis] for axis in axes) for axes in recipe.axes]
        array = view(array, recipe.shape, strides)
    if recipe.summed:
        return _reductions.sum(array, recipe.summed, dtype)
    return astype(array, dtype, copy=False)
