#include "core/vulkan/samplers.h"

static bool create(kc_logical *logical, kc_sampler sampler, VkSampler *handle) {
    static const VkSamplerAddressMode MODES[] = {
        [KC_CLAMP] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
        [KC_REPEAT] = VK_SAMPLER_ADDRESS_MODE_REPEAT,
        [KC_MIRROR] = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
        [KC_BORDER] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER};
    VkFilter filter = sampler.filter == KC_LINEAR ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
    VkSamplerCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                .magFilter = filter,
                                .minFilter = filter,
                                .addressModeU = MODES[sampler.address],
                                .addressModeV = MODES[sampler.address],
                                .addressModeW = MODES[sampler.address],
                                .borderColor = sampler.integer
                                                   ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK
                                                   : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK};
    return KC_CREATE(logical, CreateSampler, &info, handle);
}

bool kc_sampler_handle(kc_samplers *samplers, kc_logical *logical, kc_sampler sampler,
                       VkSampler *handle) {
    VkSampler *kept = &samplers->handles[sampler.filter][sampler.address][sampler.integer];
    *handle = *kept;
    if (!*handle && !create(logical, sampler, handle))
        return false;
    *kept = *handle;
    return true;
}

void kc_samplers_destroy(kc_samplers *samplers, kc_logical *logical) {
    for (int filter = 0; filter < KC_FILTERS; filter++)
        for (int address = 0; address < KC_ADDRESS_MODES; address++)
            for (int integer = 0; integer < 2; integer++)
                logical->vk.DestroySampler(logical->handle,
                                           samplers->handles[filter][address][integer], NULL);
}
