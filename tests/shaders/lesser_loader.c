// Stands in for libvulkan.so.1, and hides some formats' features of the real one, REAL_LOADER.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

static PFN_vkGetPhysicalDeviceFormatProperties real_properties;

static void lesser_properties(VkPhysicalDevice device, VkFormat format,
                              VkFormatProperties *properties) {
    real_properties(device, format, properties);
    VkFormatFeatureFlags hidden = 0;
    if (format == VK_FORMAT_R32_SFLOAT)
        hidden = VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    if (format == VK_FORMAT_R8_UNORM || format == VK_FORMAT_R16_UNORM)
        hidden |= VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
    if (format == VK_FORMAT_R16_SFLOAT || format == VK_FORMAT_R16_UNORM)
        hidden |= VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    properties->optimalTilingFeatures &= ~hidden;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *pName) {
    void *loader = dlopen(getenv("REAL_LOADER"), RTLD_NOW | RTLD_LOCAL);
    PFN_vkGetInstanceProcAddr find = (PFN_vkGetInstanceProcAddr)dlsym(loader, __func__);
    PFN_vkVoidFunction function = find(instance, pName);
    if (strcmp(pName, "vkGetPhysicalDeviceFormatProperties") != 0)
        return function;
    real_properties = (PFN_vkGetPhysicalDeviceFormatProperties)function;
    return (PFN_vkVoidFunction)lesser_properties;
}
