// Conversions of Python arguments. Each can run Python code, and raises when it fails.
#pragma once

#include "array/layout.h"
#include "python/runtime/binding.h"

#define MAX_DIMS KC_MAX_DIMS

typedef struct {
    int ndim;
    Py_ssize_t dims[MAX_DIMS];
} Shape;

typedef struct {
    const char *function;
    int required, positional;
    const char *names[10];
} Signature;

// Fills `out` with borrowed references, or NULL for what was not given. `first`, unless it is NULL,
// comes before the other arguments, so that a function can also serve as a method.
bool parse_method_arguments(const Signature *signature, PyObject *first, ARGUMENTS, PyObject **out);

static inline bool parse_arguments(const Signature *signature, ARGUMENTS, PyObject **out) {
    return parse_method_arguments(signature, NULL, args, nargs, kwnames, out);
}

#define PARSE(out, ...)                                                                            \
    static const Signature signature = {__VA_ARGS__};                                              \
    PyObject *(out)[KC_COUNT(signature.names)];                                                    \
    if (!parse_arguments(&signature, args, nargs, kwnames, out))                                   \
    return NULL

typedef PyObject *(*VectorFunction)(PyObject *self, ARGUMENTS);
// For tp_call, since the limited API of 3.11 has no vectorcall.
PyObject *call_as_vector(VectorFunction function, PyObject *self, PyObject *args, PyObject *kwargs);

static inline bool is_given(const PyObject *argument) {
    return argument && argument != Py_None;
}

bool to_int64(PyObject *object, const char *what, int64_t *value);
// Also refuses a negative number.
bool to_count(PyObject *object, const char *what, int64_t *value);
// A snapshot of an iterable, which later Python code cannot change.
PyObject *to_tuple(PyObject *object, const char *what);
// An int or an iterable of ints, of any sign. For an Array, it waits.
bool to_shape(PyObject *object, const char *what, Shape *shape);
// Integers that come one by one.
bool to_dims(PyObject *const *items, Py_ssize_t count, const char *what, Shape *shape);
// Leaves *truth alone if `object` is NULL.
bool to_truth(PyObject *object, bool *truth);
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
