// Host allocation, reference counts and small arithmetic. Everything here is thread-safe.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/error.h"

#define KC_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KC_KIB ((uint64_t)1 << 10)
#define KC_MIB ((uint64_t)1 << 20)
#define KC_GIB ((uint64_t)1 << 30)

// Zeroed memory, or NULL with the error set.
void *kc_alloc(size_t count, size_t size);
void *kc_duplicate(const void *bytes, size_t size);
void kc_free(void *memory);
int64_t kc_live_allocations(void);

// Makes room for `needed` items in the array that `items` points to. A failure changes nothing.
bool kc_grow(void *items, size_t *capacity, size_t needed, size_t size);
#define KC_RESERVE(items, capacity, needed)                                                        \
    ((needed) <= (capacity) || kc_grow((void *)&(items), &(capacity), (needed), sizeof *(items)))

uint64_t kc_hash(const void *bytes, size_t size);

typedef atomic_size_t kc_refs;

static inline void kc_refs_add(kc_refs *refs) {
    atomic_fetch_add_explicit(refs, 1, memory_order_relaxed);
}

// True for the caller that let go of the last reference.
static inline bool kc_refs_drop(kc_refs *refs) {
    return atomic_fetch_sub_explicit(refs, 1, memory_order_acq_rel) == 1;
}

static inline uint64_t kc_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t kc_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

// `alignment` is a power of two.
static inline uint64_t kc_align(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t kc_ceil_divide(uint64_t value, uint64_t divisor) {
    return value / divisor + (value % divisor != 0);
}
