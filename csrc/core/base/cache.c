#include "core/base/cache.h"

#include <string.h>

// Above the working set of real programs, yet tens of megabytes of pipelines at most.
#define MAX_ENTRIES 512

void *kc_cached_create(void *owner, size_t size, void (*destroy)(kc_cached *), const void *key,
                       size_t key_size) {
    kc_cached *cached = kc_alloc(1, size + key_size);
    if (cached)
        *cached = (kc_cached){.refs = 1,
                              .owner = owner,
                              .destroy = destroy,
                              .hash = kc_hash(key, key_size),
                              .key_size = key_size,
                              .key = memcpy((char *)cached + size, key, key_size)};
    return cached;
}

void kc_cached_release(kc_cached *cached) {
    if (!cached || kc_forked() || !kc_refs_drop(&cached->refs))
        return;
    cached->destroy(cached);
    kc_free(cached);
}

static void unlink_age(kc_cache *cache, kc_cached *cached) {
    *(cached->older ? &cached->older->newer : &cache->oldest) = cached->newer;
    *(cached->newer ? &cached->newer->older : &cache->newest) = cached->older;
}

static void link_newest(kc_cache *cache, kc_cached *cached) {
    cached->older = cache->newest;
    cached->newer = NULL;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = cached;
    cache->newest = cached;
}

static void evict(kc_cache *cache, kc_cached *cached) {
    kc_cached **link = &cache->buckets[cached->hash % KC_CACHE_BUCKETS];
    while (*link != cached)
        link = &(*link)->next_in_bucket;
    *link = cached->next_in_bucket;
    unlink_age(cache, cached);
    cache->count--;
    kc_cached_release(cached);
}

void kc_cache_init(kc_cache *cache) {
    kc_mutex_init(&cache->lock);
}

void kc_cache_destroy(kc_cache *cache) {
    kc_cache_purge(cache);
    kc_mutex_destroy(&cache->lock);
}

void *kc_cache_find(kc_cache *cache, const void *key, size_t key_size) {
    uint64_t hash = kc_hash(key, key_size);
    kc_lock(&cache->lock);
    kc_cached *cached = cache->buckets[hash % KC_CACHE_BUCKETS];
    while (cached && (cached->hash != hash || cached->key_size != key_size ||
                      memcmp(cached->key, key, key_size) != 0))
        cached = cached->next_in_bucket;
    if (cached) {
        kc_refs_add(&cached->refs);
        unlink_age(cache, cached);
        link_newest(cache, cached);
    }
    kc_unlock(&cache->lock);
    return cached;
}

void kc_cache_insert(kc_cache *cache, kc_cached *cached) {
    kc_refs_add(&cached->refs);
    atomic_fetch_add(&cache->built, 1);
    kc_lock(&cache->lock);
    if (cache->count == MAX_ENTRIES)
        evict(cache, cache->oldest);
    kc_cached **bucket = &cache->buckets[cached->hash % KC_CACHE_BUCKETS];
    cached->next_in_bucket = *bucket;
    *bucket = cached;
    link_newest(cache, cached);
    cache->count++;
    kc_unlock(&cache->lock);
}

void kc_cache_purge(kc_cache *cache) {
    kc_lock(&cache->lock);
    for (kc_cached *cached = cache->oldest, *next; cached; cached = next) {
        next = cached->newer;
        if (atomic_load(&cached->refs) == 1)
            evict(cache, cached);
    }
    kc_unlock(&cache->lock);
}
