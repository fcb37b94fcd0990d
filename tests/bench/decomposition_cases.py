"""The kernel benchmark's workloads for qr, eigh and svd.

Vectors are unique only up to their signs, so they are computed but only values and R are checked.
"""

import numpy as np
from kernel_cases import Case, near


def check_qr(a, at):
    gram = a.T.astype(np.float64) @ a
    judge = near(np.linalg.cholesky(gram).T.reshape(-1)[at] ** 2, 1e-4)
    return lambda got: judge(got**2)


def symmetric(noise, *_):
    return [noise + noise.swapaxes(-1, -2)], noise.shape[:-1]


def check_eigh(a, at):
    return near(np.linalg.eigvalsh(a.astype(np.float64)).reshape(-1)[at], 1e-3)


def check_svd(a, at):
    squares = np.linalg.eigvalsh(a.T.astype(np.float64) @ a)
    return near(np.sqrt(np.abs(squares))[::-1][at], 1e-3)


def eigh_case(name, title, target, sizes):
    shapes = lambda *size: [(*size, size[-1]), None]  # noqa: E731
    return Case(name, title, target, sizes, shapes, check_eigh, method="eigh", prepare=symmetric)


def svd_case(name, title, sizes):
    return Case(name, title, 0.5, sizes, lambda m, n: [(m, n), (n,)], check_svd, method="svd")


CASES = (
    Case(
        "qr",
        "qr",
        0.4,
        ((4096, 1024), (4051, 1009), (256, 64), (211, 59)),
        lambda m, n: [(m, n), (n, n)],
        check_qr,
    ),
    eigh_case("eigh_stack", "eigh of a stack", 1.0, ((20_000, 3), (19_997, 5), (500, 3), (499, 5))),
    eigh_case("eigh", "eigh", 0.2, ((1024,), (1009,), (64,), (59,))),
    svd_case("svd", "svd", ((1024, 1024), (1009, 997), (64, 64), (61, 59))),
    svd_case(
        "svd_tall", "svd of a tall matrix", ((200_000, 64), (199_999, 59), (999, 16), (997, 9))
    ),
)
