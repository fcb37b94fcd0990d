// float16 matmul on packed operands. Each subgroup multiplies one panel of a by one of b, loading
// fragments straight into registers a step early: no shared memory, and no barrier.
#version 450
#include "generated"
#include "fragments.glsl"

#define SUBGROUP_SIZE 32
#define CM 16
#define CN 16
#define TM PANEL
#define TN PANEL
#include "cooperative_store.glsl"
layout(local_size_x = SUBGROUPS * SUBGROUP_SIZE) in;

#define WINDOW 32
#define PHASES 16

READER(Packed, uvec4, 16);

#define UNPACK(fragment, use, words) \
    [[unroll]] for (int word = 0; word < 4; word++) { \
        f16vec2 pair = unpackFloat2x16(words[word]); \
        fragment[2 * PAIR(use, word)] = pair.x; \
        fragment[2 * PAIR(use, word) + 1] = pair.y; \
    }

struct Step {
    uvec4 a[FRAGMENTS], b[FRAGMENTS];
};

uint64_t a_panel, b_panel;
Sums(float) sums[FRAGMENTS][FRAGMENTS];

// A round is two steps.
Step load_step(uint round, uint step) {
    uint offset = round * 2 * STEP_BYTES;
    Step loaded;
    [[unroll]] for (uint i = 0; i < FRAGMENTS; i++) {
        loaded.a[i] = Packed(a_panel + offset).at[(step * FRAGMENTS + i) * SUBGROUP_SIZE];
        loaded.b[i] = Packed(b_panel + offset).at[(step * FRAGMENTS + i) * SUBGROUP_SIZE];
    }
    return loaded;
}

void multiply_step(Step step) {
    Fragment(gl_MatrixUseA) a;
    Fragment(gl_MatrixUseB) b[FRAGMENTS];
    [[unroll]] for (uint j = 0; j < FRAGMENTS; j++) UNPACK(b[j], gl_MatrixUseB, step.b[j])
    [[unroll]] for (uint i = 0; i < FRAGMENTS; i++) {
        UNPACK(a, gl_MatrixUseA, step.a[i])
        [[unroll]] for (uint j = 0; j < FRAGMENTS; j++)
            sums[i][j] = coopMatMulAdd(a, b[j], sums[i][j]);
    }
}

void main() {
    Part tile;
    if (!find_tile(tile)) return;
    uint top = gl_SubgroupID / (BN / PANEL) * PANEL, left = gl_SubgroupID % (BN / PANEL) * PANEL;
    if (top >= tile.rows || left >= tile.columns) return;
    a_panel = tile.a + uint64_t(P.a_outer) * top + gl_SubgroupInvocationID * 16;
    b_panel = tile.b + uint64_t(P.b_outer) * left + gl_SubgroupInvocationID * 16;
    EACH_SUM sums[i][j] = Sums(float)(0.0);

    // Groups that share a panel and walked it in step would all wait for memory at every round. So
    // within each WINDOW of rounds they start at different places, and fetch for one another.
    uint rounds = (tile.terms + 31) / 32, windowed = rounds / WINDOW * WINDOW;
    uint phase = ((P.m - tile.rows) / BM + (P.n - tile.columns) / BN) % PHASES * (WINDOW / PHASES);
    uint round = windowed > 0 ? phase : 0;
    Step first = load_step(round, 0);
    [[dont_unroll]] for (uint done = 1; done <= rounds; done++) {
        Step second = load_step(round, 1);
        multiply_step(first);
        round = done < windowed ? done ^ phase : done;
        first = load_step(round, 0);
        multiply_step(second);
    }
    store_sums(tile, sums, top, left);
}
