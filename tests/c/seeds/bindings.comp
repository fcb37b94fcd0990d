#version 450
// Every kind of binding, with nested layouts, an alias and a call.
layout(local_size_x = 8, local_size_y = 2) in;
struct Body { vec3 at; mat2x3 frame; float masses[3]; };
layout(binding = 0) readonly buffer Bodies { uint count; Body bodies[]; };
layout(binding = 2) buffer Words { uint words[]; };
layout(binding = 2) buffer Floats { float floats[]; };
layout(binding = 3, row_major) uniform Camera { mat3x2 view[2]; } camera;
layout(binding = 5, r32f) uniform image2D picture;
layout(push_constant) uniform Push { float gain; ivec2 corner; } push;

void count_one() { atomicAdd(words[count], 1u); }

void main() {
    count_one();
    floats[1] = bodies[bodies.length() - 1].masses[1] * camera.view[1][0].x * push.gain;
    imageStore(picture, push.corner, imageLoad(picture, ivec2(0)));
}
