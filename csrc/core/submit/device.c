#include "core/submit/device.h"

#include <stdio.h>

#include "core/base/messages.h"
#include "core/submit/device_setup.h"

// Each device here is held by the list, until it is closed and its work has finished.
static kc_device *devices;
static kc_mutex devices_lock = KC_MUTEX_INIT;

static void destroy(kc_logical *logical) {
    kc_device *device = (kc_device *)logical;
    kc_memories_reclaim(&device->memories);
    for (uint32_t i = 0; i < device->queue_count; i++)
        kc_queue_destroy(device, &device->queues[i]);
    kc_pipelines_destroy(&device->pipelines);
    kc_blocks_destroy(&device->blocks);
    if (device->logical.handle) {
        kc_samplers_destroy(&device->samplers, logical);
        device->logical.vk.DestroyDevice(device->logical.handle, NULL);
    }
    kc_adapter_destroy(&device->adapter);
    kc_mutex_destroy(&device->memories.lock);
    kc_mutex_destroy(&device->lock);
    kc_free(device->profile.entries);
    kc_free((void *)device->requested);
    kc_free(device);
}

void kc_device_release(kc_device *device) {
    if (device)
        kc_logical_release(&device->logical);
}

// Lets go of all that a closed device's work held, if that work has finished or `wait` is set.
static bool drain(kc_device *device, bool wait) {
    bool idle = true;
    for (kc_queue *queue = device->queues; queue < device->queues + device->queue_count; queue++)
        idle = idle && !atomic_load(&device->logical.lost) && kc_queue_poll(device, queue) &&
               atomic_load(&queue->completed) >= atomic_load(&queue->submitted);
    if (!idle && !wait && !atomic_load(&device->logical.lost))
        return false;
    // Nothing submits to a closed device, so its queues need no lock for this.
    device->logical.vk.DeviceWaitIdle(device->logical.handle);
    kc_lock(&device->lock);
    for (uint32_t i = 0; i < device->queue_count; i++)
        atomic_store(&device->queues[i].completed, UINT64_MAX);
    kc_queues_retire(device);
    kc_memories_reclaim(&device->memories);
    kc_unlock(&device->lock);
    kc_device_purge(device, true);
    return true;
}

static void reap(void) {
    kc_lock(&devices_lock);
    for (kc_device **link = &devices; *link;) {
        kc_device *device = *link;
        if (atomic_load(&device->logical.closed) && drain(device, false)) {
            *link = device->next;
            kc_device_release(device);
        } else {
            link = &device->next;
        }
    }
    kc_unlock(&devices_lock);
}

// NVIDIA's driver lowers the clock of an idle GPU unless a CUDA context exists. Work is still right
// at a low clock, so a failure is only reported.
static void boost(kc_device *device) {
    if (device->adapter.properties.vendorID != KC_VENDOR_NVIDIA)
        return;
    device->boosted = kc_cuda_hold(&device->adapter, &device->cuda_handle);
    if (!device->boosted) {
        char text[384];
        (void)snprintf(text, sizeof text, "boost has no effect: %.340s", kc_last_error()->message);
        kc_message_post(KC_MESSAGE_NOTICE, text);
    }
}

kc_device *kc_device_open(const kc_device_options *options) {
    if (kc_forked()) {
        kc_fail_forked();
        return NULL;
    }
    reap();
    kc_device *device = kc_alloc(1, sizeof *device);
    if (!device)
        return NULL;
    atomic_init(&device->logical.refs, 1);
    device->logical.destroy = destroy;
    device->logical.adapter = &device->adapter;
    device->blocks.logical = device->memories.logical = &device->logical;
    device->memories.blocks = &device->blocks;
    kc_mutex_init(&device->lock);
    kc_mutex_init(&device->memories.lock);
    kc_mutex_init(&device->blocks.lock);
    kc_pipelines_init(&device->pipelines, &device->logical);
    if (!kc_device_set_up(device, options)) {
        kc_device_release(device);
        return NULL;
    }
    if (options->boost)
        boost(device);
    kc_lock(&devices_lock);
    device->next = devices;
    devices = kc_device_retain(device);
    kc_unlock(&devices_lock);
    return device;
}

static void stop_accepting(kc_device *device) {
    kc_lock(&device->lock);
    kc_batch *batch = &device->batch;
    if (batch->recording && (atomic_load(&device->logical.lost) || !kc_batch_submit(device))) {
        // The batch's value will never be signalled, so those who wait for it must fail.
        atomic_store(&device->logical.lost, true);
        kc_recording_recycle(batch->recording);
        batch->recording = NULL;
    }
    atomic_store(&device->logical.closed, true);
    kc_unlock(&device->lock);
    kc_pipelines_save(&device->pipelines);
}

void kc_device_close(kc_device *device) {
    if (kc_forked())
        return;
    stop_accepting(device);
    if (device->boosted)
        kc_cuda_let_go(device->cuda_handle);
    kc_device_release(device);
    reap();
}

void kc_devices_finish(void) {
    if (kc_forked())
        return;
    kc_lock(&devices_lock);
    for (kc_device *device = devices; device; device = device->next) {
        stop_accepting(device);
        drain(device, true);
    }
    kc_unlock(&devices_lock);
    reap();
}

void kc_device_purge(kc_device *device, bool shaders) {
    kc_lock(&device->lock);
    kc_queues_retire(device);
    for (kc_queue *queue = device->queues; queue < device->queues + device->queue_count; queue++)
        while (queue->spare)
            kc_recording_destroy(kc_recording_take(device, queue));
    kc_unlock(&device->lock);
    kc_memories_reclaim(&device->memories);
    kc_blocks_purge(&device->blocks);
    if (shaders)
        kc_pipelines_purge(&device->pipelines);
}

kc_stats kc_device_stats(kc_device *device) {
    kc_lock(&device->lock);
    kc_stats stats = {.shader_modules = atomic_load(&device->pipelines.modules.built),
                      .layouts = atomic_load(&device->pipelines.layouts.built),
                      .pipelines = atomic_load(&device->pipelines.pipelines.built),
                      .device_allocations = atomic_load(&device->blocks.count),
                      .bytes_in_use = atomic_load(&device->memories.bytes_in_use),
                      .bytes_reserved = atomic_load(&device->blocks.reserved),
                      .submits = device->submits,
                      .tally = device->tally};
    kc_unlock(&device->lock);
    return stats;
}
