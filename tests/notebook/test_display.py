"""Text, HTML and PNG reprs."""

import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
import PIL.Image
import pytest
from isolation import needs_fork, output_of

import kompute_c as kc

SCALE = """#version 450
layout(local_size_x = 32, local_size_y = 2) in;
layout(constant_id = 3) const int REPEATS = 4;
layout(constant_id = 4) const int SHIFT = 9;
layout(binding = 0) readonly buffer Source { float source_values[]; };
layout(binding = 2) buffer Target { uint target[]; };
layout(push_constant) uniform P { float gain; ivec2 corner; };
void main() { target[0] += uint(source_values[0] * gain) * REPEATS + corner.x + SHIFT; }"""


class Page(HTMLParser):
    """What a browser would make of a repr."""

    def __init__(self, obj):
        super().__init__()
        self.tags, self.words, self.open = {}, [], []
        self.feed(obj._repr_html_())
        assert self.open == []
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)
        if tag != "img":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.words.append(data)


def both(obj):
    return repr(obj), Page(obj).text


def numpy_text(host, prefix="Array("):
    return prefix + np.array2string(host, separator=", ", prefix=prefix)


def decoded(image):
    return np.asarray(PIL.Image.open(io.BytesIO(image._repr_png_())))


def make_image(mgr, pixels):
    height, width, channels = pixels.shape
    return mgr.image_t(pixels, width, height, channels)


@pytest.mark.parametrize(
    "shape", [(), (0,), (3, 0), (5,), (1000,), (1001,), (2, 3), (6, 400), (7, 400), (9, 2, 130)]
)
def test_array_prints_as_numpy_does(mgr, shape):
    host = np.random.default_rng(1).standard_normal(shape).astype(np.float32)
    array = mgr.array(host)
    assert repr(array) == f"{numpy_text(host)}, shape={shape}, dtype=float32)"
    assert numpy_text(host, prefix="") in Page(array).text


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "complex64", "i4,f4"])
def test_array_of_any_dtype(mgr, dtype):
    host = (np.arange(3003) % 251).astype(dtype)
    assert repr(mgr.array(host)).startswith(numpy_text(host))


def test_view_prints_its_own_values(mgr):
    host = np.arange(120 * 90, dtype=np.float32).reshape(120, 90)
    assert repr(mgr.array(host).T[::-1, 1::2]).startswith(numpy_text(host.T[::-1, 1::2]))


def test_print_options_are_followed(mgr):
    host = np.linspace(0, 1, 50, dtype=np.float32)
    with np.printoptions(threshold=10, edgeitems=2, precision=2):
        assert repr(mgr.array(host)).startswith("Array([0.  , 0.02, ..., 0.98, 1.  ]")


def test_huge_array_downloads_only_what_it_shows(mgr):
    host = np.arange(2048 * 2048, dtype=np.float32).reshape(2048, 2048)
    array = mgr.array(host)
    before = mgr.stats()["bytes_downloaded"]
    assert repr(array).startswith(numpy_text(host))
    assert mgr.stats()["bytes_downloaded"] - before == 6 * 6 * 4


def test_many_short_axes_are_not_printed(mgr):
    array = mgr.empty((6,) * 6, np.uint8)
    before = mgr.stats()["bytes_downloaded"]
    assert repr(array) == "Array(..., shape=(6, 6, 6, 6, 6, 6), dtype=uint8)"
    assert mgr.stats()["bytes_downloaded"] == before


def test_repr_inside_a_capture_records_nothing(mgr):
    array = mgr.array(np.arange(4000, dtype=np.float32).reshape(40, 100))
    with mgr.capture() as sequence:
        assert all("not read during capture" in text for text in both(array))
        assert all("0 ops" in text for text in both(sequence))
    assert "0 ops" in repr(sequence)


def test_mapped_array_keeps_its_mapping(mgr):
    array = mgr.array(np.arange(3, dtype=np.int32))
    with array.map() as host:
        host[1] = 70
        assert all("mapped" in text and "int32" in text for text in both(array))
    assert repr(array).startswith("Array([ 0, 70,  2]")


def test_tensor_shows_its_host_copy(mgr):
    tensor = mgr.tensor([1.5, 2, 3])
    assert repr(tensor) == "Tensor([1.5, 2. , 3. ], size=3, dtype=float32, memory_type=device)"
    assert "host copy" in Page(tensor).text
    assert "[1.5, 2. , 3. ]" in Page(tensor).text


def test_storage_has_nothing_to_show(mgr):
    tensor = mgr.empty_tensor(5, np.int16, kc.storage)
    assert all("no host copy" in text and "int16" in text for text in both(tensor))


def test_a_texture_shows_its_device_copy(mgr):
    colours = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 14
    image = mgr.texture(colours * 0)
    image.copy_from(colours)
    assert np.array_equal(PIL.Image.open(io.BytesIO(image._repr_png_())), colours)
    with mgr.capture() as sequence:
        assert "not read during capture" in Page(image).text
    assert "0 ops" in repr(sequence)


def test_a_volume_shows_its_middle_slice(mgr):
    levels = np.arange(30).reshape(5, 2, 3)
    volume = mgr.texture((levels * 257).astype(np.uint16), dims=3, normalized=True)
    assert np.array_equal(PIL.Image.open(io.BytesIO(volume._repr_png_())), levels[2])
    assert all(fact in repr(volume) for fact in ("depth=5", "normalized=True"))
    assert all(fact in Page(volume).text for fact in ("3 x 2 x 5", "slice 2", "normalized uint16"))


def test_manager_shows_its_device_and_memory(fresh_mgr):
    array = fresh_mgr.empty(3 << 20, np.uint8)
    name = array.device.get_device_properties()["device_name"]
    assert all(name in text and "3 MiB in use" in text for text in both(fresh_mgr))


def test_kernel_shows_its_arguments(mgr):
    kernel = mgr.kernel(SCALE, name="scale", spec={"REPEATS": 7})
    assert repr(kernel) == (
        "<Kernel scale(source_values: readonly float[], target: uint[], *, gain: float,"
        " corner: ivec2), local_size=(32, 2, 1)>"
    )
    text = Page(kernel).text
    assert "source_values float[] binding 0, read-only" in text
    assert "target uint[] binding 2, writable" in text
    assert "corner ivec2 push constant" in text
    assert "REPEATS int specialized to 7" in text
    assert "SHIFT int specialized to 9" in text


def test_names_from_shaders_are_escaped(mgr):
    spirv = kc.compile(SCALE).replace(b"source_values", b"<script>&\x1b[2J")
    kernel = mgr.kernel(spirv, name="<b>bold")
    page = Page(kernel)
    assert not {"script", "b"} & page.tags.keys()
    assert all("<script>&\\x1b[2J" in text and "<b>bold" in text for text in both(kernel))

    source, target = mgr.zeros(1, np.float32), mgr.zeros(1, np.uint32)
    with mgr.capture() as sequence:
        kernel(source, target, gain=1, corner=(0, 0), over=1)
    assert "b" not in Page(sequence).tags
    assert "<b>bold" in Page(sequence).text


def test_field_names_are_escaped(mgr):
    array = mgr.array(np.array([(1,), (2,)], [("<i>", "i4")]))
    assert "i" not in Page(array).tags
    assert "<i>" in Page(array).text


def test_sequence_lists_its_first_ops(mgr):
    tensor = mgr.tensor([1, 2])
    sequence = mgr.sequence().record(kc.OpSyncDevice([tensor])).record(kc.OpSyncLocal([tensor]))
    assert repr(sequence) == "<Sequence of 2 ops, recording: OpSyncDevice, OpSyncLocal>"
    for _ in range(1000):
        sequence.record(kc.OpSyncDevice([tensor]))
    text, page = both(sequence.eval())
    assert re.fullmatch(r"<Sequence of 1,002 ops, idle: (OpSync\w+, ){6}\.\.\.>", text)
    assert page.endswith("and 982 more")


def test_destroyed_objects_say_so(fresh_mgr):
    objects = [
        fresh_mgr,
        fresh_mgr.array([1, 2]),
        fresh_mgr.tensor([1, 2]),
        fresh_mgr.sequence(),
        fresh_mgr.image([1, 2], 2, 1, 1),
    ]
    kernel = fresh_mgr.kernel(SCALE)
    fresh_mgr.destroy()
    assert all("destroyed" in text for obj in objects for text in both(obj))
    assert objects[-1]._repr_png_() is None
    assert all("Kernel" in text for text in both(kernel))


def test_manager_that_was_never_initialised():
    assert all("Manager" in text for text in both(kc.Manager.__new__(kc.Manager)))


FORKS = """
import os
import kompute_c as kc
mgr = kc.Manager()
objects = [mgr, mgr.array([1]), mgr.tensor([1]), mgr.image([1], 1, 1, 1), mgr.sequence()]
if os.fork() == 0:
    for obj in objects:
        print(type(obj).__name__ in obj._repr_html_(), repr(obj), flush=True)
    os._exit(0)
os.wait()
"""


@needs_fork
def test_reprs_in_a_forked_child():
    lines = output_of(FORKS, PYTHONWARNINGS="ignore::DeprecationWarning").splitlines()
    assert [line.split()[0] for line in lines] == ["True"] * 5
    assert "fork" in lines[1]


@pytest.mark.parametrize("channels", [1, 2, 4])
def test_bytes_are_drawn_as_they_are(mgr, channels):
    pixels = np.random.default_rng(2).integers(1, 200, (5, 7, channels), np.uint8)
    expected = {1: pixels[..., 0], 2: np.dstack([pixels, np.zeros((5, 7))]), 4: pixels}[channels]
    np.testing.assert_array_equal(decoded(make_image(mgr, pixels)), expected)


@pytest.mark.parametrize(
    ("values", "dtype", "levels"),
    [
        ([0.2, 0.4, 0.8], "f4", [51, 102, 204]),
        ([-10, 0, 40], "f4", [0, 51, 255]),
        ([np.nan, -np.inf, 2, 3, 7, np.inf], "f4", [0, 0, 0, 51, 255, 255]),
        ([-3e38, 3e38], "f4", [0, 255]),
        ([np.nan, np.nan], "f4", [0, 0]),
        ([-128, 127, -77], "i1", [0, 255, 51]),
        ([1000, 6000, 2000], "u4", [0, 255, 51]),
        ([9], "u2", [255]),
    ],
)
def test_other_values_are_scaled(mgr, values, dtype, levels):
    pixels = np.array(values, dtype).reshape(1, -1, 1)
    assert decoded(make_image(mgr, pixels)).tolist() == [levels]


def test_alpha_left_at_zero_is_ignored(mgr):
    pixels = np.array([[[0.2, 0.4, 0.8, 0], [1, 0, 0.6, 0]]], np.float32)
    assert decoded(make_image(mgr, pixels)).tolist() == [[[51, 102, 204], [255, 0, 153]]]


def test_large_picture_is_thinned(mgr):
    pixels = np.random.default_rng(3).integers(0, 256, (10, 2500, 1), np.uint8)
    np.testing.assert_array_equal(decoded(make_image(mgr, pixels)), pixels[::3, ::3, 0])


def test_html_holds_the_picture(mgr):
    image = mgr.image([-2, 0, 1, 5, 3, 4], 3, 2, 1)
    page = Page(image)
    assert base64.b64decode(page.tags["img"]["src"].partition(",")[2]) == image._repr_png_()
    assert "-2 is darkest, 5 is brightest" in page.text
    assert repr(image) == (
        "Image(width=3, height=2, num_channels=1, dtype=float32, memory_type=device)"
    )
