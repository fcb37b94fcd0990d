// Ordering between queues, as arithmetic on their timelines. Not thread-safe: its owner locks.
#pragma once

#include "core/base/base.h"

#define KC_MAX_QUEUES 16

// A value on each queue's timeline. The moment has passed once every queue has reached its value.
typedef struct {
    uint64_t at[KC_MAX_QUEUES];
} kc_moment;

// How far each queue has come. The values may be read from any thread.
typedef struct {
    uint32_t count;
    const _Atomic uint64_t *completed[KC_MAX_QUEUES];
} kc_timelines;

// The submissions that use one allocation.
typedef struct {
    uint64_t written;   // the last write, on the timeline of `writer`
    uint32_t writer;    // a queue
    kc_moment accessed; // that write and the reads since; they come after all earlier uses
} kc_usage;

void kc_moment_merge(kc_moment *moment, const kc_moment *other);
// Adds to `waits` what must finish before the memory is read, or with `writes`, written.
void kc_usage_require(const kc_usage *usage, bool writes, uint32_t queue_count, kc_moment *waits);
// Notes a use by submission `value` of `queue`, which has waited as kc_usage_require said.
void kc_usage_note(kc_usage *usage, bool writes, uint32_t queue_count, uint32_t queue,
                   uint64_t value);

// Whether `moment` is known to have passed; the device is not asked.
static inline bool kc_moment_passed(const kc_moment *moment, const kc_timelines *timelines) {
    for (uint32_t i = 0; i < timelines->count; i++)
        if (moment->at[i] > atomic_load(timelines->completed[i]))
            return false;
    return true;
}
