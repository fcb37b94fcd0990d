#include "core/submit/recorder.h"

#include <string.h>

#include "core/submit/barriers.h"
#include "core/submit/descriptors.h"
#include "core/submit/device.h"

// Enough for all that eager calls keep in flight.
#define MAX_SPARE_RECORDINGS 64
// A recording that grew past this gives its memory back instead of being kept.
#define MAX_SPARE_COMMAND_BYTES KC_MIB

// What the command buffer has bound, so that a repeat costs nothing.
typedef struct {
    const kc_pipeline *pipeline;
    const kc_access *bindings;
    const void *push;
    kc_sampler samplers[KC_MAX_SAMPLERS];
} bound_state;

// The command buffer that is being filled.
typedef struct {
    bound_state bound;
    double cost;
} buffer_state;

kc_recording *kc_recording_take(kc_device *device, kc_queue *queue) {
    kc_recording *recording = queue->spare;
    if (recording) {
        queue->spare = recording->next;
        queue->spare_count--;
    } else if ((recording = kc_alloc(1, sizeof *recording))) {
        *recording = (kc_recording){.device = device, .queue = queue};
    }
    return recording;
}

static void free_earlier_buffers(kc_recording *recording) {
    const kc_logical *logical = &recording->device->logical;
    if (recording->earlier_count)
        logical->vk.FreeCommandBuffers(logical->handle, recording->queue->pool,
                                       (uint32_t)recording->earlier_count, recording->earlier);
    recording->earlier_count = 0;
}

static void free_buffers(kc_recording *recording) {
    const kc_logical *logical = &recording->device->logical;
    free_earlier_buffers(recording);
    if (recording->buffer)
        logical->vk.FreeCommandBuffers(logical->handle, recording->queue->pool, 1,
                                       &recording->buffer);
    recording->buffer = VK_NULL_HANDLE;
}

void kc_recording_destroy(kc_recording *recording) {
    kc_device *device = recording->device;
    free_buffers(recording);
    kc_descriptors_release(recording);
    kc_timer_destroy(&device->logical, &recording->marks);
    kc_timer_destroy(&device->logical, &recording->profile);
    kc_commands_truncate(&recording->commands, 0);
    kc_free(recording->commands.bytes);
    kc_free((void *)recording->descriptor_pools);
    kc_free((void *)recording->earlier);
    kc_free(recording->uses);
    kc_free(recording);
}

void kc_recording_recycle(kc_recording *recording) {
    kc_queue *queue = recording->queue;
    if (queue->spare_count == MAX_SPARE_RECORDINGS ||
        recording->commands.capacity > MAX_SPARE_COMMAND_BYTES) {
        kc_recording_destroy(recording);
        return;
    }
    free_earlier_buffers(recording);
    kc_commands_truncate(&recording->commands, 0);
    recording->commands.holds_memory = recording->encoded = false;
    recording->value = 0;
    recording->next = queue->spare;
    queue->spare = recording;
    queue->spare_count++;
}

static bool allocate_buffer(kc_device *device, const kc_queue *queue, VkCommandBuffer *buffer) {
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = queue->pool,
                                        .commandBufferCount = 1};
    return KC_CALL(&device->logical, AllocateCommandBuffers, device->logical.handle, &info, buffer);
}

static bool begin_buffer(kc_device *device, VkCommandBuffer buffer,
                         VkCommandBufferUsageFlags flags) {
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = flags};
    return KC_CALL(&device->logical, BeginCommandBuffer, buffer, &info);
}

bool kc_record_separator(kc_device *device, kc_queue *queue) {
    if (!allocate_buffer(device, queue, &queue->separator) ||
        !begin_buffer(device, queue->separator, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT))
        return false;
    kc_barrier_all(device, queue, queue->separator);
    return KC_CALL(&device->logical, EndCommandBuffer, queue->separator);
}

static bool open_buffer(kc_recording *recording) {
    kc_device *device = recording->device;
    return (recording->buffer || allocate_buffer(device, recording->queue, &recording->buffer)) &&
           begin_buffer(device, recording->buffer,
                        recording->owned ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
}

// Starts another command buffer if this one cannot afford `cost`. Barriers reach across the cut.
static bool spend(kc_recording *recording, double cost, buffer_state *state) {
    kc_device *device = recording->device;
    if (state->cost == 0 || state->cost + cost <= device->budget.limit) {
        state->cost += cost;
        return true;
    }
    if (!KC_RESERVE(recording->earlier, recording->earlier_capacity,
                    recording->earlier_count + 1) ||
        !KC_CALL(&device->logical, EndCommandBuffer, recording->buffer))
        return false;
    recording->earlier[recording->earlier_count++] = recording->buffer;
    recording->buffer = VK_NULL_HANDLE;
    *state = (buffer_state){.cost = cost};
    return open_buffer(recording);
}

static bool same_bindings(const bound_state *bound, const kc_command *command) {
    const kc_layout *layout = command->pipeline->layout;
    const kc_access *a = bound->bindings, *b = command->accesses;
    for (uint32_t i = 0; i < layout->access_count; i++)
        if (a[i].memory != b[i].memory || a[i].offset != b[i].offset || a[i].size != b[i].size)
            return false;
    return !layout->sampler_count ||
           memcmp(bound->samplers, command->samplers, layout->sampler_count) == 0;
}

static inline bool bind_state(kc_recording *recording, const kc_command *command,
                              bound_state *bound) {
    const kc_device_functions *vk = &recording->device->logical.vk;
    const kc_layout *layout = command->pipeline->layout;
    bool same_layout = bound->pipeline && layout == bound->pipeline->layout;
    if (command->pipeline != bound->pipeline)
        vk->CmdBindPipeline(recording->buffer, VK_PIPELINE_BIND_POINT_COMPUTE,
                            command->pipeline->handle);
    if (layout->binding_count && !(same_layout && same_bindings(bound, command)) &&
        !kc_descriptors_bind(recording, command))
        return false;
    if (layout->push_bytes &&
        !(same_layout && memcmp(bound->push, command->payload, layout->push_bytes) == 0))
        vk->CmdPushConstants(recording->buffer, layout->handle, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             layout->push_bytes, command->payload);
    *bound = (bound_state){
        .pipeline = command->pipeline, .bindings = command->accesses, .push = command->payload};
    memcpy(bound->samplers, command->samplers, sizeof bound->samplers);
    return true;
}

static bool encode_parts(kc_recording *recording, const kc_command *command, uint32_t parts,
                         double cost, buffer_state *state) {
    for (uint32_t i = 0; i < parts; i++) {
        if (!spend(recording, cost / parts, state) ||
            !bind_state(recording, command, &state->bound))
            return false;
        kc_part part = kc_part_of(command, i, parts);
        recording->device->logical.vk.CmdDispatchBase(recording->buffer, part.base_x, part.base_y,
                                                      0, part.groups, 1, 1);
    }
    return true;
}

static bool encode_dispatch(kc_recording *recording, const kc_command *command,
                            bound_state *bound) {
    const kc_device_functions *vk = &recording->device->logical.vk;
    if (!bind_state(recording, command, bound))
        return false;
    if (command->indirect) {
        const kc_access *counts = &command->accesses[command->access_count - 1];
        vk->CmdDispatchIndirect(recording->buffer, counts->memory->buffer,
                                counts->memory->buffer_offset + counts->offset);
    } else {
        vk->CmdDispatch(recording->buffer, command->groups[0], command->groups[1],
                        command->groups[2]);
    }
    return true;
}

static void encode_copy(kc_recording *recording, const kc_command *command) {
    const kc_device_functions *vk = &recording->device->logical.vk;
    const kc_access *from = &command->accesses[0], *to = &command->accesses[1];
    const kc_memory *source = from->memory, *target = to->memory;
    VkBufferCopy whole = {source->buffer_offset + from->offset, target->buffer_offset + to->offset,
                          from->size};
    const kc_memory *image = source->image ? source : target;
    VkImageSubresourceLayers color = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    VkBufferImageCopy packed = {.bufferOffset = source->image ? whole.dstOffset : whole.srcOffset,
                                .imageSubresource = color,
                                .imageExtent = image->extent};
    VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    if (source->image && target->image)
        vk->CmdCopyImage(recording->buffer, source->image, general, target->image, general, 1,
                         &(VkImageCopy){.srcSubresource = color,
                                        .dstSubresource = color,
                                        .extent = packed.imageExtent});
    else if (source->image)
        vk->CmdCopyImageToBuffer(recording->buffer, source->image, general, target->buffer, 1,
                                 &packed);
    else if (target->image)
        vk->CmdCopyBufferToImage(recording->buffer, source->buffer, target->image, general, 1,
                                 &packed);
    else if (command->payload_size)
        vk->CmdCopyBuffer(recording->buffer, source->buffer, target->buffer,
                          (uint32_t)(command->payload_size / sizeof whole), command->payload);
    else
        vk->CmdCopyBuffer(recording->buffer, source->buffer, target->buffer, 1, &whole);

    if (command->direction)
        *(command->direction > 0 ? &recording->tally.bytes_uploaded
                                 : &recording->tally.bytes_downloaded) += kc_copied_bytes(command);
}

static void encode_fill(const kc_recording *recording, const kc_command *command) {
    const kc_device_functions *vk = &recording->device->logical.vk;
    const kc_access *access = command->accesses;
    const kc_memory *memory = access->memory;
    if (!memory->image) {
        vk->CmdFillBuffer(recording->buffer, memory->buffer, memory->buffer_offset + access->offset,
                          access->size, command->word);
        return;
    }
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                    .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = memory->image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vk->CmdPipelineBarrier(recording->buffer, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                           VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
    vk->CmdClearColorImage(recording->buffer, memory->image, VK_IMAGE_LAYOUT_GENERAL,
                           &(VkClearColorValue){0}, 1, &barrier.subresourceRange);
}

static bool note_uses(kc_recording *recording, const kc_command *command) {
    if (!KC_RESERVE(recording->uses, recording->use_capacity,
                    recording->use_count + command->access_count))
        return false;
    for (uint32_t i = 0; i < command->access_count; i++) {
        kc_memory *memory = command->accesses[i].memory;
        // The index may be another recording's: it counts only if it leads back to this memory.
        if (memory->use_index >= recording->use_count ||
            recording->uses[memory->use_index].memory != memory) {
            memory->use_index = recording->use_count++;
            recording->uses[memory->use_index] =
                (kc_use){.memory = memory, .overwritten_first = kc_command_overwrites(command, i)};
        }
        recording->uses[memory->use_index].writes |= command->accesses[i].writes;
    }
    return true;
}

static bool begin(kc_recording *recording) {
    kc_device *device = recording->device;
    size_t marks = 0, others = 0;
    kc_command command;
    recording->profiled = device->profile.on && recording->queue->timestamp_bits;
    bool timed = recording->profiled || recording->commands.holds_memory;
    for (size_t position = 0; timed && kc_commands_next(&recording->commands, &position, &command);)
        ++*(command.kind == KC_MARK ? &marks : &others);
    if (!kc_timer_restart(&device->logical, &recording->marks, marks) ||
        !kc_timer_restart(&device->logical, &recording->profile,
                          recording->profiled ? others + 1 : 0))
        return false;
    free_earlier_buffers(recording);
    if (!open_buffer(recording))
        return false;
    kc_descriptors_release(recording);
    kc_hazards_clear(&device->hazards);
    recording->tally = (kc_tally){0};
    recording->use_count = 0;
    if (recording->profiled)
        kc_timer_mark(&device->logical, &recording->profile, recording->buffer);
    return true;
}

static bool encode_command(kc_recording *recording, const kc_command *command,
                           buffer_state *state) {
    const kc_budget *budget = &recording->device->budget;
    double cost = budget->limit > 0 ? kc_command_cost(command) : 0;
    if (state->cost + cost <= budget->limit) {
        state->cost += cost;
    } else {
        uint32_t parts = kc_count_parts(budget, command, cost);
        if (parts > 1)
            return encode_parts(recording, command, parts, cost, state);
        if (!spend(recording, cost, state))
            return false;
    }
    if (command->kind == KC_COPY)
        encode_copy(recording, command);
    if (command->kind == KC_FILL)
        encode_fill(recording, command);
    return command->kind != KC_DISPATCH || encode_dispatch(recording, command, &state->bound);
}

static bool encode_commands(kc_recording *recording) {
    kc_device *device = recording->device;
    buffer_state state = {0};
    kc_barriers barriers = {0};
    kc_command command;
    for (size_t position = 0; kc_commands_next(&recording->commands, &position, &command);) {
        if (command.kind == KC_MARK) {
            kc_timer_mark(&device->logical, &recording->marks, recording->buffer);
            continue;
        }
        if (recording->commands.holds_memory && !note_uses(recording, &command))
            return false;
        kc_barriers_before(recording, &command, &barriers);
        if (!encode_command(recording, &command, &state))
            return false;
        recording->tally.commands++;
        recording->tally.dispatches += command.kind == KC_DISPATCH;
        if (recording->profiled)
            kc_timer_mark(&device->logical, &recording->profile, recording->buffer);
    }
    kc_barriers_finish(recording, &barriers);
    return true;
}

bool kc_recording_encode(kc_recording *recording) {
    kc_device *device = recording->device;
    recording->encoded = begin(recording) && encode_commands(recording) &&
                         KC_CALL(&device->logical, EndCommandBuffer, recording->buffer);
    // A command buffer left half recorded cannot be begun again.
    if (!recording->encoded)
        free_buffers(recording);
    return recording->encoded;
}
