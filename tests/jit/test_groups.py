"""Groups, shared memory, atomics, images, random numbers and print."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.stats
from isolation import needs_layer
from kernel_sources import defined
from support import identical, require_features

import kompute_c as kc
from kompute_c import lang as kl


@pytest.mark.parametrize(("group", "over"), [(8, (21,)), ((2, 3), (3, 7)), (4, (2, 2, 5))])
def test_whole_groups_run(mgr, group, over):
    def row(point):
        return (point,) if len(over) == 1 else point

    @kc.jit(group=group)
    def f(out):
        at = row(kl.index())
        for axis in range(len(over)):
            out[*at, axis, 0] = row(kl.local_index())[axis]
            out[*at, axis, 1] = row(kl.group_index())[axis]
            out[*at, axis, 2] = row(kl.grid())[axis]

    sizes = np.array([1] * (len(over) - np.size(group)) + list(np.atleast_1d(group)))
    rounded = tuple(-(-np.array(over) // sizes) * sizes)
    out = mgr.array(np.full((*np.add(rounded, 1), len(over), 3), -1, np.int32))
    f(out, over=over)
    points = np.moveaxis(np.indices(rounded), 0, -1)
    expected = np.full(out.shape, -1, np.int32)
    expected[tuple(map(slice, rounded))] = np.stack(
        [points % sizes, points // sizes, 0 * points + over], -1
    )
    identical(out.numpy(), expected)


def test_a_tiled_product(mgr):
    side = 4

    @kc.jit(group=(side, side))
    def product(c, a, b):
        (i, j), (y, x) = kl.index(), kl.local_index()
        left, right = kl.shared((side, side), a.dtype), kl.shared((side, side), b.dtype)
        total = 0
        for start in range(0, a.shape[1], side):
            left[y, x], right[y, x] = a[i, start + x], b[start + y, j]
            kl.barrier()
            for k in range(side):
                total += left[y, k] * right[k, x]
            kl.barrier()
        c[i, j] = total

    a, b = np.random.default_rng(0).integers(-9, 9, (2, 11, 6))
    for first, second in (("int8", "int16"), ("float32", "complex64")):
        c = mgr.zeros((11, 11), second)
        product(c, mgr.array(a.astype(first)), mgr.array(b.astype(second)).T)
        identical(c.numpy(), (a @ b.T).astype(second))


def test_a_barrier_shows_the_groups_writes_to_an_argument(mgr):
    @kc.jit(group=64)
    def mirror(a, out):
        i = kl.index()
        a[i] = i
        kl.barrier()
        out[i] = a[i ^ 63]

    out = mgr.zeros(256, np.int32)
    mirror(mgr.zeros(256, np.int32), out)
    identical(out.numpy(), np.arange(256, dtype=np.int32) ^ 63)


@pytest.mark.parametrize(
    ("lines", "is_ordered"),
    [
        ("a[0] = 0; kl.barrier(); kl.atomic_add(a, 0, 1)", True),
        ("a[0] = 0; kl.barrier(); a[0] = 1", True),
        ("write(a); kl.barrier(); x = b[0]", True),
        ("for k in range(2): kl.barrier(); a[k] = b[1 - k]", True),
        ("x = a[0]; kl.barrier(); a[1] = x", True),
        ("x = b[0]; kl.barrier(); a[1] = x", False),
        ("a[0] += 1", False),
    ],
)
def test_a_barrier_orders_arguments_wherever_it_may_have_to(mgr, lines, is_ordered):
    """lavapipe gives right answers without it, so this reads the shader."""
    cell = defined(f"def write(a):\n    a[0] = 1\ndef f(a, b):\n    {lines}")
    text = kc.jit(cell["f"], group=4).glsl(mgr.zeros(4, np.int32), mgr.zeros(4, np.int32))
    assert ("#define SHARES_WRITES 1" in text) == is_ordered


@pytest.mark.parametrize(("group", "dtype"), [(1, "int32"), (13, "uint8"), (64, "float32")])
def test_folds_over_a_group(mgr, group, dtype):
    @kc.jit(group=group)
    def f(x, out):
        i = kl.index()
        out[0, i], out[1, i], out[2, i] = kl.group_sum(x[i]), kl.group_min(x[i]), kl.group_max(x[i])
        out[3, i] = kl.group_sum(x[i] > 99) + kl.group_sum(1)

    x = np.random.default_rng(0).integers(0, 200, (3, group)).astype(dtype)
    x[2, -1] = np.nan if dtype == "float32" else 0
    out = mgr.zeros((4, x.size), np.float32)
    f(mgr.array(x.ravel()), out)
    expected = [x.sum(1), x.min(1), x.max(1), (x > 99).sum(1) + group]
    np.testing.assert_array_equal(out.numpy(), np.repeat(expected, group, axis=1))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "float32", "float64"])
def test_atomics(mgr, dtype):
    if "64" in dtype:
        require_features(mgr, "shaderBufferInt64Atomics", "shaderSharedInt64Atomics")

    def contend(cells, olds, i, x):
        olds[0, i] = kl.atomic_add(cells, 0, 1)
        kl.atomic_min(cells, 1, x)
        kl.atomic_max(cells, (2,), x)
        olds[1, i] = kl.atomic_exchange(cells, 3, i + 1)
        olds[2, i] = kl.atomic_compare_exchange(cells, -1, 0, i + 1)
        olds[3, i] = kl.atomic_add(cells, 5, 1)

    @kc.jit(group=32)
    def f(x, cells, olds, copy, shared_olds):
        i = kl.index()
        contend(cells, olds, i, x[i])
        ours = kl.shared(5, x.dtype)
        if kl.group_index() == 0:
            ours[1] = 999
            kl.barrier()
            contend(ours, shared_olds, i, x[i])
            kl.barrier()
            copy[i] = ours[i]

    x = np.random.default_rng(0).integers(5, 900, 320).astype(dtype)
    cells, copy = mgr.array(np.array([0, 999, 0, 0, 0], dtype)), mgr.zeros(5, dtype)
    olds, shared_olds = mgr.zeros((4, 320), dtype), mgr.zeros((4, 32), dtype)
    f(mgr.array(x), cells, olds, copy, shared_olds)
    for final, seen in ((cells.numpy(), olds.numpy()), (copy.numpy(), shared_olds.numpy())):
        count = seen.shape[1]
        assert final[:3].tolist() == [count, x[:count].min(), x[:count].max()]
        assert sorted(seen[0]) == list(range(count))
        assert sorted([*seen[1], final[3]]) == list(range(count + 1))
        assert sorted(seen[2]) == [0] + [final[4]] * (count - 1)
        assert seen[2, int(final[4]) - 1] == 0
        assert not seen[3].any()


@kc.jit
def resample(out, image, scale):
    at = kl.index()
    if out.ndim == 2:
        out[at] = kl.sample(image, at[0] * scale, at[1] * scale - 1)
    else:
        out[at] = kl.sample(image, at[0] * scale, at[1] * scale, at[2] * scale - 1)


@pytest.mark.parametrize("shape", [(5, 7), (3, 4, 5)])
def test_sampling_is_in_pixels(mgr, shape):
    values = np.random.default_rng(0).random(shape, np.float32)
    image, out = mgr.texture(values, dims=len(shape)), mgr.zeros([2 * n for n in shape], np.float32)
    points = np.indices(out.shape) * 0.75
    points[-1] -= 1
    for given, mode in (
        (image, "nearest"),
        (image.sampled(kc.Sampler(address="repeat")), "grid-wrap"),
    ):
        resample(out, given, 0.75)
        expected = scipy.ndimage.map_coordinates(values, points, order=1, mode=mode)
        np.testing.assert_allclose(out.numpy(), expected, atol=0.01)


def test_pixels_are_read_and_written(mgr):
    @kc.jit
    def swap(target, source):
        y, x = kl.index()
        red, green, blue = source[-1 - y, x]
        target[y, x] = blue, green, source[-1 - y, x, 0] * (source.shape[2] - 2)
        if target.dtype == np.uint8:
            target[y, x] = target[y, x][::-1] if x == kl.sample(source, 0, 0)[0] else (red,) * 3

    pixels = np.random.default_rng(0).integers(1, 256, (3, 5, 3), np.uint8)
    target = mgr.texture(0 * pixels, normalized=True)
    swap(target, mgr.texture(pixels, normalized=True))
    identical(target.to_array().numpy(), pixels[::-1, :, ::-1])
    pixels[0, 0, 0], target = 2, mgr.texture(0 * pixels)
    swap(target, mgr.texture(pixels))
    expected = np.repeat(pixels[::-1, :, :1], 3, axis=2)
    expected[:, 2] = pixels[::-1, 2]
    identical(target.to_array().numpy(), expected)


@kc.jit
def draw(out, seed):
    i = kl.index()
    out[0, i], out[1, i] = kl.random(seed, i), kl.random(seed, (i, 1))
    out[2, i] = kl.random(seed, np.int64(i) + 2**32)


def test_random_numbers_are_uniform_and_independent(mgr):
    def drawn(seed, dtype=np.float32):
        out = mgr.zeros((3, 20000), dtype)
        draw(out, seed, over=20000)
        return out.numpy()

    first, double = drawn(1), drawn(1, np.float64)
    identical(first, drawn(1))
    identical(drawn(-5), drawn(2**64 - 5))
    # A counter's two halves are a tuple's first two numbers.
    identical(first[1], first[2])
    assert 0 <= (double - first).min() < (double - first).max() < 2**-24
    streams = np.vstack([first[:2], drawn(2)[:2], drawn(-(2**32) + 1)[:1], np.roll(first[:1], 1)])
    assert streams.min() >= 0 and streams.max() < 1
    assert min(scipy.stats.kstest(stream, "uniform").pvalue for stream in streams) > 1e-3
    assert np.abs(np.corrcoef(streams) - np.eye(len(streams))).max() < 0.03


@kc.jit
def chatty(x, p, n):
    i = kl.index()
    if x[i] < 0:
        print('100% "odd" \\ %d é', i, x[i], np.int64(n) * 2**40, x[i] > 0, (i, 0.5), p[0])
        print(f"{x[i]:.2f}|{i:>3}|{np.float64(1) / 3}|{x[i] * 1j}", x.dtype, sep="; ")


@needs_layer
def test_print_looks_as_it_does_in_python(capsys):
    for printf in (True, False):
        with kc.Manager(printf=printf) as mgr:
            records = mgr.array(np.array([(7, 0.25)], "u1, f4"))
            chatty(mgr.array(np.array([1, -0.1], np.float32)), records, -3)
            mgr.synchronize()
    assert capsys.readouterr().out.splitlines() == [
        f'100% "odd" \\ %d é 1 -0.1 {-3 * 2**40} False (1, 0.5) (7, 0.25)',
        "-0.10|  1|0.3333333333333333|(-0-0.1j); float32",
    ]
