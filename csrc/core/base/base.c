#include "core/base/base.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/faults.h"

static atomic_int_fast64_t live_allocations;

static void *out_of_memory(size_t count, size_t size) {
    kc_set_error(KC_ERROR_OUT_OF_MEMORY, "out of host memory: %zu items of %zu bytes", count, size);
    return NULL;
}

void *kc_alloc(size_t count, size_t size) {
    void *memory = kc_fault_due(KC_FAULT_HOST) ? NULL : calloc(kc_max(count, 1), kc_max(size, 1));
    if (!memory)
        return out_of_memory(count, size);
    atomic_fetch_add_explicit(&live_allocations, 1, memory_order_relaxed);
    return memory;
}

void *kc_duplicate(const void *bytes, size_t size) {
    void *copy = kc_alloc(size, 1);
    if (copy && size)
        memcpy(copy, bytes, size);
    return copy;
}

void kc_free(void *memory) {
    if (!memory)
        return;
    atomic_fetch_sub_explicit(&live_allocations, 1, memory_order_relaxed);
    free(memory);
}

int64_t kc_live_allocations(void) {
    return atomic_load(&live_allocations);
}

bool kc_grow(void *items, size_t *capacity, size_t needed, size_t size) {
    size_t count = kc_max(kc_max(needed, 8), *capacity * 2), bytes;
    void *old, *grown = NULL;
    memcpy((void *)&old, items, sizeof old);
    if (!__builtin_mul_overflow(count, size, &bytes) && !kc_fault_due(KC_FAULT_HOST))
        grown = realloc(old, bytes);
    if (!grown) {
        out_of_memory(count, size);
        return false;
    }
    if (!*capacity)
        atomic_fetch_add_explicit(&live_allocations, 1, memory_order_relaxed);
    memcpy(items, (void *)&grown, sizeof grown);
    *capacity = count;
    return true;
}

// Each step is a bijection of the state, so a change to any one word changes the hash.
static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15u;
    return state ^ (state >> 29);
}

uint64_t kc_hash(const void *bytes, size_t size) {
    const unsigned char *at = bytes;
    uint64_t state = mix(1, size), word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        state = mix(state, word);
    }
    word = 0;
    if (size)
        memcpy(&word, at, size);
    return mix(mix(state, word), 0);
}
