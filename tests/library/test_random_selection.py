"""choice, permutation, permuted and shuffle."""

import itertools
from collections import Counter

import numpy as np
import pytest
from library_support import assert_same, computed

import kompute_c.numpy as knp

stats = pytest.importorskip("scipy.stats")

SIGNIFICANCE = 1e-5
HOST = np.arange(60, dtype=np.int32).reshape(3, 4, 5)


@pytest.fixture
def rng(mgr):
    return knp.random.default_rng(1, device=mgr)


def assert_frequencies(outcomes, chances):
    counts = Counter(outcomes)
    assert set(counts) <= set(chances)
    expected = np.array(list(chances.values())) * counts.total()
    assert stats.chisquare([counts[one] for one in chances], expected).pvalue > SIGNIFICANCE


def test_every_order_is_as_likely(rng):
    chances = dict.fromkeys(itertools.permutations(range(4)), 1 / 24)
    rows = rng.permuted(np.tile(np.arange(4), (10_000, 1)), axis=1)
    assert_frequencies(map(tuple, rows.tolist()), chances)
    assert_frequencies([tuple(rng.permutation(4).tolist()) for _ in range(500)], chances)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_permutation_and_shuffle_move_whole_slices(mgr, axis):
    def fresh():
        return knp.random.default_rng(3, device=mgr)

    expected = HOST.take(fresh().permutation(HOST.shape[axis]).numpy(), axis)
    assert not np.array_equal(expected, HOST)
    assert_same(fresh().permutation(HOST, axis), expected)
    backing, host = mgr.array(HOST.repeat(2, 0)), HOST.copy()
    assert fresh().shuffle(backing[::2], axis) is None
    assert_same(backing[::2], expected)
    assert_same(backing[1::2], HOST)
    fresh().shuffle(host, axis)
    np.testing.assert_array_equal(host, expected)


def test_shuffle_of_a_list(rng):
    letters = list("abcdefghij")
    rng.shuffle(letters)
    assert letters != sorted(letters) == list("abcdefghij")


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_permuted_keeps_each_line_and_may_work_in_place(mgr, rng, axis):
    array = mgr.array(HOST)
    assert rng.permuted(array, axis=axis, out=array) is array
    np.testing.assert_array_equal(np.sort(array.numpy(), axis), np.sort(HOST, axis))
    assert not np.array_equal(array.numpy(), HOST)


@pytest.mark.parametrize(
    "call",
    [
        lambda rng: rng.choice(5),
        lambda rng: rng.choice(5, (2, 2), False),
        lambda rng: rng.choice(2, p=[0.5, 0.5]),
        lambda rng: rng.choice(0, 0),
        lambda rng: rng.choice([], (0, 2)),
        lambda rng: rng.choice([1.5, 2.5], 3),
        lambda rng: rng.choice(HOST),
        lambda rng: rng.choice(HOST, (2, 1), False, axis=1),
        lambda rng: rng.permutation(0),
        lambda rng: rng.permutation(HOST[:0]),
        lambda rng: rng.permuted(HOST[:, :0], axis=1),
        lambda rng: rng.permuted(HOST[:, :0], axis=0),
        lambda rng: rng.permuted(HOST[:0]),
    ],
)
def test_shapes_and_dtypes_are_those_of_numpy(rng, call):
    result, expected = call(rng), np.asarray(call(np.random.default_rng(0)))
    # Elements of a list are only moved.
    dtype = expected.dtype if expected.dtype.kind == "f" else computed(expected.dtype)
    assert (result.shape, result.dtype) == (expected.shape, dtype)


def test_choice_with_replacement(mgr, rng):
    assert_frequencies(rng.choice([4, 6, 8], 3000).tolist(), dict.fromkeys([4, 6, 8], 1 / 3))
    chances = [0, 0.125, 0, 0.625, 0.25, 0]
    for p in chances, mgr.array(chances, np.float32):
        assert_frequencies(rng.choice(6, 20_000, p=p).tolist(), {1: 0.125, 3: 0.625, 4: 0.25})


def test_choice_without_replacement_draws_in_turn_from_what_is_left(rng):
    p = [0.6, 0, 0.3, 0.1]
    chances = {(a, b): p[a] * p[b] / (1 - p[a]) for a, b in itertools.permutations((0, 2, 3), 2)}
    assert_frequencies([tuple(rng.choice(4, 2, False, p).tolist()) for _ in range(600)], chances)


@pytest.mark.parametrize("count", [50_000, 2**16 + 1, 2**17, 10**12, 2**63 - 1])
def test_choice_without_replacement_from_any_number(rng, count):
    chosen, again = (rng.choice(count, 30_000, replace=False).numpy() for _ in range(2))
    assert len(np.unique(chosen)) == len(chosen)
    assert 0 <= chosen.min() <= chosen.max() < count
    assert (chosen == again).sum() < 10
    for part in chosen // (count / 8), chosen % 8:
        pairs = (part[::2] * 8 + part[1::2]).astype(int)
        assert_frequencies(pairs.tolist(), dict.fromkeys(range(64), 1 / 64))


def test_refused_calls_name_the_cause_and_use_up_no_draw(mgr, rng):
    array = mgr.array([1.0, 2.0])
    for call, error, message in [
        (lambda: rng.choice(0), ValueError, "at least 1"),
        (lambda: rng.choice(2.5), ValueError, "sequence or an integer"),
        (lambda: rng.choice(3, 4, False), ValueError, "4 of 3"),
        (lambda: rng.choice(2**63 + 5, 2, False), ValueError, computed(np.int64).name),
        (lambda: rng.choice(3, -1), ValueError, "negative"),
        (lambda: rng.choice(3, p=[0.5, 0.5]), ValueError, r"p of shape \(3,\)"),
        (lambda: rng.choice(2, p=array), ValueError, "sum to 1"),
        (lambda: rng.choice(2, p=[1.5, -0.5]), ValueError, "p >= 0"),
        (lambda: rng.choice(2, p=[1, np.nan]), ValueError, "sum to 1"),
        (lambda: rng.choice(2, 2, False, [1, 0]), ValueError, "2 nonzero"),
        (lambda: rng.choice(array, axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: rng.permutation(2.5), np.exceptions.AxisError, "dimension 0"),
        (lambda: rng.permuted(array, out=mgr.zeros(3)), ValueError, r"shape \(2,\)"),
        (lambda: rng.permuted(array, out=mgr.zeros(2, "f4")), TypeError, "float32"),
        (lambda: rng.shuffle((1, 2)), TypeError, "got tuple"),
        (lambda: rng.shuffle(array[0]), TypeError, "1 dimension"),
        (lambda: rng.shuffle(knp.broadcast_to(array, 2)), ValueError, "read-only"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert_same(rng.random(3), knp.random.default_rng(1, device=mgr).random(3).numpy())
