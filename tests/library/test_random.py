"""Random numbers: exact against a host Philox, and by their statistics."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from library_support import INTEGER_DTYPES, assert_same, computed, guarded, narrowed

import kompute_c.numpy as knp

WORD = 2**32


def philox(counter, key):
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        (high0, low0), (high1, low1) = divmod(a * 0xD2511F53, WORD), divmod(c * 0xCD9E8D57, WORD)
        a, b, c, d = high1 ^ b ^ k0, low1, high0 ^ d ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % WORD, (k1 + 0xBB67AE85) % WORD
    return a, b, c, d


def blocks(seed, count, draw=0):
    """The four words of each of a draw's first blocks, as rows of uint64."""
    k0, k1, low, high = np.random.SeedSequence(seed).generate_state(4).tolist()
    carry, low = divmod(low + draw, WORD)
    numbers = np.arange(count, dtype=np.uint64)
    zero = np.zeros_like(numbers)
    return np.stack(philox((numbers, zero, zero + low, zero + high + carry), (k0, k1)), axis=1)


def halves(words):
    return words[:, 0::2] + (words[:, 1::2] << np.uint64(32))


def test_the_host_philox_gives_the_published_answer():
    counter, key = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0)
    assert philox(counter, key) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


@pytest.mark.parametrize("count", [1, 3, 4, 1026, 40_003])
def test_uniform_values_are_philox_bits(mgr, count):
    rng = knp.random.default_rng(5, device=mgr)
    single = (blocks(5, count).ravel()[:count] >> np.uint64(8)) / 2**24
    double = (halves(blocks(5, count, draw=1)).ravel()[:count] >> np.uint64(11)) / 2**53
    for expected in (single.astype(np.float32), double):
        out, check = guarded(mgr, count, expected.dtype)
        assert rng.random(dtype=expected.dtype, out=out) is out
        assert_same(out, expected)
        check()


def test_normal_float32_values_follow_box_and_muller(mgr):
    words = blocks(6, 20_000)
    radius = np.sqrt(-2 * np.log((words[:, 0::2] + 0.5) / WORD))
    angle = words[:, 1::2] * (2 * np.pi / WORD)
    expected = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=2).ravel()
    result = knp.random.default_rng(6, device=mgr).standard_normal(expected.size, np.float32)
    np.testing.assert_allclose(result.numpy(), expected, rtol=0, atol=4e-3)
    assert np.median(np.abs(result.numpy() - expected)) < 1e-6


def test_normal_float64_values_have_float64_accuracy(mgr):
    words = blocks(7, 20_000)
    first, second = ((halves(words) >> np.uint64(11)) / 2**53).T
    radius = np.sqrt(-2 * np.log(1 - first)) * np.where(words[:, 2] & np.uint64(1), -1, 1)
    angle = (second - 0.5) * (np.pi / 2)
    pairs = radius[:, None] * np.stack([np.sin(angle), np.cos(angle)], axis=1)
    expected = np.where(words[:, 2:3] & np.uint64(2), pairs[:, ::-1], pairs)
    result = knp.random.default_rng(7, device=mgr).standard_normal(expected.shape)
    np.testing.assert_allclose(result.numpy(), expected, rtol=2e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normal_statistics(mgr, dtype):
    count = 400_000
    values = knp.random.default_rng(8, device=mgr).standard_normal(count, dtype).numpy()
    points = np.linspace(-4, 4, 81)
    expected = np.array([(1 + math.erf(point / math.sqrt(2))) / 2 for point in points])
    # Kolmogorov's bound at a significance of 0.001.
    assert (
        np.abs(np.searchsorted(np.sort(values), points) / count - expected).max()
        < 1.95 / count**0.5
    )
    for lag in (1, 2, 4, 1024):
        for series in (values, values**2):
            assert abs(np.corrcoef(series[lag:], series[:-lag])[0, 1]) < 4 / count**0.5


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        *[(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, dtype) for dtype in INTEGER_DTYPES],
        (0, 2, bool),
        (-3, 4, np.int8),
        (9, 10, np.int64),
        (-5, 2**32 - 4, np.int64),
        (1, 3 * 2**62, np.uint64),
    ],
)
def test_integers_scale_the_bits_exactly(mgr, low, high, dtype):
    count, span = 501, high - low
    pairs = halves(blocks(9, count)).tolist()
    if span <= WORD:
        expected = [low + (half * span >> 64) for pair in pairs for half in pair][:count]
    else:
        expected = [low + ((upper << 64 | lower) * span >> 128) for upper, lower in pairs]
    result = knp.random.default_rng(9, device=mgr).integers(low, high, count, dtype)
    assert_same(result, np.array(expected, dtype))


def test_integers_defaults_and_endpoint(mgr):
    rng = knp.random.default_rng(10, device=mgr)
    assert set(rng.integers(3, size=200).numpy().tolist()) == {0, 1, 2}
    assert set(rng.integers(1, 3, 200, endpoint=True).numpy().tolist()) == {1, 2, 3}
    assert (rng.integers(3).shape, rng.integers(3).dtype) == ((), computed(np.int64))
    assert rng.random((2, 0)).shape == (2, 0)


def test_values_do_not_depend_on_the_layout_of_out(mgr):
    expected = knp.random.default_rng(11, device=mgr).random(9).numpy()
    for key in np.s_[1:10, ::-2]:
        out = mgr.zeros(18, "f8")[key]
        knp.random.default_rng(11, device=mgr).random(out=out)
        assert_same(narrowed(out), expected)


def test_seeds(mgr):
    def first(seed):
        return knp.random.default_rng(seed, device=mgr).random().item()

    assert first(1) == first(np.random.SeedSequence(1))
    assert len({first(seed) for seed in (1, 2, 2**100, [1, 2], None, None)}) == 6
    rng = knp.random.default_rng(1, device=mgr)
    assert knp.random.default_rng(rng) is rng


def test_each_replay_draws_what_the_next_call_would(mgr):
    eager, captured = (knp.random.default_rng(12, device=mgr) for _ in range(2))
    with mgr.capture() as sequence:
        results = captured.random(5), captured.random(3)
    seen = set()
    for _ in range(3):
        sequence.eval()
        for result in results:
            assert_same(result, eager.random(result.shape).numpy())
            seen.update(result.numpy().tolist())
    assert len(seen) == 24
    assert_same(captured.random(4), eager.random(4).numpy())


def test_threads_never_share_a_draw(mgr):
    rng = knp.random.default_rng(13, device=mgr)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: rng.random(), range(200)))
    assert len({result.item() for result in results}) == 200


def test_refused_calls_do_not_use_up_a_draw(mgr):
    rng = knp.random.default_rng(14, device=mgr)
    out = mgr.zeros(3, "f8")
    for call, error, message in [
        (lambda: rng.random(3, np.float16), TypeError, "got float16"),
        (lambda: rng.random(3, np.float32, out), TypeError, "out of dtype float32"),
        (lambda: rng.random(4, out=out), ValueError, r"out of shape \(4,\)"),
        (lambda: rng.random(out=knp.broadcast_to(out, 3)), ValueError, "read-only"),
        (lambda: rng.random(-1), ValueError, "negative"),
        (lambda: rng.integers(3, 3), ValueError, "low < high"),
        (lambda: rng.integers(257, dtype=np.uint8), ValueError, "uint8 holds 0 to 255"),
        (lambda: rng.integers(2, dtype=float), TypeError, "got float64"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert_same(rng.random(3), knp.random.default_rng(14, device=mgr).random(3).numpy())
