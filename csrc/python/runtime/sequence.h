// Sequence: a recording of ops or captured calls, which can be evaluated many times.
#pragma once

#include "python/runtime/binding.h"

// A loop's temporaries are among the latest dropped.
#define KC_CAPTURE_SPARES 64

typedef struct Sequence {
    Child child;
    kc_queue *queue;
    kc_recording *recording; // NULL while empty
    PyObject *entries;       // a list of the ops, and of the names of captured calls
    PyObject *watched;       // a list of the Tensors and Images of captured calls, or NULL
    int64_t total_timestamps;
    uint32_t queue_number;
    uint64_t value;      // of the last submit, on the queue's timeline
    uint64_t checked_at; // the Manager's destructions when the entries were last all alive
    bool is_recording;
    unsigned long capturing_thread; // or 0
    struct Sequence *next_capture;

    // While it is capturing.
    uint64_t capture_number; // never 0, and never used again
    Spill spill;
    struct kc_pending *pending;
    kc_memory *dropped[KC_CAPTURE_SPARES]; // results that nothing can read any more
    int dropped_count;
} Sequence;

extern PyType_Spec sequence_spec;

// A negative `queue_index` means the queue of eager calls.
Sequence *sequence_new(Manager *manager, int64_t queue_index, int64_t total_timestamps);
PyObject *manager_sequence(Manager *self, ARGUMENTS);
// Waits until the sequence is not running, and checks that it can be used.
bool sequence_settle(Sequence *self);

// timestamps.c
PyObject *sequence_names(Sequence *self, PyObject *unused);
PyObject *sequence_timestamps(Sequence *self, PyObject *unused);
PyObject *sequence_timings(Sequence *self, PyObject *unused);
// Waits for all work and lists its commands. The profile ends even if that fails.
PyObject *profile_end(Manager *self);
