#include "core/submit/commands.h"

#include <string.h>

// A list stores each command, then its accesses, then its payload.
static size_t stored_size(const kc_command *command) {
    return sizeof *command + command->access_count * sizeof(kc_access) +
           kc_align(command->payload_size, 8);
}

static bool store(kc_commands *list, const kc_command *command) {
    size_t size = stored_size(command), access_bytes = command->access_count * sizeof(kc_access);
    if (!KC_RESERVE(list->bytes, list->capacity, list->used + size))
        return false;
    char *at = list->bytes + list->used;
    memcpy(at, command, sizeof *command);
    if (access_bytes)
        memcpy(at + sizeof *command, command->accesses, access_bytes);
    if (command->payload_size)
        memcpy(at + sizeof *command + access_bytes, command->payload, command->payload_size);
    list->used += size;
    if (command->pipeline)
        kc_pipeline_retain(command->pipeline);
    for (uint32_t i = 0; list->holds_memory && i < command->access_count; i++)
        kc_memory_retain(command->accesses[i].memory);
    return true;
}

static bool store_mirror_copies(kc_commands *list, const kc_command *command, bool after) {
    for (uint32_t i = 0; i < command->access_count; i++) {
        kc_memory *image = command->accesses[i].memory;
        if (!image->mirror || command->kind == KC_FILL ||
            (after ? !command->accesses[i].writes : kc_command_overwrites(command, i)))
            continue;
        kc_access accesses[2];
        kc_command copy = after
                              ? kc_copy_command(accesses, image, 0, image->mirror, 0, image->size)
                              : kc_copy_command(accesses, image->mirror, 0, image, 0, image->size);
        if (!store(list, &copy))
            return false;
    }
    return true;
}

bool kc_commands_add(kc_commands *list, const kc_command *command) {
    size_t used = list->used;
    if (store_mirror_copies(list, command, false) && store(list, command) &&
        store_mirror_copies(list, command, true))
        return true;
    kc_commands_truncate(list, used);
    return false;
}

bool kc_commands_next(const kc_commands *list, size_t *position, kc_command *command) {
    if (*position >= list->used)
        return false;
    const char *at = list->bytes + *position;
    memcpy(command, at, sizeof *command);
    command->accesses = (const kc_access *)(at + sizeof *command);
    command->payload = command->accesses + command->access_count;
    *position += stored_size(command);
    return true;
}

void kc_commands_truncate(kc_commands *list, size_t used) {
    kc_command command;
    for (size_t position = used; kc_commands_next(list, &position, &command);) {
        kc_pipeline_release(command.pipeline);
        for (uint32_t i = 0; list->holds_memory && i < command.access_count; i++)
            kc_memory_release(command.accesses[i].memory);
    }
    list->used = used;
}

kc_command kc_copy_command(kc_access accesses[2], kc_memory *source, uint64_t source_offset,
                           kc_memory *target, uint64_t target_offset, uint64_t size) {
    accesses[0] = (kc_access){source, source_offset, size, false};
    accesses[1] = (kc_access){target, target_offset, size, true};
    int direction =
        (source->range.block->pool == KC_POOL_HOST) - (target->range.block->pool == KC_POOL_HOST);
    return (kc_command){
        .kind = KC_COPY, .accesses = accesses, .access_count = 2, .direction = (int8_t)direction};
}

kc_command kc_regions_command(kc_access accesses[2], kc_memory *source, kc_memory *target,
                              VkBufferCopy *regions, size_t count) {
    kc_span read = {UINT64_MAX, 0}, written = {UINT64_MAX, 0};
    for (VkBufferCopy *region = regions; region < regions + count; region++) {
        read = (kc_span){kc_min(read.start, region->srcOffset),
                         kc_max(read.end, region->srcOffset + region->size)};
        written = (kc_span){kc_min(written.start, region->dstOffset),
                            kc_max(written.end, region->dstOffset + region->size)};
        region->srcOffset += source->buffer_offset;
        region->dstOffset += target->buffer_offset;
    }
    kc_command command =
        kc_copy_command(accesses, source, read.start, target, written.start, read.end - read.start);
    accesses[1].size = written.end - written.start;
    command.payload = regions;
    command.payload_size = count * sizeof *regions;
    return command;
}

uint64_t kc_copied_bytes(const kc_command *copy) {
    const VkBufferCopy *regions = copy->payload;
    uint64_t total = copy->payload_size ? 0 : copy->accesses[0].size;
    for (size_t i = 0; i < copy->payload_size / sizeof *regions; i++)
        total += regions[i].size;
    return total;
}

bool kc_command_overwrites(const kc_command *command, uint32_t index) {
    const kc_access *access = &command->accesses[index];
    bool is_solid =
        command->kind == KC_FILL || (command->kind == KC_COPY && !command->payload_size);
    return is_solid && access->writes && access->size >= access->memory->size;
}
