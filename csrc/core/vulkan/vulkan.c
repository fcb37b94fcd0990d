#include "core/vulkan/vulkan.h"

bool kc_vulkan_failed(VkResult result, const char *name) {
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return kc_fail(KC_ERROR_OUT_OF_MEMORY, "out of host memory in vk%s", name);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
    case VK_ERROR_MEMORY_MAP_FAILED:
    case VK_ERROR_TOO_MANY_OBJECTS:
        return kc_fail(KC_ERROR_OUT_OF_MEMORY, "out of device memory in vk%s", name);
    case VK_ERROR_DEVICE_LOST:
        return kc_fail(KC_ERROR_DEVICE_LOST, "the device was lost (in vk%s); make a new Manager",
                       name);
    case VK_ERROR_INITIALIZATION_FAILED:
        return kc_fail(KC_ERROR_OTHER, "the driver could not initialize, in vk%s", name);
    default:
        return kc_fail(KC_ERROR_OTHER, "the driver failed in vk%s, with VkResult %d", name, result);
    }
}
