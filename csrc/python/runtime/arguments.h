// Conversions of Python arguments. Each can run Python code, and raises when it fails.
#pragma once

#include "python/runtime/binding.h"

// numpy 1.26's limit.
#define MAX_DIMS 32

typedef struct {
    int ndim;
    Py_ssize_t dims[MAX_DIMS];
} Shape;

typedef struct {
    const char *function;
    int required, positional;
    const char *names[8];
} Signature;

// Fills `out` with borrowed references, or NULL for what was not given.
bool parse_arguments(const Signature *signature, ARGUMENTS, PyObject **out);
#define PARSE(out, ...)                                                                            \
    static const Signature signature = {__VA_ARGS__};                                              \
    PyObject *(out)[KC_COUNT(signature.names)];                                                    \
    if (!parse_arguments(&signature, args, nargs, kwnames, out))                                   \
    return NULL

static inline bool is_given(const PyObject *argument) {
    return argument && argument != Py_None;
}

bool to_int64(PyObject *object, const char *what, int64_t *value);
// Also refuses a negative number.
bool to_count(PyObject *object, const char *what, int64_t *value);
// A snapshot of an iterable, which later Python code cannot change.
PyObject *to_tuple(PyObject *object, const char *what);
// An int or an iterable of ints, of any sign.
bool to_shape(PyObject *object, const char *what, Shape *shape);
// The product of non-negative dims, if that many items of `itemsize` have a size in bytes.
bool count_items(const Shape *shape, Py_ssize_t itemsize, Py_ssize_t *count);
PyObject *from_dims(const Py_ssize_t *dims, int ndim);

// The native form of a dtype that devices can hold. None and NULL mean float64.
PyArray_Descr *to_device_dtype(PyObject *dtype);
// `data` as an ndarray that can be cast to *dtype, which is set to a new reference: the native
// form of `wanted`, or if that is not given, of the data's own dtype.
PyArrayObject *to_host_array(PyObject *data, PyObject *wanted, PyArray_Descr **dtype);
// Whether `array` already is packed C-order data of `dtype`.
bool is_packed(PyArrayObject *array, PyArray_Descr *dtype);
// An ndarray over `data`. `base`, if not NULL, keeps that memory alive.
PyObject *wrap_host_memory(void *data, PyArray_Descr *dtype, int ndim, const Py_ssize_t *dims,
                           PyObject *base);
