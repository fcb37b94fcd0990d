"""Division and roots on a GPU whose fma may round twice, as that of Debian 12's lavapipe does."""

import numpy as np
import pytest

import kompute_c.numpy as knp
from kompute_c._planners.device import AMD


@pytest.fixture
def gpu_like(fresh_mgr):
    fresh_mgr._properties.update(device_type="integrated", vendor_id=AMD)
    return fresh_mgr


def samples(dtype):
    """Pairs of any finite bits, and then each pair of awkward values."""
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    bits = np.frombuffer(rng.bytes(20_000 * info.dtype.itemsize), dtype)
    # The neighbours of a power of two give results that lie nearly half way between two floats.
    awkward = [0, 1, 3, 1 - info.epsneg, 1 + info.eps, info.max, info.tiny, np.inf, np.nan]
    awkward = np.array([*awkward, info.smallest_subnormal], dtype)
    grid = np.meshgrid(*[np.concatenate([awkward, -awkward])] * 2)
    finite = np.where(np.isfinite(bits), bits, 1).reshape(2, -1)
    return np.concatenate([finite, np.reshape(grid, (2, -1))], axis=1)


def flushed(x):
    return np.where(abs(x) < np.finfo(x.dtype).tiny, np.copysign(0, x), x)


def assert_rounded(actual, function, *operands):
    """Correctly, and with the right sign. A device may take subnormal numbers for zero."""
    with np.errstate(all="ignore"):
        allowed = function(*operands), function(*map(flushed, operands))
    actual, is_right = flushed(actual), False
    for expected in map(flushed, allowed):
        is_right |= (actual == expected) & (np.signbit(actual) == np.signbit(expected))
        is_right |= np.isnan(actual) & np.isnan(expected)
    assert is_right.all(), np.stack([*operands, actual, allowed[0]], 1)[~is_right]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_quotients(gpu_like, dtype):
    whole, divisor = np.mgrid[1:100, 1:100].astype(dtype).reshape(2, -1)
    x, y = np.concatenate([[whole * divisor, divisor], samples(dtype)], axis=1)
    assert_rounded((gpu_like.array(x) / gpu_like.array(y)).numpy(), np.divide, x, y)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_roots(gpu_like, dtype):
    x = np.concatenate([np.arange(4096, dtype=dtype) ** 2, samples(dtype).ravel()])
    assert_rounded(knp.sqrt(gpu_like.array(x)).numpy(), np.sqrt, x)
