"""matmul and dot against numpy."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from library_support import DTYPES, assert_same, guarded, layouts, place, sample, seeds
from products import assert_product, use_tile

import kompute_c.numpy as knp
from kompute_c._planners.product import matmul, tiles


def operands(a_shape, b_shape, dtype="f4", seed=0):
    a, b = sample(a_shape, dtype, seed), sample(b_shape, dtype, seed + 1)
    if a.dtype.kind == "b":
        # Sparse enough that some sums stay false.
        a &= np.random.default_rng(seed + 2).random(a_shape) < 2 / max(a_shape[-1], 1)
    return a, b


def check(mgr, a, b, x=None, y=None):
    """The product of `x` and `y`, which hold `a` and `b`, is right and writes only its result."""
    shape = np.matmul(a[..., :0], b[:0] if b.ndim == 1 else b[..., :0, :]).shape
    out, guards_intact = guarded(mgr, shape, np.result_type(a, b))
    x, y = mgr.array(a) if x is None else x, mgr.array(b) if y is None else y
    assert knp.matmul(x, y, out=out) is out
    assert_product(out, np.matmul, a, b, is_out=True)
    guards_intact()


def stored(mgr, host, transposed):
    return (
        mgr.array(host.swapaxes(-1, -2).copy()).swapaxes(-1, -2) if transposed else mgr.array(host)
    )


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shapes", [((37, 45), (45, 35)), ((9, 300), (300,)), ((9000,), (9000,))])
def test_every_dtype(mgr, dtype, shapes):
    check(mgr, *operands(*shapes, dtype))


@settings(max_examples=40)
@given(st.data(), seeds)
def test_any_shapes_and_strides(mgr, data, seed):
    signature = hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=3)
    scale = data.draw(st.sampled_from([1, 5]))
    shapes = [
        (*shape[:-2], *[side * scale for side in shape[-2:]])
        for shape in data.draw(signature).input_shapes
    ]
    a, b = operands(*shapes, seed=seed)
    x, y = (place(mgr, host, data.draw(layouts(host.ndim))) for host in (a, b))
    check(mgr, a, b, x, y)


@pytest.mark.parametrize("a_transposed", [False, True])
@pytest.mark.parametrize("b_transposed", [False, True])
@pytest.mark.parametrize(("m", "k", "n"), [(64, 48, 96), (68, 20, 36), (67, 49, 33), (40, 1, 40)])
def test_transposed_operands(mgr, m, k, n, a_transposed, b_transposed):
    a, b = operands((m, k), (k, n))
    check(mgr, a, b, stored(mgr, a, a_transposed), stored(mgr, b, b_transposed))


@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 1, 12, 7), (4, 7, 13)),
        ((2, 1, 3, 1, 12, 7), (4, 1, 2, 7, 13)),
        ((2, 1, 3, 2, 3), (4, 1, 3, 2)),
        ((5, 6, 12, 7), (7, 13)),
        ((12, 7), (5, 7, 13)),
        ((30, 1, 7), (7, 13)),
        ((7,), (5, 7, 13)),
        ((5, 12, 7), (7,)),
        ((1000, 3, 3), (1000, 3, 3)),
        ((1500,), (1500, 70)),
        ((3, 5000), (5000, 2)),
    ],
)
def test_batches_and_vectors(mgr, shapes):
    check(mgr, *operands(*shapes))


def test_broadcast_views_are_read_in_place_or_copied(mgr):
    a, b = operands((1, 20), (20, 1))
    x, y = knp.broadcast_to(mgr.array(a), (15, 20)), knp.broadcast_to(mgr.array(b), (20, 17))
    check(mgr, np.broadcast_to(a, (15, 20)), np.broadcast_to(b, (20, 17)), x, y)


def test_a_copy_that_splits_the_batch_axes(mgr):
    a, b = operands((4, 12, 28), (4, 14, 13))
    shape = (2, 1, 4, 12, 14)
    x, y = (
        knp.broadcast_to(mgr.array(a)[..., ::2], shape),
        knp.broadcast_to(mgr.array(b), (3, *b.shape)),
    )
    check(mgr, np.broadcast_to(a[..., ::2], shape), np.broadcast_to(b, y.shape), x, y)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i1", "?"])
def test_long_sums_are_cut_into_parts(mgr, dtype):
    check(mgr, *operands((9, 70_001), (70_001, 9), dtype))
    check(mgr, *operands((3, 70_001), (70_001,), dtype))


def test_long_dot_product_stays_accurate_and_repeats(mgr):
    host = np.random.default_rng(0).random(3_000_001, np.float32)
    x = mgr.array(host)
    first = (x @ x).item()
    assert first == pytest.approx(host.astype("f8") @ host, rel=2e-6)
    assert (x @ x).item() == first


def test_more_groups_than_one_grid_row(mgr):
    a, b = operands((70_000 * 128, 1), (1,), "u1")
    assert_same(mgr.array(a) @ mgr.array(b), a[:, 0] * b)


def test_rows_further_apart_than_one_binding(mgr):
    a, b = operands((10, 24), (24, 12))
    x = mgr.empty((10, 2**22), "f4")[:, :24]
    x[...] = a
    check(mgr, a, b, x)


@pytest.mark.parametrize(
    ("tile", "dtype"),
    [*[(tile, "f4") for tile in tiles.GPU_TILES], *[(tile, "f8") for tile in tiles.SHALLOW_TILES]],
    ids=lambda t: t if isinstance(t, str) else f"{t.rows}x{t.columns}x{t.depth}",
)
def test_every_tile_shape_in_every_layout(mgr, replan, tile, dtype):
    use_tile(mgr, replan, matmul, tile, np.dtype(dtype).itemsize)
    for extra, *transposed in itertools.product([3, 4], [False, True], [False, True]):
        k = 2 * tile.depth + extra
        a, b = operands((tile.rows + 8 + extra, k), (k, tile.columns + 8 + extra), dtype)
        check(mgr, a, b, stored(mgr, a, transposed[0]), stored(mgr, b, transposed[1]))


def test_layouts_and_alignments_share_a_kernel(mgr):
    pairs = [
        (stored(mgr, a, transposed[0]), stored(mgr, b, transposed[1]))
        for a, b in (operands((side, side), (side, side)) for side in (24, 25))
        for transposed in itertools.product([False, True], repeat=2)
    ]
    knp.matmul(*pairs[0])
    before = mgr.stats()["pipelines"]
    for x, y in pairs:
        knp.matmul(x, y)
    assert mgr.stats()["pipelines"] == before


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_a_growing_cache_compiles_nothing(fresh_mgr, dtype):
    query, cache = sample((2, 1, 16), dtype), sample((2, 9000, 16), dtype, 1)
    q, kept = fresh_mgr.array(query), fresh_mgr.array(cache)
    knp.matmul(q, kept[:, :1].swapaxes(1, 2))
    before = fresh_mgr.stats()["pipelines"]
    for length in [*range(1, 20), 63, 64, 257, 1024, 4099, 9000]:
        scores = q @ kept[:, :length].swapaxes(1, 2)
        assert_product(scores, np.matmul, query, cache[:, :length].swapaxes(1, 2))
        assert_product(scores @ kept[:, :length], np.matmul, scores.numpy(), cache[:, :length])
    assert fresh_mgr.stats()["pipelines"] == before


@pytest.mark.parametrize("a_transposed", [False, True])
@pytest.mark.parametrize("b_transposed", [False, True])
def test_thin_float16(gpu_mgr, a_transposed, b_transposed):
    for m, k, n in (8, 1000, 9000), (3, 20_000, 200), (32, 520, 9000), (9000, 1000, 16):
        a, b = operands((m, k), (k, n), "f2")
        check(gpu_mgr, a, b, stored(gpu_mgr, a, a_transposed), stored(gpu_mgr, b, b_transposed))


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "a_transposed", "b_transposed"),
    [
        ((128, 128), (128, 128), False, False),
        ((136, 120), (120, 144), True, True),
        ((131, 133), (133, 135), False, True),
        ((2, 70, 104), (3, 1, 104, 72), True, False),
        ((33, 17_001), (17_001, 32), False, False),
    ],
)
def test_large_float16(mgr, a_shape, b_shape, a_transposed, b_transposed):
    """These take the cooperative kernels where the device has them."""
    a, b = operands(a_shape, b_shape, "f2")
    check(mgr, a, b, stored(mgr, a, a_transposed), stored(mgr, b, b_transposed))


@pytest.mark.parametrize("a_transposed", [False, True])
@pytest.mark.parametrize("b_transposed", [False, True])
@pytest.mark.parametrize("packed", [False, True])
def test_both_cooperative_kernels(gpu_mgr, replan, packed, a_transposed, b_transposed):
    if not gpu_mgr._properties["cooperative_matrix_shapes"]:
        pytest.skip("no cooperative matrices")
    if packed:
        replan(matmul, "_FRAGMENTS_SIDE", 0)
    else:
        replan(matmul, "has_fragments", lambda _: False)
    for shapes in [
        ((2056, 328), (328, 2312)),
        ((2049, 331), (331, 2307)),
        ((2, 1, 200, 72), (3, 72, 136)),
        ((300, 17), (5, 17, 130)),
        ((2100, 4500), (4500, 2050)),
    ]:
        a, b = operands(*shapes, "f2")
        check(gpu_mgr, a, b, stored(gpu_mgr, a, a_transposed), stored(gpu_mgr, b, b_transposed))


@pytest.mark.parametrize("size", [1, 40])
def test_float16_is_summed_in_float32(mgr, size):
    # In float16 the running sum would overflow, long before the second half cancels it.
    half = np.random.default_rng(0).integers(50, 60, (size, 1024))
    a = np.concatenate([half, -half], axis=1).astype("f2")
    a[:, 0] += np.arange(1, size + 1)
    b = np.tile(np.arange(2, size + 2, dtype="f2"), (2048, 1))
    assert_same(mgr.array(a) @ mgr.array(b), (a.astype("f8") @ b.astype("f8")).astype("f2"))


@pytest.mark.parametrize(("dtype", "side"), [("f4", 3), ("f4", 35), ("f2", 131)])
def test_nan_and_infinity_reach_only_their_own_results(mgr, dtype, side):
    a, b = (np.abs(host) + 1 for host in operands((side, side), (side, side), dtype))
    a[1, -1], b[0, 2] = np.nan, np.inf
    # NaN just beyond each line must not be read.
    padded = np.pad(a, ((0, 0), (0, -side % 8)), constant_values=np.nan)
    result = (mgr.array(padded)[:, :side] @ mgr.array(b)).numpy()
    with np.errstate(invalid="ignore"):
        expected = a.astype("f8") @ b.astype("f8")
    np.testing.assert_allclose(result, expected, rtol=2e-3)


@pytest.mark.parametrize(("left", "right"), [("i1", "u1"), ("f2", "i4"), ("?", "f4")])
def test_promotion(mgr, left, right):
    check(mgr, sample((11, 5), left), sample((5, 9), right, 1))


@pytest.mark.parametrize(
    "shapes", [((0, 3), (3, 4)), ((2, 0), (0, 4)), ((0,), (0,)), ((0, 2, 3), (3, 4))]
)
def test_empty_operands(mgr, shapes):
    check(mgr, *operands(*shapes))


def test_host_operands_and_numpy_protocols(mgr):
    a, b = operands((4, 5), (5, 3), "i4")
    for result in (mgr.array(a) @ b, a @ mgr.array(b), np.matmul(mgr.array(a), mgr.array(b))):
        assert_same(result, a @ b)
    assert_same(np.dot(mgr.array(a), mgr.array(b)), a @ b)


def test_operand_and_out_at_odd_addresses(mgr):
    a, b = operands((12, 8), (8, 12))
    raw = mgr.array(np.frombuffer(b"\0" + a.tobytes(), np.uint8))
    check(mgr, a, b, raw._view(a.shape, None, 1, a.dtype))
    out = mgr.zeros(145, "f4")[1:].reshape(12, 12)
    assert_product(knp.matmul(mgr.array(a), mgr.array(b), out=out), np.matmul, a, b)


def test_out_may_overlap_be_strided_or_be_wider(mgr):
    a, b = operands((70, 70), (70, 70), "i4")
    x, y = mgr.array(a), mgr.array(b)
    assert_same(knp.matmul(x, y, out=mgr.empty((70, 70), "i4").T), a @ b)
    assert_same(knp.matmul(x, y, out=mgr.empty((70, 70), "i8")), (a @ b).astype("i8"))
    knp.matmul(x, y, out=y)
    x @= x
    assert_same(y, a @ b)
    assert_same(x, a @ a)


def test_replay_sees_new_values(mgr):
    x, y = mgr.empty((9, 40_000), "i4"), mgr.empty((20_000, 9), "i2")
    with mgr.capture() as step:
        result = x[:, ::2] @ y
    for seed in (1, 2):
        a, b = sample(x.shape, "i4", seed), sample(y.shape, "i2", seed)
        x[...], y[...] = a, b
        step.eval()
        assert_same(result, a[:, ::2] @ b)


@pytest.mark.parametrize(
    "shapes",
    [
        ((), (3, 4)),
        ((3,), ()),
        ((5,), (5,)),
        ((2, 3, 5), (5, 4)),
        ((5,), (2, 5, 4)),
        ((2, 3, 5), (4, 2, 5, 3)),
        ((2, 0), (3, 0, 2)),
    ],
)
def test_dot(mgr, shapes):
    a, b = operands(*shapes, "i4")
    assert_same(knp.dot(mgr.array(a), mgr.array(b)), np.dot(a, b))


@pytest.mark.parametrize(
    ("function", "shapes", "message"),
    [
        (knp.matmul, ((), (3,)), r"at least one dimension each, got shapes \(\) and \(3,\)"),
        (knp.matmul, ((2, 3), (4, 5)), "summed axes to match, got 3 and 4"),
        (knp.matmul, ((2, 0), (1,)), "summed axes to match, got 0 and 1"),
        (knp.matmul, ((2, 2, 3), (3, 3, 5)), "batch axes that broadcast"),
        (knp.dot, ((2, 3), (3, 4, 5)), "dot expected the summed axes to match"),
    ],
)
def test_bad_shapes(mgr, function, shapes, message):
    with pytest.raises(ValueError, match=message):
        function(*[mgr.zeros(shape, "f4") for shape in shapes])


def test_bad_out_is_left_alone(mgr):
    x, host = mgr.array(sample((3, 3), "f4")), sample((3, 3), "i4")
    out = mgr.array(host)
    with pytest.raises(TypeError, match="same_kind"):
        knp.matmul(x, x, out=out)
    assert_same(out, host)
    with pytest.raises(ValueError, match=r"out of shape \(3, 3\), got \(9,\)"):
        knp.matmul(x, x, out=mgr.empty(9, "f4"))
    with pytest.raises(ValueError, match="read-only"):
        knp.matmul(x, x, out=knp.broadcast_to(mgr.empty(3, "f4"), (3, 3)))


def test_refusals(mgr, fresh_mgr):
    x = mgr.array(sample((3, 3), "f4"))
    with pytest.raises(TypeError, match="complex dtype, got"):
        knp.matmul(x, mgr.zeros((3, 3), "f4,f4"))
    with pytest.raises(ValueError, match="one Manager"):
        knp.matmul(x, fresh_mgr.zeros((3, 3), "f4"))
    with pytest.raises(ValueError, match="rows, columns or matrices, got 1 of 2147483648 by 3"):
        knp.matmul(knp.broadcast_to(x[0], (2**31, 3)), x)
