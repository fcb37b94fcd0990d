// Event: a moment on a Manager's queues.
#pragma once

#include "python/runtime/binding.h"

extern PyType_Spec event_spec;

PyObject *event_new(Manager *manager, const kc_moment *moment);
// Submits the open batch, and returns an Event for all work so far.
PyObject *manager_flush(Manager *self, PyObject *unused);
// Adds an `after=` argument, which may be NULL, to *moment.
bool merge_events(const Manager *manager, PyObject *events, kc_moment *moment);
// None, or a number of units that are `unit` nanoseconds long.
bool to_timeout(PyObject *object, double unit, uint64_t *nanoseconds);
