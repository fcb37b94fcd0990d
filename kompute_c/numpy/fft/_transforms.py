"""numpy's rules for the transforms: lengths, axes, scales and dtypes."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Sequence
from typing import Literal, SupportsIndex, TypeAlias

from ..._codegen.dtypes import COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64
from ..._core import Array, deliver, output, run_plan
from ..._planners.device import check_supported
from ..._planners.fourier.transforms import (
    LONGEST,
    Kind,
    Transform,
    merged_strides,
    plan_transforms,
)
from ..._planners.widths import narrow
from .._arguments import Operand, as_arrays, normalize_axis
from .._copying import astype, copy, copyto

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Length: TypeAlias = SupportsIndex | None
Lengths: TypeAlias = Sequence[Length] | None
Axes: TypeAlias = Sequence[SupportsIndex] | None

# The power of the length that a forward transform is divided by. The inverse has the rest.
_FORWARD_POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}
_SINGLE = {FLOAT16, FLOAT32, COMPLEX64}


def fft(
    a: Operand,
    n: Length = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The discrete Fourier transform along `axis`, which is first cut or padded to `n` elements."""
    return _along(a, n, axis, norm, out, Kind.COMPLEX, inverse=False)


def ifft(
    a: Operand,
    n: Length = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft`."""
    return _along(a, n, axis, norm, out, Kind.COMPLEX, inverse=True)


def rfft(
    a: Operand,
    n: Length = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The first `n // 2 + 1` elements of `fft` of real input, which the others mirror."""
    return _along(a, n, axis, norm, out, Kind.REAL, inverse=False)


def irfft(
    a: Operand,
    n: Length = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft`. The result has `n` elements, by default an even number."""
    return _along(a, n, axis, norm, out, Kind.HERMITIAN, inverse=True)


def hfft(
    a: Operand,
    n: Length = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The real transform, of `n` elements, of a Hermitian sequence whose first half is given."""
    return _along(a, n, axis, norm, out, Kind.HERMITIAN, inverse=False)


def ihfft(
    a: Operand,
    n: Length = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `hfft`."""
    return _along(a, n, axis, norm, out, Kind.REAL, inverse=True)


def fftn(
    a: Operand, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """`fft` over `axes`, with the lengths `s`."""
    return _over(a, s, axes, norm, out, Kind.COMPLEX, inverse=False)


def ifftn(
    a: Operand, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """The inverse of `fftn`."""
    return _over(a, s, axes, norm, out, Kind.COMPLEX, inverse=True)


def rfftn(
    a: Operand, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """`rfft` along the last of `axes`, and `fft` along the rest."""
    return _over(a, s, axes, norm, out, Kind.REAL, inverse=False)


def irfftn(
    a: Operand, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Array | None = None
) -> Array:
    """The inverse of `rfftn`. `s` gives the result's lengths."""
    return _over(a, s, axes, norm, out, Kind.HERMITIAN, inverse=True)


def fft2(
    a: Operand,
    s: Lengths = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """`fft` over two axes, with the lengths `s`."""
    return _over(a, s, axes, norm, out, Kind.COMPLEX, inverse=False)


def ifft2(
    a: Operand,
    s: Lengths = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft2`."""
    return _over(a, s, axes, norm, out, Kind.COMPLEX, inverse=True)


def rfft2(
    a: Operand,
    s: Lengths = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """`rfft` along the last of two axes, and `fft` along the rest."""
    return _over(a, s, axes, norm, out, Kind.REAL, inverse=False)


def irfft2(
    a: Operand,
    s: Lengths = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft2`. `s` gives the result's lengths."""
    return _over(a, s, axes, norm, out, Kind.HERMITIAN, inverse=True)


def _along(
    a: Operand,
    n: Length,
    axis: SupportsIndex,
    norm: Norm,
    out: Array | None,
    kind: Kind,
    inverse: bool,
) -> Array:
    (array,) = as_arrays(a, beside=out)
    return _run(array, [_transform(array.shape, n, axis, norm, kind, inverse)], out)


def _over(
    a: Operand, s: Lengths, axes: Axes, norm: Norm, out: Array | None, kind: Kind, inverse: bool
) -> Array:
    """`kind` is that of the last of `axes`. The others are complex."""
    (array,) = as_arrays(a, beside=out)
    shape = array.shape
    if s is not None and (axes is None or any(n is None for n in s)):
        message = "numpy 2 deprecates s without axes, and None in s; give axes, and integers in s"
        warnings.warn(message, DeprecationWarning, 3)
    if axes is None:
        axes = range(-len(shape if s is None else s), 0)
    if s is None:
        s = [None] * len(axes)
    if len(s) != len(axes):
        raise ValueError(f"expected a length in s for each of {len(axes)} axes, got {len(s)}")
    if not len(axes):
        if kind != Kind.COMPLEX:
            raise IndexError("expected at least one axis for a real transform, got none")
        return deliver(copy(array), out)
    kinds = [Kind.COMPLEX] * (len(axes) - 1) + [kind]
    transforms = [
        _transform(
            shape,
            shape[normalize_axis(axis, len(shape))] if n == -1 else n,
            axis,
            norm,
            one,
            inverse,
        )
        for n, axis, one in zip(s, axes, kinds, strict=True)
    ]
    return _run(array, transforms if kind == Kind.HERMITIAN else transforms[::-1], out)


def _transform(
    shape: tuple[int, ...], n: Length, axis: SupportsIndex, norm: Norm, kind: Kind, inverse: bool
) -> Transform:
    along = normalize_axis(axis, len(shape))
    if n is None:
        n = 2 * (shape[along] - 1) if kind == Kind.HERMITIAN else shape[along]
    length = operator.index(n)
    if not 1 <= length <= LONGEST:
        raise ValueError(f"expected a transform of 1 to {LONGEST} points, got {length}")
    if norm not in _FORWARD_POWERS:
        raise ValueError(f'expected a norm of "backward", "ortho" or "forward", got {norm!r}')
    power = 1 - _FORWARD_POWERS[norm] if inverse else _FORWARD_POWERS[norm]
    return Transform(along, length, kind, inverse, length**-power)


def _run(array: Array, transforms: list[Transform], out: Array | None) -> Array:
    manager, given, shape = array.device, array.dtype, array.shape
    real, complex_ = (FLOAT32, COMPLEX64) if given in _SINGLE else (FLOAT64, COMPLEX128)
    real, complex_ = narrow(manager, real, given), narrow(manager, complex_)
    check_supported(manager, (given, complex_), takes_complex=True)
    if given.kind == "c" and transforms[0].kind == Kind.REAL:
        raise TypeError(f"expected real input for a real transform, got dtype {given}")
    for transform in transforms:
        shape = transform.result_shape(shape)
    dtype = real if transforms[-1].kind == Kind.HERMITIAN else complex_
    result = output(manager, shape, dtype, out, source=array, alignment=complex_.itemsize)
    if not array.size:
        copyto(result, 0)
    else:
        if given not in (real, complex_):
            array = astype(array, complex_ if given.kind == "c" else real)
        if not (
            array._aligned and (array._contiguous or merged_strides(array, transforms[0].axis))
        ):
            array = copy(array)
        run_plan(plan_transforms, (array, result), tuple(transforms), inlines=True)
    # numpy keeps float16 only where no complex array comes between.
    if given == FLOAT16 and dtype == real and len(transforms) == 1 and out is None:
        return astype(result, FLOAT16)
    return deliver(result, out)
