// `out=`, for every function. A kernel writes into it where it can, and otherwise into a new array
// that is then delivered. Every function here can run Python code, and raises when it fails.
#pragma once

#include "python/array/operands.h"

// What a kernel asks of the array that it writes, besides its dtype.
typedef struct {
    int64_t alignment; // 0 for the dtype's own
    bool contiguous;
    Array *const *inputs; // it must not overlap these
    int input_count;
} OutputNeeds;

// `object` if it is an Array that may be written; borrowed. `name` is for the error.
Array *to_writable(PyObject *object, const char *name);
// Fills `outs` with borrowed objects or NULL, from None, one array or a tuple of `count`.
bool unpack_outs(PyObject *out, int count, PyObject **outs);
// One output, or NULL if none is given; borrowed.
bool to_out(PyObject *object, Array **out);
// `out` after its checks if the kernel can write it, else a new array; a new reference.
Array *output_for(Manager *manager, Array *out, PyArray_Descr *dtype, const Shape *shape,
                  const OutputNeeds *needs);
// `result`, or `out` once it holds the result. It takes over `result`, which may be NULL.
PyObject *deliver(Array *result, Array *out, NPY_CASTING casting);
bool check_cast(PyArray_Descr *source, PyArray_Descr *target, NPY_CASTING casting);

PyObject *library_check_writable(PyObject *module, PyObject *args);
PyObject *library_output(PyObject *module, ARGUMENTS);
PyObject *library_deliver(PyObject *module, ARGUMENTS);
