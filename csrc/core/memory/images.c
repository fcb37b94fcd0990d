#include "core/memory/images.h"

#include <inttypes.h>

static VkFormatFeatureFlags features_of(const kc_adapter *adapter, const kc_format *format) {
    VkFormatProperties properties;
    adapter->instance->vk.GetPhysicalDeviceFormatProperties(adapter->handle, format->vulkan,
                                                            &properties);
    return properties.optimalTilingFeatures;
}

static VkImageUsageFlags shader_usage(VkFormatFeatureFlags features) {
    return (features & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT ? VK_IMAGE_USAGE_STORAGE_BIT : 0u) |
           (features & VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT ? VK_IMAGE_USAGE_SAMPLED_BIT : 0u);
}

static bool check_image(const kc_adapter *adapter, const kc_memory_request *request,
                        const VkImageCreateInfo *info) {
    VkExtent3D extent = request->extent;
    uint32_t limit = request->dims == 3 ? adapter->properties.limits.maxImageDimension3D
                                        : adapter->properties.limits.maxImageDimension2D;
    uint64_t longest = kc_max(kc_max(extent.width, extent.height), extent.depth);
    if (longest > limit)
        return kc_fail(KC_ERROR_VALUE,
                       "a %u-D image with a side of %" PRIu64 " is past this device's limit of %u",
                       request->dims, longest, limit);
    VkImageFormatProperties properties;
    if (!(info->usage & (VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT)) ||
        adapter->instance->vk.GetPhysicalDeviceImageFormatProperties(
            adapter->handle, info->format, info->imageType, info->tiling, info->usage, info->flags,
            &properties) != VK_SUCCESS)
        return kc_fail(KC_ERROR_VALUE, "this device has no %u-D images of the format %s",
                       request->dims, request->format->glsl);
    return request->size <= properties.maxResourceSize ||
           kc_fail(KC_ERROR_VALUE,
                   "an image of %" PRIu64 " bytes is past this device's limit of %" PRIu64,
                   request->size, (uint64_t)properties.maxResourceSize);
}

static bool create_view(const kc_memory *memory, const kc_format *format, VkImageUsageFlags usage,
                        VkImageView *view) {
    VkImageViewUsageCreateInfo narrowed = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                           .usage = usage};
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .pNext = &narrowed,
                                  .image = memory->image,
                                  .viewType = memory->dims == 3 ? VK_IMAGE_VIEW_TYPE_3D
                                                                : VK_IMAGE_VIEW_TYPE_2D,
                                  .format = format->vulkan,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    return KC_CREATE(memory->memories->logical, CreateImageView, &info, view);
}

bool kc_image_place(kc_memory *memory, const kc_memory_request *request) {
    kc_logical *logical = memory->memories->logical;
    const kc_format *format = request->format, *normalized = kc_format_normalized(format);
    memory->extent = request->extent;
    memory->dims = request->dims;
    memory->features = features_of(logical->adapter, format);
    if (normalized && !(memory->features & features_of(logical->adapter, normalized) &
                        VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT))
        normalized = NULL;
    // Told both formats, a driver need not give up compression for the second view.
    VkImageFormatListCreateInfo formats = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO,
        .viewFormatCount = 2,
        .pViewFormats = (VkFormat[]){format->vulkan, (normalized ? normalized : format)->vulkan}};
    VkImageUsageFlags usage = shader_usage(memory->features);
    VkImageCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .pNext = normalized ? &formats : NULL,
        .flags = normalized ? VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT : 0,
        .imageType = request->dims == 3 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
        .format = format->vulkan,
        .extent = request->extent,
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .tiling = VK_IMAGE_TILING_OPTIMAL,
        .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        .sharingMode = kc_logical_sharing(logical),
        .queueFamilyIndexCount = logical->family_count,
        .pQueueFamilyIndices = logical->families,
    };
    if (!check_image(logical->adapter, request, &info) ||
        !KC_CREATE(logical, CreateImage, &info, &memory->image))
        return false;
    VkMemoryRequirements needs;
    logical->vk.GetImageMemoryRequirements(logical->handle, memory->image, &needs);
    // Hazards are tracked over the packed size, which must lie within the range.
    needs.size = kc_max(needs.size, request->size);
    return kc_range_take(memory->memories->blocks, KC_POOL_IMAGE, needs, true, &memory->range) &&
           KC_CALL(logical, BindImageMemory, logical->handle, memory->image,
                   memory->range.block->memory, memory->range.offset) &&
           create_view(memory, format, usage, &memory->view) &&
           (!normalized ||
            create_view(memory, normalized, VK_IMAGE_USAGE_STORAGE_BIT, &memory->normalized_view));
}

void kc_image_destroy(kc_memory *memory) {
    kc_logical *logical = memory->memories->logical;
    logical->vk.DestroyImageView(logical->handle, memory->normalized_view, NULL);
    logical->vk.DestroyImageView(logical->handle, memory->view, NULL);
    logical->vk.DestroyImage(logical->handle, memory->image, NULL);
}
