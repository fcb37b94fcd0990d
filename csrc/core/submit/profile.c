#include "core/submit/profile.h"

#include <stdio.h>

#include "core/submit/batch.h"
#include "core/submit/device.h"

bool kc_profile_begin(kc_device *device) {
    if (!kc_device_usable(device))
        return false;
    if (!device->primary->timestamp_bits)
        return kc_fail(KC_ERROR_OTHER, "this device has no timestamps, so it cannot be profiled");
    kc_lock(&device->lock);
    bool began = device->profile.on
                     ? kc_fail(KC_ERROR_OTHER, "this Manager is already being profiled")
                     : kc_batch_submit(device);
    device->profile.on |= began;
    kc_unlock(&device->lock);
    return began;
}

kc_profile kc_profile_end(kc_device *device) {
    kc_lock(&device->lock);
    kc_queues_retire(device);
    kc_profile profile = device->profile;
    device->profile = (kc_profile){0};
    kc_unlock(&device->lock);
    return profile;
}

static const char *label_of(const kc_command *command) {
    static const char *const COPIES[] = {"download", "copy", "upload"};
    if (command->kind == KC_COPY)
        return COPIES[command->direction + 1];
    return command->kind == KC_FILL ? "fill" : command->label;
}

void kc_profile_collect(const kc_recording *recording) {
    kc_profile *profile = &recording->device->profile;
    if (!profile->on)
        return;
    uint64_t *ticks = kc_timer_read(&recording->device->logical, &recording->profile);
    bool whole = ticks && KC_RESERVE(profile->entries, profile->capacity,
                                     profile->count + recording->profile.count);
    profile->incomplete |= !whole;
    kc_command command;
    for (size_t position = 0, i = 0;
         whole && kc_commands_next(&recording->commands, &position, &command);) {
        i += command.kind != KC_MARK;
        if (command.kind == KC_MARK || command.kind == KC_BARRIER)
            continue;
        kc_profile_entry *entry = &profile->entries[profile->count++];
        *entry =
            (kc_profile_entry){.is_kernel = command.kind == KC_DISPATCH,
                               .queue = recording->queue->index,
                               .start = ticks[i - 1],
                               .ticks = kc_queue_elapsed(recording->queue, ticks[i - 1], ticks[i])};
        if (!entry->is_kernel)
            entry->bytes =
                command.kind == KC_COPY ? kc_copied_bytes(&command) : command.accesses->size;
        (void)snprintf(entry->label, sizeof entry->label, "%s", label_of(&command));
    }
    kc_free(ticks);
}
