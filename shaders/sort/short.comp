// Sorts as many whole rows as fit in shared memory, by merging runs of 1, 2, 4 and so on. An
// invocation keeps its elements and tracks only their places: in a merge, an element moves up by
// the number that precede it in the other run, which a binary search finds.
// One of `result` and `order` is null.
#version 460
#include "generated"
#include "keys.glsl"

layout(local_size_x = THREADS) in;

// Searches probe at multiples of powers of two, which would otherwise share a bank.
#define SLOT(index) ((index) + (index) / 32)

shared Bits runs[SLOT(THREADS * ITEMS)];

void main() {
    uint64_t start = uint64_t(GROUP_INDEX) * P.group_length;
    if (start >= P.size) return;
    uint count = P.size - start < P.group_length ? uint(P.size - start) : P.group_length;
    Source from = ADVANCE(Source, P.source, start * BYTES);

    // Surplus invocations follow the last element, and write nothing.
    Bits elements[ITEMS], keys[ITEMS];
    uint row_starts[ITEMS], places[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint index = min(i * THREADS + gl_LocalInvocationID.x, count - 1);
        elements[i] = Bits(from.at[index]);
        keys[i] = key_of(elements[i]);
        places[i] = index % P.row_length;
        row_starts[i] = index - places[i];
    }

    for (uint run = 1; run < P.row_length; run *= 2) {
        [[unroll]] for (uint i = 0; i < ITEMS; i++) {
            if (i * THREADS + gl_LocalInvocationID.x < count)
                runs[SLOT(row_starts[i] + places[i])] = keys[i];
        }
        barrier();
        uint cursors[ITEMS], ends[ITEMS];
        [[unroll]] for (uint i = 0; i < ITEMS; i++) {
            uint other = (places[i] ^ run) & ~(run - 1);
            cursors[i] = row_starts[i] + other;
            ends[i] = row_starts[i] + min(other + run, P.row_length);
        }
        for (uint stride = run; stride > 0; stride /= 2) {
            [[unroll]] for (uint i = 0; i < ITEMS; i++) {
                uint next = cursors[i] + stride;
                Bits probe = runs[SLOT(min(next, ends[i]) - 1)];
                // Equal keys of the earlier run go first.
                bool precedes = (places[i] & run) != 0 ? probe <= keys[i] : probe < keys[i];
                if (precedes && next <= ends[i]) cursors[i] = next;
            }
        }
        [[unroll]] for (uint i = 0; i < ITEMS; i++) {
            uint other = (places[i] ^ run) & ~(run - 1);
            places[i] = (places[i] & ~run) + (cursors[i] - row_starts[i] - other);
        }
        barrier();
    }

    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint index = i * THREADS + gl_LocalInvocationID.x, place = row_starts[i] + places[i];
        if (index < count) {
            if (P.result != 0)
                ADVANCE(Result, P.result, start * BYTES).at[place] = STORED(elements[i]);
            else
                ADVANCE(Order, P.order, start * 8).at[place] = int64_t(index - row_starts[i]);
        }
    }
}
