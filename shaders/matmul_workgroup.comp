#version 450
// float16 matmul on cooperative matrices that span the group; the driver stages and pipelines the
// loads. Lines of the operands start on 16 bytes and are zero up to the next 16.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_NV_cooperative_matrix2 : require
#include "matmul_problem.glsl"

layout(local_size_x = THREADS) in;

READER(Octets, uvec4, 16);
WRITER(AlignedTarget, OUT, 16);
#define Sums(Type) coopmat<Type, gl_ScopeWorkgroup, BM, BN, gl_MatrixUseAccumulator>
#define CLAMPED gl_CooperativeMatrixClampModeConstantNV
#define UNCLAMPED gl_CooperativeMatrixClampModeUndefinedNV

// The masks change nothing, but prove to the compiler that it may move 16 bytes at a time.
#define TENSOR(clamping, lines, length, stride) setTensorLayoutStrideNV( \
    setTensorLayoutDimensionNV(createTensorLayoutNV(2, clamping), lines, ((length) + 7) & ~7u), \
    uint((stride) / 2) & ~7u, 1)
#define TRANSPOSED createTensorViewNV(2, false, 1, 0)

#if A_ALONG_K
#define LOAD_A(clamping, start) coopMatLoadTensorNV(a, a_source.at, 0, \
    sliceTensorLayoutNV(TENSOR(clamping, tile.rows, tile.terms, p.a_outer), 0, BM, start, BK))
#else
#define LOAD_A(clamping, start) coopMatLoadTensorNV(a, a_source.at, 0, \
    sliceTensorLayoutNV(TENSOR(clamping, tile.terms, tile.rows, p.a_depth), start, BK, 0, BM), TRANSPOSED)
#endif
#if B_ALONG_K
#define LOAD_B(clamping, start) coopMatLoadTensorNV(b, b_source.at, 0, \
    sliceTensorLayoutNV(TENSOR(clamping, tile.columns, tile.terms, p.b_outer), 0, BN, start, BK), TRANSPOSED)
#else
#define LOAD_B(clamping, start) coopMatLoadTensorNV(b, b_source.at, 0, \
    sliceTensorLayoutNV(TENSOR(clamping, tile.terms, tile.columns, p.b_depth), start, BK, 0, BN))
#endif

#define STEP(clamping, start) { \
    coopmat<float16_t, gl_ScopeWorkgroup, BM, BK, gl_MatrixUseA> a; \
    coopmat<float16_t, gl_ScopeWorkgroup, BK, BN, gl_MatrixUseB> b; \
    LOAD_A(clamping, start); \
    LOAD_B(clamping, start); \
    sums = coopMatMulAdd(a, b, sums); \
}

void main() {
    Part tile;
    if (!find_tile(tile)) return;
    Octets a_source = Octets(tile.a), b_source = Octets(tile.b);
    Sums(float) sums = Sums(float)(0.0);

#if MODE == 0
    // EXPERIMENT: whole tiles only
    uint rounds = tile.terms / (BK * STEPS);
    [[dont_unroll]] for (uint round = 0; round < rounds; round++)
        [[unroll]] for (uint i = 0; i < STEPS; i++) STEP(UNCLAMPED, (round * STEPS + i) * BK)
#elif MODE == 1
    uint rounds = (tile.terms + BK * STEPS - 1) / (BK * STEPS);
    [[dont_unroll]] for (uint round = 0; round < rounds; round++)
        [[unroll]] for (uint i = 0; i < STEPS; i++) STEP(CLAMPED, (round * STEPS + i) * BK)
#elif MODE == 2
    uint rounds = tile.rows >= BM && tile.columns >= BN ? tile.terms / (BK * STEPS) : 0;
    [[dont_unroll]] for (uint round = 0; round < rounds; round++)
        [[unroll]] for (uint i = 0; i < STEPS; i++) STEP(UNCLAMPED, (round * STEPS + i) * BK)
    [[dont_unroll]] for (uint step = rounds * STEPS; step * BK < tile.terms; step++)
        STEP(CLAMPED, step * BK)
#elif MODE == 3
    for (uint start = 0; start < tile.terms; start += BK) STEP(UNCLAMPED, start)
#else
    for (uint start = 0; start < 8192; start += BK) STEP(UNCLAMPED, start)
#endif

#if C_ALIGNED
    AlignedTarget target = AlignedTarget(tile.c);
    const uint mask = ~7u;
#else
    Target target = Target(tile.c);
    const uint mask = ~0u;
#endif
    tensorLayoutNV<2, CLAMPED> c = createTensorLayoutNV(2, CLAMPED);
    c = setTensorLayoutDimensionNV(c, tile.rows, tile.columns & mask);
    c = setTensorLayoutStrideNV(c, p.n & mask, 1);
    coopMatStoreTensorNV(Sums(OUT)(sums), target.at, 0, sliceTensorLayoutNV(c, 0, BM, 0, BN));
}
