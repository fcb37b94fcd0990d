// Turns commands into a command buffer, or into several if they would run too long for one submit.
// The only place that emits barriers.
// Every function here needs the device's lock.
#pragma once

#include "core/submit/commands.h"
#include "core/submit/timer.h"

typedef struct kc_device kc_device;
typedef struct kc_queue kc_queue;

typedef struct {
    uint64_t commands, dispatches, barriers, bytes_uploaded, bytes_downloaded;
} kc_tally;

// All of a recording's accesses to one allocation.
typedef struct {
    kc_memory *memory;
    bool writes;
    bool overwritten_first;
} kc_use;

typedef struct kc_recording {
    struct kc_recording *next; // in flight, or spare
    kc_device *device;
    kc_queue *queue;
    kc_commands commands;
    uint64_t value; // on the queue's timeline, of the last submit
    bool owned, in_flight;

    // Made from the commands by kc_recording_encode.
    bool encoded, profiled;
    VkCommandBuffer *earlier; // each is a submit of its own, in order, ahead of `buffer`
    size_t earlier_count, earlier_capacity;
    VkCommandBuffer buffer;
    kc_tally tally;
    kc_timer marks, profile;
    VkDescriptorPool *descriptor_pools;
    size_t descriptor_pool_count, descriptor_pool_capacity;
    uint32_t free_sets;
    kc_use *uses; // only where the commands hold memory
    size_t use_count, use_capacity;
} kc_recording;

// An empty recording, recycled if there is one.
kc_recording *kc_recording_take(kc_device *device, kc_queue *queue);
// Empties a recording that is not in flight, and keeps or destroys it.
void kc_recording_recycle(kc_recording *recording);
void kc_recording_destroy(kc_recording *recording);
// A failure leaves the commands as they were, to be encoded again.
bool kc_recording_encode(kc_recording *recording);
// Makes queue->separator, a barrier between everything before it and everything after.
bool kc_record_separator(kc_device *device, kc_queue *queue);
