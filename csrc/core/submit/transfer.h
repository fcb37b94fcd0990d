// Moves bytes between ordinary host memory and a buffer, in steps, so that the caller can notice
// signals. One thread uses a transfer, and holds the buffer and the host memory meanwhile.
#pragma once

#include "core/submit/queue.h"

// Up to this size an upload never waits for the device.
#define KC_SMALL_TRANSFER (512 * KC_KIB)
// One being filled, one in flight, and two to absorb jitter.
#define KC_STAGING_SLOTS 4

typedef struct {
    kc_memory *memory;
    uint64_t offset, size;
    char *host;
    bool upload;

    // Start as zeros.
    uint64_t issued, finished; // bytes
    bool has_waited;
    bool knows_turn;
    kc_moment turn; // when the work that came before this transfer has finished
    kc_memory *staging[KC_STAGING_SLOTS];
} kc_transfer;

// Memory for `size` bytes that are about to be uploaded, placed so that this is quickest.
kc_memory_request kc_upload_target(const kc_device *device, uint64_t size);
// Works for about one slice. It may be called again after a failure. An upload is done as soon as
// the host memory has been read; later commands are ordered after it.
kc_progress kc_transfer_advance(kc_transfer *transfer);
void kc_transfer_end(kc_transfer *transfer);
