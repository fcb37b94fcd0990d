#include "python/array/launch.h"

#include "array/pending.h"
#include "python/kompute/sampler.h"
#include "python/runtime/capture.h"
#include "python/runtime/dispatch.h"
#include "python/runtime/image_bindings.h"
#include "python/runtime/spill.h"

// Every device allows this many groups along each axis.
#define GRID_WIDTH 65535

typedef struct {
    kc_device *device;
    kc_pipeline *pipeline;
    Shader *shader; // only if it has bindings
    bool spills;    // its push constants are only the address of its parameters
    char label[KC_LABEL_BYTES];
} LibraryKernel;

static const char CAPSULE_NAME[] = "kompute_c.kernel";

static void kernel_free(LibraryKernel *kernel) {
    kc_pipeline_release(kernel->pipeline);
    kc_device_release(kernel->device);
    DROP(kernel->shader);
    PyMem_Free(kernel);
}

static void capsule_free(PyObject *capsule) {
    kernel_free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

PyObject *library_kernel(PyObject *Py_UNUSED(module), PyObject *args) {
    Manager *manager;
    Shader *shader;
    const char *label;
    Py_ssize_t label_size;
    unsigned subgroup_size;
    int spills;
    if (!PyArg_ParseTuple(args, "O!O!y#Ip", state.ManagerBase, &manager, state.Shader, &shader,
                          &label, &label_size, &subgroup_size, &spills))
        return NULL;
    LibraryKernel *kernel = PyMem_Calloc(1, sizeof *kernel);
    if (!kernel)
        return PyErr_NoMemory();
    kernel->spills = spills;
    memcpy(kernel->label, label, kc_min((uint64_t)label_size, KC_LABEL_BYTES - 1));
    kernel->pipeline = shader_pipeline(
        manager, &(kc_pipeline_request){.shader = shader->core, .subgroup_size = subgroup_size});
    PyObject *capsule = NULL;
    if (kernel->pipeline) {
        kernel->device = kc_device_retain(manager->device);
        if (kernel->pipeline->layout->binding_count)
            kernel->shader = (Shader *)NEW_REF(shader);
        capsule = PyCapsule_New(kernel, CAPSULE_NAME, capsule_free);
    }
    if (!capsule)
        kernel_free(kernel);
    return capsule;
}

// Values begin on a multiple of 8, as in kompute_c/_codegen/parameters.py.
static size_t walk_bytes(const Launch *call) {
    return call->walk ? kc_align((size_t)kc_walk_words(call->walk) * (call->wide ? 8 : 4), 8) : 0;
}

static bool bind_images(Manager *manager, const LibraryKernel *kernel, PyObject *const *images,
                        kc_access *accesses, kc_command *command) {
    const Shader *shader = kernel->shader;
    for (uint32_t i = 0; i < shader->core->binding_count; i++)
        if (shader->core->bindings[i].used &&
            !bind_object(manager, shader, kernel->pipeline, i, without_sampler(images[i]),
                         &accesses[command->access_count++]))
            return false;
    return choose_samplers(shader, images, command);
}

// Returns the number of accesses.
static uint32_t write_parameters(const Launch *call, char *block, kc_access *accesses) {
    uint32_t count = 0;
    for (const Pointer *pointer = call->pointers; pointer < call->pointers + call->pointer_count;
         pointer++, block += sizeof(uint64_t)) {
        const kc_memory *memory = pointer->access.memory;
        uint64_t address = memory ? memory->address + pointer->offset : 0;
        memcpy(block, &address, sizeof address);
        if (memory)
            accesses[count++] = pointer->access;
    }
    size_t bytes = walk_bytes(call);
    if (call->walk && call->wide) {
        memcpy(block, call->walk->words, bytes);
    } else if (call->walk) {
        for (int i = 0, words = kc_walk_words(call->walk); i < (int)(bytes / 4); i++)
            memcpy(block + (ptrdiff_t)4 * i,
                   &(int32_t){i < words ? (int32_t)call->walk->words[i] : 0}, 4);
    }
    if (call->value_bytes)
        memcpy(block + bytes, call->values, call->value_bytes);
    return count;
}

// Shaders read GROUP_INDEX, and skip the surplus.
static void choose_grid(int64_t groups, uint32_t grid[3]) {
    int64_t rows = groups > GRID_WIDTH ? kc_parts(groups, GRID_WIDTH) : 1;
    grid[0] = (uint32_t)(rows > 1 ? kc_parts(groups, rows) : groups);
    grid[1] = (uint32_t)rows;
    grid[2] = 1;
}

bool launch(Manager *manager, const Launch *call) {
    const LibraryKernel *kernel = PyCapsule_GetPointer(call->kernel, CAPSULE_NAME);
    if (!kernel)
        return false;
    if (call->groups > (int64_t)GRID_WIDTH * GRID_WIDTH)
        return FAIL(raise_value("the call needs %lld groups, which is more than a grid holds",
                                (long long)call->groups));
    size_t size = (size_t)call->pointer_count * 8 + walk_bytes(call) + call->value_bytes;
    char push[KC_MAX_PUSH_BYTES + 8], *block = push;
    kc_access accesses[KC_MAX_ACCESSES], spilled = {0};
    Guard *guard = call->guard;
    if (kernel->spills &&
        !(block =
              spill_reserve(manager, guard ? guard->capture : capture_of(manager), size, &spilled)))
        return false;
    bool launched = manager_device(manager) != NULL;
    if (guard)
        guard->is_stale = guard->epoch != kc_pending_epoch;
    if (launched && !(guard && guard->is_stale)) {
        double loop_cost = call->loop_cost + (double)call->elements * kernel->pipeline->operations;
        kc_command command = {.kind = KC_DISPATCH,
                              .accesses = accesses,
                              .payload = push,
                              .payload_size = kernel->pipeline->layout->push_bytes,
                              .pipeline = kernel->pipeline,
                              .defers_submit = call->defers_submit,
                              .divisible = !call->whole && !kernel->shader,
                              .loop_cost = (float)loop_cost};
        launched =
            !kernel->shader || bind_images(manager, kernel, call->images, accesses, &command);
        command.access_count += write_parameters(call, block, accesses + command.access_count);
        if (kernel->spills) {
            memcpy(push, &(uint64_t){spilled.memory->address + spilled.offset}, sizeof(uint64_t));
            accesses[command.access_count++] = spilled;
        }
        choose_grid(call->groups, command.groups);
        memcpy(command.label, kernel->label, sizeof command.label);
        launched = launched && (guard ? add_command(manager, guard->capture, &command)
                                      : run_command(manager, &command));
    }
    kc_memory_release(spilled.memory);
    return launched;
}
