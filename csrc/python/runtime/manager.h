// Manager: one device, and everything made on it. The package's subclass adds the rest.
#pragma once

#include "python/runtime/binding.h"

extern PyType_Spec manager_spec;

// manager_open.c
int manager_init(Manager *self, PyObject *args, PyObject *kwargs);
