#include "python/runtime/event.h"

#include "python/array/settle.h"
#include "python/runtime/arguments.h"
#include "python/runtime/blocking.h"

typedef struct {
    PyObject_HEAD
    Manager *manager;
    kc_moment moment;
} Event;

PyObject *event_new(Manager *manager, const kc_moment *moment) {
    Event *self = (Event *)PyType_GenericAlloc(state.Event, 0);
    if (self) {
        self->manager = (Manager *)NEW_REF(manager);
        self->moment = *moment;
    }
    return (PyObject *)self;
}

PyObject *manager_flush(Manager *self, PyObject *Py_UNUSED(unused)) {
    kc_device *device = settle_eager(self) ? manager_device(self) : NULL;
    if (!device)
        return NULL;
    // In this order, the Event cannot stand for work that another thread has batched since.
    kc_moment horizon = kc_device_horizon(device);
    return core(kc_batch_flush(device)) && keep_pace(self) ? event_new(self, &horizon) : NULL;
}

bool merge_events(const Manager *manager, PyObject *events, kc_moment *moment) {
    if (!is_given(events))
        return true;
    PyObject *items = to_tuple(events, "after");
    bool merged = items != NULL;
    for (Py_ssize_t i = 0; merged && i < PyTuple_Size(items); i++) {
        Event *event = (Event *)PyTuple_GetItem(items, i);
        if (!IS(event, Event))
            merged = FAIL(raise_expected("each item of after", "an Event", (PyObject *)event));
        else if (event->manager != manager)
            merged = FAIL(raise_value("the Event belongs to another Manager"));
        else
            kc_moment_merge(moment, &event->moment);
    }
    DROP(items);
    return merged;
}

bool to_timeout(PyObject *object, double unit, uint64_t *nanoseconds) {
    *nanoseconds = FOREVER;
    if (!is_given(object))
        return true;
    double value = PyFloat_AsDouble(object);
    if (value == -1 && PyErr_Occurred())
        return PyErr_ExceptionMatches(PyExc_TypeError) &&
               FAIL(raise_expected("a timeout", "a number", object));
    if (!(value >= 0))
        return FAIL(raise_value("a timeout must not be negative or NaN, but is %R", object));
    if (value * unit < (double)INT64_MAX)
        *nanoseconds = (uint64_t)(value * unit);
    return true;
}

static PyObject *wait_for(Event *self, uint64_t timeout) {
    kc_device *device = self->manager->device;
    // Polling is a sign that someone needs results, so batched calls are started too.
    if (device && !core(kc_batch_flush(device)))
        return NULL;
    kc_progress progress = wait_until(self->manager, &self->moment, timeout);
    return progress == KC_FAILED ? NULL : PyBool_FromLong(progress == KC_DONE);
}

static PyObject *done(Event *self, PyObject *Py_UNUSED(unused)) {
    return wait_for(self, 0);
}

static PyObject *wait_method(Event *self, ARGUMENTS) {
    PARSE(given, "wait", 0, 1, {"timeout"});
    uint64_t timeout;
    return to_timeout(given[0], 1e9, &timeout) ? wait_for(self, timeout) : NULL;
}

static PyObject *await(PyObject *self) {
    return call_up(UP_FUTURES, "await_event", "(O)", self);
}

static int traverse(Event *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->manager);
    return 0;
}

static void dealloc(Event *self) {
    PyObject_GC_UnTrack(self);
    DROP(self->manager);
    free_instance(self);
}

static PyMethodDef methods[] = {
    METHOD_0("done", done, "Whether the work has finished."),
    METHOD(
        "wait", wait_method,
        "($self, /, timeout=None)\n--\n\nWaits for the work; False if `timeout` seconds ran out."),
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "The finish of submitted work. It can be awaited under asyncio."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_methods, methods},
    {Py_am_await, await},
    {0},
};

PyType_Spec event_spec = {"kompute_c.Event", sizeof(Event), 0, MADE_BY_MANAGER, slots};
