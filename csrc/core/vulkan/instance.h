// The Vulkan loader and instances: one for each set of layers, made on first use and kept for the
// life of the process. Thread-safe.
#pragma once

#include "core/vulkan/vulkan.h"

enum { KC_LAYER_VALIDATION = 1, KC_LAYER_PRINTF = 2, KC_LAYER_SETS = 4 };

#define KC_MAX_ADAPTERS 64

typedef struct {
    VkInstance handle;
    uint32_t api_version;
    kc_instance_functions vk;
    PFN_vkGetInstanceProcAddr lookup;
    VkPhysicalDevice adapters[KC_MAX_ADAPTERS];
    uint32_t adapter_count; // at least 1
} kc_instance;

const kc_instance *kc_instance_get(unsigned layers);
// Sets the error for any use of the driver in a forked child, and returns false.
bool kc_fail_forked(void);
