#include "core/submit/cost.h"

#include <stdlib.h>

// What one compute unit of an old AMD or Intel GPU does in about a seventh of a second.
#define UNIT_LIMIT 0x1p32
// An NVIDIA card's units are several times as fast, and this is under a second of one.
#define NVIDIA_UNIT_LIMIT 0x1p36
// For a device that does not say: the fewest that its kind comes with.
#define ASSUMED_INTEGRATED_UNITS 2
#define ASSUMED_DISCRETE_UNITS 8
#define LARGEST_LIMIT 1e18
// A part is a row of groups. It ends within twice its width, and lies within twice as many rows as
// there are parts. Every device has 65,535 of each.
#define WIDEST_PART 32767
#define MOST_PARTS 32767

bool kc_budget_choose(const kc_adapter *adapter, kc_budget *budget) {
    const char *text = kc_environment("KOMPUTE_C_SUBMIT_LIMIT");
    if (text && *text) {
        char *end;
        double limit = strtod(text, &end);
        if (*end || !(limit == 0 || (limit >= 1 && limit <= LARGEST_LIMIT)))
            return kc_fail(KC_ERROR_VALUE,
                           "KOMPUTE_C_SUBMIT_LIMIT must be a number of operations from 1 to 1e18, "
                           "or 0 for no limit, but is '%.64s'",
                           text);
        *budget = (kc_budget){.limit = limit, .splits = limit > 0};
        return true;
    }
    bool is_discrete = kc_adapter_is_discrete(adapter);
    uint32_t assumed = is_discrete ? ASSUMED_DISCRETE_UNITS : ASSUMED_INTEGRATED_UNITS;
    uint32_t units = adapter->compute_units ? adapter->compute_units : assumed;
    if (adapter->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        *budget = (kc_budget){0};
    // Splitting needs pipelines built for it, and what that costs these cards is not measured.
    else if (is_discrete && adapter->properties.vendorID == KC_VENDOR_NVIDIA)
        *budget = (kc_budget){.limit = units * NVIDIA_UNIT_LIMIT};
    else
        *budget = (kc_budget){.limit = units * UNIT_LIMIT, .splits = true};
    return true;
}

static uint64_t group_count(const kc_command *command) {
    return (uint64_t)command->groups[0] * command->groups[1];
}

uint32_t kc_count_parts(const kc_budget *budget, const kc_command *command, double cost) {
    if (cost <= budget->limit || !command->divisible || !budget->splits)
        return 1;
    uint64_t groups = group_count(command), fewest = kc_ceil_divide(groups, WIDEST_PART);
    double wanted = cost / budget->limit + 1;
    uint64_t parts = kc_min(wanted < MOST_PARTS ? (uint64_t)wanted : MOST_PARTS, groups);
    return parts && fewest <= MOST_PARTS ? (uint32_t)kc_max(parts, fewest) : 1;
}

kc_part kc_part_of(const kc_command *command, uint32_t index, uint32_t parts) {
    uint64_t first = group_count(command) * index / parts;
    uint64_t groups = group_count(command) * (index + 1) / parts - first;
    return (kc_part){(uint32_t)(first % groups), (uint32_t)(first / groups), (uint32_t)groups};
}
