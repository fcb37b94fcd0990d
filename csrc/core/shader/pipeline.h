// Shader modules, layouts and pipelines, cached by content on each device. Thread-safe.
// Whoever holds a pipeline must also hold its device.
#pragma once

#include "core/base/cache.h"
#include "core/shader/shader.h"
#include "core/vulkan/logical.h"

#define KC_MAX_PUSH_BYTES 4096

extern const VkDescriptorType KC_DESCRIPTOR_TYPES[KC_BINDING_KINDS];

typedef struct {
    kc_cached cached;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout handle;
    bool pushes_descriptors, has_uniforms;
    uint32_t access_count, sampler_count; // the bindings that have memory, and a sampler
    uint32_t push_bytes;
    uint32_t binding_count; // the shader's used bindings, in order, are numbered as below
    struct {
        uint32_t index;
        uint16_t kind;
        uint16_t normalized; // the shader declares a normalized format
    } bindings[KC_MAX_BINDINGS];
} kc_layout;

typedef struct {
    kc_cached cached;
    VkPipeline handle;
    kc_layout *layout;
    uint32_t local_size[3];
    double operations, group_operations; // of one invocation and of a group; see kc_spirv_id
    // These two are as specialized, and only set if the layout has uniforms.
    uint32_t uniform_bytes[KC_MAX_BINDINGS]; // for each of the shader's bindings
    uint64_t *constants;                     // see kc_specialized.values
} kc_pipeline;

typedef struct {
    const kc_shader *shader;
    const kc_spec_value *specs; // by ascending id, each id once
    size_t spec_count;
    uint32_t subgroup_size; // 0 leaves it to the driver
} kc_pipeline_request;

typedef struct {
    kc_logical *logical;
    kc_cache modules, layouts, pipelines;
    kc_mutex build_lock; // one build at a time, so that threads asking for one pipeline share it
    VkPipelineCache driver_cache;
    bool driver_cache_changed;
    bool divisible;  // those with no bindings, as the library's are, may start from any group
    char *directory; // of the disk cache; empty for none
} kc_pipelines;

void kc_pipelines_init(kc_pipelines *pipelines, kc_logical *logical);
void kc_pipelines_destroy(kc_pipelines *pipelines);
void kc_pipelines_purge(kc_pipelines *pipelines);
// Writes the driver's cache to disk, if anything was built since it was read.
void kc_pipelines_save(kc_pipelines *pipelines);

// Never blocks. False on an error; otherwise *pipeline is a new reference, or NULL if not cached.
bool kc_pipeline_find(kc_pipelines *pipelines, const kc_pipeline_request *request,
                      kc_pipeline **pipeline);
// Checks the shader against the device and builds its pipeline, unless that is cached by now.
kc_pipeline *kc_pipeline_build(kc_pipelines *pipelines, const kc_pipeline_request *request);

static inline kc_pipeline *kc_pipeline_retain(kc_pipeline *pipeline) {
    kc_refs_add(&pipeline->cached.refs);
    return pipeline;
}

static inline void kc_pipeline_release(kc_pipeline *pipeline) {
    kc_cached_release((kc_cached *)pipeline);
}
