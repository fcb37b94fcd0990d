// Rounds each bin's fixed-point sum of weights to float64.
#version 460
#include "generated"
#include "fixed_point.glsl"

layout(local_size_x = GROUP) in;

READER(Sums, uvec4, 16);
READER(Scales, uvec2, 8);
WRITER(Bits, uint64_t, 8);

void main() {
    uint64_t bin = uint64_t(GROUP_INDEX) * GROUP + gl_LocalInvocationIndex;
    if (bin >= P.bins) return;
    uvec2 scale = ADVANCE(Scales, P.scales, 8 * bin).at[0];
    uint64_t bits = from_fixed(ADVANCE(Sums, P.sums, 16 * bin).at[0], scale.x);
    if (scale.y == MET_INFINITY) bits = 0x7ff0000000000000ul;
    if (scale.y == MET_NEGATIVE_INFINITY) bits = 0xfff0000000000000ul;
    if (scale.y == MET_NAN) bits = 0x7ff8000000000000ul;
    ADVANCE(Bits, P.result, 8 * bin).at[0] = bits;
}
