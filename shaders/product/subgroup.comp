// float16 matmul on cooperative matrices of CM x CN x CK, each subgroup holding TM x TN float32
// sums. Lines of the operands start on 16 bytes and are zero up to the next 16.
#version 450
#include "generated"
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#include "cooperative_store.glsl"

#define THREADS (SUBGROUPS * SUBGROUP_SIZE)
layout(local_size_x = THREADS) in;

READER(Octets, uvec4, 16);

// Tiles keep their operand's layout, in octets of elements. A spare a line avoids bank conflicts.
#define RUN(width, along_k) ((along_k != 0 ? BK : width) / 8)
#define PITCH(width, along_k) (RUN(width, along_k) + 1)
#define SLOTS(width, along_k) ((along_k != 0 ? width : BK) * PITCH(width, along_k))
#define SLOT(width, along_k, outer, depth) \
    (along_k != 0 ? (outer) * PITCH(width, 1) + (depth) / 8 \
                  : (depth) * PITCH(width, 0) + (outer) / 8)
shared uvec4 a_tile[SLOTS(BM, A_ALONG_K)], b_tile[SLOTS(BN, B_ALONG_K)];

#define TURNS(width) (width * BK / 8 / THREADS)
#define EACH_OCTET(width, along_k, action) \
    [[unroll]] for (uint turn = 0; turn < TURNS(width); turn++) { \
        uint lane = gl_LocalInvocationID.x, run = RUN(width, along_k); \
        uint along = lane % run * 8, across = lane / run + turn * (THREADS / run); \
        uint outer = along_k != 0 ? across : along, depth = along_k != 0 ? along : across; \
        action; \
    }

Part tile;

uvec4 fetch(uint64_t origin, int64_t outer_stride, int64_t depth_stride, bool along_k, uint outer,
            uint extent, uint depth) {
    if (outer >= extent || depth >= tile.terms) return uvec4(0);
    return Octets(origin + (along_k ? uint64_t(outer_stride) * outer + depth * 2
                                    : uint64_t(depth_stride) * depth + outer * 2)).at[0];
}

void main() {
    if (!find_tile(tile)) return;
    uint top = gl_SubgroupID / (BN / TN) * TM, left = gl_SubgroupID % (BN / TN) * TN;
    Sums(float) sums[TM / CM][TN / CN];
    EACH_SUM sums[i][j] = Sums(float)(0.0);

    const int by_rows = gl_CooperativeMatrixLayoutRowMajor;
    const int by_columns = gl_CooperativeMatrixLayoutColumnMajor;
    uvec4 a_next[TURNS(BM)], b_next[TURNS(BN)];
    [[dont_unroll]] for (uint start = 0; start < tile.terms + BK; start += BK) {
        EACH_OCTET(BM, A_ALONG_K, a_next[turn] =
            fetch(tile.a, P.a_outer, P.a_depth, A_ALONG_K != 0, outer, tile.rows, start + depth))
        EACH_OCTET(BN, B_ALONG_K, b_next[turn] =
            fetch(tile.b, P.b_outer, P.b_depth, B_ALONG_K != 0, outer, tile.columns, start + depth))
        if (start > 0) [[unroll]] for (uint depth = 0; depth < BK; depth += CK) {
            coopmat<float16_t, gl_ScopeSubgroup, CM, CK, gl_MatrixUseA> a[TM / CM];
            coopmat<float16_t, gl_ScopeSubgroup, CK, CN, gl_MatrixUseB> b;
            [[unroll]] for (uint i = 0; i < TM / CM; i++)
                coopMatLoad(a[i], a_tile, SLOT(BM, A_ALONG_K, top + i * CM, depth),
                            PITCH(BM, A_ALONG_K), A_ALONG_K != 0 ? by_rows : by_columns);
            [[unroll]] for (uint j = 0; j < TN / CN; j++) {
                coopMatLoad(b, b_tile, SLOT(BN, B_ALONG_K, left + j * CN, depth),
                            PITCH(BN, B_ALONG_K), B_ALONG_K != 0 ? by_columns : by_rows);
                [[unroll]] for (uint i = 0; i < TM / CM; i++)
                    sums[i][j] = coopMatMulAdd(a[i], b, sums[i][j]);
            }
        }
        barrier();
        EACH_OCTET(BM, A_ALONG_K, a_tile[SLOT(BM, A_ALONG_K, outer, depth)] = a_next[turn])
        EACH_OCTET(BN, B_ALONG_K, b_tile[SLOT(BN, B_ALONG_K, outer, depth)] = b_next[turn])
        barrier();
    }
    store_sums(tile, sums, top, left);
}
