// The merging free list of one block. Not thread-safe: its owner locks.
#pragma once

#include "core/base/base.h"

typedef struct {
    uint64_t start, end;
} kc_span;

typedef struct {
    kc_span *free; // sorted, and no two touch
    size_t count, capacity;
    size_t taken;     // ranges handed out and not yet given back
    size_t cursor;    // where the next search starts
    uint64_t largest; // no free span is longer
} kc_ranges;

bool kc_ranges_init(kc_ranges *ranges, uint64_t size);
void kc_ranges_destroy(kc_ranges *ranges);
// Call before each take. It reserves room so that neither taking nor giving back can fail.
bool kc_ranges_prepare(kc_ranges *ranges);
// False when nothing fits. `size` is above 0 and `alignment` is a power of two.
bool kc_ranges_take(kc_ranges *ranges, uint64_t size, uint64_t alignment, uint64_t *offset);
void kc_ranges_give(kc_ranges *ranges, uint64_t offset, uint64_t size);

// The index of the first of `count` sorted, disjoint spans that ends after `position`.
size_t kc_spans_search(const kc_span *spans, size_t count, uint64_t position);
// Adds `span` to sorted, disjoint spans, merging what it touches. There is room for one more.
void kc_spans_insert(kc_span *spans, size_t *count, kc_span span);
