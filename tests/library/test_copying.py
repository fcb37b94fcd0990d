"""Copies, fills and joins, between every kind of layout."""

import numpy as np
import pytest
from expression_checks import check, lines
from hypothesis import given
from hypothesis import strategies as st
from library_support import assert_same, guarded, layouts, place, sample, seeds, shapes

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c._planners import device

# One for each width of unit, and two that no unit matches.
BY_SIZE = ["u1", "i2", "i4", "i8", "c16", np.dtype([("a", "u1"), ("b", "i2")]), "i4,i4,i4"]


@given(st.data(), shapes(max_dims=3), st.sampled_from(BY_SIZE), seeds)
def test_copy_between_layouts_touches_only_the_target(mgr, data, shape, dtype, seed):
    host = sample(shape, dtype, seed)
    source = place(mgr, host, data.draw(layouts(len(shape))))
    assert_same(knp.copy(source), host)

    order, steps, _ = data.draw(layouts(len(shape)))
    whole_shape = [shape[axis] * abs(steps[axis]) for axis in order]
    whole, check = guarded(mgr, whole_shape, dtype)
    expected = whole.numpy().copy()
    key = (*[slice(None, None, step) for step in steps], ...)
    knp.copyto(knp.transpose(whole, np.argsort(order))[key], source)
    expected.transpose(np.argsort(order))[key] = host
    assert_same(whole, expected)
    check()


@pytest.mark.parametrize("dtype", BY_SIZE[:5])
@pytest.mark.parametrize("shape", [(128, 128), (131, 67), (3, 20, 133), (1100, 3), (2, 300, 15)])
def test_tiled_transpose(mgr, shape, dtype):
    host = sample(shape, dtype)
    out, check = guarded(mgr, host.swapaxes(-1, -2).shape, dtype)
    knp.copyto(out, knp.matrix_transpose(mgr.array(host)))
    assert_same(out, host.swapaxes(-1, -2))
    check()


def test_tiled_transpose_of_reversed_and_permuted_axes(mgr):
    host = sample((69, 2, 3, 37), "i4")
    view = knp.transpose(mgr.array(host)[::-1, :, ::-2, 1:])
    assert_same(knp.copy(view), host[::-1, :, ::-2, 1:].T)


def test_more_axes_than_push_constants_hold(mgr):
    host = sample((2,) * 11, "i4")
    assert_same(knp.copy(knp.transpose(mgr.array(host))), host.T)


@pytest.mark.parametrize(("start", "extra"), [(0, 0), (0, 5), (3, 1), (4, 12)])
def test_large_contiguous_copy(mgr, start, extra):
    host = sample(start + 2**20 + 16 + extra, "u1")
    out, check = guarded(mgr, host.size - start, "u1")
    knp.copyto(out, mgr.array(host)[start:])
    assert_same(out, host[start:])
    check()


def test_more_bytes_than_one_binding_and_more_groups_than_one_row_of_a_grid(mgr):
    row = sample(8209, "u1")
    result = knp.copy(knp.broadcast_to(mgr.array(row), (16400, row.size))).numpy()
    assert result.nbytes > 2**27
    assert (result == row).all()


def test_walks_beyond_32_bits(mgr, replan):
    replan(device, "_NARROW_LIMIT", 30_000)
    host = sample((140, 90), "i4")
    a = mgr.array(host)
    with mgr.profile() as profile:
        assert_same(knp.copy(knp.transpose(a)), host.T)
    assert [record.name for record in profile.records if record.kind == "kernel"] == ["transpose"]
    assert_same(knp.copy(a[::-1, ::2]), host[::-1, ::2])
    assert_same(knp.copy(a[::139]), host[::139])
    assert_same(knp.take(a, np.arange(140)[::-1], 0), host[::-1])


def test_arrays_beyond_4_gib(gpu_mgr):
    rows, columns = 70_001, 65_537
    line = sample(rows + columns, "u1")
    windows = np.lib.stride_tricks.sliding_window_view(line, columns)[:rows]
    a = knp.copy(gpu_mgr.array(line)._view((rows, columns), (1, 1)))
    picked = [0, 32_768, 65_536, rows - 1]
    assert_same(knp.take(a, picked, 0), windows[picked])
    assert_same(knp.copy(knp.transpose(a))[-3:], windows.T[-3:])
    assert_same(knp.copy(a)[::23_333], windows[::23_333])


@pytest.mark.parametrize(
    ("target", "source"),
    [np.s_[1:, :-1], np.s_[:-1, 1:], np.s_[:, ::-1], np.s_[:, 3], np.s_[:, :], np.s_[::2, 1::2]],
)
def test_overlapping_copy(mgr, target, source):
    host = sample((40, 300), "i4")
    a = mgr.array(host)
    knp.copyto(a[target], a[source])
    host[target] = host[source].copy()
    assert_same(a, host)


def test_transpose_in_place(mgr):
    host = sample((70, 70), "i4")
    a = mgr.array(host)
    a[...] = knp.transpose(a)
    assert_same(a, host.T)


@pytest.mark.parametrize("dtype", [*BY_SIZE, "?"])
@pytest.mark.parametrize("count", [1, 6, 20_003])
def test_fill_at_every_alignment(mgr, dtype, count):
    whole, check = guarded(mgr, count + 4, dtype)
    expected = whole.numpy().copy()
    for start in range(4):
        value = sample((), dtype, start) if start < 3 else np.zeros((), dtype)
        whole[start : start + count] = expected[start : start + count] = value
        assert whole.numpy().tobytes() == expected.tobytes()
    check()


def test_whole_contiguous_arrays_need_no_shader(fresh_mgr):
    host = sample((6, 5), "f8")
    a = fresh_mgr.empty((6, 5), "f8")
    a[...] = host
    a[1] = host[1] = 2.5
    assert_same(knp.copy(knp.reshape(a, (3, 10))[1:]), host.reshape(3, 10)[1:])
    assert_same(knp.concatenate([a, a[2:]]), np.concatenate([host, host[2:]]))
    assert_same(knp.full(100_001, 7, "u1", device=fresh_mgr), np.full(100_001, 7, "u1"))
    assert fresh_mgr.stats()["pipelines"] == 0


def test_captured_copies_read_their_source_at_each_replay(mgr):
    a, out = mgr.zeros((2,) * 11, "i4"), mgr.zeros((3, *(2,) * 11), "i4")
    with mgr.capture() as sequence:
        out[0], out[1], out[2, ..., 0] = knp.transpose(a), a, 5
    for seed in range(2):
        a[...] = host = sample(a.shape, "i4", seed)
        out[...] = 0
        sequence.eval()
        assert_same(out, np.stack([host.T, host, np.broadcast_to(np.int32([5, 0]), a.shape)]))


def test_astype(mgr):
    host = sample((5, 7), "f4") * 50
    a = mgr.array(host)
    assert_same(knp.astype(knp.transpose(a), np.int32), host.T.astype(np.int32))
    assert knp.astype(a, "f4", copy=False) is a
    assert not knp.astype(a, "f4")._overlaps(a)
    assert knp.ascontiguousarray(a) is a
    assert knp.ascontiguousarray(a[0, 0]).shape == (1,)
    with pytest.raises(TypeError, match="cannot cast float32 to int32 under the rule 'safe'"):
        knp.astype(a, np.int32, casting="safe")


def test_copyto_casts_as_numpy_2_does(mgr):
    a = mgr.zeros(3, "u1")
    knp.copyto(a, 200, casting="safe")
    for value, error in [(1.5, TypeError), (-1, OverflowError), (np.int64([1, 2, 3]), TypeError)]:
        with pytest.raises(error):
            knp.copyto(a, value)
    with pytest.raises(TypeError, match="must be an Array, got ndarray"):
        knp.copyto(np.zeros(3), a)
    assert_same(a, np.full(3, 200, "u1"))
    knp.copyto(a, mgr.array([[[4, 5, 6]]], "u1"))
    assert_same(a, np.uint8([4, 5, 6]))


def test_arrays_of_two_managers_do_not_mix(mgr, fresh_mgr):
    a, b = mgr.array([1, 2]), fresh_mgr.array([0, 1])
    for call in (knp.copyto, knp.take, lambda *both: knp.concatenate(both)):
        with pytest.raises(ValueError, match="one Manager"):
            call(a, b)


@given(
    st.data(), shapes(min_dims=1, max_dims=3), st.lists(st.integers(0, 4), min_size=1, max_size=3)
)
def test_concatenate_and_stack(mgr, data, shape, lengths):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    hosts = []
    for seed, length in enumerate(lengths):
        own = list(shape)
        own[axis] = length
        hosts.append(sample(own, "i4", seed))
    parts = [place(mgr, host, data.draw(layouts(len(shape)))) for host in hosts]
    assert_same(knp.concatenate(parts, axis), np.concatenate(hosts, axis))
    assert_same(knp.concatenate(parts, None), np.concatenate(hosts, None))
    assert_same(knp.stack([parts[0], ~hosts[0]], axis), np.stack([hosts[0], ~hosts[0]], axis))


def test_joins_promote_and_write_to_an_overlapping_out(mgr):
    x, y = sample(4, "i2"), sample(4, "f4")
    for name in ("concatenate", "stack", "hstack", "vstack"):
        assert_same(getattr(knp, name)([mgr.array(x), y]), getattr(np, name)([x, y]))
    a = mgr.array(y)
    # Promoted in pairs, these would be float32.
    assert knp.stack(mgr.zeros(0, dtype) for dtype in ("i1", "u1", "f2")).dtype == np.float16
    assert knp.concatenate([a[3:], a[:3]], out=a) is a
    assert_same(a, np.roll(y, 1))


def test_records_with_padding_are_joined_as_they_are(mgr):
    dtype = np.dtype(
        {"names": ["a", "b"], "formats": ["u1", "f4"], "offsets": [8, 0], "itemsize": 16}
    )
    a = mgr.array(np.array([(1, 2), (3, 4)], dtype))
    joined = knp.concatenate([a, a[:1]])
    assert (joined.dtype, joined.tolist()) == (dtype, [(1, 2), (3, 4), (1, 2)])


def test_bad_joins(mgr):
    a = mgr.zeros((2, 3), "f4")
    for call, error, message in [
        (lambda: knp.concatenate([]), ValueError, "at least one"),
        (lambda: knp.concatenate([a[0, 0]]), ValueError, "at least 1 dimension"),
        (lambda: knp.concatenate([a, a[0]], 1), ValueError, r"\(2, 3\) and \(3,\)"),
        (lambda: knp.concatenate([a, a[:, :1]]), ValueError, r"\(2, 3\) and \(2, 1\)"),
        (lambda: knp.concatenate([a, a], out=a), ValueError, r"out of shape \(4, 3\)"),
        (lambda: knp.concatenate([a], dtype="i4"), TypeError, "cannot cast"),
        (lambda: knp.concatenate([a], 2), np.exceptions.AxisError, "axis 2"),
        (lambda: knp.concatenate([a], out=a, dtype="f4"), TypeError, "either out or dtype"),
        (lambda: knp.concatenate([knp.broadcast_to(True, 2**62)] * 2), ValueError, "too long"),
        (lambda: knp.stack([a, a[:1]]), ValueError, "one shape"),
        (lambda: knp.stack([a], -4), np.exceptions.AxisError, "axis -4"),
        (lambda: knp.stack([a], None), TypeError, "axis"),
        (lambda: knp.stack([a[(None,) * 30]]), ValueError, "33 dimensions"),
        (lambda: knp.tile(a, -1), ValueError, "0 or more"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("tile", (1,)),
        ("tile", ((2, 1, 3),)),
        ("tile", (0,)),
        ("repeat", (3,)),
        ("repeat", (2, 0)),
        ("roll", (-5,)),
        ("roll", ((1, 6), (0, 1))),
        ("roll", (0, 1)),
    ],
)
def test_repetition_and_rolling(mgr, name, arguments):
    host = sample((3, 4), "i4")
    a = mgr.array(host)
    result = getattr(knp, name)(a, *arguments)
    assert_same(result, getattr(np, name)(host, *arguments))
    assert not result._overlaps(a)


def test_copy_and_astype_inside_a_fused_function(mgr):
    host = sample(9, "f4") * 50
    truncate = kc.fuse(lambda x: knp.astype(knp.copy(x), np.int32))
    assert_same(truncate(mgr.array(host)), host.astype(np.int32))


@pytest.mark.parametrize("order", "CFAK")
@lines("""
    xp.copy(t.T, O), xp.copy(t.transpose(1, 2, 0)[::-1], O), xp.copy(t, O, subok=True)
    xp.array(t.T, order=O), xp.asarray(t.T, "f8", O), xp.asarray(t[::-1], order=O)
    xp.asarray(np.eye(2, 3).T, order=O), xp.array([[1, 2], [3, 4]], order=O)
    xp.zeros_like(t.T, order=O), xp.ones_like(t.swapaxes(0, 1), order=O, shape=(4, 2, 5))
    xp.full_like(t.T, v, order=O, shape=(2, 5))
    t.T.copy(O), t.T.astype('f8', order=O), t.T.flatten(O), t.swapaxes(0, 1).ravel(O)
    xp.ravel(t.T, O), xp.ravel(t.transpose(2, 0, 1)[::-2], O)
    xp.ravel(xp.broadcast_to(m.T[:, None], (4, 2, 3)), O)
""")
def test_an_order_that_is_asked_for(mgr, expression, order):
    check(mgr, expression.replace("O", repr(order)), strides=True)


@lines("""
    xp.zeros((2, 3), order="F"), xp.full((2, 3), [1, 2, 3], order="f"), xp.eye(2, 3, 1, int, "F")
    xp.asfortranarray(t), xp.asfortranarray(s), xp.ascontiguousarray(t.T, "f8")
    xp.isfortran(m), xp.isfortran(m.T), xp.isfortran(v), xp.isfortran(m.T[::2])
""")
def test_fortran_order(mgr, expression):
    check(mgr, expression, strides=True)


def test_new_arrays_are_in_c_order_by_default(mgr):
    host = sample((3, 4), "i4").T
    a = knp.asarray(host, order="F")
    for new in (knp.copy(a), knp.array(a), knp.astype(a, "i4"), knp.zeros_like(a), knp.array(host)):
        assert new.strides == (12, 4)
    assert knp.asarray(a) is knp.asfortranarray(a) is knp.astype(a, "i4", False, order="F") is a


def test_astype_to_another_manager(mgr, fresh_mgr):
    host = sample((3, 4), "i4")
    moved = knp.astype(fresh_mgr.array(host), "f8", order="F", device=mgr)
    assert moved.device is mgr and knp.isfortran(moved)
    assert_same(moved, host.astype("f8"))
