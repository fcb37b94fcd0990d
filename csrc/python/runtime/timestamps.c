// Device times: a Sequence's timestamps, and a Manager's profile.
#include "python/array/settle.h"
#include "python/runtime/blocking.h"
#include "python/kompute/op.h"
#include "python/runtime/sequence.h"

static double seconds_per_tick(const kc_device *device) {
    return (double)device->adapter.properties.limits.timestampPeriod * 1e-9;
}

PyObject *sequence_names(Sequence *self, PyObject *Py_UNUSED(unused)) {
    PyObject *entries = PyList_AsTuple(self->entries), *names = entries ? PyList_New(0) : NULL;
    for (Py_ssize_t i = 0; names && i < PyTuple_Size(entries); i++) {
        PyObject *entry = PyTuple_GetItem(entries, i);
        append_new(&names, IS(entry, OpBase) ? PyType_GetName(Py_TYPE(entry)) : NEW_REF(entry));
    }
    DROP(entries);
    return names;
}

static uint64_t *read_ticks(Sequence *self, uint32_t *count) {
    if (!sequence_settle(self))
        return NULL;
    if (!self->total_timestamps)
        return raise_error("the Sequence has no timestamps: make it with total_timestamps=");
    if (!self->recording || !self->recording->value)
        return raise_error("there are no timestamps yet: eval() the Sequence first");
    *count = self->recording->marks.count;
    uint64_t *ticks = kc_timer_read(&self->child.manager->device->logical, &self->recording->marks);
    return ticks ? ticks : raise_core();
}

PyObject *sequence_timestamps(Sequence *self, PyObject *Py_UNUSED(unused)) {
    uint32_t count = 0;
    uint64_t *ticks = read_ticks(self, &count);
    PyObject *list = ticks ? PyList_New(0) : NULL;
    for (uint32_t i = 0; list && i < count; i++)
        append_new(&list, PyLong_FromUnsignedLongLong(ticks[i]));
    kc_free(ticks);
    return list;
}

PyObject *sequence_timings(Sequence *self, PyObject *Py_UNUSED(unused)) {
    uint32_t count = 0;
    uint64_t *ticks = read_ticks(self, &count);
    if (!ticks)
        return NULL;
    double period = seconds_per_tick(self->child.manager->device);
    for (uint32_t i = 0; i + 1 < count; i++)
        ticks[i] = kc_queue_elapsed(self->queue, ticks[i], ticks[i + 1]);
    PyObject *names = sequence_names(self, NULL), *list = names ? PyList_New(0) : NULL;
    for (uint32_t i = 0; list && i + 1 < count && i < PyList_Size(names); i++)
        append_new(&list, Py_BuildValue("Od", PyList_GetItem(names, i), (double)ticks[i] * period));
    DROP(names);
    kc_free(ticks);
    return list;
}

PyObject *profile_end(Manager *self) {
    bool finished = settle_eager(self) && wait_for_all(self) && manager_device(self);
    if (!self->device || kc_forked())
        return NULL;
    double period = seconds_per_tick(self->device);
    kc_profile profile = kc_profile_end(self->device);
    uint64_t origin = UINT64_MAX;
    for (size_t i = 0; i < profile.count; i++)
        origin = kc_min(origin, profile.entries[i].start);
    if (finished && profile.incomplete)
        finished =
            FAIL(raise_kind(state.errors[KC_ERROR_OUT_OF_MEMORY], "out of memory for the profile"));
    PyObject *list = finished ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < profile.count; i++) {
        const kc_profile_entry *entry = &profile.entries[i];
        PyObject *name =
            PyUnicode_DecodeUTF8(entry->label, (Py_ssize_t)strlen(entry->label), "ignore");
        append_new(&list,
                   Py_BuildValue("NsIddK", name, entry->is_kernel ? "kernel" : "transfer",
                                 entry->queue, (double)(entry->start - origin) * period,
                                 (double)entry->ticks * period, (unsigned long long)entry->bytes));
    }
    kc_free(profile.entries);
    return list;
}
