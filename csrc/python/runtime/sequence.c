#include "python/runtime/sequence.h"

#include "core/submit/replay.h"
#include "python/array/array.h"
#include "python/array/settle.h"
#include "python/runtime/blocking.h"
#include "python/runtime/capture.h"
#include "python/runtime/event.h"
#include "python/kompute/op.h"

static void let_go(Child *child) {
    Sequence *self = (Sequence *)child;
    kc_replay_release(self->recording);
    kc_pending_abandon(&self->pending);
    self->recording = NULL;
    self->is_recording = false;
}

Sequence *sequence_new(Manager *manager, int64_t queue_index, int64_t total_timestamps) {
    PyObject *entries = PyList_New(0);
    Sequence *self = entries ? child_new(state.Sequence, manager, let_go) : NULL;
    if (!self) {
        DROP(entries);
        return NULL;
    }
    kc_device *device = manager->device;
    self->entries = entries;
    self->total_timestamps = total_timestamps;
    if (queue_index >= (int64_t)device->requested_count) {
        raise_value("queue_index %lld is out of range: family_queue_indices gave %zu",
                    (long long)queue_index, device->requested_count);
    } else {
        self->queue = queue_index < 0 ? device->primary : device->requested[queue_index];
        self->queue_number = self->queue->index;
        if (!total_timestamps || self->queue->timestamp_bits)
            return self;
        raise_error("queue family %u has no timestamps", self->queue->family);
    }
    DROP(self);
    return NULL;
}

PyObject *manager_sequence(Manager *self, ARGUMENTS) {
    PARSE(given, "sequence", 0, 2, {"queue_index", "total_timestamps"});
    int64_t queue_index = 0, total_timestamps = 0;
    if ((given[0] && !to_count(given[0], "queue_index", &queue_index)) ||
        (given[1] && !to_count(given[1], "total_timestamps", &total_timestamps)))
        return NULL;
    return (PyObject *)sequence_new(self, queue_index, total_timestamps);
}

static int traverse(Sequence *self, visitproc visit, void *arg) {
    Py_VISIT(self->entries);
    Py_VISIT(self->watched);
    return child_traverse(&self->child, visit, arg);
}

static void dealloc(Sequence *self) {
    capture_end(self);
    child_begin_dealloc(&self->child);
    DROP(self->entries);
    DROP(self->watched);
    child_end_dealloc(&self->child);
}

static kc_moment finish_of(const Sequence *self) {
    kc_moment moment = {0};
    moment.at[self->queue_number] = self->value;
    return moment;
}

static kc_progress wait_for_finish(Sequence *self, uint64_t timeout) {
    kc_moment finish = finish_of(self);
    return wait_until(self->child.manager, &finish, timeout);
}

bool sequence_settle(Sequence *self) {
    // Another thread may submit it again while this one waits.
    while (child_check(&self->child)) {
        if (self->capturing_thread)
            return FAIL(raise_error("the Sequence is still being captured"));
        if (self->value <= atomic_load(&self->queue->completed))
            return true;
        if (wait_for_finish(self, FOREVER) != KC_DONE)
            break;
    }
    return false;
}

static bool mark(const Sequence *self, kc_recording *recording) {
    return !self->total_timestamps ||
           core(kc_replay_add(recording, &(kc_command){.kind = KC_MARK}));
}

// All or nothing, and runs no Python code.
static bool append(Sequence *self, kc_recording *recording, PyObject *entries, PyObject *op) {
    if (!IS(op, OpBase))
        return FAIL(raise_expected("op", "an op such as OpSyncDevice", op));
    Py_ssize_t count = PyList_Size(entries);
    if (self->total_timestamps && count >= self->total_timestamps)
        return FAIL(raise_value("cannot record op %zd: the Sequence has total_timestamps=%lld",
                                count + 1, (long long)self->total_timestamps));
    size_t used = recording->commands.used;
    if (op_check((Op *)op, self->child.manager) && (count || mark(self, recording)) &&
        op_record((Op *)op, recording) && mark(self, recording) && PyList_Append(entries, op) == 0)
        return true;
    kc_commands_truncate(&recording->commands, used);
    return false;
}

static bool check_entries(Sequence *self) {
    Manager *manager = self->child.manager;
    if (self->checked_at == manager->destructions)
        return true;
    for (Py_ssize_t i = 0; i < PyList_Size(self->entries); i++) {
        PyObject *entry = PyList_GetItem(self->entries, i);
        if (IS(entry, OpBase) && !op_check((Op *)entry, manager))
            return false;
    }
    for (Py_ssize_t i = 0; self->watched && i < PyList_Size(self->watched); i++)
        if (!child_check((Child *)PyList_GetItem(self->watched, i)))
            return false;
    self->checked_at = manager->destructions;
    return true;
}

static bool submit(Sequence *self, kc_recording *recording, const kc_moment *after) {
    if (!core(kc_replay_submit(recording, after)))
        return false;
    self->value = recording->value;
    self->is_recording = false;
    return true;
}

// Replaces the recording with the tuple `ops`, whose reference it takes over, and submits it if
// `after` is given. A failure keeps the old recording.
static bool replace(Sequence *self, PyObject *ops, const kc_moment *after) {
    PyObject *entries = ops ? PyList_New(0) : NULL, *watched = NULL;
    bool ready = entries && sequence_settle(self);
    kc_recording *recording =
        ready ? kc_replay_create(self->child.manager->device, self->queue) : NULL;
    ready = ready && core(recording != NULL);
    for (Py_ssize_t i = 0; ready && i < PyTuple_Size(ops); i++)
        ready = append(self, recording, entries, PyTuple_GetItem(ops, i));
    ready = ready && (!after || submit(self, recording, after));
    if (ready) {
        kc_recording *old_recording = self->recording;
        PyObject *old_entries = self->entries;
        self->recording = recording;
        self->entries = entries;
        self->is_recording = !after && PyTuple_Size(ops);
        self->checked_at = self->child.manager->destructions;
        recording = old_recording;
        entries = old_entries;
        watched = self->watched;
        self->watched = NULL;
    }
    kc_replay_release(recording);
    DROP(entries);
    DROP(watched);
    DROP(ops);
    return ready;
}

static PyObject *record(Sequence *self, ARGUMENTS) {
    PARSE(given, "record", 1, 1, {"op"});
    bool recorded = sequence_settle(self) &&
                    (self->is_recording ? append(self, self->recording, self->entries, given[0])
                                        : replace(self, PyTuple_Pack(1, given[0]), NULL));
    return recorded ? NEW_REF(self) : NULL;
}

static bool start(Sequence *self, PyObject *op, const kc_moment *after) {
    if (!refuse_in_capture(self->child.manager, "evaluate a Sequence") ||
        !settle_eager(self->child.manager))
        return false;
    if (is_given(op))
        return replace(self, PyTuple_Pack(1, op), after);
    if (!sequence_settle(self))
        return false;
    if (!self->recording)
        return replace(self, PyTuple_New(0), after);
    return check_entries(self) && submit(self, self->recording, after);
}

static PyObject *eval(Sequence *self, ARGUMENTS) {
    PARSE(given, "eval", 0, 1, {"op"});
    return start(self, given[0], &(kc_moment){0}) && wait_for_finish(self, FOREVER) == KC_DONE
               ? NEW_REF(self)
               : NULL;
}

static PyObject *eval_async(Sequence *self, ARGUMENTS) {
    PARSE(given, "eval_async", 0, 1, {"op", "after"});
    kc_moment after = {0};
    bool started =
        merge_events(self->child.manager, given[1], &after) && start(self, given[0], &after);
    return started && log_driver_messages() ? NEW_REF(self) : NULL;
}

static PyObject *eval_await(Sequence *self, ARGUMENTS) {
    PARSE(given, "eval_await", 0, 1, {"nanoseconds"});
    uint64_t timeout;
    bool waited = to_timeout(given[0], 1, &timeout) && child_check(&self->child) &&
                  wait_for_finish(self, timeout) != KC_FAILED;
    return waited ? NEW_REF(self) : NULL;
}

static PyObject *event(Sequence *self, PyObject *Py_UNUSED(unused)) {
    kc_moment finish = finish_of(self);
    return child_check(&self->child) ? event_new(self->child.manager, &finish) : NULL;
}

static PyObject *is_recording(Sequence *self, PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(self->is_recording);
}

static PyObject *is_running(Sequence *self, PyObject *Py_UNUSED(unused)) {
    kc_progress progress = wait_for_finish(self, 0);
    return progress == KC_FAILED ? NULL : PyBool_FromLong(progress == KC_PENDING);
}

static PyObject *clear(Sequence *self, PyObject *Py_UNUSED(unused)) {
    return NONE_IF(replace(self, PyTuple_New(0), NULL));
}

static PyObject *rerecord(Sequence *self, PyObject *Py_UNUSED(unused)) {
    // Captured calls refer to nothing that can change.
    return NONE_IF(sequence_settle(self) &&
                   (self->watched || replace(self, PyList_AsTuple(self->entries), NULL)));
}

static PyObject *destroy(Sequence *self, PyObject *Py_UNUSED(unused)) {
    child_destroy(&self->child);
    bool emptied = PyList_SetSlice(self->entries, 0, PY_SSIZE_T_MAX, NULL) == 0 &&
                   (!self->watched || PyList_SetSlice(self->watched, 0, PY_SSIZE_T_MAX, NULL) == 0);
    return NONE_IF(emptied);
}

static PyMethodDef methods[] = {
    METHOD("record", record,
           "($self, /, op)\n--\n\nAdds an op. After an eval, starts a new recording."),
    METHOD("eval", eval,
           "($self, /, op=None)\n--\n\nRuns the recording, or `op` in its place, and waits."),
    METHOD("eval_async", eval_async,
           "($self, /, op=None, *, after=())\n--\n\nAs eval(), but returns at once. The device "
           "first waits for the Events in `after`."),
    METHOD("eval_await", eval_await,
           "($self, /, nanoseconds=None)\n--\n\nWaits for the last eval. If the time runs out, it "
           "keeps running."),
    METHOD_0("event", event, "An Event for the work last submitted."),
    METHOD_0("is_recording", is_recording, "Whether ops were recorded since the last eval."),
    METHOD_0("is_running", is_running, "Whether the device is still on the last eval."),
    METHOD_0("is_init", child_is_init, "False once destroyed."),
    METHOD_0("clear", clear, "Empties the recording."),
    METHOD_0("rerecord", rerecord,
             "Records the same ops again, with their algorithms' present constants."),
    METHOD_0("get_timestamps", sequence_timestamps,
             "The device's ticks before the first op and after each."),
    METHOD_0("timings", sequence_timings, "Each op's name and its seconds on the device."),
    METHOD_0("destroy", destroy, "Lets go of the recording. Running work finishes."),
    METHOD_0("_names", sequence_names, ""),
    METHOD_0("_repr_html_", display_repr_html, ""),
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "Recorded work that can be run many times, made by Manager.sequence() or capture()."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_repr, display_repr},
    {Py_tp_methods, methods},
    {Py_tp_members, child_members},
    {0},
};

PyType_Spec sequence_spec = {"kompute_c.Sequence", sizeof(Sequence), 0, MADE_BY_MANAGER, slots};
