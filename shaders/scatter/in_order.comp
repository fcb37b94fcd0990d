// Applies kc_step to a table's elements once for each time that they are chosen, in the order of
// the indices. `sorted` has the positions, sorted stably, and `order` the number of each one's index.
// A dispatch takes one stretch of them, which keeps its loops short. The tracks are the table and
// the values, along the axes that are not chosen.
#version 450
#include "generated"

layout(local_size_x = GROUP) in;

#define COUNT FIELD(0)

uint64_t position(uint64_t at) { return uint64_t(kc_load_sorted(P.sorted + at * 8)); }

void main() {
    if (P.veto != 0ul && kc_load_veto(P.veto)) return;
    uint64_t number = uint64_t(GROUP_INDEX) * GROUP + gl_LocalInvocationID.x;
    uint64_t at = P.start + number / uint64_t(COUNT);
    if (at >= P.stop) return;
    uint64_t choice = position(at);
    if (choice >= P.choices || (at > P.start && position(at - 1) == choice)) return;
    kc_Place place = kc_locate(INDEX(number % uint64_t(COUNT)));
    uint64_t address = ADDRESS(P.table, int64_t(choice) * P.choice_stride + place.offsets[0]);
    ELEMENT element = kc_load_table(address);
    do {
        int64_t offset = kc_load_order(P.order + at * 8) * P.value_stride + place.offsets[1];
        element = kc_step(element, kc_load_values(ADDRESS(P.values, offset)));
    } while (++at < P.stop && position(at) == choice);
    kc_store_table(address, element);
}
