#include "core/vulkan/logical.h"

void kc_logical_release(kc_logical *logical) {
    if (!kc_forked() && kc_refs_drop(&logical->refs))
        logical->destroy(logical);
}

bool kc_logical_failed(kc_logical *logical, VkResult result, const char *name) {
    if (result == VK_ERROR_DEVICE_LOST)
        atomic_store(&logical->lost, true);
    return kc_vulkan_failed(result, name);
}

bool kc_logical_refuse(const kc_logical *logical) {
    if (kc_forked())
        return kc_fail_forked();
    if (atomic_load(&logical->lost))
        return kc_fail(KC_ERROR_DEVICE_LOST, "the device was lost; make a new Manager");
    return kc_fail(KC_ERROR_OTHER, "the Manager was destroyed");
}
