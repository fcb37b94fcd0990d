#include "core/recorder.h"

#include <string.h>

#include "core/device.h"

// Enough for all that eager calls keep in flight.
#define MAX_SPARE_RECORDINGS 64
// A recording that grew past this gives its memory back instead of being kept.
#define MAX_SPARE_COMMAND_BYTES KC_MIB
#define SETS_PER_DESCRIPTOR_POOL 64

// The ways in which memory is reached. A barrier names only those it must: on NVIDIA, one between
// shaders alone takes a third of the time of one that covers everything.
enum { BY_SHADER = 1, BY_UNIFORM = 2, BY_INDIRECT = 4, BY_TRANSFER = 8, BY_HOST = 16 };

typedef struct {
    unsigned recent;   // the scopes of commands since the last barrier
    unsigned earlier;  // and of those before it
    unsigned covered;  // the scopes that already see all the earlier commands
    unsigned for_host; // the scopes that wrote memory which the host reads
} barrier_state;

// What the command buffer has bound, so that a repeat costs nothing.
typedef struct {
    const kc_pipeline *pipeline;
    const kc_access *bindings;
    const void *push;
} bound_state;

static void destroy_descriptor_pools(kc_recording *recording) {
    kc_device *device = recording->device;
    while (recording->descriptor_pool_count)
        device->vk.DestroyDescriptorPool(
            device->handle, recording->descriptor_pools[--recording->descriptor_pool_count], NULL);
    recording->free_sets = 0;
}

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

void kc_recording_destroy(kc_recording *recording) {
    kc_device *device = recording->device;
    if (recording->buffer)
        device->vk.FreeCommandBuffers(device->handle, recording->queue->pool, 1,
                                      &recording->buffer);
    destroy_descriptor_pools(recording);
    kc_timer_destroy(device, &recording->marks);
    kc_timer_destroy(device, &recording->profile);
    kc_commands_truncate(&recording->commands, 0);
    kc_free(recording->commands.bytes);
    kc_free((void *)recording->descriptor_pools);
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
    kc_commands_truncate(&recording->commands, 0);
    recording->commands.holds_memory = recording->encoded = false;
    recording->value = 0;
    recording->next = queue->spare;
    queue->spare = recording;
    queue->spare_count++;
}

static void emit_barrier(const kc_device *device, VkCommandBuffer buffer, unsigned before,
                         unsigned after) {
    static const struct {
        VkPipelineStageFlags stage;
        VkAccessFlags reads, writes;
    } SCOPES[] = {
        {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
         VK_ACCESS_SHADER_WRITE_BIT},
        {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_UNIFORM_READ_BIT, 0},
        {VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT, 0},
        {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT, VK_ACCESS_TRANSFER_WRITE_BIT},
        {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, 0},
    };
    VkPipelineStageFlags source = 0, destination = 0;
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER};
    for (unsigned i = 0; i < KC_COUNT(SCOPES); i++) {
        if (before >> i & 1) {
            source |= SCOPES[i].stage;
            barrier.srcAccessMask |= SCOPES[i].writes;
        }
        if (after >> i & 1) {
            destination |= SCOPES[i].stage;
            barrier.dstAccessMask |= SCOPES[i].reads | SCOPES[i].writes;
        }
    }
    device->vk.CmdPipelineBarrier(buffer, source, destination, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static unsigned scopes_of_queue(const kc_queue *queue) {
    return queue->computes ? BY_SHADER | BY_UNIFORM | BY_INDIRECT | BY_TRANSFER : BY_TRANSFER;
}

static unsigned scopes_of(const kc_recording *recording, const kc_command *command) {
    if (command->kind == KC_BARRIER)
        return scopes_of_queue(recording->queue);
    if (command->kind != KC_DISPATCH)
        return BY_TRANSFER;
    return BY_SHADER | (command->indirect ? BY_INDIRECT : 0u) |
           (command->pipeline->layout->has_uniforms ? BY_UNIFORM : 0u);
}

static void order(kc_recording *recording, const kc_command *command, barrier_state *state) {
    kc_hazards *hazards = &recording->device->hazards;
    kc_touch touches[KC_MAX_ACCESSES];
    unsigned scopes = scopes_of(recording, command);
    for (uint32_t i = 0; i < command->access_count; i++) {
        const kc_access *access = &command->accesses[i];
        uint64_t start = access->memory->place + access->offset;
        touches[i] = (kc_touch){{start, start + access->size}, access->writes};
        if (access->writes && kc_memory_is_host_read(access->memory))
            state->for_host |= scopes;
    }
    // What lies behind the last barrier is forgotten, so a scope that it left out needs another.
    bool uncovered = state->earlier && (scopes & ~state->covered);
    bool forced = uncovered || command->kind == KC_BARRIER;
    if (forced)
        kc_hazards_clear(hazards);
    bool conflict =
        kc_hazards_add(hazards, touches, command->kind == KC_BARRIER ? 0 : command->access_count);
    if ((forced || conflict) && state->recent && !kc_fault_armed(KC_FAULT_BARRIERS)) {
        emit_barrier(recording->device, recording->buffer,
                     state->recent | (uncovered ? state->earlier : 0), scopes);
        recording->tally.barriers++;
        *state = (barrier_state){.earlier = state->earlier | state->recent,
                                 .covered = scopes,
                                 .for_host = state->for_host};
    }
    state->recent |= scopes;
}

static bool allocate_buffer(kc_device *device, const kc_queue *queue, VkCommandBuffer *buffer) {
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = queue->pool,
                                        .commandBufferCount = 1};
    return KC_CALL(device, AllocateCommandBuffers, device->handle, &info, buffer);
}

static bool begin_buffer(kc_device *device, VkCommandBuffer buffer,
                         VkCommandBufferUsageFlags flags) {
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = flags};
    return KC_CALL(device, BeginCommandBuffer, buffer, &info);
}

bool kc_record_separator(kc_device *device, kc_queue *queue) {
    if (!allocate_buffer(device, queue, &queue->separator) ||
        !begin_buffer(device, queue->separator, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT))
        return false;
    emit_barrier(device, queue->separator, scopes_of_queue(queue), scopes_of_queue(queue));
    return KC_CALL(device, EndCommandBuffer, queue->separator);
}

static bool add_descriptor_pool(kc_recording *recording) {
    uint32_t descriptors = SETS_PER_DESCRIPTOR_POOL * KC_MAX_BINDINGS;
    VkDescriptorPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = SETS_PER_DESCRIPTOR_POOL,
        .poolSizeCount = 3,
        .pPoolSizes = (VkDescriptorPoolSize[]){{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, descriptors},
                                               {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, descriptors},
                                               {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, descriptors}},
    };
    size_t count = recording->descriptor_pool_count;
    if (!KC_RESERVE(recording->descriptor_pools, recording->descriptor_pool_capacity, count + 1) ||
        !KC_CREATE(recording->device, CreateDescriptorPool, &info,
                   &recording->descriptor_pools[count]))
        return false;
    recording->descriptor_pool_count++;
    recording->free_sets = SETS_PER_DESCRIPTOR_POOL;
    return true;
}

static bool allocate_set(kc_recording *recording, const kc_layout *layout, VkDescriptorSet *set) {
    kc_device *device = recording->device;
    if (!recording->free_sets && !add_descriptor_pool(recording))
        return false;
    recording->free_sets--;
    VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = recording->descriptor_pools[recording->descriptor_pool_count - 1],
        .descriptorSetCount = 1,
        .pSetLayouts = &layout->set_layout};
    return KC_CALL(device, AllocateDescriptorSets, device->handle, &info, set);
}

static VkDescriptorBufferInfo describe_buffer(const kc_device *device, const kc_access *access) {
    const kc_memory *memory = access->memory;
    if (access->size)
        return (VkDescriptorBufferInfo){memory->buffer, memory->buffer_offset + access->offset,
                                        access->size};
    if (device->adapter.features.robustness2.nullDescriptor)
        return (VkDescriptorBufferInfo){VK_NULL_HANDLE, 0, VK_WHOLE_SIZE};
    // A range cannot be empty; one byte holds no element but an 8-bit one.
    return (VkDescriptorBufferInfo){memory->buffer, memory->buffer_offset, 1};
}

static bool bind_descriptors(kc_recording *recording, const kc_layout *layout,
                             const kc_access *accesses) {
    kc_device *device = recording->device;
    VkDescriptorSet set = VK_NULL_HANDLE;
    if (!layout->pushes_descriptors && !allocate_set(recording, layout, &set))
        return false;
    VkWriteDescriptorSet writes[KC_MAX_BINDINGS];
    VkDescriptorBufferInfo buffers[KC_MAX_BINDINGS];
    VkDescriptorImageInfo images[KC_MAX_BINDINGS];
    for (uint32_t i = 0; i < layout->binding_count; i++) {
        writes[i] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                           .dstSet = set,
                                           .dstBinding = layout->bindings[i].index,
                                           .descriptorCount = 1,
                                           .descriptorType = layout->bindings[i].type};
        if (accesses[i].memory->image) {
            images[i] = (VkDescriptorImageInfo){.imageView = accesses[i].memory->view,
                                                .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
            writes[i].pImageInfo = &images[i];
        } else {
            buffers[i] = describe_buffer(device, &accesses[i]);
            writes[i].pBufferInfo = &buffers[i];
        }
    }
    if (layout->pushes_descriptors) {
        device->vk.CmdPushDescriptorSetKHR(recording->buffer, VK_PIPELINE_BIND_POINT_COMPUTE,
                                           layout->handle, 0, layout->binding_count, writes);
    } else {
        device->vk.UpdateDescriptorSets(device->handle, layout->binding_count, writes, 0, NULL);
        device->vk.CmdBindDescriptorSets(recording->buffer, VK_PIPELINE_BIND_POINT_COMPUTE,
                                         layout->handle, 0, 1, &set, 0, NULL);
    }
    return true;
}

static bool same_bindings(const kc_access *a, const kc_access *b, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (a[i].memory != b[i].memory || a[i].offset != b[i].offset || a[i].size != b[i].size)
            return false;
    return true;
}

static bool encode_dispatch(kc_recording *recording, const kc_command *command,
                            bound_state *bound) {
    const kc_device_functions *vk = &recording->device->vk;
    const kc_layout *layout = command->pipeline->layout;
    bool same_layout = bound->pipeline && layout == bound->pipeline->layout;
    if (command->pipeline != bound->pipeline)
        vk->CmdBindPipeline(recording->buffer, VK_PIPELINE_BIND_POINT_COMPUTE,
                            command->pipeline->handle);
    if (layout->binding_count &&
        !(same_layout &&
          same_bindings(bound->bindings, command->accesses, layout->binding_count)) &&
        !bind_descriptors(recording, layout, command->accesses))
        return false;
    if (layout->push_bytes &&
        !(same_layout && memcmp(bound->push, command->payload, layout->push_bytes) == 0))
        vk->CmdPushConstants(recording->buffer, layout->handle, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             layout->push_bytes, command->payload);
    *bound = (bound_state){command->pipeline, command->accesses, command->payload};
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
    const kc_device_functions *vk = &recording->device->vk;
    const kc_access *from = &command->accesses[0], *to = &command->accesses[1];
    const kc_memory *source = from->memory, *target = to->memory;
    VkBufferCopy whole = {source->buffer_offset + from->offset, target->buffer_offset + to->offset,
                          from->size};
    const kc_memory *image = source->image ? source : target;
    VkImageSubresourceLayers color = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    VkBufferImageCopy packed = {.bufferOffset = source->image ? whole.dstOffset : whole.srcOffset,
                                .imageSubresource = color,
                                .imageExtent = {image->width, image->height, 1}};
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
    const kc_device_functions *vk = &recording->device->vk;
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
    if (!kc_timer_restart(device, &recording->marks, marks) ||
        !kc_timer_restart(device, &recording->profile, recording->profiled ? others + 1 : 0))
        return false;
    if ((!recording->buffer && !allocate_buffer(device, recording->queue, &recording->buffer)) ||
        !begin_buffer(device, recording->buffer,
                      recording->owned ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT))
        return false;
    destroy_descriptor_pools(recording);
    kc_hazards_clear(&device->hazards);
    recording->tally = (kc_tally){0};
    recording->use_count = 0;
    if (recording->profiled)
        kc_timer_mark(device, &recording->profile, recording->buffer);
    return true;
}

static bool encode_commands(kc_recording *recording) {
    kc_device *device = recording->device;
    bound_state bound = {0};
    barrier_state barriers = {0};
    kc_command command;
    for (size_t position = 0; kc_commands_next(&recording->commands, &position, &command);) {
        if (command.kind == KC_MARK) {
            kc_timer_mark(device, &recording->marks, recording->buffer);
            continue;
        }
        if (recording->commands.holds_memory && !note_uses(recording, &command))
            return false;
        order(recording, &command, &barriers);
        if (command.kind == KC_DISPATCH && !encode_dispatch(recording, &command, &bound))
            return false;
        if (command.kind == KC_COPY)
            encode_copy(recording, &command);
        if (command.kind == KC_FILL)
            encode_fill(recording, &command);
        recording->tally.commands++;
        if (recording->profiled)
            kc_timer_mark(device, &recording->profile, recording->buffer);
    }
    if (barriers.for_host)
        emit_barrier(device, recording->buffer, barriers.for_host, BY_HOST);
    return true;
}

bool kc_recording_encode(kc_recording *recording) {
    kc_device *device = recording->device;
    recording->encoded = begin(recording) && encode_commands(recording) &&
                         KC_CALL(device, EndCommandBuffer, recording->buffer);
    // A command buffer left half recorded cannot be begun again.
    if (!recording->encoded && recording->buffer) {
        device->vk.FreeCommandBuffers(device->handle, recording->queue->pool, 1,
                                      &recording->buffer);
        recording->buffer = VK_NULL_HANDLE;
    }
    return recording->encoded;
}
