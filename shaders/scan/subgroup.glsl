// Totals across a subgroup, in an order that is ours and not the driver's.
#pragma once
#include "access/lanes.glsl"
#include "words.glsl"

TOTAL total_in_lane(TOTAL value, uint lane) {
    return total_of(lane_read(words_of(value), lane));
}

// The total of the lanes below this one; `whole` is that of all.
TOTAL lanes_before(TOTAL value, out TOTAL whole) {
    [[unroll]] for (uint gap = 1; gap < LANES; gap *= 2) {
        TOTAL earlier = total_in_lane(value, (LANE - gap) % LANES);
        if (LANE >= gap) value = kc_combine(earlier, value);
    }
    whole = total_in_lane(value, LANES - 1);
    TOTAL before = total_in_lane(value, (LANE - 1) % LANES);
    return LANE == 0 ? IDENTITY : before;
}

TOTAL lanes_total(TOTAL value) {
    [[unroll]] for (uint gap = 1; gap < LANES; gap *= 2)
        value = kc_combine(value, total_in_lane(value, LANE ^ gap));
    return value;
}
