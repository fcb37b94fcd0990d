"""The reductions against numpy."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from library_support import (
    DTYPES,
    FLOAT_DTYPES,
    assert_computed,
    assert_same,
    computed,
    epsilon,
    guarded,
    layouts,
    narrowed,
    place,
    sample,
    seeds,
    shapes,
)

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c._planners import device

NAMES = ["sum", "prod", "min", "max", "mean", "var", "std", "argmin", "argmax", "any", "all"]


def values_for(name, shape, dtype, seed=0):
    """Values for which a lost or repeated element changes the answer."""
    host = sample(shape, dtype, seed)
    if name == "prod" and host.dtype.kind == "f":
        return np.asarray(1 + host / 64, dtype)
    if name == "prod" and host.dtype.kind in "iu":
        return np.asarray(host | 1)
    if name in ("any", "all"):
        rare = np.random.default_rng(seed).random(shape) < 0.1
        return np.where(rare == (name == "any"), host, np.zeros((), dtype))
    return host


def assert_reduces(name, array, host, **options):
    """Exactly numpy's result, or within the manual's tolerance of the true one where it rounds."""
    result = getattr(knp, name)(array, **options)
    with np.errstate(all="ignore"):
        expected = np.asarray(getattr(np, name)(host, **options))
    if expected.dtype.kind != "f" or name in ("min", "max"):
        return assert_computed(result, expected)
    assert (result.shape, result.dtype) == (expected.shape, computed(expected.dtype))
    options.pop("dtype", None)
    wide = host.astype(result.dtype).astype(np.longdouble)
    exact = getattr(np, name)(wide, **options)
    scale = getattr(np, name)(abs(wide), **options) if name in ("sum", "mean") else abs(exact)
    roundings = host.size // max(expected.size, 1) if name == "prod" else 8
    if expected.dtype == np.float16:
        roundings = 1
    limits = np.finfo(result.dtype)
    error = abs(result.numpy() - exact)
    assert np.all(error <= roundings * float(limits.eps) * scale + limits.smallest_subnormal)


@st.composite
def cases(draw, name):
    shape = draw(shapes(min_side=1, max_side=9))
    axis = st.none()
    if shape:
        axis |= st.integers(-len(shape), len(shape) - 1)
    if not name.startswith("arg"):
        axis |= st.permutations(range(len(shape))).flatmap(
            lambda order: st.integers(0, len(order)).map(lambda n: tuple(order[:n]))
        )
    return shape, draw(layouts(len(shape))), draw(axis), draw(st.booleans()), draw(seeds)


@pytest.mark.parametrize(("name", "dtype"), [("sum", "i4"), ("argmax", "i1"), ("var", "f4")])
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_any_axes_of_any_layout(mgr, name, dtype, data):
    shape, layout, axis, keepdims, seed = data.draw(cases(name))
    host = sample(shape, dtype, seed)
    assert_reduces(name, place(mgr, host, layout), host, axis=axis, keepdims=keepdims)


# A diagonal through names and dtypes; every pair would cost a pipeline.
@pytest.mark.parametrize(
    ("name", "dtype"),
    [("sum", dtype) for dtype in DTYPES]
    + [
        (name, DTYPES[(row + 6 * column) % len(DTYPES)])
        for row, name in enumerate(NAMES[1:])
        for column in range(2)
    ],
    ids=str,
)
def test_result_types_and_values(mgr, name, dtype):
    host = values_for(name, (37, 12), dtype)
    assert_reduces(name, mgr.array(host), host, axis=1)


@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [
        ("sum", (100_003,), None),
        ("sum", (3, 20_001), 1),
        ("argmin", (3, 20_004), 1),
        ("std", (1031, 132), 0),
        ("sum", (1031, 131), 0),
        ("argmin", (20_001, 3), 0),
        ("std", (20_001, 3), 1),
        ("sum", (5, 701, 8), 1),
    ],
)
def test_sizes_that_need_several_groups_or_passes(mgr, name, shape, axis):
    host = sample(shape, "f4" if name == "std" else "i2")
    assert_reduces(name, mgr.array(host), host, axis=axis)


@pytest.mark.parametrize("shape", [(32,), (4096,), (4097,), (16_384,), (16_385,), (16_387,)])
def test_lengths_at_the_edges_of_a_part_read_nothing_beyond(mgr, shape):
    host = sample(shape, "i4")
    view, _ = guarded(mgr, shape, "i4")
    view[...] = host
    assert_reduces("sum", view, host)


@pytest.mark.parametrize(("name", "shape"), [("sum", (523, 4100)), ("argmax", (291, 2051))])
def test_many_columns_take_one_pass(mgr, name, shape):
    host = sample(shape, "f4")
    array = mgr.array(host)
    with mgr.capture() as sequence:
        getattr(knp, name)(array, axis=0)
    assert len(sequence._names()) == 1
    assert_reduces(name, array, host, axis=0)


def test_axes_that_do_not_merge(mgr):
    host = sample((6, 5, 40, 36), "i4")
    assert_reduces("sum", mgr.array(host), host, axis=(0, 2, 3))
    assert_reduces("argmax", mgr.array(host)[:, 1:, ::3, :35], host[:, 1:, ::3, :35])


def test_more_axes_than_push_constants_hold(mgr):
    host = sample((3,) * 7, "i4")
    key = (slice(0, 2),) * 7
    assert_reduces("sum", mgr.array(host)[key], host[key], axis=(1, 4))


def test_misaligned_elements(mgr):
    host = sample(401, "u1")
    assert_reduces("sum", mgr.array(host)._view(100, None, 1, "i4"), host[1:].view("i4"))


def test_64_bit_indices(fresh_mgr, replan):
    replan(device, "_NARROW_LIMIT", 0)
    host = sample((700, 8, 5), "f4")
    array = fresh_mgr.array(host)
    assert_reduces("argmax", array[::-1], host[::-1])
    assert_reduces("mean", array, host, axis=0)


def test_more_elements_than_32_bits_count(gpu_mgr):
    row = sample(1 << 16, "u1")
    rows = (1 << 16) + 3
    array = knp.broadcast_to(gpu_mgr.array(row), (rows, row.size))
    assert knp.sum(array).item() == rows * int(row.sum())
    large = gpu_mgr.zeros((1 << 32) + 77, "u1")
    large[-5] = 9
    assert knp.argmax(large).item() == large.size - 5


def test_an_array_larger_than_one_binding(mgr):
    host = np.arange((1 << 24) + 1001, dtype=np.int64)
    assert_reduces("sum", mgr.array(host), host)


@pytest.mark.parametrize(("shape", "axis"), [((1 << 21,), None), ((1 << 19, 4), 0)])
def test_sums_are_pairwise_and_repeatable(mgr, shape, axis):
    host = np.random.default_rng(1).uniform(0.1, 0.1001, shape).astype("f4")
    exact = host.sum(axis, dtype="f8")
    assert np.all(abs(np.cumsum(host, axis=0)[-1] / exact - 1) > 1e-4), "too easy to tell"
    array = mgr.array(host)
    first = knp.sum(array, axis).numpy()
    np.testing.assert_allclose(first, exact, rtol=2 * np.finfo("f4").eps)
    assert knp.sum(array, axis).numpy().tobytes() == first.tobytes()


def test_variance_survives_a_large_offset(mgr):
    host = sample(50_000, "f4") + np.float32(1e6)
    assert_reduces("var", mgr.array(host), host)
    assert_reduces("var", mgr.array(host), host, ddof=1.5)


@pytest.mark.parametrize("name", NAMES)
def test_nan_and_infinity(mgr, name):
    host = np.abs(sample((9, 300), "f4")) / 64 + 1
    host[0, [7, 250]] = np.nan
    host[1, [0, 299]] = np.nan
    host[2, [20, 150]] = np.inf
    host[3, [40, 41]] = -np.inf
    host[4, [3, 280]] = np.inf, -np.inf
    host[5, [3, 280]] = np.inf, np.nan
    host[6], host[7] = np.inf, -np.inf
    host[8] = np.where(np.arange(300) % 2, 0.0, -0.0)
    with np.errstate(invalid="ignore"):
        assert_computed(
            getattr(knp, name)(mgr.array(host), axis=1), getattr(np, name)(host, axis=1)
        )


@pytest.mark.parametrize("dtype", FLOAT_DTYPES, ids=str)
def test_subnormal_numbers_are_true(mgr, dtype):
    host = np.zeros((3, 4), dtype)
    host[0, 1], host[2, 3] = np.finfo(dtype).smallest_subnormal, -0.0
    assert_reduces("any", mgr.array(host), host, axis=1)


@pytest.mark.parametrize("name", ["argmin", "argmax"])
def test_ties_go_to_the_first_in_c_order(mgr, name):
    host = np.random.default_rng(2).integers(-500, 500, (150, 200)).astype("i2")
    assert_reduces(name, mgr.array(host), host)
    assert_reduces(name, mgr.array(host).T, host.T)


@pytest.mark.parametrize(
    ("name", "source", "dtype"),
    [
        ("sum", "i4", "i1"),
        ("sum", "f4", "f8"),
        ("sum", "f4", "i2"),
        ("sum", "i1", "f2"),
        ("sum", "i2", "?"),
        ("prod", "i1", "u2"),
        ("mean", "i2", "f4"),
        ("mean", "i2", "i4"),
        ("std", "f4", "f8"),
    ],
)
def test_dtype(mgr, name, source, dtype):
    host = values_for(name, (5, 12), source) * np.array(9, source)
    assert_reduces(name, mgr.array(host), host, axis=1, dtype=dtype)


def test_float16_is_summed_in_float32(mgr):
    host = np.random.default_rng(3).uniform(20, 40, 5000).astype("f2")
    assert_reduces("mean", mgr.array(host), host)
    assert knp.sum(mgr.array(host)).item() == np.inf


def test_means_of_integers_in_float32_are_rounded_once(mgr):
    host = np.random.default_rng(4).integers(0, 1000, (200, 49)).astype("f4")
    assert_same(knp.mean(mgr.array(host), axis=1), host.mean(axis=1))


@pytest.mark.parametrize(("name", "dtype"), [("sum", "i8"), ("sum", "f8"), ("argmax", "i4")])
def test_out(mgr, name, dtype):
    host = sample((7, 12), "i4")
    out, check = guarded(mgr, (7, 1), dtype)
    assert getattr(knp, name)(mgr.array(host), axis=1, out=out, keepdims=True) is out
    expected = getattr(np, name)(host, axis=1, keepdims=True).astype(dtype)
    if dtype == "f8":
        assert_computed(narrowed(out), expected)
    else:
        assert_same(out, expected)
    check()


@pytest.mark.parametrize(
    ("name", "source", "dtype", "initial"),
    [
        ("maximum", "i1", "f4", 200.5),
        ("maximum", "?", "i2", 7),
        ("fmin", "u1", "i4", -1000),
        ("minimum", "i2", "i8", -(2**20)),
        ("bitwise_or", "u1", "i4", 1 << 20),
        ("add", "i1", "f8", 0.5),
        ("maximum", "i1", "u8", 300),
        ("maximum", "i1", "f8", 300),
    ],
)
def test_initial_may_need_the_dtype_of_out(mgr, name, source, dtype, initial):
    host = sample((3, 4), source)
    expected = getattr(np, name).reduce(host, out=np.empty(4, dtype), initial=initial)
    result = getattr(knp, name).reduce(mgr.array(host), out=mgr.empty(4, dtype), initial=initial)
    assert_same(result, expected)


@pytest.mark.parametrize(
    ("name", "host", "dtype"),
    [
        ("hypot", np.array([6e4, 6e4], "f2"), "f4"),
        ("logaddexp", np.array([100, 101, 99], "i1"), "f4"),
        ("bitwise_and", np.empty(0, "u1"), "i4"),
    ],
)
def test_a_wider_out_widens_the_whole_reduction(mgr, name, host, dtype):
    expected = getattr(np, name).reduce(host, out=np.empty((), dtype))
    result = getattr(knp, name).reduce(mgr.array(host), out=mgr.empty((), dtype))
    np.testing.assert_allclose(result.numpy(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("source", "dtype", "greatest"), [("i8", "u8", 2**60 + 1), ("i4", "f8", 2**24 + 1)]
)
@pytest.mark.parametrize("options", [{}, {"initial": 0}])
def test_an_extreme_reaches_out_unrounded(mgr, source, dtype, greatest, options):
    array = mgr.array(np.array([3, greatest], source))
    assert knp.max(array, out=mgr.empty((), dtype), **options).item() == greatest


@pytest.mark.parametrize(
    ("call", "host", "dtype"),
    [
        ("np.ptp(a, out=out)", np.int8([100, -100]), "i4"),
        ("np.ptp(a, out=out)", np.int32([2**31 - 1, -5]), "i8"),
        ("np.ptp(a, out=out)", np.float16([6e4, -6e4]), "f4"),
        ("np.ptp(a, out=out)", np.array([True, False]), "i4"),
        ("np.sum(a, out=out)", np.int32([2**24 + 1, 0]), "u8"),
        ("np.prod(a, out=out)", np.int32([4097, 4097]), "u8"),
        ("np.sum(a, out=out, initial=-10)", np.uint64([1, 2]), "i8"),
        ("np.prod(a, out=out, initial=2**63)", np.int32([1, 1]), "u8"),
        ("np.subtract.reduce(a, out=out, initial=-5)", np.uint64([1, 2]), "i8"),
        ("np.cumsum(a, out=out[None])", np.int32([2**24 + 1]), "u8"),
        ("np.subtract.reduce(a, out=out)", np.int32([2**24 + 3, 2]), "u8"),
        ("np.maximum.reduceat(a, [0], out=out[None])", np.int32([2**24 + 1, 1]), "u8"),
        ("np.logical_or.reduceat(a, [0], out=out[None])", np.int32([0, 7]), "i4"),
        ("np.equal.reduce(a, out=out)", np.array([False, False]), "i4"),
    ],
)
def test_every_kind_of_fold_takes_a_wider_out(mgr, call, host, dtype):
    expected, out = np.zeros((), dtype), mgr.zeros((), dtype)
    eval(call, {"np": np, "a": host, "out": expected})
    eval(call, {"np": knp, "a": mgr.array(host), "out": out})
    assert out.item() == expected.item()


def test_minmax_takes_an_initial_that_only_out_holds(mgr):
    outs = mgr.empty((), "i4"), mgr.empty((), "f4")
    knp.minmax(mgr.array(np.int8([1, 2])), out=outs, initial=(-300, 2.5))
    assert [one.item() for one in outs] == [-300, 2.5]


def test_out_may_overlap_the_input(mgr):
    host = sample((300, 300), "i8")
    array = mgr.array(host)
    knp.sum(array, axis=1, out=array[-1])
    host[-1] = host.sum(axis=1)
    assert_same(array, host)


@pytest.mark.parametrize(("name", "shape"), [("sum", (7, 12)), ("argmax", (1031, 132))])
def test_kernels_write_only_their_outputs(mgr, name, shape):
    """tests/c checks that partial results stay within their scratch memory."""
    host = sample(shape, "i2")
    for axis in (0, 1):
        out, check = guarded(mgr, shape[1 - axis], "i8")
        assert_same(
            getattr(knp, name)(mgr.array(host), axis, out=out), getattr(np, name)(host, axis)
        )
        check()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("shape", "axis"), [((0,), None), ((0, 3), 0), ((0, 3), 1), ((0, 0), 1)])
def test_empty_inputs(mgr, name, shape, axis):
    host = np.empty(shape, "f4")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            expected = getattr(np, name)(host, axis=axis)
        except ValueError:
            with pytest.raises(ValueError, match="empty"):
                getattr(knp, name)(mgr.array(host), axis=axis)
        else:
            assert_computed(getattr(knp, name)(mgr.array(host), axis=axis), expected)


def test_no_degrees_of_freedom_warns(mgr):
    array = mgr.array([[1, 2, 4, 8], [3, 3, 3, 3]], "f4")
    with pytest.warns(RuntimeWarning, match="Degrees of freedom") as caught:
        assert_same(knp.var(array, axis=1, correction=5), np.float32([np.inf, np.nan]))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: knp.sum(a, axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda a: knp.sum(a, axis=(0, -2)), ValueError, "distinct"),
        (lambda a: [knp.sum(a, axis=1), knp.sum(a, axis=1.0)], TypeError, "float"),
        (lambda a: knp.argmax(a, axis=(0, 1)), TypeError, "one axis"),
        (lambda a: knp.sum(a, dtype="f4,f4"), TypeError, "complex dtype, got"),
        (lambda a: knp.max(a.view("f4,f4")), TypeError, "complex dtype, got"),
        (lambda a: knp.var(a, dtype="i4"), TypeError, "floating dtype, got int32"),
        (lambda a: knp.var(a, ddof=1, correction=1), ValueError, "ddof or correction"),
        (lambda a: knp.sum(a, axis=0, out=a[:, 0]), ValueError, r"shape \(4,\), got \(3,\)"),
        (lambda a: knp.sum(a, out=np.zeros(())), TypeError, "must be an Array"),
        (lambda a: knp.argmax(a, axis=0, out=a[0]), TypeError, "integer dtype"),
    ],
)
def test_bad_arguments(mgr, call, error, message):
    with pytest.raises(error, match=message):
        call(mgr.array(sample((3, 4), "f4")))


def test_methods_and_numpy_functions_arrive_here(mgr):
    host = sample((37, 12), "i4")
    assert_computed(mgr.array(host).sum(1), host.sum(1))
    assert_computed(np.sum(mgr.array(host), axis=1), host.sum(1))


def test_a_captured_reduction_follows_its_input(mgr):
    array = mgr.empty(100_003, "i2")
    with mgr.capture() as sequence:
        total = knp.sum(array)
    for seed in (1, 2):
        array[...] = host = sample(array.shape, "i2", seed)
        sequence.eval()
        assert_computed(total, host.sum())


@pytest.mark.parametrize("axis", [None, 0])
def test_an_expression_of_broadcast_operands_and_scalars(mgr, axis):
    @kc.fuse
    def total(a, b, c, s, t, u):
        return (a.astype("f8") * s + b.astype("f8") * t + c.astype("f8") * u).sum(axis)

    a, b, c = sample((50, 24), "f4"), sample(24, "i1"), sample((50, 1), "f2")
    arrays = tuple(map(mgr.array, (a, b, c)))
    for s, t, u in [(0.1, -3, 0.5), (-7.3, 300, 2.0)]:
        scalars = (np.float64(s), np.int16(t), np.float16(u))
        result = total(*arrays, *scalars)
        values = a.astype("f8") * s + b.astype("f8") * t + c.astype("f8") * u
        np.testing.assert_allclose(
            result.numpy(), values.sum(axis), rtol=max(1e-12, 100 * epsilon("f8"))
        )
