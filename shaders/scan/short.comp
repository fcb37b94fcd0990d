// Scans short contiguous rows. A group takes as many as fit in shared memory, so that
// its reads and writes are consecutive, and each invocation walks whole rows there.
#version 460
#include "generated"
#include "elements.glsl"

layout(local_size_x = THREADS) in;

shared TOTAL rows[THREADS * ITEMS * 33 / 32];

// Rows of an even length would start in the same few banks.
uint slot(uint index) { return P.row_length % 2 == 0 ? index + index / 32 : index; }

void main() {
    uint64_t start = uint64_t(GROUP_INDEX) * P.group_length;
    if (start >= P.size) return;
    uint count = P.size - start < P.group_length ? uint(P.size - start) : P.group_length;
    uint thread = gl_LocalInvocationID.x;

    TOTAL values[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        values[i] = read(start, min(i * THREADS + thread, count - 1));
    [[unroll]] for (uint i = 0; i < ITEMS; i++) rows[slot(i * THREADS + thread)] = values[i];
    barrier();
    for (uint first = thread * P.row_length; first < count; first += THREADS * P.row_length) {
        TOTAL running = rows[slot(first)];
        for (uint i = first + 1; i < first + P.row_length; i++) {
            running = kc_combine(running, rows[slot(i)]);
            rows[slot(i)] = running;
        }
    }
    barrier();
    for (uint i = thread; i < count; i += THREADS) write(start, i, rows[slot(i)]);
}
