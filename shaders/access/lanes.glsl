// A group of THREADS invocations in full subgroups of LANES, as _planners/device.py chooses.
// With LANES of 1 no subgroup operation is used, whatever the device's subgroups are.
#pragma once

#if LANES > 1
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#define LANE gl_SubgroupInvocationID
#define SUBGROUP gl_SubgroupID
#define lane_read(word, lane) subgroupShuffle(word, lane)
#define lanes_ballot(condition) subgroupBallot(condition)
// lavapipe counts this as a barrier of the whole group, so every subgroup must reach it.
#define lanes_barrier() subgroupBarrier()
#else
#define LANE 0u
#define SUBGROUP gl_LocalInvocationID.x
#define lane_read(word, lane) (word)
#define lanes_ballot(condition) uvec4(condition, 0, 0, 0)
#define lanes_barrier()
#endif

#define SUBGROUPS (THREADS / LANES)
#define THREAD (SUBGROUP * LANES + LANE)

layout(local_size_x = THREADS) in;
