"""conv2d against a sum over sliding windows."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from library_support import assert_same, layouts, place, sample, seeds
from numpy.lib.stride_tricks import sliding_window_view
from products import assert_product, use_tile

import kompute_c as kc
from kompute_c._planners.product import convolution, tiles


def reference(x, weight, bias=None, stride=(1, 1), padding=(0, 0)):
    widths = [(side, side) if np.isscalar(side) else side for side in padding]
    padded = np.pad(x, [(0, 0)] * (x.ndim - 2) + widths)
    windows = sliding_window_view(padded, weight.shape[2:], axis=(-2, -1))
    windows = windows[..., :: stride[0], :: stride[1], :, :]
    result = np.einsum("...cyxij,ocij->...oyx", windows, weight)
    return result if bias is None else result + bias[:, None, None]


def operands(x_shape, weight_shape, dtype="f4", seed=0):
    shapes = (x_shape, weight_shape, weight_shape[:1])
    return [sample(shape, dtype, seed + i) for i, shape in enumerate(shapes)]


def check(mgr, hosts, **options):
    result = kc.conv2d(*map(mgr.array, hosts), **options)
    assert_product(result, functools.partial(reference, **options), *hosts)


def test_worked_example(mgr):
    x = mgr.array(np.arange(1, 10, dtype="f4").reshape(1, 3, 3))
    weight = np.array([[[[1, 10], [100, 1000]]]], "f4")
    expected = np.array([[[1000.5, 3200.5], [7040.5, 9865.5]]], "f4")
    assert_same(kc.conv2d(x, weight, np.array([0.5], "f4"), stride=2, padding=1), expected)


@settings(max_examples=8)
@given(st.data(), seeds)
def test_any_geometry_and_strides(mgr, data, seed):
    def pair(low, high):
        return data.draw(st.tuples(st.integers(low, high), st.integers(low, high)))

    window = data.draw(st.sampled_from([(3, 3), (1, 1), (2, 5)]))
    (images, channels), size = pair(1, 4), pair(5, 14)
    filters = data.draw(st.integers(1, 40))
    options = {"stride": pair(1, 3), "padding": pair(0, 4)}
    hosts = operands((images, channels, *size), (filters, channels, *window), seed=seed)
    hosts = hosts[: data.draw(st.sampled_from([2, 3]))]
    arrays = [place(mgr, host, data.draw(layouts(host.ndim))) for host in hosts]
    assert_product(kc.conv2d(*arrays, **options), functools.partial(reference, **options), *hosts)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i4"])
def test_dtypes(mgr, dtype):
    check(mgr, operands((2, 4, 9, 8), (35, 4, 3, 3), dtype), padding=(1, 1))


def test_promotion(mgr):
    _, weight, bias = operands((), (2, 3, 3, 3))
    check(mgr, [sample((1, 3, 6, 7), "u1"), weight, bias])


@pytest.mark.parametrize(
    "tile", (*tiles.GPU_TILES[1::3], tiles.SHALLOW_TILES[1]), ids=lambda t: f"{t.rows}x{t.columns}"
)
def test_tiles_that_are_not_square(mgr, replan, tile):
    use_tile(mgr, replan, convolution, tile)
    check(mgr, operands((2, 5, 7, 11), (tile.rows + 3, 5, 3, 3)), padding=(1, 1))


def test_long_sums_add_the_bias_once(mgr):
    check(mgr, operands((1, 4000, 3, 4), (3, 4000, 3, 3), "i4"), padding=(1, 1))


def test_named_padding(mgr):
    x, weight, _ = operands((3, 6, 7), (2, 3, 2, 5))
    same = functools.partial(reference, padding=((0, 1), (2, 2)))
    assert_product(kc.conv2d(mgr.array(x), weight, padding="same"), same, x, weight)
    assert_product(kc.conv2d(mgr.array(x), weight, padding="valid"), reference, x, weight)


def test_nan_reaches_only_its_windows(mgr):
    x, weight, _ = operands((2, 3, 6, 7), (2, 3, 3, 3))
    x[0, -1, -1, -1] = x[1, 0, 0, 0] = np.nan
    result = kc.conv2d(mgr.array(x), weight, padding=1).numpy()
    expected = reference(x, weight, padding=(1, 1))
    np.testing.assert_array_equal(np.isnan(result), np.isnan(expected))


@pytest.mark.parametrize(
    "shapes",
    [((0, 2, 4, 4), (3, 2, 3, 3)), ((1, 2, 4, 4), (0, 2, 3, 3)), ((2, 0, 4, 4), (3, 0, 3, 3))],
)
def test_empty_operands(mgr, shapes):
    hosts = operands(*shapes, "i4")
    check(mgr, hosts)
    check(mgr, hosts[:2])


def test_replay_sees_new_values(mgr):
    _, weight, _ = operands((), (2, 3, 3, 3))
    x = mgr.empty((1, 3, 6, 7), "f4")
    with mgr.capture() as step:
        result = kc.conv2d(x, weight)
    for seed in (1, 2):
        x[...] = host = sample(x.shape, "f4", seed)
        step.eval()
        assert_product(result, reference, host, weight)


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        ([(5, 5), (1, 1, 3, 3)], {}, r"x of shape \(N, C, H, W\) or \(C, H, W\), got \(5, 5\)"),
        ([(1, 5, 5), (3, 3)], {}, "weight of shape"),
        ([(1, 5, 5), (1, 1, 0, 3)], {}, "weight of shape"),
        ([(2, 5, 5), (1, 3, 3, 3)], {}, "weight's 3 channels, got 2"),
        ([(1, 5, 5), (2, 1, 3, 3), (3,)], {}, r"bias of shape \(2,\), got \(3,\)"),
        ([(1, 2, 5), (1, 1, 3, 3)], {}, r"window's \(3, 3\), got \(2, 5\)"),
        ([(1, 5, 5), (1, 1, 3, 3)], {"stride": 0}, "for stride, got 0"),
        ([(1, 5, 5), (1, 1, 3, 3)], {"stride": (1, 1, 1)}, "one or two integers"),
        ([(1, 5, 5), (1, 1, 3, 3)], {"padding": -1}, "for padding, got -1"),
        ([(1, 5, 5), (1, 1, 3, 3)], {"padding": 2**30}, "padded sides within"),
        ([(1, 5, 5), (1, 1, 3, 3)], {"padding": "full"}, "got 'full'"),
        ([(1, 5, 5), (1, 1, 3, 3)], {"padding": "same", "stride": 2}, "expected stride 1"),
    ],
)
def test_bad_arguments(mgr, shapes, options, message):
    with pytest.raises(ValueError, match=message):
        kc.conv2d(*[mgr.zeros(shape, "f4") for shape in shapes], **options)


def test_bad_types(mgr):
    flags = mgr.zeros((1, 1, 3, 3), bool)
    with pytest.raises(TypeError, match="expected numbers, got dtype bool"):
        kc.conv2d(flags, flags)
    with pytest.raises(TypeError, match=r"integers for stride, got 1\.5"):
        kc.conv2d(flags, mgr.zeros((1, 1, 3, 3), "f4"), stride=1.5)
