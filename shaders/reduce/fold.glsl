// How a group merges elements along FOLD_AXIS. The order of the merges decides the bits, so every
// kernel that reduces shares it. SOURCE gives the place of the inputs for a place of the walk.

// A load fetches WIDTH elements: one each for as many outputs, or a run of them for one.
#define OWNED (ACROSS != 0 ? WIDTH : 1)
#define RUN (WIDTH / OWNED)
#define PACK_AXIS (ACROSS != 0 ? RANK - 1 : FOLD_AXIS)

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
    return kc_state_of(kc_load(SOURCE(place)), POSITION_AT(place));
}
#endif

#define IN_ORDER (FROM_STATES == 0 && MASKED == 0)

void kc_read(kc_Place place, out kc_State states[OWNED]) {
#if WIDTH == 1
    states[0] = kc_read_one(place);
#else
    kc_Inputs inputs[WIDTH];
#if STRADDLES
    [[unroll]] for (int k = 0; k < WIDTH; k++)
        inputs[k] = kc_load(SOURCE(kc_moved(place, PACK_AXIS, k)));
#else
    kc_load_pack(SOURCE(place), inputs);
#endif
    kc_State pack[WIDTH];
    [[unroll]] for (int k = 0; k < WIDTH; k++)
        pack[k] = kc_state_of(inputs[k], POSITION_AT(kc_moved(place, PACK_AXIS, k)));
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
            place = kc_moved(place, FOLD_AXIS, jump);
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
        place = kc_moved(place, FOLD_AXIS, jump);
        [[unroll]] for (int k = 0; k < OWNED; k++) totals[k] = kc_merge(totals[k], states[k], false);
    }
#if WIDTH > 1 && !ACROSS
    for (; left > 0; left--) {
        totals[0] = kc_merge(totals[0], kc_read_one(place), false);
        place = kc_moved(place, FOLD_AXIS, 1);
    }
#endif
}

// Leaves the result in lane 0. An output's lanes are `spacing` invocations apart.
void kc_merge_lanes(int lane, int lanes, int spacing, inout kc_State totals[OWNED]) {
    int id = int(gl_LocalInvocationIndex);
    // Each round, the upper half of the lanes still in play hands its totals to the lower half.
    for (int lower = lanes / 2; lower > 0; lower /= 2) {
        if (lane >= lower && lane < 2 * lower)
            [[unroll]] for (int k = 0; k < OWNED; k++) kc_lanes[k][id] = totals[k];
        barrier();
        int partner = id + lower * spacing;
        if (lane < lower)
            [[unroll]] for (int k = 0; k < OWNED; k++)
                totals[k] = kc_merge(totals[k], kc_lanes[k][partner], false);
    }
}
