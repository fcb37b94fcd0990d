"""Samplers: every filter and address mode against scipy, and each way to bind one."""

import copy
import pickle

import glsl
import numpy as np
import pytest
from scipy import ndimage
from support import BAD_ARGUMENT, counting, identical, raises, run, same

import kompute_c as kc

SCIPY_MODES = {
    "clamp": "nearest",
    "repeat": "grid-wrap",
    "mirror": "grid-mirror",
    "border": "grid-constant",
}
SCIPY_ORDERS = {"nearest": 0, "linear": 1}
SHAPES = [(5, 7), (1, 13), (3, 5, 7), (9, 1, 11)]
# A GPU keeps 8 fractional bits of each coordinate, and neighbouring texels differ by at most 1.
ERROR_PER_AXIS = 2**-8
COMBINED = "layout(binding = 2) uniform {0}sampler{1}D source;"
SEPARATE = """layout(binding = 2) uniform {0}texture{1}D pixels;
    layout(binding = 3) uniform sampler how;
    #define source {0}sampler{1}D(pixels, how)"""


def sampling_shader(dims, declaration=COMBINED, prefix=""):
    return glsl.shader(
        """layout(binding = 0) readonly buffer P { vec4 points[]; };
        layout(binding = 1) writeonly buffer V { vec4 values[]; };
        """
        + declaration.format(prefix, dims),
        f"values[i] = vec4(texture(source, points[i].{'xyz'[:dims]}));",
    )


def scattered(shape, count=500):
    """Indices as scipy takes them, up to two periods outside, and never half-way between two."""
    rng = np.random.default_rng(1)
    centres = np.array([rng.integers(-2 * side - 1, 3 * side + 1, count) for side in shape])
    centres[:, ::2] %= np.array(shape)[:, None]
    return centres + rng.uniform(-0.45, 0.45, centres.shape)


def buffers(mgr, shape, indices):
    points = np.zeros((indices.shape[1], 4), np.float32)
    points[:, : len(shape)] = ((indices.T + 0.5) / shape)[:, ::-1]
    return mgr.array(points), mgr.empty(points.shape, np.float32)


def sample(mgr, source, shape, indices, *bound):
    points, values = buffers(mgr, shape, indices)
    mgr.kernel(source)(points, values, *bound, over=len(points))
    return values.numpy()


def expected(data, indices, sampler):
    order, mode = SCIPY_ORDERS[sampler.filter], SCIPY_MODES[sampler.address]
    return ndimage.map_coordinates(data.astype(np.float64), indices, order=order, mode=mode)


def check(actual, data, indices, sampler, rounding=0.0):
    blending = data.ndim * ERROR_PER_AXIS if sampler.filter == "linear" else 0
    wanted = expected(data, indices, sampler)
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=blending + rounding + 1e-6)


def noise(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("address", SCIPY_MODES)
@pytest.mark.parametrize("filter", SCIPY_ORDERS)
@pytest.mark.parametrize("dims", [2, 3])
def test_sampling_agrees_with_scipy(mgr, dims, filter, address):
    sampler = kc.Sampler(filter, address)
    for shape in (shape for shape in SHAPES if len(shape) == dims):
        data, indices = noise(shape), scattered(shape)
        bound = mgr.texture(data, dims=dims).sampled(sampler)
        values = sample(mgr, sampling_shader(dims), shape, indices, bound)
        check(values[:, 0], data, indices, sampler)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "float16"])
def test_narrow_formats_are_sampled_as_fractions(mgr, dtype):
    shape, is_float = (5, 7), dtype == "float16"
    top = 1 if is_float else np.iinfo(dtype).max
    lowest = -0.5 if np.dtype(dtype).kind == "i" else 0
    data, indices = ((noise((*shape, 3)) + lowest) * top).astype(dtype), scattered(shape)
    image = mgr.texture(data, normalized=not is_float)
    values = sample(mgr, sampling_shader(2), shape, indices, image)
    # A device may round to the format's own precision after blending along each axis.
    rounding = 2 * (2**-10 if is_float else 1 / top)
    for channel in range(3):
        check(values[:, channel], data[..., channel] / top, indices, kc.Sampler(), rounding)
    np.testing.assert_allclose(values[:, 3], 1, atol=rounding)


@pytest.mark.parametrize("declaration", [COMBINED, SEPARATE], ids=["combined", "separate"])
def test_integers_are_sampled_without_blending(mgr, declaration):
    shape, source = (5, 7), sampling_shader(2, declaration, "i")
    data, indices = (noise(shape) * 2000 - 1000).astype(np.int16), scattered(shape)
    image, border = mgr.texture(data), kc.Sampler("nearest", "border")

    def sampled(sampler):
        bound = [image.sampled(sampler)] if declaration == COMBINED else [image, sampler]
        return sample(mgr, source, shape, indices, *bound)[:, 0]

    same(sampled(border), expected(data, indices, border))
    with raises(ValueError, "linear", "r16i", "nearest"):
        sampled(kc.Sampler())
    if declaration == COMBINED:
        bare = sample(mgr, source, shape, indices, image)[:, 0]
        same(bare, expected(data, indices, kc.Sampler("nearest")))


def test_calls_that_differ_only_in_their_sampler(mgr):
    shape, kernel = (5, 7), mgr.kernel(sampling_shader(2, SEPARATE))
    data, indices = noise(shape), scattered(shape)
    image, (points, values) = mgr.texture(data), buffers(mgr, shape, indices)
    samplers, results = [kc.Sampler("linear", address) for address in SCIPY_MODES], []
    for last in samplers:
        with mgr.capture() as sequence:
            for sampler in (kc.Sampler("nearest"), last):
                kernel(points, values, image, how=sampler, over=len(points))
        sequence.eval()
        results.append(values.numpy()[:, 0])
    for sampler, result in zip(samplers, results, strict=True):
        check(result, data, indices, sampler)


def test_a_texture_and_sampler_of_one_number_are_combined(mgr):
    """As HLSL's registers t2 and s2 are."""
    source = sampling_shader(2, SEPARATE.replace("binding = 3", "binding = 2"))
    *_, binding = kc.reflect(source).bindings
    assert (binding.name, binding.index, binding.glsl_type) == ("pixels", 2, "sampler2D")
    data, indices, sampler = noise((5, 7)), scattered((5, 7)), kc.Sampler(address="mirror")
    values = sample(mgr, source, (5, 7), indices, mgr.texture(data).sampled(sampler))
    check(values[:, 0], data, indices, sampler)


@pytest.mark.parametrize("declaration", [COMBINED, SEPARATE], ids=["combined", "separate"])
def test_an_algorithm_samples(mgr, declaration):
    data, indices, sampler = noise((5, 7)), scattered((5, 7), 64), kc.Sampler(address="repeat")
    image = mgr.image(data, 7, 5, 1, kc.host)
    bound = [image.sampled(sampler)] if declaration == COMBINED else [image, sampler]
    points, values = buffers(mgr, (5, 7), indices)
    algorithm = mgr.algorithm([points, values, *bound], sampling_shader(2, declaration), (1, 1, 1))
    sequence = run(mgr, kc.OpAlgoDispatch(algorithm))
    check(values.numpy()[:, 0], data, indices, sampler)
    image.destroy()
    with raises(kc.Error, "Image was destroyed"):
        sequence.eval()


def test_sampling_is_ordered_after_a_store_and_before_the_next(mgr):
    data = noise((5, 7))
    indices = np.indices(data.shape).reshape(2, -1)
    image, (points, values) = mgr.texture(data), buffers(mgr, data.shape, indices)
    add_one, read = mgr.kernel(glsl.ADD_ONE_TO_IMAGE), mgr.kernel(sampling_shader(2))
    bound, other = image.sampled(kc.Sampler("nearest")), mgr.empty(values.shape, np.float32)
    with mgr.capture() as sequence:
        add_one(image, over=(7, 5))
        read(points, values, bound, over=35)
        read(points, other, bound, over=35)
        add_one(image, over=(7, 5))
    with counting(mgr) as growth:
        sequence.eval()
    assert growth["barriers"] == 2
    identical(values.numpy()[:, 0], data.ravel() + 1)


def test_reflection_of_images_and_samplers():
    source = glsl.shader(
        """layout(binding = 0) uniform usampler3D combined;
        layout(binding = 1) uniform texture2D plain;
        layout(binding = 2) uniform sampler how;
        layout(binding = 3, rgba8) uniform writeonly image3D bytes;
        layout(binding = 4, rg16f) uniform image2D halves;""",
        "imageStore(bytes, ivec3(0), texture(sampler2D(plain, how), vec2(0)));",
    )
    assert [(b.kind, b.glsl_type, b.dtype, b.writable) for b in kc.reflect(source).bindings] == [
        ("sampled_image", "usampler3D", np.uint32, False),
        ("sampled_image", "texture2D", np.float32, False),
        ("sampler", "sampler", None, False),
        ("storage_image", "rgba8 image3D", np.uint8, True),
        ("storage_image", "rg16f image2D", np.float16, False),
    ]


def test_a_sampler_is_a_value():
    sampler = kc.Sampler("nearest", address="mirror")
    assert (sampler.filter, sampler.address) == ("nearest", "mirror")
    assert repr(kc.Sampler()) == "Sampler(filter='linear', address='clamp')"
    assert sampler == pickle.loads(pickle.dumps(sampler)) == copy.deepcopy(sampler)
    assert len({kc.Sampler(f, a) for f in SCIPY_ORDERS for a in SCIPY_MODES} | {sampler}) == 8
    with pytest.raises(AttributeError):
        sampler.filter = "linear"
    with raises(ValueError, "filter", "nearest", "cubic"):
        kc.Sampler("cubic")
    with raises(ValueError, "address", "repeat", "wrap"):
        kc.Sampler(address="wrap")
    with raises(TypeError, "address", "int"):
        kc.Sampler(address=1)


def test_what_a_sampling_binding_refuses(mgr, fresh_mgr):
    data, indices = noise((5, 7)), scattered((5, 7), 4)
    image, sampler = mgr.texture(data), kc.Sampler()
    refusals = [
        (COMBINED, [data], "combined sampler", r"ndarray; make one with mgr\.texture"),
        (COMBINED, [sampler], "'source'", "got Sampler"),
        (COMBINED, [mgr.texture(data[None], dims=3)], "2-D", "3-D"),
        (COMBINED, [mgr.texture(data.astype(np.uint8))], "r8ui", "normalized=True"),
        (COMBINED, [fresh_mgr.texture(data).sampled(sampler)], "Image", "another Manager"),
        (SEPARATE, [image.sampled(sampler), sampler], "'pixels'", "bare Image"),
        (SEPARATE, [image, image], "'how'", "needs a Sampler"),
        (SEPARATE, [image, None], "'how'", "None"),
    ]
    for declaration, bound, *patterns in refusals:
        with raises(BAD_ARGUMENT, *patterns):
            sample(mgr, sampling_shader(2, declaration), (5, 7), indices, *bound)
    with raises(TypeError, "Sampler", "str"):
        image.sampled("linear")
