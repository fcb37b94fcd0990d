// Sums across a subgroup, in an order that is ours and not the driver's.
#pragma once
#include "lanes.glsl"
#include "scan_total.glsl"

TOTAL total_in_lane(TOTAL value, uint lane) {
    return total_of(lane_read(words_of(value), lane));
}

// The sum over the lanes below this one; `whole` is the sum over all.
TOTAL lanes_before(TOTAL value, out TOTAL whole) {
    [[unroll]] for (uint gap = 1; gap < LANES; gap *= 2) {
        TOTAL earlier = total_in_lane(value, (LANE - gap) % LANES);
        if (LANE >= gap) value += earlier;
    }
    whole = total_in_lane(value, LANES - 1);
    TOTAL before = total_in_lane(value, (LANE - 1) % LANES);
    return LANE == 0 ? NOTHING : before;
}

TOTAL lanes_sum(TOTAL value) {
    [[unroll]] for (uint gap = 1; gap < LANES; gap *= 2) value += total_in_lane(value, LANE ^ gap);
    return value;
}
