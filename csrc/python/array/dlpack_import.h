// DLPack import. A capsule is read but never consumed, so it goes on owning the producer's memory.
#pragma once

#include "python/array/array.h"

// A read-only ndarray over host memory, or None if numpy lacks the dtype. Its base is the bytes
// from the lowest element to the highest.
PyObject *dlpack_host_view(PyObject *module, PyObject *capsule);
// A new Array, copied within the GPU, or None where the way through the host is the better or the
// only one. The capsule must have been asked for on CUDA's legacy default stream.
PyObject *dlpack_copy_from_cuda(PyObject *module, PyObject *args);

// clang-format off
#define DLPACK_IMPORT_FUNCTIONS                                                                    \
    {"dlpack_host_view", dlpack_host_view, METH_O, "dlpack_host_view(capsule, /)\n--\n\n"},        \
    {"dlpack_copy_from_cuda", dlpack_copy_from_cuda, METH_VARARGS,                                 \
     "dlpack_copy_from_cuda(manager, capsule, /)\n--\n\n"}
// clang-format on
