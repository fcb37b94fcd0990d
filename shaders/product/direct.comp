// Products with little to reuse (vectors, tiny matrices), at any strides. Each output is summed by
// `lanes` invocations that lie `lane_gap` apart, whichever makes neighbours read adjacent memory.
// Both are powers of two. A null b stands for ones, and a then holds the parts of a cut sum.
#version 450
#include "generated"
#include "problem.glsl"

layout(local_size_x = THREADS) in;
shared SUM lane_sums[THREADS];

READER(PartSource, PART, PART_BYTES);
WRITER(PartTarget, PART, PART_BYTES);

// Enough loads in flight to hide the latency of memory.
#define BURST 8

SUM sum_lane(Part part, uint lane, bool of_parts) {
    uint64_t a = part.a + uint64_t(P.a_depth) * lane, a_step = uint64_t(P.a_depth) * P.lanes;
    uint64_t b = part.b + uint64_t(P.b_depth) * lane, b_step = uint64_t(P.b_depth) * P.lanes;
    int left = int(part.terms + P.lanes - 1 - lane) >> findLSB(P.lanes);
    SUM4 sums = SUM4(0);
    for (; left > 0; left -= BURST) {
        T x[BURST], y[BURST];
        PART parts[BURST];
        [[unroll]] for (int i = 0; i < BURST; i++, a += a_step, b += b_step) {
            parts[i] = of_parts && i < left ? PartSource(a).at[0] : PART(0);
            x[i] = !of_parts && i < left ? Source(a).at[0] : T(0);
            y[i] = !of_parts && i < left ? Source(b).at[0] : T(0);
        }
        [[unroll]] for (int i = 0; i < BURST; i++)
            sums[i % 4] += of_parts ? SUM(parts[i]) : SUM(x[i]) * SUM(y[i]);
    }
#if LOGICAL
    sums = min(sums, SUM4(1));
#endif
    return (sums.x + sums.y) + (sums.z + sums.w);
}

void main() {
    uint id = gl_LocalInvocationID.x, per_group = THREADS >> findLSB(P.lanes);
    uint lane = (id >> findLSB(P.lane_gap)) & (P.lanes - 1);
    uint within = P.lane_gap == 1 ? id >> findLSB(P.lanes) : id & (per_group - 1);
    // Only sums of parts can have more outputs than 32 bits count.
    uint64_t outputs = uint64_t(P.batches) * P.m * P.n;
    uint groups = uint((outputs + per_group - 1) >> findLSB(per_group));
    uint split = GROUP_INDEX / groups;
    uint64_t index = uint64_t(GROUP_INDEX % groups) * per_group + within;
    bool live = index < outputs && split < P.splits;

    SUM sum = SUM(0);
    if (live && uint64_t(P.b) == 0) {
        sum = sum_lane(Part(uint64_t(P.a) + index * PART_BYTES, 0, 0, 1, 1, uint(P.k)), lane, true);
    } else if (live) {
        uint row = uint(index) / P.n;
        sum = sum_lane(part_at(split, row / P.m, row % P.m, uint(index) % P.n), lane, false);
    }
    for (uint upper = P.lanes / 2; upper > 0; upper /= 2) {
        if (lane >= upper && lane < 2 * upper) lane_sums[id] = sum;
        barrier();
        if (lane < upper) sum += lane_sums[id + upper * P.lane_gap];
    }
    if (!live || lane != 0) return;
    index += split * outputs;
    if (PART_BYTES != T_BYTES && P.splits > 1)
        ADVANCE(PartTarget, P.c, index * PART_BYTES).at[0] = PART(sum);
    else
        ADVANCE(Target, P.c, index * T_BYTES).at[0] = narrow(SUM4(sum)).x;
}
