// Recordings that are kept and can be submitted many times. Each holds its device and its memory.
// One thread at a time may use one, and only kc_replay_release while it is running.
#pragma once

#include "core/submit/queue.h"

kc_recording *kc_replay_create(kc_device *device, kc_queue *queue);
void kc_replay_release(kc_recording *recording);
bool kc_replay_add(kc_recording *recording, const kc_command *command);
// Submits after the open batch, `after` (may be NULL) and other queues' work on the same memory.
bool kc_replay_submit(kc_recording *recording, const kc_moment *after);
