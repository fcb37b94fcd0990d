// A logical device: its handle, its functions, and whether it can still be used. Thread-safe.
//
// Its owner, which holds all that is made on it, is counted through it.
#pragma once

#include "core/base/os.h"
#include "core/vulkan/adapter.h"

typedef struct kc_logical {
    kc_refs refs;
    void (*destroy)(struct kc_logical *self); // the owner's, for when the last reference goes
    const kc_adapter *adapter;
    VkDevice handle;
    kc_device_functions vk;
    atomic_bool lost, closed;
    uint64_t buffer_alignment;
    uint32_t family_count, families[KC_MAX_FAMILIES]; // those that it has queues of
} kc_logical;

void kc_logical_release(kc_logical *logical);
bool kc_logical_failed(kc_logical *logical, VkResult result, const char *name);
bool kc_logical_refuse(const kc_logical *logical);

static inline void kc_logical_retain(kc_logical *logical) {
    kc_refs_add(&logical->refs);
}

static inline bool kc_logical_check(kc_logical *logical, VkResult result, const char *name) {
    return result >= VK_SUCCESS || kc_logical_failed(logical, result, name);
}

#define KC_CALL(logical, name, ...)                                                                \
    kc_logical_check(logical, KC_FALLIBLE((logical)->vk.name(__VA_ARGS__)), #name)
#define KC_CREATE(logical, name, info, result)                                                     \
    KC_CALL(logical, name, (logical)->handle, info, NULL, result)

// Fails after device loss and in a forked child, where not even a lock may be taken.
static inline bool kc_logical_responds(const kc_logical *logical) {
    return !(kc_forked() || atomic_load(&logical->lost)) || kc_logical_refuse(logical);
}

// Also fails once the device is closed.
static inline bool kc_logical_usable(const kc_logical *logical) {
    return kc_logical_responds(logical) &&
           (!atomic_load(&logical->closed) || kc_logical_refuse(logical));
}

static inline VkSharingMode kc_logical_sharing(const kc_logical *logical) {
    return logical->family_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE;
}
