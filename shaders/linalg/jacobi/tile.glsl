// A group's square of WIDTH, of which each invocation holds OWN x OWN elements in registers.
#pragma once
#include "blocks.glsl"

layout(local_size_x = SIDE * SIDE) in;

#define OWN (WIDTH / SIDE)
#define EACH_OWN \
    [[unroll]] for (uint i = 0; i < OWN; i++) [[unroll]] for (uint j = 0; j < OWN; j++)
#define ROW (gl_LocalInvocationID.x / SIDE + i * SIDE)
#define COLUMN (gl_LocalInvocationID.x % SIDE + j * SIDE)

shared T tile[WIDTH][WIDTH + 1];
T own[OWN][OWN];

// Adds a product to `own`, given its factors' elements at (ROW, k) and at (k, COLUMN). The terms are
// summed apart first, since they may be much smaller than `own`.
#define ADD_PRODUCT(left, right) { \
    T sums[OWN][OWN], lefts[OWN], rights[OWN]; \
    EACH_OWN sums[i][j] = T(0); \
    for (uint k = 0; k < WIDTH; k++) { \
        [[unroll]] for (uint i = 0; i < OWN; i++) lefts[i] = left; \
        [[unroll]] for (uint j = 0; j < OWN; j++) rights[j] = right; \
        EACH_OWN sums[i][j] += kc_times(lefts[i], rights[j]); \
    } \
    EACH_OWN own[i][j] += sums[i][j]; \
}
