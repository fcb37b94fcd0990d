// A shader and what it asks of its caller. It needs no device, and is read-only once created.
#pragma once

#include "core/shader/specialize.h"

#define KC_MAX_BINDINGS 64
#define KC_DIGEST_BYTES 16
// On NVIDIA .length() is wrong for a binding of 2 GiB or more. The margin allows for rounding.
#define KC_MAX_MEASURED_BYTES (2 * KC_GIB - 64 * KC_KIB)

typedef enum { KC_STORAGE_BUFFER, KC_UNIFORM_BUFFER, KC_STORAGE_IMAGE } kc_binding_kind;

// A scalar type as numpy spells it: 'b', 'i', 'u' or 'f', and bytes. The kind is 0 for others.
typedef struct {
    char kind;
    uint8_t size;
} kc_scalar;

typedef struct {
    uint32_t index;
    kc_binding_kind kind;
    bool used, writable;
    bool measured;         // the shader takes its .length()
    uint64_t fixed_bytes;  // of a block, before any runtime array
    uint32_t image_format; // a SpvImageFormat
    char image_kind;       // of a texel's components
} kc_binding;

typedef struct {
    uint32_t id;
    uint32_t result; // its id within the module
    kc_scalar type;
} kc_spec_constant;

typedef struct {
    kc_spirv spirv;
    kc_specialized defaults;
    uint8_t digest[KC_DIGEST_BYTES]; // of the words; the caller sets it
    uint32_t binding_count;
    kc_binding bindings[KC_MAX_BINDINGS]; // by ascending index; aliases of one index are merged
    uint32_t push_type;                   // a struct, or 0
    uint32_t push_bytes;                  // a multiple of 4
    size_t spec_count;
    kc_spec_constant *specs; // by ascending id
} kc_shader;

// `entry_point` may be NULL.
kc_shader *kc_shader_create(const void *bytes, size_t size, const char *entry_point);
void kc_shader_destroy(kc_shader *shader);

kc_scalar kc_shader_scalar(const kc_shader *shader, uint32_t type);
// Where a block's last fixed byte ends, given kc_specialized.values. Unless they are `final`, an
// array whose length can be specialized counts as a runtime array.
uint64_t kc_shader_extent(const kc_shader *shader, uint32_t type, const uint64_t *values,
                          bool final);
// Whether the OpVariable `variable` is one of the shader's bindings, and of which type.
bool kc_shader_binds(const kc_shader *shader, const uint32_t *variable, uint32_t *type);
