// Copies between any two layouts, in the order that the target has in memory.
#version 450
#include "units.glsl"
#include "walk.glsl"

layout(local_size_x = GROUP_SIZE) in;

layout(push_constant, scalar) uniform Parameters {
    Target target;
    Source source;
    int64_t starts[OPERANDS];
    uint count;
    WALK_AXES;
};

DEFINE_LOCATE

void main() {
    uint first = GROUP_INDEX * (ITEMS * GROUP_SIZE) + gl_LocalInvocationID.x;
    int offsets[ITEMS][OPERANDS];
    Held values[ITEMS];
    // Loads past the end are clamped, not skipped, which lets them all be in flight at once.
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        locate(min(first + i * GROUP_SIZE, count - 1), offsets[i]);
        values[i] = Held(ELEMENT(Source, source, 1, offsets[i][1]));
    }
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        if (first + i * GROUP_SIZE < count)
            ELEMENT(Target, target, 0, offsets[i][0]) = Stored(values[i]);
    }
}
