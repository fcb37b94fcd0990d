// A binary search for each value: how many of the sorted elements come before it.
#version 450
#include "generated"

layout(local_size_x = GROUP) in;

void main() {
    uint64_t first = uint64_t(GROUP_INDEX) * (UNROLL * GROUP) + gl_LocalInvocationID.x;
    T values[UNROLL];
    POSITION starts[UNROLL];
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        values[i] = kc_load_values(P.values + min(first + i * GROUP, P.count - 1) * T_BYTES);
        starts[i] = 0;
    }
    // Every search takes the same steps, so an invocation's loads are in flight together.
    for (POSITION left = POSITION(P.sorted_count); left > 0; left /= 2) {
        [[unroll]] for (int i = 0; i < UNROLL; i++) {
            T element = kc_load_sorted(P.sorted + uint64_t(starts[i] + left / 2) * T_BYTES);
            bool is_before = RIGHT != 0 ? !kc_precedes(values[i], element)
                                        : kc_precedes(element, values[i]);
            if (is_before) starts[i] += left - left / 2;
        }
    }
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        uint64_t at = first + i * GROUP;
        if (at < P.count) kc_store_result(P.result + at * 8, int64_t(starts[i]));
    }
}
