// A bounded map from bytes to counted objects, which drops the least recently used. Thread-safe.
#pragma once

#include "core/base/os.h"

// The first member of anything cached. The cache holds one of its references.
typedef struct kc_cached {
    kc_refs refs;
    void *owner; // not counted: every holder but the cache also holds the owner
    void (*destroy)(struct kc_cached *self);
    struct kc_cached *next_in_bucket, *older, *newer;
    uint64_t hash;
    size_t key_size;
    void *key;
} kc_cached;

#define KC_CACHE_BUCKETS 512

typedef struct {
    kc_mutex lock;
    kc_cached *buckets[KC_CACHE_BUCKETS], *oldest, *newest;
    size_t count;
    _Atomic uint64_t built; // how many were ever inserted
} kc_cache;

// A zeroed object of `size` bytes with one reference and a copy of the key, not yet in a cache.
void *kc_cached_create(void *owner, size_t size, void (*destroy)(kc_cached *), const void *key,
                       size_t key_size);
void kc_cached_release(kc_cached *cached);

void kc_cache_init(kc_cache *cache);
void kc_cache_destroy(kc_cache *cache);
// A new reference, or NULL without an error.
void *kc_cache_find(kc_cache *cache, const void *key, size_t key_size);
void kc_cache_insert(kc_cache *cache, kc_cached *cached);
// Drops what only the cache holds.
void kc_cache_purge(kc_cache *cache);
