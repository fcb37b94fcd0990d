// Counts how often each value of one digit occurs in each tile of each row.
#version 460
#include "generated"
#include "keys.glsl"

layout(local_size_x = THREADS) in;

WRITER(Counts, uint, 4);

#define TILE (THREADS * ITEMS)

shared uint tally[DIGITS];

void main() {
    if (GROUP_INDEX >= P.tiles) return;
    uint thread = gl_LocalInvocationID.x;
    // Backwards, so that the tiles which the scatter takes first are still in the cache.
    uint tile = P.tiles - 1 - GROUP_INDEX;
    uint row = tile / P.row_tiles, start = tile % P.row_tiles * TILE;
    uint count = min(P.row_length - start, TILE);
    Source from = ADVANCE(Source, P.source, (uint64_t(row) * P.row_length + start) * BYTES);

    Bits elements[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        elements[i] = Bits(from.at[min(i * THREADS + thread, count - 1)]);
    for (uint digit = thread; digit < DIGITS; digit += THREADS) tally[digit] = 0;
    barrier();
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        if (i * THREADS + thread < count) atomicAdd(tally[digit_of(elements[i], P.shift)], 1u);
    }
    barrier();
    Counts to = ADVANCE(Counts, P.counts, uint64_t(tile) * (DIGITS * 4));
    for (uint digit = thread; digit < DIGITS; digit += THREADS) to.at[digit] = tally[digit];
}
