#include "core/shader/pipeline.h"

#include <stdio.h>
#include <string.h>

#include "core/submit/device.h"
#include "core/base/disk_cache.h"
#include "core/shader/capabilities.h"
#include "core/shader/shader_limits.h"

// The driver's cache only grows, so past this size it is started afresh.
#define MAX_DRIVER_CACHE_BYTES (32 * KC_MIB)
#define CACHE_NAME_BYTES 64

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
    kc_device *device;
    const kc_pipeline_request *request;
    kc_pipeline *pipeline;
    kc_error error;
} build_job;

static void destroy_module(kc_cached *cached) {
    kc_device *device = cached->device;
    device->vk.DestroyShaderModule(device->handle, ((shader_module *)cached)->handle, NULL);
}

static void destroy_layout(kc_cached *cached) {
    kc_device *device = cached->device;
    kc_layout *layout = (kc_layout *)cached;
    device->vk.DestroyPipelineLayout(device->handle, layout->handle, NULL);
    device->vk.DestroyDescriptorSetLayout(device->handle, layout->set_layout, NULL);
}

static void destroy_pipeline(kc_cached *cached) {
    kc_device *device = cached->device;
    kc_pipeline *pipeline = (kc_pipeline *)cached;
    device->vk.DestroyPipeline(device->handle, pipeline->handle, NULL);
    kc_cached_release((kc_cached *)pipeline->layout);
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

static shader_module *get_module(kc_device *device, const kc_shader *shader) {
    kc_cache *cache = &device->pipelines.modules;
    shader_module *module = kc_cache_find(cache, shader->digest, KC_DIGEST_BYTES);
    if (module)
        return module;
    module =
        kc_cached_create(device, sizeof *module, destroy_module, shader->digest, KC_DIGEST_BYTES);
    VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
    size_t count = 0;
    uint32_t *words = kc_module_for_device(&device->adapter.features, &shader->spirv, &count);
    info.codeSize = count * sizeof *words;
    info.pCode = words;
    bool whole = module && words && KC_CREATE(device, CreateShaderModule, &info, &module->handle);
    kc_free(words);
    return finish(cache, module, whole);
}

static bool create_layout(kc_device *device, kc_layout *layout) {
    VkDescriptorSetLayoutBinding bindings[KC_MAX_BINDINGS];
    for (uint32_t i = 0; i < layout->binding_count; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){.binding = layout->bindings[i].index,
                                                     .descriptorType = layout->bindings[i].type,
                                                     .descriptorCount = 1,
                                                     .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    for (uint32_t i = 0; i < layout->binding_count; i++)
        layout->has_uniforms |= layout->bindings[i].type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    layout->pushes_descriptors = device->adapter.features.other.pushDescriptor &&
                                 layout->binding_count <= device->adapter.max_push_descriptors;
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
    return KC_CREATE(device, CreateDescriptorSetLayout, &set, &layout->set_layout) &&
           KC_CREATE(device, CreatePipelineLayout, &info, &layout->handle);
}

static kc_layout *get_layout(kc_device *device, const kc_shader *shader) {
    static const VkDescriptorType TYPES[] = {
        [KC_STORAGE_BUFFER] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        [KC_UNIFORM_BUFFER] = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
        [KC_STORAGE_IMAGE] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE};
    kc_layout wanted = {.push_bytes = shader->push_bytes};
    for (uint32_t i = 0; i < shader->binding_count; i++) {
        if (!shader->bindings[i].used)
            continue;
        wanted.bindings[wanted.binding_count].index = shader->bindings[i].index;
        wanted.bindings[wanted.binding_count++].type = TYPES[shader->bindings[i].kind];
    }
    // The key is the tail of the structure, which has no padding.
    const char *key = (const char *)&wanted + offsetof(kc_layout, push_bytes);
    size_t key_size = (size_t)((const char *)&wanted.bindings[wanted.binding_count] - key);
    kc_cache *cache = &device->pipelines.layouts;
    kc_layout *layout = kc_cache_find(cache, key, key_size);
    if (layout)
        return layout;
    layout = kc_cached_create(device, sizeof *layout, destroy_layout, key, key_size);
    if (layout)
        memcpy((char *)layout + offsetof(kc_layout, push_bytes), key, key_size);
    return finish(cache, layout, layout && create_layout(device, layout));
}

static void name_driver_cache(const kc_device *device, char name[CACHE_NAME_BYTES]) {
    const VkPhysicalDeviceProperties *properties = &device->adapter.properties;
    (void)snprintf(name, CACHE_NAME_BYTES, "pipelines-%x-%x-%x-%016llx", properties->vendorID,
                   properties->deviceID, properties->driverVersion,
                   (unsigned long long)kc_hash(properties->pipelineCacheUUID, VK_UUID_SIZE));
}

static bool open_driver_cache(kc_device *device) {
    kc_pipelines *pipelines = &device->pipelines;
    // Without a directory to save it in, the driver's cache would only grow.
    if (pipelines->driver_cache || !*pipelines->directory)
        return true;
    char name[CACHE_NAME_BYTES];
    name_driver_cache(device, name);
    size_t size = 0;
    void *saved = kc_disk_cache_load(pipelines->directory, name, &size);
    VkPipelineCacheCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = saved && size <= MAX_DRIVER_CACHE_BYTES ? size : 0,
        .pInitialData = saved,
    };
    bool opened = KC_CREATE(device, CreatePipelineCache, &info, &pipelines->driver_cache);
    kc_free(saved);
    return opened;
}

static bool create_pipeline(kc_device *device, const kc_pipeline_request *request,
                            VkShaderModule module, kc_pipeline *pipeline) {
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
    const kc_adapter *adapter = &device->adapter;
    if (request->subgroup_size && adapter->features.v13.computeFullSubgroups)
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (request->subgroup_size && adapter->features.v13.subgroupSizeControl &&
        (adapter->v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))
        info.stage.pNext = &subgroups;
    // With no descriptors there is nothing to bound, and robustness could only cost time.
    VkPipelineRobustnessCreateInfoEXT unchecked = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT,
        .storageBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT,
        .uniformBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT};
    if (!pipeline->layout->binding_count &&
        adapter->features.pipeline_robustness.pipelineRobustness)
        info.pNext = &unchecked;
    bool created = KC_CALL(device, CreateComputePipelines, device->handle,
                           device->pipelines.driver_cache, 1, &info, NULL, &pipeline->handle);
    kc_free(entries);
    device->pipelines.driver_cache_changed |= created;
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

bool kc_pipeline_find(kc_device *device, const kc_pipeline_request *request,
                      kc_pipeline **pipeline) {
    size_t key_size;
    pipeline_key *key = make_key(request, &key_size);
    if (!key)
        return false;
    *pipeline = kc_cache_find(&device->pipelines.pipelines, key, key_size);
    kc_free(key);
    return true;
}

static kc_pipeline *build(kc_device *device, const kc_pipeline_request *request) {
    size_t key_size;
    pipeline_key *key = make_key(request, &key_size);
    kc_pipeline *pipeline =
        key ? kc_cached_create(device, sizeof *pipeline, destroy_pipeline, key, key_size) : NULL;
    kc_free(key);
    shader_module *module = NULL;
    if (pipeline && kc_shader_fits(&device->adapter, request, pipeline->local_size))
        pipeline->layout = get_layout(device, request->shader);
    if (pipeline && pipeline->layout && open_driver_cache(device))
        module = get_module(device, request->shader);
    bool whole = module && create_pipeline(device, request, module->handle, pipeline);
    kc_cached_release((kc_cached *)module);
    return finish(&device->pipelines.pipelines, pipeline, whole);
}

static void *run_build(void *argument) {
    build_job *job = argument;
    kc_lock(&job->device->pipelines.build_lock);
    if (kc_pipeline_find(job->device, job->request, &job->pipeline) && !job->pipeline)
        job->pipeline = build(job->device, job->request);
    kc_unlock(&job->device->pipelines.build_lock);
    job->error = *kc_last_error();
    return NULL;
}

kc_pipeline *kc_pipeline_build(kc_device *device, const kc_pipeline_request *request) {
    build_job job = {.device = device, .request = request};
    if (kc_device_usable(device) && kc_call_on_deep_stack(run_build, &job) && !job.pipeline)
        *kc_last_error() = job.error;
    return job.pipeline;
}

void kc_pipelines_save(kc_device *device) {
    kc_pipelines *pipelines = &device->pipelines;
    if (atomic_load(&device->lost) || !kc_try_lock(&pipelines->build_lock))
        return;
    VkPipelineCache cache = pipelines->driver_cache;
    size_t size = 0;
    void *bytes = NULL;
    if (cache && pipelines->driver_cache_changed &&
        device->vk.GetPipelineCacheData(device->handle, cache, &size, NULL) == VK_SUCCESS)
        bytes = kc_alloc(size, 1);
    if (bytes &&
        device->vk.GetPipelineCacheData(device->handle, cache, &size, bytes) == VK_SUCCESS) {
        char name[CACHE_NAME_BYTES];
        name_driver_cache(device, name);
        kc_disk_cache_store(pipelines->directory, name, bytes,
                            size <= MAX_DRIVER_CACHE_BYTES ? size : 0);
        pipelines->driver_cache_changed = false;
    }
    kc_free(bytes);
    kc_unlock(&pipelines->build_lock);
}

void kc_pipelines_init(kc_pipelines *pipelines) {
    kc_cache_init(&pipelines->modules);
    kc_cache_init(&pipelines->layouts);
    kc_cache_init(&pipelines->pipelines);
    kc_mutex_init(&pipelines->build_lock);
}

void kc_pipelines_purge(kc_device *device) {
    kc_cache_purge(&device->pipelines.pipelines);
    kc_cache_purge(&device->pipelines.layouts);
    kc_cache_purge(&device->pipelines.modules);
}

void kc_pipelines_destroy(kc_device *device) {
    kc_pipelines *pipelines = &device->pipelines;
    kc_cache_destroy(&pipelines->pipelines);
    kc_cache_destroy(&pipelines->layouts);
    kc_cache_destroy(&pipelines->modules);
    if (pipelines->driver_cache)
        device->vk.DestroyPipelineCache(device->handle, pipelines->driver_cache, NULL);
    kc_mutex_destroy(&pipelines->build_lock);
    kc_free(pipelines->directory);
}
