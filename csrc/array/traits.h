// What planning needs to know of a device. kompute_c/_planners/device.py chooses the values.
#pragma once

#include <stdint.h>

typedef struct {
    int64_t is_cpu;
    int64_t compute_units;
    int64_t max_invocations; // in a group
    int64_t shared_bytes;
    int64_t group_size;         // of elementwise kernels
    int64_t unroll;             // packs for each invocation, on large arrays
    int64_t narrow_limit;       // counts and offsets below this are computed in 32 bits
    int64_t transfer_allowance; // how many small copies and fills go as transfer commands
} kc_traits;
