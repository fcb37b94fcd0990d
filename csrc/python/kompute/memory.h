// Memory, the base of Tensor and Image: a device copy and, unless it is storage, a host copy.
#pragma once

#include "python/runtime/arguments.h"

typedef enum { MEMORY_DEVICE, MEMORY_HOST, MEMORY_STORAGE, MEMORY_DEVICE_AND_HOST } MemoryType;

typedef struct {
    Child child;
    kc_memory *device_copy, *host_copy; // the same memory for a tensor with one copy
    PyArray_Descr *dtype;
    Py_ssize_t size, itemsize;
    MemoryType type;
    bool viewed;             // an ndarray may point into the host copy for as long as this lives
    PyObject *interruption;  // what ended the last buffer export, if that was a signal's exception
    const kc_format *format; // NULL for a Tensor
    VkExtent3D extent;
    uint8_t dims;
    uint8_t channels; // of its pixels as an array, which has no such axis if this is 0
} Memory;

extern PyType_Spec memory_spec, tensor_spec, image_spec;

bool to_memory_type(PyObject *object, MemoryType *type);
// `image` is NULL for a Tensor. `values`, if not NULL, go into the host copy.
Memory *memory_new(Manager *manager, PyArray_Descr *dtype, Py_ssize_t size, MemoryType type,
                   const kc_memory_request *image, PyArrayObject *values);
// The host copy as an ndarray, once submitted work on it has finished.
PyObject *memory_data(Memory *self, PyObject *unused);

int memory_traverse(Memory *self, visitproc visit, void *arg);

PyObject *manager_tensor(Manager *self, ARGUMENTS);
PyObject *manager_tensor_t(Manager *self, ARGUMENTS);
PyObject *manager_empty_tensor(Manager *self, ARGUMENTS);
PyObject *manager_image(Manager *self, ARGUMENTS);
PyObject *manager_image_t(Manager *self, ARGUMENTS);
PyObject *manager_texture(Manager *self, ARGUMENTS);

static inline uint64_t memory_bytes(const Memory *memory) {
    return (uint64_t)(memory->size * memory->itemsize);
}
