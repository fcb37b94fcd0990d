// Moves four adjacent elements at a time: as vectors if they are aligned, and no further than
// `count` elements at the edge of an array.
#pragma once
#include "types.glsl"

#define QUAD_ALIGNMENT(element_bytes) (element_bytes < 4 ? 4 * element_bytes : 16)
#if T_BYTES == 8
// NVIDIA's compiler moves the elements of a 32-byte vector singly, but a pair of them whole.
READER(AlignedSource, T2, 16);
WRITER(AlignedTarget, OUT2, 16);
#define GET_QUAD(from) T4(from.at[0], from.at[1])
#define SET_QUAD(to, quad) to.at[0] = quad.xy, to.at[1] = quad.zw
#else
READER(AlignedSource, T4, QUAD_ALIGNMENT(T_BYTES));
WRITER(AlignedTarget, OUT4, QUAD_ALIGNMENT(OUT_BYTES));
#define GET_QUAD(from) from.at[0]
#define SET_QUAD(to, quad) to.at[0] = quad
#endif

#define VECTOR_OF(Type, quad) Type(quad[0], quad[1], quad[2], quad[3])

T[4] load_quad(uint64_t address, int count, bool aligned) {
    T quad[4];
    if (aligned && count >= 4) {
        T4 whole = GET_QUAD(AlignedSource(address));
        quad = T[4](whole.x, whole.y, whole.z, whole.w);
    } else {
        [[unroll]] for (int i = 0; i < 4; i++) quad[i] = i < count ? Source(address).at[i] : T(0);
    }
    return quad;
}

void store_quad(uint64_t address, int count, bool aligned, SUM4 sums) {
    OUT4 quad = narrow(sums);
    if (aligned) {
        if (count > 0) SET_QUAD(AlignedTarget(address), quad);
    } else {
        [[unroll]] for (int i = 0; i < 4; i++)
            if (i < count) Target(address).at[i] = quad[i];
    }
}
