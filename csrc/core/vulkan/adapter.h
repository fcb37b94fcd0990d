// What a physical device is and offers, and which one to use. Read-only once queried.
#pragma once

#include "core/vulkan/features.h"
#include "core/vulkan/instance.h"

#define KC_MAX_FAMILIES 16
#define KC_MAX_MATRIX_SHAPES 16
#define KC_VENDOR_NVIDIA 0x10DE

struct kc_adapter {
    const kc_instance *instance;
    VkPhysicalDevice handle;
    uint32_t index;       // in Vulkan's order
    uint32_t api_version; // that both the instance and the device have
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceVulkan11Properties v11;
    VkPhysicalDeviceVulkan12Properties v12;
    VkPhysicalDeviceVulkan13Properties v13;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t max_push_descriptors;
    uint32_t compute_units; // 0 if unknown
    uint32_t family_count;
    VkQueueFamilyProperties families[KC_MAX_FAMILIES];
    uint32_t matrix_shape_count;
    uint32_t matrix_shapes[KC_MAX_MATRIX_SHAPES][3]; // float16 operands, float32 sums
    uint32_t extension_count;
    VkExtensionProperties *extensions;
    kc_features features;
};

// On success and on failure, end with kc_adapter_destroy.
bool kc_adapter_query(kc_adapter *adapter, const kc_instance *instance, uint32_t index);
void kc_adapter_destroy(kc_adapter *adapter);
bool kc_adapter_offers(const kc_adapter *adapter, const char *extension);
// The device at `index` if that is not negative, else the best whose name holds `name`.
bool kc_adapter_choose(const kc_instance *instance, int64_t index, const char *name,
                       uint32_t *chosen);

// Every other kind of device works in the host's memory.
static inline bool kc_adapter_is_discrete(const kc_adapter *adapter) {
    return adapter->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

static inline bool kc_adapter_chooses_subgroups(const kc_adapter *adapter) {
    return adapter->features.v13.subgroupSizeControl;
}
