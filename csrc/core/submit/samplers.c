#include "core/submit/samplers.h"

#include "core/submit/device.h"

static bool create(kc_device *device, kc_sampler sampler, VkSampler *handle) {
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
    return KC_CREATE(device, CreateSampler, &info, handle);
}

bool kc_sampler_handle(kc_device *device, kc_sampler sampler, VkSampler *handle) {
    VkSampler *kept = &device->samplers.handles[sampler.filter][sampler.address][sampler.integer];
    *handle = *kept;
    if (!*handle && !create(device, sampler, handle))
        return false;
    *kept = *handle;
    return true;
}

void kc_samplers_destroy(kc_device *device) {
    for (int filter = 0; filter < KC_FILTERS; filter++)
        for (int address = 0; address < KC_ADDRESS_MODES; address++)
            for (int integer = 0; integer < 2; integer++)
                device->vk.DestroySampler(device->handle,
                                          device->samplers.handles[filter][address][integer], NULL);
}
