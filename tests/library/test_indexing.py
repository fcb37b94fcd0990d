"""Keys that hold arrays and masks, for reading, for assignment and for a ufunc's `at`."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from library_support import (
    assert_computed,
    assert_same,
    guarded,
    layouts,
    place,
    sample,
    seeds,
    shapes,
)

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c._planners import scatter
from kompute_c.numpy import _scattering

MORE = settings(max_examples=4 * settings.default.max_examples)


def random_key(rng, shape):
    """A key with at least one array, which numpy may or may not accept."""
    common, items, axis = tuple(rng.integers(1, 4, rng.integers(0, 3))), [], 0
    while axis < len(shape) and rng.random() < 0.9:
        length, kind = shape[axis], rng.choice(8, p=[0.35, 0.15, 0.2, 0.1, 0.07, 0.05, 0.05, 0.03])
        if kind == 0:
            own = [n if rng.random() < 0.8 else 1 for n in common]
            items.append(np.asarray(rng.integers(-length, max(length, 1), own)))
        elif kind == 1:
            count = rng.integers(1, len(shape) - axis + 1)
            items.append(rng.random(shape[axis : axis + count]) < 0.5)
            axis += count - 1
        elif kind in (2, 3):
            items.append(slice(None, None, rng.choice([1, -1, 2])) if kind == 2 else length - 1)
        elif kind == 5 and not any(item is ... for item in items):
            items.append(...)
            axis = rng.integers(axis, len(shape) + 1) - 1
        else:
            items.append(np.asarray(rng.random() < 0.8) if kind == 7 else None)
            axis -= 1
        axis += 1
    has_array = any(isinstance(item, np.ndarray) for item in items)
    return tuple(items) if has_array else (*items, np.asarray(True))


def on_device(mgr, rng, key):
    return tuple(
        mgr.array(item) if isinstance(item, np.ndarray) and rng.random() < 0.7 else item
        for item in key
    )


@MORE
@given(st.data(), shapes(max_dims=4, max_side=4), seeds)
def test_any_key_reads_and_assigns_as_numpys_does(mgr, data, shape, seed):
    rng, host = np.random.default_rng(seed), sample(shape, np.int32, seed)
    a, key = place(mgr, host, data.draw(layouts(len(shape)))), random_key(rng, shape)
    ours = on_device(mgr, rng, key)
    try:
        expected = host[key]
    except IndexError:
        with pytest.raises(IndexError):
            a[ours]
        return
    assert_same(a[ours], expected)
    lengths = [n if rng.random() < 0.7 else 1 for n in np.shape(expected)]
    values = sample(lengths[rng.integers(len(lengths) + 1) :], np.int32, seed + 1)
    a[ours] = mgr.array(values) if rng.random() < 0.5 else values
    host[key] = values
    assert_same(a, host)
    knp.add.at(a, ours, values)
    np.add.at(host, key, np.broadcast_to(values, np.shape(expected)))
    assert_same(a, host)


def test_one_index_array_in_every_atamong_basic_indices(mgr):
    host, indices = sample((3, 4, 5), np.int32), np.array([[2, -3], [0, 1]])
    a = mgr.array(host)
    for count in range(4):
        for basic in itertools.product([1, slice(None, None, -1), None, ...], repeat=count):
            if basic.count(...) > 1 or count - basic.count(None) - basic.count(...) > 2:
                continue
            for at in range(count + 1):
                before, after = basic[:at], basic[at:]
                for chosen in indices, mgr.array(indices):
                    assert_same(a[(*before, chosen, *after)], host[(*before, indices, *after)])


@pytest.mark.parametrize("indices", [np.int8([0, 4]), np.int64([-5]), np.uint64([2**64 - 1])])
def test_an_index_out_of_range_is_named_with_the_axis_that_it_was_chosenfor(mgr, indices):
    for chosen in indices, mgr.array(indices):
        with pytest.raises(IndexError, match=f"index {indices[-1]} .* axis 1 with size 4"):
            mgr.zeros((3, 4))[0, chosen]


@pytest.mark.parametrize("dtype", ["?", "i2", "c16", "g", [("tag", "u1"), ("point", "f4", 3)]])
def test_assignment_moves_any_dtype(mgr, dtype):
    host, values = sample((7, 3), dtype), sample((4, 3), dtype, seed=1)
    a = mgr.array(host)
    a[mgr.array(np.uint8([6, 0, 2, 0]))] = mgr.array(values)
    host[[6, 0, 2, 0]] = values
    assert_same(a, host)
    mask = sample(host.shape, bool)
    a[mgr.array(mask)] = host[mask] = 1
    assert_same(a, host)


def test_the_last_of_many_repeated_indices_wins(mgr):
    indices = np.random.default_rng(0).integers(-50, 50, 200_000)
    values = np.arange(3 * indices.size, dtype=np.int32).reshape(-1, 3)
    host, a = np.zeros((50, 3), np.int32), mgr.zeros((50, 3), np.int32)
    a[mgr.array(indices)], host[indices] = mgr.array(values), values
    assert_same(a, host)


def test_an_array_may_be_its_own_indices_and_values(mgr):
    host = np.random.default_rng(0).permutation(5000)
    a = mgr.array(host)
    a[a], host[host.copy()] = a[::-1], host[::-1].copy()
    assert_same(a, host)


@pytest.mark.parametrize("size", [1, 15, 16, 17, 2047, 2048, 2049, 300_001])
def test_masks_of_each_density(mgr, size):
    host = np.random.default_rng(size).random(size + 1, np.float32)
    a = mgr.array(host)
    for bound in (-1, 0.01, 0.5, 1):
        assert_same(a[a > bound], host[host > bound])
        assert_computed(knp.flatnonzero((a < bound)[1:]), np.flatnonzero(host[1:] < bound))


def test_nonzero_reads_any_byte_and_any_rank(mgr):
    host = np.random.default_rng(0).integers(0, 3, (5, 6, 7), np.uint8) * 127
    for a in (mgr.array(host), mgr.array(host).view(bool)):
        for ours in (knp.nonzero(a), a.nonzero(), np.where(a)):
            assert_computed(knp.stack(ours), np.nonzero(host))
        assert_computed(knp.argwhere(a.T), np.argwhere(host.T))
    assert knp.argwhere(mgr.array(3)).shape == (1, 0)
    with pytest.raises(ValueError, match="at least one dimension"):
        knp.nonzero(mgr.array(3))


@pytest.mark.parametrize("index", [8, -9, 2**40, -(2**63), 2**63 - 1])
def test_an_index_out_of_range_writes_nothing(mgr, index):
    a, check = guarded(mgr, (8, 8), np.int32)
    before, bad = a.numpy(), mgr.array([1, index])
    writes = [
        lambda: a.__setitem__(bad, mgr.array(np.int32([[1], [2]]))),
        lambda: a.__setitem__((1, bad), 1),
        lambda: a.__setitem__((bad, bad), 1),
        lambda: knp.add.at(a, bad, 1),
        lambda: knp.multiply.at(a, (bad, bad), 2),
    ]
    for write in writes:
        with pytest.raises(IndexError, match=f"index {index} is out of bounds for axis . with"):
            write()
    assert_same(a, before)
    with mgr.capture() as sequence:
        for write in writes:
            write()
    sequence.eval()
    assert_same(a[[0, *range(2, 8)]], before[[0, *range(2, 8)]])
    assert a[1].tolist() == [2, 4, 2, 2, 2, 2, 2, 2]
    check()


def test_a_captured_assignment_follows_its_index(mgr):
    cache, position, new = mgr.zeros((2, 4, 3), np.float32), mgr.array(0), knp.ones((2, 3), "f4")
    expected = cache.numpy()
    with mgr.capture() as step:
        cache[:, position] = new
        cache[:, cache[0, :, 0] > 2] = -1
        position += 1
        new += 1
    for turn in range(4):
        step.eval()
        expected[:, turn] = turn + 1 if turn < 2 else -1
        assert_same(cache, expected)


def test_what_needs_a_count_says_so_in_a_capture(mgr):
    a = knp.arange(5)
    for call in (lambda: a[a > 1], a.nonzero, lambda: knp.unique(a)):
        with pytest.raises(kc.Error, match="length must be read"), mgr.capture():
            call()


@pytest.mark.parametrize(
    ("name", "dtype", "operand"),
    [
        ("add", "f4", "f4"),
        ("subtract", "f4", "f8"),
        ("add", "f8", "f8"),
        ("add", "i8", "?"),
        ("subtract", "u4", "i8"),
        ("add", "i1", "i1"),
        ("add", "i4", "f8"),
        ("maximum", "f4", "f4"),
        ("fmin", "f8", "f8"),
        ("bitwise_or", "i8", "i8"),
        ("divide", "f4", "f4"),
        ("negative", "i4", None),
    ],
)
def test_at_applies_once_for_each_index(mgr, name, dtype, operand):
    rng = np.random.default_rng(0)
    host, indices = rng.integers(1, 9, (40, 3)).astype(dtype), rng.integers(-30, 30, 500)
    values = [(2 ** rng.integers(0, 2, (500, 3))).astype(operand)] if operand else []
    a = mgr.array(host)
    getattr(np, name).at(a, mgr.array(indices), *map(mgr.array, values))
    getattr(np, name).at(host, indices, *values)
    assert_same(a, host)


@pytest.mark.parametrize("place", [0, 700, -1])
@pytest.mark.parametrize("index", [4, -5, 2**40])
def test_one_bad_index_among_many_leaves_a_small_table_as_it_was(mgr, index, place):
    a, check = guarded(mgr, (8, 8), np.int32)
    expected, good = a.numpy(), np.random.default_rng(0).integers(-4, 4, 1501)
    bad = good.copy()
    bad[place] = index
    for name, table, host, rest in [
        ("add", a[::2, 1::2], expected[::2, 1::2], ()),
        ("maximum", a[:4], expected[:4], (good % 3,)),
    ]:
        with pytest.raises(IndexError, match=f"index {index} is out of bounds"):
            getattr(knp, name).at(table, (mgr.array(bad), *rest), 9)
        assert_same(a, expected)
        getattr(knp, name).at(table, (mgr.array(good), *rest), 9)
        getattr(np, name).at(host, (good, *rest), 9)
        assert_same(a, expected)
    check()


def test_a_bad_index_does_not_undo_a_write_beside_the_table(mgr, monkeypatch):
    a, bad = mgr.zeros((4, 4), np.int32), mgr.array(np.r_[np.zeros(1000, int), 9])

    def run_plan(*arguments):
        kc._core.run_plan(*arguments)
        # As another thread might.
        a[:, 2:] = 7

    monkeypatch.setattr(_scattering, "run_plan", run_plan)
    with pytest.raises(IndexError, match="index 9"):
        knp.add.at(a[:, :2], (bad, bad), 1)
    assert a.tolist() == [[0, 0, 7, 7]] * 4


def test_at_keeps_nan_and_the_order_of_a_long_run(mgr, replan):
    a = knp.zeros(2, np.float32)
    knp.maximum.at(a, [0, 1, 0, 1], np.float32([np.nan, 1, 5, 2]))
    assert_same(a, np.float32([np.nan, 2]))
    host, values = np.int32([1, 2]), sample(70_000, np.int32)
    indices, a = (values % 100 == 0).astype(np.int32), mgr.array(host)
    for stretch in (scatter._STRETCH, 1000):
        replan(scatter, "_STRETCH", stretch)
        knp.multiply.at(a, indices, values | 1)
        np.multiply.at(host, indices, values | 1)
        assert_same(a, host)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: a[[0, 1], [0, 1, 2]], IndexError, "do not broadcast"),
        (lambda a: a[:, [True, False]], IndexError, r"mask of shape \(2,\).*axis 1"),
        (lambda a: a[[0], [3]], IndexError, "index 3 is out of bounds for axis 1 with size 3"),
        (lambda a: a[[0], [0], [0]], IndexError, "too many indices"),
        (lambda a: a.__setitem__([0, 1], [1, 2]), ValueError, "broadcast"),
        (lambda a: a.__setitem__(a > 3, [1, 2]), ValueError, "broadcast"),
        (lambda a: a.__setitem__([0], 2**40), OverflowError, "int32"),
        (lambda a: knp.add.at(a, [0]), ValueError, "takes 2 inputs"),
        (lambda a: knp.divmod.at(a, [0], 1), ValueError, "one output"),
        (lambda a: knp.bitwise_or.at(a, [0], 1.5), TypeError, "not defined"),
        (lambda a: knp.add.at(knp.broadcast_to(a, (2, 4, 3)), [0], 1), ValueError, "read-only"),
        (lambda a: knp.add.at(a.numpy(), [0], 1), TypeError, "must be an Array"),
    ],
)
def test_a_refusal_changes_nothing(mgr, call, error, message):
    host = np.arange(12, dtype=np.int32).reshape(4, 3)
    a = mgr.array(host)
    with pytest.raises(error, match=message):
        call(a)
    assert_same(a, host)


def test_a_scatter_into_a_selected_copy_warns(mgr):
    a = mgr.array(np.eye(3))
    with pytest.warns(UserWarning, match="writes into a copy"):
        a[a[:, 0].argmax()][[0, 1]] = 5


@pytest.mark.parametrize("before", [(), (slice(None),), ([1],), (None, ...)])
@pytest.mark.parametrize("mask_shape", [(0,), (0, 4), (3, 0), (0, 0)])
def test_an_empty_axis_of_a_mask_matches_any_length(mgr, before, mask_shape):
    host, mask = np.arange(36.0).reshape(3, 3, 4), np.zeros(mask_shape, bool)
    host = host if before else host[0]
    a = mgr.array(host)
    for placed in (mask, mgr.array(mask)):
        assert_same(a[(*before, placed)], host[(*before, mask)])
        a[(*before, placed)] = 7
        assert_same(a, host)


def test_the_other_axes_of_an_empty_mask_must_match(mgr):
    with pytest.raises(IndexError, match=r"\(0, 5\) does not match shape \(3, 4\)"):
        mgr.zeros((3, 4))[mgr.zeros((0, 5), bool)]
