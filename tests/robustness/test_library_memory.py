"""What the array library keeps alive: a capture's temporaries, and a Manager."""

import contextlib
import gc
import sys
import weakref

import glsl
import numpy as np
import pytest

import kompute_c as kc
import kompute_c.numpy as knp

ADD_ONE = kc.elementwise("float x", "float y", "y = x + 1;")
FUSED = kc.fuse(lambda a: (a * a).sum())


def shifted(y):
    y[1:] += y[:-1] * 0
    return y + 1


def incremented(y):
    result = y.astype(np.uint32)
    y.device.kernel(glsl.INCREMENT)(result.T, over=y.size)
    return result.astype(y.dtype)


# Each adds 1 to an array of equal elements, through temporaries of its own kind.
STEPS = [
    "(y * 2 + 2) * 0.5",
    "shifted(y)",
    "y.max(1, keepdims=True) + y.min() - y + 1",
    "y.cumsum(1)[:, :1] + (y * 0 + 1)",
    "y[:, :1] @ (y[:1] * 0 + 1) + 1",
    "knp.concatenate([y[:9], y[9:]]) + 1",
    "knp.stack([y, y])[0] + 1",
    "knp.roll(y, 1, 0) + 1",
    "knp.tile(y[:1], (len(y), 1)) + 1",
    "knp.repeat(y[:1], len(y), 0) + 1",
    "knp.take(y, rows, 0, mode='clip') + 1",
    "knp.sort(y) + 1",
    "y + knp.ones_like(y)",
    "kc.conv2d(y[None], y[None, None, :1, :1] * 0 + 1)[0] + 1",
    "y + knp.arange(y.size, dtype='f4', device=y.device)[1]",
    "y + rng.integers(1, 2, y.shape, 'i4').astype('f4')",
    "y + 0 * rng.random(y.shape, 'f4') + 1",
    "knp.insert(y, 0, y[0], 0)[1:] + 1",
    "incremented(y)",
]


@pytest.mark.parametrize("step", STEPS)
def test_a_captured_loop_reuses_its_temporaries(mgr, step):
    turns, start = 40, mgr.zeros((64, 256), np.float32)
    rows, rng = mgr.zeros(64, np.int32), knp.random.default_rng(1)
    names = globals() | {"rows": rows, "rng": rng, "y": start}
    mgr.synchronize()
    before = mgr.stats()["bytes_in_use"]
    with mgr.capture() as steps:
        for _ in range(turns):
            names["y"] = eval(step, names)
    assert mgr.stats()["bytes_in_use"] - before < 10 * start.nbytes
    for first in (0, 100):
        start[...] = first
        steps.eval()
        assert (names["y"].numpy() == first + turns).all()


@pytest.mark.parametrize(
    "step",
    [
        lambda xp, y: y[7:] ^ y[:-7],
        lambda xp, y: xp.concatenate([y + 1, y[:37]]),
        lambda xp, y: xp.sort(y[: len(y) * 49 // 50] * 3),
    ],
    ids=["shrinking", "growing", "dwindling"],
)
def test_a_captured_loop_reuses_temporaries_whose_size_changes(mgr, step):
    y = start = mgr.zeros(20001, np.uint8)
    mgr.synchronize()
    before = mgr.stats()["bytes_in_use"]
    with mgr.capture() as steps:
        for _ in range(150):
            y = step(knp, y)
    assert mgr.stats()["bytes_in_use"] - before < 20 * start.nbytes
    for seed in range(2):
        start[...] = host = np.random.default_rng(seed).integers(0, 256, start.size, np.uint8)
        steps.eval()
        for _ in range(150):
            host = step(np, host)
        assert np.array_equal(y.numpy(), host)


def test_a_capture_leaves_room_to_grow_only_once_and_where_there_is_some():
    with kc.Manager(memory_limit=64 << 20) as manager:
        for size, count, most in [(1 << 20, 10, 12), (28 << 20, 1, 2.1)]:
            source = knp.broadcast_to(manager.full(1, 7, np.uint8), size)
            with manager.capture() as steps:
                source[1:].cumsum(dtype=np.uint8)[:2].copy()
                held = [source.copy() for _ in range(count)]
            steps.eval()
            assert manager.stats()["bytes_in_use"] < most * size
            # On a card, reading takes staging memory, for which the limit has no room before this.
            steps.destroy()
            assert all(one[-1].item() == 7 for one in held)
            del held


def test_an_empty_array_of_a_capture_can_be_filled_between_replays(mgr):
    ones = mgr.full(3, 1, np.float32)
    with mgr.capture() as steps:
        total = ones.cumsum().sum()
        given = mgr.empty(3, np.float32)
        result = given + total
    given[...] = 10
    steps.eval()
    assert result.tolist() == [16] * 3


def test_a_capture_reuses_neither_what_is_held_nor_what_it_was_given(mgr):
    with mgr.capture() as steps:
        given = mgr.array(np.float32([1, 2, 3]))
        held = [(given + 1)[1:]]
        del given
        for _ in range(5):
            held.append((held[-1] * 2 + 1)[:])
    for _ in range(2):
        bystanders = [mgr.full(3, -1, np.float32) for _ in range(20)]
        steps.eval()
        assert [one[0].item() for one in held] == [3, 7, 15, 31, 63, 127]
        assert all(one.tolist() == [-1] * 3 for one in bystanders)


def replayed(a):
    with a.device.capture() as steps:
        a += 1
    steps.eval()


CALLS = [
    *[lambda a: a[1:] + 2.0, lambda a: a + np.ones(4, "f4"), lambda a: a.T.copy()],
    *[lambda a: a.sum(), lambda a: a.cumsum(), lambda a: a @ a, lambda a: knp.sort(a)],
    *[lambda a: a[[1, 0]], lambda a: a[a.argmax() * 0], lambda a: a.__setitem__(a > 0, 1)],
    *[lambda a: knp.histogram(a), lambda a: knp.subtract.reduce(a), lambda a: knp.roll(a, 1)],
    *[lambda a: kc.conv2d(a[None], a[None, None]), lambda a: knp.arange(3, device=a.device)],
    *[lambda a: knp.random.default_rng(1, device=a.device).random(2), ADD_ONE, FUSED, replayed],
    *[repr, lambda a: a.numpy_async().result()],
]
REFUSED = [
    *[lambda a: a + a[:3], lambda a: a << 1, lambda a: a.sum(5), lambda a: a @ a[:3]],
    *[lambda a: a[9], lambda a: a[[9]], lambda a: a.reshape(3), lambda a: a + "text"],
    *[lambda a: knp.add(a, a, out=a[0]), lambda a: knp.add(a, a, out=a, where=a)],
    *[lambda a: a.max(where=a > 0), lambda a: a.cumsum(out=a), lambda a: a.__setitem__(0, a)],
]


@contextlib.contextmanager
def no_collector():
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def use(a):
    for call in CALLS:
        call(a)
    for call in REFUSED:
        try:
            call(a)
        except (TypeError, ValueError, IndexError):
            continue
        pytest.fail(f"the call on line {call.__code__.co_firstlineno} was not refused")


def test_calls_leave_no_references_and_a_dropped_manager_is_freed_at_once():
    with no_collector():
        mgr = kc.Manager()
        a, reference = mgr.zeros((4, 4), np.float32), weakref.ref(mgr)
        # Until then, fused kernels are being added to the cache.
        for _ in range(4):
            use(a)
        watched = a, mgr, a.dtype, np.dtype(bool), knp.add, knp.sum
        before = list(map(sys.getrefcount, watched))
        for _ in range(3):
            use(a)
        assert list(map(sys.getrefcount, watched)) == before
        del mgr, a, watched
        assert reference() is None
