"""Splitting, joining, padding and windows, against numpy."""

import numpy as np
import pytest
from expression_checks import check, check_error, lines
from hypothesis import given
from hypothesis import strategies as st
from library_support import assert_same, sample, seeds, shapes

import kompute_c.numpy as knp
from kompute_c.numpy.lib.stride_tricks import as_strided, sliding_window_view


@lines("""
    xp.atleast_1d(s), xp.atleast_2d(s, v, t), xp.atleast_3d(s, v, m, t), xp.atleast_1d(v, 1)
    xp.fliplr(t), xp.flipud(v), xp.rot90(t), xp.rot90(t, 2), xp.rot90(t, -1, (2, 0)), xp.rot90(m, 4)
    xp.rollaxis(t, 2), xp.rollaxis(t, 0, 3), xp.rollaxis(t, 0, -1), xp.rollaxis(t, 1, 2)
    xp.split(t, 2, -1), xp.split(v, [1, -1, 9]), xp.split(e, 3), xp.split(v, [])
    xp.array_split(v, 3), xp.array_split(m, 5, 1), xp.array_split(v, [3, 1])
    xp.hsplit(v, [2]), xp.hsplit(t, 3), xp.vsplit(m, [1]), xp.dsplit(t, 2)
    xp.dstack([v, v]), xp.dstack([m, m]), xp.column_stack([d, m]), xp.column_stack([s, 1])
    xp.append(m, 1.5), xp.append(m, m[:1], 0), xp.append(v, [])
    xp.block([[m, d[:, None]], [v]]), xp.block([v, 1, s]), xp.block([[[s]], [[2]]]), xp.block(m)
    xp.resize(m.T, (5, 5)), xp.resize(v, 2), xp.resize(v, ()), xp.resize(e, 2), xp.resize(v, 0)
    xp.repeat(m, [1, 0, 2], 0), xp.repeat(v, [0] * 5), xp.repeat(e, [], 0), xp.repeat(m, [2])
    xp.apply_along_axis(xp.sum, 1, t), xp.apply_along_axis(lambda x, k: k, 0, m, k=2.5)
    xp.apply_along_axis(xp.diag, 1, t), xp.apply_along_axis(xp.flip, 0, v)
    xp.apply_over_axes(xp.sum, t, [0, -1]), xp.apply_over_axes(xp.flip, t, 1)
    xp.lib.stride_tricks.sliding_window_view(m.T, (2, 3))
    np.lib.stride_tricks.sliding_window_view(v, 2)
    xp.lib.stride_tricks.sliding_window_view(m, (2, 2), (1, -1)).sum(-1)
    xp.lib.stride_tricks.as_strided(v[3:], (2, 3), (4, -4)), xp.lib.stride_tricks.as_strided(m.T)
    xp.lib.stride_tricks.as_strided(m, (2, 2)), xp.lib.stride_tricks.as_strided(m.T, (2, 2))
    xp.pad(m, 1, constant_values=(s, 2)), xp.pad(u, 1, constant_values=-1), xp.pad(s, 2)
    xp.pad(e, 1), xp.pad(e, ((0, 0), (1, 2)), "reflect"), xp.pad(m, 1, "empty")[1:-1, 1:-1]
    xp.pad(xp.where(b, d, np.nan), 1, "median"), xp.pad(d, (2, 3), "linear_ramp", end_values=s)
    xp.pad(m, (1, 2), lambda line, width, axis, k: line[: width[0]].fill(axis + k["z"]), z=4)
    np.pad(m, 1), np.atleast_2d(v), np.split(m, 3), np.tril(m), np.block([v, v])
""")
def test_shapes(mgr, expression):
    check(mgr, expression)


@lines("""
    xp.repeat(v, v), xp.repeat(m, b, 0), xp.repeat(t, u, 1), xp.repeat(v, v * 0), xp.repeat(m, s)
    xp.repeat([0, 1, 2, 3, 4], v)
    xp.split(m, v[1:3], 1), xp.split(m, s)
""")
def test_counts_on_the_device(mgr, expression):
    check(mgr, expression, waits=True)


@lines("""
    xp.fliplr(v) # 2 or more dimensions
    xp.rot90(m, 1, (0, -2)) # distinct
    xp.rot90(t, 1, (0, 1, 2)) # two axes
    xp.rollaxis(m, 0, 3) # from -2 to 2
    xp.split(v, 2) # no 2 equal sections
    xp.split(v, 0) # 1 or more
    xp.array_split(v, 0) # 1 or more
    xp.dsplit(m, 1) # 3 or more dimensions
    xp.block([[v], v]) # equally deep
    xp.block([[]]) # not empty
    xp.block([(v, v)]) # got a tuple
    xp.resize(v, -1) # 0 or more
    xp.repeat(v, v - 1) # 0 or more
    xp.repeat(v, [1, 2]) # 1 or 5 repetitions
    xp.repeat(d, d) # integer dtype
    xp.apply_along_axis(xp.sum, 1, e) # no line
    xp.apply_over_axes(lambda a, axis: a.sum(), t, 0) # one fewer
    xp.lib.stride_tricks.sliding_window_view(v, 6) # 0 to 5
    xp.lib.stride_tricks.sliding_window_view(m, 2) # each of 2 axes
    xp.pad(m, 1.5) # integers
    xp.pad(m, -1) # 0 or more
    xp.pad(m, (1, 2, 3)) # a pair for each
    xp.pad(m, 1, "mirror") # got 'mirror'
    xp.pad(m, 1, "edge", constant_values=1) # does not take constant_values
    xp.pad(m, 0, "maximum", stat_length=0) # 1 or more
    xp.pad(e, 1, "wrap") # which is empty
""")
def test_bad_arguments(mgr, expression):
    check_error(mgr, expression)


@pytest.mark.parametrize(
    ("mode", "keyword"),
    [
        ("constant", "constant_values"),
        ("linear_ramp", "end_values"),
        *[(mode, "stat_length") for mode in ("maximum", "mean", "median", "minimum")],
        *[(mode, "reflect_type") for mode in ("reflect", "symmetric")],
        *[(mode, None) for mode in ("edge", "wrap")],
    ],
)
@pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="numpy 1 reflects wrongly"
)
@given(data=st.data(), shape=shapes(min_dims=1, max_dims=2, min_side=1, max_side=4), seed=seeds)
def test_pad(mgr, mode, keyword, data, shape, seed):
    def pairs(least, most):
        number = st.integers(least, most)
        pair = st.tuples(number, number)
        return number | pair | st.tuples(*[pair] * len(shape))

    values = st.just("odd") if keyword == "reflect_type" else pairs(1, 6)
    options = {keyword: data.draw(values)} if keyword and data.draw(st.booleans()) else {}
    host, widths = sample(shape, "i4", seed) % 100, data.draw(pairs(0, 13))
    assert_same(
        knp.pad(mgr.array(host), widths, mode, **options), np.pad(host, widths, mode, **options)
    )


def test_pad_takes_widths_by_axis(mgr):
    host = sample((2, 3, 2), "i4")
    padded = knp.pad(mgr.array(host), {0: 1, -1: (2, 0)})
    assert_same(padded, np.pad(host, ((1, 1), (0, 0), (2, 0))))


def test_which_results_are_views(mgr):
    a = mgr.zeros((4, 4), "i4")
    views = [knp.rot90(a), knp.atleast_3d(a), knp.split(a, 2)[1], knp.diag(a), as_strided(a)]
    assert all(knp.shares_memory(view, a) for view in views)
    copies = [knp.block(a), knp.resize(a, 3), knp.pad(a, 0), knp.tril(a, 9), knp.meshgrid(a)[0]]
    assert not any(knp.shares_memory(copy, a) for copy in copies)


@pytest.mark.parametrize(
    ("shape", "strides"),
    [((5,), (4,)), ((3,), (-4,)), ((2, 2), (8, 5)), ((5,), (2**62,)), ((2,), (-(2**63),))],
)
def test_as_strided_stays_in_the_allocation(mgr, shape, strides):
    with pytest.raises(ValueError, match="outside the array's memory"):
        as_strided(mgr.zeros(5, "i4")[1:], shape, strides)


def test_as_strided_needs_a_first_element(mgr):
    with pytest.raises(ValueError, match="no first element"):
        as_strided(mgr.zeros(5, "i4")[3:3], (1,), (4,))


def test_strided_views_are_writable_only_if_asked_and_allowed(mgr):
    a = mgr.zeros(4, "i4")
    sliding_window_view(a, 2, writeable=True)[1] = 7
    as_strided(a, (2,), (12,))[...] = 1
    assert a.tolist() == [1, 7, 7, 1]
    fixed = sliding_window_view(a, 2)
    for view in (fixed, as_strided(fixed), as_strided(a, writeable=False)):
        with pytest.raises(ValueError, match="read-only"):
            view[...] = 0


@lines("""
    xp.add(m, 1, order="F"), xp.add(m.T, 1, order="C"), xp.negative(m.T, order="A", subok=False)
    np.add(t.transpose(1, 0, 2), m[0], order="K"), xp.divmod(m, 3, order="F")
    xp.add(m, 1, out=m, order="F"), xp.add(m, 1, m, order="F")
""")
def test_a_ufunc_lays_out_new_results_in_the_order_asked(mgr, expression):
    check(mgr, expression, strides=True)
