"""knp.fft against numpy's results, and against its error from a higher precision."""

import os
import pickle
import weakref

import numpy as np
import pytest
import scipy.fft
from hypothesis import given, settings
from hypothesis import strategies as st
from library_support import (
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
from kompute_c._planners.fourier import factors, passes, tiles

LONG = os.environ.get("HYPOTHESIS_PROFILE") == "long"
ONE_AXIS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
MANY_AXES = ("fftn", "ifftn", "rfftn", "irfftn")
NORMS = (None, "backward", "ortho", "forward")
# docs/library/fft.md states these.
TIMES_NUMPYS_ERROR = 3
LEAST_ALLOWED_EPSILONS = 1.5


def signal(name, shape, dtype, seed=0):
    """Input for the function `name`, of the precision of the complex `dtype`."""
    parts = sample((*shape, 2), np.finfo(dtype).dtype, seed)
    return parts[..., 0].copy() if name.startswith(("rfft", "ihfft")) else parts.view(dtype)[..., 0]


def assert_close(result, name, host, *args, is_out=False, **options):
    # numpy 1 computes in double precision, whatever it is given.
    is_single = host.dtype in (np.float16, np.float32, np.complex64)
    expected = getattr(np.fft, name)(host.astype(np.result_type(host, float)), *args, **options)
    dtype = {"f": "f4", "c": "c8"}[expected.dtype.kind] if is_single else expected.dtype
    assert (result.shape, result.dtype) == (expected.shape, dtype if is_out else computed(dtype))
    error = np.linalg.norm(result.numpy() - expected)
    assert error <= 8 * epsilon(dtype) * np.linalg.norm(expected), (name, host.shape)


def check(mgr, name, shape, dtype, *args, **options):
    host = signal(name, shape, dtype)
    result = getattr(knp.fft, name)(mgr.array(host), *args, **options)
    assert_close(result, name, host, *args, **options)


def check_error(mgr, name, length, dtype, rows):
    """numpy widens single precision unless it scales, so both are compared on a scaled call."""
    host = signal(name, (rows, length), dtype, seed=length)
    exact = getattr(scipy.fft, name)(host.astype(np.result_type(host, "g")), length, norm="ortho")
    ours, numpys = (
        np.linalg.norm(np.asarray(result) - exact) / np.linalg.norm(exact) / epsilon(dtype)
        for result in (
            getattr(knp.fft, name)(mgr.array(host), length, norm="ortho").numpy(),
            getattr(np.fft, name)(narrowed(host), length, norm="ortho"),
        )
    )
    assert ours <= max(TIMES_NUMPYS_ERROR * numpys, LEAST_ALLOWED_EPSILONS), (name, length)
    assert ours <= 4, (name, length)


def dispatches(mgr, function):
    mgr.synchronize()
    before = mgr.stats()["dispatches"]
    function()
    mgr.synchronize()
    return mgr.stats()["dispatches"] - before


@pytest.fixture
def tiled(replan):
    """Small arrays get the kernels that large ones have on a GPU."""
    replan(passes, "_FEWEST_TILED_POINTS", 0)
    replan(tiles, "_LARGEST_RADIX_ON_CPU", tiles._LARGEST_RADIX)


needs_long_double = pytest.mark.skipif(
    np.finfo("g").eps == np.finfo("d").eps, reason="needs a precision above double"
)
both_precisions = pytest.mark.parametrize("dtype", ["c8", "c16"])


@needs_long_double
@both_precisions
def test_error_of_short_lengths(mgr, dtype):
    for length in range(1, 301) if LONG else [*range(1, 70), *range(70, 301, 7)]:
        for name in ONE_AXIS if LONG else [ONE_AXIS[length // 2 % 6]]:
            check_error(mgr, name, length, dtype, rows=8)


@needs_long_double
@pytest.mark.parametrize("length", range(1, 301) if LONG else [7, 90, 176, 275])
def test_error_of_short_lengths_in_their_own_kernels(mgr, tiled, length):
    check_error(mgr, "fft", length, ["c16", "c8"][length % 2], rows=40)
    if LONG:
        check_error(mgr, ONE_AXIS[2 + length // 4 % 4], length, ["c8", "c16"][length // 2 % 2], 40)


LARGE = [("fft", 2**18, "c8"), ("irfft", 2 * 3**4 * 5**2 * 7, "c16"), ("rfft", 10007, "c8")]
if LONG:
    LARGE = [
        (name, length, dtype)
        for length in (1009, 4096, 10007, 17 * 19 * 512, 2 * 65537, 3**12, 10**6, 1000003, 2**22)
        for name in ("fft", "rfft", "irfft")
        for dtype in ("c8", "c16")
    ]


@needs_long_double
@pytest.mark.parametrize(("name", "length", "dtype"), LARGE)
def test_error_of_long_lengths(mgr, name, length, dtype):
    check_error(mgr, name, length, dtype, rows=1)


@both_precisions
def test_an_impulse_gives_the_roots_of_unity(mgr, dtype):
    length = 3 * 2**13
    impulse = np.zeros(length, dtype)
    impulse[1] = 1
    # Whole quarters of a turn are taken out, since on Windows a longdouble is only a double.
    quarters, rest = np.divmod(np.arange(length) + length // 8, length // 4)
    turns = (rest - length // 8).astype("g") / length
    exact = np.exp(-8j * np.arctan(np.longdouble(1)) * turns)
    exact *= np.array([1, -1j, -1, 1j])[quarters % 4]
    assert np.abs(knp.fft.fft(impulse).numpy() - exact).max() < 4 * epsilon(dtype)


def test_worked_example(mgr):
    spectrum = np.array([10, -2 + 2j, -2, -2 - 2j])
    assert_computed(knp.fft.fft([1, 2, 3, 4]), spectrum)
    assert_computed(knp.fft.irfft(spectrum[:3]), np.array([1.0, 2, 3, 4]))
    assert_computed(knp.fft.ifft([-4, 0, 0, 0]), np.full(4, -1 + 0j))


@settings(max_examples=1000 if LONG else 50)
@given(st.data(), st.sampled_from(ONE_AXIS), shapes(1, 4, 1, 7), st.sampled_from(NORMS), seeds)
def test_one_axis_of_any_view(mgr, data, name, shape, norm, seed):
    host = signal(name, shape, data.draw(st.sampled_from(["c8", "c16"])), seed)
    host = host.real.copy() if data.draw(st.booleans()) else host
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    n = data.draw(st.integers(1, 16) | st.sampled_from([67, 134]))
    array = place(mgr, host, data.draw(layouts(host.ndim)))
    assert_close(getattr(knp.fft, name)(array, n, axis, norm), name, host, n, axis, norm)
    assert_same(array, host)


@settings(max_examples=1000 if LONG else 50)
@given(st.data(), st.sampled_from(MANY_AXES), shapes(1, 4, 2, 6), st.sampled_from(NORMS), seeds)
def test_several_axes_of_any_view(mgr, data, name, shape, norm, seed):
    host = signal(name, shape, data.draw(st.sampled_from(["c8", "c16"])), seed)
    order = data.draw(st.permutations(range(len(shape))))
    axes = order[: data.draw(st.integers(1, len(shape)))]
    s = data.draw(st.none() | st.tuples(*[st.integers(1, 9)] * len(axes)))
    array = place(mgr, host, data.draw(layouts(host.ndim)))
    assert_close(getattr(knp.fft, name)(array, s, axes, norm), name, host, s, axes, norm)
    assert_same(array, host)


@pytest.mark.parametrize("name", [*ONE_AXIS, *MANY_AXES, "fft2", "ifft2", "rfft2", "irfft2"])
def test_defaults_through_numpys_own_function(mgr, name):
    host = signal(name, (3, 4, 5), "c16")
    assert_close(getattr(np.fft, name)(mgr.array(host)), name, host)
    assert pickle.loads(pickle.dumps(getattr(knp.fft, name))) is getattr(knp.fft, name)


def test_axes_may_repeat_or_be_absent_and_s_may_keep_a_length(mgr):
    check(mgr, "fftn", (4, 6), "c8", (5, 3, 4), (1, 0, 1))
    host = signal("fft", (4, 6), "c8")
    array = mgr.array(host)
    assert_close(knp.fft.irfftn(array, (-1, -1), (0, 1)), "irfftn", host, (4, 6), (0, 1))
    with pytest.warns(DeprecationWarning, match="s without axes"):
        assert_close(knp.fft.fftn(array, (3,)), "fftn", host, (3,), (1,))
    knp.fft.fftn(array, axes=())[...] = 0
    assert_same(knp.fft.fftn(array, axes=()), host)


# Between them, these take each way of loading and storing through a compiled kernel.
TILED = [
    ("fft", (5, 1024), "c8", None, 1),
    ("ifft", (3, 50, 37), "c16", 60, 1),
    ("rfft", (9, 200), "c8", None, 1),
    ("ihfft", (21, 5), "c8", 24, 0),
    ("rfft", (70, 15), "c16", None, 1),
    ("irfft", (9, 33), "c8", None, 1),
    ("hfft", (6, 19), "c8", 12, 0),
    ("irfft", (70, 5), "c8", 9, 1),
    ("fft", (11, 23), "c8", None, 1),
    ("rfft", (2, 2048, 3), "c16", None, 1),
]


@pytest.mark.parametrize(("name", "shape", "dtype", "n", "axis"), TILED)
def test_compiled_kernels_stay_within_their_result(mgr, tiled, name, shape, dtype, n, axis):
    host = signal(name, shape, dtype)
    expected = getattr(scipy.fft, name)(host, n, axis)
    out, check_guards = guarded(mgr, expected.shape, expected.dtype)
    assert getattr(knp.fft, name)(mgr.array(host), n, axis, out=out) is out
    assert_close(out, name, host, n, axis, is_out=True)
    check_guards()


@pytest.mark.parametrize("seed", range(150 if LONG else 1))
def test_compiled_kernels_on_any_view(mgr, tiled, seed):
    rng = np.random.default_rng(seed)
    name, axis = ONE_AXIS[seed % 6], rng.integers(3)
    n = int(rng.choice([2, 9, 46, 64, 101, 360, 1001, 2 * 1009, 2048, 4620, 9973]))
    shape = rng.choice([1, 2, 5, 18], 3)
    shape[axis] = rng.choice([n, n // 3 + 1, n + 3])
    host = signal(name, shape, rng.choice(["c8", "c16"]), seed)
    layout = rng.permutation(3), rng.choice([1, 1, 1, -1, 2], 3).tolist(), int(rng.integers(2))
    assert_close(getattr(knp.fft, name)(place(mgr, host, layout), n, axis), name, host, n, axis)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_several_passes_with_padding_and_columns(mgr, replan, name):
    replan(passes, "_GENERAL_CAPACITY", 8)
    for n in (30, 105, 134, 67, 512):
        check(mgr, name, (2, 100, 3), "c8", n, 1)


def test_64_bit_offsets(mgr, replan):
    replan(device, "_NARROW_LIMIT", 16)
    host = signal("rfftn", (6, 10), "c8")
    assert_close(knp.fft.rfftn(mgr.array(host)[::-1]), "rfftn", host[::-1])


@pytest.mark.parametrize(("shared_bytes", "invocations"), [(2**14, 128), (48 * 2**10, 1024)])
@pytest.mark.parametrize("itemsize", [8, 16])
def test_tiles_fit_other_devices(mgr, shared_bytes, invocations, itemsize):
    limits = {"shared_bytes": shared_bytes, "max_invocations": invocations, "is_cpu": 0}
    traits = device.traits(mgr)._replace(**limits)
    for across in (False, False), (True, False), (True, True):
        for length in range(1, tiles.longest_tiled(traits, itemsize, any(across)) + 1):
            if factors.is_smooth(length, passes._LARGEST_TILED_PRIME):
                tile = tiles.choose_tile(traits, itemsize, length, across, convolves=True)
                assert 0 < tile.slots * tile.workers <= invocations
                assert tile.slots * tile.pitch * itemsize <= shared_bytes


@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [("fft", (40, 1000), 1), ("rfft", (9, 512), 1), ("irfft", (65, 9), 0)],
)
def test_a_line_that_fits_is_one_dispatch(mgr, name, shape, axis):
    array = mgr.array(signal(name, shape, "c8"))
    assert dispatches(mgr, lambda: getattr(knp.fft, name)(array, axis=axis)) == 1
    assert dispatches(mgr, lambda: getattr(knp.fft, name)(array.T[::-1], axis=1 - axis)) == 1


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2"])
def test_other_dtypes(mgr, dtype):
    host = (sample((3, 10), "f4") * 3).astype("i1").astype(dtype)
    assert_close(knp.fft.rfft(host), "rfft", host)
    assert_close(knp.fft.irfft2(host), "irfft2", host)
    assert knp.fft.irfft(host).dtype == computed("f2" if dtype == "f2" else "f8")


def test_empty_broadcast_and_unaligned_input(mgr):
    assert_same(knp.fft.rfft(np.zeros((0, 6), "f4")), np.zeros((0, 4), "c8"))
    assert_computed(knp.fft.irfft(np.zeros((2, 0)), 3), np.zeros((2, 3)))
    host = signal("rfft", (9,), "c8")
    repeated = knp.broadcast_to(mgr.array(host), (4, 9))
    assert_close(knp.fft.fftn(repeated), "fftn", np.broadcast_to(host, (4, 9)))
    assert_close(knp.fft.rfft(mgr.array(host)[1:]), "rfft", host[1:])
    shifted = mgr.array(np.frombuffer(b"\0" + host.tobytes(), "u1"))._view((9,), None, 1, "f4")
    assert_close(knp.fft.rfft(shifted), "rfft", host)


def test_out_may_be_strided_wider_or_the_input(mgr):
    host = signal("fft", (6, 8), "c8")
    array = mgr.array(host)
    expected = knp.fft.fft2(array).numpy()
    for out in mgr.zeros((8, 6), "c8").T, mgr.zeros((6, 8), "c16"), array:
        assert knp.fft.fft2(array, out=out) is out
        assert_same(out, expected.astype(out.dtype))
    odd = mgr.zeros(15, "f4")[1:]
    assert_close(knp.fft.irfft(host[0], out=odd), "irfft", host[0])


def test_real_transforms_have_real_ends_and_ignore_imaginary_ones(mgr):
    for n in (8, 9, 67, 134):
        spectrum = knp.fft.rfft(signal("rfft", (n,), "c8")).numpy()
        ends = [0] if n % 2 else [0, -1]
        assert not spectrum.imag[ends].any()
        expected = knp.fft.irfft(spectrum, n).numpy()
        spectrum.imag[ends] = np.nan
        assert_computed(knp.fft.irfft(spectrum, n), expected)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_nan_stays_in_its_line(mgr, name):
    host = signal(name, (5, 12), "c8")
    host[2, 3] = np.nan
    result = getattr(knp.fft, name)(host)
    assert np.isnan(result.numpy()[2]).all()
    assert_close(result[[0, 1, 3, 4]], name, host[[0, 1, 3, 4]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: knp.fft.fft(a, 0), ValueError, "points, got 0"),
        (lambda a: knp.fft.fft(a, 2**40), ValueError, "points"),
        (lambda a: knp.fft.fft(a[:, :0]), ValueError, "points, got 0"),
        (lambda a: knp.fft.irfft(a[:, :1]), ValueError, "points, got 0"),
        (lambda a: knp.fft.fft(a, 2.0), TypeError, "integer"),
        (lambda a: knp.fft.fft(a, axis=2), IndexError, "axis 2"),
        (lambda a: knp.fft.fft(a[0, 0]), IndexError, "axis -1"),
        (lambda a: knp.fft.fft2(a[0]), IndexError, "axis -2"),
        (lambda a: knp.fft.fft(a, norm="unit"), ValueError, "got 'unit'"),
        (lambda a: knp.fft.fftn(a, (2,), (0, 1)), ValueError, "each of 2 axes"),
        (lambda a: knp.fft.rfftn(a.real, axes=()), IndexError, "at least one axis"),
        (lambda a: knp.fft.rfft(a), TypeError, "real input"),
        (lambda a: knp.fft.fft(a, out=a[:1]), ValueError, "out of shape"),
        (lambda a: knp.fft.fft(a, out=a.real), TypeError, "cannot cast"),
        (lambda a: knp.fft.fft(a, out=np.zeros((2, 4), "c8")), TypeError, "must be an Array"),
        (lambda a: knp.fft.fftshift(a, 2), IndexError, "axis 2"),
        (lambda a: knp.fft.fftfreq(4.0), ValueError, "integer n"),
        (lambda a: knp.fft.rfftfreq(4, dtype=int), ValueError, "floating dtype"),
    ],
)
def test_bad_arguments(mgr, call, error, message):
    with pytest.raises(error, match=message):
        call(mgr.zeros((2, 4), "c8"))


def test_a_first_call_can_be_captured_and_keeps_nothing_alive():
    manager = kc.Manager()
    array = manager.zeros((67, 10), "f4")
    with manager.capture() as sequence:
        spectrum = knp.fft.rfft2(array)
    for seed in range(2):
        host = signal("rfft2", array.shape, "c8", seed)
        array[...] = host
        assert_close(knp.fft.rfft2(array), "rfft2", host)
        sequence.eval()
        assert_close(spectrum, "rfft2", host)
    reference = weakref.ref(manager)
    del manager, array, spectrum, sequence
    assert reference() is None


@pytest.mark.parametrize(
    ("name", "shape", "most_loads", "count"),
    [
        ("rfft2", (6, 20), None, 2),
        ("irfft", (6, 21), None, 1),
        ("rfft", (40, 24), 192, 1),
        ("irfft", (40, 13), 0, 2),
    ],
)
def test_a_pending_input_is_inlined_and_changes_no_bit(
    mgr, request, replan, name, shape, most_loads, count
):
    if most_loads is not None:
        request.getfixturevalue("tiled")
        replan(passes, "_MOST_INLINED_LOADS", most_loads)
        replan(passes, "_MOST_INLINED_LOADS_ON_CPU", most_loads)
    transform, array = getattr(knp.fft, name), mgr.array(signal(name, shape, "c8"))
    stored = mgr.array((array * array[0] + 0.5).numpy())
    with mgr.capture() as sequence:
        result = transform(array * array[0] + 0.5)
    assert dispatches(mgr, sequence.eval) == count
    assert_same(result, transform(stored).numpy())


def test_a_pending_input_may_read_out(mgr):
    host = signal("fft", (300, 4), "c8")
    array = mgr.array(host)
    with mgr.capture() as sequence:
        knp.fft.fft(array[::-1] * 2, out=array)
    sequence.eval()
    assert_close(array, "fft", host[::-1] * 2)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(mgr, fresh_mgr, name):
    ours, numpys = getattr(knp.fft, name), getattr(np.fft, name)
    for n in (1, 2, 7, np.int32(10)):
        assert_computed(ours(n, 0.3), numpys(n, 0.3))
    assert_computed(ours(8, mgr.array(np.array(0.5))), numpys(8, 0.5))
    assert_same(ours(8, d=2, dtype="f4"), numpys(8, 2).astype("f4"))
    assert ours(8, device=fresh_mgr).device is fresh_mgr


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, 1, (0, -1), (1, 1)])
def test_shifts(mgr, name, axes):
    host = sample((4, 5, 3), "i4")
    assert_same(getattr(np.fft, name)(mgr.array(host), axes), getattr(np.fft, name)(host, axes))
