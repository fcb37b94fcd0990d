// Copies, casts and fills. array.h declares those that the rest of the extension uses.
#pragma once

#include "python/array/operands.h"

// Writes an Array or host data, broadcast and cast, into `target`, which is writable.
bool assign(Array *target, PyObject *value, NPY_CASTING casting);
// The same, only where `mask` holds.
bool assign_where(Array *target, PyObject *value, NPY_CASTING casting, PyObject *mask);

// Functions of the library. The last two are also methods.
PyObject *library_copyto(PyObject *self, ARGUMENTS);
PyObject *library_copy(PyObject *self, ARGUMENTS);
PyObject *library_astype(PyObject *self, ARGUMENTS);
