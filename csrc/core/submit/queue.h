// Queues: submitting, ordering, retiring and waiting.
#pragma once

#include "core/submit/recorder.h"

struct kc_queue {
    VkQueue handle;
    uint32_t index, family, index_in_family, timestamp_bits;
    bool computes;
    VkSemaphore timeline;
    _Atomic uint64_t submitted, completed;

    // Under the device's lock.
    VkCommandPool pool;
    VkCommandBuffer separator;     // goes before a recording when the queue is busy
    kc_recording *oldest, *newest; // in flight
    kc_recording *spare;
    uint32_t spare_count;
};

typedef enum { KC_FAILED, KC_PENDING, KC_DONE } kc_progress;

// The longest that a wait keeps its caller from noticing a signal.
#define KC_WAIT_SLICE (20 * KC_MILLISECOND)

bool kc_queue_init(kc_device *device, kc_queue *queue);
void kc_queue_destroy(kc_device *device, kc_queue *queue);

// These two need the device's lock. A failed submit changes nothing, or loses the device.
bool kc_queue_submit(kc_recording *recording, const kc_moment *waits);
void kc_queues_retire(kc_device *device);

// The rest is thread-safe.
// Asks the device how far `queue` has come.
bool kc_queue_poll(kc_device *device, kc_queue *queue);
// Waits for at most `timeout` nanoseconds or one slice, with no lock held, and submits the open
// batch if `moment` needs it. `fresh` is for a wait's first call, which polls before it blocks.
kc_progress kc_device_wait(kc_device *device, const kc_moment *moment, uint64_t timeout,
                           bool fresh);
// Retires whatever has finished, without waiting.
bool kc_device_catch_up(kc_device *device);
// When all work so far, submitted or still batched, will have finished.
kc_moment kc_device_horizon(kc_device *device);
// Whether too much is in flight; if so, the caller should wait for *moment before adding more.
bool kc_device_backlog(const kc_device *device, kc_moment *moment);

static inline uint64_t kc_queue_elapsed(const kc_queue *queue, uint64_t start, uint64_t end) {
    return (end - start) & (UINT64_MAX >> (64 - queue->timestamp_bits));
}
