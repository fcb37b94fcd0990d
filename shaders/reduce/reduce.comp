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

// A load fetches WIDTH elements: one each for as many outputs, or a run of them for one.
#define OWNED (ACROSS != 0 ? WIDTH : 1)
#define RUN (WIDTH / OWNED)
#define PACK_AXIS (ACROSS != 0 ? RANK - 1 : 0)

WRITER(kc_States, kc_State, STATE_ALIGNMENT);
shared kc_State kc_lanes[OWNED][GROUP];

#if FROM_STATES
kc_State kc_read_one(kc_Place place) { return kc_States(ADDRESS(P.x0, place.offsets[0])).at[0]; }
#else
kc_State kc_state_of(kc_Inputs inputs, INDEX position) {
    kc_Element element = kc_evaluate(inputs);
#if MASKED
    if (!element.v1) return kc_empty();
#endif
    return kc_single(element.v0, position);
}

kc_State kc_read_one(kc_Place place) {
    return kc_state_of(kc_load(place), place.offsets[POSITION_TRACK]);
}
#endif

#define IN_ORDER (FROM_STATES == 0 && MASKED == 0)

void kc_read(kc_Place place, out kc_State states[OWNED]) {
#if WIDTH == 1
    states[0] = kc_read_one(place);
#else
    kc_Inputs inputs[WIDTH];
    kc_load_pack(place, inputs);
    kc_State pack[WIDTH];
    [[unroll]] for (int k = 0; k < WIDTH; k++)
        pack[k] = kc_state_of(inputs[k], kc_moved(place, PACK_AXIS, k).offsets[POSITION_TRACK]);
    [[unroll]] for (int gap = 1; gap < RUN; gap *= 2)
        [[unroll]] for (int k = 0; k < RUN / 2; k++)
            if (k % gap == 0) pack[2 * k] = kc_merge(pack[2 * k], pack[2 * k + gap], IN_ORDER);
    [[unroll]] for (int k = 0; k < OWNED; k++) states[k] = pack[k];
#endif
}

// Merges every `jump`-th run of the `left` elements that lie ahead.
void kc_gather(kc_Place place, int left, int jump, inout kc_State totals[OWNED]) {
    // Several loads in flight hide their latency, and merging them as a tree keeps sums accurate.
    for (; left >= (BATCH - 1) * jump + RUN; left -= BATCH * jump) {
        kc_State batch[BATCH][OWNED];
        [[unroll]] for (int b = 0; b < BATCH; b++) {
            kc_read(place, batch[b]);
            place = kc_moved(place, 0, jump);
        }
        [[unroll]] for (int k = 0; k < OWNED; k++) {
            [[unroll]] for (int gap = 1; gap < BATCH; gap *= 2)
                [[unroll]] for (int b = 0; b < BATCH / 2; b++)
                    if (b % gap == 0)
                        batch[2 * b][k] = kc_merge(batch[2 * b][k], batch[2 * b + gap][k], IN_ORDER);
            totals[k] = kc_merge(totals[k], batch[0][k], false);
        }
    }
    for (; left >= RUN; left -= jump) {
        kc_State states[OWNED];
        kc_read(place, states);
        place = kc_moved(place, 0, jump);
        [[unroll]] for (int k = 0; k < OWNED; k++) totals[k] = kc_merge(totals[k], states[k], false);
    }
#if WIDTH > 1 && !ACROSS
    for (; left > 0; left--) {
        totals[0] = kc_merge(totals[0], kc_read_one(place), false);
        place = kc_moved(place, 0, 1);
    }
#endif
}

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

    // Each round, the upper half of the lanes still in play hands its totals to the lower half.
    for (int lower = lanes / 2; lower > 0; lower /= 2) {
        if (lane >= lower && lane < 2 * lower)
            [[unroll]] for (int k = 0; k < OWNED; k++) kc_lanes[k][id] = totals[k];
        barrier();
        int partner = id + (ACROSS != 0 ? lower * slots : lower);
        if (lane < lower)
            [[unroll]] for (int k = 0; k < OWNED; k++)
                totals[k] = kc_merge(totals[k], kc_lanes[k][partner], false);
    }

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
