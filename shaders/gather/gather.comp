// Copies with one axis of the source chosen by an array of CHOICE. Whatever the indices hold, only
// elements of that axis are read. The tracks are the source, the indices and the target.
#version 450
#include "generated"
#include "access/choice.glsl"

layout(local_size_x = GROUP) in;

#define COUNT FIELD(0)

void main() {
    INDEX first = INDEX(GROUP_INDEX) * (UNROLL * GROUP) + INDEX(gl_LocalInvocationID.x);
    kc_Place places[UNROLL];
    UNIT values[UNROLL];
    bool all_in_range = true;
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        places[i] = kc_locate(min(first + i * GROUP, COUNT - 1));
        uint64_t choice = resolve(kc_load_indices(ADDRESS(P.indices, places[i].offsets[1])));
        bool in_range = choice < P.choices;
        int64_t from = int64_t(in_range ? choice : 0ul) * P.choice_stride + places[i].offsets[0];
        UNIT value = kc_load_source(ADDRESS(P.source, from));
        values[i] = in_range ? value : UNIT(P.marker);
        all_in_range = all_in_range && in_range;
    }
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        if (first + i * GROUP < COUNT)
            kc_store_target(ADDRESS(P.target, places[i].offsets[2]), values[i]);
    }
    if (!all_in_range && P.out_of_range != 0ul) kc_store_out_of_range(P.out_of_range, 1u);
}
