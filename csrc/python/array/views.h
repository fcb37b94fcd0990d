// The library's functions that give another view of an array's memory.
#pragma once

#include "python/array/operands.h"

// Functions of the module. Those that are also methods are declared below.
extern PyMethodDef view_functions[];

// A view if there is one, else a copy. `shape` has as many elements as `array`.
Array *array_reshaped(Array *array, const Shape *shape);

PyObject *library_diagonal(PyObject *self, ARGUMENTS);
PyObject *library_ravel(PyObject *self, ARGUMENTS);
PyObject *library_squeeze(PyObject *self, ARGUMENTS);
PyObject *library_swapaxes(PyObject *self, ARGUMENTS);

// Methods and attributes whose arguments differ from the function's.
PyObject *array_reshape(Array *self, ARGUMENTS);
PyObject *array_transpose(Array *self, ARGUMENTS);
PyObject *array_flatten(Array *self, ARGUMENTS);
PyObject *array_get_transposed(Array *self, void *unused);
PyObject *array_get_matrix_transposed(Array *self, void *unused);

// reinterpret.c
// The real or the imaginary parts of a complex array.
Array *array_part(Array *self, bool is_imaginary);
PyObject *array_view_as(Array *self, ARGUMENTS);
PyObject *array_view_strided(Array *self, ARGUMENTS);
