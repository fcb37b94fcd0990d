// The commands that each op makes.
#include "core/memory/images.h"
#include "core/submit/replay.h"
#include "python/array/array.h"
#include "python/kompute/op.h"

static bool copy_whole(kc_recording *recording, kc_memory *source, kc_memory *target) {
    kc_access accesses[2];
    kc_command copy = kc_copy_command(accesses, source, 0, target, 0, source->size);
    return kc_replay_add(recording, &copy);
}

static bool copy_on_device(kc_recording *recording, kc_memory *source, kc_memory *target) {
    if (!source->image || !target->image || kc_images_match(source, target))
        return copy_whole(recording, source, target);
    // Images of different shapes agree only on their packed order.
    kc_memory *packed = kc_memory_create(
        source->memories,
        &(kc_memory_request){.pool = KC_POOL_DEVICE, .size = source->size, .device_only = true});
    bool copied =
        packed && copy_whole(recording, source, packed) && copy_whole(recording, packed, target);
    kc_memory_release(packed);
    return copied;
}

static bool record_copy(PyObject *members, kc_recording *recording) {
    const Memory *source = (Memory *)PyTuple_GetItem(members, 0);
    for (Py_ssize_t i = 1; i < PyTuple_Size(members); i++) {
        const Memory *target = (Memory *)PyTuple_GetItem(members, i);
        // The device copies the host copy too, which keeps it in order with the other ops.
        bool both = target->type == MEMORY_DEVICE && source->host_copy;
        if (!copy_on_device(recording, source->device_copy, target->device_copy) ||
            (both && !copy_whole(recording, source->host_copy, target->host_copy)))
            return false;
    }
    return true;
}

static bool record_syncs(PyObject *members, bool to_device, kc_recording *recording) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(members); i++) {
        const Memory *memory = (Memory *)PyTuple_GetItem(members, i);
        if (memory->type == MEMORY_DEVICE &&
            !copy_whole(recording, to_device ? memory->host_copy : memory->device_copy,
                        to_device ? memory->device_copy : memory->host_copy))
            return false;
    }
    return true;
}

static bool record_barrier(PyObject *members, kc_recording *recording) {
    kc_access accesses[KC_MAX_ACCESSES];
    kc_command barrier = {.kind = KC_BARRIER, .accesses = accesses};
    for (Py_ssize_t i = 0, count = PyTuple_Size(members); i < count; i++) {
        PyObject *object = PyTuple_GetItem(members, i);
        kc_memory *memory =
            IS(object, Memory) ? ((Memory *)object)->device_copy : ((Array *)object)->memory;
        accesses[barrier.access_count++] = (kc_access){memory, 0, memory->size, true};
        if (barrier.access_count < KC_MAX_ACCESSES && i + 1 < count)
            continue;
        if (!kc_replay_add(recording, &barrier))
            return false;
        barrier.access_count = 0;
    }
    return true;
}

static bool record_regions(const Op *op, kc_recording *recording) {
    VkBufferCopy *copies = kc_alloc(op->region_count, sizeof *copies);
    bool recorded = copies != NULL;
    for (size_t first = 0, count = 0; recorded && first < op->region_count; first += count) {
        const Memory *source = op->regions[first].source, *target = op->regions[first].target;
        for (count = 0;
             first + count < op->region_count && op->regions[first + count].target == target;
             count++)
            copies[count] = op->regions[first + count].bytes;
        if (op->kind != OP_COPY_REGION && target->type == MEMORY_STORAGE)
            continue;
        kc_memory *from =
            op->kind == OP_SYNC_REGION_DEVICE ? source->host_copy : source->device_copy;
        kc_memory *to = op->kind == OP_SYNC_REGION_LOCAL ? target->host_copy : target->device_copy;
        kc_access accesses[2];
        kc_command copy = kc_regions_command(accesses, from, to, copies, count);
        recorded = kc_replay_add(recording, &copy);
    }
    kc_free(copies);
    return recorded;
}

bool op_record(const Op *op, kc_recording *recording) {
    switch (op->kind) {
    case OP_SYNC_DEVICE:
    case OP_SYNC_LOCAL:
        return core(record_syncs(op->members, op->kind == OP_SYNC_DEVICE, recording));
    case OP_COPY:
        return core(record_copy(op->members, recording));
    case OP_BARRIER:
        return core(record_barrier(op->members, recording));
    case OP_DISPATCH:
    case OP_MULT:
        return algorithm_record(op->algorithm, op->push, recording);
    default:
        return core(record_regions(op, recording));
    }
}
