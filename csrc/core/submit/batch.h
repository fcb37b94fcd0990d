// The open batch, into which eager commands go. It is its queue's next submission, so the
// memory that it uses is stamped with that value at once. A failed submit leaves it open.
#pragma once

#include "core/submit/queue.h"

typedef struct {
    kc_recording *recording; // NULL while nothing is stamped
    kc_moment waits;
    uint32_t length;
    uint64_t last_submit; // a time
} kc_batch;

// Thread-safe.
bool kc_batch_add(kc_device *device, const kc_command *command);
bool kc_batch_flush(kc_device *device);
// What the host must wait for before it reads `memory`, or with `writes`, writes it.
bool kc_host_access(kc_memory *memory, bool writes, kc_moment *moment);
// Fails if `memory` is mapped.
bool kc_memory_available(const kc_memory *memory);

// These need the device's lock.
bool kc_batch_submit(kc_device *device);
// Runs `commands` on `queue` after `waits`, submitting each batch as soon as it is full. After a
// failure, the commands up to some point still run.
bool kc_batch_stream(kc_device *device, kc_queue *queue, const kc_commands *commands,
                     const kc_moment *waits);
// Gives memory that needs_clear its zeros on `queue`, unless it is about to be `overwritten`.
bool kc_batch_initialize(kc_memory *memory, kc_queue *queue, bool overwritten);
