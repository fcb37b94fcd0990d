// Estimates how long work takes, so that no submit runs into the watchdog of the GPU's system,
// which on amdgpu and Windows allows about 2 s. The unit is one multiply-add of float32.
#pragma once

#include "core/submit/commands.h"

// GPUs of every size do about this many multiply-adds in the time that they move a byte.
#define KC_BYTE_COST 8
// A few groups touch little of a large buffer.
#define KC_MOST_BYTES_PER_GROUP 0x1p20

typedef struct {
    double limit; // on the cost of one submit; 0 for none
    bool splits;  // a dispatch that exceeds it may be cut into parts
} kc_budget;

// A part of a dispatch, as vkCmdDispatchBase takes it.
typedef struct {
    uint32_t base_x, base_y, groups;
} kc_part;

// From KOMPUTE_C_SUBMIT_LIMIT, or else from the kind and the size of the device.
bool kc_budget_choose(const kc_adapter *adapter, kc_budget *budget);
// How many parts a command of that cost runs in. Only a divisible dispatch has more than one.
uint32_t kc_count_parts(const kc_budget *budget, const kc_command *command, double cost);
// Its groups keep their numbers, gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x.
kc_part kc_part_of(const kc_command *command, uint32_t index, uint32_t parts);

// Every command pays for this, so it is inline and converts only signed integers, which is quick.
static inline double kc_command_cost(const kc_command *command) {
    if (command->kind == KC_COPY)
        return 2 * KC_BYTE_COST * (double)kc_copied_bytes(command);
    if (command->kind == KC_BARRIER)
        return 0;
    int64_t total = 0;
    for (uint32_t i = 0; i < command->access_count; i++)
        total += (int64_t)command->accesses[i].size;
    double bytes = (double)total;
    // The host does not see an indirect dispatch's groups.
    if (command->kind != KC_DISPATCH || command->indirect)
        return KC_BYTE_COST * bytes;
    double groups = (double)command->groups[0] * command->groups[1] * command->groups[2];
    double reach = groups * KC_MOST_BYTES_PER_GROUP;
    return groups * command->pipeline->group_operations + command->loop_cost +
           KC_BYTE_COST * (bytes < reach ? bytes : reach);
}
