// Moves a generator on. Its count is on the device so that each replay of a capture draws anew.
#version 450
#include "generated"

layout(local_size_x = 1) in;

void main() { kc_store_draws(P.draws, kc_load_draws(P.draws) + 1ul); }
