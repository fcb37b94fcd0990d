"""Cases that use the runtime and shaders of a user's kind, and no kernel of the library."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from .case import Host

_STEP = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer X { int x[]; };
layout(push_constant) uniform P { int k; };
void main() { uint i = gl_GlobalInvocationID.x; if (i < x.length()) x[i] = 3 * x[i] + k; }"""

_SAXPY = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(binding = 2) uniform U { float a; };
void main() { uint i = gl_GlobalInvocationID.x; if (i < y.length()) y[i] += a * x[i]; }"""

_TOTAL = """#version 450
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer X { int x[]; };
layout(binding = 1) buffer T { int total; };
shared int parts[128];
void main() {
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationID.x;
    parts[lane] = i < x.length() ? x[i] : 0;
    for (uint apart = 64; apart > 0; apart /= 2) {
        barrier();
        if (lane < apart) parts[lane] += parts[lane + apart];
    }
    if (lane == 0) atomicAdd(total, parts[0]);
}"""

_MIRROR = """#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, r32f) uniform writeonly image2D target;
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), size = imageSize(target);
    if (all(lessThan(p, size))) imageStore(target, p, texture(source, 1 - (p + 0.5) / size));
}"""


def stepped(x: Host) -> Any:
    """What each of the three ways of running two steps gives."""
    return 3 * (3 * x + 1) + 2


def step_eagerly(x: Array) -> Array:
    step = x.device.kernel(_STEP)
    for k in 1, 2:
        step(x, k=k, over=x.size)
    return x


def step_in_a_capture(x: Array) -> Array:
    with x.device.capture() as steps:
        step_eagerly(x)
    steps.eval()
    return x


def step_in_a_sequence(x: Array) -> Host:
    manager = x.device
    tensor = manager.tensor_t(x.numpy())
    sequence = manager.sequence().record(_core.OpSyncDevice([tensor]))
    for k in 1, 2:
        algorithm = manager.algorithm([tensor], _STEP, (x.size // 64 + 1, 1, 1), push_consts=[k])
        sequence.record(_core.OpAlgoDispatch(algorithm))
    sequence.record(_core.OpSyncLocal([tensor])).eval()
    return np.array(tensor.data())


def increment_mapped(x: Array) -> Array:
    with x.map() as view:
        view += 1
    return x


def saxpy(x: Array, y: Array) -> Array:
    x.device.kernel(_SAXPY)(x, y, {"a": 2.0}, over=y.size)
    return y


def total(x: Array) -> Array:
    result = x.device.array(np.zeros(1, np.int32))
    x.device.kernel(_TOTAL)(x, result, over=x.size)
    return result


def mirror(x: Array) -> Array:
    source, target = x.device.texture(x), x.device.texture(x)
    x.device.kernel(_MIRROR)(source.sampled(_core.Sampler("nearest")), target, over=x.shape[::-1])
    return target.to_array()
