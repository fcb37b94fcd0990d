// Scans down the middle axis of (slabs, column_length, columns). An invocation walks one chunk of
// one column, and its neighbours walk the columns beside it. With REDUCING it writes only the
// chunk's total; the scan of those comes back as `carries`.
#version 460
#include "generated"
#include "elements.glsl"

layout(local_size_x = THREADS) in;

// Loads in flight at once. Adding a batch apart from the rest also loses less to rounding.
#define BATCH 8

void main() {
    uint walker = GROUP_INDEX * THREADS + gl_LocalInvocationID.x;
    if (walker >= P.walkers) return;
    uint column = walker % P.columns, chunk = walker / P.columns % P.chunks;
    uint slab = walker / P.columns / P.chunks;
    uint64_t top = uint64_t(chunk) * P.chunk_length;
    uint count = uint(min(P.column_length - top, uint64_t(P.chunk_length)));
    uint64_t start = (slab * P.column_length + top) * P.columns + column;

    TOTAL running = IDENTITY;
    if (REDUCING == 0 && chunk > 0)
        running = kc_load_carries(P.carries + uint64_t(walker - P.columns) * TOTAL_BYTES);
    for (uint done = 0; done < count; done += BATCH) {
        TOTAL values[BATCH];
        [[unroll]] for (uint i = 0; i < BATCH; i++)
            values[i] = read(start + uint64_t(min(done + i, count - 1)) * P.columns, 0);
        TOTAL batch = IDENTITY;
        [[unroll]] for (uint i = 0; i < BATCH; i++) {
            if (done + i < count) {
                batch = kc_combine(batch, values[i]);
#if !REDUCING
                write(start + uint64_t(done + i) * P.columns, 0, kc_combine(running, batch));
#endif
            }
        }
        running = kc_combine(running, batch);
    }
#if REDUCING
    kc_store_carries(P.carries + uint64_t(walker) * TOTAL_BYTES, running);
#endif
}
