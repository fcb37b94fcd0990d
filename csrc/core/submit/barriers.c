#include "core/submit/barriers.h"

#include "core/submit/device.h"

// The ways in which memory is reached. A barrier names only those it must: on NVIDIA, one between
// shaders alone takes under half the time of one that covers everything.
enum { BY_SHADER = 1, BY_UNIFORM = 2, BY_INDIRECT = 4, BY_TRANSFER = 8, BY_HOST = 16 };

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
    device->logical.vk.CmdPipelineBarrier(buffer, source, destination, 0, 1, &barrier, 0, NULL, 0,
                                          NULL);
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

// There a kernel stores a byte by atomics on its word, which could undo a copy to the next byte.
static bool stores_whole_words(const kc_adapter *adapter) {
    const kc_features *has = &adapter->features;
    return !(has->v12.storageBuffer8BitAccess && has->v11.storageBuffer16BitAccess &&
             has->v12.shaderInt8 && has->core.features.shaderInt16);
}

void kc_barriers_before(kc_recording *recording, const kc_command *command, kc_barriers *state) {
    kc_hazards *hazards = &recording->device->hazards;
    kc_touch touches[KC_MAX_ACCESSES];
    unsigned scopes = scopes_of(recording, command);
    uint64_t rounding = stores_whole_words(&recording->device->adapter) ? 3 : 0;
    for (uint32_t i = 0; i < command->access_count; i++) {
        const kc_access *access = &command->accesses[i];
        uint64_t start = access->memory->place + access->offset, end = start + access->size;
        uint64_t spread = access->writes ? rounding : 0;
        touches[i] = (kc_touch){{start & ~spread, (end + spread) & ~spread}, access->writes};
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
        *state = (kc_barriers){.earlier = state->earlier | state->recent,
                               .covered = scopes,
                               .for_host = state->for_host};
    }
    state->recent |= scopes;
}

void kc_barriers_finish(const kc_recording *recording, const kc_barriers *state) {
    if (state->for_host)
        emit_barrier(recording->device, recording->buffer, state->for_host, BY_HOST);
}

void kc_barrier_all(const kc_device *device, const kc_queue *queue, VkCommandBuffer buffer) {
    emit_barrier(device, buffer, scopes_of_queue(queue), scopes_of_queue(queue));
}
