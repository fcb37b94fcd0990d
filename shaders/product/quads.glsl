// Moves four adjacent elements at a time: in one access if they are aligned, and no further than
// `count` elements at the edge of an array.
#pragma once
#include "types.glsl"

READER(AlignedSource, T4, (T_BYTES < 4 ? 4 * T_BYTES : 16));
WRITER(AlignedTarget, OUT4, (OUT_BYTES < 4 ? 4 * OUT_BYTES : 16));

T4 load_quad(uint64_t address, int count, bool aligned) {
    if (aligned && count >= 4) return AlignedSource(address).at[0];
    T4 quad = T4(0);
    [[unroll]] for (int i = 0; i < 4; i++)
        if (i < count) quad[i] = Source(address).at[i];
    return quad;
}

void store_quad(uint64_t address, int count, bool aligned, SUM4 sums) {
    OUT4 quad = narrow(sums);
    if (aligned) {
        if (count > 0) AlignedTarget(address).at[0] = quad;
    } else {
        [[unroll]] for (int i = 0; i < 4; i++)
            if (i < count) Target(address).at[i] = quad[i];
    }
}
