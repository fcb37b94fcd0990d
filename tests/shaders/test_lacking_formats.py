"""What a device lacks is refused by name. Few lack any of these, so a loader hides them."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from isolation import WINDOWS, output_of

import kompute_c as kc

SAMPLE = """#version 450
layout(binding = 0) uniform sampler2D image;
layout(binding = 1) buffer B { float value; };
void main() { value = texture(image, vec2(0.5)).x; }"""
STORE = """#version 450
layout(binding = 0, r8) uniform image2D image;
void main() { imageStore(image, ivec2(0), vec4(1)); }"""


def use_a_lesser_device():
    mgr = kc.Manager()
    sample, store, value = mgr.kernel(SAMPLE), mgr.kernel(STORE), mgr.zeros(1, np.float32)

    def texture(dtype, normalized=False):
        return mgr.texture(np.ones((1, 1), dtype), normalized=normalized)

    with pytest.raises(
        ValueError, match="linear filter, which this device lacks for the format r32f"
    ):
        sample(texture("f4"), value, groups=1)
    with pytest.raises(
        ValueError, match="sampled image of the format r16f, which this device lacks"
    ):
        sample(texture("f2"), value, groups=1)
    for normalized in (False, True):
        with pytest.raises(ValueError, match="storage image of the format r8, which this device"):
            store(texture("u1", normalized), groups=1)
    with pytest.raises(ValueError, match=r"no 2-D images of the format r16$"):
        texture("u2", True)
    sample(texture("f4").sampled(kc.Sampler("nearest")), value, groups=1)
    print(value.item())


@pytest.mark.skipif(WINDOWS, reason="builds a stand-in for the Linux loader with cc")
def test_a_lacking_format_or_filter_is_named(mgr, tmp_path):
    source = Path(__file__).with_name("lesser_loader.c")
    prefix = os.environ.get("VULKAN_SDK") or os.environ.get("CONDA_PREFIX") or "/usr"
    loader = tmp_path / "libvulkan.so.1"
    command = ["cc", "-shared", "-fPIC", f"-I{prefix}/include", source, "-ldl", "-o", loader]
    # The sanitizers' runtime must not be loaded into the compiler.
    subprocess.run(command, check=True, env={**os.environ, "LD_PRELOAD": ""})
    real = re.search(r"/\S*/libvulkan\.so\S*", Path("/proc/self/maps").read_text())[0]
    folders = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("LD_LIBRARY_PATH")]))
    code = f"import {__name__} as test; test.use_a_lesser_device()"
    assert output_of(code, LD_LIBRARY_PATH=folders, REAL_LOADER=real) == "1.0\n"
