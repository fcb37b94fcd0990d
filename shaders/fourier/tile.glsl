// What the stages of tiled.comp share. A group has SLOTS lines, and each line has WORKERS invocations.
#pragma once
#include "fourier/lines.glsl"

layout(local_size_x = SLOTS * WORKERS) in;

shared COMPLEX tile[SLOTS * PITCH];
COMPLEX held[HELD];

struct Worker {
    Line line;
    uint number; // among those of its line
    uint start;  // of its line in the tile
};

// An invocation is one worker in the first stage and another afterwards, so that neighbours in a
// subgroup can touch neighbours in memory at both ends.
Worker loader, storer;

Worker worker_of(bool across) {
    uint thread = gl_LocalInvocationID.x, slot = across ? thread % SLOTS : thread / WORKERS;
    uint number = across ? thread / SLOTS : thread % WORKERS;
    return Worker(line_at(GROUP_INDEX * SLOTS + slot), number, slot * PITCH);
}

// In a later pass the frequencies are offset by the line's phase. That takes the place of the
// four-step algorithm's separate multiplication.
COMPLEX twiddle(uint power) {
    return root(power, EARLIER * LENGTH, HAS(CONTINUES) ? P.unit : UNIT_OF(LENGTH));
}
