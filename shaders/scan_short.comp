#version 460
// Running sums along short contiguous rows. A group takes as many as fit in shared memory, so that
// its reads and writes are consecutive, and each invocation walks whole rows there.
#include "pointers.glsl"
#include "scan_total.glsl"

layout(local_size_x = THREADS) in;

READER(Source, SOURCE, SOURCE_BYTES);
WRITER(Result, RESULT, RESULT_BYTES);

layout(push_constant, scalar) uniform Parameters {
    Source source;
    Result result;
    uint64_t size;
    uint row_length, group_length;
};

shared TOTAL rows[THREADS * ITEMS * 33 / 32];

// Rows of an even length would start in the same few banks.
uint slot(uint index) { return row_length % 2 == 0 ? index + index / 32 : index; }

void main() {
    uint64_t start = uint64_t(GROUP_INDEX) * group_length;
    if (start >= size) return;
    uint count = size - start < group_length ? uint(size - start) : group_length;
    uint thread = gl_LocalInvocationID.x;

    Source from = ADVANCE(Source, source, start * SOURCE_BYTES);
    TOTAL values[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        values[i] = TOTAL(from.at[min(i * THREADS + thread, count - 1)]);
    [[unroll]] for (uint i = 0; i < ITEMS; i++) rows[slot(i * THREADS + thread)] = values[i];
    barrier();
    for (uint first = thread * row_length; first < count; first += THREADS * row_length) {
        TOTAL running = rows[slot(first)];
        for (uint i = first + 1; i < first + row_length; i++) {
            running += rows[slot(i)];
            rows[slot(i)] = running;
        }
    }
    barrier();
    Result to = ADVANCE(Result, result, start * RESULT_BYTES);
    for (uint i = thread; i < count; i += THREADS) to.at[i] = RESULT(rows[slot(i)]);
}
