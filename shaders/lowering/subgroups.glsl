// Reductions and scans of pairs over a subgroup, a lane at a time.

// As _FOLDS in arithmetic.py.
#define ADD 0u
#define MULTIPLY 1u
#define SIGNED_MIN 2u
#define UNSIGNED_MIN 3u
#define SIGNED_MAX 4u

// SPIR-V's group operations.
#define REDUCE 0u
#define INCLUSIVE_SCAN 1u
#define EXCLUSIVE_SCAN 2u

uvec2 identity_of(const uint operation) {
    return operation == MULTIPLY       ? uvec2(1, 0)
           : operation == SIGNED_MIN   ? uvec2(~0u, 0x7fffffffu)
           : operation == UNSIGNED_MIN ? uvec2(~0u)
           : operation == SIGNED_MAX   ? uvec2(0, 0x80000000u)
                                       : uvec2(0);
}

uvec2 combined(const uint operation, const uvec2 a, const uvec2 b) {
    return operation == ADD            ? IAdd(a, b)
           : operation == MULTIPLY     ? IMul(a, b)
           : operation == SIGNED_MIN   ? SMin(a, b)
           : operation == UNSIGNED_MIN ? UMin(a, b)
           : operation == SIGNED_MAX   ? SMax(a, b)
                                       : UMax(a, b);
}

uvec2 fold(const uvec2 value, const uint operation, const uint kind, const uint cluster) {
    uvec4 present = subgroupBallot(true);
    uint last = subgroupBallotFindMSB(present), own = 0u;
    // This lane's number, from its rank among those present, since the built-in is a global.
    uint rank = subgroupBallotExclusiveBitCount(present), seen = 0u;
    for (uint lane = 0u; lane <= last; lane++) {
        seen += uint(subgroupBallotBitExtract(present, lane));
        own += uint(seen <= rank);
    }
    uvec2 total = identity_of(operation);
    for (uint lane = 0u; lane <= last; lane++) {
        uvec2 next = combined(operation, total, subgroupShuffle(value, lane));
        bool counts = kind == REDUCE           ? true
                      : kind == INCLUSIVE_SCAN ? lane <= own
                      : kind == EXCLUSIVE_SCAN ? lane < own
                                               : lane / cluster == own / cluster;
        total = either(all(bvec2(counts, subgroupBallotBitExtract(present, lane))), next, total);
    }
    return total;
}
