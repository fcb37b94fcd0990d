// The recorder's barriers: where they go, and what each covers. Needs the device's lock.
#pragma once

#include "core/submit/recorder.h"

// Starts as zeros for each command buffer.
typedef struct {
    unsigned recent;   // the scopes of commands since the last barrier
    unsigned earlier;  // and of those before it
    unsigned covered;  // the scopes that already see all the earlier commands
    unsigned for_host; // the scopes that wrote memory which the host reads
} kc_barriers;

// Emits a barrier if `command` needs one before it.
void kc_barriers_before(kc_recording *recording, const kc_command *command, kc_barriers *state);
// Makes what the recording wrote visible to the host, if the host can read any of it.
void kc_barriers_finish(const kc_recording *recording, const kc_barriers *state);
// Orders everything before it on `queue` before everything after.
void kc_barrier_all(const kc_device *device, const kc_queue *queue, VkCommandBuffer buffer);
