// Device timestamps, for one recording. Not thread-safe.
#pragma once

#include "core/vulkan/logical.h"

typedef struct {
    VkQueryPool pool;
    uint32_t capacity, count;
} kc_timer;

// Forgets the timestamps taken so far, and makes room for `count`.
bool kc_timer_restart(kc_logical *logical, kc_timer *timer, size_t count);
// Takes the next timestamp, once everything before it in `buffer` has run.
void kc_timer_mark(kc_logical *logical, kc_timer *timer, VkCommandBuffer buffer);
// Call before each submit.
void kc_timer_rearm(kc_logical *logical, const kc_timer *timer);
// The timer->count ticks of a finished submission, for kc_free.
uint64_t *kc_timer_read(kc_logical *logical, const kc_timer *timer);
void kc_timer_destroy(kc_logical *logical, kc_timer *timer);
