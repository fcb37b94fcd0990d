// DLPack export: host copies through numpy, and shareable Arrays to CUDA.
#pragma once

#include "python/array/array.h"

#define DLPACK_SIGNATURE                                                                           \
    "($self, /, *, stream=None, max_version=None, dl_device=None, copy=None)\n--\n\n"

PyObject *memory_dlpack(Memory *self, ARGUMENTS);
PyObject *memory_dlpack_device(Memory *self, PyObject *unused);
PyObject *array_dlpack(Array *self, ARGUMENTS);
PyObject *array_dlpack_device(Array *self, PyObject *unused);
