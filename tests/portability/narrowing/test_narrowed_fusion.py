"""Without float64 or int64, a fused function narrows only its results."""

import warnings

import numpy as np
import pytest
from narrowing_support import N
from support import identical

import kompute_c as kc
import kompute_c.numpy as knp

pytestmark = pytest.mark.filterwarnings("error")


def test_a_fused_function_does_not_take_the_default_managers_widths(mgr, lesser):
    host = np.int32([2**24 + 1, 2**24 + 3])
    variance = kc.fuse(lambda n: knp.var(n, mean=2**24 + 2))
    if knp.__array_namespace_info__().default_dtypes(device=mgr)["real floating"] != np.float64:
        pytest.skip("needs a device with float64")
    assert variance(mgr.array(host)).item() == 1
    assert kc.fuse(knp.nan_to_num)(mgr.array([np.inf])).item() == np.finfo(float).max


def in_two_shapes(a, b):
    a += 1
    b += 1


def through_a_view(a, b):
    a[1:] += 1


def before_a_write(a, b):
    a += 1
    b[0] = 0


def before_a_view(a, b):
    a += 1
    a[1] = 0


def under_a_mask(a, b):
    np.add(a, 1, out=a, where=a < 2)
    b += 1


@pytest.mark.parametrize(
    "update", [in_two_shapes, through_a_view, before_a_write, before_a_view, under_a_mask]
)
def test_a_fused_update_keeps_64_bits(lesser, update):
    hosts = [np.int64([2**40, 1, -(2**50)]), np.int64([2**41, 3])]
    arrays = list(map(lesser.array, hosts))
    kc.fuse(update)(*arrays)
    update(*hosts)
    for array, host in zip(arrays, hosts, strict=True):
        identical(array.numpy(), host)


def test_a_fused_update_leaves_what_its_mask_leaves(lesser):
    a = lesser.array([1e300, 1, 2.1])
    with pytest.warns(RuntimeWarning, match="no float64"):
        kc.fuse(under_a_mask)(a, lesser.zeros(2, "f4"))
    identical(a.numpy(), np.array([1e300, 2, 2.1]))


def test_what_32_bits_cannot_hold_is_refused(lesser):
    n, huge = lesser.array(N), lesser.array([2**32 + 1, 1])
    for error, call in [
        (ValueError, lambda: knp.ravel_multi_index((n, n), (10**5, 10**5))),
        (ValueError, lambda: knp.unravel_index(n, (10**5, 10**5))),
        (ValueError, lambda: knp.random.default_rng(0).choice(2**40, 3, replace=False)),
        (OverflowError, lambda: knp.where(n > 4, 2**40, 0)),
        (OverflowError, lambda: (n > 4) + 2**40),
    ]:
        with pytest.raises(error, match="int32"):
            call()
    with pytest.raises(ValueError, match="32 bits"):
        knp.repeat(n[0, :2], huge)


@pytest.mark.parametrize(
    ("steps", "finish"),
    [(40, lambda y: y.argmax()), (40, lambda y: y.mean()), (250, lambda y: y >> 20)],
)
def test_a_fused_integer_keeps_64_bits_where_its_expression_is_cut(lesser, steps, finish):
    def function(x):
        y = x.astype(np.int64) * x
        for _ in range(steps):
            y = y + 1
        return finish(y)

    host = np.int32([3, 2**17, 100_000])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        result = kc.fuse(function)(lesser.array(host)).numpy()
    assert result.itemsize == 4
    np.testing.assert_allclose(result, function(host), 1e-6)


def test_a_fused_cast_keeps_its_dtype(lesser):
    for host, dtype in [(np.float32([3e9]), "i8"), (np.int32([2**24 + 1]), "f8")]:
        cast = kc.fuse(lambda x, dtype: x.astype(dtype))(lesser.array(host), dtype)
        identical(cast.numpy(), host.astype(dtype))


def test_counts_that_would_wrap_are_refused(lesser):
    rng = knp.random.default_rng(0)
    for draw, *arguments in [
        (rng.poisson, 3e9),
        (rng.poisson, lesser.array(np.float32([1, 3e9]))),
        (rng.binomial, 2**40, 0.5),
        (rng.geometric, 1e-12),
        (rng.negative_binomial, 1e9, 0.01),
    ]:
        # An array of parameters is widened, which may give the device's one warning.
        with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match="fit int32"):
            draw(*arguments)
    assert abs(int(rng.poisson(2e9)) - 2e9) < 1e6
