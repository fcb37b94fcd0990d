// Reading through an array of indices; see kompute_c/_planners/gather.py.
#pragma once

#include "python/array/operands.h"

// A copy of what `indices`, an Array or an ndarray of integers, choose along `axis`. It is None if
// there is nothing to choose or an index is out of range, so that the caller can say which.
PyObject *array_take(Array *table, int axis, PyObject *indices);
PyObject *library_gather(PyObject *module, PyObject *args);
