// The array engine's part of the module.
#pragma once

#include "python/runtime/binding.h"

// array_type.c
extern PyType_Spec array_spec;

bool engine_add_to(PyObject *module);
