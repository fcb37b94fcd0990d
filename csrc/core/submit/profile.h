// Device time for each command submitted while profiling is on. Thread-safe.
#pragma once

#include "core/submit/recorder.h"

typedef struct {
    char label[KC_LABEL_BYTES];
    bool is_kernel;
    uint32_t queue;
    uint64_t start, ticks, bytes;
} kc_profile_entry;

typedef struct {
    bool on, incomplete;
    kc_profile_entry *entries;
    size_t count, capacity;
} kc_profile;

bool kc_profile_begin(kc_device *device);
// Stops profiling and hands over what has retired; the entries are for kc_free.
kc_profile kc_profile_end(kc_device *device);
// Takes the times of a finished, profiled recording. Needs the device's lock.
void kc_profile_collect(const kc_recording *recording);
