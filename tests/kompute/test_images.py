"""Storage images: formats, memory types, odd widths, and copies to and from tensors."""

import glsl
import numpy as np
import pytest
from support import (
    BAD_ARGUMENT,
    HOST_VISIBLE,
    MEMORY_TYPE_PAIRS,
    device_values,
    dispatch,
    distinct,
    identical,
    on_device,
    raises,
    raises_as_kp_does,
    recorded,
    run,
    same,
)

import kompute_c as kc

FORMATS = {
    "float32": ("32f", ""),
    "int32": ("32i", "i"),
    "uint32": ("32ui", "u"),
    "int16": ("16i", "i"),
    "uint16": ("16ui", "u"),
    "int8": ("8i", "i"),
    "uint8": ("8ui", "u"),
}
CHANNELS = {1: "r", 2: "rg", 4: "rgba"}
WIDTH, HEIGHT = 7, 5
PIXELS = distinct(WIDTH * HEIGHT, np.float32)


def add_position(dtype, channels):
    """Adds x + 2y + channel to each value, so that any scrambling shows."""
    suffix, prefix = FORMATS[dtype]
    return glsl.shader(
        f"layout(binding = 0, {CHANNELS[channels]}{suffix}) uniform {prefix}image2D picture;",
        f"""ivec2 p = ivec2(gl_GlobalInvocationID.xy);
        {prefix}vec4 added = {prefix}vec4((p.x + 2 * p.y) % 16 + ivec4(0, 1, 2, 3));
        if (all(lessThan(p, imageSize(picture))))
            imageStore(picture, p, imageLoad(picture, p) + added);""",
        "local_size_x = 8, local_size_y = 8",
    )


def check_add_position(mgr, dtype, width, height, channels, memory_type=kc.device):
    lowest = 0 if np.dtype(dtype).kind == "u" else -50
    values = (np.arange(height * width * channels) % 101 + lowest).astype(dtype)
    image = mgr.image_t(values, width, height, channels, memory_type)
    dispatch(mgr, [image], add_position(dtype, channels), (-(-width // 8), -(-height // 8), 1))
    y, x, channel = np.indices((height, width, channels)).reshape(3, -1)
    identical(image.data(), values + ((x + 2 * y) % 16 + channel).astype(dtype))


def add_one(mgr, image):
    return kc.OpAlgoDispatch(mgr.algorithm([image], glsl.ADD_ONE_TO_IMAGE, (1, 1, 1)))


@pytest.mark.parametrize("channels", CHANNELS)
@pytest.mark.parametrize("dtype", FORMATS)
def test_every_format_through_a_shader(mgr, dtype, channels):
    check_add_position(mgr, dtype, WIDTH, HEIGHT, channels)


@pytest.mark.parametrize("memory_type", HOST_VISIBLE)
def test_an_odd_width_is_not_scrambled(mgr, memory_type):
    check_add_position(mgr, "uint8", 1001, 751, 1, getattr(kc, memory_type))


def test_members(mgr):
    image = mgr.image(np.arange(24).reshape(3, 4, 2), 4, 3, 2)
    identical(image.data(), np.arange(24, dtype=np.float32))
    assert image.data().base is image
    assert np.asarray(image).ctypes.data == image.data().ctypes.data
    assert (image.size(), len(image), image.nbytes) == (24, 24, 96)
    assert (image.width, image.height, image.num_channels) == (4, 3, 2)
    assert (image.memory_type(), image.data_type()) == (kc.device, kc.float)
    assert isinstance(image, kc.Image)
    assert isinstance(image, kc.Memory)
    with raises(BufferError, "storage"):
        mgr.image(PIXELS, WIDTH, HEIGHT, 1, kc.storage).data()


def test_only_a_sync_moves_a_device_image(mgr):
    image = mgr.image(PIXELS, WIDTH, HEIGHT, 1)
    run(mgr, add_one(mgr, image))
    same(image, PIXELS)
    run(mgr, kc.OpSyncLocal([image]))
    same(image, np.ones(PIXELS.size))


@pytest.mark.parametrize("memory_type", ["host", "deviceAndHost"])
def test_a_shared_image_needs_no_syncs(mgr, memory_type):
    image = mgr.image(PIXELS, WIDTH, HEIGHT, 1, getattr(kc, memory_type))
    sequence = recorded(mgr, add_one(mgr, image), add_one(mgr, image)).eval()
    same(image, PIXELS + 2)
    image.data()[:] = -PIXELS
    sequence.eval()
    same(image, 2 - PIXELS)
    mgr.kernel(glsl.ADD_ONE_TO_IMAGE)(image, over=(WIDTH, HEIGHT))
    same(image, 3 - PIXELS)


@pytest.mark.parametrize(("first_type", "second_type"), MEMORY_TYPE_PAIRS)
def test_copies_from_tensor_to_image_to_image_to_tensor(mgr, first_type, second_type):
    source, target = on_device(mgr, PIXELS), mgr.tensor(-PIXELS)
    first, second = (
        mgr.image(PIXELS * 9, WIDTH, HEIGHT, 1, getattr(kc, name))
        for name in (first_type, second_type)
    )
    run(
        mgr,
        kc.OpCopy([source, first]),
        add_one(mgr, first),
        kc.OpCopy([first, second]),
        add_one(mgr, second),
        kc.OpCopy([second, target]),
    )
    same(device_values(target), PIXELS + 2)


def test_copies_between_images_and_tensors_carry_the_host_copy(mgr):
    values = distinct(15, np.uint8)
    image, tensor = mgr.image_t(values * 0, 5, 3, 1), mgr.tensor_t(values * 0)
    run(mgr, kc.OpCopy([mgr.tensor_t(values), image]), kc.OpCopy([image, tensor]))
    same(image, values)
    same(tensor, values)


@pytest.mark.parametrize("shape", [(4, 6, 1), (3, 4, 2)])
def test_a_copy_between_shapes_is_flat_or_refused(mgr, shape):
    source, target = mgr.image(distinct(24), 6, 4, 1), mgr.image(np.zeros(24), *shape)
    try:
        copy = kc.OpCopy([source, target])
    except ValueError as error:
        assert "6" in str(error)
    else:
        run(mgr, kc.OpSyncDevice([source]), copy, kc.OpSyncLocal([target]))
        same(target, distinct(24))


@pytest.mark.parametrize(("dtype", "channels", "name"), [("f4", 4, "rgba32f"), ("u4", 1, "r32ui")])
def test_a_format_that_disagrees_with_the_shader_is_refused_by_name(mgr, dtype, channels, name):
    image = mgr.image_t(distinct(6 * channels, dtype), 3, 2, channels)
    # An Algorithm adopts another format of the same class.
    if dtype != "f4":
        with raises(BAD_ARGUMENT, "picture", "r32f", name):
            mgr.algorithm([image], glsl.ADD_ONE_TO_IMAGE)
    with raises(BAD_ARGUMENT, "picture", "r32f", name):
        mgr.kernel(glsl.ADD_ONE_TO_IMAGE)(image, over=(3, 2))


def test_images_and_buffers_do_not_stand_in_for_each_other(mgr):
    with raises(BAD_ARGUMENT, "picture", "image"):
        mgr.algorithm([mgr.tensor(PIXELS)], glsl.ADD_ONE_TO_IMAGE)
    with raises(BAD_ARGUMENT, "buffer", "image"):
        mgr.algorithm([mgr.image(PIXELS, WIDTH, HEIGHT, 1)], glsl.INCREMENT)


@pytest.mark.parametrize("channels", [0, 3, 5])
def test_unsupported_channel_counts(mgr, channels):
    with raises_as_kp_does("channel", channels):
        mgr.image(distinct(4 * max(channels, 1)), 2, 2, channels)


@pytest.mark.parametrize("dtype", ["float64", "int64", "bool", "complex64"])
def test_unsupported_dtypes(mgr, dtype):
    with raises(BAD_ARGUMENT, dtype):
        mgr.image_t(distinct(4, dtype), 2, 2, 1)


@pytest.mark.parametrize("count", [34, 36])
def test_data_must_fill_the_image_exactly(mgr, count):
    with raises(ValueError, "35", count):
        mgr.image(distinct(count), WIDTH, HEIGHT, 1)


@pytest.mark.parametrize(("width", "height"), [(0, 4), (4, 0), (-2, -2)])
def test_sides_must_be_positive(mgr, width, height):
    with raises(ValueError):
        mgr.image(distinct(width * height), width, height, 1)
