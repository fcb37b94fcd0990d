// Fills an array with random values. Block b of a generator's n-th draw has the counter (b, n),
// so the values do not depend on how the work is divided.
#version 450
#include "generated"
#include "philox.glsl"

layout(local_size_x = GROUP_SIZE) in;

READER(Draws, uvec2, 8);
WRITER(Target, T, BYTES);
WRITER(Blocks, Block, BLOCK_BYTES);

#include "distributions.glsl"

void main() {
    uvec2 number = Draws(P.draws).at[0];
    uint64_t first = uint64_t(GROUP_INDEX) * (ITEMS * GROUP_SIZE) + gl_LocalInvocationID.x;
    uint64_t whole_blocks = P.count / LANES;
    Blocks blocks = ADVANCE(Blocks, P.target, first * BLOCK_BYTES);
    uint mine = uint(min(whole_blocks - min(first, whole_blocks), uint64_t(ITEMS * GROUP_SIZE)));
    // A group's blocks are a power of two in number, so its counters share their upper word.
    uvec2 counter = unpack32(first);
    for (uint i = 0; i < mine; i += GROUP_SIZE)
        blocks.at[i] = draw(kc_philox(uvec4(counter.x + i, counter.y, number), P.key));

#if LANES > 1
    uint rest = uint(P.count) % LANES;
    if (first == 0ul && rest != 0u) {
        Block last = draw(kc_philox(uvec4(unpack32(whole_blocks), number), P.key));
        Target tail = ADVANCE(Target, P.target, whole_blocks * BLOCK_BYTES);
        [[unroll]] for (int i = 0; i < LANES - 1; i++) if (i < rest) tail.at[i] = last[i];
    }
#endif
}
