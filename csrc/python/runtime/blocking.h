// Core calls that can take long. Each releases the GIL, notices signals, and raises on failure.
#pragma once

#include "python/runtime/binding.h"

#define FOREVER UINT64_MAX

PyThreadState *release_gil(void);
void acquire_gil(PyThreadState *thread);
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *thread = release_gil();                                                     \
        statement;                                                                                 \
        acquire_gil(thread);                                                                       \
    } while (0)

// For Py_AtExit: lets threads leave the core, then waits for every device.
void finish_at_exit(void);

// KC_PENDING means that `timeout` nanoseconds ran out.
kc_progress wait_until(Manager *manager, const kc_moment *moment, uint64_t timeout);
bool wait_for_all(Manager *manager);
// Waits until the host may read and write `memory`.
bool wait_for_memory(Manager *manager, kc_memory *memory);
// Waits if too much work is in flight.
bool keep_pace(Manager *manager);

// On exhaustion: finishes work, frees caches and tries again.
kc_memory *allocate(Manager *manager, const kc_memory_request *request);
bool transfer(Manager *manager, kc_memory *memory, uint64_t offset, uint64_t size, void *host,
              bool upload);
void copy_host_memory(void *destination, const void *source, size_t size);
