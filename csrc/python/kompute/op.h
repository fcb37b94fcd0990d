// The ops. Each is checked when it is made, never changes, and makes commands when it is recorded.
#pragma once

#include "python/kompute/algorithm.h"
#include "python/kompute/memory.h"

// A checked region, in bytes. Op.members holds its tensors.
typedef struct {
    Memory *source, *target;
    VkBufferCopy bytes;
} Region;

typedef struct {
    PyObject_HEAD
    OpKind kind;
    PyObject *members;    // a tuple of what it uses, all of one Manager
    Algorithm *algorithm; // or NULL
    PyObject *push;       // bytes or None, with an algorithm
    Region *regions;      // those of one target lie together
    size_t region_count;
} Op;

extern PyType_Spec op_base_spec, tensor_region_spec;

PyTypeObject *op_type_new(OpKind kind);
// Fails unless everything that the op uses is alive and `manager`'s.
bool op_check(const Op *op, const Manager *manager);
// op_record.c. Runs no Python code.
bool op_record(const Op *op, kc_recording *recording);
// region.c. Fills the op's members and regions; `source` is NULL for the sync ops.
bool op_set_regions(Op *op, PyObject *source, PyObject *regions);
