// Blocks of Vulkan memory, in pools, and the ranges taken from them. Thread-safe.
#pragma once

#include "core/base/os.h"
#include "core/base/ranges.h"
#include "core/vulkan/logical.h"

// Every offset is a multiple of this: it meets any device's binding alignment.
#define KC_ALIGNMENT 256

typedef enum {
    KC_POOL_DEVICE,
    KC_POOL_HOST,     // cached, for host copies and staging
    KC_POOL_SHARED,   // on the device and mapped
    KC_POOL_WRITABLE, // as KC_POOL_SHARED, but the host only writes it, which is quick
    KC_POOL_IMAGE,    // apart from buffers, so bufferImageGranularity never applies
    KC_POOL_EXPORTED, // one block an allocation, which other APIs can import
    KC_POOL_COUNT
} kc_pool_kind;

typedef struct kc_block {
    struct kc_block *next;
    kc_pool_kind pool;
    uint32_t type;
    bool dedicated;           // to one large range at a time
    bool cached;              // by the host, which is otherwise very slow to read it
    uint64_t size, allocated; // as asked for, and as the driver rounded it
    uint64_t place;           // in the hazard tracker's address space
    VkDeviceMemory memory;
    VkBuffer buffer; // over the whole block; none for images
    VkDeviceAddress address;
    char *mapped; // or NULL
    kc_ranges ranges;
} kc_block;

typedef struct {
    kc_block *block;
    uint64_t offset, size;
} kc_range;

typedef struct {
    kc_logical *logical; // set by the owner, as the lock is
    kc_mutex lock;
    kc_block *pools[KC_POOL_COUNT]; // each with its latest block first
    uint64_t idle_bytes[KC_POOL_COUNT];
    uint64_t limit; // on `reserved`
    uint64_t next_place;
    bool unified;  // device memory is the host's own, and is mapped where its type allows
    bool writable; // the host can write to any of the device's memory
    _Atomic uint64_t count, reserved;
} kc_blocks;

// `limit` is 0 for the device's own.
void kc_blocks_init(kc_blocks *blocks, uint64_t limit, bool allow_unified);
void kc_blocks_destroy(kc_blocks *blocks);
// Frees every empty block.
void kc_blocks_purge(kc_blocks *blocks);

// Without `grow`, never calls the driver, and gives range->block NULL when no block has room.
bool kc_range_take(kc_blocks *blocks, kc_pool_kind pool, VkMemoryRequirements needs, bool grow,
                   kc_range *range);
void kc_range_give(kc_blocks *blocks, kc_range range);
// A buffer that still needs binding to memory of `pool`.
bool kc_buffer_create(kc_logical *logical, kc_pool_kind pool, uint64_t size, VkBuffer *buffer);
