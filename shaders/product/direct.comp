// Products with little to reuse (vectors, tiny matrices), at any strides. Each output is summed by
// `lanes` invocations that lie `lane_gap` apart, whichever makes neighbours read adjacent memory.
#version 450
#include "generated"
#include "problem.glsl"

layout(local_size_x = THREADS) in;
shared SUM lane_sums[THREADS];

// Enough loads in flight to hide the latency of memory.
#define BURST 8

SUM sum_lane(Part part, uint lane) {
    uint64_t a = part.a + uint64_t(P.a_depth) * lane, a_step = uint64_t(P.a_depth) * P.lanes;
    uint64_t b = part.b + uint64_t(P.b_depth) * lane, b_step = uint64_t(P.b_depth) * P.lanes;
    uint left = (part.terms + P.lanes - 1 - lane) / P.lanes;
    SUM4 sums = SUM4(0);
    for (; left >= BURST; left -= BURST) {
        T x[BURST], y[BURST];
        [[unroll]] for (uint i = 0; i < BURST; i++, a += a_step, b += b_step) {
            x[i] = Source(a).at[0];
            y[i] = Source(b).at[0];
        }
        [[unroll]] for (uint i = 0; i < BURST; i++) sums[i % 4] += SUM(x[i]) * SUM(y[i]);
    }
    for (; left > 0; left--, a += a_step, b += b_step)
        sums.x += SUM(Source(a).at[0]) * SUM(Source(b).at[0]);
#if LOGICAL
    sums = min(sums, SUM4(1));
#endif
    return (sums.x + sums.y) + (sums.z + sums.w);
}

void main() {
    uint id = gl_LocalInvocationID.x, per_group = THREADS / P.lanes;
    uint outputs = P.batches * P.m * P.n, groups = (outputs + per_group - 1) / per_group;
    uint lane = id / P.lane_gap % P.lanes, split = GROUP_INDEX / groups;
    uint within = P.lane_gap == 1 ? id / P.lanes : id % per_group;
    uint index = GROUP_INDEX % groups * per_group + within;
    bool live = index < outputs && split < P.splits;
    Part part = part_at(split, index / P.n / P.m, index / P.n % P.m, index % P.n);

    SUM sum = SUM(0);
    if (live) sum = sum_lane(part, lane);
    for (uint upper = P.lanes / 2; upper > 0; upper /= 2) {
        if (lane >= upper && lane < 2 * upper) lane_sums[id] = sum;
        barrier();
        if (lane < upper) sum += lane_sums[id + upper * P.lane_gap];
    }
    if (live && lane == 0) Target(part.c).at[0] = narrow(SUM4(sum)).x;
}
