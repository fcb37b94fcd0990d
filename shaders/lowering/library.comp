// The functions that kompute_c/_shader/lowering links into a shader. This never runs by itself.
// Their parameters are const, which makes glslang pass values. They use no global and no switch.
#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#include "pairs.glsl"
#include "division.glsl"
#include "floats.glsl"
#include "memory.glsl"
#include "subgroups.glsl"

void main() {
#include "calls"
}
