#include "core/memory/memory.h"

#include <inttypes.h>

#include "core/memory/images.h"

// Larger than any device, and small enough that no sum of sizes overflows.
#define MAX_BYTES ((uint64_t)1 << 48)
// A loop's temporaries are among the latest dropped, so the search need not go far.
#define LINGERING_PROBES 32

static bool has_own_buffer(const kc_memory *memory) {
    return memory->buffer && memory->buffer != memory->range.block->buffer;
}

static void destroy(kc_memory *memory) {
    kc_logical *logical = memory->memories->logical;
    if (memory->image)
        kc_image_destroy(memory);
    if (memory->range.block) {
        if (has_own_buffer(memory))
            logical->vk.DestroyBuffer(logical->handle, memory->buffer, NULL);
        kc_range_give(memory->memories->blocks, memory->range);
    }
    kc_free(memory);
}

static uint64_t padded(uint64_t size) {
    return kc_align(kc_max(size, 1), 4);
}

static kc_memory *take_over_lingering(kc_memories *memories, const kc_memory_request *request) {
    uint64_t wanted = kc_align(padded(request->size), KC_ALIGNMENT);
    kc_lock(&memories->lock);
    kc_memory **link = &memories->lingering, *found = NULL;
    for (int probe = 0; *link && probe < LINGERING_PROBES;
         probe++, link = &(*link)->next_lingering) {
        kc_memory *memory = *link;
        bool fits = has_own_buffer(memory)
                        ? padded(memory->capacity) == padded(request->size)
                        : memory->range.size >= wanted && memory->range.size <= wanted + wanted / 4;
        if (fits && memory->range.block->pool == request->pool) {
            found = memory;
            *link = memory->next_lingering;
            atomic_fetch_sub(&memories->lingering_bytes, memory->range.size);
            break;
        }
    }
    kc_unlock(&memories->lock);
    return found;
}

static bool place_buffer(kc_memory *memory, const kc_memory_request *request, bool grow) {
    kc_logical *logical = memory->memories->logical;
    // Only robustBufferAccess2 confines a shader to its binding; otherwise the buffer's end does.
    bool own_buffer = !logical->adapter->features.robustness2.robustBufferAccess2;
    uint64_t alignment = kc_max(KC_ALIGNMENT, own_buffer ? logical->buffer_alignment : 0);
    VkMemoryRequirements needs = {.size = kc_align(padded(request->size), alignment),
                                  .alignment = alignment,
                                  .memoryTypeBits = UINT32_MAX};
    if (!kc_range_take(memory->memories->blocks, request->pool, needs, grow, &memory->range))
        return false;
    const kc_block *block = memory->range.block;
    uint64_t offset = memory->range.offset;
    if (!block)
        return true;
    memory->address = block->address ? block->address + offset : 0;
    memory->host = block->mapped ? block->mapped + offset : NULL;
    if (own_buffer)
        return kc_buffer_create(logical, request->pool, padded(request->size), &memory->buffer) &&
               KC_CALL(logical, BindBufferMemory, logical->handle, memory->buffer, block->memory,
                       offset);
    memory->buffer = block->buffer;
    memory->buffer_offset = offset;
    return true;
}

static bool obtain(kc_memories *memories, const kc_memory_request *request, bool grow,
                   kc_memory **result) {
    *result = NULL;
    if (!kc_logical_usable(memories->logical))
        return false;
    if (request->size > MAX_BYTES)
        return kc_fail(KC_ERROR_OUT_OF_MEMORY,
                       "out of memory: %" PRIu64 " bytes is more than any "
                       "device has",
                       request->size);
    kc_memory *memory = request->device_only ? take_over_lingering(memories, request) : NULL;
    if (!memory) {
        memory = kc_alloc(1, sizeof *memory);
        if (!memory)
            return false;
        memory->memories = memories;
        bool placed = request->pool == KC_POOL_IMAGE ? !grow || kc_image_place(memory, request)
                                                     : place_buffer(memory, request, grow);
        if (!placed || !memory->range.block) {
            destroy(memory);
            return placed;
        }
        memory->place = memory->range.block->place + memory->range.offset;
    }
    atomic_store_explicit(&memory->refs, 1, memory_order_relaxed);
    memory->size = memory->capacity = request->size;
    memory->is_private = false;
    memory->needs_clear = request->pool == KC_POOL_IMAGE;
    atomic_fetch_add_explicit(&memories->bytes_in_use, memory->range.size, memory_order_relaxed);
    kc_logical_retain(memories->logical);
    *result = memory;
    return true;
}

bool kc_memory_try(kc_memories *memories, const kc_memory_request *request, kc_memory **memory) {
    return obtain(memories, request, false, memory);
}

kc_memory *kc_memory_create(kc_memories *memories, const kc_memory_request *request) {
    kc_memory *memory;
    obtain(memories, request, true, &memory);
    return memory;
}

static void release_one(kc_memory *memory) {
    kc_memories *memories = memory->memories;
    atomic_fetch_sub_explicit(&memories->bytes_in_use, memory->range.size, memory_order_relaxed);
    // The check is under the lock, or a reclaim could pass between it and the insertion.
    kc_lock(&memories->lock);
    bool idle = kc_moment_passed(&memory->usage.accessed, &memories->timelines);
    if (!idle) {
        memory->next_lingering = memories->lingering;
        memories->lingering = memory;
        atomic_fetch_add(&memories->lingering_bytes, memory->range.size);
    }
    kc_unlock(&memories->lock);
    if (idle)
        destroy(memory);
    kc_logical_release(memories->logical);
}

void kc_memory_release(kc_memory *memory) {
    while (memory && !kc_forked() && kc_refs_drop(&memory->refs)) {
        kc_memory *mirror = memory->mirror;
        release_one(memory);
        memory = mirror;
    }
}

void kc_memories_reclaim(kc_memories *memories) {
    kc_lock(&memories->lock);
    for (kc_memory **link = &memories->lingering; *link;) {
        kc_memory *memory = *link;
        if (kc_moment_passed(&memory->usage.accessed, &memories->timelines)) {
            *link = memory->next_lingering;
            atomic_fetch_sub(&memories->lingering_bytes, memory->range.size);
            destroy(memory);
        } else {
            link = &memory->next_lingering;
        }
    }
    kc_unlock(&memories->lock);
}
