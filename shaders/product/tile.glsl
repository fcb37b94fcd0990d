// One group's BM x BN tile of a product, BK terms a step, with TM x TN sums in each invocation's
// registers. While one step is multiplied out of shared memory, the next is on its way from the
// arrays, so a step needs one barrier. LEAN trades speed for code that compiles quickly.
// A_ALONG_K and B_ALONG_K, which need not be constants, say whether quads run along the depth.
#pragma once
#include "quads.glsl"

// The including shader defines this, and is asked for each step in turn. It fills a_quads and
// b_quads, with zeros beyond the last term.
void fetch_step(uint start);

#define ROW_THREADS (BM / TM)
#define COLUMN_THREADS (BN / TN)
#define THREADS (ROW_THREADS * COLUMN_THREADS)
layout(local_size_x = THREADS) in;

// Tiles are kept depth by depth. The gap after every fourth spreads transposing stores over banks.
#define SLOT(width, depth) ((depth) * ((width) / 4) + (depth) / 4 * 2)
#if SUM_BYTES == 8
// Shared memory is read 16 bytes at a time, and reads 32 bytes apart would use half of its banks.
// So quads are kept as two planes of pairs, which start on different banks.
shared SUM2 a_tile[2][2 * SLOT(BM, BK) + 4], b_tile[2][2 * SLOT(BN, BK) + 4];
#define GET(tile, slot) SUM4(tile[0][slot], tile[1][slot])
#define PUT(tile, slot, quad) tile[0][slot] = quad.xy, tile[1][slot] = quad.zw
#define PUT_ONE(tile, slot, i, value) tile[(i) / 2][slot][(i) % 2] = value
#else
shared SUM4 a_tile[2 * SLOT(BM, BK)], b_tile[2 * SLOT(BN, BK)];
#define GET(tile, slot) tile[slot]
#define PUT(tile, slot, quad) tile[slot] = quad
#define PUT_ONE(tile, slot, i, value) tile[slot][i] = SUM(value)
#endif

#define QUADS(width) ((width) * BK / 4)
#define TURNS(width) ((QUADS(width) + THREADS - 1) / THREADS)
#define EACH_QUAD(width) \
    [[unroll]] for (uint turn = 0; turn < TURNS(width); turn++) \
        if (QUADS(width) % THREADS == 0 || gl_LocalInvocationID.x + turn * THREADS < QUADS(width))

// Where this invocation's quad of a turn lies in a step: x is a row of a or a column of b, and y is
// the depth.
uvec2 place_of_quad(uint width, bool along_k, uint turn) {
    uint lane = gl_LocalInvocationID.x, deep = BK / 4, wide = width / 4;
    return along_k ? uvec2(lane / deep + turn * (THREADS / deep), lane % deep * 4)
                   : uvec2(lane % wide * 4, lane / wide + turn * (THREADS / wide));
}

T a_quads[TURNS(BM)][4], b_quads[TURNS(BN)][4];
// Where those go on the first side, counted in elements.
uint a_targets[TURNS(BM)], b_targets[TURNS(BN)];
SUM sums[TM][TN];
// This invocation's place among the COLUMN_THREADS x ROW_THREADS.
uint x, y;
// Its share of one term: a column of a and a row of b.
SUM4 a_term[TM / 4], b_term[TN / 4];

#define FIND_TARGETS(targets, width, along_k) \
    EACH_QUAD(width) { \
        uvec2 place = place_of_quad(width, along_k, turn); \
        targets[turn] = SLOT(width, place.y) * 4 + place.x; \
    }
#define STAGE(tile, width, along_k, quads, targets) \
    if (along_k) EACH_QUAD(width) { \
        uint slot = targets[0] / 4 + side * SLOT(width, BK); \
        [[unroll]] for (uint i = 0; i < 4; i++) \
            PUT_ONE(tile, slot + (turn * (THREADS / BK) + i * (width / 4)), targets[0] % 4, \
                    quads[turn][i]); \
    } \
    if (!(along_k)) EACH_QUAD(width) { \
        PUT(tile, targets[turn] / 4 + side * SLOT(width, BK), VECTOR_OF(SUM4, quads[turn])); \
    }
// `quad` is four sums, from this row and column of the tile on.
#define EACH_SUM(action) \
    [[unroll]] for (uint i = 0; i < TM; i++) [[unroll]] for (uint j = 0; j < TN; j += 4) { \
        uint row = y * 4 + (i / 4 * ROW_THREADS * 4 + i % 4), column = x * 4 + j * COLUMN_THREADS; \
        SUM4 quad = SUM4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]); \
        action; \
    }

void stage_step(uint side) {
    STAGE(a_tile, BM, A_ALONG_K, a_quads, a_targets)
    STAGE(b_tile, BN, B_ALONG_K, b_quads, b_targets)
}

void read_term(uint side, uint depth) {
    uint a_slot = side * SLOT(BM, BK) + y, b_slot = side * SLOT(BN, BK) + x;
    [[unroll]] for (uint i = 0; i < TM / 4; i++)
        a_term[i] = GET(a_tile, a_slot + (SLOT(BM, depth) + i * ROW_THREADS));
    [[unroll]] for (uint j = 0; j < TN / 4; j++)
        b_term[j] = GET(b_tile, b_slot + (SLOT(BN, depth) + j * COLUMN_THREADS));
}

// Back and forth, so that each multiplication shares an operand with the one before it.
void add_term(SUM4 a[TM / 4], SUM4 b[TN / 4]) {
    [[unroll]] for (uint i = 0; i < TM; i++)
        [[unroll]] for (uint along = 0; along < TN; along++) {
            uint j = i % 2 == 0 ? along : TN - 1 - along;
            sums[i][j] += a[i / 4][i % 4] * b[j / 4][j % 4];
        }
}

// Reads a term while the one before it is added, even across the barrier.
void advance(uint side, uint depth) {
    SUM4 a[TM / 4] = a_term, b[TN / 4] = b_term;
    read_term(side, depth);
    add_term(a, b);
}

void multiply_tile(uint terms) {
    // Neighbours form blocks eight wide, which read few distinct words of shared memory. Each four
    // form a square, since NVIDIA's GPUs serve two pairs of equal addresses in half the time.
    const uint span = min(8, COLUMN_THREADS);
    uint lane = gl_LocalInvocationID.x, line = lane / 2 % 2 + lane / (2 * span) * 2;
    x = lane % 2 + lane / 4 % (span / 2) * 2 + line / ROW_THREADS * span;
    y = line % ROW_THREADS;
    FIND_TARGETS(a_targets, BM, A_ALONG_K)
    FIND_TARGETS(b_targets, BN, B_ALONG_K)
    [[unroll]] for (uint i = 0; i < TM; i++)
        [[unroll]] for (uint j = 0; j < TN; j++) sums[i][j] = SUM(0);

    uint side = 0, start = 0;
    fetch_step(0);
    stage_step(0);
    barrier();
    read_term(0, 0);
    [[dont_unroll]] do {
        fetch_step(start += BK);
#if LEAN
        [[dont_unroll]]
#else
        [[unroll]]
#endif
        for (uint depth = 1; depth < BK; depth++) advance(side, depth);
        stage_step(side ^= 1);
        barrier();
        advance(side, 0);
    } while (start < terms);
}
