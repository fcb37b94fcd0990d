// The portable matmul, for operands that are contiguous along one of their two axes. It looks at
// layouts and alignment as it runs, so that one kernel serves for all.
#version 450
#include "generated"
#include "problem.glsl"
#define A_ALONG_K (P.a_depth == T_BYTES)
#define B_ALONG_K (P.b_depth == T_BYTES)
#include "tile.glsl"

Part tile;

bool lines_aligned(uint64_t origin, int64_t pitch, uint element_bytes) {
    return (uint(origin) | uint(pitch)) % QUAD_ALIGNMENT(element_bytes) == 0;
}

// The addresses of this invocation's quads in the step before. Past the operand's edge they repeat
// its last line or quad, which only changes sums that are not stored.
uint64_t a_sources[TURNS(BM)], b_sources[TURNS(BN)];
// Steps that begin before x can load whole quads, and those before y as vectors.
ivec2 a_ends, b_ends;

#define START_FETCHING(sources, ends, width, along_k, extent, origin, outer_stride, depth_stride) \
    [[unroll]] for (uint turn = 0; turn < TURNS(width); turn++) { \
        uvec2 place = place_of_quad(width, along_k, turn); \
        uint outer = min(place.x, along_k ? extent - 1 : (extent - 1) / 4 * 4); \
        sources[turn] = origin + uint64_t(outer_stride) * outer \
                      + uint64_t(depth_stride * (int(place.y) - BK)); \
    } \
    ends.x = along_k || extent >= width || extent % 4 == 0 ? int(tile.terms) - BK + 1 : 0; \
    ends.y = lines_aligned(origin, along_k ? outer_stride : depth_stride, T_BYTES) ? ends.x : 0;

// How many elements of a quad lie within the operand; it may be below 0 or above 4.
int count_inside(bool along_k, uvec2 place, uint extent, uint start) {
    int depths = int(tile.terms - start - place.y);
    return along_k ? depths : depths > 0 ? int(extent - place.x) : 0;
}

#define FETCH(quads, sources, ends, width, along_k, extent, depth_stride) \
    [[unroll]] for (uint turn = 0; turn < TURNS(width); turn++) \
        sources[turn] += uint64_t(depth_stride) * BK; \
    if (int(start) < ends.y) { \
        EACH_QUAD(width) quads[turn] = load_quad(sources[turn], 4, true); \
    } else if (int(start) < ends.x) { \
        EACH_QUAD(width) quads[turn] = load_quad(sources[turn], 4, false); \
    } else { \
        EACH_QUAD(width) quads[turn] = load_quad(sources[turn], \
            count_inside(along_k, place_of_quad(width, along_k, turn), extent, start), false); \
    }

void fetch_step(uint start) {
    FETCH(a_quads, a_sources, a_ends, BM, A_ALONG_K, tile.rows, P.a_depth)
    FETCH(b_quads, b_sources, b_ends, BN, B_ALONG_K, tile.columns, P.b_depth)
}

void store(uint row, uint column, SUM4 quad, bool aligned) {
    int count = row < tile.rows ? int(tile.columns - column) : 0;
    store_quad(tile.c + (uint64_t(row) * P.n + column) * OUT_BYTES, count, aligned, quad);
}

void main() {
    if (!find_tile(tile)) return;
    START_FETCHING(a_sources, a_ends, BM, A_ALONG_K, tile.rows, tile.a, P.a_outer, P.a_depth)
    START_FETCHING(b_sources, b_ends, BN, B_ALONG_K, tile.columns, tile.b, P.b_outer, P.b_depth)
    multiply_tile(tile.terms);
    if (P.n % 4 == 0 && lines_aligned(tile.c, 0, OUT_BYTES)) {
        EACH_SUM(store(row, column, quad, true))
    } else {
        EACH_SUM(store(row, column, quad, false))
    }
}
