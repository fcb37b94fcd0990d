// `a[key]` and `a[key] = value`. Basic keys and fields are handled here, and the rest by the
// library.
#pragma once

#include "python/array/array.h"

PyObject *array_subscript(Array *self, PyObject *key);
int array_assign_subscript(Array *self, PyObject *key, PyObject *value);
PyObject *array_item_at(Array *self, Py_ssize_t index);
// Marks a copy that stands where numpy would give a view.
PyObject *array_mark_selection(Array *self, PyObject *unused);
