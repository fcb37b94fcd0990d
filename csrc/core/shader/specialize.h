// Works out a module's constants and sizes as the driver will, for given specialization constants.
#pragma once

#include "core/shader/spirv.h"

typedef struct {
    uint32_t id, size;
    uint64_t bits;
} kc_spec_value;

typedef struct {
    uint64_t *values; // by id, for kc_free: a constant's bits, or a type's packed size in bytes
    uint64_t local_size[3];
    uint64_t shared_bytes;
    uint64_t private_bytes; // per invocation
    bool uses_local_size_id;
} kc_specialized;

// Sizes saturate rather than overflow. Fails if an array's length comes out below 1.
bool kc_specialize(const kc_spirv *spirv, const kc_spec_value *given, size_t given_count,
                   kc_specialized *result);
