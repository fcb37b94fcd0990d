"""Types, broadcasting, strides, out= and errors of the elementwise functions."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from library_support import (
    DTYPES,
    assert_computed,
    assert_same,
    computed,
    guarded,
    layouts,
    narrowed,
    place,
    sample,
    seeds,
)

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c._planners import device
from kompute_c.numpy import _functions

UFUNCS = sorted(
    {
        function.__name__
        for name in _functions.__all__
        if isinstance(function := getattr(np, name, None), np.ufunc)
    }
)
# As in csrc/array/map.c.
LARGE = 2**18


def outcome(function, *operands, convert=np.dtype):
    try:
        results = function(*operands)
    except TypeError:
        return TypeError
    return [convert(one.dtype) for one in (results if isinstance(results, tuple) else [results])]


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="follows numpy 2.1")
@pytest.mark.parametrize("name", UFUNCS)
def test_result_types_are_numpys(mgr, name):
    """Arrays are empty, so that no pipeline is built."""
    ours, theirs = getattr(knp, name), getattr(np, name)
    hosts = [np.empty(0, dtype) for dtype in DTYPES]
    # numpy refuses this one before 2.6.
    cases = [(host,) for host in hosts if (name, host.dtype) != ("positive", bool)]
    if theirs.nin == 2:
        cases = list(itertools.combinations_with_replacement(hosts, 2))
        for host, scalar in itertools.product(hosts, (True, 3, 1.5, np.int16(3))):
            cases.append((host, scalar) if host.itemsize % 4 else (scalar, host))
    for case in cases:
        operands = [mgr.empty(0, x.dtype) if isinstance(x, np.ndarray) else x for x in case]
        assert outcome(ours, *operands) == outcome(theirs, *case, convert=computed), case


def test_positive_copies_bools(mgr):
    assert_same(+mgr.array([True, False]), np.array([True, False]))


def test_aliases_name_the_same_function_as_in_numpy():
    synonyms = {"degrees": "rad2deg", "radians": "deg2rad"}
    for name in _functions.__all__:
        if isinstance(getattr(np, name, None), np.ufunc):
            assert getattr(knp, name).__name__ == synonyms.get(name, getattr(np, name).__name__)


@settings(max_examples=60)
@given(st.data(), hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=5), seeds)
def test_any_broadcast_and_strides(mgr, data, shapes, seed):
    hosts = [sample(shape, "i2", seed + i) for i, shape in enumerate(shapes.input_shapes)]
    x, y = (place(mgr, host, data.draw(layouts(host.ndim))) for host in hosts)
    expected = np.subtract(*hosts)
    assert_same(x - y, expected)
    out, check = guarded(mgr, shapes.result_shape, "i2")
    assert knp.subtract(x, y, out=out) is out
    assert_same(out, expected)
    check()
    strided = place(mgr, np.zeros_like(expected), data.draw(layouts(expected.ndim)))
    assert_same(knp.subtract(x, y, out=(strided,)), expected)


@pytest.mark.parametrize(
    ("dtype", "shape", "x_key", "y_key"),
    [
        ("f4", (LARGE + 1027,), np.s_[:], np.s_[:]),
        ("f4", (LARGE + 1027,), np.s_[1:], np.s_[-2::-1]),
        ("u1", (LARGE + 2,), np.s_[:], np.s_[:1]),
        ("f8", (LARGE + 1,), np.s_[:], np.s_[:]),
        ("f2", (521, 516), np.s_[:], np.s_[:, :1]),
        ("i4", (521, 515), np.s_[:, :514], np.s_[0, 1:]),
        ("i4", (521, 515), np.s_[:], np.s_[0]),
    ],
)
def test_large_arrays_take_vectors_and_leave_no_element_out(
    mgr, replan, dtype, shape, x_key, y_key
):
    replan(device, "_UNROLL_ON_CPU", device._UNROLL)
    x, y = sample(shape, dtype, 1), sample(shape, dtype, 2)
    expected = (narrowed(x)[x_key] - narrowed(y)[y_key]).astype(dtype)
    out, check = guarded(mgr, expected.shape, dtype)
    assert_same(knp.subtract(mgr.array(x)[x_key], mgr.array(y)[y_key], out=out), expected)
    check()


def test_large_transposed_operands(mgr):
    x, y = sample((515, 521), "i4", 1), sample((521, 515), "i4", 2)
    a, b = mgr.array(x), mgr.array(y)
    assert_same(a.T - b, x.T - y)
    knp.subtract(a.T, b, out=a.T)
    assert_same(a, x - y.T)


def test_more_groups_than_one_axis_of_a_grid_holds(mgr, replan):
    replan(device, "_GROUP_SIZE", 2)
    host = sample(2 * 65535 + 7, "u2")
    out, check = guarded(mgr, host.shape, "u2")
    assert_same(knp.invert(mgr.array(host), out=out), ~host)
    check()


def test_64_bit_indices(mgr, replan):
    replan(device, "_NARROW_LIMIT", 0)
    x, y = sample((3, 11, 13), "i4"), sample((11, 1), "i4")
    assert_same(mgr.array(x)[::-1] ^ mgr.array(y), x[::-1] ^ y)


def test_offsets_beyond_4_gib(gpu_mgr):
    whole = gpu_mgr.empty(2**32 + 2**20 + 3, "u1")
    ends = sample((2, 1000), "u1")
    whole[:1000], whole[-1000:] = ends
    whole += 7
    assert_same(whole[:1000], ends[0] + np.uint8(7))
    assert_same(whole[-1000:], ends[1] + np.uint8(7))


def test_many_dimensions_overflow_the_push_constants(mgr):
    x, y = sample((2,) * 16, "f4"), sample((2, 1) * 8, "f4")
    assert_same(
        knp.where(mgr.array(y > 0), mgr.array(x), 0.25), np.where(y > 0, x, x.dtype.type(0.25))
    )


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.s_[:-1], np.s_[1:]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[::-1], np.s_[:]),
        (np.s_[:1], np.s_[:]),
        (np.s_[:], np.s_[:]),
    ],
)
def test_out_may_overlap_an_input(mgr, source, target):
    host = sample(5000, "i4")
    array, apart = mgr.array(host), mgr.array(host)
    # The first call leaves a plan for the same layouts without the overlap.
    knp.add(array[source], apart[target], out=apart[target])
    knp.add(array[source], array[target], out=array[target])
    np.add(host[source], host[target], out=host[target])
    assert_same(array, host)
    assert_same(apart, host)


def test_fields_of_packed_structures(mgr):
    host = sample(9, np.dtype([("flag", "u1"), ("value", "i4")]))
    array = mgr.array(host)
    field = array._view((9,), (5,), 1, "i4")
    knp.add(field, field, out=field)
    host["value"] *= 2
    assert_same(array, host)


def test_out_broadcasts_casts_and_dtype_chooses_the_arithmetic(mgr):
    host = sample(7, "i1")
    array = mgr.array(host)
    wide = mgr.empty((3, 7), "f4")
    assert_same(knp.add(array, array, wide), np.add(host, host, np.empty((3, 7), "f4")))
    assert_same(knp.add(array, array, dtype="i4"), np.add(host, host, dtype="i4"))


def test_scalars_change_without_a_new_pipeline(mgr):
    host = sample(50, "f4")
    array = mgr.array(host)
    (array * 1.0).numpy()
    before = mgr.stats()["pipelines"]
    for factor in (0.1, -3, True, np.float32(2.5), np.array(3, "i2"), np.inf):
        assert_same(array * factor, host * np.float32(factor))
    assert mgr.stats()["pipelines"] == before


def test_scalars_keep_every_bit(mgr):
    for dtype, scalar in (("u8", 2**64 - 1), ("i8", -(2**63) + 1), ("f8", 0.1), ("f2", 0.1)):
        host = sample(20, dtype)
        assert_computed(scalar - mgr.array(host), host.dtype.type(scalar) - host)
    with pytest.warns(RuntimeWarning, match="overflow"):
        assert_same(mgr.array([2, -3], "f4") * 1e300, np.array([np.inf, -np.inf], "f4"))


def test_python_integers_out_of_range(mgr):
    host = np.array([0, 1, 200, 255], "u1")
    array = mgr.array(host)
    for scalar in (-1, 256, 10**30):
        with pytest.raises(OverflowError, match=f"{scalar} out of bounds for uint8"):
            array + scalar
    for scalar in (-(10**30), -1, 0, 200, 255, 256, 10**30):
        assert_same(array < scalar, host.astype(object) < scalar)
        assert_same(knp.less(scalar, array), scalar < host.astype(object))
        assert_same(array == scalar, host.astype(object) == scalar)
    assert_computed(array / 1000, host / 1000.0)
    assert_same(knp.clip(array, -5, 1000), host)


def test_operators_numpy_functions_and_host_operands(mgr):
    x, y = sample(30, "i4", 1) >> 8, (sample(30, "i4", 2) & 7) + 1
    a, b = mgr.array(x), mgr.array(y)
    assert_same(a % y, x % y)
    assert_same(x % b, x % y)
    assert_same(np.remainder(a, b), x % y)
    assert_same(a**b, x**y)
    assert_same(a**2, x**2)
    assert_computed(b**0.5, np.sqrt(y))
    assert_computed(knp.add(a[:2], [0.5, 2]), np.add(x[:2], [0.5, 2]))
    for ours, theirs in zip(divmod(a, b), divmod(x, y), strict=True):
        assert_same(ours, theirs)
    assert operator.imod(a, b) is a
    assert_same(a, x % y)
    assert_same(knp.add(2, 0.5, out=mgr.empty((), "f8")), 2.5)
    assert knp.real(a) is a
    assert_same(knp.imag(a), np.imag(x))


def test_where_and_clip(mgr):
    host = sample((4, 5), "f4")
    host[0, 0] = np.nan
    array, bound = mgr.array(host), sample(5, "f4", 1)
    assert_same(knp.where(array > 0, array, -1), np.where(host > 0, host, np.float32(-1)))
    assert_computed(knp.where(mgr.array([0.0, np.nan, -2.0]), 1, 2), np.array([2, 1, 1], "i8"))
    assert_same(knp.clip(array, -0.5, mgr.array(bound)), np.clip(host, -0.5, bound))
    assert_same(knp.clip(array, max=0.25), np.clip(host, None, 0.25))
    assert_same(knp.clip(array), host)


def test_capture_replays_with_new_values(mgr):
    host = sample(100, "i4")
    array = mgr.array(host)
    with mgr.capture() as step:
        knp.add(array[:-1], array[1:], out=array[1:])
    for _ in range(3):
        step.eval()
        host[1:] += host[:-1].copy()
    assert_same(array, host)


def test_bad_calls_name_the_cause_and_write_nothing(mgr, fresh_mgr):
    host = sample(6, "i4")
    array, floats = mgr.array(host), mgr.array(host, "f4")
    knp.add(array, array, out=mgr.empty(6, "i4"))
    knp.add(array, array)
    read_only = array._view((6,), writable=False)
    for error, message, call in [
        (ValueError, r"shapes \(6,\) \(4,\)", lambda: array + array[:4]),
        (ValueError, r"out of shape \(6,\), got \(1,\)", lambda: knp.add(array, 1, array[:1])),
        (TypeError, "from float64 to out's int32", lambda: knp.add(array, 0.5, out=array)),
        (ValueError, "read-only", lambda: knp.add(array, array, out=read_only)),
        (TypeError, "out must be an Array", lambda: knp.add(array, 1, out=host)),
        (ValueError, "1 arrays in out, got 2", lambda: knp.add(array, 1, out=(array, array))),
        (TypeError, "invert is not defined for dtype float32", lambda: ~floats),
        (TypeError, "from complex64 to out's float32", lambda: knp.add(floats, 1j, out=floats)),
        (TypeError, "complex dtype, got", lambda: -mgr.zeros(6, "f4,f4")),
        (TypeError, "from float32 to int32", lambda: knp.add(floats, 1, dtype="i4")),
        (ValueError, "at least 0, got -1", lambda: knp.power(array, -1, out=array)),
        (ValueError, "at least 0", lambda: knp.power(2, array, out=array)),
        (ValueError, "Manager", lambda: array + fresh_mgr.array(host)),
        (ValueError, "each bound once", lambda: knp.clip(array, 0, min=1)),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert_same(array, host)


def test_a_type_that_the_device_lacks_is_refused_by_name(fresh_mgr):
    fresh_mgr._properties["features"] -= {"shaderFloat64"}
    with pytest.raises(TypeError, match="float64 needs the device feature shaderFloat64"):
        kc.elementwise("int x", "double y", "y = x;")(fresh_mgr.array([1, 2], "i4"))
