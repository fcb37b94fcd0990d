// Library kernels reach arrays by device address, which has no limit on range or alignment.
#pragma once
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_control_flow_attributes : require

#define READER(Name, Type, bytes) \
    layout(buffer_reference, scalar, buffer_reference_align = bytes) readonly buffer Name { Type at[]; }
#define WRITER(Name, Type, bytes) \
    layout(buffer_reference, scalar, buffer_reference_align = bytes) buffer Name { Type at[]; }

#define ADDRESS(pointer, offset) ((pointer) + uint64_t(int64_t(offset)))

// Drivers may compute at[i] in 32 bits, so long distances are added to the address itself.
#define ADVANCE(Name, pointer, bytes) Name(uint64_t(pointer) + uint64_t(bytes))

// This group's number in a grid made by csrc/python/array/launch.c, which may hold a few too many.
#define GROUP_INDEX (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
// A zero that no compiler can foresee: those grids are flat.
#define KC_ZERO (gl_NumWorkGroups.z - 1u)
