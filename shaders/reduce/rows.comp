// Reductions of short rows, and the elementwise work before, between and after them. Each reads
// the row again, which the cache still holds. rows.glsl has the geometry.
#version 460
#include "generated"

void main() {
    INDEX row = INDEX(GROUP_INDEX) * (GROUP >> LANE_BITS) + int(gl_LocalInvocationIndex >> LANE_BITS);
    kc_Place place = kc_locate(row);
    kc_reduce_rows(place, row < ROWS);
    if (row >= ROWS) return;

#if ROW_OUTPUTS
    if (LANE == 0) kc_store_row(place, kc_evaluate_row(kc_load(place)));
#endif
#if ELEMENT_OUTPUTS
    for (int first = LANE * WIDTH; first < LENGTH; first += LANES * WIDTH) {
        kc_Place at = kc_moved(place, FOLD_AXIS, first);
        kc_Inputs pack[WIDTH];
        kc_load_pack(at, pack);
        kc_Outputs_element results[WIDTH];
        [[unroll]] for (int k = 0; k < WIDTH; k++) results[k] = kc_evaluate_element(pack[k]);
        kc_store_pack_element(at, results);
    }
#endif
}
