// What every matmul kernel is given. Strides are in bytes; `outer` is the axis that is not summed.
// The k terms are cut into `splits` parts of `chunk`, and c is contiguous [split][batch][m][n].
// The block after the pointers is kc_product_constants, in csrc/array/product.h.
#pragma once
#include "types.glsl"

layout(push_constant, scalar) uniform Problem {
    Source a, b;
    Target c;
    int64_t a_outer, a_depth, b_outer, b_depth;
    i64vec2 a_batch, b_batch;
    uint64_t k;
    uint m, n, batches, inner_batches, chunk, splits;
    uint lanes, lane_gap; // for direct.comp
} P;

// The part of the problem from one output element on: its addresses, and how much is left.
struct Part {
    uint64_t a, b, c;
    uint rows, columns, terms;
};

Part part_at(uint split, uint batch, uint row, uint column) {
    int64_t outer = int64_t(batch / P.inner_batches), inner = int64_t(batch % P.inner_batches);
    int64_t first = int64_t(split) * int64_t(P.chunk);
    int64_t a = outer * P.a_batch.x + inner * P.a_batch.y + int64_t(row) * P.a_outer;
    int64_t b = outer * P.b_batch.x + inner * P.b_batch.y + int64_t(column) * P.b_outer;
    uint64_t c = ((uint64_t(split) * P.batches + batch) * P.m + row) * P.n + column;
    return Part(uint64_t(P.a) + uint64_t(a + first * P.a_depth),
                uint64_t(P.b) + uint64_t(b + first * P.b_depth), uint64_t(P.c) + c * OUT_BYTES,
                P.m - row, P.n - column, uint(min(P.k - uint64_t(first), uint64_t(P.chunk))));
}

#ifdef BM
// This group's tile; false for a surplus group. Tiles are walked down bands of BAND rows, so that
// those running together share their operands in the cache.
bool find_tile(out Part tile) {
    uint down = (P.m + BM - 1) / BM, across = (P.n + BN - 1) / BN;
    uint matrix = GROUP_INDEX / (down * across), index = GROUP_INDEX % (down * across);
    uint top = index / across / BAND * BAND, height = min(BAND, down - top);
    index -= top * across;
    tile = part_at(matrix / P.batches, matrix % P.batches, (top + index % height) * BM,
                   index / height * BN);
    return matrix / P.batches < P.splits;
}
#endif
