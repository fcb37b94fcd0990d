// A shader and what it asks of its caller. It needs no device, and is read-only once created.
#pragma once

#include "core/shader/specialize.h"

#define KC_MAX_BINDINGS 64
// Twice what Vulkan guarantees. Every command has room for this many.
#define KC_MAX_SAMPLERS 32
#define KC_DIGEST_BYTES 16
// On NVIDIA .length() is wrong for a binding of 2 GiB or more. The margin allows for rounding.
#define KC_MAX_MEASURED_BYTES (2 * KC_GIB - 64 * KC_KIB)

typedef enum {
    KC_STORAGE_BUFFER,
    KC_UNIFORM_BUFFER,
    KC_STORAGE_IMAGE,
    KC_SAMPLED_IMAGE, // from here on, the kinds that take part in sampling
    KC_COMBINED_SAMPLER,
    KC_SAMPLER,
    KC_BINDING_KINDS
} kc_binding_kind;

// A scalar type as numpy spells it: 'b', 'i', 'u' or 'f', and bytes. The kind is 0 for others.
typedef struct {
    char kind;
    uint8_t size;
} kc_scalar;

typedef struct {
    uint32_t declared_set, declared_index;
    uint32_t index; // in set 0, where the other sets follow on in order
    kc_binding_kind kind;
    bool used, writable;
    bool measured;         // the shader takes its .length()
    uint64_t fixed_bytes;  // of a block, before any runtime array
    uint32_t image_format; // a SpvImageFormat
    char image_kind;       // of a texel's components
    uint8_t image_dims;
    uint64_t sampled_images; // the bindings that its sampler reads, a bit for each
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
    bool renumbered;                 // the words now depend on the entry point too
    uint32_t binding_count;
    kc_binding bindings[KC_MAX_BINDINGS]; // by set, then index; aliases are merged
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

static inline bool kc_is_buffer(kc_binding_kind kind) {
    return kind == KC_STORAGE_BUFFER || kind == KC_UNIFORM_BUFFER;
}

static inline bool kc_has_sampler(kc_binding_kind kind) {
    return kind == KC_COMBINED_SAMPLER || kind == KC_SAMPLER;
}
