// Array: a strided view of device memory. The package's subclass adds numpy's methods.
#pragma once

#include "python/kompute/memory.h"

#define INLINE_DIMS 4

typedef struct {
    Child child;
    kc_memory *memory;
    PyArray_Descr *dtype;
    int ndim;
    bool contiguous, writable;
    Py_ssize_t size, itemsize;
    uint64_t offset; // of the first element
    kc_span span;    // of all elements
    Py_ssize_t *shape, *strides;
    Py_ssize_t inline_dims[2 * INLINE_DIMS];
} Array;

// Who will first write a new array, which decides where it is placed.
typedef enum { FOR_DEVICE, FOR_UPLOAD, FOR_CUDA } ArrayUse;

extern PyType_Spec array_spec;

// array.c
Array *array_allocate(Manager *manager, PyArray_Descr *dtype, const Shape *shape, ArrayUse use);
Array *array_empty_like(const Array *model, ArrayUse use);
Array *array_of_tensor(Memory *tensor);
PyObject *device_address(kc_memory *memory, uint64_t offset);
PyObject *manager_empty(Manager *self, ARGUMENTS);

// array_data.c
// `array` itself if it is contiguous, else a copy; a new reference.
Array *array_dense(Array *array);
// Copies values between arrays of one shape and dtype, whatever their strides.
bool array_assign(Array *target, Array *source);
// Copies the bytes of a contiguous array to the start of `other`, or with `back`, from there.
bool array_exchange(Array *array, kc_memory *other, bool back);
bool refuse_in_capture(Manager *manager, const char *action);
PyObject *manager_array(Manager *self, ARGUMENTS);
PyObject *manager_zeros(Manager *self, ARGUMENTS);
PyObject *array_numpy(Array *self, ARGUMENTS);
PyObject *array_snapshot(Array *self, PyObject *unused);
PyObject *array_upload(Array *self, PyObject *host);
PyObject *array_copy_from(Array *self, PyObject *object);
PyObject *array_fill(Array *self, PyObject *word);

static inline bool array_overlaps(const Array *a, const Array *b) {
    return a->memory == b->memory && a->span.start < b->span.end && b->span.start < a->span.end;
}

static inline uint64_t array_bytes(const Array *array) {
    return (uint64_t)(array->size * array->itemsize);
}
