// One pass of a reduction: each output merges one part of one axis. A group is `lanes` invocations
// along that axis times as many outputs as fit; ACROSS says that neighbouring invocations take
// neighbouring outputs. csrc/array/reduce.c chooses all that. Axis 0 is the one reduced.
// Names at file scope begin with kc_, since users' snippets share this scope.
#version 460
#include "generated"

layout(local_size_x = GROUP) in;

#define LENGTH EXTENT(0)
#define PARTS uint(FIELD(0))
#define PART_LENGTH FIELD(1)
#define PART_STRIDE FIELD(2)
#define OUTPUTS FIELD(3)
#define TILES uint(FIELD(4))
#define LANE_BITS int(FIELD(5))
// These tracks follow those of the operands.
#define TARGET_TRACK (TRACKS - 2)
#define POSITION_TRACK (TRACKS - 1)
#define POSITION_AT(place) (place).offsets[POSITION_TRACK]
#define FOLD_AXIS 0

#if AXES > RANK
// The operand is an expression that was never stored. One more track counts its elements.
#define SOURCE(place) kc_locate_inner((place).offsets[TRACKS - 3])
#else
#define SOURCE(place) (place)
#endif

WRITER(kc_States, kc_State, STATE_ALIGNMENT);

#include "reduce/fold.glsl"

void main() {
    uint part = GROUP_INDEX / TILES;
    if (part >= PARTS) return;
    int id = int(gl_LocalInvocationIndex), lanes = 1 << LANE_BITS, slots = GROUP >> LANE_BITS;
    int lane = ACROSS != 0 ? id >> findLSB(slots) : id & (lanes - 1);
    int slot = ACROSS != 0 ? id & (slots - 1) : id >> LANE_BITS;
    INDEX first_output = (INDEX(GROUP_INDEX % TILES) * slots + slot) * OWNED;
    bool has_output = first_output < OUTPUTS;
    kc_Place place = kc_locate(first_output);

    INDEX start = INDEX(part) * PART_LENGTH;
    kc_State totals[OWNED];
    [[unroll]] for (int k = 0; k < OWNED; k++) totals[k] = kc_empty();
    int left = int(min(LENGTH - start, PART_LENGTH)) - lane * RUN;
    kc_gather(kc_moved(place, 0, start + lane * RUN), has_output ? left : 0, lanes * RUN, totals);
    kc_merge_lanes(lane, lanes, ACROSS != 0 ? slots : 1, totals);

    if (!has_output || lane != 0) return;
    [[unroll]] for (int k = 0; k < OWNED; k++) {
        INDEX offset = kc_moved(place, RANK - 1, k).offsets[TARGET_TRACK];
#if TO_STATES
        kc_States(ADDRESS(P.target, offset + INDEX(part) * PART_STRIDE)).at[0] = totals[k];
#else
        kc_store_target(ADDRESS(P.target, offset), kc_finish(totals[k]));
#endif
    }
}

#include "snippets"
