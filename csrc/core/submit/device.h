// The owner of a logical device and of all that is made on it. Counted; thread-safe.
//
// Locks are taken in this order: the list of devices, `lock`, memories.lock, blocks.lock. None is
// held across a wait for the device.
#pragma once

#include "core/memory/cuda.h"
#include "core/submit/batch.h"
#include "core/submit/cost.h"
#include "core/submit/hazards.h"
#include "core/submit/profile.h"

struct kc_device {
    kc_logical logical; // first, so that it leads back here
    kc_device *next;    // among the devices that may still have work
    kc_adapter adapter;
    bool prints;  // the layer passes on debugPrintfEXT
    bool fuses;   // elementwise results may wait
    bool boosted; // it holds the CUDA context of `cuda_handle`, until it is closed
    int cuda_handle;
    kc_budget budget;

    uint32_t queue_count;
    kc_queue queues[KC_MAX_QUEUES];
    kc_queue *primary;  // runs eager commands
    kc_queue *transfer; // runs large uploads and downloads; may be the primary
    size_t requested_count;
    kc_queue **requested; // by queue_index

    kc_blocks blocks;
    kc_memories memories;
    kc_pipelines pipelines;

    kc_mutex lock; // over the queues, recordings, every memory's usage, and what follows
    kc_batch batch;
    kc_profile profile;
    kc_tally tally;
    uint64_t submits;
    kc_hazards hazards;
    kc_samplers samplers;
};

typedef struct {
    int64_t index;    // negative to choose by name
    const char *name; // empty for the best
    unsigned layers;
    const int64_t *families;
    size_t family_count;
    const char *const *extensions; // those that the device lacks are left out, with a warning
    size_t extension_count;
    uint64_t memory_limit;       // 0 for none
    const char *cache_directory; // empty for none
    bool boost;                  // keeps an NVIDIA GPU's clock up
} kc_device_options;

typedef struct {
    uint64_t shader_modules, layouts, pipelines, device_allocations, bytes_in_use, bytes_reserved,
        submits;
    kc_tally tally;
} kc_stats;

kc_device *kc_device_open(const kc_device_options *options);
// Refuses further work and drops the opener's reference. It never waits: a device that is still
// busy is freed by a later open or close, or at exit.
void kc_device_close(kc_device *device);
// For the end of the process: closes every device and waits for its work.
void kc_devices_finish(void);

void kc_device_release(kc_device *device);
// Frees idle memory blocks and, with `shaders`, cached objects that nothing uses.
void kc_device_purge(kc_device *device, bool shaders);
kc_stats kc_device_stats(kc_device *device);

static inline kc_device *kc_device_of(const kc_memory *memory) {
    return (kc_device *)memory->memories->logical;
}

static inline kc_device *kc_device_retain(kc_device *device) {
    kc_logical_retain(&device->logical);
    return device;
}

static inline bool kc_device_usable(const kc_device *device) {
    return kc_logical_usable(&device->logical);
}

static inline bool kc_device_passed(const kc_device *device, const kc_moment *moment) {
    return kc_moment_passed(moment, &device->memories.timelines);
}

static inline bool kc_cuda_ordinal(const kc_device *device, int *ordinal) {
    return kc_cuda_find(&device->adapter, ordinal);
}
