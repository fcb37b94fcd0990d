#include "core/submit/queue.h"

#include "core/submit/batch.h"
#include "core/submit/device.h"

// Waking from a blocked wait costs 20 to 40 microseconds, which is under 2% of anything longer.
#define POLL_TIME (2 * KC_MILLISECOND)
// Enough to keep the device fed; more would only hold memory.
#define MAX_IN_FLIGHT 48

bool kc_queue_init(kc_device *device, kc_queue *queue) {
    device->logical.vk.GetDeviceQueue(device->logical.handle, queue->family, queue->index_in_family,
                                      &queue->handle);
    VkSemaphoreCreateInfo semaphore = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
        .pNext = &(VkSemaphoreTypeCreateInfo){.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                              .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE}};
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = queue->family};
    return KC_CREATE(&device->logical, CreateSemaphore, &semaphore, &queue->timeline) &&
           KC_CREATE(&device->logical, CreateCommandPool, &pool, &queue->pool) &&
           kc_record_separator(device, queue);
}

void kc_queue_destroy(kc_device *device, kc_queue *queue) {
    while (queue->spare)
        kc_recording_destroy(kc_recording_take(device, queue));
    if (queue->pool)
        device->logical.vk.DestroyCommandPool(device->logical.handle, queue->pool, NULL);
    if (queue->timeline)
        device->logical.vk.DestroySemaphore(device->logical.handle, queue->timeline, NULL);
}

// What was submitted cannot be taken back, and the rest cannot follow. Vulkan too calls that a
// loss.
static bool fail_midway(kc_device *device, const kc_queue *queue) {
    kc_error cause = *kc_last_error();
    // No timeline will tell when those command buffers and their memory may be freed.
    device->logical.vk.QueueWaitIdle(queue->handle);
    atomic_store(&device->logical.lost, true);
    return kc_fail(KC_ERROR_DEVICE_LOST,
                   "the device was lost with work half submitted (%.512s); make a new Manager",
                   cause.message);
}

bool kc_queue_submit(kc_recording *recording, const kc_moment *waits) {
    kc_device *device = recording->device;
    kc_queue *queue = recording->queue;
    VkSemaphore semaphores[KC_MAX_QUEUES];
    uint64_t values[KC_MAX_QUEUES], value = atomic_load(&queue->submitted) + 1;
    VkPipelineStageFlags stages[KC_MAX_QUEUES];
    uint32_t count = 0;
    // A submit sees all that finished before it, so only unfinished work needs waiting for.
    bool busy = atomic_load(&queue->completed) < value - 1;

    for (uint32_t i = 0; i < device->queue_count; i++) {
        if (i == queue->index || waits->at[i] <= atomic_load(&device->queues[i].completed))
            continue;
        semaphores[count] = device->queues[i].timeline;
        values[count] = waits->at[i];
        stages[count++] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    }
    kc_timer_rearm(&device->logical, &recording->marks);
    kc_timer_rearm(&device->logical, &recording->profile);
    // One call for each command buffer, since a driver may join those of one call into one job.
    // The last one's signal covers them all.
    for (size_t part = 0; part <= recording->earlier_count; part++, busy = false) {
        bool is_last = part == recording->earlier_count;
        VkCommandBuffer buffer = is_last ? recording->buffer : recording->earlier[part];
        VkTimelineSemaphoreSubmitInfo timeline = {
            .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
            .waitSemaphoreValueCount = count,
            .pWaitSemaphoreValues = values,
            .signalSemaphoreValueCount = is_last,
            .pSignalSemaphoreValues = &value};
        VkSubmitInfo info = {
            .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
            .pNext = &timeline,
            .waitSemaphoreCount = count,
            .pWaitSemaphores = semaphores,
            .pWaitDstStageMask = stages,
            .commandBufferCount = busy ? 2 : 1,
            .pCommandBuffers = (VkCommandBuffer[]){busy ? queue->separator : buffer, buffer},
            .signalSemaphoreCount = is_last,
            .pSignalSemaphores = &queue->timeline,
        };
        if (!KC_CALL(&device->logical, QueueSubmit, queue->handle, 1, &info, VK_NULL_HANDLE))
            return part && fail_midway(device, queue);
    }
    atomic_store(&queue->submitted, value);
    recording->value = value;
    recording->in_flight = true;
    recording->next = NULL;
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = recording;
    queue->newest = recording;
    device->submits += 1 + recording->earlier_count;
    device->tally.commands += recording->tally.commands;
    device->tally.dispatches += recording->tally.dispatches;
    device->tally.barriers += recording->tally.barriers;
    device->tally.bytes_uploaded += recording->tally.bytes_uploaded;
    device->tally.bytes_downloaded += recording->tally.bytes_downloaded;
    return true;
}

void kc_queues_retire(kc_device *device) {
    bool retired = false;
    for (kc_queue *queue = device->queues; queue < device->queues + device->queue_count; queue++) {
        while (queue->oldest && queue->oldest->value <= atomic_load(&queue->completed)) {
            kc_recording *recording = queue->oldest;
            queue->oldest = recording->next;
            recording->in_flight = false;
            retired = true;
            // The layer reports from a thread of its own, which only this waits for. The queue is
            // idle by now, so the device is not waited for.
            if (device->prints && !queue->oldest)
                device->logical.vk.QueueWaitIdle(queue->handle);
            if (recording->profiled)
                kc_profile_collect(recording);
            if (!recording->owned)
                kc_recording_recycle(recording);
        }
    }
    if (retired && atomic_load(&device->memories.lingering_bytes))
        kc_memories_reclaim(&device->memories);
}

static void note_completed(kc_queue *queue, uint64_t value) {
    uint64_t known = atomic_load(&queue->completed);
    while (known < value && !atomic_compare_exchange_weak(&queue->completed, &known, value))
        ;
}

// Gives `completed` itself for an idle queue, without asking the device.
static bool read_timeline(kc_device *device, const kc_queue *queue, uint64_t *value) {
    *value = atomic_load(&queue->completed);
    if (*value >= atomic_load(&queue->submitted))
        return true;
    if (!KC_CALL(&device->logical, GetSemaphoreCounterValue, device->logical.handle,
                 queue->timeline, value))
        return false;
    // Some drivers report a lost device by signalling every timeline to its end.
    return *value != UINT64_MAX ||
           kc_logical_check(&device->logical, VK_ERROR_DEVICE_LOST, "GetSemaphoreCounterValue");
}

bool kc_queue_poll(kc_device *device, kc_queue *queue) {
    uint64_t value, other_value;
    if (!read_timeline(device, queue, &value))
        return false;
    if (value <= atomic_load(&queue->completed))
        return true;
    // What this work waited for has finished too, but validation believes only what is asked.
    for (kc_queue *other = device->queues; other < device->queues + device->queue_count; other++) {
        if (other == queue)
            continue;
        if (!read_timeline(device, other, &other_value))
            return false;
        note_completed(other, other_value);
    }
    note_completed(queue, value);
    return true;
}

static kc_progress poll_for(kc_device *device, const kc_moment *moment) {
    for (uint32_t i = 0; i < device->queue_count; i++) {
        kc_queue *queue = &device->queues[i];
        if (moment->at[i] > atomic_load(&queue->completed) && !kc_queue_poll(device, queue))
            return KC_FAILED;
    }
    return kc_device_passed(device, moment) ? KC_DONE : KC_PENDING;
}

static kc_progress block_for(kc_device *device, const kc_moment *moment, uint64_t timeout) {
    VkSemaphore semaphores[KC_MAX_QUEUES];
    for (uint32_t i = 0; i < device->queue_count; i++)
        semaphores[i] = device->queues[i].timeline;
    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = device->queue_count,
                                .pSemaphores = semaphores,
                                .pValues = moment->at};
    return KC_CALL(&device->logical, WaitSemaphores, device->logical.handle, &info, timeout)
               ? poll_for(device, moment)
               : KC_FAILED;
}

kc_progress kc_device_wait(kc_device *device, const kc_moment *moment, uint64_t timeout,
                           bool fresh) {
    if (!kc_logical_responds(&device->logical))
        return KC_FAILED;
    if (kc_device_passed(device, moment))
        return KC_DONE;
    for (uint32_t i = 0; i < device->queue_count; i++)
        if (moment->at[i] > atomic_load(&device->queues[i].submitted) && !kc_batch_flush(device))
            return KC_FAILED;
    // On a CPU device, polling would take a core from the work itself.
    bool polls = fresh && device->adapter.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
    uint64_t poll_time = polls ? kc_min(timeout, POLL_TIME) : 0, start = kc_now();
    kc_progress progress;
    do
        progress = poll_for(device, moment);
    while (progress == KC_PENDING && kc_now() - start < poll_time);
    if (progress == KC_PENDING && timeout > poll_time)
        progress = block_for(device, moment, kc_min(timeout - poll_time, KC_WAIT_SLICE));
    if (progress == KC_DONE) {
        kc_lock(&device->lock);
        kc_queues_retire(device);
        kc_unlock(&device->lock);
    }
    return progress;
}

bool kc_device_catch_up(kc_device *device) {
    bool polled = true;
    kc_lock(&device->lock);
    for (uint32_t i = 0; polled && i < device->queue_count; i++)
        polled = kc_queue_poll(device, &device->queues[i]);
    kc_queues_retire(device);
    kc_unlock(&device->lock);
    return polled;
}

kc_moment kc_device_horizon(kc_device *device) {
    kc_moment moment = {0};
    kc_lock(&device->lock);
    for (uint32_t i = 0; i < device->queue_count; i++)
        moment.at[i] = atomic_load(&device->queues[i].submitted);
    if (device->batch.recording)
        moment.at[device->batch.recording->queue->index]++;
    kc_unlock(&device->lock);
    return moment;
}

bool kc_device_backlog(const kc_device *device, kc_moment *moment) {
    for (uint32_t i = 0; i < device->queue_count; i++) {
        uint64_t submitted = atomic_load(&device->queues[i].submitted);
        if (submitted > MAX_IN_FLIGHT &&
            submitted - MAX_IN_FLIGHT > atomic_load(&device->queues[i].completed)) {
            *moment = (kc_moment){0};
            moment->at[i] = submitted - MAX_IN_FLIGHT;
            return true;
        }
    }
    return false;
}
