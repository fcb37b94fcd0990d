#include "core/vulkan/adapter.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool kc_adapter_offers(const kc_adapter *adapter, const char *extension) {
    for (uint32_t i = 0; i < adapter->extension_count; i++)
        if (strcmp(adapter->extensions[i].extensionName, extension) == 0)
            return true;
    return false;
}

static bool query_extensions(kc_adapter *adapter) {
    PFN_vkEnumerateDeviceExtensionProperties enumerate =
        adapter->instance->vk.EnumerateDeviceExtensionProperties;
    const char *name = "EnumerateDeviceExtensionProperties";
    uint32_t count = 0;
    if (!kc_vulkan_check(KC_FALLIBLE(enumerate(adapter->handle, NULL, &count, NULL)), name))
        return false;
    adapter->extensions = kc_alloc(count, sizeof *adapter->extensions);
    if (!adapter->extensions ||
        !kc_vulkan_check(enumerate(adapter->handle, NULL, &count, adapter->extensions), name))
        return false;
    adapter->extension_count = count;
    return true;
}

#define LINK(head, member, type)                                                                   \
    ((member).sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, (member).pNext = (head).pNext,     \
     (head).pNext = &(member))

static void query_properties(kc_adapter *adapter) {
    VkPhysicalDeviceProperties2 head = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDevicePushDescriptorPropertiesKHR push = {0};
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {0};
    VkPhysicalDeviceShaderCoreProperties2AMD amd = {0};
    if (kc_adapter_offers(adapter, "VK_KHR_push_descriptor"))
        LINK(head, push, PUSH_DESCRIPTOR_PROPERTIES_KHR);
    if (kc_adapter_offers(adapter, "VK_NV_shader_sm_builtins"))
        LINK(head, nvidia, SHADER_SM_BUILTINS_PROPERTIES_NV);
    if (kc_adapter_offers(adapter, "VK_AMD_shader_core_properties2"))
        LINK(head, amd, SHADER_CORE_PROPERTIES_2_AMD);
    LINK(head, adapter->v11, VULKAN_1_1_PROPERTIES);
    LINK(head, adapter->v12, VULKAN_1_2_PROPERTIES);
    if (adapter->api_version >= VK_API_VERSION_1_3)
        LINK(head, adapter->v13, VULKAN_1_3_PROPERTIES);
    adapter->instance->vk.GetPhysicalDeviceProperties2(adapter->handle, &head);
    adapter->v11.pNext = adapter->v12.pNext = adapter->v13.pNext = NULL;
    adapter->max_push_descriptors = push.maxPushDescriptors;
    adapter->compute_units = nvidia.shaderSMCount + amd.activeComputeUnitCount;
    if (adapter->api_version < VK_API_VERSION_1_3) {
        adapter->v13.minSubgroupSize = adapter->v13.maxSubgroupSize = adapter->v11.subgroupSize;
        adapter->v13.maxComputeWorkgroupSubgroups =
            adapter->properties.limits.maxComputeWorkGroupInvocations;
        adapter->v13.maxBufferSize = adapter->v11.maxMemoryAllocationSize;
    }
}

static void query_matrix_shapes(kc_adapter *adapter) {
#ifdef VK_KHR_cooperative_matrix
    if (!adapter->features.matrix.cooperativeMatrix)
        return;
    VkCooperativeMatrixPropertiesKHR offered[128];
    uint32_t count = KC_COUNT(offered);
    for (uint32_t i = 0; i < count; i++)
        offered[i] = (VkCooperativeMatrixPropertiesKHR){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR query =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)adapter->instance->lookup(
            adapter->instance->handle, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    if (!query || query(adapter->handle, &count, offered) < VK_SUCCESS)
        return;
    for (uint32_t i = 0; i < count && adapter->matrix_shape_count < KC_MAX_MATRIX_SHAPES; i++) {
        const VkCooperativeMatrixPropertiesKHR *shape = &offered[i];
        if (shape->AType != VK_COMPONENT_TYPE_FLOAT16_KHR || shape->BType != shape->AType ||
            shape->CType != VK_COMPONENT_TYPE_FLOAT32_KHR || shape->ResultType != shape->CType ||
            shape->scope != VK_SCOPE_SUBGROUP_KHR)
            continue;
        uint32_t sizes[3] = {shape->MSize, shape->NSize, shape->KSize};
        memcpy(adapter->matrix_shapes[adapter->matrix_shape_count++], sizes, sizeof sizes);
    }
#else
    (void)adapter;
#endif
}

bool kc_adapter_query(kc_adapter *adapter, const kc_instance *instance, uint32_t index) {
    VkPhysicalDevice handle = instance->adapters[index];
    *adapter = (kc_adapter){
        .instance = instance, .handle = handle, .index = index, .family_count = KC_MAX_FAMILIES};
    instance->vk.GetPhysicalDeviceProperties(handle, &adapter->properties);
    instance->vk.GetPhysicalDeviceMemoryProperties(handle, &adapter->memory);
    instance->vk.GetPhysicalDeviceQueueFamilyProperties(handle, &adapter->family_count,
                                                        adapter->families);
    adapter->api_version = (uint32_t)kc_min(adapter->properties.apiVersion, instance->api_version);
    if (!query_extensions(adapter))
        return false;
    if (adapter->api_version >= VK_API_VERSION_1_2) {
        query_properties(adapter);
        kc_features_query(adapter);
        query_matrix_shapes(adapter);
    }
    return true;
}

void kc_adapter_destroy(kc_adapter *adapter) {
    kc_free(adapter->extensions);
    adapter->extensions = NULL;
}

static bool contains_ignoring_case(const char *text, const char *part) {
    for (;; text++) {
        size_t i = 0;
        while (part[i] && tolower((unsigned char)text[i]) == tolower((unsigned char)part[i]))
            i++;
        if (!part[i])
            return true;
        if (!*text)
            return false;
    }
}

static int merit(const VkPhysicalDeviceProperties *properties) {
    if (properties->apiVersion < VK_API_VERSION_1_2)
        return 0;
    switch (properties->deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return 5;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return 4;
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
        return 3;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return 2;
    default:
        return 1;
    }
}

bool kc_adapter_choose(const kc_instance *instance, int64_t index, const char *name,
                       uint32_t *chosen) {
    char listing[1024] = "";
    int best = -1;
    for (uint32_t i = 0; i < instance->adapter_count; i++) {
        VkPhysicalDeviceProperties properties;
        instance->vk.GetPhysicalDeviceProperties(instance->adapters[i], &properties);
        size_t used = strlen(listing);
        (void)snprintf(listing + used, sizeof listing - used, "%s%u: %.100s", i ? ", " : "", i,
                       properties.deviceName);
        bool matches =
            index >= 0 ? index == i : contains_ignoring_case(properties.deviceName, name);
        if (matches && merit(&properties) > best) {
            best = merit(&properties);
            *chosen = i;
        }
    }
    if (best == 0)
        return kc_fail(KC_ERROR_NO_DEVICE, "device %u lacks Vulkan 1.2: update its driver (%s)",
                       *chosen, listing);
    if (best < 0 && index >= 0)
        return kc_fail(KC_ERROR_NO_SUCH_DEVICE,
                       "device index %" PRId64 " is out of range; the devices are %s", index,
                       listing);
    return best > 0 ||
           kc_fail(KC_ERROR_NO_SUCH_DEVICE,
                   "no device has '%.100s' in its name; the devices are %s", name, listing);
}
