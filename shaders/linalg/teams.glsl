// A group holds several small matrices in shared memory, and a team of P.team invocations works on
// each. A team may be one invocation. _planners/linalg/teams.py divides the group and the pool.
#pragma once

layout(local_size_x = GROUP) in;

shared T pool[POOL];

#define TEAM P.team
// This invocation's number in its team, and where the team's part of the pool begins.
uint member, room;
uint64_t matrix;
// A surplus team repeats the last matrix and stores nothing, so that it meets every barrier.
bool is_surplus;

#define EACH(index, count) for (uint index = member; index < (count); index += TEAM)
// The address of an element of this team's matrix, in a stack of matrices of `size` elements.
#define ELEMENT(stack, size, index) ((stack) + (matrix * (size) + (index)) * T_BYTES)

void join_team() {
    uint team = gl_LocalInvocationID.x / TEAM;
    member = gl_LocalInvocationID.x % TEAM;
    room = team * P.room;
    matrix = P.first + uint64_t(GROUP_INDEX) * (GROUP / TEAM) + team;
    is_surplus = matrix >= P.end;
    if (is_surplus) matrix = P.end - 1;
}

R largest_part(T x) { return max(abs(kc_real(x)), abs(kc_imag(x))); }

// The power of two to divide by so that `largest` comes near one. Its reciprocal is normal too.
R scale_of(R largest) {
    R bounded = clamp(largest, R_TINY, R(1) / R_TINY);
#if R_BYTES == 8
    return uint64BitsToDouble(doubleBitsToUint64(bounded) >> 52 << 52);
#else
    return uintBitsToFloat(floatBitsToUint(bounded) >> 23 << 23);
#endif
}
