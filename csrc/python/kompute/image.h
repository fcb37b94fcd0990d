// Image: Memory whose device copy is a 2-D or 3-D image.
#pragma once

#include "python/kompute/memory.h"

// image.c
const kc_format *find_image_format(PyArray_Descr *dtype, int64_t channels, bool normalized);
// `sides` are (height, width) or (depth, height, width). `values` are as for memory_new.
Memory *image_new(Manager *manager, PyArray_Descr *dtype, const kc_format *format,
                  const Shape *sides, MemoryType type, PyArrayObject *values);

// texture.c
PyObject *image_to_array(Memory *self, PyObject *unused);
PyObject *image_copy_from(Memory *self, ARGUMENTS);
