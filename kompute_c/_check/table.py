"""The cases, by family. Sizes are odd, and large enough to reach the kernels for large arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import numpy as knp
from .._core import Array
from ..numpy._convolution import conv2d
from ..numpy._custom import elementwise
from ..numpy._fusion import fuse
from ..numpy.random._generator import default_rng
from . import python_kernels, shaders
from .case import Case, Host
from .inputs import definite, normal, pivoted, positive, special, whole

_LARGE = 300_001
# An expression is fused on its third sighting.
_SIGHTINGS = 3
_DECILES = np.linspace(0.1, 0.9, 9)


def _repeated(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arrays: Any) -> Any:
        # On other values, or the right result would already lie in the memory that is reused.
        others = [array[::-1].copy() for array in arrays]
        for _ in range(_SIGHTINGS):
            function(*others).tolist()
        return function(*arrays)

    return call


def _softmax(x: Any) -> Any:
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def _vanishing(x: Any) -> Any:
    return (x - x).astype("f8")


def _assigned(table: Any, indices: Any, values: Any) -> Any:
    table[indices] = values
    return table


def _at(ufunc: np.ufunc) -> Callable[..., Any]:
    def call(table: Any, indices: Any, values: Any) -> Any:
        ufunc.at(table, indices, values)
        return table

    return call


def _half_product(a: Host, b: Host) -> Any:
    """numpy's own takes seconds."""
    return (a.astype("f4") @ b.astype("f4")).astype("f2")


def _correlation(x: Host, weight: Host) -> Any:
    patches = np.lib.stride_tricks.sliding_window_view(x, weight.shape[2:], axis=(2, 3))
    return np.einsum("ncyxij,ocij->noyx", patches, weight)


def _qr_identities(a: Any) -> tuple[Host, Host]:
    """The factors' signs are free, so their products are compared."""
    q, r = (np.array(factor.tolist(), a.dtype) for factor in np.linalg.qr(a))
    return q @ r, q.conj().swapaxes(-1, -2) @ q


def _eigh_identities(a: Any) -> tuple[Host, Host]:
    values, vectors = (np.array(part.tolist(), a.dtype) for part in np.linalg.eigh(a))
    return values, vectors * values[..., None, :] @ vectors.conj().swapaxes(-1, -2)


def _singular_values(a: Any) -> Any:
    return np.linalg.svd(a, compute_uv=False)


def _deciles(name: str, *arguments: Any, **options: Any) -> Case:
    """The library has a generator of its own, so only the distribution can agree with numpy's."""

    def call(seed: Any) -> Any:
        rng: Any = np.random.default_rng(seed.item())
        if isinstance(seed, Array):
            rng = default_rng(seed.item(), device=seed.device)
        return np.quantile(getattr(rng, name)(*arguments, _LARGE, **options).tolist(), _DECILES)

    return Case(name, call, (whole("i4", 0, 100),), error=0.02)


_STEPS = (whole("i4", -99, 99, 10_001),)
_FLOATS = normal("f4", _LARGE), normal("f4", _LARGE)
_DOUBLES = normal("f8", 5001), normal("f8", 5001)
_INTEGERS = whole("i4", -9999, 9999, 5001), whole("i4", -50, 50, 5001)
_MATRIX = (whole("f4", -9, 9, 700, 516),)
_SCATTERED = whole("i4", -9, 9, 999), whole("i8", 0, 999, 5001), whole("i4", -3, 4, 5001)

# fmt: off
FAMILIES: dict[str, list[Case]] = {
    "transfers": [
        Case("small", lambda x: x, (whole("u1", 0, 256, 1001),)),
        Case("large", lambda x: x, (normal("f4", 5_000_001),)),
        Case("mapped", shaders.increment_mapped, _STEPS, lambda x: x + 1),
    ],
    "shaders": [
        Case("eager calls", shaders.step_eagerly, _STEPS, shaders.stepped),
        Case("capture", shaders.step_in_a_capture, _STEPS, shaders.stepped),
        Case("Sequence", shaders.step_in_a_sequence, _STEPS, shaders.stepped),
        Case("uniform block", shaders.saxpy, _FLOATS, lambda x, y: y + 2 * x),
        Case("shared memory", shaders.total, _STEPS, lambda x: x.sum(dtype="i4", keepdims=True)),
        Case("textures", shaders.mirror, (normal("f4", 37, 53),), lambda x: x[::-1, ::-1]),
    ],
    "python_kernels": [
        Case("stencil", python_kernels.smoothed, _MATRIX, python_kernels.expected_smoothing),
        Case("groups, atomics", python_kernels.total, _STEPS, lambda x: x.sum(dtype="i4")),
    ],
    "copies": [
        Case("strided", lambda x: x[::-2, 1::3].copy(), _MATRIX),
        Case("transposed", lambda x: x.T.copy(), _MATRIX),
        Case("bytes", lambda x: x.T.copy(), (whole("u1", 0, 256, 301, 203),)),
    ],
    "arithmetic": [
        Case("float32", np.add, _FLOATS),
        Case("float16", np.multiply, (normal("f2", 5001), normal("f2", 5001))),
        Case("complex64", np.multiply, (normal("c8", 5001), normal("c8", 5001)), error=1e-6),
        Case("integers", np.divmod, _INTEGERS),
        Case("int64", np.multiply, (whole("i8", -2**62, 2**62, 5001),) * 2),
        Case("broadcast", lambda x: np.where(x > 0, x, x[0]), _MATRIX),
        Case("casts", lambda x: (x.astype("i1"), x.astype("f2")), _MATRIX),
    ],
    "division": [
        Case("float32", np.divide, _FLOATS, ulps=1),
        Case("float64", np.divide, _DOUBLES, ulps=1),
        Case("whole quotients", lambda x, y: x * y / y, (whole("f4", 1, 999, _LARGE),) * 2),
        Case("whole roots", lambda x: np.sqrt(x * x), (whole("f4", 0, 4000, _LARGE),)),
        Case("floor_divide", np.floor_divide, (normal("f4", 5001),) * 2),
    ],
    "functions": [
        Case("exp, log", lambda x: (np.exp(-x / x.max()), np.log(x)), (positive("f4", 5001),),
             ulps=6),
        Case("sin", np.sin, (positive("f4", 5001),), ulps=6),
        Case("power", np.power, (positive("f4", 5001), normal("f4", 5001)), ulps=6),
        Case("float64", lambda x, y: (np.arctan2(x, y), np.tanh(x)), _DOUBLES, ulps=8),
        Case("complex64", np.exp, (normal("c8", 5001),), ulps=8),
        Case("erf", knp.special.erf, (normal("f4", 5001),), np.vectorize(math.erf, "f"), ulps=4),
    ],
    "nan": [
        Case("two widths", fuse(_vanishing), (special("f4"),), _vanishing),
        Case("times zero", lambda x: x * 0, (special("f2"),)),
        Case("reductions", lambda x: (x.sum(1), x.max(1), x.argmin(1)), (special("f4"),)),
        Case("cumsum", lambda x: x.cumsum(1), (special("f4"),)),
        Case("matmul", np.matmul, (special("f4"), whole("f4", 0, 3, 200, 40))),
        Case("sort", np.sort, (special("f4"),)),
    ],
    "fusion": [
        Case("elementwise", _repeated(lambda x, y: (x + y) * x - y), _FLOATS),
        Case("reduction", _repeated(lambda x: (x * x).sum(0)), _MATRIX),
        Case("softmax", _repeated(_softmax), (normal("f4", 301, 200),), ulps=16),
        Case("kc.elementwise", elementwise("float x, float y", "float z", "z = max(x, y);"),
             _FLOATS, np.maximum),
    ],
    "reductions": [
        Case("sum", lambda x: (x.sum(), x.sum(0), x.sum(1)), _MATRIX),
        Case("columns", lambda x: x.max(0), (normal("f4", 600, 4100),)),
        Case("argmax", np.argmax, (normal("f4", _LARGE),)),
        Case("mean, var", lambda x: (x.mean(1), x.var(1)), _MATRIX, error=1e-5),
        Case("int8", np.sum, (whole("i1", -128, 128, _LARGE),)),
    ],
    "scans": [
        Case("long", np.cumsum, (whole("f4", -9, 9, _LARGE),)),
        Case("int64", np.cumsum, (whole("i4", -9999, 9999, 20_001),)),
        Case("short rows", lambda x: x[:, :50].cumsum(1), _MATRIX),
        Case("columns", lambda x: x.cumsum(0), _MATRIX),
    ],
    "sorting": [
        Case("short rows", np.sort, (normal("f4", 51, 301),)),
        Case("long", np.sort, (normal("f4", 500_001),)),
        Case("argsort", lambda x: np.argsort(x, kind="stable"), (whole("i2", -99, 99, 20_001),)),
        Case("searchsorted", np.searchsorted, (lambda _: np.arange(-99, 99, 3, dtype="i4"),
                                               *_STEPS)),
    ],
    "indexing": [
        Case("gather", lambda x, i: x[i], (*_MATRIX, whole("i8", -700, 700, 999))),
        Case("mask", lambda x: x[x > 0], (normal("f4", _LARGE),)),
        Case("scatter", _assigned, _SCATTERED),
        Case("add.at", _at(np.add), _SCATTERED),
        Case("add.at by a list", lambda x: _at(np.add)(x, [0, 0, -1], 10), _SCATTERED[:1]),
        Case("multiply.at", _at(np.multiply), _SCATTERED),
    ],
    "counting": [
        Case("bincount", np.bincount, (whole("i4", 0, 500, _LARGE),)),
        Case("weights", np.bincount, (whole("i4", 0, 50, 5001), normal("f8", 5001)), error=1e-13),
        Case("histogram", lambda x: np.histogram(x, 20, (-4, 4))[0], (normal("f4", _LARGE),)),
    ],
    "generation": [
        Case("arange", lambda n: knp.arange(n.item(), dtype="f4", device=n.device),
             (whole("i4", 5000, 9999),), lambda n: np.arange(n, dtype="f4")),
        _deciles("random", dtype="f4"),
        _deciles("standard_normal", dtype="f4"),
        _deciles("integers", 0, 1000),
        _deciles("standard_gamma", 2.5),
    ],
    "products": [
        Case("float32", np.matmul, (normal("f4", 1540, 50), normal("f4", 50, 1537)), error=1e-5),
        Case("long sums", lambda x: x.T @ x, (normal("f4", 20_001, 20),), error=1e-5),
        Case("vector", lambda x: x @ x[0], _MATRIX),
        Case("float64", lambda x: x @ x.T, (normal("f8", 130, 67),), error=1e-13),
        Case("int32", np.matmul, (whole("i4", -99, 99, 3, 35, 35),) * 2),
        Case("complex64", np.matmul, (normal("c8", 35, 35),) * 2, error=1e-5),
        Case("conv2d", conv2d, (normal("f4", 2, 5, 30, 33), normal("f4", 9, 5, 3, 3)),
             _correlation, error=1e-5),
    ],
    "float16_products": [
        Case("medium", np.matmul, (normal("f2", 203, 136), normal("f2", 136, 120)), _half_product,
             error=2e-3),
        Case("large", np.matmul, (normal("f2", 1540, 72), normal("f2", 72, 1544)), _half_product,
             error=2e-3),
    ],
    "fft": [
        Case("small", knp.fft.fft, (normal("c8", 3, 60),), lambda x: np.fft.fft(x).astype("c8"),
             error=1e-5),
        Case("rows", knp.fft.rfft, (normal("f4", 300, 1024),),
             lambda x: np.fft.rfft(x).astype("c8"), error=1e-5),
        Case("long", np.fft.ifft, (normal("c16", 1 << 16),), error=1e-13),
        Case("prime", np.fft.fft, (normal("c16", 1009),), error=1e-13),
    ],
    "elimination": [
        Case("small inverses", np.linalg.inv, (pivoted("f4", 101, 7),), error=1e-5),
        Case("determinants", np.linalg.det, (pivoted("f4", 101, 7),), error=1e-5),
        Case("solve", np.linalg.solve, (pivoted("f4", 150), normal("f4", 150, 5)), error=1e-4),
        Case("cholesky", np.linalg.cholesky, (definite("f4", 150),), error=1e-5),
        Case("complex128", np.linalg.inv, (pivoted("c16", 5, 7),), error=1e-13),
    ],
    "decompositions": [
        Case("small qr", _qr_identities, (normal("f4", 21, 9, 5),), error=1e-5),
        Case("qr", _qr_identities, (normal("f4", 300, 40),), error=1e-5),
        Case("small eigh", _eigh_identities, (definite("f4", 21, 6),), error=1e-5),
        Case("eigh", _eigh_identities, (definite("f4", 40),), error=1e-4),
        Case("svd", _singular_values, (normal("f4", 40, 40),), error=1e-4),
    ],
}
# fmt: on
