"""The kernel benchmark's workloads: their sizes, and how a result is known to be right.

A check gets the host inputs and flat positions in the result. It returns a function that judges
the values found there, so that the reference is worked out once for all contestants.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np


@dataclass
class Case:
    name: str  # also the contestants' method, unless `method` names one
    title: str
    target: float  # speed relative to the faster peer
    sizes: tuple  # round and perhaps awkward, then the same for --small
    shapes: Callable  # from a size, the inputs' shapes and then the result's
    check: Callable
    dtype: type = np.float32
    samples: int = 2**16
    result: type | None = None  # the result's dtype, if it is not `dtype`
    method: str = ""
    convert: Callable = lambda noise, *size: noise  # makes an input from noise in [-1, 1)
    prepare: Callable | None = None  # from those inputs and the size, others and the result's shape


def near(expected, tolerance):
    def judge(got):
        error = np.abs(got - expected).max() / np.abs(expected).max()
        assert error <= tolerance, f"expected an error of at most {tolerance}, got {error:.3g}"

    return judge


def check_add(a, b, at):
    return near(a[at] + b[at], 0)


def check_fused(a, b, at):
    a, b = a[at].astype(np.float64), b[at]
    return near(np.exp(-a * a) * b + 2 * a - 1, 1e-6)


def check_sum(a, at):
    return near(a.sum(dtype=np.float64), 1e-4)


def check_column_sums(a, at):
    return near(a.sum(axis=0, dtype=np.float64)[at], 1e-5)


def check_cumsum(a, at):
    pieces = np.split(a, at[:-1] + 1)
    return near(np.cumsum([piece.sum(dtype=np.float64) for piece in pieces]), 1e-4)


def check_sort(a, at):
    return near(np.sort(a)[at], 0)


def check_transpose(a, at):
    columns, rows = np.divmod(at, a.shape[0])
    return near(a[rows, columns], 0)


def check_matmul(a, b, at):
    rows, columns = np.divmod(at, b.shape[1])
    expected = np.einsum("ik,ki->i", a[rows].astype(np.float64), b[:, columns].astype(np.float64))
    # Tight enough to refuse TF32 products for float32, and any narrower sums than are promised.
    return near(expected, {2: 6e-4, 4: 2e-5, 8: 1e-13}[a.itemsize])


def check_power(a, at):
    return near(a[at].astype(np.float64) ** 2.5, 2e-7)


def check_bincount(a, at):
    return near(np.bincount(a)[at], 0)


def check_attention(query, keys, values, at):
    return near((query.astype(np.float64) @ keys.swapaxes(1, 2) @ values).reshape(-1)[at], 2e-5)


def check_conv2d(x, weight, at):
    shape = (len(x), len(weight), *x.shape[2:])
    image, channel, row, column = np.unravel_index(at, shape)
    padded = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
    products = windows[image, :, row, column].astype(np.float64) * weight[channel]
    return near(products.sum(axis=(1, 2, 3)), 5e-5)


def check_normal(at):
    def judge(got):
        """Kolmogorov and Smirnov's test, which true normal numbers fail once in 10^7."""
        levels = np.fromiter(map(NormalDist().cdf, np.sort(got).tolist()), float)
        distance = np.abs(levels - (np.arange(len(got)) + 0.5) / len(got)).max()
        limit = 2.9 / math.sqrt(len(got))
        assert distance < limit, f"expected a distance below {limit:.3g}, got {distance:.3g}"

    return judge


def product_shapes(m, k, n):
    return (m, k), (k, n), (m, n)


def attention_shapes(heads, length, width):
    return (heads, 1, width), *[(heads, length, width)] * 2, (heads, 1, width)


def any_int64(noise, size):
    return np.random.default_rng(0).integers(-(2**63), 2**63, size)


def bin_numbers(noise, size, bins):
    return np.random.default_rng(0).integers(bins, size=size)


def conv2d_shapes(images, channels, height, width, filters):
    x, weight = (images, channels, height, width), (filters, channels, 3, 3)
    return x, weight, (images, filters, height, width)


LINES = (2**28,), (2**28 - 12345,), (2**20,), (2**20 - 12345,)
SORTS = (2**26,), (2**26 - 12345,), (2**17,), (2**17 - 12345,)
SQUARES = (8192, 8192), (8191, 8195), (1024, 1024), (1023, 1027)
SMALL_PRODUCTS = (256, 256, 256), (255, 259, 257)
PRODUCTS = (4096, 4096, 4096), (4095, 4099, 4097), *SMALL_PRODUCTS
HALF_PRODUCTS = (8192, 8192, 8192), (8191, 8195, 8193), *SMALL_PRODUCTS
IMAGES = (16, 64, 128, 128, 64), (15, 61, 125, 131, 67), (2, 16, 32, 32, 16), (3, 13, 29, 35, 19)

CASES = (
    Case("add", "a + b", 0.9, LINES, lambda n: [(n,)] * 3, check_add),
    Case("fused", "fused expression", 4.5, LINES, lambda n: [(n,)] * 3, check_fused),
    Case("sum", "sum", 0.85, LINES, lambda n: [(n,), ()], check_sum),
    Case("sum0", "sum(axis=0)", 0.85, SQUARES, lambda m, n: [(m, n), (n,)], check_column_sums),
    Case("cumsum", "cumsum", 1.0, LINES, lambda n: [(n,)] * 2, check_cumsum, samples=2**14),
    Case("sort", "sort", 0.6, SORTS, lambda n: [(n,)] * 2, check_sort),
    Case(
        "transpose", "transposed copy", 2.5, SQUARES, lambda m, n: [(m, n), (n, m)], check_transpose
    ),
    Case("matmul", "matmul", 0.8, PRODUCTS, product_shapes, check_matmul, samples=512),
    Case(
        "half", "matmul float16", 0.55, HALF_PRODUCTS, product_shapes, check_matmul, np.float16, 512
    ),
    Case("conv2d", "conv2d", 0.6, IMAGES, conv2d_shapes, check_conv2d, samples=4096),
    Case("normal", "normal random", 1.0, LINES, lambda n: [(n,)], check_normal),
)


def product_case(name, target, size, dtype):
    title, sizes = f"matmul {np.dtype(dtype)}", (size, tuple(side // 16 + 8 for side in size))
    return Case(
        name, title, target, sizes, product_shapes, check_matmul, dtype, 512, method="matmul"
    )


def sort_case(name, sizes, dtype, **more):
    title = f"sort {np.dtype(dtype)}"
    return Case(name, title, 0.85, sizes, lambda n: [(n,)] * 2, check_sort, dtype, **more)


def attention_case(name, size):
    title, sizes = "attention over a growing cache", (size, (2, size[1] // 4, size[2]))
    return Case(name, title, 0.85, sizes, attention_shapes, check_attention, method="attention")


# The calls on which the peers are hardest to match. The chart leaves them out.
LAGGING = (
    product_case("double", 0.4, (4096, 4096, 4096), np.float64),
    product_case("half-medium", 0.55, (2048, 2048, 2048), np.float16),
    product_case("half-thin", 0.85, (16, 4096, 14336), np.float16),
    product_case("matmul-medium", 0.85, (512, 768, 3072), np.float32),
    attention_case("cache-short", (12, 1024, 64)),
    attention_case("cache-long", (32, 4096, 128)),
    Case(
        "power",
        "a ** 2.5",
        0.8,
        ((2**26,), (2**20,)),
        lambda n: [(n,)] * 2,
        check_power,
        convert=lambda noise, n: np.abs(noise),
    ),
    sort_case("sort-short", ((100_000,), (10_000,)), np.float32, method="sort"),
    sort_case("sort-wide", ((2**24,), (2**16,)), np.int64, method="sort", convert=any_int64),
    Case(
        "bincount",
        "bincount",
        0.85,
        ((2**24, 100_000), (2**20, 10_000)),
        lambda n, bins: [(n,), (bins,)],
        check_bincount,
        np.int64,
        convert=bin_numbers,
    ),
)


def above_half(a, size):
    values = np.abs(a)
    return [values], (np.count_nonzero(values > 0.5),)


def positions(noise, count):
    return (np.abs(noise) * count).astype(np.int64) % count


def scattered(a, b, size, count):
    return [positions(a, count), b, np.zeros(count, np.float32)], (count,)


def few_values(a, size, count):
    values = positions(a, count)
    return [values], (np.count_nonzero(np.bincount(values)),)


def complex_factors(a, b, m, k, n):
    return [a.view(np.complex64), b.view(np.complex64)], (m, n)


def check_complex_matmul(a, b, at):
    rows, columns = np.divmod(at, b.shape[1])
    return near(np.einsum("ik,ki->i", a[rows].astype(np.complex128), b[:, columns]), 2e-5)


def check_einsum(a, b, at):
    batch, row, column = np.unravel_index(at, (len(a), a.shape[1], b.shape[1]))
    return near((a[batch, row].astype(np.float64) * b[batch, column]).sum(1), 2e-5)


# Functions that are composed of the kernels above and of the indexing kernels.
COMPOSED = (
    Case(
        "mask",
        "a[a > 0.5]",
        1.0,
        ((2**26,), (2**20,)),
        lambda n: [(n,), None],
        lambda a, at: near(a[a > 0.5][at], 0),
        prepare=above_half,
    ),
    Case(
        "add_at",
        "add.at",
        0.8,
        ((2**24, 2**20), (2**18, 2**14)),
        lambda n, count: [(n,), (n,), None],
        lambda i, v, zeros, at: near(np.bincount(i, v, zeros.size)[at], 1e-5),
        prepare=scattered,
    ),
    Case(
        "unique",
        "unique int64",
        0.7,
        ((2**24, 2**20), (2**16, 2**12)),
        lambda n, count: [(n,), None],
        lambda a, at: near(np.flatnonzero(np.bincount(a))[at], 0),
        result=np.int64,
        prepare=few_values,
    ),
    Case(
        "searchsorted",
        "searchsorted",
        0.9,
        ((2**24, 2**20), (2**18, 2**14)),
        lambda n, count: [(count,), (n,), None],
        lambda a, v, at: near(np.searchsorted(a, v[at]), 0),
        result=np.int64,
        prepare=lambda a, v, *_: ([np.sort(a), v], v.shape),
    ),
    Case(
        "median",
        "median",
        0.9,
        ((2**24 + 1,), (2**16 + 1,)),
        lambda n: [(n,), ()],
        lambda a, at: near(np.median(a), 0),
    ),
    Case(
        "einsum",
        "einsum bij,bkj->bik",
        0.8,
        ((64, 256, 512), (4, 64, 128)),
        lambda b, i, j: [(b, i, j), (b, i, j), (b, i, i)],
        check_einsum,
        samples=512,
    ),
    Case(
        "complex",
        "matmul complex64",
        0.7,
        ((2048, 2048, 2048), (128, 128, 128)),
        lambda m, k, n: [(m, 2 * k), (k, 2 * n), None],
        check_complex_matmul,
        samples=512,
        result=np.complex64,
        method="matmul",
        prepare=complex_factors,
    ),
)
