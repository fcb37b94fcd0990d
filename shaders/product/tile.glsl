// One group's BM x BN tile of a product, BK terms a step, with TM x TN sums in each invocation's
// registers. While one step is multiplied out of shared memory, the next is on its way from the
// arrays, so a step needs one barrier. LEAN trades speed for code that compiles quickly.
#pragma once
#include "quads.glsl"

// The including shader defines these. `outer` is a row of a or a column of b within the tile. A
// quad runs along the depth if A_ALONG_K or B_ALONG_K says so, and is zero outside its array, which
// it can leave only if `edge` is set.
T4 fetch_a(uint outer, uint depth, bool edge);
T4 fetch_b(uint outer, uint depth, bool edge);
void store(uint row, uint column, SUM4 sums);

#define ROW_THREADS (BM / TM)
#define COLUMN_THREADS (BN / TN)
#define THREADS (ROW_THREADS * COLUMN_THREADS)
layout(local_size_x = THREADS) in;

// Tiles are kept depth by depth. The gap after every fourth spreads transposing stores over banks.
#define SLOT(width, depth) ((depth) * ((width) / 4) + (depth) / 4 * 2)
shared SUM4 a_tile[2 * SLOT(BM, BK)];
shared SUM4 b_tile[2 * SLOT(BN, BK)];

#define QUADS(width) ((width) * BK / 4)
#define TURNS(width) ((QUADS(width) + THREADS - 1) / THREADS)
#define EACH_QUAD(width, along_k, action) \
    [[unroll]] for (uint turn = 0; turn < TURNS(width); turn++) { \
        uint lane = gl_LocalInvocationID.x, run = (along_k != 0 ? BK : width) / 4; \
        uint along = lane % run * 4, across = lane / run + turn * (THREADS / run); \
        uint outer = along_k != 0 ? across : along, depth = along_k != 0 ? along : across; \
        if (QUADS(width) % THREADS == 0 || lane + turn * THREADS < QUADS(width)) { action; } \
    }
#define STAGE(tile, width, along_k, quad) \
    uint slot = side * SLOT(width, BK) + SLOT(width, depth) + outer / 4; \
    if (along_k == 0) tile[slot] = SUM4(quad); \
    else [[unroll]] for (uint i = 0; i < 4; i++) \
        tile[slot + i * (width / 4)][outer % 4] = SUM(quad[i])

T4 a_quads[TURNS(BM)], b_quads[TURNS(BN)];
SUM4 sums[TM][TN / 4];
// This invocation's place among the COLUMN_THREADS x ROW_THREADS.
uint x, y;

void fetch_step(uint start, bool edge) {
    EACH_QUAD(BM, A_ALONG_K, a_quads[turn] = fetch_a(outer, start + depth, edge))
    EACH_QUAD(BN, B_ALONG_K, b_quads[turn] = fetch_b(outer, start + depth, edge))
}

void stage_step(uint side) {
    EACH_QUAD(BM, A_ALONG_K, STAGE(a_tile, BM, A_ALONG_K, a_quads[turn]))
    EACH_QUAD(BN, B_ALONG_K, STAGE(b_tile, BN, B_ALONG_K, b_quads[turn]))
}

// This invocation's share of one term: a column of a and a row of b.
struct Term {
    SUM4 a[TM / 4], b[TN / 4];
};

Term read_term(uint side, uint depth) {
    Term term;
    [[unroll]] for (uint i = 0; i < TM / 4; i++)
        term.a[i] = a_tile[side * SLOT(BM, BK) + SLOT(BM, depth) + y + i * ROW_THREADS];
    [[unroll]] for (uint j = 0; j < TN / 4; j++)
        term.b[j] = b_tile[side * SLOT(BN, BK) + SLOT(BN, depth) + x + j * COLUMN_THREADS];
    return term;
}

// Back and forth, so that each multiplication shares an operand with the one before it.
void add_term(Term term) {
    [[unroll]] for (uint i = 0; i < TM; i++)
        [[unroll]] for (uint along = 0; along < TN; along++) {
            uint j = i % 2 == 0 ? along : TN - 1 - along;
            sums[i][j / 4][j % 4] += term.a[i / 4][i % 4] * term.b[j / 4][j % 4];
        }
}

// Adds the staged step and stages the fetched one. Each term is read while the last is added, even
// across the barrier.
void multiply_step(inout uint side, inout Term term) {
#if LEAN
    [[dont_unroll]]
#else
    [[unroll]]
#endif
    for (uint depth = 1; depth < BK; depth++) {
        Term next = read_term(side, depth);
        add_term(term);
        term = next;
    }
    side ^= 1;
    stage_step(side);
    barrier();
    Term next = read_term(side, 0);
    add_term(term);
    term = next;
}

// `inside` says that the whole tile lies within both operands.
void multiply_tile(uint terms, bool inside) {
    // Neighbours form blocks eight wide, which read few distinct words of shared memory.
    const uint span = min(8, COLUMN_THREADS);
    uint lane = gl_LocalInvocationID.x;
    x = lane % span + lane / (span * ROW_THREADS) * span;
    y = lane / span % ROW_THREADS;
    [[unroll]] for (uint i = 0; i < TM; i++)
        [[unroll]] for (uint j = 0; j < TN / 4; j++) sums[i][j] = SUM4(0);

    fetch_step(0, true);
    stage_step(0);
    barrier();
    Term term = read_term(0, 0);
    uint side = 0, start = BK;
#if !LEAN
    [[dont_unroll]] for (; inside && start + BK <= terms; start += BK) {
        fetch_step(start, false);
        multiply_step(side, term);
    }
#endif
    [[dont_unroll]] for (; start < terms + BK; start += BK) {
        fetch_step(start, true);
        multiply_step(side, term);
    }

    [[unroll]] for (uint i = 0; i < TM; i++)
        [[unroll]] for (uint j = 0; j < TN / 4; j++)
            store((y + i / 4 * ROW_THREADS) * 4 + i % 4, (x + j * COLUMN_THREADS) * 4, sums[i][j]);
}
