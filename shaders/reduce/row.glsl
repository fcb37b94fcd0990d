// One reduction of rows.comp, included once for each. Every lane of the row gets its ANSWER.
#include "reduce/fold.glsl"

void kc_reduce_row(kc_Place place, bool has_row) {
    kc_State totals[1] = {kc_empty()};
    int left = has_row ? LENGTH - LANE * RUN : 0;
    kc_gather(kc_moved(place, FOLD_AXIS, LANE * RUN), left, LANES * RUN, totals);
    kc_merge_lanes(LANE, LANES, 1, totals);
    int first = int(gl_LocalInvocationIndex) - LANE;
    if (LANE == 0) kc_lanes[0][first] = totals[0];
    barrier();
    ANSWER = kc_finish(kc_lanes[0][first]);
}
