// Packs PANEL x PANEL blocks of an operand into fragments for USE, with zeros beyond its edges.
// The operand is `lines` contiguous lines of `width`, which run along the depth if ALONG_K.
#version 450
#include "generated"
#include "fragments.glsl"
#include "quads.glsl"

#define THREADS (32 * FRAGMENTS)
layout(local_size_x = THREADS) in;

WRITER(Packed, uvec4, 16);
layout(push_constant, scalar) uniform Operand {
    Source source;
    Packed target;
    int64_t pitch;
    i64vec2 batch_strides;
    uint lines, width, matrices, inner_matrices;
} P;

// In quads. The spare 16 bytes of each line avoid bank conflicts.
#define RUN (PANEL / 4)
#define PITCH (RUN + 2)
shared uvec4 block[PANEL * PITCH / 2];

void main() {
    uint down = (P.lines + PANEL - 1) / PANEL, across = (P.width + PANEL - 1) / PANEL;
    uint matrix = GROUP_INDEX / across / down;
    uint y = GROUP_INDEX / across % down, x = GROUP_INDEX % across;
    if (matrix >= P.matrices) return;
    int64_t origin = int64_t(matrix / P.inner_matrices) * P.batch_strides.x
                   + int64_t(matrix % P.inner_matrices) * P.batch_strides.y;

    const uint turns = PANEL * PANEL / 8 / THREADS;
    uint lane = gl_LocalInvocationID.x, along = x * PANEL + lane % 8 * 8;
    T quads[turns][2][4];
    [[unroll]] for (uint turn = 0; turn < turns; turn++) {
        uint line = y * PANEL + lane / 8 + turn * (THREADS / 8);
        int64_t offset = origin + P.pitch * int64_t(line) + int64_t(along) * 2;
        uint64_t address = uint64_t(P.source) + uint64_t(offset);
        int count = line < P.lines ? int(P.width - along) : 0;
        quads[turn][0] = load_quad(address, count, ALIGNED != 0);
        quads[turn][1] = load_quad(address + 8, count - 4, ALIGNED != 0);
    }
    [[unroll]] for (uint turn = 0; turn < turns; turn++) {
        T4 left = VECTOR_OF(T4, quads[turn][0]), right = VECTOR_OF(T4, quads[turn][1]);
        block[(lane / 8 + turn * (THREADS / 8)) * (PITCH / 2) + lane % 8] =
            uvec4(packFloat2x16(left.xy), packFloat2x16(left.zw), packFloat2x16(right.xy),
                  packFloat2x16(right.zw));
    }
    barrier();

    // (depth, panel) of this block, and how many there are of each.
    uvec2 place = ALONG_K != 0 ? uvec2(x, y) : uvec2(y, x);
    uvec2 count = ALONG_K != 0 ? uvec2(across, down) : uvec2(down, across);
    uint64_t index = (uint64_t(matrix) * count.y + place.y) * (count.x + 1) + place.x;
    Packed target = ADVANCE(Packed, P.target, index * (PANEL * PANEL * 2));
    const int order = (ALONG_K != 0) == (USE == gl_MatrixUseA)
        ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor;
    [[unroll]] for (uint step = 0; step < PANEL / 16; step++) {
        uvec2 corner = 16 * uvec2(step, gl_SubgroupID);
        if (ALONG_K == 0) corner = corner.yx;
        Fragment(USE) fragment;
        coopMatLoad(fragment, block, corner.y * (PITCH / 2) + corner.x / 8, PITCH / 2, order);
        uvec4 words;
        [[unroll]] for (int i = 0; i < 4; i++)
            words[i] = packFloat2x16(
                f16vec2(fragment[2 * PAIR(USE, i)], fragment[2 * PAIR(USE, i) + 1]));
        target.at[(step * FRAGMENTS + gl_SubgroupID) * 32 + gl_SubgroupInvocationID] = words;
    }
}
