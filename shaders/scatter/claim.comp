// Finds, for each position that is chosen, the last index that chooses it. A first pass stores any
// of them, so that `owners` needs no clearing, and a `raising` pass keeps the greatest.
#version 450
#include "generated"
#include "access/choice.glsl"

layout(local_size_x = GROUP) in;

WRITER(Owner, uint, 4);

void main() {
    uint64_t number = uint64_t(GROUP_INDEX) * GROUP + gl_LocalInvocationID.x;
    if (number >= P.count) return;
    uint64_t choice = resolve(kc_load_indices(P.indices + number * CHOICE_BYTES));
    if (choice >= P.choices) return;
    Owner owner = Owner(P.owners + choice * 4);
    if (P.raising == 0) owner.at[0] = uint(number);
    else if (owner.at[0] < uint(number)) atomicMax(owner.at[0], uint(number));
}
