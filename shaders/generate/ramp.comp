// target[i] = start + i * step, computed in WIDE and rounded after each operation as numpy does.
#version 450
#include "generated"

layout(local_size_x = GROUP_SIZE) in;

void main() {
    uint64_t first = uint64_t(GROUP_INDEX) * (ITEMS * GROUP_SIZE) + gl_LocalInvocationID.x;
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        uint64_t index = first + i * GROUP_SIZE;
        precise WIDE value = P.start + WIDE(index) * P.step;
        if (index < P.count) kc_store_target(P.target + index * BYTES, T(value));
    }
}
