#include "core/shader/shader_limits.h"

#include <inttypes.h>

// Vulkan states no limit. CPU drivers put local arrays on a thread's stack, once for every lane.
#define MAX_PRIVATE_BYTES (128 * KC_KIB)
// Drivers size tables by the highest binding number.
#define MAX_BINDING_INDEX 65535

static bool within(uint64_t wanted, uint64_t limit, const char *what) {
    return wanted <= limit ||
           kc_fail(KC_ERROR_SHADER,
                   "the shader needs %" PRIu64 " %s; the limit on this device is %" PRIu64, wanted,
                   what, limit);
}

static bool check_version(const kc_adapter *adapter, const kc_spirv *spirv) {
    return spirv->words[1] <= 0x00010500 || adapter->api_version >= VK_API_VERSION_1_3 ||
           kc_fail(KC_ERROR_SHADER, "SPIR-V 1.6 needs Vulkan 1.3, which this device lacks");
}

static bool check_bindings(const VkPhysicalDeviceLimits *limits, const kc_shader *shader) {
    uint32_t counts[KC_BINDING_KINDS] = {0};
    for (uint32_t i = 0; i < shader->binding_count; i++) {
        const kc_binding *binding = &shader->bindings[i];
        counts[binding->kind] += binding->used;
        if (!within(binding->index, MAX_BINDING_INDEX, "as a binding number"))
            return false;
    }
    return within(counts[KC_STORAGE_BUFFER], limits->maxPerStageDescriptorStorageBuffers,
                  "storage buffers") &&
           within(counts[KC_UNIFORM_BUFFER], limits->maxPerStageDescriptorUniformBuffers,
                  "uniform buffers") &&
           within(counts[KC_STORAGE_IMAGE], limits->maxPerStageDescriptorStorageImages,
                  "storage images") &&
           within(counts[KC_SAMPLED_IMAGE] + counts[KC_COMBINED_SAMPLER],
                  limits->maxPerStageDescriptorSampledImages, "sampled images") &&
           within(counts[KC_SAMPLER] + counts[KC_COMBINED_SAMPLER],
                  kc_min(limits->maxPerStageDescriptorSamplers, KC_MAX_SAMPLERS), "samplers") &&
           within(shader->push_bytes, kc_min(limits->maxPushConstantsSize, KC_MAX_PUSH_BYTES),
                  "bytes of push constants");
}

static bool check_sizes(const kc_adapter *adapter, const kc_specialized *sizes) {
    static const char *const AXES[] = {"as its work group's local_size_x",
                                       "as its work group's local_size_y",
                                       "as its work group's local_size_z"};
    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    uint64_t invocations = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (!sizes->local_size[axis])
            return kc_fail(KC_ERROR_SHADER, "the shader has 0 %s", AXES[axis]);
        if (!within(sizes->local_size[axis], limits->maxComputeWorkGroupSize[axis], AXES[axis]))
            return false;
        invocations *= sizes->local_size[axis];
    }
    if (sizes->uses_local_size_id && !adapter->features.v13.maintenance4)
        return kc_fail(KC_ERROR_SHADER, "the shader's LocalSizeId needs the feature maintenance4, "
                                        "which this device lacks");
    return within(invocations, limits->maxComputeWorkGroupInvocations,
                  "invocations in a work group") &&
           within(sizes->shared_bytes, limits->maxComputeSharedMemorySize,
                  "bytes of shared memory") &&
           within(sizes->private_bytes, MAX_PRIVATE_BYTES, "bytes of local variables");
}

// A shader that asks for a size gives wrong answers with any other.
static bool check_subgroup_size(const kc_adapter *adapter, uint32_t size,
                                const uint32_t local_size[3]) {
    const VkPhysicalDeviceVulkan13Properties *v13 = &adapter->v13;
    if (!size)
        return true;
    if (size < v13->minSubgroupSize || size > v13->maxSubgroupSize || (size & (size - 1)))
        return kc_fail(KC_ERROR_SHADER,
                       "this device has no subgroups of %u: subgroup_size must be a power of two "
                       "from %u to %u",
                       size, v13->minSubgroupSize, v13->maxSubgroupSize);
    if (local_size[0] % size)
        return kc_fail(KC_ERROR_SHADER, "local_size_x = %u cannot be split into subgroups of %u",
                       local_size[0], size);
    if (!kc_adapter_chooses_subgroups(adapter))
        return v13->minSubgroupSize == v13->maxSubgroupSize ||
               kc_fail(KC_ERROR_SHADER,
                       "this device cannot be held to subgroups of %u: it lacks "
                       "subgroupSizeControl for compute shaders",
                       size);
    return within(local_size[0] * local_size[1] * local_size[2] / size,
                  v13->maxComputeWorkgroupSubgroups, "subgroups in a work group");
}

bool kc_shader_fits(const kc_adapter *adapter, const kc_pipeline_request *request,
                    uint32_t local_size[3]) {
    const kc_shader *shader = request->shader;
    kc_specialized sizes;
    if (!check_version(adapter, &shader->spirv) ||
        !check_bindings(&adapter->properties.limits, shader) ||
        !kc_specialize(&shader->spirv, request->specs, request->spec_count, &sizes))
        return false;
    bool resized = shader->push_type &&
                   kc_shader_extent(shader, shader->push_type, sizes.values, true) !=
                       kc_shader_extent(shader, shader->push_type, shader->defaults.values, true);
    kc_free(sizes.values);
    if (resized)
        return kc_fail(KC_ERROR_SHADER, "a specialization constant changes the size of the push "
                                        "constants; set that length with a define instead");
    for (int axis = 0; axis < 3; axis++)
        local_size[axis] = (uint32_t)sizes.local_size[axis];
    return check_sizes(adapter, &sizes) &&
           check_subgroup_size(adapter, request->subgroup_size, local_size);
}
