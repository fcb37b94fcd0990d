#include "core/submit/batch.h"

#include "core/submit/device.h"

// A submit costs about as much as recording ten commands, so at this length it hardly shows.
#define LONG_BATCH 64
// A streamed batch may be this share of what came before it, which the device is still running.
#define STREAM_SHARE 4
// An idle device is given a short batch only this long after the last submit. Without the pause,
// a loop of tiny kernels would find the device idle every time and pay a submit for each call.
#define SUBMIT_PAUSE (40 * KC_MICROSECOND)

bool kc_memory_available(const kc_memory *memory) {
    return !atomic_load_explicit(&memory->mapped, memory_order_relaxed) ||
           kc_fail(KC_ERROR_OTHER, "this work uses memory that is mapped; unmap() it first");
}

static bool append(kc_device *device, kc_queue *queue, const kc_command *command) {
    kc_batch *batch = &device->batch;
    if (batch->recording && batch->recording->queue != queue && !kc_batch_submit(device))
        return false;
    if (!batch->recording && !(batch->recording = kc_recording_take(device, queue)))
        return false;
    kc_commands *commands = &batch->recording->commands;
    size_t position = commands->used;
    if (!kc_commands_add(commands, command))
        return false;
    uint64_t value = atomic_load_explicit(&queue->submitted, memory_order_relaxed) + 1;
    for (kc_command added; kc_commands_next(commands, &position, &added); batch->length++) {
        for (const kc_access *access = added.accesses; access < added.accesses + added.access_count;
             access++) {
            kc_usage *usage = &access->memory->usage;
            kc_usage_require(usage, access->writes, device->queue_count, &batch->waits);
            kc_usage_note(usage, access->writes, device->queue_count, queue->index, value);
        }
    }
    return true;
}

bool kc_batch_initialize(kc_memory *memory, kc_queue *queue, bool overwritten) {
    // A copy leaves out the padding, which a shader with wider elements can read.
    if (!memory->needs_clear || (overwritten && !memory->image && memory->size % 4 == 0))
        return true;
    if (memory->image && !queue->computes)
        queue = kc_device_of(memory)->primary;
    kc_access whole = {memory, 0, memory->image ? memory->size : kc_align(memory->size, 4), true};
    if (!append(kc_device_of(memory), queue,
                &(kc_command){.kind = KC_FILL, .accesses = &whole, .access_count = 1}))
        return false;
    memory->needs_clear = false;
    return true;
}

bool kc_batch_submit(kc_device *device) {
    kc_batch *batch = &device->batch;
    if (!batch->recording)
        return true;
    if (!kc_recording_encode(batch->recording) || !kc_queue_submit(batch->recording, &batch->waits))
        return false;
    *batch = (kc_batch){.last_submit = kc_now()};
    return true;
}

static bool stream_one(kc_device *device, kc_queue *queue, const kc_command *command,
                       const kc_moment *waits) {
    for (uint32_t i = 0; i < command->access_count; i++)
        if (!kc_batch_initialize(command->accesses[i].memory, queue,
                                 kc_command_overwrites(command, i)))
            return false;
    if (!append(device, queue, command))
        return false;
    for (uint32_t i = 0; i < command->access_count; i++)
        command->accesses[i].memory->needs_clear = false;
    kc_moment_merge(&device->batch.waits, waits);
    return true;
}

bool kc_batch_stream(kc_device *device, kc_queue *queue, const kc_commands *commands,
                     const kc_moment *waits) {
    size_t position = 0, taken = 0;
    bool streamed = true;
    for (kc_command command; streamed && kc_commands_next(commands, &position, &command);) {
        streamed = stream_one(device, queue, &command, waits);
        taken += streamed;
        // Batches grow with the device's lead, since each one in flight takes a command buffer.
        bool is_full = device->batch.length >= kc_max(LONG_BATCH, taken / STREAM_SHARE);
        streamed = streamed && (!is_full || kc_batch_submit(device));
    }
    if (streamed && kc_batch_submit(device))
        return true;
    kc_error cause = *kc_last_error();
    return taken &&
           kc_fail(cause.kind, "%.1024s; the recording's first %zu commands still take effect",
                   cause.message, taken);
}

static bool submit_if_due(kc_device *device, const kc_command *last) {
    kc_batch *batch = &device->batch;
    kc_queue *queue = device->primary;
    bool is_long = batch->length >= LONG_BATCH;
    // Copies and fills alone are seldom the work itself: a kernel or a read soon follows.
    bool more_follows = last->kind != KC_DISPATCH || last->defers_submit;
    if (!is_long && (more_follows || kc_now() - batch->last_submit < SUBMIT_PAUSE))
        return true;
    if (!kc_queue_poll(device, queue))
        return false;
    kc_queues_retire(device);
    bool idle = atomic_load(&queue->completed) == atomic_load(&queue->submitted);
    return !(is_long || idle) || kc_batch_submit(device);
}

static bool add(kc_device *device, const kc_command *command) {
    if (!kc_device_usable(device))
        return false;
    for (uint32_t i = 0; i < command->access_count; i++)
        if (!kc_memory_available(command->accesses[i].memory) ||
            !kc_batch_initialize(command->accesses[i].memory, device->primary, false))
            return false;
    const kc_recording *open = device->batch.recording;
    size_t used = open && open->queue == device->primary ? open->commands.used : 0;
    if (!append(device, device->primary, command))
        return false;
    if (submit_if_due(device, command))
        return true;
    // The call raises, so it must not take effect later. Its stamps stay, and are harmless.
    kc_commands_truncate(&device->batch.recording->commands, used);
    return false;
}

static bool locked(kc_device *device, const kc_command *command) {
    if (!kc_logical_responds(&device->logical))
        return false;
    kc_lock(&device->lock);
    bool done = command ? add(device, command) : kc_batch_submit(device);
    kc_unlock(&device->lock);
    return done;
}

bool kc_batch_add(kc_device *device, const kc_command *command) {
    return locked(device, command);
}

bool kc_batch_flush(kc_device *device) {
    return locked(device, NULL);
}

bool kc_host_access(kc_memory *memory, bool writes, kc_moment *moment) {
    kc_device *device = kc_device_of(memory);
    if (!kc_logical_responds(&device->logical))
        return false;
    kc_lock(&device->lock);
    bool ready = kc_device_usable(device) && kc_batch_initialize(memory, device->primary, false);
    kc_usage_require(&memory->usage, writes, device->queue_count, moment);
    kc_unlock(&device->lock);
    return ready;
}
