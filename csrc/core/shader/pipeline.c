#include "core/shader/pipeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/disk_cache.h"
#include "core/shader/bindings.h"
#include "core/shader/capabilities.h"
#include "core/shader/shader_limits.h"
#include "core/shader/special_values.h"
#include "core/vulkan/formats.h"

// The driver's cache only grows, so past this size it is started afresh.
#define MAX_DRIVER_CACHE_BYTES (32 * KC_MIB)
#define CACHE_NAME_BYTES 64

const VkDescriptorType KC_DESCRIPTOR_TYPES[KC_BINDING_KINDS] = {
    [KC_STORAGE_BUFFER] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    [KC_UNIFORM_BUFFER] = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    [KC_STORAGE_IMAGE] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
    [KC_SAMPLED_IMAGE] = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    [KC_COMBINED_SAMPLER] = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    [KC_SAMPLER] = VK_DESCRIPTOR_TYPE_SAMPLER,
};

typedef struct {
    kc_cached cached;
    VkShaderModule handle;
} shader_module;

typedef struct {
    uint8_t digest[KC_DIGEST_BYTES];
    uint32_t entry, subgroup_size;
    kc_spec_value specs[];
} pipeline_key;

typedef struct {
    kc_pipelines *pipelines;
    const kc_pipeline_request *request;
    kc_pipeline *pipeline;
    kc_error error;
} build_job;

static void destroy_module(kc_cached *cached) {
    kc_logical *logical = cached->owner;
    logical->vk.DestroyShaderModule(logical->handle, ((shader_module *)cached)->handle, NULL);
}

static void destroy_layout(kc_cached *cached) {
    kc_logical *logical = cached->owner;
    kc_layout *layout = (kc_layout *)cached;
    logical->vk.DestroyPipelineLayout(logical->handle, layout->handle, NULL);
    logical->vk.DestroyDescriptorSetLayout(logical->handle, layout->set_layout, NULL);
}

static void destroy_pipeline(kc_cached *cached) {
    kc_logical *logical = cached->owner;
    kc_pipeline *pipeline = (kc_pipeline *)cached;
    logical->vk.DestroyPipeline(logical->handle, pipeline->handle, NULL);
    kc_cached_release((kc_cached *)pipeline->layout);
    kc_free(pipeline->constants);
}

// Caches and returns `object` if it was made whole; otherwise destroys it.
static void *finish(kc_cache *cache, void *object, bool whole) {
    if (!whole) {
        kc_cached_release(object);
        return NULL;
    }
    kc_cache_insert(cache, object);
    return object;
}

static shader_module *get_module(kc_pipelines *pipelines, const kc_shader *shader) {
    kc_cache *cache = &pipelines->modules;
    pipeline_key key = {.entry = shader->renumbered ? shader->spirv.entry : 0};
    memcpy(key.digest, shader->digest, KC_DIGEST_BYTES);
    shader_module *module = kc_cache_find(cache, &key, sizeof key);
    if (module)
        return module;
    module = kc_cached_create(pipelines->logical, sizeof *module, destroy_module, &key, sizeof key);
    VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
    size_t count = 0;
    const kc_features *features = &pipelines->logical->adapter->features;
    uint32_t *words = kc_module_for_device(features, &shader->spirv, &count);
    words = kc_keep_special_values(features, words, &count);
    // NVIDIA's cache ignores DISPATCH_BASE_BIT, and would return code that starts every part of a
    // dispatch at group 0. A spare id makes this another module.
    if (words && pipelines->divisible)
        words[KC_SPIRV_BOUND_WORD]++;
    info.codeSize = count * sizeof *words;
    info.pCode = words;
    bool whole = module && words &&
                 KC_CREATE(pipelines->logical, CreateShaderModule, &info, &module->handle);
    kc_free(words);
    return finish(cache, module, whole);
}

static bool create_layout(kc_logical *logical, kc_layout *layout) {
    VkDescriptorSetLayoutBinding bindings[KC_MAX_BINDINGS];
    for (uint32_t i = 0; i < layout->binding_count; i++) {
        kc_binding_kind kind = layout->bindings[i].kind;
        bindings[i] = (VkDescriptorSetLayoutBinding){.binding = layout->bindings[i].index,
                                                     .descriptorType = KC_DESCRIPTOR_TYPES[kind],
                                                     .descriptorCount = 1,
                                                     .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
        layout->has_uniforms |= kind == KC_UNIFORM_BUFFER;
        layout->access_count += kind != KC_SAMPLER;
        layout->sampler_count += kc_has_sampler(kind);
    }
    layout->pushes_descriptors = logical->adapter->features.other.pushDescriptor &&
                                 layout->binding_count <= logical->adapter->max_push_descriptors;
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .flags = layout->pushes_descriptors
                     ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR
                     : 0,
        .bindingCount = layout->binding_count,
        .pBindings = bindings,
    };
    VkPipelineLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = layout->binding_count > 0,
        .pSetLayouts = &layout->set_layout,
        .pushConstantRangeCount = layout->push_bytes > 0,
        .pPushConstantRanges =
            &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, layout->push_bytes},
    };
    return KC_CREATE(logical, CreateDescriptorSetLayout, &set, &layout->set_layout) &&
           KC_CREATE(logical, CreatePipelineLayout, &info, &layout->handle);
}

static kc_layout *get_layout(kc_pipelines *pipelines, const kc_shader *shader) {
    kc_layout wanted = {.push_bytes = shader->push_bytes};
    for (uint32_t i = 0; i < shader->binding_count; i++) {
        if (!shader->bindings[i].used)
            continue;
        const kc_format *format = kc_format_from_spirv(shader->bindings[i].image_format);
        wanted.bindings[wanted.binding_count].normalized = format && format->normalized;
        wanted.bindings[wanted.binding_count].index = shader->bindings[i].index;
        wanted.bindings[wanted.binding_count++].kind = (uint16_t)shader->bindings[i].kind;
    }
    // The key is the tail of the structure, which has no padding.
    const char *key = (const char *)&wanted + offsetof(kc_layout, push_bytes);
    size_t key_size = (size_t)((const char *)&wanted.bindings[wanted.binding_count] - key);
    kc_cache *cache = &pipelines->layouts;
    kc_layout *layout = kc_cache_find(cache, key, key_size);
    if (layout)
        return layout;
    layout = kc_cached_create(pipelines->logical, sizeof *layout, destroy_layout, key, key_size);
    if (layout)
        memcpy((char *)layout + offsetof(kc_layout, push_bytes), key, key_size);
    return finish(cache, layout, layout && create_layout(pipelines->logical, layout));
}

static void name_driver_cache(const kc_logical *logical, char name[CACHE_NAME_BYTES]) {
    const VkPhysicalDeviceProperties *properties = &logical->adapter->properties;
    (void)snprintf(name, CACHE_NAME_BYTES, "pipelines-%x-%x-%x-%016llx", properties->vendorID,
                   properties->deviceID, properties->driverVersion,
                   (unsigned long long)kc_hash(properties->pipelineCacheUUID, VK_UUID_SIZE));
}

static bool open_driver_cache(kc_pipelines *pipelines) {
    kc_logical *logical = pipelines->logical;
    // Without a directory to save it in, the driver's cache would only grow.
    if (pipelines->driver_cache || !*pipelines->directory)
        return true;
    char name[CACHE_NAME_BYTES];
    name_driver_cache(logical, name);
    size_t size = 0;
    void *saved = kc_disk_cache_load(pipelines->directory, name, &size);
    VkPipelineCacheCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = saved && size <= MAX_DRIVER_CACHE_BYTES ? size : 0,
        .pInitialData = saved,
    };
    bool opened = KC_CREATE(logical, CreatePipelineCache, &info, &pipelines->driver_cache);
    kc_free(saved);
    return opened;
}

static bool measure_uniforms(const kc_adapter *adapter, const kc_pipeline_request *request,
                             kc_pipeline *pipeline) {
    const kc_shader *shader = request->shader;
    kc_specialized sizes;
    if (!kc_specialize(&shader->spirv, request->specs, request->spec_count, &sizes))
        return false;
    // An extent saturates at UINT32_MAX.
    uint64_t largest = 0,
             limit = kc_min(adapter->properties.limits.maxUniformBufferRange, UINT32_MAX - 1);
    KC_FOR_DECLARATIONS(&shader->spirv, op) {
        uint32_t type;
        const kc_binding *binding = kc_binding_of(shader, op, &type);
        if (!binding || !binding->used || binding->kind != KC_UNIFORM_BUFFER)
            continue;
        uint64_t bytes = kc_shader_extent(shader, type, sizes.values, true);
        uint32_t *kept = &pipeline->uniform_bytes[binding - shader->bindings];
        *kept = (uint32_t)kc_max(*kept, kc_min(bytes, limit));
        largest = kc_max(largest, bytes);
    }
    pipeline->constants = sizes.values;
    return largest <= limit ||
           kc_fail(KC_ERROR_SHADER,
                   "the shader needs %" PRIu64 "%s bytes in a uniform block; the limit on this "
                   "device is %" PRIu64,
                   largest, largest == UINT32_MAX ? " or more" : "", limit);
}

static bool create_pipeline(kc_pipelines *pipelines, const kc_pipeline_request *request,
                            VkShaderModule module, kc_pipeline *pipeline) {
    kc_logical *logical = pipelines->logical;
    VkSpecializationMapEntry *entries = kc_alloc(request->spec_count, sizeof *entries);
    if (!entries)
        return false;
    for (size_t i = 0; i < request->spec_count; i++)
        entries[i] = (VkSpecializationMapEntry){
            .constantID = request->specs[i].id,
            .offset = (uint32_t)(i * sizeof(kc_spec_value) + offsetof(kc_spec_value, bits)),
            .size = request->specs[i].size};
    VkSpecializationInfo specialization = {.mapEntryCount = (uint32_t)request->spec_count,
                                           .pMapEntries = entries,
                                           .dataSize = request->spec_count * sizeof(kc_spec_value),
                                           .pData = request->specs};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = request->shader->spirv.entry_name,
                  .pSpecializationInfo = request->spec_count ? &specialization : NULL},
        .layout = pipeline->layout->handle,
    };
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = request->subgroup_size};
    const kc_adapter *adapter = logical->adapter;
    if (request->subgroup_size && adapter->features.v13.computeFullSubgroups)
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (request->subgroup_size && kc_adapter_chooses_subgroups(adapter))
        info.stage.pNext = &subgroups;
    // With no descriptors there is nothing to bound, and robustness could only cost time.
    VkPipelineRobustnessCreateInfoEXT unchecked = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT,
        .storageBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT,
        .uniformBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT};
    if (!pipeline->layout->binding_count &&
        adapter->features.pipeline_robustness.pipelineRobustness)
        info.pNext = &unchecked;
    if (!pipeline->layout->binding_count && pipelines->divisible)
        info.flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
    bool created = KC_CALL(logical, CreateComputePipelines, logical->handle,
                           pipelines->driver_cache, 1, &info, NULL, &pipeline->handle);
    kc_free(entries);
    pipelines->driver_cache_changed |= created;
    return created;
}

static pipeline_key *make_key(const kc_pipeline_request *request, size_t *size) {
    *size = sizeof(pipeline_key) + request->spec_count * sizeof(kc_spec_value);
    pipeline_key *key = kc_alloc(1, *size);
    if (!key)
        return NULL;
    memcpy(key->digest, request->shader->digest, KC_DIGEST_BYTES);
    key->entry = request->shader->spirv.entry;
    key->subgroup_size = request->subgroup_size;
    for (size_t i = 0; i < request->spec_count; i++)
        key->specs[i] = request->specs[i];
    return key;
}

bool kc_pipeline_find(kc_pipelines *pipelines, const kc_pipeline_request *request,
                      kc_pipeline **pipeline) {
    size_t key_size;
    pipeline_key *key = make_key(request, &key_size);
    if (!key)
        return false;
    *pipeline = kc_cache_find(&pipelines->pipelines, key, key_size);
    kc_free(key);
    return true;
}

static kc_pipeline *build(kc_pipelines *pipelines, const kc_pipeline_request *request) {
    size_t key_size;
    pipeline_key *key = make_key(request, &key_size);
    kc_pipeline *pipeline = key ? kc_cached_create(pipelines->logical, sizeof *pipeline,
                                                   destroy_pipeline, key, key_size)
                                : NULL;
    kc_free(key);
    shader_module *module = NULL;
    const kc_adapter *adapter = pipelines->logical->adapter;
    if (pipeline && kc_shader_fits(adapter, request, pipeline->local_size)) {
        const kc_spirv *spirv = &request->shader->spirv;
        pipeline->operations = spirv->ids[spirv->entry].operations;
        const uint32_t *size = pipeline->local_size;
        pipeline->group_operations = pipeline->operations * size[0] * size[1] * size[2];
        pipeline->layout = get_layout(pipelines, request->shader);
    }
    if (pipeline && pipeline->layout &&
        (!pipeline->layout->has_uniforms || measure_uniforms(adapter, request, pipeline)) &&
        open_driver_cache(pipelines))
        module = get_module(pipelines, request->shader);
    bool whole = module && create_pipeline(pipelines, request, module->handle, pipeline);
    kc_cached_release((kc_cached *)module);
    return finish(&pipelines->pipelines, pipeline, whole);
}

static void *run_build(void *argument) {
    build_job *job = argument;
    kc_lock(&job->pipelines->build_lock);
    if (kc_pipeline_find(job->pipelines, job->request, &job->pipeline) && !job->pipeline)
        job->pipeline = build(job->pipelines, job->request);
    kc_unlock(&job->pipelines->build_lock);
    job->error = *kc_last_error();
    return NULL;
}

kc_pipeline *kc_pipeline_build(kc_pipelines *pipelines, const kc_pipeline_request *request) {
    build_job job = {.pipelines = pipelines, .request = request};
    if (kc_logical_usable(pipelines->logical) && kc_call_on_deep_stack(run_build, &job) &&
        !job.pipeline)
        *kc_last_error() = job.error;
    return job.pipeline;
}

void kc_pipelines_save(kc_pipelines *pipelines) {
    kc_logical *logical = pipelines->logical;
    if (atomic_load(&logical->lost) || !kc_try_lock(&pipelines->build_lock))
        return;
    VkPipelineCache cache = pipelines->driver_cache;
    size_t size = 0;
    void *bytes = NULL;
    if (cache && pipelines->driver_cache_changed &&
        logical->vk.GetPipelineCacheData(logical->handle, cache, &size, NULL) == VK_SUCCESS)
        bytes = kc_alloc(size, 1);
    if (bytes &&
        logical->vk.GetPipelineCacheData(logical->handle, cache, &size, bytes) == VK_SUCCESS) {
        char name[CACHE_NAME_BYTES];
        name_driver_cache(logical, name);
        kc_disk_cache_store(pipelines->directory, name, bytes,
                            size <= MAX_DRIVER_CACHE_BYTES ? size : 0);
        pipelines->driver_cache_changed = false;
    }
    kc_free(bytes);
    kc_unlock(&pipelines->build_lock);
}

void kc_pipelines_init(kc_pipelines *pipelines, kc_logical *logical) {
    pipelines->logical = logical;
    kc_cache_init(&pipelines->modules);
    kc_cache_init(&pipelines->layouts);
    kc_cache_init(&pipelines->pipelines);
    kc_mutex_init(&pipelines->build_lock);
}

void kc_pipelines_purge(kc_pipelines *pipelines) {
    kc_cache_purge(&pipelines->pipelines);
    kc_cache_purge(&pipelines->layouts);
    kc_cache_purge(&pipelines->modules);
}

void kc_pipelines_destroy(kc_pipelines *pipelines) {
    kc_logical *logical = pipelines->logical;
    kc_cache_destroy(&pipelines->pipelines);
    kc_cache_destroy(&pipelines->layouts);
    kc_cache_destroy(&pipelines->modules);
    if (pipelines->driver_cache)
        logical->vk.DestroyPipelineCache(logical->handle, pipelines->driver_cache, NULL);
    kc_mutex_destroy(&pipelines->build_lock);
    kc_free(pipelines->directory);
}
