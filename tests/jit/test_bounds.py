"""No index, however wrong, changes another array or crashes the process."""

import numpy as np
import pytest
from isolation import isolated
from kernel_sources import defined
from support import identical

import kompute_c as kc
from kompute_c import lang as kl
from kompute_c._planners import device


def wild(dtype):
    limits = np.iinfo(dtype)
    edges = [0, 2**7, 2**8, 2**15, 2**16, 2**29, 2**30, 2**31, 2**32, 2**33, 2**62, 2**63, 2**64]
    near = {sign * edge + step for edge in edges for sign in (1, -1) for step in range(-6, 7)}
    return np.array(sorted(x for x in near if limits.min <= x <= limits.max), dtype)


@kc.jit(group=1)
def probe(indices, seen, a, records, image):
    i = kl.index()
    k = indices[i]
    own, ours = kl.local((3, 4), np.int32), kl.shared((3, 4), np.int32)
    own[k, 1] = own[1, k] = ours[k, 1] = ours[1, k] = 1
    kl.atomic_add(ours, (k, k), 0)
    for row in range(3):
        for column in range(4):
            seen[i, 0] += own[row, column] + 10 * ours[row, column]
    seen[i, 1] = a[k, 0] + a[0, k] + own[k, k] * 0 + ours[k, k] * 0
    seen[i, 2] = (5, 6, 7)[k] + (i, i, i)[k] * 0 + records[0].pair[k] + image[0, k]
    a[k, 2] = a[2, k] = -1
    kl.atomic_max(a, (k, k), -5)
    records[k].pair[k] = records[1].pair[k] * 0 + 2
    image[k, 3] = 9


def check_wild_indices(mgr, dtype):
    indices = wild(dtype)
    # The arguments are views within larger arrays, which must stay as they are around them.
    around = mgr.array(np.full((9, 12), 100, np.int32))
    many = mgr.array(np.array([((2, 2), 77)] * 9, [("pair", "i4", 2), ("next", "i4")]))
    seen, image = mgr.zeros((len(indices), 3), np.int32), mgr.texture(np.ones((3, 4), np.int32))
    probe(mgr.array(indices), seen, around[3:6, 4:8], many[3:6], image)

    def inside(size):
        return np.array([-size <= int(k) < size for k in indices])

    rows, columns = inside(3), inside(4)
    written = [
        len({(k % 3, 1)} if r else set()) + (c and not (r and k % 3 == 1 == k % 4))
        for k, r, c in zip(indices.tolist(), rows, columns, strict=True)
    ]
    found = seen.numpy()
    np.testing.assert_array_equal(found[:, 0], 11 * np.array(written))
    assert not found[~columns].any()
    assert found[columns, 1].all() and found[columns, 2].all()
    expected = np.full((9, 12), 100, np.int32)
    expected[3:6, 6] = expected[5, 4:8] = -1
    identical(around.numpy(), expected)
    assert (many.numpy()["next"] == 77).all() and (many.numpy()["pair"] == 2).all()
    np.testing.assert_array_equal(image.to_array().numpy(), [[1, 1, 1, 9]] * 3)


@pytest.mark.parametrize("dtypes", [("int32", "uint64"), ("int8", "uint32", "int64")])
@isolated
def test_wild_indices(mgr, dtypes):
    for dtype in dtypes:
        check_wild_indices(mgr, dtype)


def test_wild_indices_with_wide_offsets(mgr, replan):
    replan(device, "_NARROW_LIMIT", 4)
    check_wild_indices(mgr, "int64")


@isolated
def test_indices_that_every_invocation_shares_or_that_overflow(mgr):
    @kc.jit
    def f(out, a, empty, far):
        i = kl.index()
        own = kl.local(4, np.int32)
        own[i % 4] = 1
        empty[0] = a[far] = a[-far] = a[2**40] = a[-(2**70)] = own[far] = own[4] = own[-5] = 7
        out[i, 0] = a[far] + a[-far] + empty[0] + empty[-1] + own[far] + own[99] + a[2**63]
        if i > 0:
            out[i, 1] = a[i * 2**30 + 2**29] + own[(i + 2**31 - 1) + 5] + own[(i << 30) // 3 + 4]

    a, out = mgr.array(np.ones(8, np.int32)), mgr.array(np.ones((300, 2), np.int32))
    for far in (2**28, 2**31 - 1, 2**62):
        f(out, a, mgr.zeros(0, np.int32), far, over=300)
        assert not out.numpy()[1:].any()
        assert (a.numpy() == 1).all()


def first_small(k):
    while True:
        if 0 <= k < 4:
            return k
        k -= 1


@isolated
def test_a_loop_that_the_device_cuts_short_frees_no_index(mgr):
    @kc.jit
    def f(records, k, way):
        if way == 0:
            while k < 0 or k >= 4:
                k -= 1
        elif way == 1:
            while True:
                if 0 <= k < 4:
                    break
                k -= 1
        else:
            k = first_small(k)
        records[0].four[k] = 7

    many = mgr.zeros(99, [("four", "i4", 4)])
    for way in range(3):
        for far in (65575, 2_000_000):
            f(many[:1], far, way)
    assert not many.numpy()["four"][1:].any()


def test_a_negative_index_counts_from_the_end(mgr):
    @kc.jit
    def roll(out, a):
        i, j = kl.index()
        out[-1 - i, j] = a[i - 1, j - 2]

    values, out = np.arange(12.0).reshape(3, 4), mgr.zeros((3, 4))
    roll(out, mgr.array(values))
    identical(out.numpy(), np.roll(values, (1, 2), (0, 1))[::-1])


def fetch(a, k):
    return a[0, k]


@kc.jit(check=True)
def checked(out, a, k):
    i = kl.index()
    own = kl.local(3, np.float32)
    if i < 2 and own[i + 1] == 0:
        out[i] = fetch(a, k + i)
    own[i] = 1


def test_check_raises_with_the_line(mgr):
    out, a = mgr.zeros(2, np.float32), mgr.array(np.arange(4, dtype=np.float32)[None])
    checked(out, a, -2)
    assert out.numpy().tolist() == [2, 3]
    for k, index in ((3, 4), (-5, -5)):
        with pytest.raises(IndexError) as caught:
            checked(out, a, k)
        line = fetch.__code__.co_firstlineno + 1
        assert str(caught.value).split("\n") == [
            f"{__file__}:{line}: index {index} is out of bounds for axis 1 with size 4, in 'a'",
            "    return a[0, k]",
        ]
    with pytest.raises(IndexError, match=r"index 3 .* size 3, in 'own'\n    own\[i\] = 1"):
        checked(out, a, 0, over=4)
    with pytest.raises(IndexError, match=f"index {2**64 - 2} is"):
        checked(out, a, np.uint64(2**64 - 2), over=1)


def test_check_cannot_be_captured(mgr):
    out, a = mgr.zeros(2, np.float32), mgr.zeros((1, 4), np.float32)
    with pytest.raises(kc.Error, match="check=True inside capture"), mgr.capture():
        checked(out, a, 0)


@pytest.mark.parametrize(
    ("lines", "checks"),
    [
        ("if 0 < i < len(a) - 1: a[i] = a[i - 1] + a[i + 1]", 0),
        ("if i >= len(a): return\n    a[i] = 1", 0),
        ("for k in range(len(a)): a[k] = 1", 0),
        ("for k in range(len(a) - 1, -1, -1): a[k] = 1", 0),
        ("for k in range(max(i - 1, 0), min(i + 2, len(a))): a[k] = 1", 0),
        ("kl.local(8, int)[b[0] & 7] = 1", 1),
        ("while i >= len(a) or i < 0: i -= 1\n    a[i] = 1", 1),
        ("if i <= len(a): a[i] = 1", 1),
        ("if i < len(b): a[i] = 1", 1),
        ("if i < len(a): a[i + 1] = 1", 1),
        ("if i < len(a): a[i - 1] = 1", 1),
        ("if i < len(a) or i < 3: a[i] = 1", 1),
        ("if i < len(a): pass\n    a[i] = 1", 1),
        ("if i < len(a):\n        for k in range(2): a[i] = 1; i += 1", 1),
        ("ok = i < len(a)\n    i += 9\n    if ok: a[i] = 1", 1),
        ("if i < len(a): a[np.int8(i)] = 1", 1),
        ("a[i % len(a)] = 1", 1),
        ("a[min(i, len(a) - 1)] = 1", 1),
        ("for k in range(len(a), 0, -1): a[k] = 1", 1),
    ],
)
def test_a_check_is_left_out_only_where_it_cannot_fail(mgr, lines, checks):
    kernel = kc.jit(defined(f"def f(a, b):\n    i = kl.index()\n    {lines}")["f"])
    main = kernel.glsl(mgr.zeros(3), mgr.zeros(3, np.int32)).partition("void main")[2]
    assert main.count("kc_inside(") == checks
