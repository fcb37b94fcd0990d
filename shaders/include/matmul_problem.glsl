// What every matmul kernel is given. Strides are in bytes; `outer` is the axis that is not summed.
// The k terms are cut into `splits` parts of `chunk`, and c is contiguous [split][batch][m][n].
#pragma once
#include "product_types.glsl"

layout(push_constant, scalar) uniform Problem {
    Source a, b;
    Target c;
    int64_t a_outer, a_depth, b_outer, b_depth;
    i64vec2 a_batch, b_batch;
    uint64_t k;
    uint m, n, batches, inner_batches, chunk, splits;
#ifdef MORE_CONSTANTS
    MORE_CONSTANTS
#endif
} p;

// The part of the problem from one output element on: its addresses, and how much is left.
struct Part {
    uint64_t a, b, c;
    uint rows, columns, terms;
};

Part part_at(uint split, uint batch, uint row, uint column) {
    int64_t outer = int64_t(batch / p.inner_batches), inner = int64_t(batch % p.inner_batches);
    int64_t first = int64_t(split) * int64_t(p.chunk);
    int64_t a = outer * p.a_batch.x + inner * p.a_batch.y + int64_t(row) * p.a_outer;
    int64_t b = outer * p.b_batch.x + inner * p.b_batch.y + int64_t(column) * p.b_outer;
    uint64_t c = ((uint64_t(split) * p.batches + batch) * p.m + row) * p.n + column;
    return Part(uint64_t(p.a) + uint64_t(a + first * p.a_depth),
                uint64_t(p.b) + uint64_t(b + first * p.b_depth), uint64_t(p.c) + c * OUT_BYTES,
                p.m - row, p.n - column, uint(min(p.k - uint64_t(first), uint64_t(p.chunk))));
}

#ifdef BM
// This group's tile; false for a surplus group. Tiles are walked down bands of BAND rows, so that
// those running together share their operands in the cache.
bool find_tile(out Part tile) {
    uint down = (p.m + BM - 1) / BM, across = (p.n + BN - 1) / BN;
    uint matrix = GROUP_INDEX / (down * across), index = GROUP_INDEX % (down * across);
    uint top = index / across / BAND * BAND, height = min(BAND, down - top);
    index -= top * across;
    tile = part_at(matrix / p.batches, matrix % p.batches, (top + index % height) * BM,
                   index / height * BN);
    return matrix / p.batches < p.splits;
}
#endif
