// Estimates how long work takes, so that no submit runs into the watchdog of the GPU's system,
// which on amdgpu and Windows allows about 2 s. The unit is one multiply-add of float32.
#pragma once

#include "core/submit/commands.h"

typedef struct {
    uint64_t limit; // on the cost of one submit; 0 for none
    bool splits;    // a dispatch that exceeds it may be cut into parts
} kc_budget;

// A part of a dispatch, as vkCmdDispatchBase takes it.
typedef struct {
    uint32_t base_x, base_y, groups;
} kc_part;

// From KOMPUTE_C_SUBMIT_LIMIT, or else from the kind and the size of the device.
bool kc_budget_choose(const kc_adapter *adapter, kc_budget *budget);
double kc_command_cost(const kc_command *command);
// How many parts a command of that cost runs in. Only a divisible dispatch has more than one.
uint32_t kc_count_parts(const kc_budget *budget, const kc_command *command, double cost);
// Its groups keep their numbers, gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x.
kc_part kc_part_of(const kc_command *command, uint32_t index, uint32_t parts);
