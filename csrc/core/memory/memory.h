// One allocation: a range of a buffer, or an image. Counted, and holds its device. Thread-safe.
//
// Submitted work does not hold memory. When the last reference goes while work is pending, the
// allocation lingers: later device commands may take it over with its history, and it returns to
// its block, where the host could be given it, only once that work has retired.
#pragma once

#include "core/memory/blocks.h"
#include "core/memory/ordering.h"
#include "core/vulkan/formats.h"

typedef struct kc_memories kc_memories;

typedef struct kc_memory {
    kc_refs refs;
    kc_memories *memories;
    kc_range range;
    uint64_t size;
    uint64_t capacity; // what was asked for; its owner may lower `size`, and raise it up to this
    uint64_t place;    // in the hazard tracker's address space
    VkBuffer buffer;
    uint64_t buffer_offset;
    VkDeviceAddress address;
    char *host; // or NULL

    VkImage image;
    VkImageView view;
    VkImageView normalized_view; // of integers, for storage; where the device has that format
    VkExtent3D extent;
    uint32_t dims;
    VkFormatFeatureFlags features; // of the image's format on this device
    struct kc_memory *mirror;      // a host copy that the recorder keeps equal to this image

    // Under the device's lock.
    kc_usage usage;
    bool needs_clear; // to zeros, before anything reads it
    size_t use_index; // scratch for the recorder

    // For the owner's pending results, under its lock; see array/pending.h.
    void *producer;  // the node that will compute it
    int holders;     // the Arrays that refer to it
    int readers;     // the inputs of nodes that read it
    bool is_private; // every write to it is seen

    atomic_bool mapped;
    struct kc_memory *next_lingering;
} kc_memory;

// A device's allocations. The owner sets the first three members and the lock.
struct kc_memories {
    kc_logical *logical;
    kc_blocks *blocks;
    kc_timelines timelines;
    kc_mutex lock;
    kc_memory *lingering; // the latest first
    _Atomic uint64_t lingering_bytes, bytes_in_use;
};

typedef struct {
    kc_pool_kind pool;
    uint64_t size;
    bool device_only;        // the host will not touch it without first waiting for its usage
    const kc_format *format; // for KC_POOL_IMAGE, with the two below
    VkExtent3D extent;
    uint32_t dims; // 2 or 3
} kc_memory_request;

// Quick, and asks the driver for no memory. False on an error; *memory is NULL if none is at hand.
bool kc_memory_try(kc_memories *memories, const kc_memory_request *request, kc_memory **memory);
kc_memory *kc_memory_create(kc_memories *memories, const kc_memory_request *request);
void kc_memory_release(kc_memory *memory);
// Returns lingering memory whose work has retired to its blocks.
void kc_memories_reclaim(kc_memories *memories);

static inline bool kc_memory_is_host_read(const kc_memory *memory) {
    return memory->host && memory->range.block->pool != KC_POOL_WRITABLE;
}

static inline kc_memory *kc_memory_retain(kc_memory *memory) {
    if (memory)
        kc_refs_add(&memory->refs);
    return memory;
}
