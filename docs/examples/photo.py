"""Blur, Sobel edges and a histogram of an 8-bit photograph of odd width, checked against scipy.

Give a file name to save the three pictures side by side.
"""

import sys

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.datasets import load_sample_image

import kompute_c as kc

FILTER = """#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer Source { uint8_t source[]; };
layout(binding = 1) writeonly buffer Result { uint8_t result[]; };
layout(push_constant) uniform Parameters { ivec2 size; };

int pixel(int right, int down) {
    ivec2 at = clamp(ivec2(gl_GlobalInvocationID.xy) + ivec2(right, down), ivec2(0), size - 1);
    return int(uint(source[at.y * size.x + at.x]));
}

#ifdef BLUR
int filtered() {
    const int weights[5] = {1, 4, 6, 4, 1};
    int sum = 0;
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++) sum += weights[y] * weights[x] * pixel(x - 2, y - 2);
    return (sum + 128) / 256;
}
#else
int filtered() {
    ivec2 slope = ivec2(0);
    for (int k = -1; k <= 1; k++)
        slope += (2 - abs(k)) * ivec2(pixel(1, k) - pixel(-1, k), pixel(k, 1) - pixel(k, -1));
    return min(abs(slope.x) + abs(slope.y), 255);
}
#endif

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(at, size))) result[at.y * size.x + at.x] = uint8_t(uint(filtered()));
}"""

HISTOGRAM = """#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Source { uint8_t source[]; };
layout(binding = 1) buffer Counts { uint counts[]; };
shared uint group_counts[256];

void main() {
    uint i = gl_GlobalInvocationID.x, bin = gl_LocalInvocationID.x;
    group_counts[bin] = 0;
    barrier();
    if (i < source.length()) atomicAdd(group_counts[uint(source[i])], 1);
    barrier();
    if (group_counts[bin] != 0) atomicAdd(counts[bin], group_counts[bin]);
}"""


def process(mgr, photo):
    size = photo.shape[::-1]
    source = mgr.array(photo)
    blurred, edges = mgr.empty(photo.shape, np.uint8), mgr.empty(photo.shape, np.uint8)
    counts = mgr.zeros(256, np.uint32)
    mgr.kernel(FILTER, defines={"BLUR": 1})(source, blurred, size=size, over=size)
    mgr.kernel(FILTER)(blurred, edges, size=size, over=size)
    mgr.kernel(HISTOGRAM)(source, counts, over=source.size)
    return blurred.numpy(), edges.numpy(), counts.numpy()


def reference(photo):
    weights = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])
    blurred = (ndimage.correlate(photo.astype(int), weights, mode="nearest") + 128) // 256
    slopes = [np.abs(ndimage.sobel(blurred, axis, mode="nearest")) for axis in (0, 1)]
    return blurred, np.minimum(sum(slopes), 255), np.bincount(photo.ravel(), minlength=256)


def main():
    # The green channel of a photograph that comes with scikit-learn, cut to an odd width.
    photo = load_sample_image("china.jpg")[:, :639, 1]
    with kc.Manager() as mgr:
        blurred, edges, counts = results = process(mgr, photo)
    for result, expected in zip(results, reference(photo), strict=True):
        np.testing.assert_array_equal(result, expected)
    print(f"{photo.shape[1]} x {photo.shape[0]} pixels: blur, edges and histogram equal scipy's")
    print(f"the commonest level is {counts.argmax()}, with {counts.max()} pixels")
    if len(sys.argv) > 1:
        Image.fromarray(np.hstack([photo, blurred, edges])).save(sys.argv[1])


if __name__ == "__main__":
    main()
