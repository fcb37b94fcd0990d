"""Writes, masks and digits that could be lost without a word."""

import copy
import warnings

import glsl
import numpy as np
import pytest
from library_support import assert_computed, assert_same, computed

import kompute_c as kc
import kompute_c.numpy as knp

ROWS = np.float32([[1, 2, 0], [5, 3, 4]])
MASKED = np.ma.array(np.float32([1, 2, 1e20]), mask=[0, 0, 1])


@pytest.mark.parametrize(
    "statement",
    [
        "a[best][1] = 99",
        "a[best][:] = a[0]",
        "a[best][1:] += 1",
        "a[best][a[0] > 0] = 99",
        "a[best, :][1] = 99",
        "a[:, best][0] = 99",
        "a[best][1:][0] = 99",
        "a[None][:, best][0][1] = 99",
        "a[best].fill(99)",
        "np.copyto(a[best], 99)",
        "np.copyto(a[best], 99, where=a[0] > 0)",
        "a[best].sort()",
        "a[best][[True, False, True]] = 99",
        "np.add(a[0], 1, out=a[best])",
        "np.divmod(a[0], 2, a[0], a[best])",
        "np.clip(a[0], 0, 1, out=a[best])",
        "a.sum(0, out=a[best])",
        "a[0].cumsum(out=a[best])",
        "np.matmul(a[0, :2], a, out=a[best])",
        "np.concatenate([a[0]], out=a[best])",
        "a.take([0, 0, 0], out=a[best])",
    ],
)
def test_a_write_that_numpy_would_land_warns(mgr, statement):
    host, a = ROWS.copy(), mgr.array(ROWS)
    exec(statement, {"np": np, "a": host, "best": host[:, 0].argmax()})
    assert (host != ROWS).any()
    with pytest.warns(UserWarning, match=r"a\[int\(i\)\]") as warned:
        exec(statement, {"np": np, "a": a, "best": a[:, 0].argmax()})
    assert {warning.filename for warning in warned} == {"<string>"}


@pytest.mark.parametrize(
    "statement",
    [
        "r[0]['f0'] = 5",
        "r[-1]['f0'] += 5",
        "r[0]['f1'][1] = 5",
        "r[0]['f1'].fill(5)",
        "r[r['f0'].argmax()]['f0'] = 5",
        "for record in r: record['f0'] = 5",
    ],
)
def test_a_write_to_one_record_warns(mgr, statement):
    host = np.zeros(2, "i4,(2,)f4")
    r = mgr.array(host)
    exec(statement, {"r": host})
    assert host.view("i4").any()
    with pytest.warns(UserWarning, match=r"a\['field'\]\[i\]"):
        exec(statement, {"r": r})
    with warnings.catch_warnings(action="error"):
        r["f0"][0] = 7
        r[0], r[1] = r[1], r[0]
    assert r["f0"].tolist() == [0, 7]


def test_a_shader_or_a_mapping_that_writes_to_a_selection_warns(mgr):
    a = mgr.array(ROWS, np.uint32)
    best = a[:, 0].argmax()
    with pytest.warns(UserWarning, match=r"a\[int\(i\)\]"):
        mgr.kernel(glsl.INCREMENT)(a[best], over=3)
    with pytest.warns(UserWarning, match=r"a\[int\(i\)\]"):
        a[best].map("readwrite").unmap()
    with warnings.catch_warnings(action="error"), a[best].map("read") as row:
        assert row.tolist() == [5, 3, 4]


def test_writes_that_land_or_are_meant_for_a_copy_do_not_warn(mgr):
    def write(a):
        best = a[:, 0].argmax()
        a[best, 1] = 7
        a[best] += 1
        a[best] @= np.eye(3, dtype=np.float32)[::-1]
        a[int(best)][0] = 9
        a[best].copy()[0] = (a[best] + 1)[0] = a[[1]][0] = 0
        return a

    with warnings.catch_warnings(action="error"):
        assert_same(write(mgr.array(ROWS)), write(ROWS.copy()))


@kc.fuse
def descend(weight, gradient):
    weight -= 0.5 * gradient


def test_a_fused_update_lands_in_any_writable_ndarray(mgr):
    gradient, host = mgr.full(3, 2, np.float32), ROWS.copy()
    descend(host[0, ::-1], gradient)
    descend(gradient=gradient, weight=host[1])
    descend(host[1], gradient.numpy())
    kc.fuse(lambda out, a: np.negative(a, out=out))(host[:, 2], gradient[:2])
    assert host.tolist() == [[0, 1, -2], [3, 1, -2]]


def test_an_update_that_cannot_land_raises(mgr):
    gradient, host = mgr.full(3, 2, np.float32), ROWS[0].copy()
    for weight in ([1.0, 2.0, 3.0], np.broadcast_to(host, 3)):
        with pytest.raises(TypeError, match="cannot update"):
            descend(weight, gradient)
    with mgr.capture(), pytest.raises(TypeError, match="cannot update"):
        descend(host, gradient)
    for call in (
        lambda: host.__isub__(gradient),
        lambda: knp.copyto(host, gradient),
        lambda: np.cumsum(gradient, out=host),
        lambda: np.sum(gradient[None], 0, out=host),
        lambda: np.matmul(gradient[:1], gradient[None], out=host),
        lambda: np.concatenate([gradient], out=host),
        lambda: np.take(gradient, [0, 1, 2], out=host),
    ):
        with pytest.raises(TypeError, match="Array"):
            call()
    assert host.tolist() == ROWS[0].tolist()


def test_a_fused_update_of_overlapping_ndarrays_raises(mgr):
    host = ROWS.copy()
    for other in (host[0], host[0, ::-1]):
        with pytest.raises(TypeError, match="shares memory"):
            descend(host[0], other)
    descend(host[:, 0], host[:, 1])
    assert host.tolist() == [[0, 2, 0], [3.5, 3, 4]]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_inside_a_fused_function_is_one(mgr, duplicate):
    def change(a):
        old, other = duplicate(a), duplicate(a)
        other[0] = 9
        a[1:] += 1
        return a - old + other

    a, host = mgr.array(ROWS), ROWS.copy()
    assert_same(kc.fuse(change)(a), change(host))
    assert_same(a, host)


def test_setting_a_shape_inside_a_fused_function_raises(mgr):
    with pytest.raises(TypeError, match="cannot be reshaped"):
        kc.fuse(lambda a: setattr(a + 1, "shape", (6,)))(mgr.array(ROWS))


def test_a_huge_unsigned_position_does_not_count_from_the_end(mgr):
    with pytest.raises(IndexError, match="out of bounds"):
        knp.insert(mgr.array([1, 2, 3]), mgr.array(np.uint64([2**64 - 1])), 9)


def test_positions_are_neither_changed_nor_returned(mgr):
    a, positions = mgr.array([1, 2, 3]), mgr.array([2, -1])
    assert knp.insert(a, positions, 9).tolist() == [1, 2, 9, 9, 3]
    knp.unravel_index(positions[:1], (3,))[0][...] = 0
    assert positions.tolist() == [2, -1]


def test_bytes_are_numpys(mgr):
    a = mgr.array(np.int32([1, 2, 300]))
    assert bytes(a[::-1]) == bytes(np.int32([300, 2, 1]))


def test_a_write_to_an_unstacked_element_lands(mgr):
    a = mgr.array(np.int32([1, 2]))
    x, y = knp.unstack(a)
    x[...] = 5
    a[1] = 6
    assert (a.tolist(), y.item()) == ([5, 6], 6)


@pytest.mark.parametrize("function", [knp.tril_indices, knp.triu_indices])
def test_a_triangle_needs_a_whole_diagonal(mgr, function):
    with pytest.raises(TypeError, match="integer"):
        function(4, 1.5)


def test_a_fused_update_keeps_what_a_masked_array_hides(mgr):
    weight = MASKED.copy()
    with pytest.raises(ValueError, match="masked"):
        descend(weight, mgr.zeros(3, np.float32))
    assert weight.mask.tolist() == MASKED.mask.tolist()


@pytest.mark.parametrize(
    "call",
    [
        *["a + m", "a < m", "a.__iadd__(m)", "a @ m", "a * np.ma.masked"],
        *[
            "np.add(m, a)",
            "knp.sqrt(m)",
            "knp.add(a, a, out=a, where=m > 0)",
            "knp.add.outer(a, m)",
        ],
        *["knp.sum(m)", "a.sum(where=m > 0)", "a.max(initial=m[2])", "knp.subtract.reduce(m)"],
        *["knp.cumsum(m)", "knp.sort(m)", "knp.argsort(m)", "knp.dot(a, m)", "knp.round(m)"],
        *["knp.where(a > 0, a, m)", "a.clip(m)", "knp.concatenate([a, m])", "knp.stack([a, m])"],
        *["knp.roll(m, 1)", "knp.tile(m, 2)", "knp.repeat(m, 2)", "knp.reshape(m, -1)"],
        *["knp.take(m, [0])", "a[i]", "a.take(i)", "knp.take_along_axis(a, i, 0)"],
        *["knp.bincount(i)", "knp.histogram(m)", "knp.histogram(a, weights=m)"],
        *["knp.histogram(a, m)", "a.__setitem__(m > 0, 1)"],
        *["knp.linspace(0, m)", "knp.geomspace(1, m)", "knp.logspace(0, 1, base=m)"],
        *["knp.r_[a, m]", "knp.c_[a, m]", "knp.random.permutation(m)", "knp.random.choice(m)"],
        "kc.conv2d(a.reshape(1, 1, 3), m.reshape(1, 1, 1, 3))",
        "kc.fuse(lambda a, b: a + b)(a, m)",
        "kc.fuse(lambda a: a + np.ma.masked)(a)",
        "kc.elementwise('float x', 'float y', 'y = x;')(m)",
    ],
)
def test_masked_elements_are_refused(mgr, call):
    indices = np.ma.array([0, 1, 2], mask=MASKED.mask)
    names = {"np": np, "knp": knp, "kc": kc, "a": mgr.array(ROWS[0]), "m": MASKED, "i": indices}
    with pytest.raises(ValueError, match="masked"):
        eval(call, names)


def test_explicit_conversion_drops_the_mask_as_numpy_does(mgr):
    assigned = mgr.zeros(3, np.float32)
    assigned[...] = MASKED
    for array in (mgr.array(MASKED), knp.asarray(MASKED), knp.array(MASKED), assigned):
        assert_same(array, np.asarray(MASKED))


# Through float32 it becomes a tie between two float16s, which then rounds down.
ABOVE_A_TIE = 1 + 2**-11 + 2**-30


@pytest.mark.parametrize(
    "call",
    [
        "a.astype('f2')",
        "a.sum(dtype='f2')",
        "a.prod(dtype='f2')",
        "a.mean(dtype='f2')",
        "a.cumsum(dtype='f2')",
        "np.maximum.reduce(a, dtype='f2')",
        "np.subtract.reduce(a, dtype='f2')",
        "np.add(a, 0, dtype='f2')",
        "np.add(a, 0, out=half)",
        "a.sum(keepdims=True, out=half)",
        "a.cumsum(out=half)",
        "np.matmul(a[None], np.ones(1), out=half)",
        "np.concatenate([a], dtype='f2')",
        "half + number",
        "half.sum(initial=number)",
        "half.__setitem__(..., a) or half",
        "half.fill(number) or half",
        "fuse(lambda a: a.astype('f2').sum())(a)",
    ],
)
def test_float64_becomes_float16_in_one_rounding(mgr, call):
    names = {"a": mgr.array([ABOVE_A_TIE]), "half": mgr.zeros(1, "f2"), "number": ABOVE_A_TIE}
    result = eval(call, {"np": np, "fuse": kc.fuse, **names})
    assert (result.dtype, result.item()) == (np.float16, 1 + 2**-10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [2, 7, 70_000])
def test_a_spread_that_overflows_is_infinite(mgr, dtype, length):
    host = np.resize(np.array([0.9, -0.9], dtype) * np.finfo(computed(dtype)).max, length)
    a = mgr.array(host)
    assert a.var().item() == a.std().item() == np.inf
    assert knp.stack([a, a], 1).var(0).tolist() == [np.inf] * 2
    a[1] = np.inf
    assert np.isnan(a.var().item())


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_histogram_takes_a_range_from_the_device(mgr, dtype):
    host = np.array([0, 1, 4, 7, 9, 3], dtype)
    a = mgr.array(host)
    for bounds in (
        lambda a: (a.min(), a.max()),
        lambda a: [1, a.max()],
        lambda a: a[1:4:2],
        lambda a: (a[2], a[2]),
    ):
        results, expected = (np.histogram(x, 3, range=bounds(x)) for x in (a, host))
        for result, wanted in zip(results, expected, strict=True):
            assert_computed(result, wanted)
    with pytest.raises(ValueError):
        knp.histogram(a, range=(a.max(), a.min()))
