"""The kernel benchmark's workloads for cholesky, solve and inv.

Their matrices are dense, but made so that the right answer costs the host little.
"""

import numpy as np
from kernel_cases import Case, near


def identity_plus_outer(noise, order):
    vector = noise / 8
    matrix = np.outer(vector, vector)
    matrix[np.diag_indices(order)] += 1
    return [matrix], matrix.shape


def check_cholesky(a, at):
    """The factor of I + v v' has a closed form in the running sums of v's squares."""
    rows, columns = np.divmod(at, len(a))
    sums = np.cumsum([1, *(a.diagonal().astype(np.float64) - 1)])
    before, after = sums[columns], sums[columns + 1]
    below = a[rows, columns] / np.sqrt(before * after) * (rows > columns)
    return near(np.where(rows == columns, np.sqrt(after / before), below), 2e-5)


def well_conditioned(noise):
    """Each column gets one large element, in a row that pivoting has to find."""
    order = noise.shape[-1]
    matrices = noise.copy()
    rows = np.random.default_rng(0).permutation(order)
    matrices[..., rows, np.arange(order)] += 3 * order**0.5
    return matrices


def solution_of(order):
    return np.cos(np.arange(order))


def system(noise, order):
    matrix = well_conditioned(noise)
    return [matrix, (matrix @ solution_of(order)).astype(matrix.dtype)], (order,)


def check_solve(a, b, at):
    return near(solution_of(len(b))[at], 1000 * np.finfo(a.dtype).eps)


def check_inv(a, at):
    matrices, rows, columns = np.unravel_index(at, a.shape)
    inverses = np.linalg.inv(a[matrices].astype(np.float64))
    return near(inverses[np.arange(len(at)), rows, columns], 1e-5)


def solve_case(name, title, order, dtype):
    sizes = (order,), (order - 45,), (256,), (211,)
    shapes = lambda n: [(n, n), None]  # noqa: E731
    return Case(name, title, 0.6, sizes, shapes, check_solve, dtype, method="solve", prepare=system)


CASES = (
    Case(
        "cholesky",
        "cholesky",
        0.4,
        ((4096,), (4051,), (256,), (211,)),
        lambda n: [(n,), None],
        check_cholesky,
        prepare=identity_plus_outer,
    ),
    solve_case("solve", "solve", 4096, np.float32),
    solve_case("solve_double", "solve float64", 2048, np.float64),
    Case(
        "inv",
        "inv of a stack",
        1.0,
        ((100_000, 8), (99_991, 7), (2000, 8), (1999, 7)),
        lambda count, n: [(count, n, n), None],
        check_inv,
        samples=2**12,
        prepare=lambda noise, *_: ([well_conditioned(noise)], noise.shape),
    ),
)
