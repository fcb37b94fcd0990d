"""Indexing and the functions that give views, against numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from library_support import assert_same, layouts, place, sample, shapes
from numpy.exceptions import AxisError

import kompute_c.numpy as knp
from kompute_c import _core


def numbered(*shape):
    return np.arange(1, 1 + int(np.prod(shape)), dtype=np.int32).reshape(shape)


def as_numpy_view(view, base, host):
    """What `view` of the contiguous `base` covers, read from the equal `host` with no kernel."""
    if view.size == 0:
        return np.empty(view.shape, view.dtype)
    return np.ndarray(view.shape, view.dtype, host, view._offset - base._offset, view.strides)


def assert_view(view, base, host, expected):
    assert view.size == 0 or view._overlaps(base)
    np.testing.assert_array_equal(as_numpy_view(view, base, host), expected, strict=True)


@given(st.data(), shapes())
def test_basic_indexing_twice(mgr, data, shape):
    host = expected = numbered(*shape)
    base = view = mgr.array(host)
    for _ in range(2):
        key = data.draw(hnp.basic_indices(expected.shape, allow_newaxis=True))
        view, expected = view[key], expected[key]
        if not isinstance(expected, np.ndarray):
            assert_same(view, expected)
            return
        assert_view(view, base, host, expected)


@given(st.data(), shapes(max_dims=3), st.sampled_from(["host", "array", "scalar"]))
def test_basic_assignment(mgr, data, shape, kind):
    host = numbered(*shape)
    array = mgr.array(host)
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    selected = np.shape(host[key])
    value = -7 if kind == "scalar" else -numbered(*selected[data.draw(st.integers(0, 1)) :])
    array[key] = mgr.array(value) if kind == "array" else value
    host[key] = value
    assert_same(array, host)


def test_a_single_element_is_a_copy_unless_the_key_has_an_ellipsis(mgr):
    a = mgr.array(numbered(3))
    a[0], a[2] = a[2], a[0]
    a[1, ...][...] = 9
    assert_same(a, np.int32([3, 9, 1]))


def test_an_index_that_is_on_the_device(mgr):
    a, index = mgr.array(numbered(2, 3)), mgr.array(-1)
    a[0, index] = a[index, 0]
    assert_same(a, np.int32([[1, 2, 4], [4, 5, 6]]))


def test_slices_far_out_of_range(mgr):
    host = numbered(4, 3)
    for key in np.s_[10**30 :, :: 10**30, :: -(10**30), -(10**30) :: -1, 9:2]:
        assert_same(mgr.array(host)[key], host[key])


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (4, IndexError, "index 4 is out of bounds for axis 0 with size 4"),
        ((0, -4), IndexError, "index -4 is out of bounds for axis 1 with size 3"),
        ((0, 0, 0), IndexError, "at most 2, got 3"),
        ((..., ...), IndexError, "one ellipsis"),
        (1.0, IndexError, "got float"),
        ([0.5], IndexError, "got float64"),
        ("x", IndexError, "structured"),
        (np.s_[::0], ValueError, "zero"),
    ],
)
def test_bad_keys(mgr, key, error, message):
    with pytest.raises(error, match=message):
        mgr.array(numbered(4, 3))[key]


def test_refused_assignments_change_nothing(mgr):
    host = numbered(4, 3)
    a = mgr.array(host)
    for key, value, error in [
        (0, [1, 2], ValueError),
        (0, mgr.array(numbered(2, 3)), ValueError),
        (0, 2**40, OverflowError),
        (host > 3, numbered(5), ValueError),
        (np.ones(3, bool), 0, IndexError),
    ]:
        with pytest.raises(error):
            a[key] = value
    assert_same(a, host)


def test_one_value_assigned_through_a_mask(mgr):
    host = numbered(4, 3)
    a = mgr.array(host)
    for mask, value in [(host % 5 == 0, -1.5), (np.array([True, False, False, True]), 77)]:
        a[mgr.array(mask)] = value
        host[mask] = value
        assert_same(a, host)


def test_fields_of_a_structured_array(mgr):
    host = sample((5,), [("tag", "u1"), ("point", "i4", 3)])
    a = mgr.array(host)
    assert_same(a["point"], host["point"])
    a["tag"] = host["tag"] = np.arange(5)
    assert_same(a, host)
    with pytest.raises(ValueError, match="got 'size'"):
        a["size"]


@given(st.data(), shapes(max_dims=3, min_side=1), st.sampled_from("CF"))
def test_reshape_is_a_view_exactly_when_numpys_is(mgr, data, shape, order):
    host = numbered(*shape)
    base = mgr.array(host)
    axes, steps, _ = data.draw(layouts(len(shape)))
    key = (*[slice(None, None, step) for step in steps], ...)
    source, strided = host.transpose(axes)[key], knp.transpose(base, axes)[key]
    lengths, left = [], source.size
    for _ in range(data.draw(st.integers(0, 3))):
        lengths.append(data.draw(st.sampled_from([n for n in range(1, left + 1) if left % n == 0])))
        left //= lengths[-1]
    lengths.append(-1)
    expected, result = source.reshape(lengths, order=order), knp.reshape(strided, lengths, order)
    if np.shares_memory(expected, host):
        assert_view(result, base, host, expected)
    else:
        assert_same(result, expected)
        with pytest.raises(ValueError, match="needs a copy"):
            knp.reshape(strided, lengths, order, copy=False)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("transpose", ()),
        ("transpose", ((2, -1, 0, 1),)),
        ("swapaxes", (0, -1)),
        ("moveaxis", (0, -1)),
        ("moveaxis", ((3, 0), (0, 2))),
        ("squeeze", ()),
        ("squeeze", (-3,)),
        ("expand_dims", (-1,)),
        ("expand_dims", ((4, 0),)),
        ("flip", ()),
        ("flip", ((0, -1),)),
        ("broadcast_to", ((2, 2, 5, 3, 4),)),
        ("diagonal", (1, 2, 3)),
        ("diagonal", (-1, 3, 0)),
        ("diagonal", (9,)),
        ("ravel", ()),
    ],
)
def test_view_functions(mgr, name, arguments):
    host = numbered(2, 1, 3, 4)
    base = mgr.array(host)
    view, expected = getattr(knp, name)(base, *arguments), getattr(np, name)(host, *arguments)
    assert_view(view, base, host, expected)
    assert view._writable == expected.flags.writeable


def test_functions_newer_than_numpy_1(mgr):
    host = numbered(2, 3, 4)
    base = mgr.array(host)
    assert_view(knp.matrix_transpose(base), base, host, host.swapaxes(1, 2))
    for i, view in zip(range(3), knp.unstack(base, axis=1), strict=True):
        assert_view(view, base, host, host[:, i])


def test_numpy_asks_about_shape_without_a_download(mgr):
    a = mgr.array(numbered(2, 3))
    assert (np.shape(a), np.ndim(a), np.size(a), np.size(a, 1)) == ((2, 3), 2, 6, 3)


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("reshape", ((5, -1),), ValueError),
        ("reshape", ((-1, -1),), ValueError),
        ("reshape", ((0, -1),), ValueError),
        ("reshape", ((-2, -3),), ValueError),
        ("reshape", ((2.0, 3),), TypeError),
        ("transpose", ((0,),), ValueError),
        ("transpose", ((0, -2),), ValueError),
        ("swapaxes", (0, 2), AxisError),
        ("moveaxis", ((0, 1), 0), ValueError),
        ("squeeze", (0,), ValueError),
        ("expand_dims", (3,), AxisError),
        ("broadcast_to", ((3,),), ValueError),
        ("broadcast_to", ((4, 3),), ValueError),
    ],
)
def test_bad_arguments(mgr, name, arguments, error):
    with pytest.raises(error):
        getattr(knp, name)(mgr.array(numbered(2, 3)), *arguments)


def test_broadcast_views_and_their_views_are_read_only(mgr):
    column, row = knp.broadcast_arrays(mgr.array(numbered(2, 1)), numbered(3))
    assert_same(row, np.broadcast_to(numbered(3), (2, 3)))
    for view in (column, column[0], knp.transpose(row), knp.reshape(row[0], (3, 1))):
        with pytest.raises(ValueError, match="read-only"):
            view[...] = 0


def collapse(mgr, shape, *strides):
    """(extents, each track's strides) of the extension's walk."""
    words, step = _core.walk(mgr, shape, strides, 0, 0)[0], 1 + len(strides)
    return words[::step], tuple(words[track::step] for track in range(1, step))


@given(st.data(), shapes(min_side=1))
def test_collapse_keeps_the_walk(mgr, data, shape):
    host = numbered(*shape)
    strides = [place(mgr, host, data.draw(layouts(len(shape)))).strides for _ in range(2)]
    lengths, merged = collapse(mgr, shape, *strides)
    assert 1 not in lengths
    for before, after in zip(strides, merged, strict=True):
        walks = [
            [np.dot(i, s) for i in np.ndindex(n)] for n, s in ((shape, before), (lengths, after))
        ]
        assert walks[0] == walks[1]


def test_collapse_merges_only_where_every_operand_allows(mgr):
    assert collapse(mgr, (2, 1, 3, 4), (48, 7, 16, 4), (0, 0, 0, 8)) == ((6, 4), ((16, 4), (0, 8)))
