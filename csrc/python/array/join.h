// The library's functions that put arrays side by side in a new one.
#pragma once

#include "python/array/operands.h"

PyObject *library_concatenate(PyObject *module, ARGUMENTS);
PyObject *library_stack(PyObject *module, ARGUMENTS);
