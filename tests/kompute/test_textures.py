"""Textures, copies between Arrays and Images, and the formats in which a shader sees an Image."""

import logging

import glsl
import numpy as np
import pytest
from spirv_modules import assemble, parse
from support import BAD_ARGUMENT, MEMORY_TYPES, counting, dispatch, distinct, identical, raises, run

import kompute_c as kc

DTYPES = ["float32", "float16", "uint8", "int8", "uint16", "int16", "uint32", "int32"]


def pixels(shape, dtype=np.float32):
    return distinct(int(np.prod(shape)), dtype).reshape(shape)


def copying(source_format, target_format, dims=2, change="", prefix=""):
    return glsl.shader(
        f"""layout(binding = 0, {source_format}) uniform readonly {prefix}image{dims}D source;
        layout(binding = 1, {target_format}) uniform writeonly {prefix}image{dims}D target;""",
        f"""ivec{dims} p = ivec{dims}(gl_GlobalInvocationID);
        imageStore(target, p, imageLoad(source, p){change});""",
        glsl.SINGLE,
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_host_data_comes_back_in_its_shape(mgr, dtype):
    for sides in ((5, 7), (3, 5, 7)):
        for channels in ((), (1,), (2,), (4,)):
            data = pixels(sides + channels, dtype)
            image = mgr.texture(data, dims=len(sides))
            identical(image.to_array().numpy(), data)
            assert (image.depth, image.height, image.width) == (1, *sides)[-3:]
            assert (image.dims, image.dtype, image.normalized) == (len(sides), dtype, False)


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize(("dtype", "opaque"), [("float32", 1), ("uint8", 255), ("int16", 32767)])
def test_three_channels_get_an_opaque_fourth(mgr, dtype, opaque, on_device):
    data = pixels((5, 7, 3), dtype)
    image = mgr.texture(mgr.array(data) if on_device else data)
    identical(image.to_array().numpy(), data)
    stored = mgr.empty_tensor(5 * 7 * 4, dtype)
    run(mgr, kc.OpCopy([image, stored]))
    alpha = np.full((5, 7, 1), opaque, dtype)
    identical(stored.as_array((5, 7, 4)).numpy(), np.concatenate([data, alpha], axis=2))


def test_arrays_of_any_layout_are_copied_on_the_device(mgr):
    data = pixels((6, 7, 4))
    array = mgr.array(data)
    views = [
        lambda a: a,
        lambda a: a[1:],
        lambda a: a[::-2, 1:, :2],
        lambda a: a[..., 0].T,
        lambda a: a.reshape(-1)[1:25].reshape(2, 3, 4),
    ]
    with counting(mgr) as growth:
        copies = [mgr.texture(view(array)).to_array() for view in views]
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 0
    for view, result in zip(views, copies, strict=True):
        identical(result.numpy(), view(data))


def test_host_data_of_any_layout(mgr):
    data = pixels((5, 7)).astype(">f4").T[::-1]
    identical(mgr.texture(data).to_array().numpy(), data.astype(np.float32))


@pytest.mark.parametrize("memory_type", MEMORY_TYPES)
def test_copies_reach_the_device_copy_of_kps_images(mgr, memory_type):
    data = pixels((5, 7, 1))
    image = mgr.image(-data, 7, 5, 1, getattr(kc, memory_type))
    image.copy_from(data)
    identical(image.to_array().numpy(), data)
    image.copy_from(mgr.array(data[..., 0].astype(np.int32) * 2))
    identical(image.to_array().numpy(), data * 2)
    if memory_type != "storage":
        identical(image.data(), (-data if memory_type == "device" else data * 2).ravel())


def test_a_capture_replays_the_copies(mgr):
    data = pixels((5, 7))
    array, add_one = mgr.array(data), mgr.kernel(glsl.ADD_ONE_TO_IMAGE)
    with mgr.capture() as sequence:
        counter, made, constant = mgr.texture(data), mgr.texture(array), mgr.texture(data * 0)
        add_one(counter, over=(7, 5))
        add_one(made, over=(7, 5))
        constant.copy_from(-data)
        counter_values, made_values = counter.to_array(), made.to_array()
    identical(counter.to_array().numpy(), data)
    identical(constant.to_array().numpy(), data * 0)
    for replay in (1, 2):
        array[...] = data * replay
        sequence.eval()
        identical(counter_values.numpy(), data + replay)
        identical(made_values.numpy(), data * replay + 1)
    identical(constant.to_array().numpy(), -data)
    constant.destroy()
    with raises(kc.Error, "destroyed"):
        sequence.eval()


def test_a_shader_stores_to_a_volume_of_halves(mgr):
    data = pixels((3, 5, 7, 4), np.float16)
    source, target = mgr.texture(data, dims=3), mgr.texture(data * 0, dims=3)
    mgr.kernel(copying("rgba16f", "rgba16f", 3, " + p.z"))(source, target, over=(7, 5, 3))
    identical(target.to_array().numpy(), data + np.arange(3, dtype=np.float16)[:, None, None, None])


def test_a_copy_between_a_volume_and_an_image_is_flat(mgr):
    data = pixels((2, 5, 7))
    flat = mgr.texture(np.zeros((10, 7), np.float32))
    run(mgr, kc.OpCopy([mgr.texture(data, dims=3), flat]))
    identical(flat.to_array().numpy(), data.reshape(10, 7))


@pytest.mark.parametrize(
    ("dtype", "name"),
    [("uint8", "rgba8"), ("uint16", "rgba16"), ("int8", "rgba8_snorm"), ("int16", "rgba16_snorm")],
)
def test_an_integer_image_binds_to_its_normalized_format(mgr, dtype, name):
    top = np.iinfo(dtype).max
    data = np.linspace(-top if "snorm" in name else 0, top, 24).astype(dtype).reshape(2, 3, 4)
    image = mgr.image_t(data, 3, 2, 4, kc.host)
    for source in (image, mgr.texture(data), mgr.texture(data, normalized=True)):
        target = mgr.texture(np.zeros(data.shape, np.float32))
        mgr.kernel(copying(name, "rgba32f"))(source, target, over=(3, 2))
        np.testing.assert_allclose(target.to_array().numpy(), data / top, atol=0.1 / top)
    image.data()[:] = 0
    mgr.kernel(copying("rgba32f", name))(target, image, over=(3, 2))
    identical(image.data(), data.ravel())


@pytest.mark.parametrize(
    ("declared", "dtype", "channels"),
    [
        (("rgba8", "rgba8"), "float32", (4, 4)),
        (("r32f", "r32f"), "float32", (2, 4)),
        (("r32f", "rgba32f"), "float32", (4, 1)),
        (("rgba8", "rgba8"), "uint8", (1, 1)),
        (("r32ui", "rgba8ui"), "uint16", (1, 1)),
    ],
)
def test_an_algorithm_runs_with_the_images_own_format(mgr, caplog, declared, dtype, channels):
    data = pixels((2, 3, channels[0]), dtype)
    source = mgr.image_t(data, 3, 2, channels[0])
    target = mgr.image_t(np.zeros(6 * channels[1], dtype), 3, 2, channels[1])
    shader = copying(*declared, prefix="u" if "ui" in declared[0] else "")
    with caplog.at_level(logging.WARNING, "kompute_c"):
        dispatch(mgr, [source, target], shader, (3, 2, 1))
    (message,) = caplog.messages
    assert f"('source') declares the format {declared[0]}" in message
    common = min(channels)
    identical(target.data().reshape(2, 3, -1)[..., :common], data[..., :common])
    with raises(TypeError, "source", declared[0]):
        mgr.kernel(shader)(source, target, over=(3, 2))


def test_an_algorithm_refuses_a_format_that_its_shader_cannot_use(mgr):
    counting_shader = glsl.shader(
        "layout(binding = 0, r32ui) uniform uimage2D counts;",
        "imageAtomicAdd(counts, ivec2(0), 1u);",
    )
    with raises(TypeError, "counts", "r32ui", "r8ui", "cannot use"):
        mgr.algorithm([mgr.texture(pixels((2, 3), np.uint8))], counting_shader)

    # HLSL stores one float to a one-channel image, where GLSL always stores four.
    op_constant, op_image_write, half = 43, 99, 0x3F000000
    header, code = parse(kc.compile(copying("rgba32f", "r32f", change=" + 0.5")))
    (scalar,) = (op[2] for op in code if op[0] == op_constant and op[3] == half)
    next(op for op in code if op[0] == op_image_write)[3] = scalar
    images = [mgr.texture(pixels((2, 3, 4))) for _ in range(2)]
    with raises(TypeError, "target", "r32f", "fewer than the Image's 4 channels"):
        mgr.algorithm(images, assemble(header, code))


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "patterns"),
    [
        ((7,), "f4", {}, ["height, width", r"\(7,\)"]),
        ((3, 5, 7), "f4", {}, [r"\(3, 5, 7\)", "dims=3"]),
        ((5, 7), "f4", {"dims": 3}, ["depth", r"\(5, 7\)"]),
        ((5, 7, 0), "f4", {}, ["1 to 4 channels"]),
        ((0, 7), "f4", {}, ["height", "7 x 0"]),
        ((5, 7), "f4", {"dims": 1}, ["dims", "2 or 3"]),
        ((5, 7), "f8", {}, ["float64"]),
        ((5, 7), "?", {}, ["bool"]),
        ((5, 7), "f4", {"normalized": True}, ["normalized", "float32"]),
        ((5, 7), "u4", {"normalized": True}, ["normalized", "uint32"]),
    ],
)
def test_what_cannot_be_a_texture(mgr, shape, dtype, options, patterns):
    with raises(BAD_ARGUMENT, *patterns):
        mgr.texture(np.zeros(shape, dtype), **options)


@pytest.mark.parametrize(("dims", "key"), [(2, "max_image_size"), (3, "max_image_size_3d")])
def test_a_side_past_the_limit(mgr, dims, key):
    limit = mgr.get_device_properties()[key]
    with raises(ValueError, limit, limit + 1):
        mgr.texture(np.zeros((limit + 1, 1, 1), np.uint8), dims=dims)


def test_what_a_copy_refuses(mgr, fresh_mgr):
    data = pixels((5, 7, 3), np.uint8)
    image = mgr.texture(data, normalized=True)
    with raises(TypeError, "uint8", "float64"):
        image.copy_from(data / 255)
    for shape in ((7, 5, 3), (5, 7, 4), (5, 7), (105,)):
        with raises(ValueError, r"\(5, 7, 3\)", str(shape)[1:-1]):
            image.copy_from(np.zeros(shape, np.uint8))
    with raises(ValueError, "another Manager"):
        image.copy_from(fresh_mgr.array(data))
    with raises(BufferError, "to_array"):
        image.data()
    identical(image.to_array().numpy(), data)
    image.destroy()
    for use in (image.to_array, lambda: image.copy_from(data)):
        with raises(kc.Error, "Image was destroyed"):
            use()


def test_a_list_of_fractions_is_not_truncated(mgr):
    image = mgr.texture(np.zeros((1, 2), np.uint8), normalized=True)
    image.copy_from([[1, 2]])
    with pytest.raises(TypeError, match="holds uint8, but the data has float64"):
        image.copy_from([[0.5, 0.5]])
    assert image.to_array().tolist() == [[1, 2]]


def test_a_captured_loop_reuses_the_arrays_that_it_copies_through(mgr):
    start = mgr.full((64, 64, 3), 1, np.float32)
    image = mgr.texture(start)
    mgr.synchronize()
    before = mgr.stats()["bytes_in_use"]
    with mgr.capture() as steps:
        for _ in range(40):
            image.copy_from(image.to_array() + 1)
    assert mgr.stats()["bytes_in_use"] - before < 10 * start.nbytes
    steps.eval()
    assert (image.to_array().numpy() == 41).all()
