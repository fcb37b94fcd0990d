#include "python/runtime/blocking.h"

#include "core/base/host_copy.h"
#include "core/submit/transfer.h"
#include "python/array/settle.h"

// With more than this waiting to be reused, it is better to wait for it than to allocate.
#define MAX_LINGERING_BYTES (256 * KC_MIB)
// Shorter copies keep the GIL: getting it back from a busy thread can take milliseconds.
#define LONG_COPY_BYTES (512 * KC_KIB)

static atomic_int threads_in_core;

PyThreadState *release_gil(void) {
    atomic_fetch_add(&threads_in_core, 1);
    return PyEval_SaveThread();
}

void acquire_gil(PyThreadState *thread) {
    atomic_fetch_sub(&threads_in_core, 1);
    PyEval_RestoreThread(thread);
}

void finish_at_exit(void) {
    // A daemon thread still in the driver or the compiler would crash when they are torn down.
    while (!kc_forked() && atomic_load(&threads_in_core))
        kc_yield();
    kc_devices_finish();
}

kc_progress wait_until(Manager *manager, const kc_moment *moment, uint64_t timeout) {
    kc_device *device = manager->device;
    // Manager.destroy() has waited for everything.
    if (!device)
        return KC_DONE;
    kc_device_retain(device);
    uint64_t start = timeout == FOREVER ? 0 : kc_now(), left = timeout;
    kc_progress progress = KC_PENDING;
    for (bool fresh = true; progress == KC_PENDING && (fresh || left); fresh = false) {
        if (!timeout || kc_device_passed(device, moment))
            progress = kc_device_wait(device, moment, 0, false);
        else
            WITHOUT_GIL(progress = kc_device_wait(device, moment, left, fresh));
        if (!core(progress != KC_FAILED) || (progress == KC_PENDING && PyErr_CheckSignals() < 0))
            progress = KC_FAILED;
        if (timeout != FOREVER)
            left = timeout - kc_min(timeout, kc_now() - start);
    }
    kc_device_release(device);
    return progress == KC_FAILED || log_driver_messages() ? progress : KC_FAILED;
}

bool wait_for_all(Manager *manager) {
    kc_device *device = manager_device(manager);
    if (!device)
        return false;
    kc_moment horizon = kc_device_horizon(device);
    return wait_until(manager, &horizon, FOREVER) == KC_DONE;
}

bool wait_for_memory(Manager *manager, kc_memory *memory) {
    kc_moment moment = {0};
    return core(kc_host_access(memory, true, &moment)) &&
           wait_until(manager, &moment, FOREVER) == KC_DONE;
}

bool keep_pace(Manager *manager) {
    kc_moment moment;
    if (manager->device && kc_device_backlog(manager->device, &moment))
        return wait_until(manager, &moment, FOREVER) == KC_DONE;
    return log_driver_messages();
}

// Pending results keep their inputs alive. Computing them can need memory in turn.
static bool release_pinned(Manager *manager) {
    if (manager->is_making_room)
        return true;
    manager->is_making_room = true;
    bool settled = settle(&(Stream){.manager = manager, .saves_memory = true}, NULL, 0);
    manager->is_making_room = false;
    return settled;
}

// After a failure for want of memory, frees what it can. Any other failure is raised.
static bool make_room(Manager *manager, kc_device *device) {
    if (kc_last_error()->kind != KC_ERROR_OUT_OF_MEMORY)
        return FAIL(raise_core());
    PyGC_Collect();
    if (!release_pinned(manager) || !wait_for_all(manager))
        return false;
    WITHOUT_GIL(kc_device_purge(device, false));
    return true;
}

static kc_memory *allocate_slowly(Manager *manager, kc_device *device,
                                  const kc_memory_request *request) {
    if (!core(kc_device_catch_up(device)))
        return NULL;
    kc_memory *memory;
    if (atomic_load(&device->memories.lingering_bytes) > MAX_LINGERING_BYTES &&
        (!core(kc_memory_try(&device->memories, request, &memory)) || memory ||
         !wait_for_all(manager)))
        return memory;
    WITHOUT_GIL(memory = kc_memory_create(&device->memories, request));
    if (memory || !make_room(manager, device))
        return memory;
    WITHOUT_GIL(memory = kc_memory_create(&device->memories, request));
    return memory ? memory : raise_core();
}

kc_memory *allocate(Manager *manager, const kc_memory_request *request) {
    kc_device *device = manager_device(manager);
    kc_memory *memory = NULL;
    if (!device || !core(kc_memory_try(&device->memories, request, &memory)) || memory)
        return memory;
    memory = allocate_slowly(manager, kc_device_retain(device), request);
    kc_device_release(device);
    return memory;
}

bool transfer(Manager *manager, kc_memory *memory, uint64_t offset, uint64_t size, void *host,
              bool upload) {
    kc_transfer moving = {.memory = kc_memory_retain(memory),
                          .offset = offset,
                          .size = size,
                          .host = host,
                          .upload = upload};
    kc_access access = {memory, offset, size, upload};
    bool is_ready =
        !kc_access_meets_pending(&access) || settle(&(Stream){.manager = manager}, &access, 1);
    kc_progress progress = is_ready ? KC_PENDING : KC_FAILED;
    for (bool made_room = false; progress == KC_PENDING;) {
        if (upload && size <= KC_SMALL_TRANSFER)
            progress = kc_transfer_advance(&moving);
        else
            WITHOUT_GIL(progress = kc_transfer_advance(&moving));
        if (progress == KC_FAILED &&
            (made_room ? FAIL(raise_core()) : make_room(manager, kc_device_of(memory)))) {
            made_room = true;
            progress = KC_PENDING;
        }
        if (progress == KC_PENDING && PyErr_CheckSignals() < 0)
            progress = KC_FAILED;
    }
    kc_transfer_end(&moving);
    kc_memory_release(memory);
    return progress == KC_DONE && keep_pace(manager);
}

void copy_host_memory(void *destination, const void *source, size_t size) {
    if (size < LONG_COPY_BYTES)
        kc_host_copy(destination, source, size);
    else
        WITHOUT_GIL(kc_host_copy(destination, source, size));
}
