"""The inputs of cases. Each is made only when its case runs."""

from __future__ import annotations

import numpy as np

from .case import Host, Input


def normal(dtype: str, *shape: int) -> Input:
    def make(rng: np.random.Generator) -> Host:
        values: Host = rng.standard_normal(shape)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * rng.standard_normal(shape)
        return values.astype(dtype)

    return make


def whole(dtype: str, low: int, high: int, *shape: int) -> Input:
    """Whole numbers from `low` and below `high`, whose sums are exact in any order."""
    return lambda rng: rng.integers(low, high, shape).astype(dtype)


def positive(dtype: str, *shape: int) -> Input:
    return lambda rng: np.exp(3 * rng.standard_normal(shape)).astype(dtype)


def definite(dtype: str, *shape: int) -> Input:
    """Hermitian matrices with eigenvalues from 1 to about 5. The last of `shape` is their order."""

    def make(rng: np.random.Generator) -> Host:
        a, order = normal(dtype, *shape, shape[-1])(rng), shape[-1]
        product: Host = a @ a.conj().swapaxes(-1, -2) / order + np.eye(order)
        return product.astype(dtype)

    return make


def pivoted(dtype: str, *shape: int) -> Input:
    """As `definite`, with the rows in reverse, so that elimination must exchange them."""
    return lambda rng: definite(dtype, *shape)(rng)[..., ::-1, :].copy()


def special(dtype: str) -> Input:
    """A row for each of NaN, infinity, its negative, both infinities, and neither."""

    def make(rng: np.random.Generator) -> Host:
        values = whole(dtype, 1, 5, 5, 200)(rng)
        values[[0, 1, 2, 3, 3], [7, 50, 120, 3, 199]] = np.nan, np.inf, -np.inf, np.inf, -np.inf
        return values

    return make
