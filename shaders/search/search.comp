// A binary search for each value: how many of the sorted elements come before it.
// `fences`, if given, has the last element of each whole BLOCK, and is searched first.
#version 450
#include "generated"

layout(local_size_x = GROUP) in;

T values[UNROLL];
POSITION starts[UNROLL];

// Moves each start past those of the next `span` elements that come before its value. The last of
// the table's `count` elements stands for any beyond it.
// Every search takes the same steps, so an invocation's loads are in flight together.
void advance(uint64_t table, POSITION count, POSITION span) {
    for (POSITION left = span; left > 0; left /= 2) {
        [[unroll]] for (int i = 0; i < UNROLL; i++) {
            POSITION at = min(starts[i] + left / 2, count - 1);
            T element = kc_load_sorted(table + uint64_t(at) * T_BYTES);
            bool is_before = RIGHT != 0 ? !kc_precedes(values[i], element)
                                        : kc_precedes(element, values[i]);
            if (is_before) starts[i] += left - left / 2;
        }
    }
}

void main() {
    uint64_t first = uint64_t(GROUP_INDEX) * (UNROLL * GROUP) + gl_LocalInvocationID.x;
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        values[i] = kc_load_values(P.values + min(first + i * GROUP, P.count - 1) * T_BYTES);
        starts[i] = 0;
    }
    POSITION count = POSITION(P.sorted_count), blocks = P.fences != 0 ? count / BLOCK : 0;
    advance(P.fences, blocks, blocks);
    [[unroll]] for (int i = 0; i < UNROLL; i++) starts[i] *= BLOCK;
    advance(P.sorted, count, P.fences != 0 ? BLOCK - 1 : count);
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        uint64_t at = first + i * GROUP;
        if (at < P.count) kc_store_result(P.result + at * 8, int64_t(min(starts[i], count)));
    }
}
