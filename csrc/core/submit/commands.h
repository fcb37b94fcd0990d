// Commands, which declare the memory they touch, and lists of them. Not thread-safe.
#pragma once

#include "core/memory/memory.h"
#include "core/shader/pipeline.h"
#include "core/vulkan/samplers.h"

#define KC_LABEL_BYTES 48
// A dispatch's descriptors, the arrays behind its pointers, and its indirect counts.
#define KC_MAX_ACCESSES (2 * KC_MAX_BINDINGS + 1)

typedef struct {
    kc_memory *memory;
    uint64_t offset, size;
    bool writes;
} kc_access;

typedef enum {
    KC_DISPATCH, // accesses start with its buffers and images; the payload is the push constants
    KC_COPY,     // from access 0 to access 1; the payload, if any, is VkBufferCopy regions
    KC_FILL,     // access 0 with `word`; an image is given its layout and cleared
    KC_BARRIER,  // orders everything; its accesses only order it among queues
    KC_MARK,     // takes a timestamp
} kc_command_kind;

typedef struct {
    kc_command_kind kind;
    uint32_t access_count;
    const kc_access *accesses;
    const void *payload;
    size_t payload_size;
    kc_pipeline *pipeline;
    uint32_t groups[3];
    bool indirect;      // the group counts are in the last access
    bool defers_submit; // another command follows at once, and the two should share a submit
    bool divisible;     // it has no bindings, and may run in the parts that cost.h cuts
    int8_t direction;   // of a copy: from host memory to the device (1), back (-1), or neither
    uint32_t word;
    float loop_cost; // what a shader's loops add to the estimate of cost.h, where that is known
    kc_sampler samplers[KC_MAX_SAMPLERS]; // for the layout's bindings that have one, in order
    char label[KC_LABEL_BYTES];
} kc_command;

typedef struct {
    char *bytes;
    size_t used, capacity;
    bool holds_memory; // pipelines are always held
} kc_commands;

// Copies `command`, between the copies that keep mirrored images current. All or nothing.
bool kc_commands_add(kc_commands *list, const kc_command *command);
// Drops every command from the position `used` on.
void kc_commands_truncate(kc_commands *list, size_t used);
// Reads the command at *position and moves past it. False at the end.
bool kc_commands_next(const kc_commands *list, size_t *position, kc_command *command);

// A copy of `size` bytes, which refers to `accesses`. An image must be copied whole.
kc_command kc_copy_command(kc_access accesses[2], kc_memory *source, uint64_t source_offset,
                           kc_memory *target, uint64_t target_offset, uint64_t size);
// One copy of many regions, whose offsets it rebases in place. It refers to both arrays.
kc_command kc_regions_command(kc_access accesses[2], kc_memory *source, kc_memory *target,
                              VkBufferCopy *regions, size_t count);
uint64_t kc_copied_bytes(const kc_command *copy);
// Whether `command` replaces all of the memory behind its access `index`.
bool kc_command_overwrites(const kc_command *command, uint32_t index);
