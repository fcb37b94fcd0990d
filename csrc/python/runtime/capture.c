#include "python/runtime/capture.h"

#include "core/submit/replay.h"
#include "python/array/settle.h"
#include "python/runtime/blocking.h"
#include "python/runtime/spill.h"
#include "python/runtime/task_scope.h"

Sequence *current_capture(void) {
    for (Sequence *capture = state.captures; capture; capture = capture->next_capture)
        if (capture->capturing_thread == PyThread_get_thread_ident() && task_scope_is(capture))
            return capture;
    return NULL;
}

Sequence *capture_of(const Manager *manager) {
    Sequence *capture = current_capture();
    return capture && capture->child.manager == manager ? capture : NULL;
}

bool add_command(Manager *manager, Sequence *capture, const kc_command *command) {
    if (!capture)
        return core(kc_batch_add(manager->device, command));
    const char *label = command->kind == KC_DISPATCH ? command->label
                        : command->kind == KC_COPY   ? "copy"
                                                     : "fill";
    PyObject *name = PyUnicode_DecodeUTF8(label, (Py_ssize_t)strlen(label), "ignore");
    bool added = name && child_check(&capture->child) &&
                 core(kc_replay_add(capture->recording, command)) &&
                 PyList_Append(capture->entries, name) == 0;
    DROP(name);
    return added;
}

// Python code runs meanwhile, and may destroy the Tensors or the Kernel of the command.
static bool settle_and_add(Manager *manager, Sequence *capture, const kc_command *command) {
    for (uint32_t i = 0; i < command->access_count; i++)
        kc_memory_retain(command->accesses[i].memory);
    kc_device *device = kc_device_retain(manager->device);
    if (command->pipeline)
        kc_pipeline_retain(command->pipeline);
    bool added =
        settle(&(Stream){manager, capture, false}, command->accesses, command->access_count) &&
        add_command(manager, capture, command);
    kc_pipeline_release(command->pipeline);
    for (uint32_t i = 0; i < command->access_count; i++)
        kc_memory_release(command->accesses[i].memory);
    kc_device_release(device);
    return added;
}

bool run_command_in(Manager *manager, Sequence *capture, const kc_command *command) {
    bool meets_pending = false;
    for (uint32_t i = 0; i < command->access_count; i++)
        meets_pending |= kc_access_meets_pending(&command->accesses[i]);
    return (meets_pending ? settle_and_add : add_command)(manager, capture, command) &&
           (capture || keep_pace(manager));
}

bool run_command(Manager *manager, const kc_command *command) {
    Sequence *capture = current_capture();
    if (capture && capture->child.manager != manager)
        return FAIL(raise_value(
            "this call belongs to another Manager than the capture(), so it cannot be recorded"));
    return run_command_in(manager, capture, command);
}

bool capture_watch(Manager *manager, PyObject *tensor) {
    Sequence *capture = capture_of(manager);
    return !capture || PyList_Append(capture->watched, tensor) == 0;
}

static kc_memory *take_dropped(Sequence *capture, int index) {
    kc_memory *memory = capture->dropped[index];
    for (capture->dropped_count--; index < capture->dropped_count; index++)
        capture->dropped[index] = capture->dropped[index + 1];
    return memory;
}

void capture_recycle(uint64_t capture_number, kc_memory *memory) {
    Sequence *capture = state.captures;
    while (capture && capture->capture_number != capture_number)
        capture = capture->next_capture;
    if (!capture) {
        kc_memory_release(memory);
        return;
    }
    if (capture->dropped_count == KC_CAPTURE_SPARES)
        kc_memory_release(take_dropped(capture, 0));
    capture->dropped[capture->dropped_count++] = memory;
}

// Results that grow a little in each turn would never fit an earlier one's memory without room.
static kc_memory *allocate_with_room(Manager *manager, kc_memory_request request) {
    kc_memory_request roomy = request;
    roomy.size += request.size / 2;
    kc_memory *memory = allocate(manager, &roomy);
    if (memory || !PyErr_ExceptionMatches(state.errors[KC_ERROR_OUT_OF_MEMORY]))
        return memory;
    PyErr_Clear();
    return allocate(manager, &request);
}

kc_memory *capture_allocate(Sequence *capture, kc_memory_request request) {
    uint64_t size = request.size, most = 2 * size; // a small result must not hold a large spare
    int best = -1, outgrown = -1;
    for (int i = 0; i < capture->dropped_count; i++) {
        const kc_memory *spare = capture->dropped[i];
        if (spare->capacity < size && spare->capacity >= size - size / 8)
            outgrown = i;
        if (spare->capacity >= size && spare->capacity <= most && !spare->producer &&
            !spare->readers) {
            best = i;
            most = spare->capacity;
        }
    }
    kc_memory *memory;
    if (best >= 0) {
        memory = take_dropped(capture, best);
    } else if (outgrown >= 0) {
        kc_memory_release(take_dropped(capture, outgrown));
        memory = allocate_with_room(capture->child.manager, request);
    } else {
        memory = allocate(capture->child.manager, &request);
    }
    if (memory)
        memory->size = size;
    return memory;
}

PyObject *manager_begin_capture(Manager *self, PyObject *Py_UNUSED(unused)) {
    if (current_capture())
        return raise_error("this thread or task is already inside capture(); captures do not nest");
    PyObject *watched = settle_eager(self) ? PyList_New(0) : NULL;
    Sequence *capture = watched ? sequence_new(self, -1, 0) : NULL;
    if (!capture) {
        DROP(watched);
        return NULL;
    }
    capture->watched = watched;
    // This can run Python code, which could destroy the Manager.
    if (!task_scope_enter((PyObject *)capture) || !child_check(&capture->child)) {
        DROP(capture);
        return NULL;
    }
    capture->recording = kc_replay_create(self->device, capture->queue);
    if (!capture->recording) {
        raise_core();
        DROP(capture);
        return NULL;
    }
    static uint64_t captures_begun;
    capture->capture_number = ++captures_begun;
    capture->is_recording = true;
    capture->capturing_thread = PyThread_get_thread_ident();
    capture->next_capture = state.captures;
    state.captures = capture;
    return (PyObject *)capture;
}

void capture_end(Sequence *capture) {
    if (!capture->capturing_thread)
        return;
    Sequence **link = &state.captures;
    while (*link != capture)
        link = &(*link)->next_capture;
    *link = capture->next_capture;
    capture->capturing_thread = 0;
    kc_pending_abandon(&capture->pending);
    spill_release(&capture->spill);
    while (capture->dropped_count)
        kc_memory_release(capture->dropped[--capture->dropped_count]);
}

PyObject *manager_is_capturing(Manager *self, PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(capture_of(self) != NULL);
}
