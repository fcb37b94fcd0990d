#include "python/runtime/spill.h"

#include "python/runtime/blocking.h"
#include "python/runtime/sequence.h"

// Holds a long batch's parameters, and is little for a short capture to keep.
#define CHUNK_BYTES (16 * KC_KIB)

static bool renew(Manager *manager, Spill *spill, uint64_t size) {
    kc_pool_kind pool = manager->device->blocks.writable ? KC_POOL_WRITABLE : KC_POOL_HOST;
    kc_memory *chunk =
        allocate(manager, &(kc_memory_request){.pool = pool, .size = kc_max(size, CHUNK_BYTES)});
    if (!chunk || !manager_device(manager)) {
        kc_memory_release(chunk);
        return false;
    }
    spill_release(spill);
    spill->chunk = chunk;
    return true;
}

char *spill_reserve(Manager *manager, Sequence *capture, uint64_t size, kc_access *access) {
    if (!manager_device(manager))
        return NULL;
    Spill *spill = capture ? &capture->spill : &manager->spill;
    if ((!spill->chunk || spill->used + size > spill->chunk->size) && !renew(manager, spill, size))
        return NULL;
    *access = (kc_access){kc_memory_retain(spill->chunk), spill->used, size, false};
    spill->used += kc_align(size, KC_ALIGNMENT);
    return access->memory->host + access->offset;
}

void spill_release(Spill *spill) {
    kc_memory_release(spill->chunk);
    *spill = (Spill){0};
}
