// Each group takes a tile of a mask. With COUNTING it stores how many elements are true. Without,
// it stores their positions, after those of the tiles before it, whose running total it is given.
#version 450
#include "generated"

#define PACK 4
#define TILE (GROUP * SHARE)

layout(local_size_x = GROUP) in;

shared uint totals[GROUP];
#if !COUNTING
shared uint found[TILE];
#endif

// A bit for each of the SHARE elements from `start`.
uint load_bits(uint64_t start) {
    uint bits = 0;
    if (start + SHARE <= P.size) {
        [[unroll]] for (uint i = 0; i < SHARE; i += PACK) {
            bool pack[PACK];
            kc_load_pack_mask(P.mask + start + i, pack);
            [[unroll]] for (uint k = 0; k < PACK; k++) bits |= uint(pack[k]) << (i + k);
        }
    } else {
        for (uint i = 0; start + i < P.size; i++)
            bits |= uint(kc_load_mask(P.mask + start + i)) << i;
    }
    return bits;
}

void main() {
    uint id = gl_LocalInvocationIndex;
    uint64_t tile = GROUP_INDEX, start = tile * TILE;
    if (start >= P.size) return;
    uint bits = load_bits(start + id * SHARE), total = bitCount(bits);
    totals[id] = total;
    barrier();
    [[unroll]] for (uint gap = 1; gap < GROUP; gap *= 2) {
        if (id >= gap) total += totals[id - gap];
        barrier();
        totals[id] = total;
        barrier();
    }
#if COUNTING
    if (id == GROUP - 1) kc_store_result(P.result + tile * RESULT_BYTES, RESULT(total));
#else
    // Through shared memory, so that neighbours write to neighbouring addresses.
    for (uint at = total - bitCount(bits); bits != 0; bits &= bits - 1)
        found[at++] = id * SHARE + findLSB(bits);
    barrier();
    uint64_t before = tile == 0 ? 0ul : uint64_t(kc_load_ends(P.ends + (tile - 1) * RESULT_BYTES));
    // Another thread may have changed the mask since it was counted.
    for (uint i = id; i < totals[GROUP - 1] && before + i < P.room; i += GROUP)
        kc_store_result(P.result + (before + i) * RESULT_BYTES, RESULT(start + found[i]));
#endif
}
