// target[i] = start + i * step, computed in WIDE and rounded after each operation as numpy does.
#version 450
#include "pointers.glsl"

layout(local_size_x = GROUP_SIZE) in;

WRITER(Target, T, BYTES);

layout(push_constant, scalar) uniform Parameters {
    Target target;
    uint64_t count;
    WIDE start;
    WIDE step;
};

void main() {
    uint64_t first = uint64_t(GROUP_INDEX) * (ITEMS * GROUP_SIZE) + gl_LocalInvocationID.x;
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        uint64_t index = first + i * GROUP_SIZE;
        precise WIDE value = start + WIDE(index) * step;
        if (index < count) ADVANCE(Target, target, index * BYTES).at[0] = T(value);
    }
}
