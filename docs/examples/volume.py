"""Renders a volume by marching rays through a 3-D texture, and checks the picture against scipy.

Give a file name to save the picture.
"""

import sys

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

import kompute_c as kc

# Each ray crosses a cube that the volume fills, and gathers light from front to back.
RENDER = """#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler3D volume;
layout(binding = 1, rgba8) uniform writeonly image2D picture;
layout(binding = 2) uniform View { mat3 rotation; float absorption; int steps; } view;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(picture);
    if (any(greaterThanEqual(pixel, size))) return;
    vec2 across = (vec2(pixel) + 0.5) / vec2(size) - 0.5;
    vec3 light = vec3(0);
    float clear = 1.0;
    for (int n = 0; n < view.steps; n++) {
        vec3 point = view.rotation * vec3(across, (n + 0.5) / view.steps - 0.5);
        vec4 voxel = texture(volume, point + 0.5);
        float opacity = 1.0 - exp(-view.absorption * voxel.a / view.steps);
        light += clear * opacity * voxel.rgb;
        clear *= 1.0 - opacity;
    }
    imageStore(picture, pixel, vec4(light, 1));
}"""


def linked_rings(shape):
    """An orange ring through a blue one, as RGBA voxels whose alpha is the density."""
    z, y, x = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in shape), indexing="ij")
    distances = (
        np.hypot(np.hypot(x + 0.11, y) - 0.22, z),
        np.hypot(np.hypot(x - 0.11, z) - 0.22, y),
    )
    orange, blue = (np.exp(-((distance / 0.07) ** 4))[..., None] for distance in distances)
    shade = 0.75 - 0.9 * y[..., None]
    colour = np.where(orange > blue, (1.0, 0.55, 0.15), (0.2, 0.6, 1.0)) * shade
    return np.concatenate([colour.clip(0, 1), np.maximum(orange, blue)], axis=3).astype(np.float16)


def render(mgr, voxels, view, side):
    volume = mgr.texture(voxels, dims=3).sampled(kc.Sampler("linear", "border"))
    picture = mgr.texture(np.zeros((side, side, 3), np.uint8))
    mgr.kernel(RENDER)(volume, picture, view, over=(side, side))
    return picture  # A notebook shows this as it is.


def reference(voxels, view, side):
    y, x = (np.indices((side, side)) + 0.5) / side - 0.5
    channels = np.moveaxis(voxels.astype(np.float64), 3, 0)
    light, clear = np.zeros((3, side, side)), np.ones((side, side))
    for depth in (np.arange(view["steps"]) + 0.5) / view["steps"] - 0.5:
        points = np.stack([x, y, np.full_like(x, depth)], axis=2) @ view["rotation"].T + 0.5
        # A shader's coordinates run from 0 to 1, x first. scipy's are indices, x last.
        indices = np.moveaxis(points[..., ::-1] * voxels.shape[:3] - 0.5, 2, 0)
        *colour, density = (
            ndimage.map_coordinates(channel, indices, order=1, mode="grid-constant")
            for channel in channels
        )
        opacity = 1 - np.exp(-view["absorption"] * density / view["steps"])
        light += clear * opacity * colour
        clear *= 1 - opacity
    return np.moveaxis(light, 0, 2) * 255


def main():
    voxels, side = linked_rings((45, 51, 57)), 161
    rotation = Rotation.from_euler("xy", (40, 20), degrees=True).as_matrix()
    view = {"rotation": rotation, "absorption": 25.0, "steps": 48}
    with kc.Manager() as mgr:
        picture = render(mgr, voxels, view, side).to_array().numpy()
    # Rounding to a byte costs half a level, and a GPU's 8-bit filter weights a little more.
    error = np.abs(picture - reference(voxels, view, side)).max()
    assert error < 2, error
    print(f"{side} x {side} pixels: at most {error:.2f} of 255 levels from scipy's picture")
    if len(sys.argv) > 1:
        Image.fromarray(picture).save(sys.argv[1])


if __name__ == "__main__":
    main()
