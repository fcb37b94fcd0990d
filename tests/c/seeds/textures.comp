#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(set = 0, binding = 1) uniform sampler3D volume;
layout(set = 1, binding = 0) uniform texture2D pixels;
layout(set = 1, binding = 2) uniform sampler how;
layout(set = 3, binding = 0, rgba8) uniform writeonly image3D target;

vec4 read(texture2D from, sampler by) { return texture(sampler2D(from, by), vec2(0.5)); }

void main() {
    imageStore(target, ivec3(gl_GlobalInvocationID), texture(volume, read(pixels, how).xyz));
}
