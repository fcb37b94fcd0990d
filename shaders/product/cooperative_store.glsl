// Stores a subgroup's CM x CN cooperative matrix of sums into the group's tile of the result.
#pragma once
#include "problem.glsl"

WRITER(AlignedTarget, OUT, 16);
#define Sums(Type) coopmat<Type, gl_ScopeSubgroup, CM, CN, gl_MatrixUseAccumulator>
#define SUBGROUPS (BM / TM * (BN / TN))
shared float edge_sums[SUBGROUPS * CM * CN];

void store_inside(Part tile, Sums(float) sums, uint row, uint column) {
    AlignedTarget corner = AlignedTarget(tile.c + (uint64_t(row) * P.n + column) * OUT_BYTES);
    coopMatStore(Sums(OUT)(sums), corner.at, 0, P.n, gl_CooperativeMatrixLayoutRowMajor);
}

// Which invocation holds which sum is not known, so the sums pass through shared memory.
void store_edge(Part tile, Sums(float) sums, uint row, uint column) {
    uint first = gl_SubgroupID * CM * CN;
    coopMatStore(sums, edge_sums, first, CN, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    [[unroll]] for (uint start = 0; start < CM * CN; start += SUBGROUP_SIZE) {
        uint i = start + gl_SubgroupInvocationID, y = row + i / CN, x = column + i % CN;
        if (y < tile.rows && x < tile.columns)
            Target(tile.c + (uint64_t(y) * P.n + x) * OUT_BYTES).at[0] = OUT(edge_sums[first + i]);
    }
    subgroupBarrier();
}

#define EACH_SUM \
    [[unroll]] for (uint i = 0; i < TM / CM; i++) [[unroll]] for (uint j = 0; j < TN / CN; j++)

void store_sums(Part tile, Sums(float) sums[TM / CM][TN / CN], uint top, uint left) {
    bool aligned = P.n % 8 == 0 && uint(tile.c) % 16 == 0;
#if SUBGROUPS_AGREE
    // lavapipe counts store_edge's barriers as the whole group's, so all subgroups go one way.
    if (aligned && BM <= tile.rows && BN <= tile.columns) {
#else
    if (aligned && top + TM <= tile.rows && left + TN <= tile.columns) {
#endif
        EACH_SUM store_inside(tile, sums[i][j], top + i * CM, left + j * CN);
    } else {
        EACH_SUM store_edge(tile, sums[i][j], top + i * CM, left + j * CN);
    }
}
