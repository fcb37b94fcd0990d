#include "core/memory/blocks.h"

#include <inttypes.h>

// Blocks double from here, so small programs stay small and large ones need few allocations.
#define FIRST_BLOCK_BYTES (4 * KC_MIB)
#define LARGEST_BLOCK_BYTES (256 * KC_MIB)
// Larger ranges get a block of their own, which goes back to the driver whole.
#define LARGEST_SHARED_RANGE (16 * KC_MIB)
// Empty blocks are kept, because allocating takes up to 0.5 ms per MiB. These bound a pool's.
#define IDLE_DEVICE_BYTES (8 * KC_GIB)
#define IDLE_HOST_BYTES KC_GIB
#define IDLE_SHARE_OF_HEAP 4
// Without a resizable BAR the host sees only this much device memory, too little to rely on.
#define SMALL_BAR_BYTES (256 * KC_MIB)

#define DEVICE_LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define MAPPABLE (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define CACHED (MAPPABLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)

#define WISH_COUNT 4

static const VkMemoryType *type_of(const kc_blocks *blocks, uint32_t type) {
    return &blocks->logical->adapter->memory.memoryTypes[type];
}

static bool has_flags(const kc_blocks *blocks, uint32_t type, VkMemoryPropertyFlags flags) {
    return (type_of(blocks, type)->propertyFlags & flags) == flags;
}

// Vulkan lists plainer and faster types first, so the first match is the best.
static int find_type(const kc_blocks *blocks, uint32_t allowed, VkMemoryPropertyFlags flags) {
    for (uint32_t type = 0; type < blocks->logical->adapter->memory.memoryTypeCount; type++)
        if ((allowed >> type & 1) && has_flags(blocks, type, flags))
            return (int)type;
    return -1;
}

static int choose_type(const kc_blocks *blocks, kc_pool_kind pool, uint32_t allowed) {
    // A wish of 0 takes any type.
    static const VkMemoryPropertyFlags WISHES[KC_POOL_COUNT][WISH_COUNT] = {
        [KC_POOL_DEVICE] = {DEVICE_LOCAL},
        [KC_POOL_HOST] = {CACHED, MAPPABLE, MAPPABLE, MAPPABLE},
        [KC_POOL_SHARED] = {DEVICE_LOCAL | CACHED, DEVICE_LOCAL | MAPPABLE, CACHED, MAPPABLE},
        [KC_POOL_WRITABLE] = {DEVICE_LOCAL | MAPPABLE, MAPPABLE, MAPPABLE, MAPPABLE},
        [KC_POOL_IMAGE] = {DEVICE_LOCAL},
        [KC_POOL_EXPORTED] = {DEVICE_LOCAL},
    };
    static const VkMemoryPropertyFlags WHEN_UNIFIED[WISH_COUNT] = {
        DEVICE_LOCAL | CACHED, DEVICE_LOCAL | MAPPABLE, DEVICE_LOCAL};
    const VkMemoryPropertyFlags *wishes =
        pool == KC_POOL_DEVICE && blocks->unified ? WHEN_UNIFIED : WISHES[pool];
    int type = -1;
    for (int wish = 0; wish < WISH_COUNT && type < 0; wish++)
        type = find_type(blocks, allowed, wishes[wish]);
    return type;
}

static uint64_t heap_size(const kc_blocks *blocks, uint32_t type) {
    return blocks->logical->adapter->memory.memoryHeaps[type_of(blocks, type)->heapIndex].size;
}

// A bit for each type that draws on the same heap as `type`.
static uint32_t types_of_heap(const kc_blocks *blocks, uint32_t type) {
    uint32_t types = 0;
    for (uint32_t other = 0; other < blocks->logical->adapter->memory.memoryTypeCount; other++)
        if (type_of(blocks, other)->heapIndex == type_of(blocks, type)->heapIndex)
            types |= (uint32_t)1 << other;
    return types;
}

static bool is_in_host_ram(const kc_blocks *blocks, kc_pool_kind pool) {
    return pool == KC_POOL_HOST || !kc_adapter_is_discrete(blocks->logical->adapter);
}

// Whether a block that its heap has no room for may go to another. A card's arrays may not: across
// the bus they would be many times slower, with nothing to show why.
static bool may_overflow(const kc_blocks *blocks, const kc_block *block) {
    return is_in_host_ram(blocks, KC_POOL_DEVICE) ||
           (block->pool == KC_POOL_SHARED && heap_size(blocks, block->type) <= SMALL_BAR_BYTES);
}

bool kc_buffer_create(kc_logical *logical, kc_pool_kind pool, uint64_t size, VkBuffer *buffer) {
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = pool == KC_POOL_EXPORTED ? &external : NULL,
        .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                 VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT,
        .sharingMode = kc_logical_sharing(logical),
        .queueFamilyIndexCount = logical->family_count,
        .pQueueFamilyIndices = logical->families,
    };
    if (logical->adapter->features.v12.bufferDeviceAddress)
        info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    return KC_CREATE(logical, CreateBuffer, &info, buffer);
}

static void destroy_block(kc_blocks *blocks, kc_block *block) {
    kc_logical *logical = blocks->logical;
    logical->vk.DestroyBuffer(logical->handle, block->buffer, NULL);
    if (block->memory) {
        logical->vk.FreeMemory(logical->handle, block->memory, NULL);
        atomic_fetch_sub(&blocks->count, 1);
    }
    atomic_fetch_sub(&blocks->reserved, block->size);
    kc_ranges_destroy(&block->ranges);
    kc_free(block);
}

static bool too_large(uint64_t size, uint64_t limit, const char *what) {
    return kc_fail(KC_ERROR_OUT_OF_MEMORY,
                   "out of memory: cannot allocate %" PRIu64 " bytes; %s is %" PRIu64 " bytes",
                   size, what, limit);
}

static bool allocate_as_type(kc_blocks *blocks, kc_block *block, VkMemoryRequirements needs) {
    kc_logical *logical = blocks->logical;
    if (needs.size > heap_size(blocks, block->type))
        return too_large(needs.size, heap_size(blocks, block->type), "the device's heap");
    VkExportMemoryAllocateInfo exported = {.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                           .handleTypes =
                                               VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    bool addressed = block->buffer && logical->adapter->features.v12.bufferDeviceAddress;
    VkMemoryAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext =
            &(VkMemoryAllocateFlagsInfo){
                .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                .pNext = block->pool == KC_POOL_EXPORTED ? &exported : NULL,
                .flags = addressed ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0},
        .allocationSize = needs.size,
        .memoryTypeIndex = block->type,
    };
    if (!KC_CREATE(logical, AllocateMemory, &info, &block->memory)) {
        if (kc_last_error()->kind == KC_ERROR_OUT_OF_MEMORY)
            too_large(needs.size, atomic_load(&blocks->reserved) - block->size,
                      "the driver refused, and what this Manager holds");
        return false;
    }
    block->allocated = needs.size;
    atomic_fetch_add(&blocks->count, 1);
    return true;
}

static bool allocate(kc_blocks *blocks, kc_block *block, VkMemoryRequirements needs) {
    uint32_t allowed = needs.memoryTypeBits;
    int type = choose_type(blocks, block->pool, allowed);
    if (type < 0)
        return kc_fail(KC_ERROR_OTHER, "the device has no memory type that suits this use");
    for (; type >= 0; type = choose_type(blocks, block->pool, allowed)) {
        block->type = (uint32_t)type;
        if (allocate_as_type(blocks, block, needs))
            return true;
        if (kc_last_error()->kind != KC_ERROR_OUT_OF_MEMORY || !may_overflow(blocks, block))
            break;
        allowed &= ~types_of_heap(blocks, block->type);
    }
    return false;
}

static bool back_block(kc_blocks *blocks, kc_block *block, uint32_t allowed_types) {
    kc_logical *logical = blocks->logical;
    VkMemoryRequirements needs = {.size = block->size, .memoryTypeBits = allowed_types};
    if (block->pool == KC_POOL_EXPORTED && KC_ON_WINDOWS)
        return kc_fail(KC_ERROR_OTHER, "sharing memory with CUDA is not supported on Windows");
    if (block->pool == KC_POOL_EXPORTED && !logical->adapter->features.other.externalMemoryFd)
        return kc_fail(KC_ERROR_OTHER,
                       "shareable memory needs VK_KHR_external_memory_fd, which this device lacks");
    if (block->pool == KC_POOL_IMAGE)
        return allocate(blocks, block, needs);
    if (!kc_buffer_create(logical, block->pool, block->size, &block->buffer))
        return false;
    logical->vk.GetBufferMemoryRequirements(logical->handle, block->buffer, &needs);
    if (!allocate(blocks, block, needs) ||
        !KC_CALL(logical, BindBufferMemory, logical->handle, block->buffer, block->memory, 0))
        return false;
    if (logical->adapter->features.v12.bufferDeviceAddress)
        block->address = logical->vk.GetBufferDeviceAddress(
            logical->handle,
            &(VkBufferDeviceAddressInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = block->buffer});
    bool mapped = block->pool == KC_POOL_HOST || block->pool == KC_POOL_SHARED ||
                  block->pool == KC_POOL_WRITABLE ||
                  (block->pool == KC_POOL_DEVICE && blocks->unified &&
                   has_flags(blocks, block->type, MAPPABLE));
    block->cached = has_flags(blocks, block->type, CACHED);
    return !mapped || KC_CALL(logical, MapMemory, logical->handle, block->memory, 0, VK_WHOLE_SIZE,
                              0, (void **)&block->mapped);
}

// maxMemoryAllocationSize only says where an allocation may start to fail. NVIDIA gives 4 GiB and
// allocates far more, so the driver is left to answer.
static kc_block *create_block(kc_blocks *blocks, kc_pool_kind pool, uint64_t size, uint32_t types) {
    uint64_t largest = blocks->logical->adapter->v13.maxBufferSize;
    if (size > largest) {
        too_large(size, largest, "the device's limit for one allocation");
        return NULL;
    }
    kc_block *block = kc_alloc(1, sizeof *block);
    if (!block)
        return NULL;
    *block = (kc_block){.pool = pool, .size = size};
    bool allowed = atomic_fetch_add(&blocks->reserved, size) + size <= blocks->limit ||
                   too_large(size, blocks->limit, "the memory limit of this Manager");
    if (allowed && kc_ranges_init(&block->ranges, size) && back_block(blocks, block, types))
        return block;
    destroy_block(blocks, block);
    return NULL;
}

static bool wants_own_block(kc_pool_kind pool, uint64_t size) {
    return size > LARGEST_SHARED_RANGE || pool == KC_POOL_EXPORTED;
}

static bool take_from_pool(kc_blocks *blocks, kc_pool_kind pool, VkMemoryRequirements needs,
                           kc_range *range) {
    bool own = wants_own_block(pool, needs.size);
    for (kc_block *block = blocks->pools[pool]; block; block = block->next) {
        bool was_idle = !block->ranges.taken;
        bool fits = !own || (was_idle && block->size <= needs.size + needs.size / 4);
        if (block->dedicated != own || !fits || !(needs.memoryTypeBits >> block->type & 1))
            continue;
        if (!kc_ranges_prepare(&block->ranges))
            return false;
        if (kc_ranges_take(&block->ranges, needs.size, needs.alignment, &range->offset)) {
            blocks->idle_bytes[pool] -= was_idle ? block->size : 0;
            range->block = block;
            break;
        }
    }
    return true;
}

static uint64_t next_block_size(const kc_blocks *blocks, kc_pool_kind pool, uint64_t needed) {
    if (wants_own_block(pool, needed))
        return needed;
    uint64_t size = FIRST_BLOCK_BYTES;
    for (const kc_block *block = blocks->pools[pool]; block; block = block->next)
        if (!block->dedicated)
            size = kc_max(size, block->size * 2);
    size = kc_min(size, kc_min(LARGEST_BLOCK_BYTES, kc_align(blocks->limit / 8, KC_ALIGNMENT)));
    return kc_max(size, needed);
}

bool kc_range_take(kc_blocks *blocks, kc_pool_kind pool, VkMemoryRequirements needs, bool grow,
                   kc_range *range) {
    *range = (kc_range){.size = needs.size};
    kc_lock(&blocks->lock);
    bool searched = take_from_pool(blocks, pool, needs, range);
    uint64_t size = range->block ? 0 : next_block_size(blocks, pool, needs.size);
    kc_unlock(&blocks->lock);
    if (!searched || range->block || !grow)
        return searched;

    kc_block *block = create_block(blocks, pool, size, needs.memoryTypeBits);
    if (!block && size > needs.size && atomic_load(&blocks->reserved) + size > blocks->limit)
        block = create_block(blocks, pool, needs.size, needs.memoryTypeBits);
    if (!block)
        return false;
    block->dedicated = wants_own_block(pool, needs.size);
    kc_ranges_take(&block->ranges, needs.size, needs.alignment, &range->offset);
    range->block = block;
    kc_lock(&blocks->lock);
    block->place = blocks->next_place;
    blocks->next_place += block->size;
    block->next = blocks->pools[pool];
    blocks->pools[pool] = block;
    kc_unlock(&blocks->lock);
    return true;
}

// Frees empty blocks, oldest first, until they total at most `kept`.
static void trim(kc_blocks *blocks, kc_pool_kind pool, uint64_t kept) {
    while (blocks->idle_bytes[pool] > kept) {
        kc_block **oldest = NULL;
        for (kc_block **link = &blocks->pools[pool]; *link; link = &(*link)->next)
            oldest = (*link)->ranges.taken ? oldest : link;
        if (!oldest)
            return;
        kc_block *block = *oldest;
        *oldest = block->next;
        blocks->idle_bytes[pool] -= block->size;
        destroy_block(blocks, block);
    }
}

void kc_range_give(kc_blocks *blocks, kc_range range) {
    kc_block *block = range.block;
    kc_lock(&blocks->lock);
    kc_ranges_give(&block->ranges, range.offset, range.size);
    if (!block->ranges.taken) {
        uint64_t kept =
            kc_min(is_in_host_ram(blocks, block->pool) ? IDLE_HOST_BYTES : IDLE_DEVICE_BYTES,
                   heap_size(blocks, block->type) / IDLE_SHARE_OF_HEAP);
        blocks->idle_bytes[block->pool] += block->size;
        trim(blocks, block->pool, block->pool == KC_POOL_EXPORTED ? 0 : kept);
    }
    kc_unlock(&blocks->lock);
}

void kc_blocks_purge(kc_blocks *blocks) {
    kc_lock(&blocks->lock);
    for (int pool = 0; pool < KC_POOL_COUNT; pool++)
        trim(blocks, (kc_pool_kind)pool, 0);
    kc_unlock(&blocks->lock);
}

void kc_blocks_init(kc_blocks *blocks, uint64_t limit, bool allow_unified) {
    blocks->unified = allow_unified && is_in_host_ram(blocks, KC_POOL_DEVICE);
    int mappable = find_type(blocks, UINT32_MAX, DEVICE_LOCAL | MAPPABLE);
    blocks->writable = allow_unified && !blocks->unified && mappable >= 0 &&
                       heap_size(blocks, (uint32_t)mappable) > SMALL_BAR_BYTES;
    // A CPU driver never refuses memory, and the kernel would kill the process instead.
    bool on_cpu = blocks->logical->adapter->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    blocks->limit = limit ? limit : on_cpu ? kc_physical_memory() / 4 * 3 : UINT64_MAX;
}

void kc_blocks_destroy(kc_blocks *blocks) {
    kc_blocks_purge(blocks);
    kc_mutex_destroy(&blocks->lock);
}
