"""What a device lacks is refused by name. Few lack any of these, so the shim hides them."""

import numpy as np
import pytest
from shim import behind_shim, posing

import kompute_c as kc

SAMPLE = """#version 450
layout(binding = 0) uniform sampler2D image;
layout(binding = 1) buffer B { float value; };
void main() { value = texture(image, vec2(0.5)).x; }"""
STORE = """#version 450
layout(binding = 0, r8) uniform image2D image;
void main() { imageStore(image, ivec2(0), vec4(1)); }"""


def refuse_each(mgr):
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
    assert value.item() == 1


@behind_shim
def test_a_lacking_format_or_filter_is_named():
    with posing(fewer_formats=1) as (mgr, _):
        refuse_each(mgr)
