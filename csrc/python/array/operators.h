// An Array's operators, and its handlers for numpy's functions. Operands of the usual types go
// straight to the library. kompute_c/numpy/_dispatch.py decides about any other, which may have to
// be asked first.
#pragma once

#include "python/array/library.h"

#define DECLARE_UNARY(slot, name) PyObject *array_##slot(PyObject *self);
#define DECLARE_BINARY(slot, name)                                                                 \
    PyObject *array_##slot(PyObject *left, PyObject *right);                                       \
    PyObject *array_inplace_##slot(PyObject *self, PyObject *other);

UNARY_OPERATORS(DECLARE_UNARY)
BINARY_OPERATORS(DECLARE_BINARY)
DECLARE_BINARY(matrix_multiply, matmul)
PyObject *array_power(PyObject *left, PyObject *right, PyObject *modulus);
PyObject *array_inplace_power(PyObject *self, PyObject *other, PyObject *modulus);
PyObject *array_divmod(PyObject *left, PyObject *right);
PyObject *array_compare(PyObject *self, PyObject *other, int comparison);

PyObject *array_handle_ufunc(PyObject *self, PyObject *args, PyObject *kwargs);
PyObject *array_handle_function(PyObject *self, ARGUMENTS);
