"""The kernel benchmark's Fourier transforms. Each check sums a few results directly."""

import numpy as np
from kernel_cases import Case, near

# Direct sums cost a pass over the input each, so few results are checked.
SAMPLES = 14


def as_complex(parts, *size):
    return [parts.view(np.result_type(parts, 1j))], size


def roots(frequencies, length):
    """A row of the transform's matrix for each frequency."""
    return np.exp(-2j * np.pi / length * (np.outer(frequencies, np.arange(length)) % length))


def contract(a, factors):
    """For each sample, the sum of `a` times that sample's row of each axis's factors."""
    last = factors[-1].T.astype(np.result_type(a, 1j))
    rows = a.reshape(-1, a.shape[-1])
    sums = rows @ last if a.dtype.kind == "c" else rows @ last.real + 1j * (rows @ last.imag)
    sums = sums.reshape(*a.shape[:-1], -1)
    for factor in reversed(factors[:-1]):
        sums = (sums * factor.T).sum(-2)
    return near(sums, 2e-5 if last.dtype == np.complex64 else 1e-12)


def check_rows(a, at):
    rows, frequencies = np.divmod(at, a.shape[1])
    return near((a[rows] * roots(frequencies, a.shape[1])).sum(1), 2e-6)


def check_long(a, at):
    """As a matrix, so that the rows of roots are short."""
    width = next(n for n in range(int(a.size**0.5), 0, -1) if a.size % n == 0)
    within = np.exp(-2j * np.pi / a.size * (np.outer(at, np.arange(width)) % a.size))
    return contract(a.reshape(-1, width), [roots(at, a.size // width), within])


def check_all_axes(a, at):
    kept = a.shape[-1] if a.dtype.kind == "c" else a.shape[-1] // 2 + 1
    frequencies = np.unravel_index(at, (*a.shape[:-1], kept))
    return contract(a, list(map(roots, frequencies, a.shape)))


def complex_case(name, title, target, sizes, check, dtype=np.float32, method="fft"):
    return Case(
        name,
        title,
        target,
        sizes,
        lambda *size: [(*size[:-1], 2 * size[-1]), None],
        check,
        dtype,
        SAMPLES,
        np.result_type(dtype, np.complex64).type,
        method,
        prepare=as_complex,
    )


CASES = (
    complex_case(
        "fft_rows",
        "fft of rows",
        0.8,
        ((32768, 1024), (32768, 1000), (256, 1024), (256, 1000)),
        check_rows,
    ),
    complex_case(
        "fft_prime",
        "fft of prime rows",
        0.4,
        ((16384, 1009), (16383, 1031), (128, 1009), (127, 1031)),
        check_rows,
    ),
    complex_case(
        "fft_long", "fft", 0.6, ((2**24,), (15 * 10**6,), (2**18,), (24 * 10**4,)), check_long
    ),
    Case(
        "rfft2",
        "rfft2",
        0.6,
        ((4096, 4096), (4000, 4200), (512, 512), (500, 420)),
        lambda m, n: [(m, n), (m, n // 2 + 1)],
        check_all_axes,
        samples=SAMPLES,
        result=np.complex64,
    ),
    complex_case(
        "fftn",
        "fftn complex128",
        0.6,
        ((256, 256, 256), (250, 243, 270), (64, 64, 64), (50, 63, 54)),
        check_all_axes,
        np.float64,
        "fftn",
    ),
)
