// Moves a generator on. Its count is on the device so that each replay of a capture draws anew.
#version 450
#include "pointers.glsl"

layout(local_size_x = 1) in;

WRITER(Draws, uint64_t, 8);

layout(push_constant, scalar) uniform Parameters { Draws draws; };

void main() { draws.at[0] += 1ul; }
