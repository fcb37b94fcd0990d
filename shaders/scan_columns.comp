#version 460
// Running sums down the middle axis of (slabs, column_length, columns). An invocation walks one
// chunk of one column, and its neighbours walk the columns beside it. With SUMMING it writes only
// the chunk's sum; the running sums of those come back as `carries`.
#include "pointers.glsl"
#include "scan_total.glsl"

layout(local_size_x = THREADS) in;

READER(Source, SOURCE, SOURCE_BYTES);
WRITER(Result, RESULT, RESULT_BYTES);
READER(Carries, TOTAL, TOTAL_BYTES);

layout(push_constant, scalar) uniform Parameters {
    Source source;
    Result result;
    Carries carries;
    uint64_t column_length;
    uint columns, chunks, chunk_length, walkers;
};

// Loads in flight at once. Adding a batch apart from the rest also loses less to rounding.
#define BATCH 8

void main() {
    uint walker = GROUP_INDEX * THREADS + gl_LocalInvocationID.x;
    if (walker >= walkers) return;
    uint column = walker % columns, chunk = walker / columns % chunks;
    uint slab = walker / columns / chunks;
    uint64_t top = uint64_t(chunk) * chunk_length;
    uint count = column_length - top < chunk_length ? uint(column_length - top) : chunk_length;
    uint64_t start = (slab * column_length + top) * columns + column;

    TOTAL running = NOTHING;
    if (SUMMING == 0 && chunk > 0)
        running = ADVANCE(Carries, carries, uint64_t(walker - columns) * TOTAL_BYTES).at[0];
    for (uint done = 0; done < count; done += BATCH) {
        TOTAL values[BATCH];
        [[unroll]] for (uint i = 0; i < BATCH; i++) {
            uint64_t index = start + uint64_t(min(done + i, count - 1)) * columns;
            values[i] = TOTAL(ADVANCE(Source, source, index * SOURCE_BYTES).at[0]);
        }
        TOTAL batch = NOTHING;
        [[unroll]] for (uint i = 0; i < BATCH; i++) {
            if (done + i < count) {
                batch += values[i];
#if !SUMMING
                uint64_t index = start + uint64_t(done + i) * columns;
                ADVANCE(Result, result, index * RESULT_BYTES).at[0] = RESULT(running + batch);
#endif
            }
        }
        running += batch;
    }
#if SUMMING
    ADVANCE(Result, result, uint64_t(walker) * RESULT_BYTES).at[0] = running;
#endif
}
