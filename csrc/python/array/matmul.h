// Matrix products with numpy's meaning.
#pragma once

#include "python/array/operands.h"

// `out` may be NULL.
PyObject *matmul(PyObject *a, PyObject *b, PyObject *out);
PyObject *library_matmul(PyObject *module, ARGUMENTS);
// It is also a method.
PyObject *library_dot(PyObject *self, ARGUMENTS);
// kc_choose_tiling, for the planner of convolutions.
PyObject *library_choose_tiling(PyObject *module, PyObject *args);
