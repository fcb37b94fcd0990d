"""Without float64 or int64, what is moved keeps every bit, and what cannot be held is refused."""

import warnings

import numpy as np
import pytest
from narrowing_support import N, X, lesser_manager
from support import identical

import kompute_c as kc
import kompute_c.numpy as knp

pytestmark = pytest.mark.filterwarnings("error")


def doubles():
    """Special values, every scale, and numbers that lie just around a tie between two floats."""
    rng = np.random.default_rng(0)
    special = [0.0, np.nan, np.inf, 5e-324, 1e-45, 7e-46, 1.1754942e-38, 3.4028235677973366e38]
    scaled = rng.standard_normal(600) * 2.0 ** rng.integers(-160, 140, 600)
    ties = np.outer([1 + 2.0**-24, 1 + 3 * 2.0**-24, 2 - 2.0**-24, 1 + 2.0**-11], [1, 2.0**-130])
    near = np.r_[ties.ravel(), 65520, 2.0**-25, 2.0**-150]
    values = np.r_[special, scaled, near, np.nextafter(near, 0), np.nextafter(near, 9e9), 1e300]
    return np.r_[values, -values]


def same_bits(array, expected):
    actual = array.numpy()
    identical(actual, expected)
    assert (np.signbit(actual.real) == np.signbit(expected.real))[expected == expected].all()


def test_moving_keeps_every_bit(lesser):
    host = doubles()
    ints, z = host.view(np.int64), host + 1j * np.roll(np.nan_to_num(host), 1)
    for values in (host, ints, z):
        a, mask = lesser.array(values), np.arange(len(values)) % 3 == 0
        filled = knp.full(3, values[11], values.dtype)
        filled[1:2] = values[12].item()
        same_bits(filled, values[[11, 12, 11]])
        same_bits(knp.where(mask, a, a[::-1]), np.where(mask, values, values[::-1]))
        same_bits(knp.tril(a[:36].reshape(6, 6)), np.tril(values[:36].reshape(6, 6)))
        same_bits(a[mask][[3, 1, -1]], values[mask][[3, 1, -1]])
        knp.copyto(a, a[::-1], where=mask)
        same_bits(a, np.where(mask, values[::-1], values))
    same_bits(knp.sort(lesser.array(ints)), np.sort(ints))
    identical(knp.sort(lesser.array(host)).numpy(), np.sort(host))
    parts = [host, np.int32([2**31 - 1]), z]
    same_bits(knp.concatenate(list(map(lesser.array, parts))), np.concatenate(parts))


def test_casts_round_as_numpys_do(lesser):
    host = doubles()
    ints = np.r_[
        np.random.default_rng(0).integers(-(2**63), 2**63, 99) >> np.arange(99) % 63, -(2**63)
    ]
    with np.errstate(all="ignore"):
        sources = [host, host.astype("f4"), ints, ints.view("u8"), ints.astype("i4"), ints > 0]
        for dtype in (
            "f4",
            "c8",
            "?",
            *["f2"] * ("shaderFloat16" in lesser._properties["features"]),
        ):
            same_bits(lesser.array(host).astype(dtype), host.astype(dtype))
    for source in sources:
        same_bits(lesser.array(source).astype("f8"), source.astype("f8"))
    for dtype, limit in (("i8", 2.0**63), ("i4", 2.0**31)):
        small = host[abs(host) < limit]
        same_bits(lesser.array(small).astype(dtype), small.astype(dtype))


@pytest.mark.parametrize(("stop", "count"), [(2**31 - 1, 2), (2**24 + 1, 5), (1000, 778)])
def test_evenly_spaced_integers_are_numpys(lesser, stop, count):
    expected = np.linspace(0, stop, count, dtype=np.int32)
    with lesser.capture() as sequence:
        result = knp.linspace(0, stop, count, dtype=int)
        result -= 1
    sequence.eval().eval()
    identical(result.numpy(), expected - 1)
    with pytest.raises(OverflowError, match="int32 cannot hold"):
        knp.linspace(0, stop + 2**31, count, dtype=int)


def test_a_wide_array_is_updated_in_place(lesser):
    host = np.array([0.1, 0.2, 0.3, 1e300])
    a, counts = lesser.array(host), lesser.array(np.array([2**40, 1]))
    counts += 1
    assert counts.numpy().tolist() == [2**40 + 1, 2]
    with pytest.warns(RuntimeWarning, match="no float64"):
        knp.add(a, 1, out=a, where=np.array([True, False, False, False]))
    np.multiply.at(a, [1, 1], 3.0)
    single = np.float32
    identical(
        a.numpy(),
        np.array([single(0.1) + single(1), single(0.2) * single(3) * single(3), 0.3, 1e300]),
    )


@pytest.mark.parametrize(
    "call",
    [
        "k.max()",
        "k.argmin()",
        "np.nanargmax(k)",
        "k[:3].min(initial=-(2**41))",
        "np.maximum.accumulate(k)",
        "np.maximum.reduceat(k, [0, 3])",
        "np.gcd.reduce(k[3:])",
        "np.gcd.accumulate(k[3:])",
        "np.floor_divide.reduce(k[3:])",
        "np.floor_divide.accumulate(k[3:])",
        "np.subtract.reduce(k, out=k[0, ...])",
        "np.add.reduceat(k, [0, 3], out=k[:2])",
        "k.min(out=np.zeros_like(k[0], 'f4'))",
        "k[1:2].max(out=np.zeros_like(k[0], bool))",
    ],
)
def test_integers_are_folded_whole_and_narrowed_last(lesser, call):
    host = np.int64([-1, -(2**40), 5 - 2**33, -7 * (2**31 + 1), -7 * 5**13])
    with warnings.catch_warnings(action="ignore"):
        result = eval(call, {"np": np, "k": lesser.array(host)})
    expected = eval(call, {"np": np, "k": host})
    identical(result.numpy(), expected if "out=" in call else expected.astype(np.int32))


@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        ("k[1:].max(initial=2.5, out=out)", "f8"),
        ("k[1:].min(initial=np.inf, out=out)", "f8"),
        ("k.max(initial=np.nan, out=out)", "f8"),
        ("k.max(initial=2**40 + 1, out=out)", "f8"),
        ("k.sum(out=out)", "u8"),
        ("k[::2].cumsum(out=out[None])", "u8"),
        ("np.subtract.reduce(k, out=out[...])", "u8"),
        ("np.maximum.reduceat(k, [0], out=out[None])", "u8"),
        ("np.ptp(k * np.int32([127, -(2**29)]), out=out)", "i8"),
        ("np.ptp(k + np.int32([0, 2**24]), out=out)", "f8"),
        ("np.ptp(k + np.int32([0, 2**24]), out=out)", "f4"),
    ],
)
def test_a_wide_out_gets_what_numpy_gives_it(lesser, call, dtype):
    host, expected, out = np.int32([2**24 + 1, 2]), np.zeros((), dtype), lesser.zeros((), dtype)
    with warnings.catch_warnings(action="ignore"):
        eval(call, {"np": np, "k": host, "out": expected})
    eval(call, {"np": np, "k": lesser.array(host), "out": out})
    identical(out.numpy(), expected)


def test_running_sums_into_out_and_padded_extremes_keep_64_bits(lesser):
    host = np.int64([5 * 2**32 + 7, 3])
    out = knp.cumulative_sum(host, include_initial=True, out=lesser.zeros(3, np.int64))
    identical(out.numpy(), np.int64([0, *host.cumsum()]))
    identical(knp.pad(host, 1, "maximum").numpy(), np.pad(host, 1, "maximum"))


def test_indices_narrow_in_silence_and_are_checked_whole(lesser):
    a = lesser.array(X)
    a[lesser.array(np.int64([1, -1]))] = 0
    assert not a.numpy()[[1, -1]].any()
    with pytest.raises(IndexError, match=str(2**32 + 1)):
        a[lesser.array(np.int64([2**32 + 1]))]


@pytest.mark.parametrize(
    ("dtype", "index"), [("i8", 2**32 + 1), ("i8", -(2**33)), ("u4", 2**32 - 1), ("u8", 2**32)]
)
@pytest.mark.parametrize(
    "call",
    [
        "np.choose(i[:1], n)",
        "np.choose(i[:1], n[:5], mode='wrap')",
        "np.choose(i[:1], n, mode='clip')",
        "np.add.reduceat(n[0], i)",
        "np.add.reduceat(n[0], i.tolist())",
        "np.unravel_index(i, (3, 3))[1]",
        "np.ravel_multi_index((i, i), (3, 7))",
        "np.ravel_multi_index((i, i), (3, 7), ('wrap', 'clip'))",
        "np.insert(n[0], i, 0)",
    ],
)
def test_positions_are_checked_before_they_are_narrowed(lesser, call, dtype, index):
    hosts = {"n": N, "i": np.array([index, 1], dtype)}
    arrays = {name: lesser.array(values) for name, values in hosts.items()}
    try:
        expected = eval(call, {"np": np} | hosts | {"i": hosts["i"].astype(np.int64)})
    except (ValueError, IndexError) as error:
        with pytest.raises(type(error)):
            eval(call, {"np": np} | arrays)
    else:
        assert eval(call, {"np": np} | arrays).tolist() == expected.tolist()


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
@pytest.mark.parametrize("bins", [4, 50, [-np.inf, 1.7e9 + 2.5, 1.7e9 + 2.7, 1.7e9 + 7]])
def test_a_histogram_tells_large_integers_apart(lesser, dtype, bins):
    host = np.arange(1_700_000_000, 1_700_000_020, dtype=dtype)
    a = lesser.array(host)
    assert knp.histogram(a, bins)[0].tolist() == np.histogram(host, bins)[0].tolist()
    assert knp.histogramdd(a, [bins])[0].tolist() == np.histogramdd(host, [bins])[0].tolist()


@pytest.mark.parametrize("extreme", [2**60 + 1, 2**63 - 1])
def test_a_histogram_holds_the_integers_that_gave_its_range(lesser, extreme):
    host = np.int64([-extreme, 5, extreme])
    assert knp.histogram(lesser.array(host), 3)[0].tolist() == [1, 1, 1]


def test_wide_numbers_may_lead_to_a_result_that_fits(lesser):
    n = lesser.array(N)
    for function in [
        kc.fuse(lambda n: n.astype("i8") * 2654435761 % 1000),
        lambda n: n & np.uint32(0xFFFFFFFF),
        lambda n: np.minimum(n, np.int64(2**40)),
    ]:
        identical(function(n).numpy(), getattr(function, "__wrapped__", function)(N).astype("i4"))
    assert kc.fuse(lambda n: (n * 1j).real)(n).dtype == np.float32


def test_a_copy_is_ordered_after_a_store_to_the_same_word():
    with lesser_manager("storage8") as manager:
        a, one = manager.zeros(1002, np.uint8), manager.full(1, 7, np.uint8)
        manager.synchronize()
        before = manager.stats()["barriers"]
        with manager.capture() as steps:
            knp.add(a[:1001], 1, out=a[:1001])
            a[1001:] = one
        steps.eval()
        assert manager.stats()["barriers"] - before == 1
        assert a[-3:].tolist() == [1, 1, 7]


def test_counts_and_ranges_beyond_32_bits_are_not_wrapped(lesser):
    identical(knp.arange(2**40, 2**40 + 2).numpy(), np.arange(2**40, 2**40 + 2))
    identical(knp.arange(2**31, 0, -(2**30)).numpy(), np.arange(2**31, 0, -(2**30)))
    with pytest.raises(ValueError, match="at most"):
        knp.bincount(lesser.array([2**32 + 1]))
    out = lesser.zeros(9)
    assert knp.random.default_rng(0).random(out=out) is out
    assert 0 < out.numpy().min() < out.numpy().max() < 1
