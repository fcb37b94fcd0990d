#include "core/submit/replay.h"

#include "core/submit/batch.h"
#include "core/submit/device.h"

// In commands. Below this, the extra submits would cost more than the overlap saves.
#define LONG_RECORDING 256

kc_recording *kc_replay_create(kc_device *device, kc_queue *queue) {
    if (!kc_device_usable(device))
        return NULL;
    kc_lock(&device->lock);
    kc_recording *recording = kc_recording_take(device, queue);
    if (recording) {
        recording->owned = recording->commands.holds_memory = true;
        kc_device_retain(device);
    }
    kc_unlock(&device->lock);
    return recording;
}

void kc_replay_release(kc_recording *recording) {
    if (!recording || kc_forked())
        return;
    kc_device *device = recording->device;
    kc_lock(&device->lock);
    kc_queues_retire(device);
    recording->owned = false;
    if (!recording->in_flight)
        kc_recording_recycle(recording);
    kc_unlock(&device->lock);
    kc_device_release(device);
}

bool kc_replay_add(kc_recording *recording, const kc_command *command) {
    if (command->kind == KC_DISPATCH && !recording->queue->computes)
        return kc_fail(KC_ERROR_VALUE,
                       "queue family %u only transfers: it cannot dispatch a shader",
                       recording->queue->family);
    recording->encoded = false;
    return kc_commands_add(&recording->commands, command);
}

// Encoding takes nearly as long as running small commands, so the first run of a long recording
// goes in batches, which the device starts on at once. It is encoded whole if it is run again.
static bool is_worth_streaming(const kc_recording *recording) {
    size_t count = 0;
    kc_command command;
    for (size_t position = 0;
         !recording->value && kc_commands_next(&recording->commands, &position, &command);
         count++) {
        if (command.kind == KC_MARK)
            return false;
        // Mirrors have their copies in the list already, and mapped memory must stop it all.
        for (uint32_t i = 0; i < command.access_count; i++)
            if (command.accesses[i].memory->mirror ||
                atomic_load(&command.accesses[i].memory->mapped))
                return false;
    }
    return count >= LONG_RECORDING;
}

static bool submit(kc_recording *recording, kc_moment *waits) {
    kc_device *device = recording->device;
    // With nobody waiting, this is the only place where finished work is noticed.
    if (!kc_device_usable(device) || !kc_queue_poll(device, recording->queue))
        return false;
    kc_queues_retire(device);
    if (recording->in_flight)
        return kc_fail(KC_ERROR_OTHER, "the recording is still running");
    if (is_worth_streaming(recording)) {
        if (!kc_batch_stream(device, recording->queue, &recording->commands, waits))
            return false;
        recording->value = atomic_load(&recording->queue->submitted);
        return true;
    }
    bool current = recording->encoded && recording->profiled == device->profile.on;
    if (!current && !kc_recording_encode(recording))
        return false;
    const kc_use *uses = recording->uses;
    for (size_t i = 0; i < recording->use_count; i++) {
        if (!kc_memory_available(uses[i].memory) ||
            !kc_batch_initialize(uses[i].memory, recording->queue, uses[i].overwritten_first))
            return false;
        kc_usage_require(&uses[i].memory->usage, uses[i].writes, device->queue_count, waits);
    }
    if (!kc_batch_submit(device) || !kc_queue_submit(recording, waits))
        return false;
    for (size_t i = 0; i < recording->use_count; i++) {
        uses[i].memory->needs_clear = false;
        kc_usage_note(&uses[i].memory->usage, uses[i].writes, device->queue_count,
                      recording->queue->index, recording->value);
    }
    return true;
}

bool kc_replay_submit(kc_recording *recording, const kc_moment *after) {
    kc_device *device = recording->device;
    if (!kc_logical_responds(&device->logical))
        return false;
    kc_moment waits = after ? *after : (kc_moment){0};
    kc_lock(&device->lock);
    bool submitted = submit(recording, &waits);
    kc_unlock(&device->lock);
    return submitted;
}
