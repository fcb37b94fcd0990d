// An Array's values as Python objects. Each of these waits for the device.
#pragma once

#include "python/array/array.h"

PyObject *array_item(Array *self, ARGUMENTS);
PyObject *array_tolist(Array *self, PyObject *unused);
PyObject *array_to_ndarray(Array *self, ARGUMENTS);
int array_bool(Array *self);
PyObject *array_int(Array *self);
PyObject *array_float(Array *self);
PyObject *array_index(Array *self);
